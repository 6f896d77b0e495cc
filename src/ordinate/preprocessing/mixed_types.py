"""Tables that mix numbers and categories, for Gower's distance.

Each category column becomes a feature that holds codes. The feature metadata says which they are
and what the codes stand for, so that a stored fit can code new samples alike.
"""

from __future__ import annotations

import json
from collections.abc import Collection

import numpy as np
import pandas as pd
from anndata import AnnData

from ordinate._base.messages import listing
from ordinate._base.typing import Array
from ordinate.core.arguments import DataOrDistances, NewSamples
from ordinate.core.experiment import OrdinationExperiment, as_experiment
from ordinate.core.labels.metadata import level_name

_TYPE, _LEVELS = "gower_type", "gower_levels"
_NUMERIC = "numeric"


def with_categories(data: DataOrDistances, metadata: Collection[str] = ()) -> OrdinationExperiment:
    """``as_experiment``, but a DataFrame's other columns are features too, except ``metadata``."""
    if not isinstance(data, pd.DataFrame) or all(it.kind in "iuf" for it in data.dtypes):
        return as_experiment(data)
    # Beside a column of numbers, every column of another type is read as an annotation.
    spare = "_" * (1 + max(len(str(name)) for name in data.columns))
    parts = as_experiment(data.assign(**{spare: np.arange(1.0, len(data) + 1)}))
    others = parts.samples.drop(columns=list(metadata), errors="ignore")
    if spare not in parts.features.index or not others.shape[1]:
        return as_experiment(data)
    described = {name: _describe(others[name]) for name in others}
    codes = {name: _codes(others[name], *described[name]) for name in others}
    table = parts.to_frame().drop(columns=spare).assign(**codes)
    table = table[[name for name in map(str, data.columns) if name in table.columns]]
    rows = [described.get(name, (_NUMERIC, "[]")) for name in table.columns]
    features = pd.DataFrame(rows, table.columns, [_TYPE, _LEVELS])
    return OrdinationExperiment(table, parts.samples, features, rows="samples", copy=False)


def category_types(features: pd.DataFrame, ids: pd.Index) -> dict[str, str]:
    """Of those features that hold codes: nominal, ordered, logical or time."""
    if _TYPE not in features:
        return {}
    types = features[_TYPE].reindex(ids).dropna()
    return {str(name): kind for name, kind in types.items() if kind != _NUMERIC}


def coded_like(new: NewSamples, features: pd.DataFrame, ids: pd.Index) -> NewSamples:
    """New samples, with the categories among these features coded as they were."""
    if not (types := category_types(features, ids)):
        return new
    if isinstance(new, OrdinationExperiment | AnnData):
        experiment = as_experiment(new)
        labels = experiment.samples.filter(list(types))
        new = experiment.to_frame().assign(**{name: labels[name] for name in labels})
    elif isinstance(new, pd.Series):
        new = new.to_frame().T
    if not isinstance(new, pd.DataFrame) or types.keys() - set(map(str, new.columns)):
        raise ValueError(f"Give the new samples as a DataFrame that has {listing(types)} too.")
    new, levels = new.rename(columns=str), features[_LEVELS]
    return new.assign(**{name: _codes(new[name], it, levels[name]) for name, it in types.items()})


def _describe(column: pd.Series) -> tuple[str, str]:
    """A column's type, and its levels as JSON."""
    held, levels = pd.api.types.infer_dtype(column), column.dropna().unique()
    if held in ("datetime64", "datetime", "date", "timedelta64"):
        return "time", "[]"
    if held == "boolean":
        kind, levels = "logical", np.array([False, True])
    elif held == "categorical" and column.cat.ordered:
        kind, levels = "ordered", column.cat.categories.to_numpy()
    else:
        kind = "nominal"
    return kind, json.dumps(list(dict.fromkeys(map(level_name, levels))))


def _codes(column: pd.Series, kind: str, levels: str) -> Array:
    if kind == "time":
        if column.dtype.kind != "m":
            column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        return column.dt.total_seconds().to_numpy(np.float64)
    known, labels = json.loads(levels), column.astype(object).map(level_name, na_action="ignore")
    unseen = [label for label in labels.dropna().unique() if label not in known]
    if unseen and kind != "nominal":
        raise ValueError(
            f"{column.name!r} was fitted with the levels {listing(known)}, and {listing(unseen)} "
            "has no place among them. Use those levels, or a missing value."
        )
    codes = pd.Index([*known, *unseen], dtype=object).get_indexer(pd.Index(labels, dtype=object))
    return np.where(codes < 0, np.nan, codes)
