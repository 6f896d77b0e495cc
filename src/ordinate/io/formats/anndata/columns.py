"""Metadata columns that AnnData cannot write as they are, made plain and restored.

Dates, intervals and mixed objects are stored as categories of their text, which any program can
read, with a note of what each text stood for.
"""

from __future__ import annotations

import datetime
import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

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
# What Windows forbids in a folder's name. The first letter of a device's name is escaped.
_UNPORTABLE = re.compile(r'[<>:"|?*]|[. ]$|^(?=(con|prn|aux|nul|(com|lpt)\d) *(\.|$)).', re.I)
_LONGEST_FOLDER_BYTES = 200


def make_plain(metadata: pd.DataFrame, as_folders: bool) -> tuple[pd.DataFrame, Notes]:
    """A frame that every version of AnnData writes and reads, and the notes that restore it."""
    if not metadata.columns.is_unique:
        raise ValueError("The metadata has two columns of one name. Rename one.")
    columns, notes = {}, {}
    keys = _safe_names(metadata.columns, as_folders)
    for key, (name, values) in zip(keys, metadata.items(), strict=True):
        columns[key], note = _plain_column(values)
        if note or key != name:
            notes[key] = {"name": tag(name, name), **note}
    title = metadata.index.name
    keeps_title = isinstance(title, str) and title not in columns
    keeps_title = keeps_title and _safe_names([*keys, title], as_folders)[-1] == title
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
    metadata = metadata.rename(columns={key: untag(note["name"]) for key, note in notes.items()})
    return metadata.rename_axis(notes["_index"]["name"]) if "_index" in notes else metadata


def with_safe_keys(value: Any, as_folders: bool) -> tuple[Any, Notes]:
    """Nested dictionaries and frames under names that can be stored, and the names they had."""
    if not isinstance(value, pd.DataFrame | Mapping) or not all(
        isinstance(it, str) for it in value
    ):
        return value, {}
    names = dict(zip(_safe_names(list(value), as_folders), value, strict=True))
    notes: Notes = {key: {"name": name} for key, name in names.items() if key != name}
    if isinstance(value, pd.DataFrame):
        return value.set_axis(list(names), axis=1) if notes else value, notes
    renamed = {}
    for key, name in names.items():
        renamed[key], inner = with_safe_keys(value[name], as_folders)
        if inner:
            notes[key] = {"name": name, "inner": inner}
    return renamed if notes else value, notes


def restore_keys(value: Any, notes: Notes) -> None:
    """Undo ``with_safe_keys`` in place."""
    if isinstance(value, pd.DataFrame):
        value.columns = pd.Index([notes[it]["name"] if it in notes else it for it in value])
        return
    for key, note in notes.items():
        if key in value and "inner" in note:
            restore_keys(value[key], note["inner"])
        if key in value and note["name"] not in value:
            value[note["name"]] = value.pop(key)


def _safe_names(names: Collection[Any], as_folders: bool) -> list[str]:
    """Names that stay distinct, as folders also where case and accents' encoding do not count."""
    keys, taken, given = [], set(), set(names)

    def folded(key: str) -> str:
        return unicodedata.normalize("NFD", key).casefold() if as_folders else key

    for name in names:
        key = _safe_name(str(name), as_folders)
        while folded(key) in taken or (key != name and key in given):
            key += "_"
        taken.add(folded(key))
        keys.append(key)
    return keys


def _safe_name(name: str, as_folder: bool) -> str:
    """A name that is neither a path nor one that HDF5, zarr or AnnData keeps for itself."""
    safe = "".join(_escaped(it) if it in "/\\" or not it.isprintable() else it for it in name)
    if safe.lower() in ("", "_index", "zarr.json") or safe.startswith((".", "__")):
        safe = f"column_{safe}"
    if not as_folder:
        return safe
    safe = safe.encode()[:_LONGEST_FOLDER_BYTES].decode(errors="ignore")
    return _UNPORTABLE.sub(lambda found: _escaped(found[0]), safe)


def _escaped(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode())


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
        if values.dtype == object and any(it is None for it in values[codes < 0]):
            note["gaps_are_none"] = "yes"
    labels = pd.Index([str(level) for level in levels], dtype=object)
    if not labels.is_unique:
        labels = pd.Index([repr(level) for level in levels], dtype=object)
    meanings = {}
    if pd.api.types.infer_dtype(levels) not in ("string", "empty"):
        meanings = {
            "values": {key: tag(it, values.name) for key, it in zip(labels, levels, strict=True)}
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
        levels = [untag(note["values"][label]) for label in levels]
    if "categories" in note:
        return stored.cat.rename_categories(pd.Index(levels, dtype=note["categories"]))
    if "dtype" not in note:
        return stored
    # Before pandas 3, "str" is no type of its own and would make missing values the text "nan".
    is_old_str = note["dtype"] == "str" and isinstance(pd.api.types.pandas_dtype("str"), np.dtype)
    missing = None if "gaps_are_none" in note else np.nan
    every = pd.Series([*levels, missing], dtype=object).iloc[stored.cat.codes.to_numpy()]
    return every.set_axis(stored.index).astype(object if is_old_str else note["dtype"])


def tag(value: Any, column: Any) -> Any:
    """A scalar as JSON holds it: itself, or its type's name and its parts."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, pd.Interval):
        return ["Interval", tag(value.left, column), tag(value.right, column), value.closed]
    if isinstance(value, pd.Period):
        return ["Period", str(value), value.freqstr]
    if type(value).__name__ in _TIMES:
        return [type(value).__name__, value.isoformat()]
    raise _unwritable(column, value)


def untag(tagged: Any) -> Any:
    if not isinstance(tagged, list):
        return tagged
    kind, *parts = tagged
    return {**_TIMES, "Interval": pd.Interval, "Period": pd.Period}[kind](*map(untag, parts))


def _unwritable(column: Any, value: Any) -> ValueError:
    return ValueError(
        f"The metadata column {column!r} holds values such as {value!r}, which cannot be stored. "
        "Make it text with .astype(str), or drop it."
    )
