"""``exp.metadata`` made plain, and restored.

AnnData would turn lists into arrays, and cannot write dates or mixed lists at all.
Such values are stored as JSON text. Dicts, numbers, text, arrays and frames stay as they are,
for other programs to read.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordinate.io.formats.anndata import columns

_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}


def make_plain(value: Any, as_folders: bool, where: str = "exp.metadata") -> tuple[Any, Any]:
    """What AnnData writes for a value, and the note that restores it."""
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        made = {key: make_plain(it, as_folders, f"{where}[{key!r}]") for key, it in value.items()}
        notes = {key: note for key, (_, note) in made.items()}
        return {key: plain for key, (plain, _) in made.items()}, ["dict", notes]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc" and value.ndim:
        if not np.ma.isMaskedArray(value):
            return np.asarray(value), ["array"]
    elif isinstance(value, pd.DataFrame | pd.Series):
        frame = value.to_frame("values") if isinstance(value, pd.Series) else value
        try:
            plain, notes = columns.make_plain(frame.set_axis(_numbers(len(frame))), as_folders)
        except ValueError as error:
            raise ValueError(f"{where} cannot be saved. {error}") from None
        name = [value.name] if isinstance(value, pd.Series) else []
        return plain, ["frame", notes, _tag(value.index, where), _tag(name, where)]
    elif (
        type(value) in (bool, float)
        or (type(value) is int and abs(value) < 2**63)
        or (type(value) is str and value.isprintable())
    ):
        return value, ["scalar"]
    return json.dumps(_tag(value, where)), ["json"]


def restore(stored: Any, note: Any) -> Any:
    """The value that ``make_plain`` was given. What others have edited since stays plain."""
    match note:
        case ["dict", notes] if isinstance(stored, Mapping):
            keys = [key for key in {**notes, **stored} if key in stored]  # files lose the order
            return {key: restore(stored[key], notes.get(key)) for key in keys}
        case ["frame", notes, index, name] if isinstance(stored, pd.DataFrame):
            frame, index = columns.restore(stored, notes), _untag(index)
            frame = frame.set_axis(index) if len(index) == len(frame) else frame
            return frame.iloc[:, 0].rename(*_untag(name)) if _untag(name) else frame
        case ["scalar"] if isinstance(stored, np.generic | np.ndarray) and not stored.ndim:
            return stored.item()
        case ["json"] if isinstance(stored, str):
            try:
                return _untag(json.loads(stored))
            except (ValueError, KeyError, TypeError):
                return stored
    return stored


def _numbers(count: int) -> pd.Index:
    return pd.Index(map(str, range(count)), dtype=object)


def _tag(value: Any, where: str) -> Any:
    """A value as JSON holds it: itself, or its type's name and its parts."""
    if value is None:
        return None
    if type(value) in _COLLECTIONS.values():
        return [type(value).__name__, *(_tag(it, f"{where}[{at}]") for at, it in enumerate(value))]
    if isinstance(value, Mapping):
        items = ([_tag(key, where), _tag(it, f"{where}[{key!r}]")] for key, it in value.items())
        return ["dict", *items]
    if isinstance(value, pd.Index):
        return ["Index", _tag(list(value.names), where), _tag(value.tolist(), where)]
    if type(value) is np.ndarray and value.dtype.kind in "biufUO":
        return ["array", value.dtype.str, value.shape, _tag(value.ravel().tolist(), where)]
    if isinstance(value, Path):
        return ["Path", str(value)]
    try:
        return columns.tag(value, where)
    except ValueError:
        raise ValueError(
            f"{where} is a {type(value).__name__}, which cannot be saved. Use text, numbers, "
            "dates, None, lists, dicts, arrays or DataFrames, or delete it."
        ) from None


def _untag(tagged: Any) -> Any:
    match tagged:
        case [str(kind), *items] if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](map(_untag, items))
        case ["dict", *items]:
            return {_untag(key): _untag(it) for key, it in items}
        case ["Index", names, labels]:
            index, names = pd.Index(_untag(labels)), _untag(names)
            return index.set_names(names) if index.nlevels == len(names) else index
        case ["array", dtype, shape, values]:
            return np.fromiter(_untag(values), object).astype(dtype).reshape(shape)
        case ["Path", path]:
            return Path(path)
    return columns.untag(tagged)
