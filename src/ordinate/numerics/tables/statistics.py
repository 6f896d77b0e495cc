"""Totals, spreads and extremes of a table's rows and columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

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
from ordinate.numerics.tables.hashing import RowHasher, digest

_WORTH_COMPILING = 2**19  # stored values
_CACHED = BLOCK_VALUES // 4
# Squares about the mean are found by subtraction, unless the raw ones are so many times larger.
MOST_CANCELLATION = 1e3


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
    table: Matrix, condition: Callable[[Array], Any], among: Array | None = None
) -> tuple[Array, Array]:
    """How many cells of each row, and of each column, meet a condition that zero does not.

    The columns' counts are over the rows of the mask ``among``, by default all.
    """

    def of_block(block: Block, counted: Array) -> tuple[list[Array], Array]:
        met = map_values(lambda values: condition(values).astype(np.float64), block)
        return [block_totals(met)], counted.astype(np.float64) @ met

    among = np.ones(table.shape[0], bool) if among is None else among
    in_rows, in_columns = reduce_rows(of_block, table, add_parts, among, size=_CACHED)
    return np.concatenate(in_rows).astype(int), in_columns.astype(int)


class Screening(NamedTuple):
    """What one pass tells of a table's values. Zero counts among the extremes, and NaN does not."""

    row_totals: Array
    lowest: float
    highest: float


def screen(table: Matrix) -> Screening:
    return _joined(map_rows(lambda block, _: _screen(block), table, size=_CACHED))


def screen_and_hash(table: Matrix, hasher: RowHasher) -> tuple[Screening, Array]:
    """The screening and the rows' hashes, from the same pass."""
    parts = map_rows(lambda block, _: (_screen(block), hasher(block)), table, size=_CACHED)
    screenings, hashes = zip(*parts, strict=True)
    return _joined(screenings), np.concatenate(hashes)


def _screen(block: Block) -> Screening:
    values = stored_values(block)
    lowest, highest = (end.reduce(values, None, initial=0) for end in (np.fmin, np.fmax))
    return Screening(block_totals(block), float(lowest), float(highest))


def _joined(parts: Iterable[Screening]) -> Screening:
    totals, lowest, highest = zip(*parts, strict=True)
    return Screening(np.concatenate(totals), min(lowest), max(highest))


class Census(NamedTuple):
    """Values that are not finite count as gaps, and are otherwise left out."""

    totals: Array  # of each row
    zeros: int
    gaps: int
    smallest: float
    largest: float
    is_whole: bool
    fingerprint: str

    @property
    def holds_counts(self) -> bool:
        return self.is_whole and self.smallest >= 0


def take_census(table: Matrix, row_keys: Array, column_keys: Array) -> Census:
    """The keys are a uint64 for each id.

    The fingerprint depends on the values and their ids, but not on their order, type or storage.
    """
    hasher = RowHasher(column_keys, table.shape[0])

    def of_block(block: Block, _: slice) -> tuple[Array, Array, list[Any]]:
        hashes = hasher(block)
        block = map_values(lambda values: values.astype(np.float64) + 0.0, block)  # -0 becomes 0
        values, cells = stored_values(block), block.shape[0] * block.shape[1]
        gaps, zeros = ~np.isfinite(values), cells - np.count_nonzero(values)
        present = values[~gaps] if gaps.any() else values
        ends = [present.min(initial=0 if zeros else np.inf)]
        ends += [present.max(initial=0 if zeros else -np.inf)]
        counts = [zeros, np.count_nonzero(gaps), np.array_equal(present, np.rint(present))]
        values[gaps] = 0
        return np.asarray(block.sum(axis=1)).ravel(), hashes, [*counts, *ends]

    totals, hashes, facts = zip(*map_rows(of_block, table), strict=True)
    zeros, gaps, whole, smallest, largest = np.array(facts).T
    return Census(
        np.concatenate(totals),
        *(int(zeros.sum()), int(gaps.sum()), smallest.min(), largest.max(), bool(whole.all())),
        digest(np.concatenate(hashes), row_keys),
    )
