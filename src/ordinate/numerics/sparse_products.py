"""Products and sums of squares of a block of sparse rows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ordinate.numerics import lanes
from ordinate.numerics.blocks import Array, Block
from ordinate.numerics.jit import kernel, vector_kernel

# Indices are unsigned throughout, or numba would test each one for being negative.
_ONE, _TWO, _THREE, _FOUR = np.arange(1, 5, dtype=np.uint64)
_CACHED_VALUES = 2**17


def times(block: Block, right: Array) -> Array:
    """``block @ right``."""
    return _by_panels(_gather, block, right, block.shape[0])


def transposed_times(block: Block, left: Array) -> Array:
    """``block.T @ left``."""
    return _by_panels(_scatter, block, left, block.shape[1])


def column_sums(block: Block, first: Array, second: Array) -> Array:
    """The sums of each column's values and of their squares, each under its own row weights."""
    sums = np.zeros((block.shape[1], 2))
    _add_columns(*_parts(block), np.array(first), np.array(second), sums)
    return sums.T


def row_sums(block: Block, weights: Array, squared: bool) -> Array:
    """The weighted sum of each row's values, or of their squares."""
    sums = np.empty(block.shape[0])
    _add_rows(*_parts(block), np.array(weights), squared, sums)
    return sums


def cross_product(block: Block, weights: Array) -> Array:
    """The upper triangle of ``block.T @ diag(weights) @ block``, row after row."""
    n_rows, n_columns = block.shape
    starts, indices, data = _parts(block)
    weights, triangle = np.array(weights), np.zeros(n_columns * (n_columns + 1) // 2)
    step = max(1, max(_CACHED_VALUES, 32 * n_columns) * n_rows // max(1, block.nnz))
    for first in range(0, n_rows, step):
        ends = starts[first : first + step + 1]
        stored = slice(ends[0], ends[-1])
        columns, values = indices[stored].astype(np.uint16), data[stored].astype(np.float64)
        _add_pairs(ends - ends[0], columns, values, weights[first:], n_columns, triangle)
    return triangle


def _by_panels(multiply: Callable[..., None], block: Block, matrix: Array, n_rows: int) -> Array:
    """Multiply by a few columns at a time: they fill a register, and stay cached."""
    parts, n_columns = _parts(block), matrix.shape[1]
    panel = _aligned_zeros(len(matrix))
    results = [_aligned_zeros(n_rows) for _ in range(0, max(1, n_columns), lanes.WIDTH)]
    for number, result in enumerate(results):
        columns = matrix[:, number * lanes.WIDTH :][:, : lanes.WIDTH]
        panel[:, : columns.shape[1]] = columns
        multiply(*parts, panel, result)
    return (results[0] if len(results) == 1 else np.hstack(results))[:, :n_columns]


def _aligned_zeros(n_rows: int) -> Array:
    size = n_rows * lanes.WIDTH
    room = np.zeros(size + lanes.WIDTH)
    start = -room.ctypes.data // 8 % lanes.WIDTH
    return room[start : start + size].reshape(n_rows, lanes.WIDTH)


def _parts(block: Block) -> tuple[Array, Array, Array]:
    indices = block.indices.view(f"u{block.indices.itemsize}")
    return block.indptr.astype(np.uint64), indices, block.data


@kernel
def _gather(starts: Array, indices: Array, data: Array, panel: Array, product: Array) -> None:
    for row in range(len(starts) - 1):
        at, end = starts[row], starts[row + 1]
        a = b = c = d = lanes.zeros()
        while at + _THREE < end:
            a = lanes.add_multiple(a, data[at], lanes.load(panel, indices[at]))
            b = lanes.add_multiple(b, data[at + _ONE], lanes.load(panel, indices[at + _ONE]))
            c = lanes.add_multiple(c, data[at + _TWO], lanes.load(panel, indices[at + _TWO]))
            d = lanes.add_multiple(d, data[at + _THREE], lanes.load(panel, indices[at + _THREE]))
            at += _FOUR
        for rest in range(at, end):
            a = lanes.add_multiple(a, data[rest], lanes.load(panel, indices[rest]))
        a, c = lanes.add_multiple(a, 1.0, b), lanes.add_multiple(c, 1.0, d)
        lanes.store(product, row, lanes.add_multiple(a, 1.0, c))


@kernel
def _scatter(starts: Array, indices: Array, data: Array, panel: Array, product: Array) -> None:
    for row in range(len(starts) - 1):
        left = lanes.load(panel, row)
        for at in range(starts[row], starts[row + 1]):
            total = lanes.load(product, indices[at])
            lanes.store(product, indices[at], lanes.add_multiple(total, data[at], left))


@kernel
def _add_columns(
    starts: Array, indices: Array, data: Array, first: Array, second: Array, sums: Array
) -> None:
    for row in range(len(starts) - 1):
        of_value, of_square = first[row], second[row]
        for at in range(starts[row], starts[row + 1]):
            column, value = indices[at], np.float64(data[at])
            sums[column, 0] += of_value * value
            sums[column, 1] += of_square * value * value


@vector_kernel
def _add_rows(
    starts: Array, indices: Array, data: Array, weights: Array, squared: bool, sums: Array
) -> None:
    for row in range(len(starts) - 1):
        total = 0.0
        for at in range(starts[row], starts[row + 1]):
            value = np.float64(data[at])
            total += weights[indices[at]] * (value * value if squared else value)
        sums[row] = total


@vector_kernel
def _add_pairs(
    starts: Array, columns: Array, values: Array, weights: Array, n_columns: int, triangle: Array
) -> None:
    """Goes through the cells column by column, so that one row of the result is written at once."""
    firsts, cells = _cells_by_column(starts, columns, n_columns)
    for column in range(n_columns):
        sums = triangle[column * n_columns - column * (column + 1) // 2 :]
        for cell in range(firsts[column], firsts[column + 1]):
            at, row = np.uint64(cells[cell, 0]), cells[cell, 1]
            end, factor = starts[row + 1], weights[row] * values[at]
            # Four loads before four stores: the processor cannot know that the columns differ.
            while at + _THREE < end:
                i, j = columns[at], columns[at + _ONE]
                k, m = columns[at + _TWO], columns[at + _THREE]
                sums[i], sums[j], sums[k], sums[m] = (
                    sums[i] + factor * values[at],
                    sums[j] + factor * values[at + _ONE],
                    sums[k] + factor * values[at + _TWO],
                    sums[m] + factor * values[at + _THREE],
                )
                at += _FOUR
            for rest in range(at, end):
                sums[columns[rest]] += factor * values[rest]


@kernel
def _cells_by_column(starts: Array, columns: Array, n_columns: int) -> tuple[Array, Array]:
    """Where each column's cells begin, and each cell's position and row: a counting sort."""
    firsts = np.zeros(n_columns + 2, np.int64)
    for column in columns:
        firsts[column + 2] += 1
    for column in range(n_columns):
        firsts[column + 2] += firsts[column + 1]
    cells = np.empty((len(columns), 2), np.uint32)
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            cell = firsts[columns[at] + 1]
            cells[cell, 0], cells[cell, 1] = at, row
            firsts[columns[at] + 1] = cell + 1
    return firsts, cells
