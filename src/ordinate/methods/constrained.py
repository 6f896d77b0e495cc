"""Redundancy analysis, of a table or of distances, and constrained correspondence analysis."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd

from ordinate._base.messages import check_count, warn
from ordinate._base.typing import Matrix
from ordinate.core.ordination import Ordination
from ordinate.methods import correspondence, principal_coordinates
from ordinate.methods.complete_cases import complete_distances, complete_table
from ordinate.methods.constraints import Model, chance_of, less_predicted
from ordinate.methods.principal_components import check_fit
from ordinate.numerics.linalg.constrained import Fit, constrain_products, constrain_table
from ordinate.numerics.linalg.signs import axis_signs
from ordinate.numerics.linalg.svd import MOST_AXES
from ordinate.numerics.linalg.weighted_table import WeightedTable, place, weighted_table
from ordinate.numerics.stats.inertia import Cloud
from ordinate.preprocessing.checks import Labelled
from ordinate.preprocessing.preparation import prepare_new
from ordinate.preprocessing.transforming import TransformSpec

_ROUNDING = 1e-10


def rda(
    data: Any,
    formula: Any,
    *,
    condition: Any = None,
    scale: bool = False,
    n_residual_axes: int | None = None,
    missing: Literal["raise", "drop"] = "raise",
    assay: str | None = None,
    transform: TransformSpec = None,
    features: Any = None,
    name: str | None = None,
) -> Ordination:
    """Redundancy analysis: a PCA of what the sample metadata predicts, then of what it leaves.

    Parameters
    ----------
    data
        An experiment, with the formula's columns in its sample metadata.
    formula
        The constraints: a list of columns, or text made of column names, ``+ * :``, parentheses
        and ``C(name)``, which treats numbers as groups.
    condition
        A formula whose effects are removed first.
    scale
        Whether to give each feature unit variance.
    n_residual_axes
        How many axes to keep after the constrained ones. By default all, up to 50.
    missing
        ``"drop"`` leaves out samples that lack a value of the formulas, otherwise an error.
        They go first, so the table is transformed without them.
    assay, transform, features
        Which table to analyse, applied in that order.
    name
        The result's name in ``exp.ordinations``. By default ``"rda"``.

    Returns
    -------
    Ordination
        With axes ``RDA1``, ... and then ``PC1``, ..., whose eigenvalues are variances. See its
        ``r2``, ``adjusted_r2``, ``fitted_scores``, ``constraint_arrows``, ``constraint_centroids``,
        ``variance_inflation`` and ``aliased``, and test it with ``od.anova``.

    Examples
    --------
    >>> rda = od.rda(od.datasets.dune(), "Management + A1")
    >>> rda.axes[:5]
    ['RDA1', 'RDA2', 'RDA3', 'RDA4', 'PC1']
    >>> round(rda.r2, 3), round(rda.adjusted_r2, 3)
    (0.399, 0.239)
    """
    options = {"assay": assay, "transform": transform, "features": features}
    prepared = complete_table(
        data, missing, {"formula": formula, "condition": condition}, **options
    )
    samples = prepared.samples
    model = Model.read(samples, formula, condition)
    table = checked_variances(prepared.table, scale)
    fit, variables = _constrain(table, model, n_residual_axes)
    params = {"formula": formula, "condition": condition, "scale": scale}
    return prepared.store(
        "rda",
        name,
        params={**params, "n_residual_axes": n_residual_axes, "missing": missing},
        divisor=len(samples) - 1,
        **model.result(fit, samples, ("RDA", "PC"), variables),
    )


def cca(
    data: Any,
    formula: Any,
    *,
    condition: Any = None,
    n_residual_axes: int | None = None,
    missing: Literal["raise", "drop"] = "raise",
    permutations: Any = None,
    seed: int = 0,
    assay: str | None = None,
    transform: TransformSpec = None,
    features: Any = None,
    name: str | None = None,
) -> Ordination:
    """Constrained (canonical) correspondence analysis of a table of counts.

    The table must suit ``od.ca``. The options that are not listed here are those of ``od.rda``.

    Parameters
    ----------
    permutations
        For ``adjusted_r2``, which compares r2 with its mean under permutation: how many, or a
        matrix with one in each row. By default, enough for a standard error of 0.0002, up to 999.
    seed
        Seeds the permutations.

    Returns
    -------
    Ordination
        With axes ``CCA1``, ... and then ``CA1``, ..., whose eigenvalues are inertia.

    Examples
    --------
    >>> cca = od.cca(od.datasets.varespec(), "Al + P + K")
    >>> cca.eigenvalues.head(4).round(4).to_dict()
    {'CCA1': 0.3616, 'CCA2': 0.17, 'CCA3': 0.1126, 'CA1': 0.35}
    """
    options = {"assay": assay, "transform": transform, "features": features}
    prepared = complete_table(
        data, missing, {"formula": formula, "condition": condition}, **options
    )
    prepared = correspondence.as_counts(prepared)
    samples, table = prepared.samples, correspondence.profiles(prepared.table)
    model = Model.read(samples, formula, condition, table.row_weights)
    fit, variables = _constrain(table, model, n_residual_axes)
    models = [model.conditions, model.directions]
    # As in vegan, the samples keep their weights only if there are no conditions.
    chance = chance_of(Cloud.of_table(table), models, permutations, seed, not model.n_conditions)
    params = {"formula": formula, "condition": condition, "n_residual_axes": n_residual_axes}
    return prepared.store(
        "cca",
        name,
        params={**params, "missing": missing, "permutations": permutations, "seed": seed},
        divisor=1,
        **model.result(fit, samples, ("CCA", "CA"), variables, chance),
    )


def dbrda(
    data: Any,
    formula: Any,
    *,
    distance: Any = None,
    condition: Any = None,
    correction: principal_coordinates.Correction = None,
    n_residual_axes: int | None = None,
    missing: Literal["raise", "drop"] = "raise",
    assay: str | None = None,
    transform: TransformSpec = None,
    features: Any = None,
    name: str | None = None,
) -> Ordination:
    """Distance-based redundancy analysis, in McArdle and Anderson's form.

    ``data``, ``distance`` and ``correction`` are as for ``od.pcoa``, and the other options as for
    ``od.rda``.

    Returns
    -------
    Ordination
        With axes ``dbRDA1``, ... and then ``PCo1``, ..., whose eigenvalues are sums of squares.
        Negative eigenvalues have no axes, but count in r2 and in the total.

    Examples
    --------
    >>> round(od.dbrda(od.datasets.dune(), "Management").r2, 4)
    0.3416
    """
    options = {"assay": assay, "transform": transform, "features": features}
    formulas = {"formula": formula, "condition": condition}
    check_size = principal_coordinates.size_check(correction)
    source = complete_distances(data, distance, missing, formulas, check_size=check_size, **options)
    samples = source.distances.samples
    model = Model.read(samples, formula, condition)
    products, constant = principal_coordinates.inner_products(source.distances, correction)
    count = _residual_count(n_residual_axes)
    fit, negative = constrain_products(products, model.directions, model.n_conditions, count)
    if fit.inertia.sum() > fit.total * (1 + _ROUNDING):
        warn(
            "The model explains more than the total, since the distances are far from Euclidean. "
            "Pass correction='lingoes', or use a Euclidean distance such as 'hellinger'."
        )
    fit = fit.flipped(axis_signs(fit.scores, samples.index))
    variables = {"negative_eigenvalues": ("negative_axis", negative)}
    params = {"formula": formula, "condition": condition, "correction": correction}
    return source.store(
        "dbrda",
        name,
        params={**params, "n_residual_axes": n_residual_axes, "missing": missing},
        divisor=1,
        constant=constant,
        **model.result(fit, samples, ("dbRDA", "PCo"), variables),
    )


def project(ordination: Ordination, new: Any) -> pd.DataFrame:
    """The observed scores of new samples. Residual axes need their constraints too."""
    if ordination.method == "rda":
        table, fit = prepare_new(ordination, new), ordination.dataset
        placed = place(
            table.values, *(fit[it].to_numpy() for it in ("center", "scale", "loadings"))
        )
        positions = pd.DataFrame(placed, table.sample_ids.rename("sample"), ordination.axes)
    else:
        unconstrained = correspondence if ordination.method == "cca" else principal_coordinates
        positions = unconstrained.project(ordination, new)
    return less_predicted(ordination, positions, new)


def variances(values: Matrix, scale: bool) -> WeightedTable:
    """The table whose inertia is variance."""
    n_samples = values.shape[0]
    return weighted_table(values, np.full(n_samples, 1 / max(n_samples - 1, 1)), scale=scale)


def checked_variances(labelled: Labelled, scale: bool) -> WeightedTable:
    """The same, with PCA's refusal of a constant table and its warning of constant features."""
    table = variances(labelled.values, scale)
    most_axes = int(np.count_nonzero(table.column_inertia))
    check_fit(table, most_axes, None, labelled.feature_ids, scale)
    return table


def _constrain(
    table: WeightedTable, model: Model, n_residual_axes: int | None
) -> tuple[Fit, dict[str, Any]]:
    conditions, count = slice(model.n_conditions), _residual_count(n_residual_axes)
    fit, loadings, effects = constrain_table(table, model.directions, model.n_conditions, count)
    variables = correspondence.table_variables(table, loadings)
    if model.n_conditions:
        variables["condition_design"] = (("sample", "condition"), model.conditions)
        variables["condition_effects"] = (("feature", "condition"), effects[:, conditions])
    return fit, variables


def _residual_count(asked: int | None) -> int:
    return MOST_AXES if asked is None else check_count("n_residual_axes", asked)
