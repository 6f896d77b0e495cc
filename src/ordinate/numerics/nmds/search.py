"""Finding the configuration of least stress. Points are axes x samples."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from threading import Event, Semaphore

import numpy as np

from ordinate._base.threads import parallel_map, single_blas_thread
from ordinate._base.typing import Array
from ordinate.numerics.linalg.pcoa import inner_products, principal_coordinates
from ordinate.numerics.nmds.binned_stress import BinnedStress, bin_pairs
from ordinate.numerics.nmds.lbfgs import LBFGS
from ordinate.numerics.nmds.projection import Configuration, fitted_curve
from ordinate.numerics.nmds.ranking import Dissimilarities
from ordinate.numerics.nmds.stress import ExactStress

# Numbers of samples
_FEWEST_BINNED = 40
_FEWEST_FOR_THREADS = 250  # with fewer, threads spend their time waiting for the GIL
_SKETCH_PER_AXIS = 30
_SKETCH_RATIO = 8
_MOST_SCALED_CLASSICALLY = 2000

# Gains in stress at which a descent stops
_ROUGH, _FINE = 1e-5, 1e-6

_MOST_RELOCATIONS = 5
_NEGLIGIBLE = 2**23  # pairs whose memory does not matter


@dataclass(frozen=True)
class Solution:
    points: Array
    stress: float
    evaluations: int
    converged: bool
    is_polished: bool = False


class Search:
    """Dissimilarities, ready to be mapped from any start and by several threads at once."""

    def __init__(self, data: Dissimilarities, n_axes: int, weak: bool) -> None:
        self.data, self.n_axes, self.weak = data, n_axes, weak
        self.ranking = data.ranked()
        self._bins = bin_pairs(self.ranking, weak) if data.n_samples >= _FEWEST_BINNED else None
        # An exact stage holds the largest tie, so with many threads they take turns.
        widest = max(len(pairs) for pairs, _ in self.ranking.windows)
        self._turns = Semaphore(max(2, max(len(data.condensed), _NEGLIGIBLE) // widest))

    def solutions(self, first: Array | None, numbers: range, seed: int) -> Iterator[Solution]:
        """The solution from each start. Start 0 is ``first``, or else classical scaling."""
        stop = Event()

        def solve(number: int) -> Solution:
            random = np.random.default_rng([seed, number])
            if number:
                return self._solve(self._random_start(random, stop), _ROUGH, stop)
            start = self._classical_start(random) if first is None else first
            return self._solve(self._filled(start, random), _ROUGH, stop)

        if self.data.n_samples < _FEWEST_FOR_THREADS:
            return map(solve, numbers)
        return parallel_map(solve, numbers, stop)

    def polished(self, solution: Solution) -> Solution:
        """The solution to more digits, with any samples that a local minimum trapped freed."""
        if solution.is_polished:
            return solution
        tolerance = min(1e-13 * len(self.data.condensed), _FINE)
        best = self._solve(solution.points, tolerance, Event(), binned=False)
        evaluations = solution.evaluations + best.evaluations
        # The two may differ by rounding.
        best = replace(best, stress=min(best.stress, solution.stress))
        # Among a few samples, the starts themselves try each one's possible places.
        for _ in range(0 if self._bins is None else _MOST_RELOCATIONS):
            if (start := self._relocated(best.points)) is None:
                break
            other = self._solve(start, tolerance, Event())
            evaluations += other.evaluations
            if other.stress > best.stress - _FINE:
                break
            best = other
        return replace(best, evaluations=evaluations, is_polished=True)

    def shaken(self, solution: Solution, random: np.random.Generator) -> Solution:
        """The better of a solution and what a descent finds after it has been partly scattered."""
        points = solution.points
        noise, kind = points.std() * random.standard_normal(points.shape), random.integers(3)
        # Blur every sample, or scatter a random half of them, or those of one region.
        centre = points[:, random.integers(points.shape[1], size=1)]
        distances = np.linalg.norm(points - centre, axis=0)
        order = random.permutation(distances) if kind == 1 else distances
        start = np.where(order <= np.median(order), noise, points) if kind else points + noise
        other = self._solve(start, _ROUGH, Event())
        best = other if other.stress < solution.stress else solution
        return replace(best, evaluations=solution.evaluations + other.evaluations)

    def examine(self, points: Array) -> tuple[Configuration, Array]:
        """The solution at centred points, and the squared residuals of each sample's pairs."""
        stress = ExactStress(self.ranking, self.weak)
        losses = np.zeros(self.data.n_samples)
        value = stress(points, np.empty(points.shape), losses)
        return Configuration(
            points, fitted_curve(stress, self.ranking, self.data), value**0.5
        ), losses

    def _solve(self, start: Array, tolerance: float, stop: Event, binned: bool = True) -> Solution:
        descent = self._begin(start)
        if binned and self._bins is not None:
            descent.run(BinnedStress(self._bins, self.ranking.twins, self.n_axes), _FINE, stop)
        with self._turns:
            converged = descent.run(ExactStress(self.ranking, self.weak), tolerance, stop)
        return Solution(descent.best.copy(), descent.value**0.5, descent.evaluations, converged)

    def _begin(self, start: Array) -> LBFGS:
        """A descent from points whose distances are about 1. Its first step is Guttman's."""
        points, n_samples = start.take(self.ranking.twins, axis=1), self.data.n_samples
        points -= points.sum(axis=1, keepdims=True) / n_samples
        return LBFGS(points * np.sqrt(n_samples / 2 / np.square(points).sum()), n_samples / 4)

    def _random_start(self, random: np.random.Generator, stop: Event) -> Array:
        """Most steps from a random start only untangle it, so take those with a few samples."""
        n_samples = self.data.n_samples
        n_few = max(_SKETCH_PER_AXIS * self.n_axes, _FEWEST_BINNED, n_samples // _SKETCH_RATIO)
        noise = random.standard_normal((self.n_axes, n_samples))
        if 2.5 * n_few > n_samples:
            return noise
        few = random.choice(n_samples, n_few, replace=False)
        sketch = Search(self.data.among(few), self.n_axes, self.weak)
        if sketch.ranking.tied[1:-1].all():
            return noise
        assert sketch._bins is not None
        descent = sketch._begin(sketch._random_start(random, stop))
        descent.run(BinnedStress(sketch._bins, sketch.ranking.twins, self.n_axes), _ROUGH, stop)
        return descent.best[:, self.data.nearest(few)] + 1e-3 * noise

    def _classical_start(self, random: np.random.Generator) -> Array:
        data, nearest = self.data, np.arange(self.data.n_samples)
        if data.n_samples > _MOST_SCALED_CLASSICALLY:
            few = random.choice(data.n_samples, _MOST_SCALED_CLASSICALLY // 2, replace=False)
            data, nearest = data.among(few), data.nearest(few)
        equal = np.full(data.n_samples, 1 / data.n_samples)
        products = inner_products(data.condensed / (data.condensed.max() or 1), equal)
        with single_blas_thread():
            return principal_coordinates(products, self.n_axes).scores.T[:, nearest]

    def _filled(self, start: Array, random: np.random.Generator) -> Array:
        """The start, with a little noise on any axis that it lacks: a flat one would stay flat."""
        spreads = np.ptp(start, axis=1)
        start, size = start[spreads > 0], spreads.max(initial=0) or 1
        noise = random.standard_normal((self.n_axes - len(start), self.data.n_samples))
        return np.vstack([start / size, 1e-3 * noise])

    def _relocated(self, points: Array) -> Array | None:
        """The points, if any of the samples that fit worst would fit better somewhere else."""
        fitted, losses = self.examine(points)
        n_samples = self.data.n_samples
        worst = np.argsort(-losses)[: max(n_samples // 20, 20_000 // n_samples)]
        values = self.data.between(worst[:, None], np.arange(n_samples))
        positions = fitted.place(values, 1e-3).T
        moves = np.linalg.norm(positions - points[:, worst], axis=0) > 0.05
        if not moves.any():
            return None
        points = points.copy()
        points[:, worst[moves]] = positions[:, moves]
        return points
