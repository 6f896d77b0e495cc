"""Samples that lie far from all others, or among another group's."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree
from scipy.special import stdtrit

from ordinate._base.typing import Array

ISOLATION = 3.0  # in radii that hold three quarters of the samples
FEW = 5  # over the number of samples: the allowance for error in that radius
NEIGHBOURS = 5
CROSSED = 0.75  # of the way from the own group's centre to the other's
CHANCE, APART = 0.001, 0.01
MOST_STRAYS = 0.1  # of a group, and one more, or two; beyond that it is a group of two kinds

_ENOUGH = 2000  # members, to tell a group's centre and spread


def isolated(points: Array) -> Array:
    """The rows whose second nearest neighbour is far away, the most isolated first."""
    lengths = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    radius = np.quantile(lengths, 0.75)
    # The bulk is within a radius of the centre, so no other row can be far enough from it.
    far = np.flatnonzero(lengths > (ISOLATION - 1) * radius)
    if not far.size or radius <= 1e-9 * lengths.max():
        return far[:0]
    nearest = _tree(points).query(points[far], [3])[0][:, 0]
    order = np.argsort(-nearest, kind="stable")
    return far[order[nearest[order] > ISOLATION * radius * (1 + FEW / len(points))]]


def strays(points: Array, codes: Array) -> tuple[Array, Array]:
    """The rows that lie inside another group and well outside their own, and those groups."""
    sizes = np.bincount(codes)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    large = np.flatnonzero(sizes >= NEIGHBOURS)
    some = [points[members[code][:: sizes[code] // _ENOUGH + 1]] for code in large]
    centres = np.array([np.median(each, axis=0) for each in some])
    limit, hosts = -stdtrit(len(points) - 2, CHANCE / len(points)), np.full(len(points), -1)
    for own, code in enumerate(large):
        offsets, lines = points[members[code]] - centres[own], centres - centres[own]
        nearest = ((lines**2).sum(axis=1) - 2 * offsets @ lines.T).argmin(axis=1)
        for other in np.flatnonzero(np.bincount(nearest, minlength=len(large)) * lines.any(axis=1)):
            groups = (some[each] - centres[own] for each in (own, other))
            chosen = nearest == other
            rows = members[code][chosen][_inside(offsets[chosen], lines[other], limit, *groups)]
            hosts[rows] = large[other]
    rows = np.flatnonzero(hosts >= 0)
    if rows.size:
        around = _tree(points).query(points[rows], NEIGHBOURS + 1)[1]
        settled = np.where(hosts >= 0, hosts, codes)  # so that strays do not hide each other
        rows = rows[(settled[around] == hosts[rows, None]).all(axis=1)]
    return rows, hosts[rows]


def _inside(points: Array, line: Array, limit: float, own: Array, other: Array) -> Array:
    """Which points have left a group around the origin for one around the end of the line."""
    along = line / (line @ line)  # measures from 0 at one centre to 1 at the other
    sides, reached = (own @ along, 1 - other @ along), points @ along
    crossed = [side >= 0.5 for side in sides]
    if any(it.sum() > max(2, MOST_STRAYS * len(it) + 1) for it in crossed):
        return np.zeros(len(points), bool)
    needed = limit * max(np.std(side[side < 0.5], ddof=1) for side in sides)
    reach = 1.5 * np.linalg.norm(other - line, axis=1).max()
    is_near = np.linalg.norm(points - line, axis=1) <= reach
    inside = (needed <= 1) & is_near & (reached >= max(CROSSED, needed))
    # The tail of a group thins out, so it has more samples halfway than at its end.
    is_tail = np.count_nonzero((reached < CROSSED) & (reached >= 0.5)) > inside.sum()
    return inside & bool(inside.any() and not is_tail and _are_apart(*crossed))


def _are_apart(own: Array, other: Array) -> bool:
    """Whether, by masks of those past halfway, two groups keep to their sides beyond chance."""
    from scipy.stats import fisher_exact  # slow to import, so it is asked last

    table = [[own.sum(), (~own).sum()], [(~other).sum(), other.sum()]]
    return bool(fisher_exact(table, alternative="less").pvalue < APART)


def _tree(points: Array) -> KDTree:
    return KDTree(points, leafsize=64, balanced_tree=False, compact_nodes=False)
