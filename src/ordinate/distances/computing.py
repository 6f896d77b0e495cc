"""Distances from a table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate.core.display import transform_title
from ordinate.core.dissimilarities import Distances, resolution_of
from ordinate.core.history import recordable
from ordinate.core.messages import counted, listing, unknown
from ordinate.distances import step_across
from ordinate.distances.catalogue import METRICS, Metric, metric_name
from ordinate.numerics import pairwise
from ordinate.numerics.blocks import Array, Block, by_rows, is_sparse, load, map_values
from ordinate.numerics.memory import require_memory
from ordinate.numerics.summaries import find_cells
from ordinate.preprocessing.checks import Labelled
from ordinate.preprocessing.preparation import prepare
from ordinate.preprocessing.transforming import (
    Steps,
    TransformSpec,
    fit_transform,
    repeat_transform,
)

FEWER_SAMPLES = "Use a subset of the samples, or od.pca or od.ca, which need no distances."


def distance(
    data: Any,
    metric: Any = "bray",
    *,
    assay: str | None = None,
    transform: TransformSpec = None,
    features: Any = None,
    **options: Any,
) -> Distances:
    """The dissimilarity of every pair of samples.

    Parameters
    ----------
    metric
        ``"bray"``, ``"ruzicka"``, ``"kulczynski"``, ``"sorensen"``, ``"jaccard"`` (of presence and
        absence), ``"horn"``, ``"canberra"``, ``"manhattan"``, ``"gower"``, ``"euclidean"``,
        ``"chord"``, ``"hellinger"``, ``"chi_square"``, ``"aitchison"``, ``"robust_aitchison"``,
        ``"jensen_shannon"``, ``"cosine"`` or ``"correlation"``.
    assay, transform, features
        The table to use, what to do to it, and which features to keep after that.
    **options
        ``pseudocount=`` for ``"aitchison"``. ``step_across=True`` measures along the shortest path
        through other samples, never stepping between two that share no feature; with a number,
        never by that much or more. Methods take these as ``distance=(name, options)``.

    Examples
    --------
    >>> distances = od.distance(od.datasets.dune(), "bray")
    >>> distances.condensed[:3].round(3).tolist()
    [0.467, 0.448, 0.524]
    """
    if options and not isinstance(metric, str):
        raise ValueError("Give the options either as keywords or in a (name, options) pair.")
    prepared = prepare(data, assay=assay, transform=transform, features=features)
    spec = (metric, options) if options else metric
    return measure(prepared.table, spec, prepared.experiment.samples, prepared.params)


def measure(table: Labelled, spec: Any, samples: pd.DataFrame, params: dict[str, Any]) -> Distances:
    """The distances among a table's samples, for a metric's name or a ``(name, options)`` pair."""
    asked, n_samples = _parse(spec), len(samples)
    what = f"Holding the distances among {counted(n_samples, 'sample')}"
    require_memory((40 if asked.too_long else 4) * n_samples**2, what, FEWER_SAMPLES)
    given_type, table = table.values.dtype, _checked(table, asked)
    values = fit_transform(table, asked.steps)[0]
    condensed = _finite(pairwise.among(asked.metric.measure(values), *values.shape))
    if asked.too_long:
        condensed = step_across.among(condensed, table, asked.too_long)
    title = transform_title([(asked.name, asked.options)])
    # Fractions in float32 carry rounding that would split ties. Whole numbers carry none.
    is_rounded = given_type == np.float32 and not pairwise.is_whole(table.values)
    resolution = resolution_of(np.float32 if is_rounded else np.float64)
    return Distances.from_condensed(
        condensed, samples.copy(), title, recordable(params), resolution
    )


def measure_across(new: Labelled, fitted: Labelled, spec: Any) -> Array:
    """The distances of new samples (rows) to fitted ones, with what those set of the metric."""
    asked, n_new, n_fitted = _parse(spec), len(new.sample_ids), len(fitted.sample_ids)
    what = f"Holding the distances of {counted(n_new, 'new sample')}"
    require_memory(24 * n_new * n_fitted, what, "Project fewer at a time.")
    new, fitted = _checked(new, asked), _checked(fitted, asked)
    values, steps, parts = fit_transform(fitted, asked.steps)
    both = _stacked(repeat_transform(new, steps, parts), values)
    found = _finite(pairwise.across(asked.metric.measure(both), n_new, *both.shape))
    if not asked.too_long:
        return found
    paths = measure(fitted, spec, pd.DataFrame(index=fitted.sample_ids), {}).to_square()
    stacked = new._replace(values=_stacked(new.values, fitted.values))
    return step_across.across(found, paths, stacked, asked.too_long)


class _Asked(NamedTuple):
    name: str
    options: dict[str, Any]
    metric: Metric
    steps: Steps
    too_long: bool | float


def _parse(spec: Any) -> _Asked:
    spec = (spec, {}) if isinstance(spec, str) else spec
    is_pair = isinstance(spec, tuple | list) and len(spec) == 2
    if not is_pair or not isinstance(spec[0], str) or not isinstance(spec[1], Mapping):
        raise ValueError("A metric is a name, such as 'bray', or a (name, options) pair.")
    name, options = metric_name(spec[0]), recordable(spec[1])
    if name is None:
        raise unknown("metric", spec[0], METRICS)
    metric = METRICS[name]
    taken = ["step_across"] + ["pseudocount"] * (metric.transform == "clr")
    if strange := options.keys() - set(taken):
        raise ValueError(f"{name!r} has no option {listing(strange)}. It takes: {listing(taken)}.")
    for_transform = dict(options)
    too_long = step_across.check(for_transform.pop("step_across", False))
    steps = [(metric.transform, for_transform)] if metric.transform else []
    return _Asked(name, options, metric, steps, too_long)


def _checked(table: Labelled, asked: _Asked) -> Labelled:
    """The table in memory as float64, if the metric is defined for it."""
    values = by_rows(load(table.values))
    table = table._replace(values=map_values(lambda it: np.asarray(it, np.float64), values))
    asked.metric.check(table, f"The metric {asked.name!r}")
    if asked.metric.transform == "clr" and not asked.options.get("pseudocount"):
        _require_no_zeros(table)
    return table


def _require_no_zeros(table: Labelled) -> None:
    has_zeros = find_cells(table.values, lambda values: values != 0)[1] < len(table.sample_ids)
    if has_zeros.any():
        raise ValueError(
            f"The metric 'aitchison' takes logarithms, but there are zeros in "
            f"{listing(table.feature_ids[has_zeros])}. Use 'robust_aitchison', or a pseudocount: "
            "('aitchison', {'pseudocount': 1})."
        )


def _stacked(upper: Block, lower: Block) -> Block:
    if is_sparse(upper) or is_sparse(lower):
        return sparse.vstack([sparse.csr_array(upper), sparse.csr_array(lower)], format="csr")
    return np.vstack([upper, lower])


def _finite(values: Array) -> Array:
    if not np.isfinite(values.max(initial=0)):
        raise ValueError("The values are too large to be compared. Divide the table by a constant.")
    return values
