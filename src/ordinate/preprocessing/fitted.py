"""Repeating a fit's preparation: on new samples, or to go back to the table that it analysed."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from anndata import AnnData

from ordinate._base.messages import counted, listing
from ordinate._base.typing import Array
from ordinate.core.arguments import NewSamples
from ordinate.core.experiment import OrdinationExperiment, as_experiment
from ordinate.core.ingest.tables import as_table
from ordinate.core.labels.ids import locate
from ordinate.core.ordination import Ordination
from ordinate.core.provenance.fingerprint import fitted_keys
from ordinate.core.storage.state import read_state
from ordinate.numerics.tables.blocks import map_values, rewrite_rows, take
from ordinate.numerics.tables.statistics import product, row_totals
from ordinate.preprocessing.checks import Table, labelled, require_finite
from ordinate.preprocessing.fill import REMEDY, feature_means, filled, report_filling
from ordinate.preprocessing.pipeline import screened_fingerprints
from ordinate.preprocessing.transforms.apply import Fitted, repeat_transform


def prepare_new(ordination: Ordination, new: NewSamples, *, check: bool = True) -> Table:
    """New samples after the fit's assay, transform and features, in the fit's order of features.

    Without ``check``, the caller deals with values that are not finite.

    Examples
    --------
    >>> dune = od.datasets.dune()
    >>> pca = od.pca(dune[:15], transform="hellinger", features=8)
    >>> od.extend.prepare_new(pca, dune[15:]).values.shape
    (5, 8)
    """
    table, needed = _given(ordination, new, "Projection")
    lacking = needed[~needed.isin(table.feature_ids)]
    if "fill" in ordination.dataset.attrs and 0 < len(lacking) < len(needed):
        table = _filled_and_transformed(ordination, table, needed, lacking)
    else:
        remedy = REMEDY if len(lacking) < len(needed) else ""
        table = _transformed(ordination, _with_features(table, needed, "the new samples", remedy))
    if check:
        require_finite(table)
    _require_same_depth(ordination, table)
    return table


def fitted_table(ordination: Ordination, purpose: str, *, allow_subset: bool = False) -> Table:
    """The table that a result was fitted to, or a refusal if it is no longer there.

    With ``allow_subset``, it is the rows of the samples that are left.
    """
    if not allow_subset:
        ordination.require_whole(purpose)
    experiment, dataset = ordination.experiment, ordination.dataset
    refusal = f"{purpose} goes back to the data of {ordination.name!r}, which has changed since"
    if "assay" in dataset.attrs and dataset.attrs["assay"] not in experiment.assays:
        raise ValueError(f"{refusal}: the assay {dataset.attrs['assay']!r} is gone. Refit it.")
    ids = dataset.indexes["sample"]
    table = _own_table(ordination, purpose)
    then = dataset["checksums"].to_numpy()
    if dataset.attrs.get("exact_checksums"):
        changed = screened_fingerprints(table, fitted_keys(dataset, table.feature_ids)) != then
        table = table if changed.any() else _transformed(ordination, table)
    else:
        table = _transformed(ordination, table)
        changed = _differs_from_rounded_checksums(
            table, fitted_keys(dataset, table.feature_ids), then
        )
    if changed.any():
        raise ValueError(f"{refusal}, in {listing(ids[changed])}. Refit it.")
    return table


def _own_table(ordination: Ordination, purpose: str) -> Table:
    """The fitted samples as they are now, before the transform."""
    ids = ordination.dataset.indexes["sample"]
    table = _with_features(*_given(ordination, ordination.experiment, purpose), "the experiment")
    rows = locate(ids, table.sample_ids, "sample", "the experiment", "Refit it.")
    return Table(take(table.values, rows, None), ids, table.feature_ids)


def _filled_and_transformed(
    ordination: Ordination, table: Table, needed: pd.Index, lacking: pd.Index
) -> Table:
    """Means go in before a transform, which may need whole samples, and again after it.

    The log of a mean is not the mean of the logs, and would push every sample one way.
    """
    attrs = ordination.dataset.attrs
    report_filling(lacking, needed, attrs["fill"])
    if attrs["fill"] != "mean":
        return _transformed(ordination, filled(table, pd.Series(attrs["fill"], lacking), needed))
    purpose, weights = "Filling with the fit's means", ordination.weights.to_numpy()
    fitted = fitted_table(ordination, purpose)
    if attrs["transform"]:
        means = feature_means(_own_table(ordination, purpose), lacking, weights)
        table = _transformed(ordination, filled(table, means, needed))
    return filled(table, feature_means(fitted, lacking, weights), fitted.feature_ids)


def _given(ordination: Ordination, data: NewSamples, purpose: str) -> tuple[Table, pd.Index]:
    """The fit's assay of some data, and the features that the fit or its transform saw."""
    dataset = ordination.dataset
    if "assay" not in dataset.attrs:
        origin = "by scanpy" if "fitted_by" in dataset.attrs else "to ready-made distances"
        raise ValueError(
            f"{purpose} needs the table behind {ordination.name!r}, which was fitted {origin}. "
            "Refit it on the table."
        )
    ordination.require_whole(purpose, ("feature", "assay_feature"))
    needed = dataset.indexes["assay_feature" if dataset.attrs["transform"] else "feature"]
    if isinstance(data, OrdinationExperiment | AnnData):
        experiment = as_experiment(data)
        return labelled(experiment, _matching_assay(experiment, ordination)), needed
    return _bare_table(data, ordination, needed), needed


def _with_features(table: Table, needed: pd.Index, source: str, remedy: str = "") -> Table:
    columns = locate(needed, table.feature_ids, "feature", source, remedy)
    return Table(take(table.values, None, columns), table.sample_ids, needed)


def _transformed(ordination: Ordination, table: Table) -> Table:
    """After the fit's transform, with the features that it kept."""
    dataset = ordination.dataset
    if not (steps := dataset.attrs["transform"]):
        return table
    values, kept = (
        repeat_transform(table, steps, _fitted_parts(dataset)),
        dataset.indexes["feature"],
    )
    return Table(take(values, None, table.feature_ids.get_indexer(kept)), table.sample_ids, kept)


def _matching_assay(experiment: OrdinationExperiment, ordination: Ordination) -> str:
    """The assay of the fit's name. First assays stand for each other, whatever their names."""
    assay, names = ordination.dataset.attrs["assay"], list(experiment.assays)
    if assay in names:
        return assay
    if names and assay == read_state(ordination.experiment.adata).first_assay:
        return names[0]
    raise ValueError(
        f"{ordination.name!r} was fitted to the assay {assay!r}, but the new samples have "
        f"only {listing(names)}. Give them that assay too."
    )


def _bare_table(data: NewSamples, ordination: Ordination, needed: pd.Index) -> Table:
    """Labels say which side has the features. Without any, it has the needed ones or them all."""
    table = as_table(data.to_frame().T if isinstance(data, pd.Series) else data)

    def has_features(side: pd.DataFrame | None) -> bool:
        enough = any if "fill" in ordination.dataset.attrs else all
        return side is not None and enough(needed.isin(side.index))

    features = None
    if table.columns is None:
        width, every = table.values.shape[1], ordination.experiment.features.index
        if width not in (len(needed), len(every)):
            raise ValueError(
                f"The new samples have {counted(width, 'feature')} and no ids to match them by, "
                f"and {ordination.name!r} needs {len(needed):,}. Pass a labelled table."
            )
        features = pd.DataFrame(index=needed if width == len(needed) else every)
    elif has_features(table.rows) and not has_features(table.columns):
        table = table.transposed
    return labelled(OrdinationExperiment(table, None, features, rows="samples", copy=False), "X")


def _fitted_parts(dataset: xr.Dataset) -> Fitted:
    fitted: Fitted = [{} for _ in dataset.attrs["transform"]]
    for variable, values in dataset.data_vars.items():
        step, _, key = str(variable).partition("_")
        if step.startswith("transform"):
            fitted[int(step.removeprefix("transform"))][key] = values.to_numpy()[()]
    return fitted


def _differs_from_rounded_checksums(table: Table, keys: Array, then: Array) -> Array:
    """Version 0.1.0 kept a weighted sum of each sample's transformed values, with NaN as 0."""
    weights = 1 + keys / 2.0**64
    if not np.isfinite(now := product(table.values, weights)).all():
        require_finite(table, allow_missing=True)
        now = product(rewrite_rows(partial(map_values, np.nan_to_num), table.values), weights)
    return np.abs(now - then) > 1e-11 * np.abs(then).max()


def _require_same_depth(ordination: Ordination, table: Table) -> None:
    """Rarefying is no part of a fit, so nothing repeats it. A transform may even depths out."""
    attrs, assay, depth = ordination.dataset.attrs, None, 0
    for step in ordination.experiment.history:
        given = step.arguments
        if step.call == "rarefy":
            assay, depth = given["assay"], given["depth"]
        elif step.call == "rename":
            assay = given.get("assays", {}).get(assay, assay)
        elif step.call == "merge_samples" and given["how"] == "sum":
            assay = None
    if attrs["assay"] != assay or attrs["transform"]:
        return
    if (deeper := table.sample_ids[row_totals(table.values) > depth + 0.5]).size:
        raise ValueError(
            f"{ordination.name!r} was fitted to samples rarefied to {depth:,} counts, and these "
            f"are deeper: {listing(deeper)}. Rarefy them alike, with od.rarefy."
        )
