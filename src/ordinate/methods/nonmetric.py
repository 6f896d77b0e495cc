"""Non-metric multidimensional scaling."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordinate.core.ordination import Ordination
from ordinate.core.results import axis_names
from ordinate.distances.sources import fitted_distances, resolve_distances
from ordinate.numerics.signs import axis_signs


def nmds(
    data: Any,
    n_axes: int = 2,
    *,
    distance: Any = "bray",
    starts: int = 20,
    max_starts: int | None = None,
    ties: str = "weak",
    init: Any = None,
    seed: int = 0,
    assay: str | None = None,
    transform: Any = None,
    features: Any = None,
    name: str | None = None,
) -> Ordination:
    """Map samples so that their distances keep the rank order of their dissimilarities."""
    from ordinate.numerics import exact_stress, stress_search
    from ordinate.numerics.pair_ranks import rank_pairs

    source = resolve_distances(data, distance, assay=assay, transform=transform, features=features)
    distances = source.distances
    n = len(distances.ids)
    ranking = rank_pairs(distances.condensed, n, distances.resolution)
    problem = stress_search.Problem(ranking, np.arange(n), ties == "weak")
    square = distances.to_square() ** 2
    square -= square.mean(axis=0)
    values, vectors = np.linalg.eigh(square.mean(axis=1)[:, None] - square)
    first = vectors[:, -n_axes:] * np.abs(values[-n_axes:]) ** 0.5
    found = list(stress_search.solutions(problem, first, starts, seed))
    table = stress_search.compare(found)
    best = problem.polish(found[table["best"].argmax()])
    losses = exact_stress.sample_losses(best.points.T.copy(), ranking, problem.weak)
    left, lengths, _ = np.linalg.svd(best.points - best.points.mean(axis=0), full_matrices=False)
    variables = {f"start_{key}": ("start", column) for key, column in table.items()}
    variables["goodness"] = ("sample", best.stress * np.sqrt(losses / (losses.sum() or 1)))
    scores = {"scores": (("sample", "axis"), left * lengths * axis_signs(left, distances.ids))}
    params = {"n_axes": n_axes, "starts": starts, "max_starts": max_starts, "ties": ties}
    return source.store(
        "nmds",
        name,
        variables={**scores, **variables},
        coords={"axis": axis_names("NMDS", n_axes)},
        params={**params, "init": init, "seed": seed},
        expand=True,
        stress=best.stress,
        repeats=int(table["repeat"].sum()),
    )


def shepard(ordination: Ordination, n_axes: int | None = None) -> pd.DataFrame:
    """A row a pair, by rising ``dissimilarity``: its ``distance`` on the map, and the ``fit``."""
    from ordinate.numerics.exact_stress import monotone_fit
    from ordinate.numerics.pair_ranks import rank_pairs

    distances = fitted_distances(ordination, "A Shepard diagram")
    points = ordination.scores().to_numpy()[:, :n_axes].T.copy()
    ranking = rank_pairs(distances.condensed, len(distances.ids), distances.resolution)
    mapped, fit = monotone_fit(points, ranking, ordination.params.get("ties") != "strong")
    order = np.lexsort((mapped, fit))
    columns = {"dissimilarity": np.sort(distances.condensed), "distance": mapped[order]}
    return pd.DataFrame({**columns, "fit": fit[order]})
