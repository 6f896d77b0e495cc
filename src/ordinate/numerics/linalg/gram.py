"""The cross-product of a weighted table on its shorter side."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from ordinate._base.typing import Array, Block, Matrix
from ordinate.numerics.linalg.centred_blocks import Rows, are_equal, shifted, unpack
from ordinate.numerics.linalg.weighted_table import Columns, WeightedTable
from ordinate.numerics.tables.blocks import BLOCK_VALUES, reduce_rows, to_dense

_STRIP_VALUES = 2**16


def of_dense_blocks(table: WeightedTable, of_rows: bool, dtype: DTypeLike) -> Array:
    """Subtracts first, so that nothing cancels. It is divided by the total, to fit any float."""
    rows, columns = table.rows, table.densely().columns
    unit = np.sqrt(table.total)

    def between_columns(block: Block, rows: Rows) -> Array:
        part = _rooted(block, rows, columns, unit, dtype)
        return part.T @ part

    def between_rows(block: Block, chosen: slice) -> Array:
        part = _rooted(block.T, rows, columns.take(chosen), unit, dtype)
        return part @ part.T

    values = table.values.T if of_rows else table.values
    length, side = values.shape
    # Many rows to a block, since each block's square must be cleared and added up.
    size = max(BLOCK_VALUES // 4, side * min(max(length // 8, 512), 4096))
    function, about = (between_rows, None) if of_rows else (between_columns, rows)
    return reduce_rows(function, values, _add_into, about, size=size, dense=True)


def by_correction(table: WeightedTable, of_rows: bool) -> tuple[Array, float]:
    """Multiplies first, as keeps a table sparse. Also gives the inertia that then cancelled."""
    factors, found, mass = table.column_factors, table.moments, table.row_weights.sum()
    means = table.center - (0 if found.shift is None else found.shift)
    removed = np.column_stack([np.sqrt(mass) * means * factors, table.effects])
    if of_rows:
        return _between_rows(table), float((removed**2).sum())
    triangle = found.cross_product
    if triangle is None:
        triangle = _of_sparse_blocks(table.values, Rows(table.row_weights, table.row_factors))
    square = unpack(triangle, table.shape[1])
    square *= factors
    square *= factors[:, None]
    square -= removed @ removed.T.copy()
    return square, float((removed**2).sum())


def _between_rows(table: WeightedTable) -> Array:
    roots = np.sqrt(table.row_weights)
    factors = roots if table.row_factors is None else roots * table.row_factors
    triangle = _of_sparse_blocks(table.values.T, Rows(table.column_factors**2))
    square = unpack(triangle, table.shape[0])
    square *= factors
    square *= factors[:, None]
    intercept = roots * table.is_centred / np.linalg.norm(roots)
    directions = np.column_stack([intercept, table.basis * roots[:, None]])
    for _ in range(2):  # from the left, then from the right
        square = (square - directions @ (directions.T @ square)).T
    return square


def _of_sparse_blocks(values: Matrix, rows: Rows) -> Array:
    def of_block(block: Block, rows: Rows) -> Array:
        return shifted(block, rows, None).cross_product(rows.weights)

    size = max(BLOCK_VALUES // 2, min(values.shape[1] ** 2 * 3 // 4, values.size // 2 + 1))
    return reduce_rows(of_block, values, _add_into, rows, size=size)


def _add_into(total: Array, part: Array) -> Array:
    return np.add(total, part, out=total)


def _rooted(block: Block, rows: Rows, columns: Columns, unit: float, dtype: DTypeLike) -> Array:
    """The block's part of Z times the root weights, worked out in strips that stay cached."""
    block = to_dense(block, block.dtype)
    part, roots = np.empty(block.shape, dtype), np.sqrt(rows.weights)[:, None] / unit
    step = max(8, _STRIP_VALUES // block.shape[1])
    is_even = are_equal(roots)
    for start in range(0, len(block), step):
        strip = slice(start, start + step)
        root = roots[0, 0] if is_even else roots[strip]
        np.multiply(columns.dense(block[strip], rows[strip]), root, out=part[strip])
    return part
