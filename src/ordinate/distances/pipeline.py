"""From a method's ``data`` and ``distance=`` to the distances that it analyses."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ordinate._base.memory import require_memory
from ordinate._base.messages import listing, unknown, warn
from ordinate._base.typing import Array
from ordinate.core import results
from ordinate.core.distances import Distances, as_distances, is_distances
from ordinate.core.experiment import OrdinationExperiment, as_experiment
from ordinate.core.ids import as_ids, locate
from ordinate.core.ordination import Ordination
from ordinate.core.provenance.inputs import TestedInput
from ordinate.distances.compute import (
    DEFAULT_METRIC,
    experiment_for,
    measure,
    measure_across,
    prepare_and_measure,
)
from ordinate.distances.record import METRICS
from ordinate.numerics.linalg.weighted_averages import feature_positions
from ordinate.numerics.tables.blocks import by_rows, load, scale_columns, scale_rows, to_dense
from ordinate.numerics.tables.statistics import summarise_columns
from ordinate.preprocessing.checks import Table, refuse_cells
from ordinate.preprocessing.mixed_types import category_types, coded_like
from ordinate.preprocessing.pipeline import Keep, TableInput, fitted_table, left_out, prepare_alike
from ordinate.preprocessing.transforms.apply import TransformSpec


@dataclass(frozen=True)
class DistanceInput:
    """Distances in the order of the experiment's samples, and the table behind them if any."""

    distances: Distances
    experiment: OrdinationExperiment
    prepared: TableInput | None
    asked: Any  # what the history records as distance=

    @property
    def left_out(self) -> str:
        """What a result must say that it does not cover, if anything."""
        if self.prepared is not None:
            return self.prepared.left_out
        return left_out(self.experiment, self.distances.ids)

    def as_input(self, data: Any) -> TestedInput:
        """What a test records of these distances, which were resolved from ``data``."""
        if isinstance(data, Ordination):
            return TestedInput.of_ordination(data)
        if self.prepared is not None:
            return self.prepared.as_input(distance=self.asked)
        whole, samples = self.distances, self.experiment.samples
        if len(whole.ids) < len(samples) and (given := _ready_made(self.experiment, self.asked)):
            whole = given.aligned_to(samples)
        return TestedInput.of_distances(whole, self.asked)

    def store(
        self,
        method: str,
        name: str | None,
        *,
        variables: dict[str, Any],
        coords: dict[str, Any],
        params: dict[str, Any],
        expand: bool = False,
        **attrs: Any,
    ) -> Ordination:
        """``results.store``, adding the metric and either the features or the distances.

        ``expand`` stretches the features' weighted averages to the variance of the scores.
        """
        params, attrs = {**params, "distance": self.asked}, dict(attrs)
        attrs["distance"] = self.distances.metric
        if categories := self.distances.params.get("categories"):
            attrs["shaped_by"] = [*attrs.get("shaped_by", []), *categories]
            attrs["categories"] = categories
        if self.left_out:
            attrs["left_out"] = self.left_out
        if self.prepared is not None:
            variables = {**_feature_variables(self.prepared, variables, expand), **variables}
            return self.prepared.store(
                method, name, variables=variables, coords=coords, params=params, **attrs
            )
        remedy = "Give the table and a metric's name, or use fewer samples."
        require_memory(16 * len(self.distances.ids) ** 2, "Keeping the distances", remedy)
        kept = {"distances": (("sample", "other_sample"), self.distances.to_square())}
        return results.store(
            self.experiment,
            method,
            name,
            variables={**variables, **kept},
            coords=coords,
            params=params,
            resolution=self.distances.resolution,
            **attrs,
        )


def resolve_distances(
    data: Any,
    distance: Any = None,
    *,
    assay: str | None = None,
    transform: TransformSpec = None,
    features: Any = None,
    check_size: Callable[[int], object] = lambda n_samples: None,
    keep: Keep | None = None,
    metadata: Collection[str] = (),
) -> DistanceInput:
    """The distances that a method's or a test's arguments mean.

    ``check_size`` can refuse the number of samples before a table's distances are worked out.
    ``keep`` and ``metadata`` are as for ``prepare``.
    """
    options = {"assay": assay, "transform": transform, "features": features}
    if isinstance(data, Ordination) or is_distances(data):
        _refuse_table_options(options)
        source = _carried_by(data)
        if distance is not None and not _is_named(source.distances, distance):
            raise ValueError(
                f"The data already has its distances ({source.distances.metric}), so distance= "
                "cannot choose others. Leave it out, or pass the table or experiment."
            )
        check_size(len(source.experiment))
        return _among_kept(source, keep)
    distance = DEFAULT_METRIC if distance is None else distance
    experiment = experiment_for(data, distance, metadata)
    check_size(len(experiment))
    if (given := _ready_made(experiment, distance)) is not None:
        _refuse_table_options(options)
        source = DistanceInput(given.aligned_to(experiment.samples), experiment, None, distance)
        return _among_kept(source, keep)
    prepared, distances = prepare_and_measure(
        data, experiment, distance, metadata, keep=keep, **options
    )
    if isinstance(distance, str) and all(value is None for value in options.values()):
        _warn_of_namesake(experiment, distance, distances)
    return DistanceInput(distances, experiment, prepared, distance)


def fitted_distances(ordination: Ordination, purpose: str) -> Distances:
    """The distances that an ordination maps, in the order of its scores."""
    from scipy.spatial.distance import squareform

    ordination.require_whole(purpose)
    dataset, samples = ordination.dataset, ordination.samples
    if "distances" in dataset:
        condensed = squareform(dataset["distances"].to_numpy(), checks=False)
        metric, resolution = dataset.attrs["distance"], dataset.attrs["resolution"]
        return Distances.from_condensed(condensed, samples, metric, {}, resolution)
    table = fitted_table(ordination, purpose)
    params = {key: ordination.params.get(key) for key in ("assay", "transform", "features")}
    if "distance" in dataset.attrs:
        types = category_types(ordination.experiment.features, table.feature_ids)
        return measure(table, ordination.params["distance"], samples, params, types)
    distances = measure(_as_decomposed(ordination, table), "euclidean", samples, params, {})
    if "sample_totals" in dataset:
        distances.metric = "chi_square"
    return distances


def distances_to_fitted(ordination: Ordination, new: Any) -> pd.DataFrame:
    """The distances of new samples (rows) to the fitted ones (columns, as in the scores).

    For a fit to ready-made distances, ``new`` holds such distances itself.
    """
    ordination.require_whole("Projection")
    ids = ordination.dataset.indexes["sample"]
    if "distances" in ordination.dataset:
        return _given_to_fitted(new, ids, ordination.name)
    fitted, features = fitted_table(ordination, "Projection"), ordination.experiment.features
    table = prepare_alike(ordination, coded_like(new, features, fitted.feature_ids), "Projection")
    types = category_types(features, fitted.feature_ids)
    values = measure_across(table, fitted, ordination.params["distance"], types)
    return pd.DataFrame(values, table.sample_ids, ids, copy=False)


def _carried_by(data: Any) -> DistanceInput:
    if isinstance(data, Ordination):
        distances = fitted_distances(data, "Using an ordination's distances")
        experiment = data.experiment
        if not experiment.samples.index.equals(distances.ids):  # the fit left some samples out
            experiment = experiment[distances.ids]
    else:
        distances = as_distances(data)
        experiment = as_experiment(distances)
    return DistanceInput(distances.aligned_to(experiment.samples), experiment, None, distances)


def _among_kept(source: DistanceInput, keep: Keep | None) -> DistanceInput:
    samples = source.distances.samples
    if keep is None or (kept := keep(samples)).all():
        return source
    return replace(source, distances=source.distances.aligned_to(samples[kept]))


def _is_named(distances: Distances, distance: Any) -> bool:
    if not isinstance(distance, str):
        return False
    return distances.metric == (METRICS[distance].name if distance in METRICS else distance)


def _ready_made(experiment: OrdinationExperiment, distance: Any) -> Distances | None:
    if isinstance(distance, tuple | list) and distance and isinstance(distance[0], str):
        return None
    if not isinstance(distance, str):
        return as_distances(distance)
    is_stored = distance in experiment.distances
    if distance in METRICS and (experiment.assays or not is_stored):
        return None
    if not is_stored:
        raise unknown("distance", distance, [*experiment.distances, *METRICS])
    return experiment.distances[distance]


def _refuse_table_options(options: dict[str, Any]) -> None:
    if given := [f"{option}=" for option, value in options.items() if value is not None]:
        raise ValueError(
            f"{' and '.join(given)} cannot change distances that are already made. Leave "
            f"{'it' if len(given) == 1 else 'them'} out, or pass the table and a metric's name."
        )


def _warn_of_namesake(experiment: OrdinationExperiment, name: str, computed: Distances) -> None:
    if name in experiment.distances and not np.allclose(
        experiment.distances[name].aligned_to(computed.samples).condensed,
        computed.condensed,
        rtol=1e-6,
        atol=0,
    ):
        warn(
            f"{name!r} names a metric, so the distances were computed from the table. They differ "
            f"from those stored under that name; to use those, pass exp.distances[{name!r}]."
        )


def _feature_variables(
    prepared: TableInput, variables: dict[str, Any], expand: bool
) -> dict[str, Any]:
    table, scores = prepared.table, variables["scores"][1]
    equal = ("sample", np.full(len(scores), 1 / len(scores)))
    weights = variables.get("sample_weights", equal)[1]
    values = table.values
    if table.stats.n_missing:
        values = to_dense(values)
        values = np.where(np.isnan(values), summarise_columns(values).mean, values)
    positions = feature_positions(values, scores, weights, expand)
    found = {"correlations": positions.correlations}
    if positions.averages is None:
        found["feature_scores"] = positions.slopes
    else:
        found["feature_averages"] = positions.averages
    types = category_types(prepared.experiment.features, table.feature_ids)
    if nominal := [name for name, kind in types.items() if kind == "nominal"]:
        for values in found.values():
            values[table.feature_ids.get_indexer(pd.Index(nominal))] = np.nan  # codes have no order
    return {key: (("feature", "axis"), values) for key, values in found.items()}


def _as_decomposed(ordination: Ordination, table: Table) -> Table:
    """The table whose Euclidean distances a linear method's axes share out."""
    arrays: dict[Any, Array] = {key: it.to_numpy() for key, it in ordination.dataset.items()}
    remedy = f"{ordination.name!r} estimated them, but distances need a complete table."
    refuse_cells(table, np.isnan, "missing value", remedy)
    values, scale = (
        by_rows(load(table.values)),
        arrays.get("scale", np.ones(len(table.feature_ids))),
    )
    values = scale_columns(values, 1 / np.where(scale > 0, scale, np.inf))
    if "sample_totals" in arrays:
        values = scale_rows(values, 1 / arrays["sample_totals"])
    if "condition_effects" in arrays:
        values = to_dense(values) - arrays["condition_design"] @ arrays["condition_effects"].T
    return table._replace(values=values)


def _given_to_fitted(new: Any, fitted: pd.Index, name: str) -> pd.DataFrame:
    remedy = (
        f"{name!r} was fitted to ready-made distances, so give the distances of the new samples: a "
        "DataFrame with a column for each fitted sample, or Distances among both."
    )
    if is_distances(new):
        new = as_distances(new).to_frame()
        new = new if new.index.isin(fitted).all() else new[~new.index.isin(fitted)]
    if isinstance(new, pd.Series):
        new = new.to_frame().T
    if not isinstance(new, pd.DataFrame):
        raise ValueError(remedy)
    columns = locate(fitted, new.columns, "sample", "the columns", remedy)
    ids, values = as_ids(new.index, "sample"), new.iloc[:, columns].to_numpy(np.float64)
    if (wrong := ids[~(np.isfinite(values) & (values >= 0)).all(axis=1)]).size:
        raise ValueError(f"Distances must be finite and at least zero. See {listing(wrong)}.")
    return pd.DataFrame(values, ids, fitted)
