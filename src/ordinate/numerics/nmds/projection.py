"""The best position for a sample in an NMDS configuration that is otherwise fixed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ordinate._base.jit import vector_kernel
from ordinate._base.typing import Array
from ordinate.numerics.nmds.ranking import Dissimilarities, Ranking
from ordinate.numerics.nmds.stress import ExactStress

_MOST_KNOTS = 2048
_NEAR_STARTS = 2
_SPREAD_STARTS = 6
_MOST_STEPS = 200
_TINY = 1e-300


class Curve(NamedTuple):
    """The monotone regression at evenly spaced ranks."""

    dissimilarity: Array
    fit: Array
    tolerance: float

    def limits(self, values: Array) -> tuple[Array, Array]:
        """The least and greatest distance that fit each value. They differ only in weak ties."""
        known, fit = np.append(0, self.dissimilarity), np.append(0, self.fit)
        first = np.searchsorted(known, values - self.tolerance)
        last = np.searchsorted(known, values + self.tolerance, side="right") - 1
        between = np.interp(values, known, fit) * np.maximum(values / known[-1], 1)
        is_known = first <= last
        lowest = np.where(is_known, fit.take(first, mode="clip"), between)
        return lowest, np.where(is_known, fit[last], between)


def fitted_curve(stress: ExactStress, ranking: Ranking, data: Dissimilarities) -> Curve:
    """The curve at the points that ``stress`` was last called with."""
    n_pairs = len(ranking.pairs)
    ranks = np.linspace(0, n_pairs - 1, min(n_pairs, _MOST_KNOTS)).round().astype(np.int64)
    values = data.of_pairs(ranking.pairs[ranks])
    return Curve(np.maximum.accumulate(values), stress.fitted(ranks), data.tolerance)


class Configuration(NamedTuple):
    points: Array  # axes x samples, centred
    curve: Curve
    stress: float

    def project(self, values: Array) -> Array:
        """The same as ``place``, except that a copy of a fitted sample lies on that sample."""
        positions, nearest = self.place(values, 1e-9), values.argmin(axis=1)
        is_copy = values.min(axis=1) <= self.curve.tolerance
        positions[is_copy] = self.points.T[nearest[is_copy]]
        return positions

    def place(self, values: Array, precision: float) -> Array:
        """Positions (rows) for samples with these dissimilarities (rows) to the fitted ones.

        Each tries several starts: at the samples most like it, and at others spread far apart.
        """
        n_near = min(_NEAR_STARTS, values.shape[1])
        near = np.argpartition(values, range(n_near), axis=1)[:, :n_near]
        spread = np.broadcast_to(self._spread_out(), (len(values), _SPREAD_STARTS))
        starts = np.hstack([near, spread])
        owners = np.repeat(np.arange(len(values)), starts.shape[1])
        positions = self.points.T[starts.ravel()]
        losses = self._descend(positions, owners, *self.curve.limits(values), precision)
        best = losses.reshape(starts.shape).argmin(axis=1)
        return positions.reshape(*starts.shape, -1)[np.arange(len(values)), best]

    def _spread_out(self) -> list[int]:
        """Samples that each lie as far as can be from the centre and from those before."""
        chosen, least = [], (self.points**2).sum(axis=0)
        for _ in range(_SPREAD_STARTS):
            chosen.append(int(least.argmax()))
            squares = ((self.points - self.points[:, chosen[-1:]]) ** 2).sum(axis=0)
            least = np.minimum(least, squares)
        return chosen

    def _descend(
        self, positions: Array, owners: Array, lowest: Array, highest: Array, precision: float
    ) -> Array:
        """Move each position by Barzilai and Borwein's steps, and return the losses."""

        def evaluate(trials: Array, which: Array) -> tuple[Array, Array]:
            found = np.empty(len(trials)), np.empty(trials.shape)
            _evaluate(self.points, trials, owners[which], lowest, highest, self.stress**2, *found)
            return found

        moving, lengths = np.arange(len(positions)), np.ones(len(positions))
        losses, gradients = evaluate(positions, moving)
        for _ in range(_MOST_STEPS):
            steps = -lengths[moving, None] * gradients[moving]
            trial_losses, trial_gradients = evaluate(positions[moving] + steps, moving)
            squares = (steps**2).sum(axis=1)
            curvatures = (steps * (trial_gradients - gradients[moving])).sum(axis=1)
            better = trial_losses < losses[moving]
            fitted = squares / np.maximum(curvatures, squares / (4 * lengths[moving]) + _TINY)
            lengths[moving] = np.where(better, fitted, lengths[moving] / 4)
            moved = moving[better]
            positions[moved] += steps[better]
            losses[moved], gradients[moved] = trial_losses[better], trial_gradients[better]
            moving = moving[squares > (precision * self.curve.fit[-1]) ** 2]
            if not len(moving):
                break
        return losses


@vector_kernel
def _evaluate(
    points: Array,
    trials: Array,
    owners: Array,
    lowest: Array,
    highest: Array,
    squared_stress: float,
    losses: Array,
    gradients: Array,
) -> None:
    """What a sample adds to the fit's squared stress, to first order, and half the gradient.

    Stress is relative to the distances, so the sample gains a little by lying far from the rest.
    """
    n_axes, n_samples = points.shape
    pulls = np.empty(n_samples)
    for trial in range(len(trials)):
        low, high, loss = lowest[owners[trial]], highest[owners[trial]], 0.0
        for axis in range(n_axes):
            position = trials[trial, axis]
            for sample in range(n_samples):
                apart = position - points[axis, sample]
                pulls[sample] = apart * apart + (pulls[sample] if axis else _TINY)
        for sample in range(n_samples):
            distance = np.sqrt(pulls[sample])
            residual = distance - min(max(distance, low[sample]), high[sample])
            loss += residual * residual - squared_stress * pulls[sample]
            pulls[sample] = residual / distance - squared_stress
        losses[trial] = loss
        for axis in range(n_axes):
            position, force = trials[trial, axis], 0.0
            for sample in range(n_samples):
                force += pulls[sample] * (position - points[axis, sample])
            gradients[trial, axis] = force / n_samples
