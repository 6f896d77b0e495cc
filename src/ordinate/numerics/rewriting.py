"""Arithmetic on each row of a table, in blocks that stay cached and on all threads."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from ordinate.numerics.blocks import (
    Block,
    Matrix,
    map_rows,
    map_values,
    rewrite_rows,
    rows_of,
    stored_values,
)
from ordinate.numerics.memory import require_dense

_CACHED_VALUES = 2**17


def rewrite_in_blocks(function: Callable[[Block], Block], table: Matrix) -> Matrix:
    """``rewrite_rows`` without temporary arrays of the table's size."""
    return rewrite_rows(partial(_in_blocks, function), table)


def _in_blocks(function: Callable[[Block], Block], table: Block) -> Block:
    if np.prod(table.shape) <= _CACHED_VALUES:
        return function(table)
    first = rows_of(table, slice(0, 1))
    example = function(first)
    if not sparse.issparse(example):
        require_dense((table.shape[0], example.shape[1]), example.dtype)
        result = np.empty((table.shape[0], example.shape[1]), example.dtype)
    elif example.indices is first.indices:  # the same cells are stored
        result = map_values(lambda values: np.empty(values.shape, example.dtype), table)
    else:
        return sparse.vstack(list(map_rows(lambda block, _: function(block), table)), "csr")

    def fill(block: Block, rows: slice) -> None:
        stored_values(rows_of(result, rows))[...] = stored_values(function(block))

    widens = not sparse.issparse(result) and result.size > table.size
    list(map_rows(fill, table, size=_CACHED_VALUES, dense=widens))
    return result
