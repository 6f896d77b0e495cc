"""The row hashes of ``hashing``, compiled for large tables."""

from __future__ import annotations

import numpy as np

from ordinate._base.jit import kernel
from ordinate._base.typing import Array, Block
from ordinate.numerics.tables.blocks import is_sparse
from ordinate.numerics.tables.hashing import HALF, NAN_BITS
from ordinate.numerics.tables.sparse_products import arrays_of


def hash_rows(block: Block, keys: Array) -> Array:
    hashes = np.zeros(block.shape[0], np.uint64)
    if is_sparse(block):
        _of_sparse(*arrays_of(block), keys, hashes)
    elif abs(block.strides[0]) < abs(block.strides[1]):
        _of_columns(block.T, keys, hashes)
    else:
        _of_rows(block, keys, hashes)
    return hashes


@kernel
def _bits(value: float) -> np.uint64:
    number = np.float64(np.float64(value) + 0.0)
    bits = number.view(np.uint64) if number == number else NAN_BITS
    return bits ^ (bits >> HALF)


@kernel
def _of_rows(rows: Array, keys: Array, hashes: Array) -> None:
    for row in range(len(rows)):
        total = np.uint64(0)
        for column in range(len(keys)):
            total += _bits(rows[row, column]) * keys[column]
        hashes[row] = total


@kernel
def _of_columns(columns: Array, keys: Array, hashes: Array) -> None:
    for column in range(len(keys)):
        key = keys[column]
        for row in range(len(hashes)):
            hashes[row] += _bits(columns[column, row]) * key


@kernel
def _of_sparse(starts: Array, indices: Array, data: Array, keys: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        total = np.uint64(0)
        for at in range(starts[row], starts[row + 1]):
            total += _bits(data[at]) * keys[indices[at]]
        hashes[row] = total
