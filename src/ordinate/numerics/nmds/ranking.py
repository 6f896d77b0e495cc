"""The pairs of samples in order of dissimilarity, which is all that NMDS takes from the data."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ordinate._base.jit import kernel
from ordinate._base.typing import Array
from ordinate.numerics.pairwise.engine import condensed_index, row_starts

# Dissimilarities are sorted in this many steps, 64 to the tolerance for ties, so that one of them
# and its two samples fit one 64-bit key.
_STEPS = 2**32 - 1
# Among millions of pairs, nearly all neighbours are within the tolerance. So that a chain of them
# does not tie values that plainly differ, a tie ends once it is this many tolerances wide.
_WIDEST_TIE = 64
_WINDOW = 8192


class Ranking(NamedTuple):
    pairs: Array  # pairs x 2: the samples' numbers, least dissimilar first
    tied: Array  # whether a pair ties with the one before it; one longer, ending in False
    windows: list[tuple[Array, Array]]  # those two in pieces that fit the cache and split no tie
    twins: Array  # for each sample, the first that has all the same dissimilarities

    def linked_groups(self) -> Array:
        """The groups that the pairs below the largest dissimilarity link."""
        n_samples, n_largest = len(self.twins), np.argmin(self.tied[-2::-1]) + 1
        if n_largest < n_samples - 1:  # too few to cut any sample off
            return np.zeros(n_samples, np.int64)
        return connected_groups(self.pairs[:-n_largest], n_samples)


class Dissimilarities(NamedTuple):
    condensed: Array  # read-only, since numba compiles anew for arrays that are not
    n_samples: int
    tolerance: float  # neighbours in sorted order that differ by no more are tied

    def between(self, first: Array, second: Array) -> Array:
        """The values for two arrays of samples' numbers, which broadcast."""
        places = condensed_index(first, second, self.n_samples)
        return np.where(first == second, 0, self.condensed[places])

    def of_pairs(self, pairs: Array) -> Array:
        return self.between(*pairs.T.astype(np.int64))

    def among(self, samples: Array) -> Dissimilarities:
        first, second = np.triu_indices(len(samples), 1)
        condensed = self.between(samples[first], samples[second])
        condensed.flags.writeable = False
        return Dissimilarities(condensed, len(samples), self.tolerance)

    def nearest(self, candidates: Array) -> Array:
        """For each sample, the position of the least dissimilar of these."""
        found = np.empty(self.n_samples, np.int64)
        _find_nearest(self.condensed, row_starts(self.n_samples), candidates, found)
        return found

    def ranked(self) -> Ranking:
        keys, unit = np.empty(len(self.condensed), np.int64), self.condensed.max() or 1.0
        _pack(self.condensed, self.n_samples, unit, keys)
        keys.sort()
        pairs, tied = np.empty((len(keys), 2), np.uint16), np.zeros(len(keys) + 1, np.bool_)
        _unpack(keys, self.tolerance / unit * _STEPS, pairs, tied)
        closest = pairs[: np.argmin(tied[1:]) + 1]
        return Ranking(pairs, tied, _windows(pairs, tied), self._twins(closest))

    def _twins(self, closest: Array) -> Array:
        twins = everyone = np.arange(self.n_samples)
        if self.condensed.min() <= self.tolerance:
            twins = connected_groups(closest, self.n_samples)
            for sample in np.flatnonzero(twins != everyone):
                rows = self.between(np.array([[sample], [twins[sample]]]), everyone)
                if np.abs(rows[0] - rows[1]).max() > self.tolerance:
                    twins[sample] = sample
        return twins


def connected_groups(pairs: Array, n_samples: int) -> Array:
    """For each sample, the first of the samples that a chain of these pairs links it to."""
    leaders = np.arange(n_samples)
    _link(pairs, leaders)
    return leaders


def _windows(pairs: Array, tied: Array) -> list[tuple[Array, Array]]:
    bounds, n_pairs = [0], len(tied) - 1
    while bounds[-1] < n_pairs:
        earliest = min(bounds[-1] + _WINDOW, n_pairs)
        bounds.append(earliest + int(np.argmin(tied[earliest:])))
    return [(pairs[start:stop], tied[start:stop]) for start, stop in pairwise(bounds)]


@kernel
def _pack(condensed: Array, n_samples: int, largest: float, keys: Array) -> None:
    position = 0
    for first in range(n_samples):
        for second in range(first + 1, n_samples):
            step = np.int64(condensed[position] / largest * _STEPS + 0.5) - 2**31
            keys[position] = (step << 32) | (first << 16) | second
            position += 1


@kernel
def _unpack(keys: Array, tolerance: float, pairs: Array, tied: Array) -> None:
    start = 0
    for position in range(len(keys)):
        pairs[position, 0], pairs[position, 1] = (keys[position] >> 16) & 0xFFFF, keys[position]
        if position:
            step = keys[position] >> 32
            gap, width = step - (keys[position - 1] >> 32), step - (keys[start] >> 32)
            tied[position] = gap <= (tolerance if width <= _WIDEST_TIE * tolerance else 1.0)
            start = start if tied[position] else position


@kernel
def _link(pairs: Array, leaders: Array) -> None:
    n_groups = len(leaders)
    for position in range(len(pairs)):
        first, second = leaders[pairs[position, 0]], leaders[pairs[position, 1]]
        if first != second:
            for sample in range(len(leaders)):
                if leaders[sample] == max(first, second):
                    leaders[sample] = min(first, second)
            n_groups -= 1
            if n_groups == 1:
                return


@kernel
def _find_nearest(condensed: Array, starts: Array, candidates: Array, found: Array) -> None:
    for sample in range(len(found)):
        least = np.inf
        for position in range(len(candidates)):
            low, high = min(sample, candidates[position]), max(sample, candidates[position])
            value = condensed[starts[low] + high - low - 1] if low < high else -1.0
            if value < least:
                least, found[sample] = value, position
