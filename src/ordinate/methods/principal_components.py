"""Principal component analysis."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordinate.core.messages import check_count, counted, listing, warn
from ordinate.core.ordination import Ordination
from ordinate.core.results import axis_names
from ordinate.core.weights import columns_behind, resolve_weights
from ordinate.numerics.decomposition import decompose
from ordinate.numerics.weighted import place, weighted_table
from ordinate.preprocessing.preparation import prepare, prepare_new
from ordinate.preprocessing.transforming import TransformSpec


def pca(
    data: Any,
    n_axes: int | None = None,
    *,
    center: bool = True,
    scale: bool = False,
    weights: Any = None,
    feature_weights: Any = None,
    ddof: int = 1,
    condition: Any = None,
    missing: str = "raise",
    assay: str | None = None,
    transform: TransformSpec = None,
    features: Any = None,
    name: str | None = None,
) -> Ordination:
    """Principal component analysis."""
    if n_axes is not None:
        check_count("n_axes", n_axes)
    prepared = prepare(data, assay=assay, transform=transform, features=features)
    values, sample_ids, feature_ids = prepared.table
    given = resolve_weights(weights, prepared.experiment.samples, "sample", "weights")
    shares = np.full(len(sample_ids), 1 / len(sample_ids)) if given is None else given / given.sum()
    n = np.count_nonzero(shares)
    table = weighted_table(
        values,
        shares * n / (n - ddof),
        center=center,
        scale=scale,
        column_weights=resolve_weights(
            feature_weights, prepared.features, "feature", "feature_weights"
        ),
    )
    if scale and (constant := feature_ids[table.constant]).size:
        warn(f"{counted(constant.size, 'constant feature')} cannot be scaled: {listing(constant)}.")
    axes = decompose(table, n_axes)
    variables = {
        "scores": (("sample", "axis"), axes.scores),
        "loadings": (("feature", "axis"), axes.loadings),
        "eigenvalues": ("axis", axes.eigenvalues),
        "sample_inertia": ("sample", axes.row_inertia),
        "feature_inertia": ("feature", table.column_inertia),
        "center": ("feature", table.center),
        "scale": ("feature", table.scale),
    }
    if given is not None:
        variables["sample_weights"] = ("sample", shares)
    return prepared.store(
        "pca",
        name,
        variables=variables,
        coords={"axis": axis_names("PC", len(axes.eigenvalues))},
        params={
            "n_axes": n_axes,
            "center": center,
            "scale": scale,
            "weights": weights,
            "feature_weights": feature_weights,
            "ddof": ddof,
            "condition": condition,
            "missing": missing,
        },
        total=table.total,
        divisor=n - ddof,
        shaped_by=columns_behind(weights),
    )


def project(ordination: Ordination, new: Any) -> pd.DataFrame:
    """The scores of new samples."""
    table, fit = prepare_new(ordination, new), ordination.dataset
    scores = place(table.values, *(fit[key].to_numpy() for key in ("center", "scale", "loadings")))
    return pd.DataFrame(scores, table.sample_ids.rename("sample"), ordination.axes)
