"""Monotone regression, and the sorting that weak ties need before it."""

from __future__ import annotations

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.jit import kernel

_SHORT_RUN = 12


@kernel
def pool(levels: Array, sizes: Array, n_blocks: int, n_new: int) -> int:
    """Pool adjacent violators, in place, and return the new number of blocks.

    The arrays hold the mean and size of ``n_blocks`` rising blocks, then of ``n_new`` more.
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
    """Turn values into fewer blocks with the same regression, and return their number.

    Each sweep pools every pair of neighbours that violate the order. Unlike ``pool`` it never
    branches on the values, which on noisy ones is several times quicker.
    """
    count, total = len(values), 0.0
    for position in range(count):
        total += values[position]
        values[position], sizes[position] = total, position + 1
    before = 2 * count
    while 4 * count < 3 * before:
        kept, last_sum, last_end = 0, 0.0, 0.0
        for position in range(count - 1):
            total, end = values[position], np.float64(sizes[position])
            onwards = (values[position + 1] - total) * (end - last_end)
            values[np.uintp(kept)], sizes[np.uintp(kept)] = total, sizes[position]
            kept += (total - last_sum) * (sizes[position + 1] - end) < onwards
            last_sum, last_end = total, end
        values[kept], sizes[kept] = values[count - 1], sizes[count - 1]
        before, count = count, kept + 1
    last_sum, last_end = 0.0, 0.0
    for position in range(count):
        total, end = values[position], np.float64(sizes[position])
        values[position], sizes[position] = (total - last_sum) / (end - last_end), end - last_end
        last_sum, last_end = total, end
    return count


@kernel
def sort_span(values: Array, start: int, stop: int, pending: Array) -> None:
    """Quicksort without branches on the values: several times quicker than numba's own.

    ``pending`` is room for the ends of 32 spans.
    """
    depth = 0
    while True:
        if stop - start > _SHORT_RUN:
            a, b, c = values[start], values[(start + stop) // 2], values[stop - 1]
            pivot, middle = max(min(a, b), min(max(a, b), c)), start
            for or_equal in (False, True):
                for position in range(start, stop):
                    value = values[np.uintp(position)]
                    values[np.uintp(position)] = values[np.uintp(middle)]
                    values[np.uintp(middle)] = value
                    middle += (value < pivot) | (or_equal & (value == pivot))
                if middle > start:
                    break
            if or_equal:  # the pivot is the least value, and all its equals are now in place
                start = max(middle, start + 1)
            elif middle - start < stop - middle:
                pending[depth], pending[depth + 1], stop, depth = middle, stop, middle, depth + 2
            else:
                pending[depth], pending[depth + 1], start, depth = start, middle, middle, depth + 2
            continue
        for position in range(start + 1, stop):
            value = values[np.uintp(position)]
            for earlier in range(start, position):
                other = values[np.uintp(earlier)]
                values[np.uintp(earlier)], value = min(other, value), max(other, value)
            values[np.uintp(position)] = value
        if not depth:
            return
        start, stop, depth = pending[depth - 2], pending[depth - 1], depth - 2
