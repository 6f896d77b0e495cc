"""Both ends of the spectrum of a symmetric matrix that may have negative eigenvalues."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ordinate.numerics.blocks import Array

# Iterating pays for more rows than this, and more than so many for each wanted eigenvector.
_FEWEST_ROWS = 500
_ROWS_PER_VECTOR = 40
_RESIDUAL = 1e-12
# An eigenvalue alone converges as the square of its residual.
_VALUE_RESIDUAL = 1e-6


class Spectrum(NamedTuple):
    """Eigenvalues in falling order."""

    values: Array  # the largest
    vectors: Array
    others: Array  # all the rest; after iteration, only the lowest


def spectrum(matrix: Array, count: int) -> Spectrum:
    """The ``count`` largest eigenpairs, to rounding error. The matrix may be overwritten."""
    size = len(matrix)
    iterate = size > max(_FEWEST_ROWS, _ROWS_PER_VECTOR * count)
    return (iterate and _by_lanczos(matrix, count)) or _by_reduction(matrix, min(count, size))


def _by_reduction(matrix: Array, count: int) -> Spectrum:
    """One tridiagonal form gives every eigenvalue, and just the wanted vectors."""
    from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal, lapack

    if (size := len(matrix)) == 1:
        return Spectrum(matrix[0], np.ones((1, 1)), np.empty(0))
    work = int(lapack.dsytrd_lwork(size, lower=True)[0])
    reflectors, diagonal, beside, factors, _ = lapack.dsytrd(
        matrix.T, lower=True, lwork=work, overwrite_a=True
    )
    # LAPACK's bisection is not indifferent to scale.
    unit = max(np.abs(diagonal).max(), np.abs(beside).max()) or 1.0
    form = diagonal / unit, beside / unit
    values = eigvalsh_tridiagonal(*form, lapack_driver="sterf")[::-1] * unit
    wanted = (size - count, size - 1)
    try:
        vectors = eigh_tridiagonal(*form, select="i", select_range=wanted)[1]
    except np.linalg.LinAlgError:  # it can fail to cut through a run of equal eigenvalues
        vectors = eigh_tridiagonal(*form, lapack_driver="stev")[1][:, -count:]
    vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], factors, vectors[1:], 64 * size)[0]
    return Spectrum(values[:count], vectors[:, ::-1], values[count:])


def _by_lanczos(matrix: Array, count: int) -> Spectrum | None:
    """The spectrum, or ``None`` where it takes a reduction."""
    for values, residuals, mixtures, basis in _ritz_pairs(matrix, matrix[:0], 2 * count + 10):
        slack = _RESIDUAL * np.abs(values).max()
        if (residuals[:count] <= slack).all():
            leading, vectors = values[:count], np.einsum("ji,jk->ik", mixtures[:, :count], basis)
            break
    else:
        return None
    # One run sees a repeated eigenvalue once, so a second looks for any that the first missed.
    for values, residuals, _, _ in _ritz_pairs(matrix, vectors, 30):
        if values[0] > leading[-1] + slack:
            return None
        known = residuals <= slack + _VALUE_RESIDUAL * np.abs(values)
        if known[0] and (known[-1] or values[-1] > -slack):
            return Spectrum(leading, vectors.T, values[-1:])
    return None


def _ritz_pairs(matrix: Array, found: Array, due: int) -> Iterator[tuple[Array, ...]]:
    """Lanczos iteration, at right angles to the rows of ``found``.

    From step ``due`` on, it now and then yields the eigenvalues so far, their residuals, and the
    mixtures of the basis that are their vectors.
    """
    from scipy.linalg import blas, eigh_tridiagonal

    size, first = len(matrix), len(found)
    basis = np.empty((first + size // 2, size))
    basis[:first] = found
    rng = np.random.default_rng(first)
    vector, diagonal, beside = rng.standard_normal(size), [], []
    for row in range(first, len(basis)):
        vector, length = _new_direction(vector, basis[:row], rng)
        if len(diagonal) >= due:
            due += max(8, due // 5)
            values, mixtures = eigh_tridiagonal(diagonal, beside[1:])
            mixtures = mixtures[:, ::-1]
            yield values[::-1], length * np.abs(mixtures[-1]), mixtures, basis[first:row]
        basis[row], vector = vector, blas.dsymv(1.0, matrix.T, vector)
        diagonal.append(basis[row] @ vector)
        beside.append(length)


def _new_direction(vector: Array, basis: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """The unit vector along what the basis leaves of a vector, and the length of that."""
    once = _less(vector, basis)
    twice = _less(once, basis)
    length = float(np.linalg.norm(twice))
    if length > np.linalg.norm(once) / 2:
        return twice / length, length
    return _new_direction(rng.standard_normal(len(vector)), basis, rng)[0], 0.0


def _less(vector: Array, basis: Array) -> Array:
    # NumPy's BLAS and SciPy's each have their own threads, which fight if a loop uses both.
    from scipy.linalg.blas import dgemv

    if not len(basis):
        return vector
    return dgemv(-1.0, basis.T, dgemv(1.0, basis.T, vector, trans=True), 1.0, vector)
