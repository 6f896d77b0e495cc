"""What RDA, CCA and db-RDA share."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordinate._base.messages import check_count
from ordinate._base.typing import Matrix
from ordinate.core.ordination import Ordination
from ordinate.methods import ca, pcoa
from ordinate.methods._model import Model, residualise
from ordinate.methods.pca import check_fit
from ordinate.numerics.linalg.constrained import ConstrainedFit, constrain_table
from ordinate.numerics.linalg.svd import MOST_AXES
from ordinate.numerics.linalg.weighted_table import WeightedTable, place, weighted_table
from ordinate.preprocessing.checks import Table
from ordinate.preprocessing.pipeline import prepare_new

PHRASES = {
    "formula": "constrained by {}",
    "condition": "after removing the effects of {}",
    "n_residual_axes": "keeping {} residual axes",
}


def project(ordination: Ordination, new: Any) -> pd.DataFrame:
    """The observed scores of new samples. Residual axes need their constraints too."""
    if ordination.method == "rda":
        table, fit = prepare_new(ordination, new), ordination.dataset
        placed = place(
            table.values, *(fit[it].to_numpy() for it in ("center", "scale", "loadings"))
        )
        positions = pd.DataFrame(placed, table.sample_ids.rename("sample"), ordination.axes)
    else:
        unconstrained = ca if ordination.method == "cca" else pcoa
        positions = unconstrained.project(ordination, new)
    return residualise(ordination, positions, new)


def variances(values: Matrix, scale: bool) -> WeightedTable:
    """The table whose inertia is variance."""
    n_samples = values.shape[0]
    return weighted_table(values, np.full(n_samples, 1 / max(n_samples - 1, 1)), scale=scale)


def checked_variances(labelled: Table, scale: bool) -> WeightedTable:
    """The same, with PCA's refusal of a constant table and its warning of constant features."""
    table = variances(labelled.values, scale)
    most_axes = int(np.count_nonzero(table.column_inertia))
    check_fit(table, most_axes, None, labelled.feature_ids, scale)
    return table


def constrain(
    table: WeightedTable, model: Model, n_residual_axes: int | None
) -> tuple[ConstrainedFit, dict[str, Any]]:
    conditions, count = slice(model.n_conditions), residual_count(n_residual_axes)
    fit, loadings, effects = constrain_table(table, model.directions, model.n_conditions, count)
    variables = ca.table_variables(table, loadings)
    if model.n_conditions:
        variables["condition_design"] = (("sample", "condition"), model.conditions)
        variables["condition_effects"] = (("feature", "condition"), effects[:, conditions])
    return fit, variables


def residual_count(asked: int | None) -> int:
    return MOST_AXES if asked is None else check_count("n_residual_axes", asked)
