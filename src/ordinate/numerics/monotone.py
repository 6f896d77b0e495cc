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
def sort_span(values: Array, start: int, stop: int, pending: Array) -> None:
    """Quicksort without branches on the values: several times faster than numba's own.

    ``pending`` is room for 64 spans.
    """
    depth = 0
    while True:
        while stop - start > _SHORT_RUN:
            a, b, c = values[start], values[(start + stop) // 2], values[stop - 1]
            pivot = max(min(a, b), min(max(a, b), c))
            middle = _partition(values, start, stop, pivot)
            if middle == start:  # the pivot is the least value: set all its equals aside
                start = max(start + 1, _partition(values, start, stop, np.nextafter(pivot, np.inf)))
            elif middle - start < stop - middle:
                pending[depth, 0], pending[depth, 1] = middle, stop
                stop, depth = middle, depth + 1
            else:
                pending[depth, 0], pending[depth, 1] = start, middle
                start, depth = middle, depth + 1
        for position in range(start + 1, stop):
            value = values[np.uintp(position)]
            for earlier in range(start, position):
                other = values[np.uintp(earlier)]
                values[np.uintp(earlier)], value = min(other, value), max(other, value)
            values[np.uintp(position)] = value
        if not depth:
            return
        depth -= 1
        start, stop = pending[depth, 0], pending[depth, 1]


@kernel
def _partition(values: Array, start: int, stop: int, pivot: float) -> int:
    for position in range(start, stop):
        value = values[np.uintp(position)]
        values[np.uintp(position)] = values[np.uintp(start)]
        values[np.uintp(start)] = value
        start += value < pivot
    return start
