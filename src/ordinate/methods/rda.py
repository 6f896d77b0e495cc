"""Redundancy analysis."""

from __future__ import annotations

from typing import Any, Literal

from ordinate.core.method import Method
from ordinate.core.ordination import Ordination
from ordinate.methods._complete_cases import complete_table
from ordinate.methods._constrained import PHRASES, checked_variances, constrain, project
from ordinate.methods._model import Model
from ordinate.preprocessing.transforms.apply import TransformSpec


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
    fit, variables = constrain(table, model, n_residual_axes)
    params = {"formula": formula, "condition": condition, "scale": scale}
    return prepared.store(
        "rda",
        name,
        params={**params, "n_residual_axes": n_residual_axes, "missing": missing},
        divisor=len(samples) - 1,
        **model.result(fit, samples, ("RDA", "PC"), variables),
    )


RDA = Method(
    name="rda",
    title="RDA",
    full_name="redundancy analysis",
    citation="Rao (1964)",
    fit=rda,
    project=project,
    eigenvalues="variance",
    features="arrows",
    has_loadings=True,
    is_constrained=True,
    phrases={**PHRASES, "scale": {True: "features scaled to unit variance"}},
)
