"""How far samples lie from the centres of their groups (Anderson 2006), and tests of that.

Where distances are not Euclidean, the part of a squared distance along negative axes is subtracted.
"""

from __future__ import annotations

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.f_ratios import FTest, f_ratio
from ordinate.numerics.permutations import Permutations, permutation_test
from ordinate.numerics.threads import single_blas_thread

_NULL = 1e-12
_SETTLED = 1e-11
_MOST_STEPS = 2000


@single_blas_thread()
def squares_to_centroids(products: Array, codes: Array) -> Array:
    """Squared distances to the group's mean, from Gower's inner products."""
    shares = np.diag(1 / np.bincount(codes))[codes]
    with_centroid = (products @ shares)[np.arange(len(codes)), codes]
    squares = products.diagonal() - 2 * with_centroid + (with_centroid @ shares)[codes]
    return _without_rounding(squares, products.trace() / len(codes))


@single_blas_thread()
def squares_to_medians(products: Array, codes: Array) -> Array:
    """Squared distances to the group's spatial medians on the positive and on the negative axes."""
    values, vectors = np.linalg.eigh(products)
    squares = np.zeros(len(codes))
    for sign in (1, -1):
        axes = sign * values > _NULL * np.abs(values).max()
        points = vectors[:, axes] * np.sqrt(sign * values[axes])
        for members in (codes == code for code in range(codes.max() + 1)):
            offsets = points[members] - spatial_median(points[members])
            squares[members] += sign * np.einsum("ij,ij->i", offsets, offsets)
    return _without_rounding(squares, values.sum() / len(codes))


def spatial_median(points: Array) -> Array:
    """The point with the least sum of distances to these, by Weiszfeld's iteration.

    Vardi and Zhang's step lets it leave or stay at one of the points. Where the median is not
    unique, as on a line, it stays at its start, which is the median of each axis.
    """
    centre = np.median(points, axis=0)
    for _ in range(_MOST_STEPS):
        offsets = points - centre
        lengths = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        settled = _SETTLED * lengths.max()
        at_centre = lengths <= settled
        nearness = 1 / np.where(at_centre, np.inf, lengths)
        pull = nearness @ offsets
        force, held = np.sqrt(pull @ pull), np.count_nonzero(at_centre)
        if force <= held + _SETTLED * len(points):
            break
        centre = centre + pull * ((1 - held / force) / nearness.sum())
    return centre


def overall_test(spreads: Array, codes: Array, permutations: Permutations) -> FTest:
    """A one-way analysis of variance that permutes the residuals."""
    sizes = np.bincount(codes)
    members, df = np.eye(len(sizes))[codes], len(sizes) - 1
    centred = spreads - spreads.mean()
    residuals = centred - (centred @ members / sizes)[codes]

    def between_and_f(values: Array, total: float) -> tuple[Array, Array]:
        ss = (values @ members) ** 2 @ (1 / sizes)
        return ss, f_ratio(ss, df, total - ss, len(codes) - len(sizes), total)

    ss, observed = between_and_f(centred, centred @ centred)
    outcome = permutation_test(
        lambda batch: between_and_f(residuals[batch], residuals @ residuals)[1],
        permutations,
        observed=observed,
    )
    return FTest(df, float(ss), *(it.item() for it in outcome))


def pair_tests(
    spreads: Array, codes: Array, first: Array, second: Array, permutations: Permutations
) -> tuple[list[FTest], Array]:
    """The same for pairs of groups, permuting the values of all. Also each pair's total."""
    sizes = np.bincount(codes)
    members, centred = np.eye(len(sizes))[codes], spreads - spreads.mean()
    together = sizes[first] + sizes[second]

    def between_and_within(values: Array) -> tuple[Array, Array]:
        means = values @ members / sizes
        within = values**2 @ members - sizes * means**2
        between = (means[..., first] - means[..., second]) ** 2 * sizes[first] * sizes[second]
        return between / together, within[..., first] + within[..., second]

    def f_values(batch: Array) -> Array:
        between, within = between_and_within(centred[batch])
        return f_ratio(between, 1, within, together - 2, centred @ centred)

    between, within = between_and_within(centred)
    outcome = permutation_test(f_values, permutations, batch=2**16 // max(len(first), len(codes)))
    columns = (it.tolist() for it in (np.ones_like(first), between, *outcome))
    return list(map(FTest, *columns)), between + within


def _without_rounding(squares: Array, typical: float) -> Array:
    """A square root would magnify the rounding error of a zero."""
    return np.where(np.abs(squares) > _NULL * typical, squares, 0.0)
