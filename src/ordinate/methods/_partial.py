"""Looking past a condition in a PCA: taking its effects out of the table and of new samples."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pandas as pd

from ordinate._base.messages import counted, listing
from ordinate._base.typing import Array
from ordinate.core.ordination import Ordination
from ordinate.design.matrix import Design, apply_coding
from ordinate.numerics.linalg.qr import orthonormal_basis
from ordinate.numerics.linalg.weighted_table import WeightedTable
from ordinate.preprocessing.pipeline import new_metadata

Stored = dict[str, Any]


def remove_condition(
    table: WeightedTable, design: Design
) -> tuple[WeightedTable, Stored, Stored, Stored]:
    """What the design leaves, and the variables, labels and attributes that say what it took."""
    mass = table.row_weights.sum()
    basis = orthonormal_basis(design.blocks, table.row_weights / mass)
    kept = np.flatnonzero(~basis.aliased)
    centred = design.matrix[:, kept] - basis.means[kept]
    table = table.without(centred)
    if table.whole and not table.total:
        raise ValueError(
            f"condition= explains all of the table, with {counted(kept.size, 'column')} for "
            f"{counted(int(np.count_nonzero(table.row_weights)), 'sample')}. Look for ids among "
            f"its terms: {listing(term.name for term in design.terms)}."
        )
    effects = basis.coefficients(table.effects.T)[kept].T / np.sqrt(mass)
    variables = {
        "condition_design": (("sample", "condition"), centred),
        "condition_effects": (("feature", "condition"), effects),
        "condition_means": ("condition", basis.means[kept]),
        "condition_columns": ("condition", kept),
    }
    attrs = {
        "coding": json.dumps(design.coding),
        "condition_r2": 1 - table.total / (table.whole or 1),
    }
    return table, variables, {"condition": [design.names[column] for column in kept]}, attrs


def condition_scores(ordination: Ordination, new: Any, ids: pd.Index) -> Array:
    """Where their conditions alone would put new samples."""
    fit = {key: values.to_numpy() for key, values in ordination.dataset.items()}
    coding = json.loads(ordination.dataset.attrs["coding"])
    samples = new_metadata(ordination, new, ids, [it["column"] for term in coding for it in term])
    centred = apply_coding(coding, samples)[:, fit["condition_columns"]] - fit["condition_means"]
    return centred @ (fit["condition_effects"].T @ fit["loadings"])
