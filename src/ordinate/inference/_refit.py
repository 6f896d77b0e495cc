"""From a fitted PCA back to what went into it, so that it can be fitted again."""

from __future__ import annotations

from typing import Any

import numpy as np

from ordinate.core.display import method_title, transform_title
from ordinate.core.ordination import Ordination
from ordinate.core.provenance.history import Step, recordable
from ordinate.core.provenance.inputs import TestedInput
from ordinate.inference._results import About
from ordinate.numerics.stats.axes import PcaProblem
from ordinate.numerics.tables.blocks import by_rows, load
from ordinate.preprocessing.pipeline import fitted_table

_FEWEST_SAMPLES = 3
_CONSTRAINED = "Test its axes with od.anova(ordination, by='axis')."
_INSTEAD = {
    "nmds": "od.plot.scree shows its stress by number of axes, and .repeats how often it recurred.",
    "pcoa": "Read od.plot.scree, or use a PCA after transform='hellinger' or 'clr'.",
    "ca": "Read od.plot.scree, or use a PCA after transform='hellinger'.",
    "sparse_pca": "Run it on a plain PCA of the same table.",
}


def recipe_of(ordination: Ordination, caller: str) -> PcaProblem:
    """The table and options of a PCA, or a refusal of any other result."""
    if ordination.method != "pca":
        raise ValueError(
            f"{caller} works on a PCA, and {ordination.name!r} was fitted by "
            f"{method_title(ordination.method)}. {_INSTEAD.get(ordination.method, _CONSTRAINED)}"
        )
    values = by_rows(load(fitted_table(ordination, caller).values))
    dataset, params = ordination.dataset, ordination.params
    shares = ordination.weights.to_numpy()
    counted = np.flatnonzero(shares)
    if len(counted) < _FEWEST_SAMPLES:
        raise ValueError(f"{caller} needs at least {_FEWEST_SAMPLES} samples, not {len(counted)}.")
    rows: Any = slice(None) if shares.all() else counted
    optional = {
        key: dataset[key].to_numpy() if key in dataset else None
        for key in ("feature_weights", "condition_design")
    }
    design = optional["condition_design"]
    return PcaProblem(
        values if shares.all() else values[rows],
        shares[rows] * len(counted) / dataset.attrs["divisor"],
        params["center"],
        params["scale"],
        optional["feature_weights"],
        None if design is None else design[rows],
        dataset.attrs.get("imputed_rank"),
    )


def about(
    ordination: Ordination, title: str, call: Step, facts: dict[str, str], notes: list[str]
) -> About:
    """The heading of a result that describes an ordination's axes."""
    attrs = ordination.dataset.attrs
    source = {"ordination": ordination.name, "assay": attrs["assay"]}
    shown = {**source, "transform": transform_title(attrs["transform"]), **facts}
    details = recordable({**source, "transform": attrs["transform"]})
    step = Step(call.call, recordable(call.arguments), details)
    return About(title, shown, tuple(notes), step, (TestedInput.of_ordination(ordination),))
