"""Principal component analysis."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordinate._base.messages import (
    check_choice,
    check_count,
    check_flags,
    counted,
    listing,
    log,
    warn,
)
from ordinate._base.typing import Array
from ordinate.core.metadata import columns_behind, resolve_weights
from ordinate.core.method import Method
from ordinate.core.ordination import Ordination
from ordinate.core.results import axis_names
from ordinate.design import matrix
from ordinate.methods._complete_cases import named_columns
from ordinate.methods._partial import condition_scores, remove_condition
from ordinate.numerics.linalg.imputation import impute
from ordinate.numerics.linalg.svd import decompose
from ordinate.numerics.linalg.weighted_table import WeightedTable, place, weighted_table
from ordinate.numerics.tables.blocks import to_dense
from ordinate.numerics.tables.statistics import find_cells
from ordinate.preprocessing.checks import Table, refuse_cells, require_finite
from ordinate.preprocessing.pipeline import (
    TableInput,
    fitted_table,
    prepare_alike,
    prepare_unchecked,
)
from ordinate.preprocessing.transforms.apply import TransformSpec
from ordinate.weighting import levelled_blocks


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
    """Principal component analysis: the directions along which the samples vary most.

    The result is stored in ``exp.ordinations[name]``. In an AnnData, the scores go to
    ``obsm["X_pca"]``, the loadings to ``varm["PCs"]`` and the rest to ``uns["pca"]`` and to keys
    that begin with ``pca__``. Sparse tables stay sparse, and lazy ones stay on disk.

    Parameters
    ----------
    data
        An experiment, an AnnData, or a table of samples x features.
    n_axes
        The most axes to keep. By default all, up to 50. Axes without variance are dropped.
    center
        Whether to subtract each feature's mean.
    scale
        Whether to divide each feature by its standard deviation or, without centring, by its root
        mean square. Constant features are then named in a warning and play no part.
    weights
        Sample weights, as a Series, an array or a column's name. Only their ratios matter. A
        sample of weight zero is placed on the map without shaping it.
    feature_weights
        Feature weights, given likewise. Each multiplies its feature's variance, after scaling.
    ddof
        Variances are multiplied by n / (n - ddof). 1 agrees with prcomp, vegan and scanpy, and 0
        with ade4 and FactoMineR.
    condition
        A formula of sample columns, such as ``"batch"``. The axes describe what regression on it
        leaves, after scaling.
    missing
        ``"raise"`` refuses missing values. ``"impute"`` estimates them from the first axes.
    assay, transform, features
        Which table to analyse, applied in that order.
    name
        The result's name. By default ``"pca"``.

    Examples
    --------
    >>> pca = od.pca(od.datasets.iris(), 2, scale=True)
    >>> pca.eigenvalues.round(4).to_dict()
    {'PC1': 2.9185, 'PC2': 0.914}
    """
    if n_axes is not None:
        check_count("n_axes", n_axes)
    check_count("ddof", ddof, minimum=0)
    check_choice("missing", missing, ("raise", "impute"))
    check_flags(center=center, scale=scale)
    named = named_columns(data, {"condition": condition}, *columns_behind(weights))
    prepared = prepare_unchecked(
        data, assay=assay, transform=transform, features=features, metadata=named
    )
    samples = prepared.experiment.samples
    shares, divisor = _shares(weights, samples, ddof)
    row_weights = shares * np.count_nonzero(shares) / divisor
    column_weights = _feature_weights(feature_weights, prepared)
    design = None if condition is None else matrix.design(condition, samples, "condition")
    options: dict[str, Any] = {"center": center, "scale": scale, "column_weights": column_weights}
    table = weighted_table(prepared.table.values, row_weights, hasher=prepared.hasher, **options)
    prepared = prepared.surveyed(table.moments, allow_missing=missing == "impute")

    variables: dict[str, Any] = {}
    attrs: dict[str, Any] = {"shaped_by": columns_behind(weights)}
    if missing == "impute" and not np.isfinite(table.total):
        filled, attrs["imputed_rank"] = _imputed(prepared.table, row_weights, n_axes)
        table = weighted_table(filled, row_weights, **options)
    levelled = levelled_blocks(
        feature_weights, prepared.table.feature_ids, column_weights, table.column_inertia
    )
    if levelled is not None:
        column_weights = options["column_weights"] = levelled
        table = weighted_table(table.values, row_weights, **options)
    coords: dict[str, Any] = {}
    if design is not None:
        table, variables, coords, recorded = remove_condition(table, design)
        attrs |= {**recorded, "shaped_by": sorted({*attrs["shaped_by"], *design.sources})}
    axes = decompose(table, n_axes)
    check_fit(table, len(axes.eigenvalues), n_axes, prepared.table.feature_ids, scale)

    variables |= {
        "scores": (("sample", "axis"), axes.scores),
        "loadings": (("feature", "axis"), axes.loadings),
        "eigenvalues": ("axis", axes.eigenvalues),
        "sample_inertia": ("sample", axes.row_inertia),
        "feature_inertia": ("feature", table.column_inertia),
        "center": ("feature", table.center),
        "scale": ("feature", table.scale),
    }
    if weights is not None:
        variables["sample_weights"] = ("sample", shares)
    if column_weights is not None:
        variables["feature_weights"] = ("feature", column_weights)
    if not center or (column_weights is not None and not column_weights.all()):
        variables["correlations"] = (("feature", "axis"), correlations(table, axes.scores))
    params = {
        "n_axes": n_axes,
        "center": center,
        "scale": scale,
        "weights": weights,
        "feature_weights": feature_weights,
        "ddof": ddof,
        "condition": condition,
        "missing": missing,
    }
    return prepared.store(
        "pca",
        name,
        variables=variables,
        coords={"axis": axis_names("PC", len(axes.eigenvalues)), **coords},
        params=params,
        total=table.total,
        divisor=divisor,
        **attrs,
    )


def project(ordination: Ordination, new: Any) -> pd.DataFrame:
    """The scores of new samples, less the fitted effects of their own values of any condition."""
    table, fit = prepare_alike(ordination, new, "Projection"), ordination.dataset
    center, scale, loadings = (fit[key].to_numpy() for key in ("center", "scale", "loadings"))
    predicted = condition_scores(ordination, new, table.sample_ids) if "condition" in fit else 0
    scores = place(table.values, center, scale, loadings)
    if (gappy := np.flatnonzero(~np.isfinite(scores).all(axis=1))).size:
        scores[gappy] = place(_filled_like(ordination, table, gappy), center, scale, loadings)
    scores -= predicted
    return pd.DataFrame(scores, table.sample_ids.rename("sample"), ordination.axes, copy=False)


def _filled_like(ordination: Ordination, new: Table, rows: Array) -> Array:
    """Some new samples, imputed beside the fitted ones with no weight of their own."""
    require_finite(new, allow_missing=True)
    if ordination.params.get("missing") != "impute":
        remedy = "Fill them in, or project onto an od.pca that was fitted with missing='impute'."
        refuse_cells(new, np.isnan, "missing value", remedy)
        raise ValueError("The new samples' values are too large to multiply.")
    fitted = fitted_table(ordination, "Projecting samples with missing values")
    values = np.vstack([to_dense(fitted.values), to_dense(new.values[rows])])
    both = Table(values, fitted.sample_ids.append(new.sample_ids[rows]), new.feature_ids)
    rank = ordination.dataset.attrs.get("imputed_rank", ordination.params["n_axes"])
    filled, _ = _imputed(both, np.append(ordination.weights, np.zeros(len(rows))), rank)
    return filled[-len(rows) :]


def _shares(weights: Any, samples: pd.DataFrame, ddof: int) -> tuple[Array, int]:
    """Sample weights that sum to 1, and the divisor of a variance."""
    given = resolve_weights(weights, samples, "sample", "weights")
    given = np.ones(len(samples)) if given is None else given / given.max()
    n_samples, needed = int(np.count_nonzero(given)), max(2, ddof + 1)
    if n_samples < needed:
        kind = "samples" if weights is None else "samples of positive weight"
        raise ValueError(f"This PCA needs at least {needed} {kind}, and there are {n_samples}.")
    return given / given.sum(), n_samples - int(ddof)


def _feature_weights(given: Any, prepared: TableInput) -> Array | None:
    """An array may cover every feature of the assay, or just those that ``features=`` keeps."""
    features, every = prepared.features, prepared.experiment.features.index
    is_plain = isinstance(given, np.ndarray | list | tuple)
    if is_plain and np.shape(given) == (len(every),):
        given = pd.Series(given, every)
    return resolve_weights(given, features, "feature", "feature_weights")


def _imputed(table: Table, row_weights: Array, n_axes: int | None) -> tuple[Array, int]:
    """The table with its gaps filled, and how many axes filled them."""
    values, counts = table.values, row_weights > 0
    in_samples, in_features = find_cells(values, np.isnan, among=counts)
    for kind, empty in (
        ("feature", table.feature_ids[in_features == counts.sum()]),
        ("sample", table.sample_ids[in_samples == values.shape[1]]),
    ):
        if empty.size:
            raise ValueError(
                f"There is no value to impute from for {counted(empty.size, kind)}: "
                f"{listing(empty)}. Leave them out, as with exp.subset."
            )
    imputed = impute(values, row_weights, rank=n_axes)
    if not imputed.converged:
        warn("The estimates of the missing values did not settle. Ask for fewer axes.")
    return imputed.values, imputed.rank


def correlations(table: WeightedTable, scores: Array) -> Array:
    """Of each feature with each axis, for fits whose loadings do not give them.

    Those are fits that are sparse, are not centred, or have features of weight zero.
    """
    weights = table.row_weights
    if not (table.is_centred and table.column_factors[~table.constant].all()):
        table = weighted_table(table.values, weights).without_basis(table.basis)
    axes = weighted_table(scores, weights)
    inertias = np.outer(table.column_inertia, axes.column_inertia)
    covariances = table.transposed_times(scores - axes.center)
    return covariances / np.sqrt(np.where(inertias > 0, inertias, np.nan))


def check_fit(
    table: WeightedTable, n_found: int, n_axes: int | None, feature_ids: pd.Index, scale: bool
) -> None:
    """Refuse a fit without axes, and say what was left out of any other."""
    if not n_found:
        raise ValueError("There is nothing to map: the samples do not differ in any feature.")
    if scale and (constant := feature_ids[table.constant]).size:
        warn(
            f"Left {counted(constant.size, 'constant feature')} out of the fit, since there is no "
            f"spread to scale by: {listing(constant)}."
        )
    if n_axes is not None and n_found < n_axes:
        log.info("The table has only %s, of the %d asked for.", counted(n_found, "axis"), n_axes)


PCA = Method(
    name="pca",
    title="PCA",
    full_name="principal component analysis",
    citation="Hotelling (1933)",
    fit=pca,
    project=project,
    eigenvalues="variance",
    features="arrows",
    has_loadings=True,
    takes_weights=True,
    phrases={
        "n_axes": "keeping {} axes",
        "scale": {True: "features scaled to unit variance"},
        "condition": "after removing the effects of {}",
        "ddof": {0: "with variances divided by n"},
    },
)
