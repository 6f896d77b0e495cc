"""Constrained axes: those of what a design predicts, then those of what it leaves."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate._base.threads import single_blas_thread
from ordinate._base.typing import Array
from ordinate.numerics.linalg.pcoa import principal_coordinates, remove_directions
from ordinate.numerics.linalg.signs import axis_signs
from ordinate.numerics.linalg.svd import NULL, decompose
from ordinate.numerics.linalg.weighted_table import WeightedTable


class ConstrainedFit(NamedTuple):
    """A fit to *directions*: a design's basis, of unit variance under the sample weights."""

    eigenvalues: Array
    n_constrained: int
    scores: Array
    fitted: Array
    shifts: Array  # directions x axes: score = position - directions @ shifts
    inertia: Array  # along each direction
    sample_inertia: Array
    total: float

    def flipped(self, signs: Array) -> ConstrainedFit:
        return self._replace(
            scores=self.scores * signs, fitted=self.fitted * signs, shifts=self.shifts * signs
        )


@single_blas_thread()
def constrain_table(
    table: WeightedTable, directions: Array, n_conditions: int, n_residual: int
) -> tuple[ConstrainedFit, Array, Array]:
    """The fit, its loadings, and the effect of each direction on each feature."""
    mass = table.row_weights.sum()
    left = table.without_basis(directions / np.sqrt(mass))
    effects = left.effects / np.sqrt(mass)
    loadings, singular, _ = np.linalg.svd(effects[:, n_conditions:], full_matrices=False)
    eigenvalues = mass * singular**2
    kept = eigenvalues > NULL * max(eigenvalues[0], NULL * table.total)
    eigenvalues, loadings = eigenvalues[kept], loadings[:, kept] * axis_signs(loadings[:, kept])
    fitted = directions[:, n_conditions:] @ (effects[:, n_conditions:].T @ loadings)
    residual = decompose(left, n_residual)
    shifts = effects.T @ np.hstack([loadings, residual.loadings])
    shifts[n_conditions:, : len(eigenvalues)] = 0
    positions, sample_inertia = table.scores(loadings)
    scores = positions - directions @ shifts[:, : len(eigenvalues)]
    fit = ConstrainedFit(
        np.concatenate([eigenvalues, residual.eigenvalues]),
        len(eigenvalues),
        np.hstack([scores, residual.scores]),
        np.hstack([fitted, residual.scores]),
        shifts,
        mass * (effects**2).sum(axis=0),
        sample_inertia,
        table.total,
    )
    return fit, np.hstack([loadings, residual.loadings]), effects


@single_blas_thread()
def constrain_products(
    products: Array, directions: Array, n_conditions: int, n_residual: int
) -> tuple[ConstrainedFit, Array]:
    """The fit to inner products, which are overwritten, and its negative eigenvalues."""
    n_samples, diagonal, total = len(products), products.diagonal().copy(), products.trace()
    images = products @ directions / n_samples
    overlaps = directions.T @ images
    size, free = np.abs(overlaps).max(), slice(n_conditions, None)
    constrained = principal_coordinates(overlaps[free, free].copy(), len(overlaps), size=total)
    fitted = directions[:, free] @ constrained.scores / np.sqrt(n_samples)
    remove_directions(products, directions, images)
    residual = principal_coordinates(products, n_residual, size=size)
    eigenvalues = np.concatenate([constrained.eigenvalues, residual.eigenvalues])
    fitted, n_constrained = np.hstack([fitted, residual.scores]), fitted.shape[1]
    shifts = images.T @ fitted / eigenvalues
    shifts[free, :n_constrained] = 0
    positions = images[:, free] @ (constrained.scores / constrained.eigenvalues) * n_samples**0.5
    scores = np.hstack([positions - directions @ shifts[:, :n_constrained], residual.scores])
    inertia = overlaps.diagonal()
    fit = ConstrainedFit(
        eigenvalues, n_constrained, scores, fitted, shifts, inertia, diagonal, total
    )
    return fit, np.concatenate([constrained.negative, residual.negative])
