"""L-BFGS for squared stress. The caller evaluates and this advances, so a descent can pause."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.numerics.jit import vector_kernel

_MEMORY = 8
_SUFFICIENT_GAIN = 1e-4
_STATE = np.dtype(
    [
        ("value", np.float64),  # at the best point; infinite before the first evaluation
        ("slope", np.float64),  # along the direction
        ("length", np.float64),  # of the trial step, in directions
        ("scale", np.float64),  # a guess at the inverse curvature
        ("remembered", np.int64),
        ("evaluations", np.int64),
    ]
)


class Descent(NamedTuple):
    """The caller fills ``gradient`` at ``trial``, and hands the value there to ``advance``."""

    state: Array
    trial: Array
    gradient: Array
    best: Array
    best_gradient: Array
    direction: Array
    steps: Array
    changes: Array  # of the gradient over each step; scaled with it to a product of 1


def begin(start: Array, scale: float) -> Descent:
    """A descent from ``start``, whose first step is ``scale`` times the gradient."""
    vectors = np.zeros((5 + 2 * _MEMORY, start.size))
    vectors[0] = vectors[2] = start.ravel()
    state = np.array([(np.inf, 0, 0, scale, 0, 0)], _STATE)
    trial, gradient, best, best_gradient, direction = vectors[:5]
    steps, changes = vectors[5 : 5 + _MEMORY], vectors[5 + _MEMORY :]
    return Descent(state, trial, gradient, best, best_gradient, direction, steps, changes)


def resume(descent: Descent) -> None:
    """Go on from the best point with a similar function, keeping the curvature learnt so far."""
    descent.trial[:] = descent.best
    descent.state["value"] = np.inf


@vector_kernel
def advance(descent: Descent, value: float, tolerance: float) -> bool:
    """Choose the next trial. True if that would lower the stress by less than the tolerance."""
    state = descent.state[0]
    state.evaluations += 1
    gain = state.value - value
    if gain >= -_SUFFICIENT_GAIN * state.length * state.slope:
        if gain < np.inf:
            _remember(descent)
        else:
            gain = 0.0 if state.remembered else np.inf
        state.value, state.length = value, 1.0
        _turn(descent)
    else:
        fitted = 0.5 * state.slope * state.length / (state.slope * state.length + gain)
        state.length *= min(fitted, 0.5) if fitted > 0.1 else 0.1
        gain = 0.0
    trial, best, direction, length = descent.trial, descent.best, descent.direction, state.length
    for i in range(len(trial)):
        trial[i] = best[i] + length * direction[i]
    expected = -0.5 * state.slope * state.length
    return expected <= 0 or max(expected, gain / 4) <= 2 * tolerance * np.sqrt(abs(state.value))


@vector_kernel
def _remember(descent: Descent) -> None:
    state, direction = descent.state[0], descent.direction
    gradient, old_gradient = descent.gradient, descent.best_gradient
    curvature = squares = 0.0
    for i in range(len(gradient)):
        curvature += state.length * direction[i] * (gradient[i] - old_gradient[i])
        squares += (gradient[i] - old_gradient[i]) ** 2
    if not curvature > 0:
        # Near a random start the surface curves downwards, and only longer steps get away.
        state.remembered, state.scale = 0, 2 * state.scale
        return
    slot, unit = state.remembered % _MEMORY, 1 / np.sqrt(curvature)
    for i in range(len(gradient)):
        descent.steps[slot, i] = unit * state.length * direction[i]
        descent.changes[slot, i] = unit * (gradient[i] - old_gradient[i])
    state.remembered, state.scale = state.remembered + 1, curvature / squares


@vector_kernel
def _turn(descent: Descent) -> None:
    """Accept the trial, and find the next direction by the two-loop recursion."""
    state, direction = descent.state[0], descent.direction
    for i in range(len(direction)):
        descent.best[i], descent.best_gradient[i] = descent.trial[i], descent.gradient[i]
        direction[i] = -descent.gradient[i]
    shares, oldest = np.empty(_MEMORY), max(0, state.remembered - _MEMORY)
    for age in range(state.remembered - 1, oldest - 1, -1):
        slot = age % _MEMORY
        shares[slot] = _dot(descent.steps[slot], direction)
        _add(direction, -shares[slot], descent.changes[slot])
    for i in range(len(direction)):
        direction[i] *= state.scale
    for age in range(oldest, state.remembered):
        slot = age % _MEMORY
        _add(direction, shares[slot] - _dot(descent.changes[slot], direction), descent.steps[slot])
    state.slope = _dot(descent.gradient, direction)


@vector_kernel
def _dot(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@vector_kernel
def _add(target: Array, factor: float, other: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * other[i]
