"""The compiled loops of ``pair_sums``."""

from __future__ import annotations

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.jit import kernel, vector_kernel

_WORD = 64


@vector_kernel
def sum_within_groups(values: Array, starts: Array, labels: Array, weights: Array) -> Array:
    """``labels`` is samples x permutations.

    Columns go 64 at a time. A group's members among them are the bits of a word, and each byte of
    it looks up the sum of those 8 values of a row, in a table that all permutations share.
    """
    n_samples, n_permutations = labels.shape
    sums = np.zeros(n_permutations)
    members = np.empty((len(weights), n_permutations), np.uint64)
    tables = np.zeros((8, 256))
    for first in range(0, n_samples, _WORD):
        last = min(first + _WORD, n_samples)
        members[:] = 0
        for column in range(first, last):
            bit = np.uint64(1) << np.uint64(column - first)
            for each in range(n_permutations):
                members[labels[column, each], each] |= bit
        for row in range(last - 1):
            _fill_subset_sums(tables, values, starts[row] - row - 1, first, row + 1, last)
            for each in range(n_permutations):
                group = labels[row, each]
                word, total = members[group, each], 0.0
                for byte in range(8):
                    total += tables[byte, (word >> np.uint64(8 * byte)) & np.uint64(255)]
                sums[each] += weights[group] * total
    return sums


@kernel
def _fill_subset_sums(
    tables: Array, values: Array, offset: int, first: int, low: int, high: int
) -> None:
    """Every sum of each 8 columns from ``first``. Those outside ``low:high`` count as zero."""
    for byte in range(8):
        for bit in range(8):
            column = first + 8 * byte + bit
            value = values[offset + column] if low <= column < high else 0.0
            size = np.uint64(1 << bit)
            for subset in range(size):
                tables[byte, size + np.uint64(subset)] = tables[byte, np.uint64(subset)] + value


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
