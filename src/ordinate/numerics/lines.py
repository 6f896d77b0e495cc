"""Straight lines through points in a plane."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate._base.typing import Array


class Line(NamedTuple):
    """A line, and where each point lands when it is projected onto it."""

    through: Array
    direction: Array
    feet: Array


def regression_line(points: Array, predictor: int, weights: Array | None = None) -> Line:
    """The least-squares line of one coordinate on the other, the ``predictor``."""
    centre = np.average(points, axis=0, weights=weights)
    covariances = np.cov(points, rowvar=False, aweights=weights, ddof=0)[predictor]
    direction = covariances / covariances[predictor]
    return Line(centre, direction, centre + np.outer((points - centre)[:, predictor], direction))


def principal_line(points: Array) -> Line:
    """The line with the least sum of squared perpendicular distances."""
    direction = np.linalg.eigh(np.cov(points, rowvar=False))[1][:, -1]
    return perpendicular_feet(points, points.mean(axis=0), direction)


def perpendicular_feet(points: Array, through: Array, direction: Array) -> Line:
    """The orthogonal projection onto a line whose direction has unit length."""
    return Line(through, direction, through + np.outer((points - through) @ direction, direction))
