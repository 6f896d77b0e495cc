"""A quick stand-in for stress, in which pairs of nearly the same rank share a bin.

It sorts nothing and works in float32. Row ``r`` of the bins pairs each sample with the one
``r + 1`` places after it, wrapping round, so every loop runs over whole vectors of neighbours.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.exact_stress import normalise
from ordinate.numerics.jit import kernel, vector_kernel
from ordinate.numerics.monotone import pool
from ordinate.numerics.pair_ranks import Ranking
from ordinate.numerics.quasi_newton import Descent, advance

_MOST_BINS = 1024
_PAIRS_PER_BIN = 32
_LARGE_TIE = 4  # in bins
_LANES = 32  # rows are padded to a multiple of this
_CHUNK = 512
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
    has_ties: bool


def bin_pairs(ranking: Ranking, n_samples: int, weak: bool) -> Bins:
    n_pairs = len(ranking.pairs)
    size = max(_PAIRS_PER_BIN, -(-n_pairs // _MOST_BINS))
    of_pair = np.zeros((n_samples // 2, -(-n_samples // _LANES) * _LANES), np.uint16)
    lower, upper, sizes = np.zeros((3, 2 * _MOST_BINS), np.int64)
    count = _fill(ranking, n_samples, size, weak, of_pair, lower, upper, sizes)
    has_ties = bool((lower != upper)[1:].any())
    return Bins(of_pair, lower[:count], upper[:count], sizes[:count], has_ties)


def first_levels(bins: Bins) -> Array:
    """Levels to begin with, for a map whose distances are about 1."""
    return np.concatenate([[0], np.ones(bins.upper[0] - 1), [np.inf]])


@kernel
def descend(
    descent: Descent,
    bins: Bins,
    levels: Array,
    twins: Array,
    tolerance: float,
    most_evaluations: int,
) -> bool:
    """Take some steps. True if the descent has converged. ``levels`` follow the fit."""
    points = descent.trial.reshape(-1, len(twins))
    forces = descent.gradient.reshape(-1, len(twins))
    for _ in range(most_evaluations):
        wrapped = _wrap(points, bins.of_pair.shape[1] + len(bins.of_pair))
        for _ in range(6):
            shift = _fit_levels(_tally(wrapped, bins, _limits(bins, levels)), bins, levels)
            if not bins.has_ties or shift < 1e-3:
                break
        loss = _add_forces(wrapped, bins, _limits(bins, levels), forces)
        if advance(descent, normalise(points, loss, twins, forces), tolerance):
            return True
    return False


@kernel
def _fill(
    ranking: Ranking,
    n_samples: int,
    size: int,
    weak: bool,
    of_pair: Array,
    lower: Array,
    upper: Array,
    sizes: Array,
) -> int:
    n_pairs = len(ranking.pairs)
    start, count, room = 0, 1, 0
    last_level, next_level = 0, 1
    for stop in range(1, n_pairs + 1):
        if ranking.tied[stop]:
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
            first, second = np.int64(ranking.pairs[pair, 0]), np.int64(ranking.pairs[pair, 1])
            if second - first <= len(of_pair):
                of_pair[second - first - 1, first] = count - turn
            else:
                of_pair[n_samples + first - second - 1, second] = count - turn
            sizes[count - turn] += 1
            turn = turn + 1 if turn < copies else 1
        room, start = room - (stop - start), stop
    upper[0] = next_level
    return count


@kernel
def _wrap(points: Array, length: int) -> Array:
    n_axes, n_samples = points.shape
    wrapped = np.empty((n_axes, length), np.float32)
    for axis in range(n_axes):
        for place in range(length):
            earlier = place - n_samples
            wrapped[axis, place] = points[axis, place] if earlier < 0 else wrapped[axis, earlier]
    return wrapped


@kernel
def _limits(bins: Bins, levels: Array) -> Array:
    limits = np.empty((2, len(bins.sizes)), np.float32)
    for number in range(len(bins.sizes)):
        limits[0, number], limits[1, number] = levels[bins.lower[number]], levels[bins.upper[number]]
    return limits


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


@vector_kernel
def _tally(wrapped: Array, bins: Bins, limits: Array) -> Array:
    """The sum and number of each bin's distances that lie below, between and above its levels."""
    tallies = np.empty((3 * len(bins.sizes), 2))
    for slot in range(len(tallies)):
        tallies[slot, 0] = tallies[slot, 1] = 0.0
    room = np.empty(_CHUNK, np.float32)
    for row in range(len(bins.of_pair)):
        for start in range(0, bins.of_pair.shape[1], _CHUNK):
            numbers = bins.of_pair[row, start : start + _CHUNK]
            distances = room[: len(numbers)]
            _measure(wrapped, start, row + 1, distances)
            if bins.has_ties:
                for pair in range(len(numbers)):
                    number, distance = numbers[pair], distances[pair]
                    side = np.uint8(distance > limits[0, number]) + np.uint8(distance > limits[1, number])
                    slot = np.uintp(3) * number + side
                    tallies[slot, 0] += distance
                    tallies[slot, 1] += 1
            else:
                sums = tallies.reshape(-1)
                for pair in range(len(numbers)):
                    sums[numbers[pair]] += distances[pair]
    if not bins.has_ties:
        sums = tallies.reshape(-1)
        for number in range(len(bins.sizes) - 1, 0, -1):
            total = sums[number]
            for part in range(6):
                sums[6 * number + part] = 0
            tallies[3 * number, 0], tallies[3 * number, 1] = total, bins.sizes[number]
    return tallies


@kernel
def _fit_levels(tallies: Array, bins: Bins, levels: Array) -> float:
    n_free = len(levels) - 2
    means, sizes = np.empty(n_free + 2), np.empty(n_free + 2, np.uint32)
    for level in range(n_free + 2):
        means[level], sizes[level] = 0.0, 0
    for number in range(1, len(bins.sizes)):
        lower, upper = bins.lower[number], bins.upper[number]
        means[lower] += tallies[3 * number, 0]
        sizes[lower] += tallies[3 * number, 1]
        means[upper] += tallies[3 * number + 2, 0]
        sizes[upper] += tallies[3 * number + 2, 1]
    counts = np.empty(n_free + 2, np.uint32)
    for level in range(1, n_free + 1):
        means[level] = means[level] / sizes[level] if sizes[level] else levels[level]
        sizes[level] = counts[level] = max(sizes[level], 1)
    pool(means[1:], sizes[1:], np.int64(0), n_free)
    block, left, shift, total = 0, 0, 0.0, 0.0
    for level in range(1, n_free + 1):
        if not left:
            block += 1
            left = sizes[block]
        shift += counts[level] * (means[block] - levels[level]) ** 2
        total += counts[level] * means[block] ** 2
        levels[level], left = means[block], left - counts[level]
    return shift / total


@vector_kernel
def _add_forces(wrapped: Array, bins: Bins, limits: Array, forces: Array) -> float:
    """The sum of squared residuals. ``forces`` gets half its gradient."""
    n_axes, n_samples = forces.shape
    sums = np.empty((2 * n_axes, wrapped.shape[1]), np.float32)
    for axis in range(len(sums)):
        for place in range(sums.shape[1]):
            sums[axis, place] = 0
    room, fits, loss = np.empty(_CHUNK, np.float32), np.empty(_CHUNK, np.float32), 0.0
    lows, highs = limits[0], limits[1]
    for row in range(len(bins.of_pair)):
        for start in range(0, bins.of_pair.shape[1], _CHUNK):
            numbers = bins.of_pair[row, start : start + _CHUNK]
            pulls = room[: len(numbers)]
            _measure(wrapped, start, row + 1, pulls)
            if bins.has_ties:
                for pair in range(len(pulls)):
                    fits[pair] = min(max(pulls[pair], lows[numbers[pair]]), highs[numbers[pair]])
            else:
                for pair in range(len(pulls)):
                    fits[pair] = lows[numbers[pair]]
            squares = np.float32(0)
            for pair in range(len(pulls)):
                residual = pulls[pair] - fits[pair] if numbers[pair] else np.float32(0)
                squares += residual * residual
                pulls[pair] = residual / pulls[pair]
            loss += squares
            for axis in range(n_axes):
                here, there = wrapped[axis, start:], wrapped[axis, start + row + 1 :]
                on_here, on_there = sums[axis, start:], sums[n_axes + axis, start + row + 1 :]
                for pair in range(len(pulls)):
                    force = pulls[pair] * (here[pair] - there[pair])
                    on_here[pair] += force
                    on_there[pair] += force
    for axis in range(n_axes):
        for sample in range(n_samples):
            forces[axis, sample] = 0.0
            for place in range(sample, sums.shape[1], n_samples):
                forces[axis, sample] += sums[axis, place] - sums[n_axes + axis, place]
    return loss
