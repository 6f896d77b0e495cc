"""The one weighted decomposition, behind PCA, CA, RDA and CCA."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.signs import axis_signs
from ordinate.numerics.weighted import WeightedTable

MOST_AXES = 50
NULL = 5e-13


class Axes(NamedTuple):
    eigenvalues: Array
    loadings: Array
    scores: Array
    row_inertia: Array


def decompose(table: WeightedTable, n_axes: int | None = None) -> Axes:
    dense = table.dense(table.values, slice(None))
    _, singular, vectors = np.linalg.svd(dense * np.sqrt(table.row_weights)[:, None], False)
    values = singular**2
    kept = min(n_axes or MOST_AXES, (values > max(NULL * values[0], 1e-24 * table.whole)).sum())
    loadings = vectors[:kept].T * axis_signs(vectors[:kept].T)
    return Axes(values[:kept], loadings, dense @ loadings, (dense**2).sum(1))
