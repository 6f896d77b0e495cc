"""Coordinates from distances, by Gower's matrix of inner products."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate._base.threads import single_blas_thread
from ordinate._base.typing import Array
from ordinate.numerics.linalg.eigen import lowest_eigenpair, spectrum

# Eigenvalues within this share of the largest are the rounding error of the squared distances.
_NULL = 1e-12
_MOST_CAILLIEZ_STEPS = 100


class Coordinates(NamedTuple):
    """Principal coordinates. Eigenvalues are sums of squares, under weights of mean 1."""

    eigenvalues: Array
    scores: Array
    negative: Array


def inner_products(
    condensed: Array, weights: Array, correction: str | None = None, constant: float = 0.0
) -> Array:
    """The samples' inner products about their centre, under weights that sum to 1."""
    from scipy.spatial.distance import squareform

    squares = corrected_squares(condensed, correction, constant)
    products = squareform(np.multiply(squares, -0.5, out=squares))
    means = np.einsum("ij,j->i", products, weights)
    means -= weights @ means / 2
    products -= means
    products -= means[:, None]
    return products


def remove_directions(products: Array, directions: Array, images: Array) -> None:
    """Take out, in place, what lies along directions among the samples.

    The directions are uncorrelated, with unit variance. ``images`` are ``products @ directions``
    over the number of samples.
    """
    from scipy.linalg.blas import dgemm

    halves = images - directions @ (directions.T @ images) / (2 * len(products))
    left, right = np.hstack([directions, halves]), np.hstack([halves, directions])
    dgemm(-1.0, left, right, 1.0, products.T, trans_b=True, overwrite_c=True)


@single_blas_thread()
def principal_coordinates(
    products: Array, count: int, weights: Array | None = None, size: float = 0.0
) -> Coordinates:
    """Up to ``count`` axes of inner products, which may be overwritten.

    If they are what is left of a larger matrix, ``size`` is the largest part that was removed.
    """
    root = None if weights is None else np.sqrt(weights * np.count_nonzero(weights))
    found = spectrum(products if root is None else products * root * root[:, None], count)
    every = np.concatenate([found.values, found.others])
    null = _NULL * max(np.abs(every).max(), size)
    values, vectors = found.values[found.values > null], found.vectors[:, found.values > null]
    # Dividing the vectors by the root weights would fail for a weight of zero.
    spread = vectors * values if root is None else products @ (vectors * root[:, None])
    return Coordinates(values, spread / np.sqrt(values), every[every < -null])


@single_blas_thread()
def add_points(squares: Array, inertia: Array, scores: Array, weights: Array) -> Array:
    """Gower's coordinates of new samples, from their squared distances to the fitted ones.

    ``inertia`` is the diagonal of the fit's inner products.
    """
    weighted = scores * weights[:, None]
    return (inertia - squares) @ (weighted / (2 * np.einsum("ij,ij->j", weighted, scores)))


def corrected_squares(distances: Array, correction: str | None, constant: float) -> Array:
    """Squared distances between different samples, with a correction's constant."""
    squares = np.square(distances + constant if correction == "cailliez" else distances)
    return squares + 2 * constant if correction == "lingoes" else squares


@single_blas_thread()
def additive_constant(condensed: Array, n_samples: int, correction: str | None) -> float:
    """The least constant with which a correction makes the distances Euclidean.

    Lingoes adds twice it to their squares, and Cailliez adds it to them.
    """
    if correction is None:
        return 0.0
    equal = np.full(n_samples, 1 / n_samples)
    products = inner_products(condensed, equal)
    null = _NULL * np.linalg.norm(products)
    lowest, vector = lowest_eigenpair(products)
    if lowest >= -null:
        return 0.0
    if correction == "lingoes":
        return -float(lowest)
    return _cailliez_constant(products, inner_products(np.sqrt(condensed), equal), vector, null)


def _cailliez_constant(of_squares: Array, of_distances: Array, vector: Array, null: float) -> float:
    """Each step adds just enough to mend the most negative direction, starting with ``vector``.

    This converges quadratically from below, where Cailliez's own formula takes all the eigenvalues
    of an unsymmetric matrix of twice the size.
    """
    for _ in range(_MOST_CAILLIEZ_STEPS):
        fixed, linear = vector @ of_squares @ vector, vector @ of_distances @ vector
        constant = np.sqrt(4 * linear**2 - 2 * fixed) - 2 * linear
        lowest, vector = lowest_eigenpair(of_squares + 2 * constant * of_distances)
        # Half the constant's square adds the same to every centred direction.
        if lowest + constant**2 / 2 >= -null:
            break
    return float(constant)
