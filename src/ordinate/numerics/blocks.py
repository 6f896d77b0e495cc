"""Visiting a table's rows in blocks: all that sets dense, sparse and Dask tables apart."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ordinate.numerics.memory import require_memory
from ordinate.numerics.threads import parallel_map

Array: TypeAlias = NDArray[Any]
Block: TypeAlias = Any  # in memory: an ndarray or a CSR matrix
Matrix: TypeAlias = Any  # an ndarray, a sparse matrix, or a Dask array of either
Result = TypeVar("Result")

# Blocks depend on the table alone, so that sums do not depend on the number of threads.
_BLOCK_VALUES = 2**20


def is_lazy(table: Matrix) -> bool:
    """Whether the table is a Dask array."""
    dask_array = sys.modules.get("dask.array")
    return dask_array is not None and isinstance(table, dask_array.Array)


def is_sparse(table: Matrix) -> bool:
    """Whether the table, or each of its chunks, is sparse."""
    return sparse.issparse(table._meta if is_lazy(table) else table)


def map_rows(function: Callable[[Block, slice], Result], table: Matrix) -> Iterator[Result]:
    """Yield ``function(block, rows)`` for each block of rows, in order."""
    if is_lazy(table):
        table = load(table)
    table = by_rows(table)
    n_rows = table.shape[0]
    step = max(1, _BLOCK_VALUES * n_rows // max(1, table.size))
    if step >= n_rows:
        return iter([function(table, slice(0, n_rows))])
    spans = [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
    return parallel_map(lambda rows: function(table[rows], rows), spans)


def reduce_rows(
    function: Callable[[Block, slice], Result],
    table: Matrix,
    combine: Callable[[Any, Any], Any] = np.add,
) -> Result:
    """Combine the results of all blocks, by default into their sum."""
    return reduce(combine, map_rows(function, table))


def stack_rows(function: Callable[[Block, slice], Array], table: Matrix) -> Array:
    """Join the results of all blocks, each of which has one row for each of the block's."""
    return np.concatenate(list(map_rows(function, table)))


def rewrite_rows(function: Callable[[Block], Block], table: Matrix) -> Matrix:
    """The table after a function that treats each row by itself. A lazy table stays lazy."""
    return function(by_rows(load(table)))


def by_rows(table: Matrix) -> Matrix:
    """The table with sparse storage as CSR, each cell stored once."""
    if not sparse.issparse(table):
        return table
    table = table.tocsr()
    if not table.has_canonical_format:
        table = table.copy()
        table.sum_duplicates()
    return table


def load(table: Matrix) -> Block:
    """The table in memory."""
    return table.compute() if is_lazy(table) else table


def to_dense(table: Matrix, dtype: Any = np.float64) -> Array:
    """The table as an ndarray, which may share its memory."""
    table = load(table)
    if not sparse.issparse(table):
        return np.asarray(table, dtype=dtype)
    n_rows, n_columns = table.shape
    require_memory(
        8 * n_rows * n_columns,
        f"A dense table of {n_rows:,} x {n_columns:,}",
        "Keep fewer features, with od.filter or od.most_variable.",
    )
    return table.astype(dtype, copy=False).toarray()


def stored_values(block: Block) -> Array:
    """All of a dense block's values, or those that a sparse one stores."""
    return block.data if sparse.issparse(block) else block


def map_values(function: Callable[[Array], Array], block: Block) -> Block:
    """Apply to each value a function that leaves zero at zero."""
    if not sparse.issparse(block):
        return function(block)
    return type(block)((function(block.data), block.indices, block.indptr), shape=block.shape)


def scale_rows(block: Block, factors: Array) -> Block:
    """Multiply each row by its factor."""
    spread = np.repeat(factors, np.diff(block.indptr)) if is_sparse(block) else factors[:, None]
    return map_values(lambda values: values * spread, block)


def scale_columns(block: Block, factors: Array) -> Block:
    """Multiply each column by its factor."""
    spread = factors[block.indices] if is_sparse(block) else factors
    return map_values(lambda values: values * spread, block)
