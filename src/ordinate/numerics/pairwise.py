"""Dissimilarities between the rows of a table, worked out a strip of pairs at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ordinate.numerics.blocks import Array, Block, to_dense

# The values for these rows against those rows. A measure takes a table and gives its Strip.
Strip: TypeAlias = Callable[[slice, slice], Array]


def among(strip: Strip, n_rows: int) -> Array:
    """The value of every pair of rows, in SciPy's condensed order."""
    return strip(slice(0, n_rows), slice(0, n_rows))[np.triu_indices(n_rows, 1)]


def across(strip: Strip, n_first: int, n_rows: int) -> Array:
    """The values of each later row against each of the first ``n_first``."""
    return strip(slice(n_first, n_rows), slice(0, n_first))


def measure(name: str) -> Callable[[Block], Strip]:
    from scipy.spatial.distance import cdist

    return lambda table: lambda a, b: cdist(to_dense(table[a]), to_dense(table[b]), name)
