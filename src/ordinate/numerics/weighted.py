"""A table that is centred, scaled and weighted in its products, and never copied."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ordinate.numerics.blocks import Array, Block, Matrix, reduce_rows, stack_rows, to_dense

_EPSILON = float(np.finfo(np.float64).eps)
_DEPENDENT = 1e-7  # as in R's lm


@dataclass(frozen=True)
class WeightedTable:
    """``Z = (row_factors * values - center) * column_factors - basis @ effects.T``.

    Inertia is the sum of squares under ``row_weights``, for which ``basis`` is orthonormal.
    """

    values: Matrix
    row_weights: Array
    row_factors: Array | None
    is_centred: bool
    center: Array
    column_factors: Array
    constant: Array
    column_inertia: Array
    basis: Array
    effects: Array
    whole: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def total(self) -> float:
        return float(self.column_inertia.sum())

    @property
    def scale(self) -> Array:
        return reciprocal(self.column_factors)

    def dense(self, block: Block, rows: slice) -> Array:
        values = to_dense(block)
        if self.row_factors is not None:
            values = values * self.row_factors[rows, None]
        return (values - self.center) * self.column_factors - self.basis[rows] @ self.effects.T

    def times(self, right: Array) -> Array:
        return stack_rows(lambda block, rows: self.dense(block, rows) @ right, self.values)

    def transposed_times(self, left: Array) -> Array:
        left = left * self.row_weights[:, None]
        return reduce_rows(lambda block, rows: self.dense(block, rows).T @ left[rows], self.values)

    def row_inertia(self) -> Array:
        return stack_rows(lambda block, rows: (self.dense(block, rows) ** 2).sum(1), self.values)

    def span(self, design: Array) -> Array:
        weights, known = self.row_weights, self.basis
        if self.is_centred:
            design = design - weights @ design / weights.sum()
        for column in design.T:
            length = np.sqrt(weights @ column**2)
            for _ in range(2):
                column = column - known @ (known.T @ (weights * column))
            if (left := np.sqrt(weights @ column**2)) > _DEPENDENT * length:
                known = np.column_stack([known, column / left])
        return known[:, self.basis.shape[1] :]

    def without(self, design: Array) -> WeightedTable:
        basis = self.span(design)
        effects = self.transposed_times(basis)
        return replace(
            self,
            basis=np.hstack([self.basis, basis]),
            effects=np.hstack([self.effects, effects]),
            column_inertia=np.maximum(self.column_inertia - (effects**2).sum(1), 0),
        )


def weighted_table(
    values: Matrix,
    row_weights: Array,
    *,
    center: bool = True,
    scale: bool = False,
    column_weights: Array | None = None,
    row_factors: Array | None = None,
) -> WeightedTable:
    n, p = values.shape
    zeros = np.zeros(p)
    table = WeightedTable(
        values,
        row_weights,
        row_factors,
        center,
        zeros,
        zeros + 1,
        zeros,
        zeros,
        np.zeros((n, 0)),
        np.zeros((p, 0)),
        0,
    )
    for _ in range(2 * center):
        shift = table.transposed_times(np.ones((n, 1)))[:, 0] / row_weights.sum()
        table = replace(table, center=table.center + shift)
    squares = reduce_rows(lambda b, rows: row_weights[rows] @ table.dense(b, rows) ** 2, values)
    constant = squares <= (16 * _EPSILON * table.center) ** 2
    factors = ~constant * (reciprocal(np.sqrt(squares)) if scale else 1.0)
    factors = factors if column_weights is None else factors * np.sqrt(column_weights)
    inertia = squares * factors**2
    return replace(
        table,
        constant=constant,
        column_factors=factors,
        column_inertia=inertia,
        whole=inertia.sum(),
    )


def place(
    values: Matrix, center: Array, scale: Array, loadings: Array, row_factors: Array | None = None
) -> Array:
    right = loadings * reciprocal(scale)[:, None]
    factors = np.ones(values.shape[0]) if row_factors is None else row_factors
    return stack_rows(lambda b, rows: (to_dense(b) * factors[rows, None] - center) @ right, values)


def reciprocal(values: Array) -> Array:
    """One over each value, with zero left at zero."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values != 0)
