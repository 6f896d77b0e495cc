"""Sums of squares that a design explains, from squared distances, and their F under permutation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.pair_sums import Triangle, within_group_sums
from ordinate.numerics.permutations import Permutations, permutation_test
from ordinate.numerics.threads import single_blas_thread

# A smaller share of the total is the rounding error of zero.
_ROUNDING = 1e-13


class FTest(NamedTuple):
    """The test of one term. Permutations move the samples, as vegan's do, and not the design."""

    df: int
    ss: float
    F: float
    p: float
    is_smallest: bool


def f_ratio(
    ss: Array, df: Array | int, residual: Array, residual_df: Array | int, total: float
) -> Array:
    """Infinite for a perfect fit, and undefined without degrees of freedom or any spread."""
    ss, residual = (np.where(np.abs(it) > _ROUNDING * total, it, 0.0) for it in (ss, residual))
    with np.errstate(divide="ignore", invalid="ignore"):
        return (ss / df) / (residual / residual_df)


def one_way_test(squares: Array, codes: Array, permutations: Permutations) -> FTest:
    """The test of groups with codes from 0, from condensed squared distances."""
    sizes, total = np.bincount(codes), squares.sum() / len(codes)
    within, df = within_group_sums(squares, codes, 1 / sizes), len(sizes) - 1
    r2, p, is_smallest = permutation_test(
        lambda batch: 1 - within.of(batch) / (total or np.nan),  # it rises with F
        permutations.for_other_side(),
        batch=within.batch,
    )
    ratio = f_ratio(r2, df, 1 - r2, len(codes) - len(sizes), 1)
    return FTest(df, float(np.nan_to_num(r2) * total), float(ratio), float(p), bool(is_smallest))


class DistanceModel:
    """A linear model of condensed squared distances. ``basis`` is orthonormal and centred."""

    def __init__(self, squares: Array, basis: Array) -> None:
        self._basis = np.ascontiguousarray(basis)
        self._triangle = Triangle(squares, len(basis))
        self.total = squares.sum() / len(basis)
        self.residual_df = len(basis) - basis.shape[1] - 1
        with single_blas_thread():
            self._explained = self._cross_products(self._basis[:, None])[0]
        self.residual = self.total - np.trace(self._explained)

    def test(
        self, terms: Sequence[Array], permutations: Permutations, *, isolate: bool = False
    ) -> list[FTest]:
        """Test terms, each given as orthonormal columns within the model's span.

        ``isolate`` first takes the rest of the model out of the data (Freedman and Lane).
        """
        parts = [self._basis.T @ term for term in terms]
        projectors = np.array([(part @ part.T).ravel() for part in parts])
        df = np.array([part.shape[1] for part in parts])
        n_samples, rank = self._basis.shape
        rest = np.eye(rank) - projectors.sum(axis=0).reshape(rank, rank)
        total = self.total - isolate * np.vdot(rest, self._explained)

        def f_values(batch: Array) -> Array:
            moved = self._basis.take(batch.T, axis=0)
            if isolate:
                flat = moved.reshape(n_samples, -1)
                flat -= self._basis @ (rest @ (self._basis.T @ flat))
            explained = self._cross_products(moved)
            residual = total - np.trace(explained, axis1=1, axis2=2)[:, None]
            ss = explained.reshape(len(batch), -1) @ projectors.T
            return f_ratio(ss, df, residual, self.residual_df, self.total)

        batch = Triangle.batch(n_samples, rank)
        outcome = permutation_test(f_values, permutations.for_other_side(), batch=batch)
        columns = df, projectors @ self._explained.ravel(), *outcome
        return list(map(FTest, *(column.tolist() for column in columns)))

    def _cross_products(self, vectors: Array) -> Array:
        # Centred vectors see Gower's centred matrix as minus half the squared distances.
        return -self._triangle.forms(vectors)
