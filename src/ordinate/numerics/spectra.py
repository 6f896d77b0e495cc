"""Both ends of the spectrum of a symmetric matrix that may have negative eigenvalues."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.eigen import leading_eigenpairs
from ordinate.numerics.threads import single_blas_thread

# Iterating pays for more rows than this, and more than so many for each wanted eigenvector.
_FEWEST_ROWS = 500
_ROWS_PER_VECTOR = 25
_ERROR = 1e-11  # of the lowest eigenvalue, as a share of the largest
_STEPS_PER_CHECK = 10
_PATIENCE = 60
_CLEAR = 1e-4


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
    stands_out = len(matrix) > _FEWEST_ROWS and _lowest_eigenvalue(matrix, size) < -_CLEAR * size
    values, vectors, *_ = (leading_eigenpairs if stands_out else _by_reduction)(-matrix, 1)
    return -values[0], vectors[:, 0]


def _by_reduction(matrix: Array, count: int) -> Spectrum:
    """One tridiagonal form gives every eigenvalue, and just the wanted vectors."""
    from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal, lapack

    if (size := len(matrix)) == 1:
        return Spectrum(matrix[0], np.ones((1, 1)), np.empty(0))
    work = int(lapack.dsytrd_lwork(size, lower=True)[0])
    reflectors, diagonal, beside, factors, _ = lapack.dsytrd(
        matrix.T, lower=True, lwork=work, overwrite_a=True
    )
    unit = max(np.abs(diagonal).max(), np.abs(beside).max()) or 1.0
    form = diagonal / unit, beside / unit
    values = eigvalsh_tridiagonal(*form, lapack_driver="sterf")
    vectors, failures = lapack.dstein(*form, values[-count:], np.ones(size), np.full(size, size))
    if failures:
        vectors = eigh_tridiagonal(*form)[1][:, -count:]
    values = values[::-1] * unit
    vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], factors, vectors[1:], 64 * size)[0]
    return Spectrum(values[:count], vectors[:, ::-1], values[count:])


def _lowest_eigenvalue(matrix: Array, largest: float) -> float:
    """By Lanczos's three-term recurrence, which needs no basis for one extreme eigenvalue.

    Without negative eigenvalues there is only a crowd near zero, and the search is cut short.
    """
    from scipy.linalg import blas, eigh_tridiagonal

    vector = np.random.default_rng(0).standard_normal(len(matrix))
    vector, before = vector / np.linalg.norm(vector), np.zeros(len(matrix))
    diagonal, beside = [], [0.0]
    for step in range(1, len(matrix) + 1):
        image = blas.dsymv(1 / largest, matrix.T, vector, -beside[-1], before)
        diagonal.append(image @ vector)
        image -= diagonal[-1] * vector
        beside.append(float(np.linalg.norm(image)))
        if step % _STEPS_PER_CHECK == 0 or beside[-1] < _ERROR:
            ends = (0, min(step - 1, 1))
            values, mixtures = eigh_tridiagonal(
                diagonal, beside[1:-1], select="i", select_range=ends
            )
            residual, gap = beside[-1] * abs(mixtures[-1, 0]), values[-1] - values[0]
            is_known = residual**2 <= _ERROR * gap if values[0] < -_ERROR else step >= _PATIENCE
            if is_known or beside[-1] < _ERROR:
                break
        before, vector = vector, image / beside[-1]
    return values[0] * largest
