"""The search for the map of least stress: several starts, each in a quick and an exact stage."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ordinate.numerics import binned_stress, exact_stress
from ordinate.numerics.blocks import Array
from ordinate.numerics.pair_ranks import Ranking
from ordinate.numerics.procrustes import superimpose
from ordinate.numerics.quasi_newton import Descent, begin, resume
from ordinate.numerics.threads import parallel_map

_FEWEST_BINNED = 40
_MOST_EVALUATIONS = 1000
_PAIRS_BETWEEN_PAUSES = 2**23
_TOLERANCE = 1e-6

# When a start has found the same solution as another, by the criteria of vegan's metaMDS.
_SAME_STRESS, _SAME_RMSE, _SAME_RESIDUAL = 5e-4, 0.005, 0.01


@dataclass(frozen=True)
class Solution:
    points: Array  # samples x axes
    stress: float
    evaluations: int
    converged: bool


class Problem:
    """Ranked pairs, ready to be mapped from any start and by several threads at once."""

    def __init__(self, ranking: Ranking, twins: Array, weak: bool) -> None:
        self.ranking, self.twins, self.weak = ranking, twins, weak
        self.stop = threading.Event()
        is_large = len(twins) >= _FEWEST_BINNED
        self._bins = binned_stress.bin_pairs(ranking, len(twins), weak) if is_large else None

    def solve(self, start: Array) -> Solution:
        descent = self._begin(start)
        if self._bins is not None:
            levels = binned_stress.first_levels(self._bins)
            self._run(partial(binned_stress.descend, descent, self._bins, levels), _TOLERANCE)
            resume(descent)
        return self._finish(descent, _TOLERANCE)

    def polish(self, solution: Solution) -> Solution:
        tolerance = min(1e-13 * len(self.ranking.pairs), _TOLERANCE)
        return self._finish(self._begin(solution.points), tolerance)

    def _begin(self, start: Array) -> Descent:
        start = (start - start.mean(axis=0))[self.twins]
        return begin(start.T * np.sqrt(len(start) / 2 / np.vdot(start, start)), len(start) / 4)

    def _finish(self, descent: Descent, tolerance: float) -> Solution:
        steps = partial(exact_stress.descend, descent, self.ranking, self.weak)
        converged = self._run(steps, tolerance)
        state, points = descent.state[0], descent.best.reshape(-1, len(self.twins)).T.copy()
        return Solution(points, float(state["value"]) ** 0.5, int(state["evaluations"]), converged)

    def _run(self, steps: Callable[..., bool], tolerance: float) -> bool:
        at_once = min(max(1, _PAIRS_BETWEEN_PAUSES // len(self.ranking.pairs)), _MOST_EVALUATIONS)
        for _ in range(0, _MOST_EVALUATIONS, at_once):
            if self.stop.is_set():
                break
            if steps(self.twins, tolerance, at_once):
                return True
        return False


def solutions(problem: Problem, first: Array, n_random: int, seed: int) -> Iterator[Solution]:
    def solve(number: int) -> Solution:
        random = np.random.default_rng([seed, number])
        return problem.solve(random.normal(size=first.shape) if number else first)

    return parallel_map(solve, range(n_random + 1))


def compare(found: list[Solution]) -> dict[str, Array]:
    """A column for each fact about the solutions, and how each differs from the best."""
    stress = np.array([solution.stress for solution in found])
    best = int(stress.argmin())
    residuals = superimpose(found[best].points, np.stack([it.points for it in found])).residuals
    rmse, largest = np.sqrt((residuals**2).mean(axis=1)), residuals.max(axis=1)
    is_best = np.arange(len(found)) == best
    same = (stress - stress[best] < _SAME_STRESS) & (rmse < _SAME_RMSE) & (largest < _SAME_RESIDUAL)
    return {
        "stress": stress,
        "evaluations": np.array([solution.evaluations for solution in found]),
        "converged": np.array([solution.converged for solution in found]),
        "rmse": rmse,
        "max_residual": largest,
        "best": is_best,
        "repeat": same & ~is_best,
    }
