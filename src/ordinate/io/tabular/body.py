"""The rows under a sheet's header, read a block at a time."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordinate._base.messages import counted
from ordinate._base.threads import parallel_map
from ordinate._base.typing import Array
from ordinate.io.tabular import cells
from ordinate.io.tabular.cells import CellBlock, Notation, Strings
from ordinate.io.tabular.guess.header import Row
from ordinate.io.tabular.sheet import Sheet

_SAMPLED_COLUMNS = 300


@dataclass(frozen=True)
class Body:
    """Some columns as they were typed, and the others as numbers."""

    lines: Array
    text: dict[int, Strings]  # by the column's position
    numbers: Array
    number_columns: Array
    notation: Notation | None  # if the numbers show one

    def rows(self, kept: Array) -> Body:
        text = {column: values.take(kept) for column, values in self.text.items()}
        return replace(self, lines=self.lines[kept], text=text, numbers=self.numbers[kept])


@dataclass
class _Part:
    """What one block adds to the body."""

    lines: Array
    text: Strings
    numbers: Array
    is_whole: bool
    n_comments: int
    short_rows: list[Row]  # ragged, or with only a first cell
    strays: dict[int, tuple[int, str]]  # column -> the line and text of its first cell of text
    unsettled: list[Strings] = field(default_factory=list)  # cells whose decimal mark is unknown


@dataclass
class _Loader:
    sheet: Sheet
    as_text: Array
    after: int
    comments: bool
    padded: bool
    notation: Notation | None = None

    def convert(self, piece: Callable[[], CellBlock]) -> _Part:
        block, columns = piece(), np.flatnonzero(~self.as_text)
        rows, short_rows, n_comments = self._sort_rows(block)
        numeric = block.take(rows, columns)
        notation = self.notation or Notation(missing=cells.missing_markers(self.sheet.source))
        values, strays = notation.parse(numeric)
        row_of, column_of = np.divmod(strays, max(len(columns), 1))
        first_strays = {
            int(columns[column]): (block.lines[rows[row_of[at]]], numeric[strays[at]].as_py())
            for column, at in zip(*np.unique(column_of, return_index=True), strict=True)
        }
        return _Part(
            block.lines[rows],
            block.take(rows, np.flatnonzero(self.as_text)),
            values.reshape(len(rows), len(columns)),
            cells.is_whole(values),
            n_comments,
            short_rows,
            first_strays,
            [numeric.unique()] if self.notation is None and cells.has_marks(numeric) else [],
        )

    def _sort_rows(self, block: CellBlock) -> tuple[Array, list[Row], int]:
        """The rows of the table, those that may be notes or damage, and the number of comments."""
        width, left = len(self.as_text), self.sheet.left
        rows = np.flatnonzero(block.is_filled(0) & (block.lines > self.after))
        is_lone = ~block.is_filled(left + 1)[rows] & (width > left + 1)
        is_ragged = (((block.lengths < width) & (not self.padded)) | block.is_filled(width))[rows]
        is_marked = pc.starts_with(block.take(rows, np.array([0])), "#").to_numpy(False)
        is_comment = is_marked & (is_lone | is_ragged | self.comments)
        short = rows[(is_lone | is_ragged) & ~is_comment]
        short_rows = [Row(int(block.lines[at]), block.row(at)) for at in short]
        return rows[~is_ragged & ~is_comment], short_rows, int(is_comment.sum())


def load(
    sheet: Sheet,
    text_columns: Collection[int],
    *,
    after: int = 0,
    comments: bool = False,
    padded: bool = False,
) -> Body:
    """Every row past the header and line ``after``. A column of nothing but text stays text.

    With ``comments``, a row that starts with ``#`` is one even if it is as wide as the table.
    With ``padded``, rows may stop early.
    """
    as_text = np.isin(np.arange(len(sheet.names)), list(text_columns))
    loader = _Loader(sheet, as_text, max(after, sheet.header.line), comments, padded)
    sampled = np.flatnonzero(~as_text)[:_SAMPLED_COLUMNS].tolist()
    sample = cells.strings(
        [row.cells[at] for row in sheet.top if row.line > after for at in sampled]
    )
    loader.notation = sheet.proven_notation(sample.unique())
    while True:  # once, unless the first rows leave the decimal mark or a column's kind open
        parts = list(parallel_map(loader.convert, sheet.pieces))
        n_notes = _count_notes(sheet, parts)
        if unsettled := [each for part in parts for each in part.unsettled]:
            loader.notation = sheet.notation(pa.chunked_array(unsettled).unique())
        elif late_text := _columns_of_text(sheet, parts, np.flatnonzero(~as_text)):
            as_text[late_text] = True
        else:
            return _assemble(loader, parts, n_notes)
        parts.clear()


def _columns_of_text(sheet: Sheet, parts: list[_Part], columns: Array) -> list[int]:
    """Columns that start empty and then hold text. Text among numbers is an error."""
    strays = {column: it for part in reversed(parts) for column, it in part.strays.items()}
    for column, (line, text) in sorted(strays.items(), key=lambda item: (item[1][0], item[0])):
        position = np.searchsorted(columns, column)
        if not all(np.isnan(part.numbers[:, position]).all() for part in parts):
            raise sheet.stray(text, line, column)
    return list(strays)


def _count_notes(sheet: Sheet, parts: list[_Part]) -> int:
    """How many of the last rows of full width are notes. A ragged row that is none is an error."""
    short_rows = [row for part in parts for row in part.short_rows]
    lines = np.concatenate([part.lines for part in parts])
    is_short = np.isin(lines, [row.line for row in short_rows])
    last = lines[~is_short].max(initial=sheet.header.line)
    full_width = set(lines[is_short].tolist())
    for row in short_rows:
        if row.line > last and _is_note(sheet, row, last, is_padded=row.line in full_width):
            sheet.source.note(f"the note in line {row.line}")
        elif row.line not in full_width:
            raise _ragged(sheet, row)
        else:
            last = max(last, row.line)
    return int(np.count_nonzero(lines > last))


def _is_note(sheet: Sheet, row: Row, last: int, *, is_padded: bool) -> bool:
    """Whether a row under the table is a remark, and not a sample in which nothing was found."""
    text = next(filter(None, row.cells))
    if row.has_numbers or any(text in ids for ids in sheet.source.metadata_ids):
        return False
    n_words = len(text.split())
    is_apart = row.line > last + 1 and last > sheet.header.line
    if is_apart and row.n_filled == 1 and (n_words > 1 or not is_padded):
        return True
    return n_words > 3 or (n_words > 1 and (": " in text or text.endswith(".")))


def _ragged(sheet: Sheet, row: Row) -> ValueError:
    width = len(sheet.names)
    is_short = len(row.cells) < width
    cause = "The file may be cut short." if is_short else "A cell may hold the separator."
    found = len(row.cells) if is_short else row.extent
    return sheet.source.error(
        f"This row has {counted(found, 'cell')}, but the header in line {sheet.header.line} has "
        f"{width:,}. {cause} If the header or the separator is wrong, pass header= or sep=.",
        row.line,
        min(found, width),
    )


def _assemble(loader: _Loader, parts: list[_Part], n_notes: int) -> Body:
    sheet, source = loader.sheet, loader.sheet.source
    lines = np.concatenate([part.lines for part in parts])
    n_rows = len(lines) - n_notes
    if not n_rows:
        raise source.error("There are no rows under the header.", sheet.header.line)
    if above := [row for row in sheet.head if row.line < sheet.header.line]:
        source.note(f"{counted(len(above), 'line')} above the header")
    if n_comments := sum(part.n_comments for part in parts):
        source.note(f"{counted(n_comments, 'comment')} under the header")
    source.dialect |= {"decimal": loader.notation.decimal} if loader.notation else {}
    source.dialect["header"] = sheet.header.line or False
    source.require_memory(sum(part.numbers.nbytes for part in parts))
    dtype = np.int64 if all(part.is_whole for part in parts) else np.float64
    numbers = np.concatenate([part.numbers for part in parts], dtype=dtype, casting="unsafe")
    positions = np.flatnonzero(loader.as_text).tolist()
    flat = pa.concat_arrays([part.text for part in parts])
    starts = np.arange(n_rows) * len(positions)
    text = {column: flat.take(starts + at) for at, column in enumerate(positions)}
    numbers = cells.whole_if_possible(numbers[:n_rows]) if n_notes else numbers
    return Body(lines[:n_rows], text, numbers, np.flatnonzero(~loader.as_text), loader.notation)
