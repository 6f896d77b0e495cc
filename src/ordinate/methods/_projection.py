"""Placing new samples on a fitted map."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordinate._base.messages import listing, warn
from ordinate.core.method import METHODS
from ordinate.core.ordination import Ordination
from ordinate.numerics.tables.statistics import row_totals
from ordinate.preprocessing.pipeline import prepare_alike

_FAR_OFF = 30  # times the fitted samples' typical distance from the origin


def project(ordination: Ordination, new: Any) -> pd.DataFrame:
    """Hand over to the method that made the ordination, and check that the result makes sense."""
    if (place := METHODS[ordination.method].project) is None:
        raise ValueError(f"{ordination.traits.title} cannot place new samples. Fit them together.")
    scores = place(ordination, new)
    _require_same_depth(ordination, new)
    _warn_if_far_off(ordination, scores)
    return scores


def _require_same_depth(ordination: Ordination, new: Any) -> None:
    """Rarefying is no part of a fit, so nothing repeats it. A transform may even depths out."""
    attrs, history = ordination.dataset.attrs, ordination.experiment.history
    rarefactions = [step.arguments for step in history if step.call == "rarefy"]
    if not rarefactions or attrs.get("assay") != rarefactions[-1]["assay"] or attrs["transform"]:
        return
    depth, table = rarefactions[-1]["depth"], prepare_alike(ordination, new, "Projection")
    if (deeper := table.sample_ids[row_totals(table.values) > depth + 0.5]).size:
        raise ValueError(
            f"{ordination.name!r} was fitted to samples rarefied to {depth:,} counts, and these "
            f"are deeper: {listing(deeper)}. Rarefy them alike, with od.rarefy."
        )


def _warn_if_far_off(ordination: Ordination, scores: pd.DataFrame) -> None:
    if "score_moments" not in (dataset := ordination.dataset):
        return
    lengths = np.sqrt(np.nansum(scores.to_numpy() ** 2, axis=1))
    if np.median(lengths) > _FAR_OFF * np.sqrt(dataset["score_moments"].to_numpy().sum()):
        warn(
            "The new samples lie far outside the map. Check that they are in the units of the "
            f"assay {dataset.attrs.get('assay')!r} that {ordination.name!r} was fitted to."
        )
