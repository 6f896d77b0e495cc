"""The pairs of samples in order of dissimilarity, which is all that NMDS takes from the data."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.jit import kernel

MOST_SAMPLES = 2**16  # a sample's number takes 16 bits

# Dissimilarities are sorted in this many steps, 64 to the tolerance for ties, so that one of them
# and its two samples fit one 64-bit key.
_STEPS = 2**32 - 1
# Among millions of pairs, nearly all neighbours are within the tolerance. So that a chain of them
# does not tie values that plainly differ, a tie ends once it is this many tolerances wide.
_WIDEST_TIE = 64


class Ranking(NamedTuple):
    pairs: Array  # pairs x 2: the samples' numbers, least dissimilar first
    tied: Array  # whether a pair ties with the one before it; one longer, ending in False
    largest_tie: int


def rank_pairs(condensed: Array, n_samples: int, resolution: float) -> Ranking:
    """Neighbours that differ by at most ``resolution`` of the largest value are tied."""
    keys = np.empty(len(condensed), np.int64)
    _pack(condensed, n_samples, float(condensed.max()) or 1.0, keys)
    keys.sort()
    pairs, tied = np.empty((len(keys), 2), np.uint16), np.zeros(len(keys) + 1, np.bool_)
    return Ranking(pairs, tied, _unpack(keys, resolution * _STEPS, pairs, tied))


def tie_bounds(ranking: Ranking) -> Array:
    """Where each run of tied pairs begins, and where the last ends. A lone pair is a run too."""
    return np.flatnonzero(~ranking.tied)


def connected_groups(pairs: Array, n_samples: int) -> Array:
    """For each sample, the first of the samples that a chain of these pairs links it to."""
    leaders = np.arange(n_samples)
    _link(pairs, leaders)
    return leaders


@kernel
def _pack(condensed: Array, n_samples: int, largest: float, keys: Array) -> None:
    position = 0
    for first in range(n_samples):
        for second in range(first + 1, n_samples):
            step = np.int64(condensed[position] / largest * _STEPS + 0.5) - 2**31
            keys[position] = (step << 32) | (first << 16) | second
            position += 1


@kernel
def _unpack(keys: Array, tolerance: float, pairs: Array, tied: Array) -> int:
    start, largest = 0, 1
    for position in range(len(keys)):
        pairs[position, 0], pairs[position, 1] = (keys[position] >> 16) & 0xFFFF, keys[position]
        if position:
            step = keys[position] >> 32
            gap, width = step - (keys[position - 1] >> 32), step - (keys[start] >> 32)
            tied[position] = gap <= (tolerance if width <= _WIDEST_TIE * tolerance else 1.0)
            start = start if tied[position] else position
            largest = max(largest, position + 1 - start)
    return largest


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
