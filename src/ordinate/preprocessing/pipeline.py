"""From a method's ``assay=``, ``transform=`` and ``features=`` to the table that it analyses."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from anndata import AnnData

from ordinate._base.messages import check_count, counted, listing
from ordinate._base.typing import Array
from ordinate.core import metadata, results
from ordinate.core.experiment import OrdinationExperiment, as_experiment
from ordinate.core.ids import as_text, choose, locate
from ordinate.core.ingest.tables import as_table
from ordinate.core.ordination import Ordination
from ordinate.core.provenance.fingerprint import id_keys, storable
from ordinate.core.provenance.inputs import TestedInput
from ordinate.core.storage.state import read_state
from ordinate.numerics.linalg.moments import ColumnMoments
from ordinate.numerics.tables.blocks import map_values, rewrite_rows, take
from ordinate.numerics.tables.hashing import RowHasher
from ordinate.numerics.tables.statistics import product, table_stats
from ordinate.preprocessing.checks import Table, labelled, require_finite
from ordinate.preprocessing.filter import most_variable_columns
from ordinate.preprocessing.mixed_types import category_types
from ordinate.preprocessing.transforms.apply import (
    Fitted,
    Steps,
    TransformSpec,
    fit_transform,
    parse,
    repeat_transform,
)

Keep: TypeAlias = Callable[[pd.DataFrame], Array]  # from sample metadata to a mask


@dataclass(frozen=True)
class TableInput:
    """A table ready for a method, with what a result must keep to prepare others alike."""

    experiment: OrdinationExperiment
    table: Table
    params: dict[str, Any]  # assay, transform and features, as asked for
    steps: Steps
    fitted: Fitted
    # Of the assay's own values, since a transform rounds differently from one machine to the next.
    fingerprints: Array | None  # None until the table has been read
    unused: Collection[str] = ()  # the columns of a DataFrame that play no part

    @property
    def samples(self) -> pd.DataFrame:
        """The metadata of the table's samples."""
        every, ids = self.experiment.samples, self.table.sample_ids
        return every if len(every) == len(ids) else every.loc[ids]

    @property
    def left_out(self) -> str:
        """What a result must say that it does not cover, if anything."""
        return left_out(self.experiment, self.table.sample_ids, self.unused)

    @property
    def features(self) -> pd.DataFrame:
        """The metadata of the table's features."""
        every = self.experiment.features
        return (
            every
            if len(every) == len(self.table.feature_ids)
            else every.loc[self.table.feature_ids]
        )

    @property
    def hasher(self) -> RowHasher | None:
        """What a method's own first pass must apply, for ``surveyed``."""
        return _hasher(self.table) if self.fingerprints is None else None

    def surveyed(self, survey: ColumnMoments, *, allow_missing: bool = False) -> TableInput:
        """``checked``, without a pass of its own unless some value is not finite."""
        if not np.isfinite(survey.squares).all():
            require_finite(self.table, allow_missing=allow_missing)
        return (
            self if survey.hashes is None else replace(self, fingerprints=storable(survey.hashes))
        )

    def checked(self, *, allow_missing: bool = False) -> TableInput:
        """Refuse values that are not finite."""
        fingerprints = _screened(self.table) if self.fingerprints is None else self.fingerprints
        require_finite(self.table, allow_missing=allow_missing)
        return replace(self, fingerprints=fingerprints)

    def as_input(self, **options: Any) -> TestedInput:
        """What a test records of the table. ``options`` say how it was then measured."""
        n_samples, n_features = self.experiment.shape
        has_all_features = self.steps or len(self.table.feature_ids) == n_features
        is_whole = has_all_features and len(self.table.sample_ids) == n_samples
        known = self.fingerprints if is_whole else None
        return TestedInput.of_table(self.experiment, options | self.params, known)

    def store(
        self,
        method: str,
        name: str | None,
        *,
        variables: dict[str, Any],
        coords: dict[str, Any],
        params: dict[str, Any],
        **attrs: Any,
    ) -> Ordination:
        """``results.store``, adding how the table was prepared."""
        variables = {**variables, "checksums": ("sample", self.fingerprints)}
        coords = {"feature": self.table.feature_ids, **coords}
        if self.left_out:
            attrs["left_out"] = self.left_out
        if self.steps:
            # A transform sees every feature, so repeating it needs them all.
            coords["assay_feature"] = self.experiment.features.index
        for number, parts in enumerate(self.fitted):
            for key, part in parts.items():
                variables[f"transform{number}_{key}"] = (("assay_feature",) * np.ndim(part), part)
        return results.store(
            self.experiment,
            method,
            name,
            variables=variables,
            coords=coords,
            params={**params, **self.params},
            assay=self.params["assay"],
            transform=self.steps,
            exact_checksums=True,
            **attrs,
        )


def prepare(data: Any, *, allow_missing: bool = False, **options: Any) -> TableInput:
    """``prepare_unchecked``, and a refusal of values that are not finite."""
    return prepare_unchecked(data, **options).checked(allow_missing=allow_missing)


def prepare_unchecked(
    data: Any,
    *,
    assay: str | None,
    transform: TransformSpec,
    features: Any,
    keep: Keep | None = None,
    metadata: Collection[str] = (),
    allow_categories: bool = False,
) -> TableInput:
    """Look the assay up, keep some samples, transform all its features and keep those asked for.

    ``metadata`` names the columns of a DataFrame that the call uses as such. The values are not
    checked, for a method whose own first pass gives what ``TableInput.surveyed`` needs.
    """
    experiment = as_experiment(data)
    assay = experiment.assays.resolve(assay)
    table = labelled(experiment, assay)
    if keep is not None and not (rows := keep(experiment.samples)).all():
        values = take(table.values, np.flatnonzero(rows), None)
        table = Table(values, table.sample_ids[rows], table.feature_ids)
    if parse(transform) or isinstance(features, Integral):
        _refuse_categories(experiment, table, "be transformed or ranked by variance")
    fingerprints = _screened(table) if parse(transform) else None
    values, steps, fitted = fit_transform(table, parse(transform))
    table = table._replace(values=values)
    if features is not None:
        kept = _chosen_features(features, table, experiment.features, steps)
        table = Table(take(table.values, None, kept), table.sample_ids, table.feature_ids[kept])
        features = features if isinstance(features, str | Integral) else table.feature_ids
    if not allow_categories:
        _refuse_categories(experiment, table, "enter anything but distance='gower'")
    params = {"assay": assay, "transform": transform, "features": features}
    unused = unused_columns(data, experiment, metadata)
    return TableInput(
        experiment, table, params, steps, fitted, fingerprints if steps else None, unused
    )


def unused_columns(
    data: Any, experiment: OrdinationExperiment, metadata: Collection[str]
) -> list[str]:
    """The columns of a DataFrame that became annotations, and that the call does not name."""
    if not isinstance(data, pd.DataFrame):
        return []
    annotations = [*experiment.samples, *experiment.features]
    return [
        name
        for name in annotations
        if name not in metadata
        and name not in experiment.features.index
        and name in map(str, data.columns)
    ]


def left_out(experiment: OrdinationExperiment, ids: pd.Index, unused: Collection[str] = ()) -> str:
    """The samples that are not among ``ids``, and the unused columns, in words."""
    parts, every = [], experiment.samples.index
    if len(every) > len(ids):
        dropped = every[~every.isin(ids)]
        parts.append(f"{counted(dropped.size, 'sample')} with missing values: {listing(dropped)}")
    if unused:
        parts.append(f"{counted(len(unused), 'column')} without numbers: {listing(unused)}")
    return "; ".join(parts)


def _refuse_categories(experiment: OrdinationExperiment, table: Table, what: str) -> None:
    if types := category_types(experiment.features, table.feature_ids):
        raise ValueError(
            f"The features {listing(types)} are not numbers, so they cannot {what}. Leave them "
            "out of the table, or prepare its numeric columns beforehand."
        )


def prepare_new(ordination: Ordination, new: Any) -> Table:
    """New samples after the fit's assay, transform and features, in the fit's order of features."""
    table = prepare_alike(ordination, new, "Projection")
    require_finite(table)
    return table


def new_metadata(
    ordination: Ordination, new: Any, ids: pd.Index, needed: list[str]
) -> pd.DataFrame:
    """What metadata new samples bring, which must include the columns that a fit looks past."""
    samples = pd.DataFrame(index=ids)
    if isinstance(new, OrdinationExperiment | AnnData):
        samples = as_experiment(new).samples
    elif isinstance(new, pd.DataFrame):
        samples = new.set_axis(as_text(new.index))
    if absent := [name for name in dict.fromkeys(needed) if name not in map(str, samples.columns)]:
        raise ValueError(
            f"{ordination.name!r} looks past {listing(absent)}, so the new samples need that "
            "metadata too. Pass them as an experiment that has it."
        )
    return samples.reindex(ids)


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
    table = _untransformed(ordination, experiment, purpose, "the experiment")
    rows = locate(ids, table.sample_ids, "sample", "the experiment", "Refit it.")
    table = Table(take(table.values, rows, None), ids, table.feature_ids)
    then = dataset["checksums"].to_numpy()
    if dataset.attrs.get("exact_checksums"):
        changed = _screened(table) != then
        table = table if changed.any() else _transformed(ordination, table)
    else:
        table = _transformed(ordination, table)
        changed = _differs_from_rounded_checksums(table, then)
    if changed.any():
        raise ValueError(f"{refusal}, in {listing(ids[changed])}. Refit it.")
    return table


def prepare_alike(ordination: Ordination, data: Any, purpose: str) -> Table:
    """As ``prepare_new``, without checking that the values are finite."""
    return _transformed(ordination, _untransformed(ordination, data, purpose, "the new samples"))


def _untransformed(ordination: Ordination, data: Any, purpose: str, source: str) -> Table:
    """The fit's assay of some data, with the features that the fit or its transform saw."""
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
        table = labelled(experiment, _matching_assay(experiment, ordination))
    else:
        table = _bare_table(data, ordination, needed)
    columns = locate(needed, table.feature_ids, "feature", source)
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


def _bare_table(data: Any, ordination: Ordination, needed: pd.Index) -> Table:
    """Labels say which side has the features. Without any, it has the needed ones or them all."""
    table = as_table(data.to_frame().T if isinstance(data, pd.Series) else data)

    def has_features(side: pd.DataFrame | None) -> bool:
        return side is not None and bool(needed.isin(side.index).all())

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


def _chosen_features(features: Any, table: Table, every: pd.DataFrame, steps: Steps) -> Array:
    if isinstance(features, Integral):
        return most_variable_columns(table, check_count("features", features), steps)
    if isinstance(features, str):
        name, features = features, metadata.column(every, features, "feature")
        if pd.api.types.infer_dtype(features) != "boolean":
            raise ValueError(f"features= names the column {name!r}, which is not boolean.")
    kept = np.sort(choose(features, every.index, "feature"))
    if not kept.size:
        raise ValueError(f"features= keeps none of the {counted(len(every), 'feature')}.")
    return kept


def _hasher(table: Table) -> RowHasher:
    return RowHasher(id_keys(table.feature_ids), len(table.sample_ids))


def _screened(table: Table) -> Array:
    """The table's ``sample_fingerprints``, from the pass that its checks need anyway."""
    table.stats = table_stats(table.values, _hasher(table))
    return storable(np.asarray(table.stats.row_hashes))


def _differs_from_rounded_checksums(table: Table, then: Array) -> Array:
    """Version 0.1.0 kept a weighted sum of each sample's transformed values, with NaN as 0."""
    weights = 1 + id_keys(table.feature_ids) / 2.0**64
    if not np.isfinite(now := product(table.values, weights)).all():
        require_finite(table, allow_missing=True)
        now = product(rewrite_rows(partial(map_values, np.nan_to_num), table.values), weights)
    return np.abs(now - then) > 1e-11 * np.abs(then).max()
