"""Distance-based redundancy analysis."""

from __future__ import annotations

from typing import Any, Literal

from ordinate._base.messages import warn
from ordinate.core.method import Method
from ordinate.core.ordination import Ordination
from ordinate.methods import pcoa
from ordinate.methods._complete_cases import complete_distances
from ordinate.methods._constrained import PHRASES, project, residual_count
from ordinate.methods._model import Model
from ordinate.numerics.linalg.constrained import constrain_products
from ordinate.numerics.linalg.signs import axis_signs
from ordinate.preprocessing.transforms.apply import TransformSpec

_ROUNDING = 1e-10


def dbrda(
    data: Any,
    formula: Any,
    *,
    distance: Any = None,
    condition: Any = None,
    correction: pcoa.Correction = None,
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
    check_size = pcoa.size_check(correction)
    source = complete_distances(data, distance, missing, formulas, check_size=check_size, **options)
    samples = source.distances.samples
    model = Model.read(samples, formula, condition)
    products, constant = pcoa.inner_products(source.distances, correction)
    count = residual_count(n_residual_axes)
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


DBRDA = Method(
    name="dbrda",
    title="db-RDA",
    full_name="distance-based redundancy analysis",
    citation="McArdle and Anderson (2001)",
    fit=dbrda,
    project=project,
    analyses="distances",
    eigenvalues="sum of squares",
    features="points",
    is_constrained=True,
    phrases={**PHRASES, "correction": pcoa.CORRECTION_PHRASES},
)
