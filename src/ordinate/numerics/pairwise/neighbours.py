"""Blocks of samples that are alike, within which a permutation holds something constant."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ordinate._base.typing import Array
from ordinate.numerics.pairwise.engine import condensed_index
from ordinate.numerics.stats.pair_sums import first_twins

# The largest blocks that held the level in simulations. Larger ones have more power.
_OF_POINTS, _OF_DISTANCES = 5, 3
_MOST_BLOCKS = 2000  # in a stratum; with so many, larger ones are alike enough
_TOO_WIDE = 3**2  # times the median squared width of a block


def among_points(points: Array, strata: Array) -> Array:
    """A block's code for each row, by the Euclidean distances of standardised columns."""
    twins = np.unique(points, axis=0, return_inverse=True)[1].ravel()
    scaled = points / np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1)
    return _blocks(
        lambda one, rows: np.square(scaled[rows] - scaled[one]).sum(axis=1),
        twins,
        strata,
        _OF_POINTS,
    )


def among_distances(condensed: Array, strata: Array) -> Array:
    """The same from distances."""

    def squares(one: int, rows: Array) -> Array:
        return np.where(rows == one, 0, condensed[condensed_index(one, rows, len(strata))] ** 2)

    return _blocks(squares, first_twins(condensed, len(strata)), strata, _OF_DISTANCES)


def _blocks(
    squares: Callable[[int, Array], Array], twins: Array, strata: Array, largest: int
) -> Array:
    """Samples of a stratum that coincide are a block. The rest are halved until at most ``largest``
    are left.

    Where samples are sparse, as at the ends of a gradient, they stay alone.
    """
    blocks = np.unique(strata * len(twins) + twins, return_inverse=True)[1]
    single = np.flatnonzero(np.bincount(blocks)[blocks] == 1)
    parts = [single[strata[single] == it] for it in np.unique(strata[single])]
    largest = max(largest, 2 * len(single) // _MOST_BLOCKS)
    found = []
    while parts:
        if len(rows := parts.pop()) <= largest:
            found.append((rows, squares(rows[0], rows).max()))
            continue
        # Across the line between two far samples.
        from_one = squares(rows[squares(rows[0], rows).argmax()], rows)
        order = np.argsort(from_one - squares(rows[from_one.argmax()], rows), kind="stable")
        parts += np.split(rows[order], [len(rows) // 4 * 2])
    widths = [width for rows, width in found if len(rows) > 1]
    widest = _TOO_WIDE * np.median(widths) if widths else 0
    for rows, width in found:
        if width <= widest:
            blocks[rows] = blocks[rows[0]]
    return np.unique(blocks, return_inverse=True)[1]
