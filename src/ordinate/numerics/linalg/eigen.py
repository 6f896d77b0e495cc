"""The largest eigenvalues of a symmetric matrix, or of an operator that stands for one.

SciPy's ``eigsh`` is as quick on a matrix in memory, but it multiplies one vector at a time. For 50
axes of a sparse 20,000 x 15,000 table it made 232 passes to our 76, and took nearly three times as
long. Nor can it be cut short where the eigenvalues are a crowd near zero.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ordinate._base.threads import single_blas_thread
from ordinate._base.typing import Array
from ordinate.numerics.tables.blocks import BLOCK_VALUES, stack_rows

Operator = Callable[[Array], Array]
# From all Ritz values, the wanted ones' residuals and the step: how many times too large those are.
Excess = Callable[[Array, Array, int], float]

# An eigenvalue below this share of the largest drowns in the rounding errors of the largest.
RESOLVED = 1e-6
# Residuals are judged against each eigenvalue, whose own error is about their square.
RESIDUAL = 1e-10
_FLOAT32_RESIDUAL = 3e-6
_MOST_RESTARTS = 1000
_NARROW = 2  # the fewest vectors at a time that can tell that an eigenvalue repeats
_CACHED_BYTES = 2**26
# For a whole spectrum, iterating pays above so many rows, and so many for each wanted vector.
_FEWEST_ROWS, _ROWS_PER_VECTOR = 500, 25
_LOWEST_ERROR = 1e-11  # as a share of the largest eigenvalue
_PATIENCE = 60  # steps without sign of a negative eigenvalue
_CLEARLY_NEGATIVE = 1e-4  # as a share of the matrix's norm


class Spectrum(NamedTuple):
    """Eigenvalues in falling order."""

    values: Array  # the largest
    vectors: Array
    others: Array  # all the rest; after iteration, only the lowest


@single_blas_thread()
def spectrum(matrix: Array, count: int) -> Spectrum:
    """The ``count`` largest eigenpairs, to rounding error. The matrix may be overwritten."""
    if len(matrix) <= max(_FEWEST_ROWS, _ROWS_PER_VECTOR * count):
        return _by_reduction(matrix, min(count, len(matrix)))
    values, vectors = leading_eigenpairs(matrix, count)
    size = np.abs(values).max() or 1.0
    return Spectrum(values, vectors, np.array([_lowest_eigenvalue(matrix, size)]))


@single_blas_thread()
def lowest_eigenpair(matrix: Array) -> tuple[float, Array]:
    """To rounding error, even where it lies among a crowd of eigenvalues near zero."""
    size = float(np.linalg.norm(matrix))
    limit = -_CLEARLY_NEGATIVE * size
    stands_out = len(matrix) > _FEWEST_ROWS and _lowest_eigenvalue(matrix, size) < limit
    values, vectors, *_ = (leading_eigenpairs if stands_out else _by_reduction)(-matrix, 1)
    return -values[0], vectors[:, 0]


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The ``count`` largest eigenvalues, largest first, and their vectors as columns.

    Those of a float32 matrix are only as accurate as it is.
    """
    size, is_rough = len(matrix), matrix.dtype == np.float32
    with single_blas_thread():
        if size < 300 + (15 if is_rough else 10) * count:
            values, vectors = _by_lapack(matrix, count)
            if is_rough:  # whoever refines them needs them orthonormal in float64
                return values.astype(np.float64), np.linalg.qr(vectors.astype(np.float64))[0]
            return values, vectors
        width = _NARROW if matrix.nbytes <= _CACHED_BYTES else 8
        residual = _FLOAT32_RESIDUAL if is_rough else RESIDUAL
        return lanczos(partial(_symmetric_product, matrix), size, count, width, residual)


def lanczos(
    multiply: Operator, size: int, count: int, width: int, residual: float = RESIDUAL
) -> tuple[Array, Array]:
    """The ``count`` largest eigenpairs, from products with ``width`` vectors at a time."""

    def excess(values: Array, residuals: Array, _: int) -> float:
        scale = np.maximum(np.abs(values[:count]), RESOLVED * np.abs(values).max())
        return (residuals / np.maximum(residual * scale, np.finfo(float).tiny)).max()

    room = 4 * count + 16 * width + 40
    if room + width > size:
        pieces = np.array_split(np.eye(size), -(-size // width), axis=1)
        return _by_lapack(np.hstack([multiply(it) for it in pieces], dtype=np.float64), count)
    values, vectors = _iterate(multiply, size, count, width, room, excess)
    if width < count and _may_lack_copies(values, width, residual):
        return lanczos(multiply, size, count, count, residual)
    return values, vectors


def _lowest_eigenvalue(matrix: Array, largest: float) -> float:
    """Its error is the squared residual over the gap to the next, so a rough vector will do.

    Without negative eigenvalues there is only a crowd near zero, and the search is cut short.
    """

    def excess(values: Array, residuals: Array, step: int) -> float:
        if values[0] <= _LOWEST_ERROR:
            return _PATIENCE / step
        return residuals[0] / np.sqrt(_LOWEST_ERROR * max(values[0] - values[1], _LOWEST_ERROR))

    def multiply(vectors: Array) -> Array:
        return _symmetric_product(matrix, vectors) / -largest

    return -largest * _iterate(multiply, len(matrix), 1, 1, _PATIENCE, excess)[0][0]


def _symmetric_product(matrix: Array, vectors: Array) -> Array:
    """For very few vectors ``symv`` is faster: it reads half the matrix, and repacks none."""
    vectors = vectors.astype(matrix.dtype, copy=False)
    if vectors.shape[1] > _NARROW:
        return stack_rows(lambda block, _: block @ vectors, matrix, size=2 * BLOCK_VALUES)
    symv = linalg.get_blas_funcs("symv", dtype=matrix.dtype)
    in_columns = matrix if matrix.flags.f_contiguous else matrix.T
    return np.array([symv(1.0, in_columns, vector) for vector in vectors.T]).T


def _by_reduction(matrix: Array, count: int) -> Spectrum:
    """One tridiagonal form gives every eigenvalue, and just the wanted vectors."""
    if (size := len(matrix)) == 1:
        return Spectrum(matrix[0], np.ones((1, 1)), np.empty(0))
    work = int(lapack.dsytrd_lwork(size, lower=True)[0])
    reflectors, diagonal, beside, factors, _ = lapack.dsytrd(
        matrix.T, lower=True, lwork=work, overwrite_a=True
    )
    unit = max(np.abs(diagonal).max(), np.abs(beside).max()) or 1.0
    form = diagonal / unit, beside / unit
    values = linalg.eigvalsh_tridiagonal(*form, lapack_driver="sterf")
    vectors, failures = lapack.dstein(*form, values[-count:], np.ones(size), np.full(size, size))
    if failures:
        vectors = linalg.eigh_tridiagonal(*form)[1][:, -count:]
    values = values[::-1] * unit
    vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], factors, vectors[1:], 64 * size)[0]
    return Spectrum(values[:count], vectors[:, ::-1], values[count:])


def _by_lapack(matrix: Array, count: int) -> tuple[Array, Array]:
    """Reads the upper triangle only."""
    size = len(matrix)
    if 6 * count < size:
        wanted = (size - count, size - 1)
        values, vectors = linalg.eigh(matrix.T, subset_by_index=wanted, check_finite=False)
        if len(values) == count:  # it can come back short where eigenvalues repeat
            return values[::-1], vectors[:, ::-1]
    values, vectors = np.linalg.eigh(matrix.T)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _may_lack_copies(values: Array, width: int, residual: float) -> bool:
    """Lanczos finds a repeated eigenvalue at most ``width`` times."""
    first, last = values[: -width + 1 or None], values[width - 1 :]
    slack = residual * np.maximum(np.abs(first), RESOLVED * np.abs(values).max())
    return bool(((first - last < 10 * slack) & (last - values[-1] > slack)).any())


def _iterate(
    multiply: Operator, size: int, count: int, width: int, room: int, excess: Excess
) -> tuple[Array, Array]:
    """Block Lanczos, fully reorthogonalised, and restarted from its best vectors when full."""
    rng = np.random.default_rng(0)
    basis, projected = np.empty((room, size)), np.zeros((room, room))
    block = np.linalg.qr(rng.standard_normal((size, width)))[0].T
    used, due, checked = 0, max(2 * count // width, 2), (0, 0.0)
    steps, norm = itertools.count(1), 0.0
    for _ in range(_MOST_RESTARTS):
        recent = 0
        while used + width <= room:
            start, used = used, used + width
            basis[start:used] = block
            image = np.ascontiguousarray(multiply(block.T).T, np.float64)
            projected[:used, start:used] = _remove(image, basis[:used], recent)
            norm = max(norm, np.abs(projected[:used, start:used]).max())
            block, coupling = _next_block(image, basis[:used], norm, rng)
            recent = start
            if (step := next(steps)) >= due or used + width > room:
                values, mixes = _by_lapack(projected[:used, :used], used)
                # Not by a norm, whose squares would overflow or vanish for extreme units.
                residuals = np.hypot.reduce(coupling @ mixes[start:, :count], initial=0)
                if (ratio := excess(values, residuals, step)) <= 1:
                    return values[:count], basis[:used].T @ mixes[:, :count]
                now = (step, float(np.log(ratio)))
                due, checked = _next_check(checked, now), now
        kept = (used + count) // 2 - width
        basis[:kept] = mixes[:, :kept].T @ basis[:used]
        projected[:], used = 0, kept
        projected[:kept, :kept] = np.diag(values[:kept])
    raise np.linalg.LinAlgError("The eigenvalues did not converge.")


def _next_check(before: tuple[int, float], now: tuple[int, float]) -> int:
    """Checks are dear, so wait until the log residual, falling ever faster, may have reached 0."""
    step, excess = now
    rate = (before[1] - excess) / (step - before[0])
    return step + 1 + int(min(step / 2, 0.7 * excess / rate if rate > 0 else np.inf))


def _remove(image: Array, basis: Array, recent: int) -> Array:
    """Take the basis out of the image's rows, and return how much of each vector there was.

    Nearly all lies along the recent vectors; the second sweep removes what rounding left.
    """
    found = np.zeros((len(basis), len(image)))
    # For very few rows, matrix products spend longer repacking the basis than multiplying.
    groups: Sequence[slice | int] = [slice(None)] if len(image) > _NARROW else range(len(image))
    for first, rows in itertools.product((recent, 0), groups):
        overlap = basis[first:] @ image[rows].T
        image[rows] -= overlap.T @ basis[first:]
        found[first:, rows] += overlap
    return found


def _next_block(
    image: Array, basis: Array, norm: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Orthonormal rows that span the image, and the image in their terms."""
    directions, lengths, _ = np.linalg.svd(image.T, full_matrices=False)
    block = directions.T
    if lengths[-1] <= max(1e-3 * lengths[0], 1e-12 * norm):
        # Short directions are partly rounding error, and those of no length are arbitrary.
        spent = lengths <= 1e-15 * norm
        block[spent] = rng.standard_normal((spent.sum(), block.shape[1]))
        _remove(block, basis, 0)
        block = np.linalg.qr(block.T)[0].T
    return block, block @ image.T
