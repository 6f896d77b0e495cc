"""Choosing among the starts of an NMDS, and giving the best configuration its axes and unit."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain, cycle, islice

import numpy as np

from ordinate._base.typing import Array
from ordinate.numerics.linalg.procrustes import superimpose
from ordinate.numerics.nmds.search import Search, Solution

# These follow vegan's metaMDS: when two starts have found the same solution, and which pairs
# half-change scaling is fitted to.
_SAME_STRESS, _SAME_RMSE, _SAME_RESIDUAL = 5e-4, 0.005, 0.01
_LINEAR_PART, _FEWEST_LINEAR = 0.8, 10

_CONVINCING_REPEATS = 3
_MOST_FULLY_SHAKEN = 180  # samples


def best_of_starts(
    search: Search,
    first: Array | None,
    starts: int,
    max_starts: int,
    seed: int,
    on_start: Callable[[], object],
) -> tuple[Array, dict[str, Array]]:
    """The best points, and a column for each fact about the starts.

    After the first start come ``starts`` random ones, and more until the best is found again.
    """
    found: list[Solution] = []
    stages = range(starts + 1), range(starts + 1, max_starts + 1)
    for solution in chain.from_iterable(search.solutions(first, it, seed) for it in stages):
        found.append(solution)
        on_start()
        if len(found) <= starts:
            continue
        table = _judge(search, found)
        if len(found) == starts + 1 and table["repeat"].sum() < _CONVINCING_REPEATS:
            _shake_the_best(search, found, seed)
            table = _judge(search, found)
        if table["repeat"].any():
            break
    return found[table["best"].argmax()].points, table


def _shake_the_best(search: Search, found: list[Solution], seed: int) -> None:
    """Where local minima abound, the lowest tend to lie near each other, so look around them.

    The more samples there are, the less such minima differ and the more a descent costs.
    """
    share = min(1, _MOST_FULLY_SHAKEN / search.data.n_samples) ** 2
    random = np.random.default_rng([seed, 0, 1])
    for rank in islice(cycle((0, 1, 0, 2)), int(2 * (len(found) - 1) * share)):
        number = _by_stress(found)[rank % len(found)]
        found[number] = search.shaken(found[number], random)
    # In a flat valley, solutions that are one and the same look different until they are polished.
    for number in _by_stress(found)[: round(3 * share)]:
        found[number] = search.polished(found[number])


def _by_stress(found: list[Solution]) -> list[int]:
    return sorted(range(len(found)), key=lambda number: found[number].stress)


def _judge(search: Search, found: list[Solution]) -> dict[str, Array]:
    """Polish the best solution, and compare the others with it."""
    best = _by_stress(found)[0]
    found[best] = search.polished(found[best])
    stress = np.array([solution.stress for solution in found])
    points = np.stack([solution.points.T for solution in found])
    residuals = superimpose(points[best], points).residuals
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


def principal_axes(points: Array) -> Array:
    """Samples x axes: the points centred, and turned so that the first axis spreads them most."""
    centred = points.T - points.mean(axis=1)
    directions = np.linalg.eigh(np.einsum("ij,ik->jk", centred, centred))[1]
    return np.einsum("ij,jk->ik", centred, directions[:, ::-1])


def unit_length(scores: Array, condensed: Array, ceiling: float | None) -> tuple[float, bool]:
    """The length in the configuration that is to be 1, and whether it is a half-change.

    A half-change takes the dissimilarity of replicates halfway to its ceiling. Failing that, the
    longest distance in the configuration is to equal the largest dissimilarity.
    """
    from scipy.spatial.distance import pdist

    mapped = pdist(scores)
    plain = float(mapped.max() / condensed.max()), False
    if ceiling is None:
        return plain
    is_linear = condensed < _LINEAR_PART * ceiling
    if (count := np.count_nonzero(is_linear)) < _FEWEST_LINEAR:
        return plain
    mapped *= is_linear
    mean_mapped, mean = mapped.sum() / count, np.einsum("i,i", condensed, is_linear) / count
    variance = np.einsum("i,i", mapped, mapped) / count - mean_mapped**2
    covariance = np.einsum("i,i", mapped, condensed) / count - mean_mapped * mean
    has_collapsed = variance <= (1e-3 * plain[0] * ceiling) ** 2
    if has_collapsed or covariance <= 1e-12 * mean_mapped * mean:
        return plain
    slope = covariance / variance
    return float((ceiling - mean + slope * mean_mapped) / (2 * slope)), True
