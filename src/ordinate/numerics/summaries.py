"""Totals, spreads and extremes of a table's rows and columns."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ordinate.numerics.blocks import (
    Array,
    Block,
    Matrix,
    add_parts,
    is_lazy,
    is_sparse,
    map_rows,
    map_values,
    reduce_rows,
    stack_rows,
    stored_values,
)

_WORTH_COMPILING = 2**19  # stored values


class Summary(NamedTuple):
    """Statistics of each row or column. Missing values are counted, and otherwise left out."""

    total: Array
    squares: Array  # of the deviations from the mean
    present: Array
    zeros: Array

    @property
    def mean(self) -> Array:
        return np.divide(self.total, np.where(self.present > 0, self.present, np.nan))

    @property
    def variance(self) -> Array:
        return np.divide(self.squares, np.where(self.present > 1, self.present - 1, np.nan))


def summarise_columns(table: Matrix) -> Summary:
    def of_block(block: Block, _: slice) -> Summary:
        if not is_sparse(block) or block.nnz < _WORTH_COMPILING:
            return _summarise(block, axis=0)
        from ordinate.numerics import sparse_products

        indices, data = sparse_products.arrays_of(block)[1:]
        return Summary(*sparse_products.summarise_columns(indices, data, *block.shape))

    return reduce_rows(of_block, table, _pool)


def summarise_rows(table: Matrix) -> Summary:
    parts = map_rows(lambda block, _: _summarise(block, axis=1), table)
    return Summary(*map(np.concatenate, zip(*parts, strict=True)))


def _summarise(block: Block, axis: int) -> Summary:
    length = block.shape[axis]
    values = np.asarray(stored_values(block), dtype=np.float64)
    add_up, spread = _along(block, axis)
    gaps = np.isnan(values)
    has_gaps = gaps.any()
    present = length - (add_up(gaps) if has_gaps else np.zeros(block.shape[1 - axis]))
    nonzero = add_up(values != 0) - (length - present)
    total = add_up(np.where(gaps, 0, values) if has_gaps else values)
    mean = total / np.maximum(present, 1)
    deviations = values - spread(mean)
    if has_gaps:
        deviations[gaps] = 0
    squares = add_up(np.square(deviations, out=deviations))
    if is_sparse(block):
        squares += (length - add_up(np.ones(values.size))) * mean**2
    return Summary(total, squares, present, present - nonzero)


def _along(block: Block, axis: int) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
    """Functions that add stored values up along an axis, and spread results back over them."""
    if not is_sparse(block):
        return lambda values: values.sum(axis), lambda result: np.expand_dims(result, axis)
    size = block.shape[1 - axis]
    owners = np.repeat(np.arange(size), np.diff(block.indptr)) if axis else block.indices
    owners = owners.astype(np.intp, copy=False)
    return lambda values: np.bincount(owners, values, size).astype(float), lambda sums: sums[owners]


def _pool(first: Summary, second: Summary) -> Summary:
    """Chan's update, which keeps its accuracy where means dwarf the spread."""
    present = first.present + second.present
    shift = np.nan_to_num(first.mean - second.mean)
    between = shift**2 * first.present * second.present / np.maximum(present, 1)
    squares = first.squares + second.squares + between
    return Summary(first.total + second.total, squares, present, first.zeros + second.zeros)


def row_totals(table: Matrix) -> Array:
    if is_lazy(table):
        return _screening(table).row_totals.copy()
    return product(table, np.ones(table.shape[1]))


def column_totals(table: Matrix) -> Array:
    return reduce_rows(lambda block, _: np.ones(block.shape[0]) @ block, table)


def column_extremes(table: Matrix, extreme: np.ufunc) -> Array:
    """Each column's ``np.fmax`` or ``np.fmin``."""

    def of_block(block: Block, _: slice) -> Array:
        if not is_sparse(block):
            return extreme.reduce(block, axis=0).astype(np.float64)
        stored = np.bincount(block.indices, minlength=block.shape[1])
        found = np.where(stored < block.shape[0], 0.0, np.nan)
        extreme.at(found, block.indices, block.data.astype(np.float64))
        return found

    return reduce_rows(of_block, table, extreme)


def product(table: Matrix, right: Array) -> Array:
    """``table @ right`` in float64. Missing and infinite values come through without a warning."""

    def of_block(block: Block, _: slice) -> Array:
        with np.errstate(invalid="ignore"):
            return map_values(lambda values: values.astype(np.float64, copy=False), block) @ right

    return stack_rows(of_block, table)


def find_cells(table: Matrix, condition: Callable[[Array], Any]) -> tuple[Array, Array]:
    """How many cells of each row, and of each column, meet a condition that zero does not."""

    is_screened = is_lazy(table) and condition in (np.isnan, np.isinf, is_negative)
    if is_screened and not condition(_screening(table).witnesses).any():
        return np.zeros(table.shape[0], int), np.zeros(table.shape[1], int)

    def of_block(block: Block, _: slice) -> tuple[list[Array], Array]:
        met = condition(stored_values(block))
        if not met.any():
            return [np.zeros(block.shape[0])], np.zeros(block.shape[1])
        return [_along(block, 1)[0](met)], _along(block, 0)[0](met)

    in_rows, in_columns = reduce_rows(of_block, table, add_parts)
    return np.concatenate(in_rows).astype(int), in_columns.astype(int)


def is_negative(values: Array) -> Array:
    """A condition for ``find_cells``."""
    return values < 0


class _Screening(NamedTuple):
    row_totals: Array
    witnesses: Array  # among them is a negative, infinite or missing value if the table has one


_screenings: dict[str, _Screening] = {}


def _screening(table: Matrix) -> _Screening:
    """One pass over a lazy table answers the usual checks, for as long as that array exists."""

    def of_block(block: Block, _: slice) -> tuple[Array, Array]:
        values = stored_values(block)
        extremes = [it.reduce(values, None, initial=0) for it in (np.fmin, np.fmax, np.minimum)]
        return row_totals(block), np.array(extremes, dtype=np.float64)

    if (found := _screenings.get(table.name)) is None:
        parts = zip(*map_rows(of_block, table), strict=True)
        found = _screenings[table.name] = _Screening(*map(np.concatenate, parts))
        weakref.finalize(table, _screenings.pop, table.name, None)
    return found
