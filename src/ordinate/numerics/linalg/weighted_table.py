"""A table that is centred, scaled and weighted within its products, and never copied."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ordinate._base.typing import Array, Block, Matrix
from ordinate.numerics.linalg.centred_blocks import DenseBlock, Rows, shifted
from ordinate.numerics.linalg.moments import ColumnMoments, column_moments, is_large_and_sparse
from ordinate.numerics.linalg.qr import orthonormal_basis
from ordinate.numerics.tables.blocks import (
    BLOCK_VALUES,
    add_parts,
    by_rows,
    reciprocal,
    reduce_rows,
    stack_rows,
)
from ordinate.numerics.tables.hashing import RowHasher

# A spread below this share of a column's mean is the rounding error of a constant.
_ROUNDING = 16 * float(np.finfo(np.float64).eps)
# Sparse blocks are centred after multiplying, unless a mean is so many standard deviations.
_DWARFING = 1e3
# A column's inertia is found by subtraction, unless less than this share of it is left.
_LEAST_LEFT = 1e-5


class Columns(NamedTuple):
    """What a block needs to know: ``Z = (block - shift) * factors - [1, basis] @ offsets.T``."""

    shift: Array | None
    factors: Array
    offsets: Array

    def take(self, chosen: slice | Array) -> Columns:
        shift = None if self.shift is None else self.shift[chosen]
        return Columns(shift, self.factors[chosen], self.offsets[chosen])

    def dense(self, block: Block, rows: Rows) -> Array:
        """The block's part of Z. ``rows.matrix`` is its part of the basis."""
        values = DenseBlock(block, rows.factors, self.shift).values
        if (self.factors != 1).any():
            values *= self.factors
        if self.shift is None:
            values -= _with_ones(rows.matrix) @ self.offsets.T
        elif rows.matrix.shape[1]:  # the shift has already centred it
            values -= np.dot(rows.matrix, self.offsets[:, 1:].T)
        return values


@dataclass(frozen=True)
class WeightedTable:
    """``Z = (row_factors * values - center) * column_factors - basis @ effects.T``.

    Inertia is the sum of squares under ``row_weights``, for which ``basis`` is orthonormal.
    """

    values: Matrix
    row_weights: Array
    row_factors: Array | None
    column_factors: Array  # 0 for a constant column
    moments: ColumnMoments
    is_centred: bool
    stays_sparse: bool  # or else each block is made dense and centred before it is multiplied
    constant: Array
    column_inertia: Array
    basis: Array
    effects: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def center(self) -> Array:
        return self.moments.center

    @property
    def scale(self) -> Array:
        """What takes Z back to the table's units. It is 0 for a column that plays no part."""
        return reciprocal(self.column_factors)

    @property
    def total(self) -> float:
        return float(self.column_inertia.sum())

    @property
    def whole(self) -> float:
        """The total before anything but the centre was removed."""
        return float(self.moments.squares @ self.column_factors**2)

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.row_weights, self.row_factors, self.basis)

    @cached_property
    def columns(self) -> Columns:
        means = self.center * self.column_factors * self.stays_sparse
        shift = None if self.stays_sparse else self.center
        return Columns(shift, self.column_factors, np.column_stack([means, self.effects]))

    def times(self, right: Array) -> Array:
        """``Z @ right``."""
        return _times(self.values, self.rows, self.columns, right)

    def transposed_times(self, left: Array) -> Array:
        """``Z.T @ diag(row_weights) @ left``."""
        shift, left = self.columns.shift, left * self.row_weights[:, None]

        def of_block(block: Block, rows: Rows) -> Array:
            return shifted(block, rows, shift).transposed_times(rows.matrix)

        rows, blocks = replace(self.rows, matrix=left), _blocks(self.columns, left.shape[1])
        product = reduce_rows(of_block, self.values, about=rows, **blocks)
        return self._finish(product, np.vstack([left.sum(axis=0), self.basis.T @ left]))

    def cross_times(self, right: Array) -> Array:
        """``transposed_times(times(right))``, in one pass."""
        shift, factors, offsets = self.columns
        scaled, offset = right * factors[:, None], offsets.T @ right

        def of_block(block: Block, rows: Rows) -> tuple[Array, Array]:
            part, design = shifted(block, rows, shift), _with_ones(rows.matrix)
            left = (part.times(scaled) - design @ offset) * rows.weights[:, None]
            return part.transposed_times(left), design.T @ left

        blocks = _blocks(self.columns, right.shape[1])
        return self._finish(*reduce_rows(of_block, self.values, add_parts, self.rows, **blocks))

    def scores(self, loadings: Array) -> tuple[Array, Array]:
        """``times(loadings)`` and each row's squared length, in one pass."""
        (shift, factors, offsets), count = self.columns, loadings.shape[1]
        right = np.hstack([loadings, offsets])
        scaled, offset = right * factors[:, None], offsets.T @ right

        def of_centred_block(block: Block, rows: Rows) -> Array:
            part = shifted(block, rows, shift)
            product = part.times(scaled[:, : count + 1])
            product[:, count] = part.row_sums(factors**2, squared=True)
            return product

        def of_block(block: Block, rows: Rows) -> Array:
            part, design = shifted(block, rows, shift), _with_ones(rows.matrix)
            uncorrected = part.times(scaled)
            product = uncorrected - np.dot(design, offset)  # faster than @ for a single column
            overlap = np.einsum("ij,ij->i", design, uncorrected[:, count:] + product[:, count:])
            product[:, count] = np.maximum(part.row_sums(factors**2, squared=True) - overlap, 0)
            return product[:, : count + 1]

        function = of_block if offsets.any() else of_centred_block
        both = stack_rows(function, self.values, self.rows, **_blocks(self.columns, count))
        return both[:, :count], both[:, count]

    def without(self, design: Array) -> WeightedTable:
        """What is left after regression on the design's columns, and on any removed before."""
        mass = self.row_weights.sum()
        both = np.hstack([self.basis, design])
        found = orthonormal_basis([both], self.row_weights / mass)
        # Not from its vectors, which are zero for the samples of no weight.
        basis = (both - found.means) @ found.coefficients(np.eye(len(found.triangle)))
        return self.without_basis(basis[:, self.basis.shape[1] :] / np.sqrt(mass))

    def without_basis(self, basis: Array) -> WeightedTable:
        """The same for directions that are orthonormal, among themselves and to those removed."""
        effects = self.transposed_times(basis)
        left = replace(
            self,
            basis=np.hstack([self.basis, basis]),
            effects=np.hstack([self.effects, effects]),
            column_inertia=self.column_inertia - (effects**2).sum(axis=1),
        )
        inertia, before = left.column_inertia, self.moments.squares * self.column_factors**2
        if (doubtful := np.flatnonzero(inertia < _LEAST_LEFT * before)).size:
            inertia[doubtful] = left._inertia_of(doubtful)
            inertia[inertia < 1e-24 * before] = 0
        return left

    def densely(self) -> WeightedTable:
        """The same table, with each block made dense before it is multiplied."""
        return replace(self, stays_sparse=False)

    def _inertia_of(self, chosen: Array) -> Array:
        columns = self.densely().columns.take(chosen)

        def of_block(block: Block, rows: Rows) -> Array:
            return rows.weights @ columns.dense(block[:, chosen], rows) ** 2

        size = max(1, BLOCK_VALUES * self.shape[1] // len(chosen))
        return reduce_rows(of_block, self.values, about=self.rows, size=size, dense=True)

    def _finish(self, product: Array, of_design: Array) -> Array:
        return product * self.column_factors[:, None] - self.columns.offsets @ of_design


def weighted_table(
    values: Matrix,
    row_weights: Array,
    *,
    center: bool = True,
    scale: bool = False,
    column_weights: Array | None = None,
    row_factors: Array | None = None,
    hasher: RowHasher | None = None,
) -> WeightedTable:
    """Wrap a dense, sparse or lazy table, reading it once.

    ``row_weights`` need not sum to 1: with 1 / (n - 1) each, inertia is variance. ``scale`` gives
    each column an inertia of 1, which its weight then multiplies. With ``hasher``, the same pass
    leaves the hashes of the rows in ``.moments.hashes``.
    """
    values = by_rows(values)
    n_rows, n_columns = values.shape
    found = column_moments(values, Rows(row_weights, row_factors), center, hasher)
    with np.errstate(invalid="ignore", over="ignore"):
        at_center = found.center**2 * row_weights.sum()
        constant = found.squares <= _ROUNDING**2 * at_center
        factors = ~constant * (reciprocal(np.sqrt(found.squares)) if scale else 1.0)
        if column_weights is not None:
            factors *= np.sqrt(column_weights)
        inertia = found.squares * factors**2
        is_dwarfed = (at_center > _DWARFING**2 * found.squares)[factors > 0].any()
    return WeightedTable(
        values,
        row_weights,
        row_factors,
        factors,
        found,
        is_centred=center,
        stays_sparse=found.shift is None and not is_dwarfed,
        constant=constant,
        column_inertia=inertia,
        basis=np.empty((n_rows, 0)),
        effects=np.empty((n_columns, 0)),
    )


def place(
    values: Matrix, center: Array, scale: Array, loadings: Array, row_factors: Array | None = None
) -> Array:
    """The scores of new rows. Those with missing or infinite values are not finite."""
    n_rows, n_columns = values.shape
    factors = reciprocal(scale)
    if is_large_and_sparse(values):
        columns = Columns(None, factors, (center * factors)[:, None])
    else:
        columns = Columns(center, factors, np.zeros((n_columns, 1)))
    return _times(
        values, Rows(np.ones(n_rows), row_factors, np.empty((n_rows, 0))), columns, loadings
    )


def _times(values: Matrix, rows: Rows, columns: Columns, right: Array) -> Array:
    shift, factors, offsets = columns
    scaled, offset = right * factors[:, None], offsets.T @ right

    def of_block(block: Block, rows: Rows) -> Array:
        with np.errstate(invalid="ignore"):
            product = shifted(block, rows, shift).times(scaled)
            return product - np.dot(_with_ones(rows.matrix), offset)

    return stack_rows(of_block, values, rows, **_blocks(columns, right.shape[1]))


def _blocks(columns: Columns, width: int) -> dict[str, Any]:
    """Blocks that stay cached, yet are large beside the matrix that multiplies them."""
    is_dense, matrix = columns.shift is not None, len(columns.factors) * width
    size = max(BLOCK_VALUES // 4, 3 * matrix) if is_dense else max(2 * BLOCK_VALUES, 8 * matrix)
    return {"size": size, "dense": is_dense}


def _with_ones(basis: Array) -> Array:
    return np.hstack([np.ones((len(basis), 1)), basis])
