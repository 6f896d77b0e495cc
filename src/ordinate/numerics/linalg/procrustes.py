"""Laying one configuration of points over another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate._base.typing import Array


class Superimposition(NamedTuple):
    """``moved`` is ``scale * standardised(other) @ rotation``, as close to ``target`` as can be."""

    target: Array  # centred, with a sum of squares of 1
    moved: Array
    rotation: Array
    correlation: Array  # also the scale; the residual sum of squares is 1 less its square

    @property
    def residuals(self) -> Array:
        """The distance between each point's two positions."""
        return np.linalg.norm(self.target - self.moved, axis=-1)


def standardised(points: Array, n_axes: int) -> Array:
    """The points centred, with a sum of squares of 1, and with zeros on any further axes."""
    padded = np.zeros((*points.shape[:-1], n_axes))
    padded[..., : points.shape[-1]] = points - points.mean(axis=-2, keepdims=True)
    size = np.linalg.norm(padded, axis=(-2, -1), keepdims=True)
    return padded / np.where(size > 0, size, 1)


def superimpose(target: Array, other: Array) -> Superimposition:
    """Symmetric Procrustes analysis of points x axes, allowing reflection.

    ``other`` may be a stack of configurations, and the two may differ in their number of axes.
    """
    n_axes = max(target.shape[-1], other.shape[-1])
    target, other = standardised(target, n_axes), standardised(other, n_axes)
    left, singular_values, right = np.linalg.svd(other.mT @ target)
    rotation, correlation = left @ right, singular_values.sum(axis=-1)
    moved = other @ rotation * correlation[..., None, None]
    return Superimposition(target, moved, rotation, correlation)
