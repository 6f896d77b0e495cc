"""Columns of text as ids and as metadata."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinate._base.messages import listing, quoted
from ordinate.io.tabular import cells
from ordinate.io.tabular.body import Body
from ordinate.io.tabular.cells import Notation, Strings
from ordinate.io.tabular.sheet import Sheet

_CODE = r"^(0\d|\d{16})"  # as a number, it would lose its leading zeros or its last digits
PERCENT = "% \u00a0\u202f"  # the sign, and what may stand before it
_TRUTH = {"true": True, "false": False}


def typed(column: Strings, notation: Notation) -> Any:
    """Numbers or booleans if every cell is one, or else text. Missing cells are NaN."""
    encoded = column.dictionary_encode()
    distinct, codes = encoded.dictionary, encoded.indices.to_numpy()
    values, strays = notation.parse(distinct)
    if not strays.size and not cells.matches(distinct, _CODE).any():
        return cells.whole_if_possible(values)[codes]
    text = as_text(distinct, notation.missing)
    present = text.dropna()
    if len(present) <= 2 * len(_TRUTH) and present.str.lower().isin(_TRUTH).all():
        flags = text.str.lower().map(_TRUTH)
        return flags.astype("boolean").array[codes] if text.hasnans else flags.to_numpy(bool)[codes]
    return text.to_numpy()[codes]


def row_ids(sheet: Sheet, body: Body, column: int) -> pd.Index:
    """A column as ids. Gaps and repeats are errors."""
    source, text = sheet.source, body.text[column]
    ids = as_ids(text, sheet.names[column])
    remedy = "If the ids are in another column, name it with id_column=; if in none, pass False."
    if (empty := pc.index(text, "").as_py()) >= 0:
        raise source.error(f"This row has no id. {remedy}", body.lines[empty], column)
    if not ids.is_unique:
        repeats = np.flatnonzero(ids.duplicated())
        first, *others = ids[repeats].unique()
        problem = (
            f"The id {quoted(first)} repeats that in line {body.lines[np.argmax(ids == first)]}."
        )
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
            problem = f"The name {quoted(name)} repeats that of column {seen[name] + 1}."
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
    distinct = pa.chunked_array(marked, pa.string()).unique()
    return sheet.notation(pc.utf8_rtrim(distinct, PERCENT))


def as_ids(column: Strings, name: str) -> pd.Index:
    return pd.Index(column.to_pandas(deduplicate_objects=False), name=name or None)


def as_text(column: Strings, missing: tuple[str, ...]) -> pd.Series:
    text = column.to_numpy(zero_copy_only=False, writable=True)
    text[cells.are_among(column, missing)] = np.nan
    return pd.Series(text, dtype=object)
