"""A hash of each row of a table, in whole-number arithmetic, so that nothing is rounded.

A row's hash is the sum of each value's bits times its column's key, modulo 2^64. Zeros add nothing
and the order of a sum does not matter, so storage, blocks and the order of columns do not either.
"""

from __future__ import annotations

import hashlib
from functools import reduce

import numpy as np

from ordinate._base.typing import Array, Block, Matrix
from ordinate.numerics.tables.blocks import is_sparse, map_values, split, stack_rows

# Cells of a sparse table that needs numba anyway. A dense one does not, and is spared its import.
_WORTH_COMPILING = 2**21
_CACHED = 2**15  # values
NAN_BITS = np.uint64(0x7FF8000000000000)
HALF = np.uint64(32)


class RowHasher:
    """Hashes the blocks of one table. ``keys`` holds a random uint64 for each column."""

    def __init__(self, keys: Array, n_rows: int) -> None:
        self.keys = keys | np.uint64(1)  # an odd factor loses no bits
        self.n_cells = n_rows * len(keys)

    def __call__(self, block: Block) -> Array:
        if not is_sparse(block):
            return _hash_dense_rows(block, self.keys)
        if self.n_cells > _WORTH_COMPILING and block.dtype.char not in "eg":  # numba lacks these
            from ordinate.numerics.tables.hashing_kernels import hash_rows

            return hash_rows(block, self.keys)
        return map_values(value_bits, block) @ self.keys


def row_hashes(table: Matrix, keys: Array) -> Array:
    """A uint64 for each row, from one pass."""
    hasher = RowHasher(keys, table.shape[0])
    return stack_rows(lambda block, _: hasher(block), table)


@np.errstate(invalid="ignore")
def value_bits(values: Array) -> Array:
    """A uint64 of its own for each float64 value: 0 for zero, and the same for every NaN."""
    values = np.add(values, 0.0, dtype=np.float64)  # -0 becomes 0
    bits = values.view(np.uint64)
    if (is_missing := np.isnan(values)).any():
        bits[is_missing] = NAN_BITS
    # Round numbers differ in their high bits alone, which a product would push out.
    bits ^= bits >> HALF
    return bits


def digest(hashes: Array, keys: Array) -> str:
    """Sixteen hexadecimal digits for pairs of a hash and a key, in whatever order they come."""
    return hashlib.sha256(np.sort(hashes ^ keys).astype("<u8").tobytes()).hexdigest()[:16]


def _hash_dense_rows(block: Array, keys: Array) -> Array:
    """In strips that stay cached, and that run the way the values lie in memory."""
    if abs(block.strides[0]) < abs(block.strides[1]):
        parts = (_hash_strip(block[:, it], keys[it]) for it in split(block.T, _CACHED))
        return reduce(np.add, parts)
    return np.concatenate([_hash_strip(block[it], keys) for it in split(block, _CACHED)])


def _hash_strip(strip: Array, keys: Array) -> Array:
    return np.einsum("ij,j->i", value_bits(strip), keys)  # twice as quick as @ on integers
