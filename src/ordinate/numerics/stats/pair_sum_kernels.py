"""The compiled loops of ``pair_sums``."""

from __future__ import annotations

import numpy as np

from ordinate._base.jit import vector_kernel
from ordinate._base.typing import Array

_WORD = 64


@vector_kernel
def sum_within_groups(values: Array, starts: Array, labels: Array, weights: Array) -> Array:
    """``labels`` is samples x permutations.

    Columns go 64 at a time. A group's members among them are the bits of a word, and each byte of
    it looks up the sum of those 8 values of a row, in a table that all permutations share.
    """
    n_samples, n_permutations = labels.shape
    sums = np.zeros(n_permutations)
    members = np.empty((n_permutations, len(weights)), np.uint64)
    tables = np.zeros((8, 256))
    for first in range(0, n_samples, _WORD):
        last = min(first + _WORD, n_samples)
        members[:] = 0
        for column in range(first, last):
            bit = np.uint64(1) << np.uint64(column - first)
            for each in range(n_permutations):
                members[each, labels[column, each]] |= bit
        for row in range(last - 1):
            for column in range(first, first + _WORD):
                value = values[starts[row] + column - row - 1] if row < column < last else 0.0
                table, size = tables[column >> 3 & 7], 1 << (column & 7)
                without, with_column = table[:size], table[size:]
                for subset in range(size):
                    with_column[subset] = without[subset] + value
            for each in range(n_permutations):
                group = labels[row, each]
                word, total = members[each, group], 0.0
                for byte in range(8):
                    total += tables[byte, word >> np.uint64(8 * byte) & np.uint64(255)]
                sums[each] += weights[group] * total
    return sums


@vector_kernel
def sum_products(moving: Array, fixed: Array, starts: Array, permutations: Array) -> Array:
    """One row of ``moving`` at a time serves every permutation, so lookups stay in the cache."""
    n_permutations, n_samples = permutations.shape
    places = np.empty((n_samples, n_permutations), permutations.dtype)
    for each in range(n_permutations):
        for place in range(n_samples):
            places[permutations[each, place], each] = place
    sums, row = np.zeros(n_permutations), np.zeros(n_samples)
    for sample in range(n_samples):
        for other in range(sample):
            row[other] = moving[starts[other] + sample - other - 1]
        for other in range(sample + 1, n_samples):
            row[other] = moving[starts[sample] + other - sample - 1]
        for each in range(n_permutations):
            place = int(places[sample, each])
            others = permutations[each, place + 1 :]
            partners = fixed[starts[place] : starts[place + 1]]
            total = 0.0
            for pair in range(len(others)):
                total += row[others[pair]] * partners[pair]
            sums[each] += total
    return sums
