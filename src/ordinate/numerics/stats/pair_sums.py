"""Sums over all pairs of samples, for a batch of permutations at a time.

Values of pairs are condensed, in SciPy's order.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ordinate._base.typing import Array
from ordinate.numerics.pairwise.engine import row_starts

_PANEL_ROWS = 96
_BATCH_COLUMNS = 512
# Up to these sizes numpy is quick enough, and nothing is compiled.
_SMALL_GROUPED = 20_000  # samples squared, times groups
_SMALL_PAIRED = 32  # samples


class Batched(NamedTuple):
    """A function of permutations in rows, and how many of them it takes best at once."""

    of: Callable[[Array], Array]
    batch: int | None


def first_twins(distances: Array, n_samples: int) -> Array:
    """For each sample, the first one at distance zero from it, which may be itself."""
    zeros, starts = np.flatnonzero(distances == 0), row_starts(n_samples)
    earlier, twins = np.searchsorted(starts, zeros, side="right") - 1, np.arange(n_samples)
    np.minimum.at(twins, zeros - starts[earlier] + earlier + 1, earlier)
    return twins


def ranks(values: Array) -> Array:
    """Ranks less their mean. Equal values share the mean of theirs."""
    # On a million distances, scipy.stats.rankdata takes over twice as long, after a slow import.
    order = np.argsort(values)
    ordered = values[order]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] > ordered[:-1], [True]]))
    ordered[order] = np.repeat((edges[:-1] + edges[1:] - len(values)) / 2, np.diff(edges))
    return ordered


class Triangle:
    """Values of pairs as an upper triangle, in panels of rows, so that products skip its zeros."""

    def __init__(self, values: Array, n_samples: int) -> None:
        starts = row_starts(n_samples)
        self._panels = {}
        for first in range(0, n_samples, _PANEL_ROWS):
            last = min(first + _PANEL_ROWS, n_samples)
            above = np.arange(first, last)[:, None] < np.arange(first, n_samples)
            self._panels[first] = panel = np.zeros(above.shape)
            panel[above] = values[starts[first] : starts[last]]

    def times(self, vectors: Array) -> Array:
        """Its product with an array whose first dimension is the samples."""
        flat = vectors.reshape(len(vectors), -1)
        product = np.empty(flat.shape)
        for first, panel in self._panels.items():
            np.matmul(panel, flat[first:], out=product[first : first + len(panel)])
        return product.reshape(vectors.shape)

    def forms(self, vectors: Array) -> Array:
        """``V' U V`` for each permutation, from samples x permutations x columns."""
        flat, (_, n_sets, n_columns) = vectors.reshape(len(vectors), -1), vectors.shape
        forms = np.zeros((n_sets, n_columns, n_columns))
        for first, panel in self._panels.items():  # each product is used while it is in the cache
            product = (panel @ flat[first:]).reshape(len(panel), n_sets, n_columns)
            own = vectors[first : first + len(panel)]
            forms += own.transpose(1, 2, 0) @ product.transpose(1, 0, 2)
        return forms

    @staticmethod
    def batch(n_samples: int, n_columns: int) -> int:
        """Enough permutations for an efficient product, and more where samples are few."""
        return max(1, max(_BATCH_COLUMNS, 2**17 // n_samples) // n_columns)


def within_group_sums(values: Array, codes: Array, weights: Array) -> Batched:
    """The sum over pairs in the same group of ``codes[permutation]``, times that group's weight."""
    n_samples, n_groups = len(codes), len(weights)
    if n_samples**2 * n_groups <= _SMALL_GROUPED:
        triangle, members = Triangle(values, n_samples), np.diag(np.sqrt(weights))[codes]

        def by_products(batch: Array) -> Array:
            moved = members.take(batch.T, axis=0)
            return np.einsum("ijk,ijk->j", moved, triangle.times(moved))

        return Batched(by_products, Triangle.batch(n_samples, n_groups))

    from ordinate.numerics.stats.pair_sum_kernels import sum_within_groups

    labels, starts, values = codes.astype(np.uint32), row_starts(n_samples), _read_only(values)

    def by_tables(batch: Array) -> Array:
        return sum_within_groups(values, starts, labels.take(batch.T), weights)

    return Batched(by_tables, _BATCH_COLUMNS)


def product_sums(moving: Array, fixed: Array, n_samples: int) -> Batched:
    """The sum over pairs of the product of two values, when the samples of one are permuted."""
    starts = row_starts(n_samples)
    if n_samples <= _SMALL_PAIRED:
        square = Triangle(moving, n_samples).times(np.eye(n_samples))
        square += square.T

        def by_indexing(batch: Array) -> Array:
            places, sums = np.ascontiguousarray(batch.T), np.zeros(len(batch))
            for row, offsets in enumerate(n_samples * places[:-1]):
                partners = fixed[starts[row] : starts[row + 1]]
                sums += partners @ square.take(offsets + places[row + 1 :])
            return sums

        return Batched(by_indexing, None)

    from ordinate.numerics.stats.pair_sum_kernels import sum_products

    moving, fixed = _read_only(moving), _read_only(fixed)
    narrow = np.uint16 if n_samples <= 2**16 else np.uint32

    def by_rows(batch: Array) -> Array:
        return sum_products(moving, fixed, starts, batch.astype(narrow))

    # The permutations of a batch should stay in the cache.
    return Batched(by_rows, max(64, min(256, 2**17 // n_samples)))


def _read_only(values: Array) -> Array:
    """numba would compile once for writable arrays and again for others."""
    view = values.view()
    view.flags.writeable = False
    return view
