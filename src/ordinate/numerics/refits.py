"""Shortcuts for the many decompositions of one table that resampling and iteration need.

They skip the scores and the refinement of eigenvalues far below the first.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ordinate.numerics import cross_products
from ordinate.numerics.blocks import Array
from ordinate.numerics.decomposition import NULL, decompose
from ordinate.numerics.weighted import WeightedTable, reciprocal

_WIDEST_FOR_LAPACK = 500
_WIDEST_KEPT = 3000


def leading_shares(table: WeightedTable, count: int) -> Array:
    """The first axes' shares of the total, with zeros past the table's rank."""
    if _is_narrow(table):
        found = np.linalg.eigvalsh(_square(table, _is_wide(table)))[::-1][:count].clip(0)
    else:
        found = decompose(table, count).eigenvalues * reciprocal(np.array(table.total))
    return np.append(found, np.zeros(count - len(found)))


def leading_directions(table: WeightedTable, count: int) -> tuple[Array, Array]:
    """Up to ``count`` eigenvalues that are not null, and their loadings, of either sign."""
    if not _is_narrow(table):
        return decompose(table, count)[:2]
    shares, vectors = np.linalg.eigh(_square(table, _is_wide(table)))
    kept = np.flatnonzero(shares > NULL * shares[-1])[::-1][:count]
    eigenvalues, vectors = shares[kept] * table.total, vectors[:, kept]
    if _is_wide(table):
        lengths = np.sqrt(np.outer(table.row_weights, eigenvalues))
        vectors = table.transposed_times(vectors * reciprocal(lengths))
    return eigenvalues, vectors


def covariance_product(table: WeightedTable) -> Callable[[Array], Array]:
    """A function that multiplies a vector by the columns' covariance matrix, up to a factor."""
    n_rows, n_columns = table.shape
    if n_columns > min(_WIDEST_KEPT, max(2 * n_rows, _WIDEST_FOR_LAPACK)):
        return lambda vector: table.cross_times(vector[:, None])[:, 0]
    return _square(table, of_rows=False).dot


def _is_narrow(table: WeightedTable) -> bool:
    return table.total > 0 and min(table.shape) <= _WIDEST_FOR_LAPACK


def _is_wide(table: WeightedTable) -> bool:
    return table.shape[0] < table.shape[1]


def _square(table: WeightedTable, of_rows: bool) -> Array:
    """The cross-product on one side, over the total."""
    if table.stays_sparse:
        return cross_products.by_correction(table, of_rows)[0] / table.total
    return cross_products.of_dense_blocks(table, of_rows, np.float64)
