"""Looking things up in sample and feature metadata."""

from __future__ import annotations

from typing import Any

import pandas as pd

from ordinate._base.messages import UnknownName, unknown
from ordinate.core.ids import align


def column(metadata: pd.DataFrame, name: str, kind: str = "sample") -> pd.Series:
    """A column by name, or an error with the nearest names."""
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
