"""The row hashes of ``hashing``, compiled for large sparse tables."""

from __future__ import annotations

import numpy as np

from ordinate._base.jit import kernel
from ordinate._base.typing import Array, Block
from ordinate.numerics.tables.hashing import HALF, NAN_BITS
from ordinate.numerics.tables.sparse_products import arrays_of


def hash_rows(block: Block, keys: Array) -> Array:
    hashes = np.zeros(block.shape[0], np.uint64)
    _hash_rows(*arrays_of(block), keys, hashes)
    return hashes


@kernel
def _hash_rows(starts: Array, indices: Array, data: Array, keys: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        total = np.uint64(0)
        for at in range(starts[row], starts[row + 1]):
            value = np.float64(np.float64(data[at]) + 0.0)
            bits = value.view(np.uint64) if value == value else NAN_BITS
            total += (bits ^ (bits >> HALF)) * keys[indices[at]]
        hashes[row] = total
