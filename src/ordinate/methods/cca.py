"""Constrained (canonical) correspondence analysis."""

from __future__ import annotations

from typing import Any, Literal

from ordinate.core.method import Method
from ordinate.core.ordination import Ordination
from ordinate.methods import ca
from ordinate.methods._complete_cases import complete_table
from ordinate.methods._constrained import PHRASES, constrain, project
from ordinate.methods._model import Model, expected_r2
from ordinate.numerics.stats.inertia import Inertia
from ordinate.preprocessing.transforms.apply import TransformSpec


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
    prepared = ca.as_counts(prepared)
    samples, table = prepared.samples, ca.profiles(prepared.table)
    model = Model.read(samples, formula, condition, table.row_weights)
    fit, variables = constrain(table, model, n_residual_axes)
    models = [model.conditions, model.directions]
    # As in vegan, the samples keep their weights only if there are no conditions.
    chance = expected_r2(
        Inertia.of_table(table), models, permutations, seed, not model.n_conditions
    )
    params = {"formula": formula, "condition": condition, "n_residual_axes": n_residual_axes}
    return prepared.store(
        "cca",
        name,
        params={**params, "missing": missing, "permutations": permutations, "seed": seed},
        divisor=1,
        **model.result(fit, samples, ("CCA", "CA"), variables, chance),
    )


CCA = Method(
    name="cca",
    title="CCA",
    full_name="canonical correspondence analysis",
    citation="ter Braak (1986)",
    fit=cca,
    project=project,
    eigenvalues="inertia",
    features="points",
    has_loadings=True,
    is_constrained=True,
    phrases={**PHRASES, "seed": "seed {}", "permutations": "with R² adjusted by {} permutations"},
)
