"""Blocks of samples that are alike, within which a permutation holds something constant."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.pair_sums import first_twins, row_starts

_MOST_BLOCKS = 2000  # in a stratum; with so many, larger ones are alike enough


def among_points(points: Array, strata: Array) -> Array:
    """A block's code for each row, by the Euclidean distances of standardised columns."""
    twins = np.unique(points, axis=0, return_inverse=True)[1].ravel()
    scaled = points / np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1)
    return _blocks(lambda one, rows: np.square(scaled[rows] - scaled[one]).sum(axis=1), twins, strata)


def among_distances(condensed: Array, strata: Array) -> Array:
    """The same from distances."""
    starts = row_starts(len(strata))

    def squares(one: int, rows: Array) -> Array:
        low, high = np.minimum(one, rows), np.maximum(one, rows)
        return np.where(rows == one, 0, condensed[starts[low] + high - low - 1] ** 2)

    return _blocks(squares, first_twins(condensed, len(strata)), strata)


def _blocks(squares: Callable[[int, Array], Array], twins: Array, strata: Array) -> Array:
    """Samples of a stratum that coincide are a block. The rest are halved until they are pairs."""
    blocks = np.unique(strata * len(twins) + twins, return_inverse=True)[1]
    single = np.flatnonzero(np.bincount(blocks)[blocks] == 1)
    parts = [single[strata[single] == it] for it in np.unique(strata[single])]
    largest = max(3, 2 * len(single) // _MOST_BLOCKS)
    while parts:
        if len(rows := parts.pop()) <= largest:
            blocks[rows] = blocks[rows[0]]
            continue
        # Across the line between two far samples.
        from_one = squares(rows[squares(rows[0], rows).argmax()], rows)
        order = np.argsort(from_one - squares(rows[from_one.argmax()], rows), kind="stable")
        parts += np.split(rows[order], [len(rows) // 4 * 2])
    return np.unique(blocks, return_inverse=True)[1]
