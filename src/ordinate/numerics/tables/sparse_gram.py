"""The cross-product of a block of sparse rows."""

from __future__ import annotations

import numpy as np

from ordinate._base.jit import kernel, vector_kernel
from ordinate._base.typing import Array, Block
from ordinate.numerics.tables.simd import prefetch
from ordinate.numerics.tables.sparse_products import FOUR, ONE, THREE, TWO, arrays_of

_CACHED_VALUES = 2**17
# Columns with more than this share of their cells stored are cheaper to multiply as dense ones.
_COMMON = 0.28
_COUNTED_ROWS = 1000


def cross_product(block: Block, weights: Array) -> Array:
    """The upper triangle of ``block.T @ diag(weights) @ block``, row after row."""
    n_rows, n_columns = block.shape
    starts, indices, data = arrays_of(block)
    common = _common_columns(block)
    places = np.full(n_columns, -1)
    places[common] = np.arange(len(common))
    triangle = np.zeros(n_columns * (n_columns + 1) // 2 + 1)
    with_common, among_common = np.zeros((n_columns, len(common))), np.zeros((len(common),) * 2)
    step = max(1, max(_CACHED_VALUES, 32 * n_columns) * n_rows // max(1, block.nnz))
    for first in range(0, n_rows, step):
        roots = np.sqrt(weights[first : first + step])
        dense = np.zeros((len(roots), len(common)))
        rare = _separate(starts[first : first + step + 1], indices, data, roots, places, dense)
        firsts, cells = _cells_by_column(rare[0], rare[1], n_columns + 1)
        _add_pairs(*rare, firsts, cells, triangle)
        if len(common):
            _add_dense_rows(rare[2], firsts, cells, dense, with_common)
            among_common += dense.T @ dense
    with_common[common] = among_common
    _fill_in(triangle, common, with_common)
    return triangle[:-1]


def _common_columns(block: Block) -> Array:
    n_counted = min(block.shape[0], _COUNTED_ROWS)
    counts = np.bincount(block.indices[: block.indptr[n_counted]], minlength=block.shape[1])
    return np.flatnonzero(counts > _COMMON * n_counted)


@kernel
def _separate(
    starts: Array, indices: Array, data: Array, factors: Array, places: Array, dense: Array
) -> tuple[Array, Array, Array]:
    """Scale the rows, move the columns that have a place to ``dense``, and return the others."""
    size = np.int64(starts[-1] - starts[0]) + 3 * len(factors)
    columns, values = np.empty(size, np.uint16), np.empty(size)
    ends, kept = np.zeros(len(starts), np.uint64), np.uint64(0)
    line = np.zeros(dense.shape[1] + 1)  # its last element takes the columns of place -1
    for row in range(len(factors)):
        for at in range(starts[row], starts[row + 1]):
            # Written to both, since a branch here could not be predicted.
            place, value = places[indices[at]], factors[row] * data[at]
            line[place], columns[kept], values[kept] = value, indices[at], value
            kept += np.uint64(place < 0)
        for place in range(dense.shape[1]):
            dense[row, place], line[place] = line[place], 0.0
        for _ in range(3):  # zeros in a spare column, so that rows can be read in fours
            columns[kept], values[kept] = len(places), 0.0
            kept += ONE
        ends[row + 1] = kept
    return ends, columns[:kept], values[:kept]


@vector_kernel
def _add_dense_rows(values: Array, firsts: Array, cells: Array, dense: Array, sums: Array) -> None:
    """To each column's sums, add the dense rows in which it has a value, four at a time."""
    for column in range(len(sums)):
        total, first, end = sums[column], firsts[column], firsts[column + 1]
        for cell in range(first, end - 3, 4):
            a, b = values[cells[cell, 0]], values[cells[cell + 1, 0]]
            c, d = values[cells[cell + 2, 0]], values[cells[cell + 3, 0]]
            p, q = dense[cells[cell, 1]], dense[cells[cell + 1, 1]]
            r, s = dense[cells[cell + 2, 1]], dense[cells[cell + 3, 1]]
            for at in range(len(total)):
                total[at] += a * p[at] + b * q[at] + c * r[at] + d * s[at]
        for cell in range(end - (end - first) % 4, end):
            a, p = values[cells[cell, 0]], dense[cells[cell, 1]]
            for at in range(len(total)):
                total[at] += a * p[at]


@kernel
def _fill_in(triangle: Array, common: Array, with_common: Array) -> None:
    n_columns = len(with_common)
    for column in range(n_columns):
        for place in range(len(common)):
            low, high = min(column, common[place]), max(column, common[place])
            triangle[low * n_columns - low * (low + 1) // 2 + high] = with_common[column, place]


@vector_kernel
def _add_pairs(
    starts: Array, columns: Array, values: Array, firsts: Array, cells: Array, triangle: Array
) -> None:
    """Goes through the cells column by column, so that one row of the result is written at once."""
    n_columns = len(firsts) - 3
    for column in range(n_columns):
        sums = triangle[column * n_columns - column * (column + 1) // 2 :]
        ahead = n_columns
        for cell in range(firsts[column], firsts[column + 1]):
            # Neither a coming cell's row nor the next row of the result is likely to be cached.
            coming = cells[min(cell + 2, len(cells) - 1), 0]
            prefetch(values, coming)
            prefetch(columns, coming)
            if ahead < 2 * n_columns - column:
                prefetch(sums, ahead)
                ahead += 32
            at, row = np.uint64(cells[cell, 0]), cells[cell, 1]
            end, factor = starts[row + 1], values[at]
            # Four loads before four stores: the processor cannot know that the columns differ.
            while at + THREE < end:
                i, j = columns[at], columns[at + ONE]
                k, m = columns[at + TWO], columns[at + THREE]
                sums[i], sums[j], sums[k], sums[m] = (
                    sums[i] + factor * values[at],
                    sums[j] + factor * values[at + ONE],
                    sums[k] + factor * values[at + TWO],
                    sums[m] + factor * values[at + THREE],
                )
                at += FOUR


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
