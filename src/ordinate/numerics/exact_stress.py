"""Kruskal's stress-1 and its gradient, from the full monotone regression in float64.

Points are axes x samples. Distances are worked out again wherever they are needed, so that a
descent holds nothing for each pair.
"""

from __future__ import annotations

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.jit import kernel
from ordinate.numerics.monotone import pool, sort_span, thin
from ordinate.numerics.pair_ranks import Ranking

_WINDOW = 2048
_TINY = 1e-300


class ExactStress:
    """A function to descend. Each thread needs its own."""

    def __init__(self, ranking: Ranking, weak: bool) -> None:
        self._ranking, self._weak = ranking, weak
        room = min(len(ranking.pairs), 4 * _WINDOW + ranking.largest_tie)
        self._levels, self._sizes = np.empty(room), np.empty(room, np.uint32)
        self._pending, self._n_blocks = np.empty(64, np.int64), 0
        self.losses = np.empty(len(ranking.twins))  # the squared residuals of each sample's pairs

    def __call__(self, points: Array, gradient: Array) -> float:
        """The squared stress."""
        pairs, tied, largest_tie, twins = self._ranking
        done = n_blocks = 0
        while True:
            blocks = self._levels, self._sizes
            done, n_blocks = _regress(
                points, pairs, tied, self._weak, *blocks, done, n_blocks, self._pending
            )
            if done == len(pairs):
                break
            room = min(len(pairs), 3 * n_blocks // 2 + _WINDOW + largest_tie)
            self._levels, self._sizes = np.resize(self._levels, room), np.resize(self._sizes, room)
        self._n_blocks = n_blocks
        loss = _add_forces(points, pairs, tied, *blocks, gradient, self.losses)
        return normalise(points, loss, twins, gradient)

    def fitted(self, ranks: Array) -> Array:
        """The last regression at these ranks. It rises within a weak tie too."""
        ends = self._sizes[: self._n_blocks].cumsum(dtype=np.uint32)
        return self._levels[np.searchsorted(ends, ranks.astype(np.uint32), side="right")]


def monotone_fit(points: Array, ranking: Ranking, weak: bool) -> tuple[Array, Array, Array]:
    """The order in which the regression takes the ranked pairs, their distances and their fit."""
    stress, (first, second) = ExactStress(ranking, weak), ranking.pairs.T
    stress(points, np.empty(points.shape))
    distances = np.sqrt(sum((axis[first] - axis[second]) ** 2 for axis in points))
    order = np.argsort(np.cumsum(~ranking.tied[:-1]) + 1j * distances, kind="stable")
    return order, distances[order], stress.fitted(np.arange(len(order)))


@kernel
def normalise(points: Array, loss: float, twins: Array, forces: Array) -> float:
    """Squared stress from the sum of squared residuals, and its gradient from half of that sum's.

    Twins move as one.
    """
    n_axes, n_samples = points.shape
    total, centre, copies = 0.0, np.empty(n_axes), np.empty(n_samples)
    for axis in range(n_axes):
        centre[axis] = squares = 0.0
        for sample in range(n_samples):
            centre[axis] += points[axis, sample] / n_samples
            squares += points[axis, sample] * points[axis, sample]
        total += n_samples * (squares - n_samples * centre[axis] * centre[axis])
    for sample in range(n_samples):
        copies[sample] = 0.0
        copies[twins[sample]] += 1
    for axis in range(n_axes):
        for sample in range(n_samples):
            outwards = loss / total * n_samples * (points[axis, sample] - centre[axis])
            share = 2 / total * (forces[axis, sample] - outwards) / copies[twins[sample]]
            forces[axis, sample] = 0.0
            forces[axis, twins[sample]] += share
        for sample in range(n_samples):
            forces[axis, sample] = forces[axis, twins[sample]]
    return loss / total


@kernel
def _regress(
    points: Array,
    pairs: Array,
    tied: Array,
    weak: bool,
    levels: Array,
    sizes: Array,
    done: int,
    n_blocks: int,
    pending: Array,
) -> tuple[int, int]:
    """Add windows of pairs to the regression, while there is room for their blocks."""
    while done < len(pairs):
        stop = min(done + _WINDOW, len(pairs))
        while tied[stop]:
            stop += 1
        if n_blocks + stop - done > len(levels):
            break
        new, tie = levels[n_blocks : n_blocks + stop - done], np.int64(0)
        for pair in range(len(new)):
            first, second = pairs[np.uintp(done + pair), 0], pairs[np.uintp(done + pair), 1]
            new[pair] = _distance(points, first, second)
            if tied[np.uintp(done + pair + 1)]:
                continue
            # Weak ties may come in any order, so they come in the best. Strong ones share a value.
            if pair > tie and weak:
                sort_span(new, tie, pair + 1, pending)
            elif pair > tie:
                total = 0.0
                for each in range(tie, pair + 1):
                    total += new[each]
                for each in range(tie, pair + 1):
                    new[each] = total / (pair + 1 - tie)
            tie = pair + 1
        done, n_blocks = stop, pool(levels, sizes, n_blocks, thin(new, sizes[n_blocks:]))
    return done, n_blocks


@kernel
def _distance(points: Array, first: int, second: int) -> float:
    squares = 0.0
    for axis in range(len(points)):
        apart = points[axis, first] - points[axis, second]
        squares += apart * apart
    return np.sqrt(squares)


@kernel
def _add_forces(
    points: Array,
    pairs: Array,
    tied: Array,
    levels: Array,
    sizes: Array,
    forces: Array,
    losses: Array,
) -> float:
    """The sum of squared residuals. ``forces`` gets half its gradient."""
    for sample in range(len(losses)):
        losses[sample] = 0.0
        for axis in range(len(points)):
            forces[axis, sample] = 0.0
    block, block_end, tie_end, lowest, highest, loss = 0, np.int64(sizes[0]), 0, 0.0, 0.0, 0.0
    for pair in range(len(pairs)):
        if pair == tie_end:
            # Within a tie, the fit is the distance, kept between the tie's first and last fits.
            lowest = levels[np.uintp(block + (pair == block_end))]
            tie_end += 1
            while tied[np.uintp(tie_end)]:
                tie_end += 1
            while block_end < tie_end:
                block += 1
                block_end += sizes[block]
            highest = levels[np.uintp(block)]
        first, second = pairs[pair, 0], pairs[pair, 1]
        distance = _distance(points, first, second)
        residual = distance - min(max(distance, lowest), highest)
        loss += residual * residual
        losses[first] += residual * residual
        losses[second] += residual * residual
        pull = residual / (distance + _TINY)
        for axis in range(len(points)):
            force = pull * (points[axis, first] - points[axis, second])
            forces[axis, first] += force
            forces[axis, second] -= force
    return loss
