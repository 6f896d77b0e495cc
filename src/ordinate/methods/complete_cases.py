"""The part of a table, or of distances, whose samples have every column of some formulas."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordinate.core.assembly import take
from ordinate.core.formulas import complete_samples
from ordinate.core.messages import counted, listing, log
from ordinate.distances.computing import measure
from ordinate.distances.sources import Source
from ordinate.numerics.blocks import Array
from ordinate.preprocessing.checks import Labelled
from ordinate.preprocessing.preparation import Prepared


def complete_table(prepared: Prepared, missing: str, **formulas: Any) -> Prepared:
    """The table of the samples that have every column of the formulas."""
    kept = _complete(prepared.experiment.samples, missing, formulas)
    return prepared if kept.all() else _rows_of(prepared, kept)


def complete_distances(source: Source, missing: str, **formulas: Any) -> Source:
    """The distances among the samples that have every column of the formulas."""
    kept = _complete(source.distances.samples, missing, formulas)
    if kept.all():
        return source
    samples = source.distances.samples[kept]
    if source.prepared is None:
        return replace(source, distances=source.distances.aligned_to(samples))
    # Some metrics depend on all the samples, and a test of the fit will see only these.
    prepared = _rows_of(source.prepared, kept)
    distances = measure(prepared.table, source.asked, samples, prepared.params)
    return replace(source, distances=distances, prepared=prepared)


def samples_of(prepared: Prepared) -> pd.DataFrame:
    """The metadata of a table's samples."""
    every, ids = prepared.experiment.samples, prepared.table.sample_ids
    return every if len(every) == len(ids) else every.loc[ids]


def _complete(samples: pd.DataFrame, missing: str, formulas: dict[str, Any]) -> Array:
    kept = complete_samples(samples, missing, **formulas)
    if (dropped := samples.index[~kept]).size:
        log.info("Left out %s: %s.", counted(dropped.size, "incomplete sample"), listing(dropped))
    return kept


def _rows_of(prepared: Prepared, kept: Array) -> Prepared:
    values, sample_ids, feature_ids = prepared.table
    table = Labelled(take(values, np.flatnonzero(kept), None), sample_ids[kept], feature_ids)
    return replace(prepared, table=table).checked()
