"""A quick stand-in for stress, in which pairs of nearly the same rank share a bin.

It sorts nothing and works in float32. Row ``r`` of the bins pairs each sample with the one
``r + 1`` places after it, wrapping round, so every loop runs over whole vectors of neighbours.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate._base.jit import kernel, vector_kernel
from ordinate._base.typing import Array
from ordinate.numerics.nmds.isotonic import pava
from ordinate.numerics.nmds.ranking import Ranking
from ordinate.numerics.nmds.stress import normalise

_MOST_BINS = 1024
_PAIRS_PER_BIN = 32
_LARGE_TIE = 4  # in bins
_LANES = 32  # rows are padded to a multiple of this
_CHUNK = 512
_MOST_REFITS = 6
_SETTLED = 1e-3  # the mean squared shift of the levels, over their mean square
_TINY = np.float32(1e-12)


class Bins(NamedTuple):
    """A pair's fitted value is its distance, kept between its bin's lower and upper level.

    Those are one level, except for large weak ties. The first level is 0 and the last infinite;
    bin 0 lies between the two, and holds the padding.
    """

    of_pair: Array
    lower: Array
    upper: Array
    sizes: Array


def bin_pairs(ranking: Ranking, weak: bool) -> Bins:
    n_samples, size = len(ranking.twins), max(_PAIRS_PER_BIN, -(-len(ranking.pairs) // _MOST_BINS))
    of_pair = np.zeros((n_samples // 2, -(-n_samples // _LANES) * _LANES), np.uint16)
    columns = np.zeros((3, 2 * _MOST_BINS), np.int64)
    count = _fill(ranking.pairs, ranking.tied, n_samples, size, weak, of_pair, *columns)
    return Bins(of_pair, *columns[:, :count])


class BinnedStress:
    """A function to descend, for points whose distances are about 1. Each thread needs its own."""

    def __init__(self, bins: Bins, twins: Array, n_axes: int) -> None:
        self._bins, self._twins = bins, twins
        self._has_ties = bool((bins.lower != bins.upper)[1:].any())
        self._order = np.arange(sum(bins.of_pair.shape)) % len(twins)
        self._levels = np.ones(bins.upper[0] + 1)
        self._levels[0], self._levels[-1] = 0, np.inf
        self._limits = self._levels[np.array([bins.lower, bins.upper])].astype(np.float32)
        # The sum and the number of each bin's distances below, between and above its levels.
        self._tallies = np.zeros((2, 3, len(bins.sizes)))
        self._tallies[1, 0] = bins.sizes
        self._blocks = np.empty(len(self._levels)), np.empty(len(self._levels), np.int32)
        self._room = np.empty((2, _CHUNK), np.float32)
        self._sums = np.empty((2 * n_axes, len(self._order)), np.float32)

    def __call__(self, points: Array, gradient: Array) -> float:
        """The squared stress."""
        of_pair, lower, upper, _ = self._bins
        wrapped = points.astype(np.float32).take(self._order, axis=1)
        shared = wrapped, of_pair, self._limits, self._has_ties, self._room
        # Which of a tie's distances cross a level depends on the level, so refit after a big move.
        for _ in range(_MOST_REFITS):
            _tally(*shared, self._tallies)
            shift = _refit(self._tallies, lower, upper, *self._blocks, self._levels, self._limits)
            if not self._has_ties or shift < _SETTLED:
                break
        self._sums.fill(0)
        loss = _add_forces(*shared, self._sums, gradient)
        return normalise(points, loss, self._twins, gradient)


@kernel
def _fill(
    pairs: Array,
    tied: Array,
    n_samples: int,
    size: int,
    weak: bool,
    of_pair: Array,
    lower: Array,
    upper: Array,
    sizes: Array,
) -> int:
    n_pairs = len(pairs)
    start, count, room = 0, 1, 0
    last_level, next_level = 0, 1
    for stop in range(1, n_pairs + 1):
        if tied[stop]:
            continue
        copies = 1
        if weak and stop - start >= _LARGE_TIE * size:
            # Several bins take turns, since sums into a single one would wait for each other.
            copies += 16 * (stop - start) // n_pairs
            next_level += last_level == next_level
            for _ in range(copies):
                lower[count], upper[count] = last_level, next_level
                count += 1
            last_level, room = next_level, 0
        elif room <= 0:
            lower[count] = upper[count] = last_level = next_level
            count, next_level, room = count + 1, next_level + 1, size
        turn = 1
        for pair in range(start, stop):
            first, second = np.int64(pairs[pair, 0]), np.int64(pairs[pair, 1])
            if second - first <= len(of_pair):
                of_pair[second - first - 1, first] = count - turn
            else:
                of_pair[n_samples + first - second - 1, second] = count - turn
            sizes[count - turn] += 1
            turn = turn + 1 if turn < copies else 1
        room, start = room - (stop - start), stop
    upper[0] = next_level
    return count


@vector_kernel
def _measure(wrapped: Array, start: int, offset: int, distances: Array) -> None:
    for pair in range(len(distances)):
        distances[pair] = _TINY
    for axis in range(len(wrapped)):
        here, there = wrapped[axis, start:], wrapped[axis, start + offset :]
        for pair in range(len(distances)):
            distances[pair] += (here[pair] - there[pair]) * (here[pair] - there[pair])
    for pair in range(len(distances)):
        distances[pair] = np.sqrt(distances[pair])


@kernel
def _tally(
    wrapped: Array, of_pair: Array, limits: Array, has_ties: bool, room: Array, tallies: Array
) -> None:
    for number in range(tallies.shape[2]):
        for side in range(3):
            tallies[0, side, number] = 0.0
            tallies[1, side, number] *= not has_ties
    for row in range(len(of_pair)):
        for start in range(0, of_pair.shape[1], _CHUNK):
            numbers = of_pair[row, start : start + _CHUNK]
            distances = room[0, : len(numbers)]
            _measure(wrapped, start, row + 1, distances)
            for pair in range(len(numbers) if has_ties else 0):
                number, distance = numbers[pair], distances[pair]
                side = (distance > limits[0, number]) + (distance > limits[1, number])
                tallies[0, np.uintp(side), number] += distance
                tallies[1, np.uintp(side), number] += 1
            for pair in range(0 if has_ties else len(numbers)):
                tallies[0, 0, numbers[pair]] += distances[pair]


@kernel
def _refit(
    tallies: Array,
    lower: Array,
    upper: Array,
    means: Array,
    sizes: Array,
    levels: Array,
    limits: Array,
) -> float:
    """The monotone regression on the distances that cross each level, and how far it moved them."""
    counts, last = np.empty(len(levels)), len(levels) - 1
    for level in range(len(levels)):
        means[level] = counts[level] = 0.0
    for number in range(1, len(lower)):
        for side, level in ((0, lower[number]), (2, upper[number])):
            means[level] += tallies[0, side, number]
            counts[level] += tallies[1, side, number]
    for level in range(1, last):
        means[level - 1] = means[level] / counts[level] if counts[level] else levels[level]
        sizes[level - 1] = counts[level] = max(counts[level], 1.0)
    pava(means, sizes, np.int64(0), last - 1)
    block, left, shift, total = -1, 0.0, 0.0, 0.0
    for level in range(1, last):
        if not left:
            block += 1
            left += sizes[block]
        shift += counts[level] * (means[block] - levels[level]) * (means[block] - levels[level])
        total += counts[level] * means[block] * means[block]
        levels[level], left = means[block], left - counts[level]
    for number in range(len(lower)):
        limits[0, number], limits[1, number] = levels[lower[number]], levels[upper[number]]
    return shift / total


@vector_kernel
def _add_forces(
    wrapped: Array,
    of_pair: Array,
    limits: Array,
    has_ties: bool,
    room: Array,
    sums: Array,
    forces: Array,
) -> float:
    """The sum of squared residuals. ``forces`` gets half its gradient."""
    (n_axes, n_samples), fits, loss = forces.shape, room[1], 0.0
    for row in range(len(of_pair)):
        for start in range(0, of_pair.shape[1], _CHUNK):
            numbers = of_pair[row, start : start + _CHUNK]
            pulls = room[0, : len(numbers)]
            _measure(wrapped, start, row + 1, pulls)
            for pair in range(len(pulls)):
                fits[pair] = limits[0, numbers[pair]]
            for pair in range(len(pulls) if has_ties else 0):
                fits[pair] = min(max(pulls[pair], fits[pair]), limits[1, numbers[pair]])
            squares = np.float32(0)
            for pair in range(len(pulls)):
                residual = (pulls[pair] - fits[pair]) * np.float32(numbers[pair] != 0)
                squares += residual * residual
                pulls[pair] = residual / pulls[pair]
            loss += float(squares)
            for axis in range(n_axes):
                here, there = wrapped[axis, start:], wrapped[axis, start + row + 1 :]
                on_here, on_there = sums[axis, start:], sums[n_axes + axis, start + row + 1 :]
                for pair in range(len(pulls)):
                    force = pulls[pair] * (here[pair] - there[pair])
                    on_here[pair] += force
                    on_there[pair] += force
    for axis in range(n_axes):
        for sample in range(n_samples):
            forces[axis, sample], place = 0.0, sample
            while place < sums.shape[1]:
                forces[axis, sample] += sums[axis, place] - sums[n_axes + axis, place]
                place += n_samples
    return loss
