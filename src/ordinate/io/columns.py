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
from ordinate.io.bodies import Body, load
from ordinate.io.cells import Notation, Strings
from ordinate.io.sheets import Sheet

_CODE = r"^(0\d|\d{16})"  # as a number, it would lose its leading zeros or its last digits
_TRUTH = {"true": True, "false": False}


def typed(column: Strings, notation: Notation) -> Any:
    """Numbers or booleans if every cell is one, or else text. Missing cells are NaN."""
    encoded = column.dictionary_encode()
    distinct, codes = encoded.dictionary, encoded.indices.to_numpy()
    values, strays = notation.parse(distinct)
    if not strays.size and not cells.matches(distinct, _CODE).any():
        return cells.whole_if_possible(values)[codes]
    text = _as_text(distinct, notation.missing)
    present = text.dropna()
    if len(present) <= 2 * len(_TRUTH) and present.str.lower().isin(_TRUTH).all():
        flags = text.str.lower().map(_TRUTH)
        return flags.astype("boolean").array[codes] if text.hasnans else flags.to_numpy(bool)[codes]
    return text.to_numpy()[codes]


def row_ids(sheet: Sheet, body: Body, column: int) -> pd.Index:
    """A column as ids. Gaps and repeats are errors."""
    source, text = sheet.source, body.text[column]
    ids = pd.Index(text.to_pandas(deduplicate_objects=False), name=sheet.names[column] or None)
    remedy = "If the ids are in another column, name it with id_column=; if in none, pass False."
    if (gap := pc.index(text, "").as_py()) >= 0:
        raise source.error(f"This row has no id. {remedy}", body.lines[gap], column)
    if not ids.is_unique:
        repeats = np.flatnonzero(ids.duplicated())
        first, *others = ids[repeats].unique()
        problem = f"The id {first!r} repeats that in line {body.lines[np.argmax(ids == first)]}."
        problem += f" Others repeat too: {listing(others)}." if others else ""
        raise source.error(f"{problem} {remedy}", body.lines[repeats[0]], column)
    return ids


def check_names(sheet: Sheet, columns: Collection[int]) -> None:
    """Refuse columns whose names are missing or repeated."""
    seen: dict[str, int] = {}
    for column in columns:
        name = sheet.names[column]
        if not name:
            problem = "This column holds values, but has no name."
        elif seen.setdefault(name, column) != column:
            problem = f"The name {name!r} repeats that of column {seen[name] + 1}."
        else:
            continue
        remedy = "Correct it, or pass header= if the names are in another line."
        raise sheet.source.error(f"{problem} {remedy}", sheet.header.line, column)


def worth_keeping(sheet: Sheet, body: Body, ids: int | None) -> list[int]:
    """The columns of text, other than the ids, that have a name or any content."""
    return [
        column
        for column, text in body.text.items()
        if column != ids and (sheet.names[column] or pc.any(pc.not_equal(text, "")).as_py())
    ]


def notation_of(sheet: Sheet, columns: list[Strings]) -> Notation:
    """How the numbers in these columns of text are spelt."""
    marked = [column for column in columns if cells.has_marks(column)]
    return sheet.notation(pa.chunked_array(marked, pa.string()).unique())


def metadata_of_sheet(
    sheet: Sheet,
    *,
    usual_missing: tuple[str, ...] = cells.MISSING,
    text: Collection[str] = (),
    numeric: Collection[str] = (),
    comments: bool = False,
) -> pd.DataFrame:
    """Each column with the type of its cells, unless it is declared ``text`` or ``numeric``."""
    names, as_typed = sheet.names, sheet.source.names("text") or []
    if absent := [name for name in as_typed if name not in names]:
        raise unknown("column", absent[0], names)
    ids = sheet.id_column(is_table=False)
    units = [row for row in sheet.top[:1] if ids is not None and not row.cells[ids]]
    after = units[0].line if units and not units[0].has_numbers else 0
    if after:
        sheet.source.note(f"the units in line {after}")
    body = load(sheet, range(len(names)), after=after, comments=comments)
    kept = worth_keeping(sheet, body, ids)
    check_names(sheet, kept)
    guessed = {at for at in kept if names[at] not in text and names[at] not in as_typed}
    notation = notation_of(sheet, [body.text[at] for at in sorted(guessed)])
    notation = replace(notation, missing=cells.missing_markers(sheet.source, usual_missing))
    columns = {}
    for at in kept:
        if at in guessed:
            _check_mixture(sheet, body, at, notation, must_be_numbers=names[at] in numeric)
            columns[names[at]] = typed(body.text[at], notation)
        else:
            missing = ("",) if names[at] in as_typed else notation.missing
            columns[names[at]] = _as_text(body.text[at], missing).to_numpy()
    index = pd.RangeIndex(len(body.lines)) if ids is None else row_ids(sheet, body, ids)
    return pd.DataFrame(columns, index)


def _as_text(column: Strings, missing: tuple[str, ...]) -> pd.Series:
    text = column.to_numpy(zero_copy_only=False, writable=True)
    text[cells.are_among(column, missing)] = np.nan
    return pd.Series(text, dtype=object)


def _check_mixture(
    sheet: Sheet, body: Body, column: int, notation: Notation, *, must_be_numbers: bool
) -> None:
    """One stray cell turns a quantity into groups, which changes every test of it."""
    values, strays = notation.parse(body.text[column])
    if not strays.size:
        return
    name, text = sheet.names[column], body.text[column][strays[0]].as_py()
    remedy = f"Correct it, or pass missing_values={text!r} if it marks a missing value."
    place = body.lines[strays[0]], column
    if must_be_numbers:
        raise sheet.source.error(
            f"{name!r} is declared numeric, but holds {text!r}. {remedy}", *place
        )
    numbers = values[~np.isnan(values)]
    is_chromosome = name.lower().startswith("chr")
    if strays.size <= numbers.size and np.unique(numbers).size > 1 and not is_chromosome:
        problem = f"{name!r} holds numbers and also {text!r}, so it is read as text. {remedy}"
        warn(str(sheet.source.error(problem, *place)))
