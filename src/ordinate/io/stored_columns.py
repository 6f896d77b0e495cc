"""Metadata columns that AnnData cannot write as they are, made plain and restored.

Dates, intervals and mixed objects are stored as categories of their text, which any program can
read, with a note of what each text stood for.
"""

from __future__ import annotations

import datetime
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

Notes = dict[str, dict[str, Any]]  # by stored name

_TIMES: dict[str, Any] = {
    "Timestamp": pd.Timestamp,
    "Timedelta": pd.Timedelta,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
}


def make_plain(metadata: pd.DataFrame) -> tuple[pd.DataFrame, Notes]:
    """A frame that every version of AnnData writes and reads, and the notes that restore it."""
    if not metadata.columns.is_unique:
        raise ValueError("The metadata has two columns of one name. Rename one.")
    columns, notes = {}, {}
    for name, values in metadata.items():
        key = _safe_name(str(name))
        while key in columns or (key != name and key in metadata.columns):
            key += "_"
        columns[key], note = _plain_column(values)
        if note or key != name:
            notes[key] = {"name": _tag(name, name), **note}
    title = metadata.index.name
    keeps_title = isinstance(title, str) and title == _safe_name(title) and title not in columns
    if title is not None and not keeps_title:
        notes["_index"] = {"name": str(title)}
    ids = pd.Index(metadata.index, dtype=object).rename(title if keeps_title else None)
    return pd.DataFrame(
        {key: pd.Series(it, ids, it.dtype) for key, it in columns.items()}, ids
    ), notes


def restore(metadata: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """The frame that ``make_plain`` was given. Columns that others have edited since stay plain."""
    metadata = metadata.copy()
    for key in metadata.columns.intersection(list(notes)):
        metadata[key] = _restored_column(metadata[key], notes[key])
    metadata = metadata.rename(columns={key: _untag(note["name"]) for key, note in notes.items()})
    return metadata.rename_axis(notes["_index"]["name"]) if "_index" in notes else metadata


def _safe_name(name: str) -> str:
    """A name that is neither a path nor one that HDF5, zarr or AnnData keeps for itself."""
    safe = "".join(quote(it, safe="") if it in "/\\" or not it.isprintable() else it for it in name)
    is_reserved = safe in ("", "_index", "zarr.json") or safe.startswith((".", "__"))
    return f"column_{safe}" if is_reserved else safe


def _plain_column(values: pd.Series) -> tuple[Any, dict[str, Any]]:
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biufc":
        return values.to_numpy(), {}
    if isinstance(values.array, pd.arrays.IntegerArray | pd.arrays.BooleanArray):
        return values.array, {}
    if isinstance(values.array, pd.arrays.FloatingArray):
        return values.to_numpy(np.float64, na_value=np.nan), {"dtype": str(dtype)}
    if isinstance(dtype, pd.CategoricalDtype):
        codes, levels, ordered = values.cat.codes.to_numpy(), dtype.categories, dtype.ordered
        if isinstance(levels.dtype, np.dtype) and levels.dtype.kind in "biuf":
            return values.array, {}
        note = {} if levels.inferred_type == "string" else {"categories": str(levels.dtype)}
    else:
        try:
            codes, levels = values.factorize(sort=pd.api.types.infer_dtype(values) == "string")
        except TypeError:
            raise _unwritable(values.name, values.dropna().iloc[0]) from None
        ordered, note = False, {"dtype": str(dtype)}
        if values.dtype == object and any(gap is None for gap in values[codes < 0]):
            note["gaps_are_none"] = "yes"
    labels = pd.Index([str(level) for level in levels], dtype=object)
    if not labels.is_unique:
        labels = pd.Index([repr(level) for level in levels], dtype=object)
    meanings = {}
    if pd.api.types.infer_dtype(levels) not in ("string", "empty"):
        meanings = {
            "values": {key: _tag(it, values.name) for key, it in zip(labels, levels, strict=True)}
        }
    return pd.Categorical.from_codes(codes, labels, ordered), {**note, **meanings}


def _restored_column(stored: pd.Series, note: dict[str, Any]) -> pd.Series:
    if not isinstance(stored.dtype, pd.CategoricalDtype):
        is_nullable_float = note.get("dtype", "").startswith("Float") and stored.dtype.kind == "f"
        return stored.astype(note["dtype"]) if is_nullable_float else stored
    levels = list(stored.cat.categories)
    if "values" in note:
        if not set(levels) <= note["values"].keys():
            return stored
        levels = [_untag(note["values"][label]) for label in levels]
    if "categories" in note:
        return stored.cat.rename_categories(pd.Index(levels, dtype=note["categories"]))
    if "dtype" not in note:
        return stored
    # Before pandas 3, "str" is no type of its own and would turn gaps into the text "nan".
    is_old_str = note["dtype"] == "str" and isinstance(pd.api.types.pandas_dtype("str"), np.dtype)
    gap = None if "gaps_are_none" in note else np.nan
    every = pd.Series([*levels, gap], dtype=object).iloc[stored.cat.codes.to_numpy()]
    return every.set_axis(stored.index).astype(object if is_old_str else note["dtype"])


def _tag(value: Any, column: Any) -> Any:
    """A scalar as JSON holds it: itself, or its type's name and its parts."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, pd.Interval):
        return ["Interval", _tag(value.left, column), _tag(value.right, column), value.closed]
    if isinstance(value, pd.Period):
        return ["Period", str(value), value.freqstr]
    if type(value).__name__ in _TIMES:
        return [type(value).__name__, value.isoformat()]
    raise _unwritable(column, value)


def _untag(tagged: Any) -> Any:
    if not isinstance(tagged, list):
        return tagged
    kind, *parts = tagged
    return {**_TIMES, "Interval": pd.Interval, "Period": pd.Period}[kind](*map(_untag, parts))


def _unwritable(column: Any, value: Any) -> ValueError:
    return ValueError(
        f"The metadata column {column!r} holds values such as {value!r}, which cannot be stored. "
        "Make it text with .astype(str), or drop it."
    )
