"""Kruskal's stress-1 and its gradient, from the full monotone regression in float64.

Points are axes x samples. Distances are worked out again wherever they are needed, so that a
descent holds nothing for each pair.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.jit import kernel, vector_kernel
from ordinate.numerics.monotone import pool, sort_span
from ordinate.numerics.pair_ranks import Ranking, tie_bounds
from ordinate.numerics.quasi_newton import Descent, advance

_WINDOW = 1024
_TINY = 1e-300


class Regression(NamedTuple):
    """The blocks of a monotone regression on the ranked pairs."""

    levels: Array
    sizes: Array


@kernel
def descend(
    descent: Descent,
    ranking: Ranking,
    weak: bool,
    twins: Array,
    tolerance: float,
    most_evaluations: int,
) -> bool:
    """Take some steps. True if the descent has converged."""
    points = descent.trial.reshape(-1, len(twins))
    forces, losses = descent.gradient.reshape(-1, len(twins)), np.empty(len(twins))
    for _ in range(most_evaluations):
        loss = _add_forces(points, ranking, _regress(points, ranking, weak), forces, losses)
        if advance(descent, normalise(points, loss, twins, forces), tolerance):
            return True
    return False


@kernel
def sample_losses(points: Array, ranking: Ranking, weak: bool) -> Array:
    """The sum of squared residuals of each sample's pairs."""
    forces, losses = np.empty(points.shape), np.empty(points.shape[1])
    _add_forces(points, ranking, _regress(points, ranking, weak), forces, losses)
    return losses


def monotone_fit(points: Array, ranking: Ranking, weak: bool) -> tuple[Array, Array]:
    """Each ranked pair's distance on the map, and its fitted value."""
    first, second = ranking.pairs.T
    distances = np.sqrt(sum((axis[first] - axis[second]) ** 2 for axis in points))
    rising, bounds = np.repeat(*_regress(points, ranking, weak)), tie_bounds(ranking)
    lowest = np.repeat(rising[bounds[:-1]], np.diff(bounds))
    return distances, distances.clip(lowest, np.repeat(rising[bounds[1:] - 1], np.diff(bounds)))


@kernel
def normalise(points: Array, loss: float, twins: Array, forces: Array) -> float:
    """Squared stress from the sum of squared residuals, and its gradient from half of that sum's.

    ``twins`` gives the first sample that each is a copy of. Copies move as one.
    """
    n_axes, n_samples = points.shape
    centre, total = np.empty(n_axes), 0.0
    for axis in range(n_axes):
        centre[axis] = 0.0
        for sample in range(n_samples):
            centre[axis] += points[axis, sample] / n_samples
        for sample in range(n_samples):
            total += n_samples * (points[axis, sample] - centre[axis]) ** 2
    value, copies = loss / total, np.empty(n_samples)
    for sample in range(n_samples):
        twin, copies[sample] = twins[sample], 0.0
        copies[twin] += 1
        for axis in range(n_axes):
            outwards = value * n_samples * (points[axis, sample] - centre[axis])
            gradient = 2 / total * (forces[axis, sample] - outwards)
            forces[axis, twin] = gradient if twin == sample else forces[axis, twin] + gradient
    for sample in range(n_samples - 1, -1, -1):
        for axis in range(n_axes):
            forces[axis, sample] = forces[axis, twins[sample]] / copies[twins[sample]]
    return value


@kernel
def _regress(points: Array, ranking: Ranking, weak: bool) -> Regression:
    tied, n_pairs = ranking.tied, len(ranking.pairs)
    room = min(n_pairs, 4 * _WINDOW + ranking.largest_tie)
    levels, sizes = np.empty(room), np.empty(room, np.uint32)
    pending = np.empty((64, 2), np.int64)
    start = n_blocks = np.int64(0)
    while start < n_pairs:
        stop = min(start + _WINDOW, n_pairs)
        while tied[stop]:
            stop += 1
        if n_blocks + stop - start > len(levels):
            old_levels, old_sizes = levels, sizes
            room = min(n_pairs, n_blocks + n_blocks // 2 + stop - start)
            levels, sizes = np.empty(room), np.empty(room, np.uint32)
            for block in range(n_blocks):
                levels[block], sizes[block] = old_levels[block], old_sizes[block]
        new = levels[n_blocks : n_blocks + stop - start]
        _measure(points, ranking.pairs[start:stop], new)
        _order_ties(new, tied[start : stop + 1], weak, pending)
        for block in range(n_blocks, n_blocks + len(new)):
            sizes[np.uintp(block)] = 1
        start, n_blocks = stop, pool(levels, sizes, n_blocks, len(new))
    return Regression(levels[:n_blocks], sizes[:n_blocks])


@kernel
def _measure(points: Array, pairs: Array, distances: Array) -> None:
    for pair in range(len(pairs)):
        distances[pair] = 0.0
    for axis in range(len(points)):
        for pair in range(len(pairs)):
            distances[pair] += (points[axis, pairs[pair, 0]] - points[axis, pairs[pair, 1]]) ** 2
    for pair in range(len(pairs)):
        distances[pair] = np.sqrt(distances[pair])


@kernel
def _order_ties(distances: Array, tied: Array, weak: bool, pending: Array) -> None:
    """Weak ties may come in any order, so they come in the best. Strong ones share a value."""
    start = np.int64(0)
    for stop in range(1, len(tied)):
        if tied[stop]:
            continue
        if stop - start > 1 and weak:
            sort_span(distances, start, stop, pending)
        elif stop - start > 1:
            total = 0.0
            for pair in range(start, stop):
                total += distances[pair]
            for pair in range(start, stop):
                distances[pair] = total / (stop - start)
        start = stop


@vector_kernel
def _add_forces(
    points: Array, ranking: Ranking, regression: Regression, forces: Array, losses: Array
) -> float:
    """The sum of squared residuals. ``forces`` gets half its gradient."""
    (levels, sizes), tied = regression, ranking.tied
    for sample in range(len(losses)):
        losses[sample] = 0.0
        for axis in range(len(points)):
            forces[axis, sample] = 0.0
    pulls = np.empty(_WINDOW)
    block, block_end, tie_end, lowest, loss = 0, np.int64(sizes[0]), 0, 0.0, 0.0
    for start in range(0, len(ranking.pairs), _WINDOW):
        pairs = ranking.pairs[start : start + _WINDOW]
        _measure(points, pairs, pulls)
        for pair in range(len(pairs)):
            if start + pair == tie_end:
                # Within a tie, the fit is the distance, kept between the tie's first and last fits.
                lowest = levels[block + (tie_end == block_end)]
                tie_end += 1
                while tied[tie_end]:
                    tie_end += 1
                while block_end < tie_end:
                    block += 1
                    block_end += sizes[block]
            residual = pulls[pair] - min(max(pulls[pair], lowest), levels[block])
            pulls[pair] = residual / (pulls[pair] + _TINY)
            losses[pairs[pair, 0]] += residual**2
            losses[pairs[pair, 1]] += residual**2
            loss += residual**2
        for axis in range(len(points)):
            for pair in range(len(pairs)):
                first, second = pairs[pair, 0], pairs[pair, 1]
                force = pulls[pair] * (points[axis, first] - points[axis, second])
                forces[axis, first] += force
                forces[axis, second] -= force
    return loss
