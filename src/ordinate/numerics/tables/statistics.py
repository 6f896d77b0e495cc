"""Totals, spreads and extremes of a table's rows and columns."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ordinate._base.typing import Array, Block, Matrix
from ordinate.numerics.tables.blocks import (
    BLOCK_VALUES,
    add_parts,
    in_float64,
    is_sparse,
    map_rows,
    map_values,
    reduce_rows,
    stack_rows,
    stored_values,
)
from ordinate.numerics.tables.hashing import RowHasher

_WORTH_COMPILING = 2**19  # stored values
_CACHED = BLOCK_VALUES // 4
# Squares about the mean are found by subtraction, unless the raw ones are so many times larger.
MOST_CANCELLATION = 1e3


class TableStats(NamedTuple):
    """What one pass tells of a table. Values that are not finite are counted, and left out."""

    row_totals: Array
    lowest: float
    highest: float
    n_missing: int
    n_infinite: int
    # The rest cost time, and are None unless they were asked for.
    row_hashes: Array | None
    n_zeros: int | None
    is_whole: bool | None

    @property
    def holds_counts(self) -> bool:
        return bool(self.is_whole) and self.lowest >= 0


def table_stats(table: Matrix, hasher: RowHasher | None = None, tally: bool = False) -> TableStats:
    """``hasher`` adds the rows' hashes, and ``tally`` adds ``n_zeros`` and ``is_whole``."""
    parts = map_rows(lambda block, _: _block_stats(block, hasher, tally), table, size=_CACHED)
    totals, lowest, highest, missing, infinite, hashes, zeros, whole = zip(*parts, strict=True)
    return TableStats(
        *(np.concatenate(totals), min(lowest), max(highest), sum(missing), sum(infinite)),
        row_hashes=np.concatenate(hashes) if hasher else None,
        n_zeros=sum(zeros) if tally else None,
        is_whole=all(whole) if tally else None,
    )


def _block_stats(block: Block, hasher: RowHasher | None, tally: bool) -> TableStats:
    values, totals = stored_values(block), block_totals(block)
    n_unstored = block.shape[0] * block.shape[1] - values.size
    n_missing = n_infinite = 0
    if not np.isfinite(totals).all():
        is_finite = np.isfinite(values)
        n_missing = int(np.count_nonzero(np.isnan(values)))
        n_infinite = values.size - int(np.count_nonzero(is_finite)) - n_missing
        totals = block_totals(map_values(lambda stored: np.where(is_finite, stored, 0), block))
        values = values[is_finite]
    ends = [float(values.min()), float(values.max())] if values.size else []
    ends += [0.0] if n_unstored else []
    return TableStats(
        totals,
        lowest=min(ends, default=np.inf) + 0.0,  # -0 becomes 0
        highest=max(ends, default=-np.inf) + 0.0,
        n_missing=n_missing,
        n_infinite=n_infinite,
        row_hashes=hasher(block) if hasher else None,
        n_zeros=n_unstored + int(np.count_nonzero(values == 0)) if tally else None,
        is_whole=np.array_equal(values, np.rint(values)) if tally else None,
    )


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
        is_large = is_sparse(block) and block.nnz >= _WORTH_COMPILING
        return _summarise_in_one_sweep(block) if is_large else _summarise(block, axis=0)

    return reduce_rows(of_block, table, _pool)


@np.errstate(invalid="ignore")
def _summarise_in_one_sweep(block: Block) -> Summary:
    from ordinate.numerics.tables.sparse_products import column_tallies

    total, raw, nonzero, missing = column_tallies(block)
    present = block.shape[0] - missing
    squares = raw - total**2 / np.maximum(present, 1)
    if (doubtful := np.flatnonzero(raw > MOST_CANCELLATION * squares)).size:
        squares[doubtful] = _summarise(block[:, doubtful], axis=0).squares
    return Summary(total, squares, present, present - nonzero)


def summarise_rows(table: Matrix) -> Summary:
    parts = map_rows(lambda block, _: _summarise(block, axis=1), table)
    return Summary(*map(np.concatenate, zip(*parts, strict=True)))


@np.errstate(invalid="ignore")
def _summarise(block: Block, axis: int) -> Summary:
    length = block.shape[axis]
    values = np.asarray(stored_values(block), dtype=np.float64)
    add_up, spread = _along(block, axis)
    missing = np.isnan(values)
    has_missing = missing.any()
    present = length - (add_up(missing) if has_missing else np.zeros(block.shape[1 - axis]))
    nonzero = add_up(values != 0) - (length - present)
    total = add_up(np.where(missing, 0, values) if has_missing else values)
    mean = total / np.maximum(present, 1)
    deviations = values - spread(mean)
    if has_missing:
        deviations[missing] = 0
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


@np.errstate(invalid="ignore")
def _pool(first: Summary, second: Summary) -> Summary:
    """Chan's update, which keeps its accuracy where means dwarf the spread."""
    present = first.present + second.present
    shift = np.nan_to_num(first.mean - second.mean)
    between = shift**2 * first.present * second.present / np.maximum(present, 1)
    squares = first.squares + second.squares + between
    return Summary(first.total + second.total, squares, present, first.zeros + second.zeros)


def row_totals(table: Matrix) -> Array:
    return stack_rows(lambda block, _: block_totals(block), table)


@np.errstate(invalid="ignore", over="ignore")
def block_totals(block: Block) -> Array:
    """The row totals of one block."""
    if not is_sparse(block):
        return block.sum(axis=1, dtype=np.float64)
    totals, filled = np.zeros(block.shape[0]), np.flatnonzero(np.diff(block.indptr))
    totals[filled] = np.add.reduceat(in_float64(block).data, block.indptr[filled])
    return totals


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
            return in_float64(block) @ right

    return stack_rows(of_block, table)


def find_cells(
    table: Matrix, predicate: Callable[[Array], Array], among: Array | None = None
) -> tuple[Array, Array]:
    """How many cells of each row and column a predicate holds for. It must fail for 0.

    The columns' counts are over the rows of the mask ``among``, by default all.
    """

    def of_block(block: Block, counted: Array) -> tuple[list[Array], Array]:
        met = map_values(lambda values: predicate(values).astype(np.float64), block)
        return [block_totals(met)], counted.astype(np.float64) @ met

    among = np.ones(table.shape[0], bool) if among is None else among
    in_rows, in_columns = reduce_rows(of_block, table, add_parts, among, size=_CACHED)
    return np.concatenate(in_rows).astype(int), in_columns.astype(int)
