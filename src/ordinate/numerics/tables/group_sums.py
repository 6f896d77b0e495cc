"""The sums of groups of rows, from one pass over a table."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ordinate._base.typing import Array, Block, Matrix
from ordinate.numerics.tables.blocks import (
    BLOCK_VALUES,
    is_lazy,
    is_sparse,
    map_values,
    reduce_rows,
    stored_values,
)

# A sparse table is added straight into dense sums, if it repays loading numba and they are small.
_WORTH_COMPILING, _MOST_DENSE_SUMS = 2**24, 2**24  # cells
_MOST_BLOCKS = 8  # of a table in memory, since each has sums of its own


class GroupSums(NamedTuple):
    groups: Array  # those that occur, in order
    sums: Block  # a row for each, of the values that are not missing
    missing: sparse.csr_array  # how many are, with a row for every group
    lowest: float  # the lowest value, or 0


def group_sums(table: Matrix, groups: Array) -> GroupSums:
    """``groups`` numbers the rows from 0, skipping none. A sparse table has sparse sums."""
    n_groups, (n_rows, n_columns) = int(groups.max()) + 1, table.shape
    scatters = (
        is_sparse(table)
        and table.dtype.char not in "eg"  # numba lacks these
        and n_rows * n_columns > _WORTH_COMPILING
        and n_groups * n_columns <= _MOST_DENSE_SUMS
    )
    size = table.size if is_lazy(table) else max(BLOCK_VALUES, table.size // _MOST_BLOCKS + 1)
    of_block = partial(_of_block, n_groups=n_groups, scatters=scatters)
    found = reduce_rows(of_block, table, _combined, groups, size=size)
    return found._replace(sums=sparse.csr_matrix(found.sums)) if is_sparse(table) else found


def _of_block(block: Block, groups: Array, n_groups: int, scatters: bool) -> GroupSums:
    missing = sparse.csr_array((n_groups, block.shape[1]), dtype=np.int64)
    if np.isnan(lowest := stored_values(block).min(initial=0)):
        rows, columns = map_values(np.isnan, block).nonzero()
        counts = np.ones(len(rows), np.int64)
        missing = sparse.csr_array((counts, (groups[rows], columns)), missing.shape)
        block = map_values(lambda values: np.where(np.isnan(values), 0, values), block)
        lowest = stored_values(block).min(initial=0)
    present, places = np.unique(groups, return_inverse=True)
    if scatters:
        from ordinate.numerics.tables.sparse_products import add_to_sums

        add_to_sums(block, places, sums := np.zeros((len(present), block.shape[1]), _wide(block)))
    else:
        sums = _summed(block, places, len(present))
    return GroupSums(present, sums, missing, float(lowest))


@np.errstate(invalid="ignore", over="ignore")
def _combined(one: GroupSums, other: GroupSums) -> GroupSums:
    groups = np.union1d(one.groups, other.groups)
    places = [np.searchsorted(groups, each.groups) for each in (one, other)]
    if sparse.issparse(one.sums):
        both = sparse.vstack([one.sums, other.sums], "csr")
        sums = _summed(both, np.concatenate(places), len(groups))
    elif len(one.groups) == len(other.groups) == len(groups):
        sums = one.sums + other.sums
    else:
        sums = np.zeros((len(groups), one.sums.shape[1]), one.sums.dtype)
        sums[places[0]] = one.sums
        sums[places[1]] += other.sums
    return GroupSums(groups, sums, one.missing + other.missing, min(one.lowest, other.lowest))


def _summed(block: Block, places: Array, n_sums: int) -> Block:
    wide, rows = _wide(block), np.arange(len(places), dtype=np.int32)
    where = (places.astype(np.int32), rows)
    membership = sparse.csr_array((np.ones(len(rows), wide), where), (n_sums, len(rows)))
    return membership @ map_values(lambda values: values.astype(wide, copy=False), block)


def _wide(block: Block) -> DTypeLike:
    """Narrow counts would overflow, and float32 stops counting at 2^24."""
    if block.dtype.kind == "f":
        return np.float64
    return np.uint64 if block.dtype == np.uint64 else np.int64
