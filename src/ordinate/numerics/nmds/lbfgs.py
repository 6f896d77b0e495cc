"""L-BFGS for squared stress.

SciPy's L-BFGS-B cannot carry its curvature from the binned stress over to the exact one, and a
step of it costs many times more, which for small ordinations is most of the time.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf, sqrt
from threading import Event

import numpy as np

from ordinate._base.jit import vector_kernel
from ordinate._base.typing import Array

_MEMORY = 8
_SUFFICIENT_GAIN = 1e-4
_MOST_EVALUATIONS = 1000


class LBFGS:
    """It keeps the curvature that it has learnt, so that it can go on with a similar function."""

    def __init__(self, start: Array, scale: float) -> None:
        """``scale`` is a guess at the inverse curvature."""
        self.value, self.evaluations = inf, 0
        self._current = np.zeros((3, start.size))  # the best point, its gradient, the direction
        self._current[0], self._shape = start.ravel(), start.shape
        self._steps, self._changes = np.empty((2, _MEMORY, start.size))
        self._scale, self._remembered = scale, 0

    @property
    def best(self) -> Array:
        return self._current[0].reshape(self._shape)

    def run(self, function: Callable[[Array, Array], float], tolerance: float, stop: Event) -> bool:
        """Descend until a step would gain less stress than the tolerance; False if it never does.

        ``function(point, gradient)`` gives the squared stress and fills the gradient.
        """
        current, steps, changes = self._current, self._steps, self._changes
        point, its_gradient = self.best.copy(), np.empty(self._shape)
        trial, gradient = point.ravel(), its_gradient.ravel()
        self.value, slope, length = inf, 0.0, 0.0
        for _ in range(_MOST_EVALUATIONS):
            if stop.is_set():
                break
            value = function(point, its_gradient)
            self.evaluations += 1
            gain = self.value - value
            if gain >= -_SUFFICIENT_GAIN * length * slope:
                slope, self._scale, self._remembered = _step(
                    trial, gradient, current, steps, changes, length, self._scale, self._remembered
                )
                self.value, length = value, 1.0
                gain = 0.0 if gain == inf and self._remembered else gain
            else:  # back to the lowest point of a parabola, within limits
                length *= min(max(0.1, 0.5 * slope * length / (slope * length + gain)), 0.5)
                trial[:] = current[0] + length * current[2]
            # A gain in squared stress is twice the stress times the gain in stress.
            expected, enough = -0.5 * slope * length, 2 * sqrt(self.value) * tolerance
            if expected <= 0 or (expected <= enough and gain <= 4 * enough):
                return True
        return False


@vector_kernel
def _step(
    trial: Array,
    gradient: Array,
    current: Array,
    steps: Array,
    changes: Array,
    length: float,
    scale: float,
    remembered: int,
) -> tuple[float, float, int]:
    """Accept the trial, learn from the step to it, and move it on by the two-loop recursion."""
    size, slot, curvature, squares = len(trial), remembered % _MEMORY, 0.0, 0.0
    if length:
        for i in range(size):
            steps[slot, i], changes[slot, i] = length * current[2, i], gradient[i] - current[1, i]
            curvature += steps[slot, i] * changes[slot, i]
            squares += changes[slot, i] * changes[slot, i]
        # Near a random start the surface curves downwards, and only longer steps get away.
        remembered, scale = (
            (remembered + 1, curvature / squares) if curvature > 0 else (0, 2 * scale)
        )
    direction, shares, depth = current[2], np.empty(_MEMORY), min(remembered, _MEMORY)
    for i in range(size):
        current[0, i], current[1, i], direction[i] = trial[i], gradient[i], -gradient[i]
    # The first loop of the recursion goes back in time, and the second comes forward.
    for turn in range(2 * depth):
        back = turn < depth
        slot = (remembered - 1 - turn if back else remembered - 2 * depth + turn) % _MEMORY
        probe, other = (steps[slot], changes[slot]) if back else (changes[slot], steps[slot])
        along = curvature = 0.0
        for i in range(size):
            along += probe[i] * direction[i]
            curvature += probe[i] * other[i]
        if back:
            shares[slot] = along / curvature
        factor = -shares[slot] if back else shares[slot] / scale - along / curvature
        for i in range(size):
            direction[i] += factor * other[i]
    slope = 0.0
    for i in range(size):
        direction[i] *= scale
        trial[i] += direction[i]
        slope += gradient[i] * direction[i]
    return slope, scale, remembered
