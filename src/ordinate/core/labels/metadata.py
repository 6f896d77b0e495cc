"""Looking things up in sample and feature metadata."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordinate._base.messages import UnknownName, counted, listing, unknown
from ordinate._base.typing import Array
from ordinate.core.labels.ids import align

# The feature columns that hold a taxonomy, from the top down.
RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")


def column(metadata: pd.DataFrame, name: str, kind: str = "sample") -> pd.Series:
    """A column by name, or an error with the nearest names. A rank may be spelt in any case."""
    if kind == "feature" and name not in metadata.columns and str(name).lower() in RANKS:
        name = next((it for it in metadata.columns if str(it).lower() == name.lower()), name)
    if name not in metadata.columns:
        if metadata.columns.empty:
            raise UnknownName(
                f"There is no {kind} column {name!r}, nor any other. Give the table its {kind} "
                f"metadata with {kind}s=."
            )
        raise unknown(f"{kind} column", name, metadata.columns)
    return metadata[name]


def column_or_values(metadata: pd.DataFrame, given: Any, kind: str, option: str) -> pd.Series:
    """The column that ``given`` names, or ``given`` itself aligned to the metadata's ids."""
    if isinstance(given, str):
        return column(metadata, given, kind)
    return align(given, metadata.index, kind, f"{option}=")


def is_quantity(values: pd.Series) -> bool:
    """Whether a column counts as numbers. Text, categories and booleans are groups."""
    return values.dtype.kind in "iuf"


def levels(values: pd.Series) -> list[Any]:
    """The groups that occur, in the categories' own order or else sorted."""
    return list(pd.Categorical(values).remove_unused_categories().categories)


def level_name(level: object) -> str:
    """A group's name, which stays the same when a missing value turns whole numbers into floats."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def resolve_weights(given: Any, metadata: pd.DataFrame, kind: str, option: str) -> Array | None:
    """One valid weight for each row of the metadata, from a Series, an array or a column's name."""
    if given is None:
        return None
    values = column_or_values(metadata, given, kind, option)
    if values.dtype.kind not in "biuf":
        raise ValueError(
            f"{option}= must be numbers. To give groups equal weight, use od.weighting."
        )
    weights = values.to_numpy(np.float64, na_value=np.nan, copy=True)
    for wrong, problem in (
        (~np.isfinite(weights), "missing or infinite"),
        (weights < 0, "negative"),
    ):
        if wrong.any():
            raise ValueError(
                f"{option}= is {problem} for {counted(int(wrong.sum()), kind)}: "
                f"{listing(metadata.index[wrong])}. Weights must be zero or more."
            )
    if not weights.any():
        raise ValueError(f"{option}= is zero for every {kind}. Some must be positive.")
    return weights


def columns_behind(weights: Any) -> list[str]:
    """The columns that sample weights came from. Having shaped a fit, they cannot test it."""
    if isinstance(weights, str):
        return [weights]
    return list(weights.attrs.get("columns", [])) if isinstance(weights, pd.Series) else []
