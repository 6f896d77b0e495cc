"""Distances from a table."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordinate.core.dissimilarities import Distances
from ordinate.core.history import recordable
from ordinate.core.messages import unknown
from ordinate.distances.catalogue import METRICS
from ordinate.numerics import pairwise
from ordinate.numerics.blocks import Array, load, to_dense
from ordinate.preprocessing.checks import Labelled
from ordinate.preprocessing.preparation import prepare
from ordinate.preprocessing.transforming import TransformSpec, fit_transform, parse


def distance(
    data: Any,
    metric: str = "bray",
    *,
    assay: str | None = None,
    transform: TransformSpec = None,
    features: Any = None,
) -> Distances:
    """The dissimilarity of every pair of samples."""
    prepared = prepare(data, assay=assay, transform=transform, features=features)
    return measure(prepared.table, metric, prepared.experiment.samples, prepared.params)


def is_metric(name: str) -> bool:
    return name in METRICS


def measure(table: Labelled, spec: Any, samples: pd.DataFrame, params: dict[str, Any]) -> Distances:
    if spec not in METRICS:
        raise unknown("metric", spec, METRICS)
    values = fit_transform(table, parse(METRICS[spec].transform))[0]
    condensed = pairwise.among(METRICS[spec].measure(load(values)), len(samples))
    return Distances.from_condensed(condensed, samples.copy(), spec, recordable(params))


def measure_across(new: Labelled, fitted: Labelled, spec: Any) -> Array:
    both = new._replace(values=np.vstack([to_dense(fitted.values), to_dense(new.values)]))
    values = fit_transform(both, parse(METRICS[spec].transform))[0]
    return pairwise.across(METRICS[spec].measure(values), len(fitted.sample_ids), len(values))
