"""Samples that lie far from all others, or among another group's."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from ordinate.numerics.blocks import Array

ISOLATION = 3.0  # in radii that hold three quarters of the samples
NEIGHBOURS = 5
CROSSED = 0.75  # of the way from the own group's centre to the other's
CHANCE = 0.001
MOST_STRAYS = 0.1  # of a group; more than that is a group of two kinds

_MAD_TO_SD = 1.4826
_ENOUGH = 2000  # members, to tell a group's centre and spread


def isolated(points: Array) -> Array:
    """The rows whose second nearest neighbour is far away, the most isolated first."""
    lengths = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    radius = np.quantile(lengths, 0.75)
    # The bulk is within a radius of the centre, so no other row can be far enough from it.
    far = np.flatnonzero(lengths > (ISOLATION - 1) * radius)
    if not far.size or radius <= 1e-9 * lengths.max():
        return far[:0]
    gaps = _tree(points).query(points[far], [3])[0][:, 0]
    order = np.argsort(-gaps, kind="stable")
    return far[order[gaps[order] > ISOLATION * radius]]


def strays(points: Array, codes: Array) -> tuple[Array, Array]:
    """The rows that lie inside another group and well outside their own, and those groups."""
    sizes = np.bincount(codes)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    large = np.flatnonzero(sizes >= NEIGHBOURS)
    some = {code: points[members[code][:: sizes[code] // _ENOUGH + 1]] for code in large}
    centres = {code: np.median(some[code], axis=0) for code in large}
    limit, hosts = -ndtri(CHANCE / len(points)), np.full(len(points), -1)
    for own in large if len(large) > 1 else ():
        offsets = points[members[own]] - centres[own]
        lines = np.array([centres[other] - centres[own] for other in large])
        squares = (lines**2).sum(axis=1)
        nearest = (squares - 2 * offsets @ lines.T).argmin(axis=1)
        for place in np.flatnonzero(np.bincount(nearest, minlength=len(large)) * squares):
            other, length = large[place], np.sqrt(squares[place])
            direction, chosen = lines[place] / length, nearest == place
            spread = max(_robust_sd(some[code] @ direction) for code in (own, other))
            if length < limit * spread:
                continue
            crossed = offsets[chosen] @ direction >= max(CROSSED * length, limit * spread)
            rows = members[own][chosen][crossed]
            reach = 1.5 * np.linalg.norm(some[other] - centres[other], axis=1).max()
            rows = rows[np.linalg.norm(points[rows] - centres[other], axis=1) <= reach]
            if len(rows) <= max(1, MOST_STRAYS * sizes[own]):
                hosts[rows] = other
    rows = np.flatnonzero(hosts >= 0)
    if rows.size:
        around = _tree(points).query(points[rows], NEIGHBOURS + 1)[1]
        settled = np.where(hosts >= 0, hosts, codes)  # or strays would vouch for each other
        rows = rows[(settled[around] == hosts[rows, None]).all(axis=1)]
    return rows, hosts[rows]


def _robust_sd(values: Array) -> float:
    return _MAD_TO_SD * float(np.median(np.abs(values - np.median(values))))


def _tree(points: Array) -> KDTree:
    return KDTree(points, leafsize=64, balanced_tree=False, compact_nodes=False)
