"""Isotonic regression.

The stress kernels call it from compiled code, in place, and add to it a window of pairs at a time.
``scipy.optimize.isotonic_regression`` can do none of that.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ordinate._base.jit import kernel
from ordinate._base.typing import Array

_GROUP = 16


@kernel
def pava(levels: Array, sizes: Array, n_blocks: Any, n_new: int) -> int:
    """Pool adjacent violators, in place, and return the new number of blocks.

    The arrays hold the mean and size of ``n_blocks`` rising blocks, then of ``n_new`` more.
    Kernels pass ``np.int64(0)`` for none, or numba compiles a second copy for the literal.
    """
    for position in range(n_blocks, n_blocks + n_new):
        size = np.float64(sizes[position])
        total = levels[position] * size
        while n_blocks and levels[n_blocks - 1] * size >= total:
            n_blocks -= 1
            total += levels[n_blocks] * sizes[n_blocks]
            size += sizes[n_blocks]
        levels[n_blocks], sizes[n_blocks] = total / size, size
        n_blocks += 1
    return n_blocks


@kernel
def thin(values: Array, sizes: Array) -> int:
    """Turn values into far fewer blocks with the same regression, and return their number.

    A block can end only where the running sum lies below that of a regression on small groups.
    Finding those places takes no branch on the values, so this is several times quicker than
    leaving everything to ``pava``.
    """
    n_groups = -(-len(values) // _GROUP)
    means, counts = np.empty(n_groups), np.empty(n_groups, np.int32)
    for group in range(n_groups):
        total, count = 0.0, min(_GROUP, len(values) - group * _GROUP)
        for position in range(group * _GROUP, group * _GROUP + count):
            total += values[np.uintp(position)]
        means[group], counts[group] = total / count, count
    kept = start = 0
    for block in range(pava(means, counts, np.int64(0), n_groups)):
        first, excess, level, count = kept, 0.0, means[block], counts[block]
        for step in range(count):
            excess += values[np.uintp(start + step)] - level
            values[np.uintp(kept)], sizes[np.uintp(kept)] = excess, step + 1
            kept += (excess < 0) | (step + 1 == count)
        last_excess, last_end = 0.0, 0
        for position in range(first, kept):
            excess, end = values[position], sizes[position]
            sizes[position] = end - last_end
            values[position] = level + (excess - last_excess) / (end - last_end)
            last_excess, last_end = excess, end
        start += count
    return kept
