"""How many axes of a PCA stand out from chance, and how stable they are."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from ordinate._base.progress import progress
from ordinate._base.threads import parallel_map, single_blas_thread
from ordinate._base.typing import Array, Block
from ordinate.numerics.linalg.imputation import impute
from ordinate.numerics.linalg.svd import leading_directions, leading_shares
from ordinate.numerics.linalg.weighted_table import WeightedTable, weighted_table
from ordinate.numerics.tables.blocks import (
    map_values,
    reciprocal,
    scale_columns,
    scale_rows,
    to_dense,
)

Result = TypeVar("Result")

_ROUNDING = 1e-6  # of single precision
_TOO_SMALL_FOR_THREADS = 20_000  # values; the work is then mostly Python's


@dataclass(frozen=True)
class PcaProblem:
    """All that goes into a PCA, with the samples of weight zero left out."""

    values: Block
    row_weights: Array
    center: bool
    scale: bool
    column_weights: Array | None
    condition: Array | None
    imputed_rank: int | None  # None for a table without missing values
    filled: Array | None = None  # a mask of the cells that hold their column's mean

    def table(self) -> WeightedTable:
        values = self.values
        if self.imputed_rank is not None:
            values = impute(values, self.row_weights, rank=self.imputed_rank).values
        table = weighted_table(
            values,
            self.row_weights,
            center=self.center,
            scale=self.scale,
            column_weights=self.column_weights,
        )
        return table if self.condition is None else table.without(self.condition)

    def with_mean_filling(self) -> PcaProblem:
        """The same with each missing value at its column's mean, which adds no structure."""
        if self.imputed_rank is None:
            return self
        filled = impute(self.values, self.row_weights, rank=0).values
        missing = np.isnan(to_dense(self.values))
        return replace(self, values=filled, imputed_rank=None, filled=missing)


def shuffled_shares(problem: PcaProblem, n_axes: int, count: int, seed: int) -> Array:
    """Each axis's share of the total, in ``count`` tables whose columns are shuffled apart.

    The shuffles keep what would otherwise pass for structure: which values are missing, and rows
    that sum to zero, as centred log-ratios do, or have unit length, as after Hellinger's transform.
    """
    summed = np.sign(np.ptp(problem.values, axis=0)) if _sums_to_zero(problem.values) else None
    if problem.condition is not None:
        # Shuffling a condition's effects would spread them where they can no longer be removed.
        table = problem.table()
        residuals = (to_dense(table.values) - table.center) * reciprocal(table.scale)
        residuals -= table.basis @ table.effects.T
        summed = None if summed is None else summed * table.scale
        problem = replace(problem, values=residuals, scale=False, column_weights=None)
    values = problem.values
    spreads = _spreads(values) if np.allclose(_squares(values, axis=1), 1, 0, _ROUNDING) else None
    values = values.tocsc() if sparse.issparse(values) else np.asfortranarray(values)

    def shares(rng: np.random.Generator) -> Array:
        shuffled = _shuffle_columns(values, rng, problem.filled)
        if not problem.center:  # the means count as structure, and shuffling alone keeps them
            shuffled = map_values(lambda it: it * rng.choice([-1.0, 1.0], it.shape), shuffled)
        if summed is not None:
            shuffled -= np.outer(shuffled @ summed / np.count_nonzero(summed), reciprocal(summed))
        elif spreads is not None:
            shuffled = scale_rows(shuffled, reciprocal(np.sqrt(_squares(shuffled, axis=1))))
            shuffled = scale_columns(shuffled, spreads * reciprocal(_spreads(shuffled)))
        return leading_shares(replace(problem, values=shuffled).table(), n_axes)

    return np.array(list(_repeat(shares, problem, count, seed, "Permuting")))


def _squares(values: Block, axis: int) -> Array:
    return map_values(np.square, values).sum(axis=axis)


def _spreads(values: Block) -> Array:
    variances = _squares(values, axis=0) / values.shape[0] - values.mean(axis=0) ** 2
    return np.sqrt(np.maximum(variances, 0))


def _sums_to_zero(values: Block) -> bool:
    if sparse.issparse(values):
        return False
    return bool((np.abs(values.sum(axis=1)) <= _ROUNDING * np.abs(values).sum(axis=1)).all())


def _shuffle_columns(values: Block, rng: np.random.Generator, fixed: Array | None) -> Block:
    if fixed is not None:
        sources = np.where(fixed, 1, rng.random(fixed.shape)).argsort(axis=0, kind="stable")
        shuffled, moved = np.empty(fixed.shape), np.take_along_axis(to_dense(values), sources, 0)
        np.put_along_axis(shuffled, fixed.argsort(axis=0, kind="stable"), moved, 0)
        return shuffled
    if not sparse.issparse(values):
        return rng.permuted(values, axis=0)
    rows = [rng.choice(values.shape[0], size, replace=False) for size in np.diff(values.indptr)]
    indices = np.concatenate(rows, dtype=values.indices.dtype)
    return sparse.csc_array((values.data, indices, values.indptr), values.shape).tocsr()


class Resampled(NamedTuple):
    """Each has a row for each resample, and the fit's axes along its last dimension."""

    eigenvalues: Array
    loadings: Array
    similarity: Array  # the cosine of the widest angle between the axis's group and its match


def bootstrap(
    problem: PcaProblem, fitted: Array, groups: Array, n_axes: int, count: int, seed: int
) -> Resampled:
    """Refit to rows drawn with replacement, and match the new axes to the fit's first ones.

    The ``fitted`` loadings should go beyond ``n_axes``, as axes may change places with later ones.
    """
    from scipy.optimize import linear_sum_assignment

    n_rows, n_fitted = len(problem.row_weights), fitted.shape[1]
    starts = np.searchsorted(groups, np.arange(groups[n_axes - 1] + 1) + 1)
    members = [slice(*ends) for ends in pairwise(starts)]

    def refit(rng: np.random.Generator) -> tuple[Array, Array, Array]:
        draws = np.bincount(rng.integers(n_rows, size=n_rows), minlength=n_rows)
        weights = problem.row_weights * draws
        weights *= problem.row_weights.sum() / weights.sum()
        drawn = np.flatnonzero(draws)
        condition = None if problem.condition is None else problem.condition[drawn]
        sample = replace(
            problem, values=problem.values[drawn], row_weights=weights[drawn], condition=condition
        )
        values, directions = leading_directions(sample.table(), n_fitted)
        rank = len(values)  # repeated rows can lower it
        eigenvalues, loadings = np.zeros(n_fitted), np.zeros(fitted.shape)
        eigenvalues[:rank], loadings[:, :rank] = values, directions
        cosines = fitted.T @ loadings
        match = np.arange(n_fitted)
        match[:rank] = linear_sum_assignment(cosines[:rank, :rank] ** 2, maximize=True)[1]
        cosines = cosines[:, match]
        widest = [_smallest_cosine(cosines[it, it]) for it in members]
        first = match[:n_axes]
        return (
            eigenvalues[first],
            loadings[:, first] * np.copysign(1, cosines.diagonal()[:n_axes]),
            np.array(widest)[groups[:n_axes] - 1],
        )

    found = Resampled(
        np.empty((count, n_axes)),
        np.empty((count, len(fitted), n_axes), np.float32),
        np.empty((count, n_axes)),
    )
    for row, parts in enumerate(_repeat(refit, problem, count, seed, "Resampling")):
        for whole, part in zip(found, parts, strict=True):
            whole[row] = part
    return found


def _smallest_cosine(cosines: Array) -> float:
    return abs(cosines.item()) if len(cosines) == 1 else np.linalg.svdvals(cosines)[-1]


def _repeat(
    function: Callable[[np.random.Generator], Result],
    problem: PcaProblem,
    count: int,
    seed: int,
    title: str,
) -> Iterator[Result]:
    """Each repeat has a generator of its own, so that threads change nothing."""
    mapping = parallel_map if problem.values.size > _TOO_SMALL_FOR_THREADS else map
    results = mapping(function, np.random.default_rng(seed).spawn(count))
    with single_blas_thread(), progress(title, count, "fit") as on_result:
        for result in results:
            on_result()
            yield result
