"""Ellipses and convex hulls of points in a plane."""

from __future__ import annotations

import numpy as np

from ordinate._base.typing import Array

_ELLIPSE_VERTICES = 121


def spread_ellipse(points: Array, level: float) -> Array:
    """The contour that holds ``level`` of the normal distribution fitted to the points."""
    return _ellipse(points, -2 * np.log1p(-level))  # chi-square's quantile on 2 degrees of freedom


def confidence_ellipse(points: Array, level: float) -> Array:
    """Hotelling's confidence region for the mean of at least three points."""
    n = len(points)
    # The quantile of F(2, n - 2) has a closed form, and so has that of T squared.
    t_squared = (n - 1) * np.expm1(-2 * np.log1p(-level) / (n - 2))
    return _ellipse(points, t_squared / n)


def _ellipse(points: Array, squared_radius: float) -> Array:
    variances, directions = np.linalg.eigh(np.cov(points, rowvar=False))
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTICES)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    semi_axes = np.sqrt(squared_radius * np.maximum(variances, 0))
    return points.mean(axis=0) + (circle * semi_axes) @ directions.T


def hull(points: Array) -> Array:
    """The convex hull's corners in order, and the first again. Points on a line give its ends."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        corners = ConvexHull(points).vertices
    except QhullError:
        along = points[:, np.ptp(points, axis=0).argmax()]
        corners = np.array([along.argmin(), along.argmax()])
    return points[[*corners, corners[0]]]
