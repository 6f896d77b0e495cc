"""A sheet as a table of numbers, with ids and annotations."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ordinate.core.messages import listing
from ordinate.core.orientation import letters
from ordinate.core.tables import Table
from ordinate.io import cells, columns
from ordinate.io.annotations import FEATURE_ANNOTATIONS, SAMPLE_ANNOTATIONS
from ordinate.io.headers import Row, is_number, names_ids
from ordinate.io.sheets import Body, Sheet
from ordinate.io.totals import last_row_adds_up

# What stands in for a measurement, or spells one in a way that has no single reading.
_ALMOST_NUMBER = (
    r"^([<>≤≥~].*|[-+(]?[$€£]? ?[\d.,' ]*\d ?[%$€£)*]?|#[A-Z/0]+[!?]"
    r"|(?i:n\.?d\.?|b\.?d\.?l\.?|lo[dq]|blo[dq]))$"
)
_DATE = r"^\d{1,4}\.\d{1,2}\.\d{2,4}$"


def table_of_sheet(
    sheet: Sheet,
    ids: int | None,
    annotations: Collection[int] = (),
    label_rows: Sequence[Row] = (),
) -> Table:
    """The table as it lies. Columns of text, and those in ``annotations``, describe its rows.

    ``label_rows`` lie just under the header, and describe its columns.
    """
    named = set(sheet.source.names("annotations") or ())
    label_rows = label_rows or _label_rows(sheet, ids, named)
    after = label_rows[-1].line if label_rows else 0
    known = {*annotations, *(at for at, name in enumerate(sheet.names) if name in named)}
    known |= set() if ids is None else {ids}
    body = sheet.load(known | _text_at_top(sheet, after), after=after)
    for column in sorted(body.text.keys() - known):
        _check_is_text(sheet, body, column)
    described = [at for at, it in body.text.items() if at != ids and _is_kept(sheet, at, it)]
    numbers, positions = _without_empty_columns(sheet, body)
    if not positions:
        raise sheet.source.error(
            f"It has no column of numbers, only {listing(filter(None, sheet.names))}. If the "
            "separator or the header is wrong, pass sep= or header=. For metadata, use samples=."
        )
    columns.check_names(sheet, sorted([*positions, *described]))
    _check_header(sheet, ids, positions)
    rows = {sheet.names[at]: columns.typed(body.text[at], body.notation) for at in described}
    labels = {
        row.cells[ids or 0] or "unit": columns.typed(_cells_at(row, positions), body.notation)
        for row in label_rows
    }
    names = pd.Index([sheet.names[at] for at in positions])
    index = _index(sheet, body, ids)
    return Table(numbers, pd.DataFrame(rows, index), pd.DataFrame(labels, names))


def _index(sheet: Sheet, body: Body, ids: int | None) -> pd.Index:
    if ids is None:
        return pd.RangeIndex(len(body.lines))
    if not body.text[ids][-1].as_py() and last_row_adds_up(body.numbers):
        body.text[ids] = pa.concat_arrays([body.text[ids][:-1], cells.strings(["Total"])])
    return columns.row_ids(sheet, body, ids)


def _cells_at(row: Row, positions: Sequence[int]) -> cells.Strings:
    return cells.strings([row.cells[at] if at < len(row.cells) else "" for at in positions])


def _label_rows(sheet: Sheet, ids: int | None, named: set[str]) -> list[Row]:
    """Rows of units or of groups, between the header and the numbers."""
    found = []
    for row in sheet.top[:-1] if ids is not None else ():
        name = row.cells[ids or 0] if (ids or 0) < len(row.cells) else ""
        is_text = not any(map(is_number, row.cells))
        is_label = letters(name) in ("", "unit", "units") or SAMPLE_ANNOTATIONS.fullmatch(
            letters(name)
        )
        if name not in named and not (is_text and is_label and row.cells != sheet.names):
            break
        found.append(row)
    return found


def _text_at_top(sheet: Sheet, after: int) -> set[int]:
    """The columns whose first cells hold text and no number, and annotations that hold any text."""
    width = len(sheet.names)
    rows = [(row.cells + [""] * width)[:width] for row in sheet.top if row.line > after]
    flat = cells.strings([cell for row in rows for cell in row])
    missing = cells.missing_markers(sheet.source)
    is_text = np.ones(len(flat), bool)
    is_number = np.zeros(len(flat), bool)
    for decimal in ".,":
        values, strays = cells.Notation(decimal, missing).parse(flat)
        is_text &= np.isin(np.arange(len(flat)), strays)
        is_number |= ~np.isnan(values)
        if len(strays) <= len(rows):
            break
    n_text, n_numbers = (each.reshape(-1, width).sum(axis=0) for each in (is_text, is_number))
    chromosomes = {at for at, name in enumerate(sheet.names[:20]) if letters(name) in _CHROMOSOME}
    return chromosomes | {
        int(at)
        for at in np.flatnonzero(n_text)
        if n_text[at] > n_numbers[at] or _is_annotation(sheet.names[at])
    }


_CHROMOSOME = ("chr", "chrom", "chromosome", "seqnames")


def _is_annotation(name: str) -> bool:
    name = letters(name)
    return bool(FEATURE_ANNOTATIONS.fullmatch(name) or SAMPLE_ANNOTATIONS.fullmatch(name))


def _check_is_text(sheet: Sheet, body: Body, column: int) -> None:
    """Refuse to take measurements for metadata because of how they are written."""
    name = sheet.names[column]
    if letters(name) in _TEXT_OR_NUMBER or SAMPLE_ANNOTATIONS.fullmatch(letters(name)):
        return
    text = body.text[column]
    values, strays = body.notation.parse(text)
    words = text.take(strays)
    almost = cells.matches(words, _ALMOST_NUMBER) & ~cells.matches(words, _DATE)
    n_measured = np.count_nonzero(~np.isnan(values)) + np.count_nonzero(almost)
    is_varied = len(words.filter(~almost).unique()) > 3
    if n_measured and strays.size and not (is_varied and 4 * n_measured < strays.size):
        first = strays[np.argmax(almost)]
        raise sheet.stray(text[first].as_py(), body.lines[first], column)


_TEXT_OR_NUMBER = (
    *_CHROMOSOME,
    "ncbitaxid",
    "taxid",
    "strand",
    "start",
    "end",
    "symbol",
    "genename",
)


def _is_kept(sheet: Sheet, column: int, text: cells.Strings) -> bool:
    return bool(sheet.names[column]) or columns.has_content(text)


def _without_empty_columns(sheet: Sheet, body: Body) -> tuple[np.ndarray, list[int]]:
    """Columns without a name are left out if they are empty or only number the rows."""
    positions, numbers = body.number_columns.tolist(), body.numbers
    spare = []
    for at, column in enumerate(positions):
        if letters(sheet.names[column]) in ("", "unnamed0") if at < 1 else not sheet.names[column]:
            values = numbers[:, at]
            is_counter = column == sheet.left and (np.diff(values) == 1).all()
            if is_counter:
                sheet.source.note("the row numbers in the first column")
            if is_counter or np.isnan(values).all():
                spare.append(at)
    if not spare:
        return numbers, positions
    return cells.whole_if_possible(np.delete(numbers, spare, axis=1)), np.delete(
        positions, spare
    ).tolist()


def _check_header(sheet: Sheet, ids: int | None, positions: list[int]) -> None:
    """Refuse a header that may be the first row of data, or that lies one cell off."""
    source, names, line = sheet.source, sheet.names, sheet.header.line
    if "header" in source.options:
        return
    if sheet.header.is_short and ids == 0 and 1 in positions and names_ids(names[1]):
        raise source.error(
            f"The header is one cell shorter than the rows, as R writes it, but then {names[1]!r} "
            f"would head measurements. If that is right, pass header={line}.",
            line,
        )
    if (ids is not None and names_ids(names[ids])) or not all(
        is_number(names[at]) for at in positions
    ):
        return
    header = [names[at] for at in positions]
    if not any(2 * known.isin(header).sum() > len(header) for known in source.metadata_ids):
        raise source.error(
            f"This may be the header or a row of data: {listing(names)}. Pass header={line} if it "
            "is the header, or else header=False.",
            line,
        )
