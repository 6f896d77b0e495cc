"""Columns of text as ids and as metadata."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinate.core.messages import listing, unknown, warn
from ordinate.io import cells
from ordinate.io.cells import Notation, Strings
from ordinate.io.headers import find_id_column
from ordinate.io.sheets import Body, Sheet

_CODE = r"^(0\d|\d{16})"  # numbers would lose its leading zeros or its last digits
_TRUTH = {"true": True, "false": False}


def typed(column: Strings, notation: Notation) -> Any:
    """Numbers or booleans if every cell is one, or else text. Missing cells are NaN."""
    values, strays = notation.parse(column)
    if not strays.size and not cells.matches(column, _CODE).any():
        return cells.whole_if_possible(values)
    text = as_text(column, notation)
    present = text.dropna()
    if present.nunique() <= 2 and present.str.lower().isin(_TRUTH).all():
        return text.str.lower().map(_TRUTH).astype("boolean" if text.hasnans else bool).array
    return text.to_numpy()


def as_text(column: Strings, notation: Notation) -> pd.Series:
    """The cells as they were typed, and NaN where missing."""
    text = pd.Series(column.to_numpy(zero_copy_only=False), dtype=object)
    return text.mask(text.isin(notation.missing))


def row_ids(sheet: Sheet, body: Body, column: int) -> pd.Index:
    """A column as ids. Gaps and repeats are errors."""
    ids = pd.Index(
        body.text[column].to_numpy(zero_copy_only=False), name=sheet.names[column] or None
    )
    remedy = (
        "If this column does not hold the ids, pass id_column= with the one that does, or False."
    )
    if (gap := pc.index(body.text[column], "").as_py()) >= 0:
        raise sheet.source.error(f"This row has no id. {remedy}", body.lines[gap], column)
    if not ids.is_unique:
        repeats = np.flatnonzero(ids.duplicated())
        first = body.lines[np.argmax(ids == ids[repeats[0]])]
        others = ids[repeats].unique()[1:]
        more = f" So do {listing(others)}." if others.size else ""
        raise sheet.source.error(
            f"The id {ids[repeats[0]]!r} repeats that in line {first}.{more} {remedy}",
            body.lines[repeats[0]],
            column,
        )
    return ids


def check_names(sheet: Sheet, columns: Collection[int]) -> None:
    """Refuse columns whose names are missing or repeated."""
    names = [sheet.names[column] for column in columns]
    if all(names) and len(set(names)) == len(names):
        return
    seen: dict[str, int] = {}
    for column, name in zip(columns, names, strict=True):
        if not name or seen.setdefault(name, column) != column:
            problem = (
                f"The name {name!r} repeats that of column {seen[name] + 1}."
                if name
                else "This column holds values, but has no name."
            )
            remedy = "If the header is another line, pass header=."
            raise sheet.source.error(f"{problem} {remedy}", sheet.header.line, column)


def id_column(sheet: Sheet, *, is_table: bool) -> int | None:
    """The position of the sheet's ids, if it has any."""
    left = 0 if isinstance(sheet.source.options.get("id_column"), int) else sheet.left
    names = sheet.names[left:]
    found = find_id_column(
        sheet.source, names, lambda at: sheet.top_of(left + at), is_table=is_table
    )
    return None if found is None else left + found


def metadata_of_sheet(
    sheet: Sheet,
    *,
    usual_missing: tuple[str, ...] = cells.MISSING,
    text: Collection[str] = (),
    comments: bool = False,
) -> pd.DataFrame:
    """Every column with the type that its cells have, but for those named in ``text``."""
    source, as_typed = sheet.source, sheet.source.names("text") or []
    if absent := [name for name in as_typed if name not in sheet.names]:
        raise unknown("column", absent[0], sheet.names)
    body = sheet.load(range(len(sheet.names)), comments=comments)
    ids = id_column(sheet, is_table=False)
    kept = [
        at for at, it in body.text.items() if at != ids and (sheet.names[at] or has_content(it))
    ]
    check_names(sheet, kept)
    guessed = [at for at in kept if sheet.names[at] not in (*text, *as_typed)]
    notation = notation_of(sheet, [body.text[at] for at in guessed])
    notation = replace(notation, missing=cells.missing_markers(source, usual_missing))
    columns = {}
    for at in kept:
        name, column = sheet.names[at], body.text[at]
        if at in guessed:
            columns[name] = typed(column, notation)
            _warn_if_mixed(sheet, body, at, notation)
        else:
            missing = ("",) if name in as_typed else notation.missing
            columns[name] = as_text(column, Notation(missing=missing)).to_numpy()
    index = pd.RangeIndex(len(body.lines)) if ids is None else row_ids(sheet, body, ids)
    return pd.DataFrame(columns, index)


def notation_of(sheet: Sheet, columns: list[Strings]) -> Notation:
    """How the numbers in these columns of text are spelt."""
    notation = sheet.notation(pa.concat_arrays([cells.strings([]), *columns]).unique(), is_all=True)
    assert notation is not None
    return notation


def has_content(column: Strings) -> bool:
    return bool(pc.any(pc.not_equal(column, "")).as_py())


def _warn_if_mixed(sheet: Sheet, body: Body, column: int, notation: Notation) -> None:
    """One stray cell turns a quantity into groups, which changes every test of it."""
    values, strays = notation.parse(body.text[column])
    numbers = values[~np.isnan(values)]
    is_chromosome = sheet.names[column].lower().startswith("chr")
    if 0 < strays.size < numbers.size and np.unique(numbers).size > 2 and not is_chromosome:
        text = body.text[column][strays[0]].as_py()
        problem = (
            f"{sheet.names[column]!r} holds numbers and also {text!r}, so it is read as text. "
            f"Pass missing_values={text!r} if that marks a missing value."
        )
        warn(str(sheet.source.error(problem, body.lines[strays[0]], column)))
