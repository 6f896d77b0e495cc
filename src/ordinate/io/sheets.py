"""Rows and columns under a header, from delimited text or a workbook."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordinate.core.messages import check_choice, counted
from ordinate.io import archives, cells, delimited, workbooks
from ordinate.io.cells import Block, Notation, Strings
from ordinate.io.headers import Header, Row, find_header
from ordinate.io.source import Source
from ordinate.numerics.blocks import Array
from ordinate.numerics.threads import parallel_map

_HEAD_ROWS, _FEWEST_HEAD_ROWS, _HEAD_CELLS = 60, 5, 20_000


@dataclass(frozen=True)
class Body:
    """The rows under the header."""

    lines: Array
    text: dict[int, Strings]  # by the column's position
    numbers: Array
    number_columns: Array
    notation: Notation


@dataclass
class _Part:
    """What one block adds to the body."""

    lines: Array
    text: Strings
    numbers: Array
    is_whole: bool
    strays: dict[int, tuple[int, str]]  # column -> the line and text of its first cell of text
    unsettled: Strings | None  # the distinct cells, if their decimal mark is still unknown
    short_rows: list[tuple[Row, bool]]  # and whether each has the table's full width
    n_comments: int


def sheet_of(source: Source) -> Sheet | None:
    """The source as a sheet, or None if it is neither text nor a workbook."""
    if "sheet" not in source.cache:
        if len(members := archives.members(source)) == 1:
            archives.enter(source, members[0])
        if workbooks.is_workbook(source):
            pieces = workbooks.pieces(source)
        else:
            pieces = delimited.pieces(source) if source.start else None
        source.cache["sheet"] = None if pieces is None else Sheet(source, pieces)
    return source.cache["sheet"]


def require_sheet(source: Source) -> Sheet:
    if (sheet := sheet_of(source)) is None:
        raise source.error("It is neither delimited text nor a workbook.")
    return sheet


def column_names(source: Source) -> list[str]:
    """The header, for formats to recognise. It is empty if the source is not a sheet."""
    sheet = sheet_of(source)
    return [] if sheet is None else sheet.names


class Sheet:
    """Only the first rows are looked at until ``load`` is called."""

    def __init__(self, source: Source, pieces: list[Callable[[], Block]]) -> None:
        self.source, self.pieces = source, pieces
        self.head = list(self._first_rows())
        if not self.head:
            raise source.error("The file is empty.")

    @cached_property
    def header(self) -> Header:
        return find_header(self.source, self.head)

    @property
    def names(self) -> list[str]:
        return self.header.names

    @cached_property
    def top(self) -> list[Row]:
        """The first rows under the header, but for comments and notes."""
        rows = [row for row in self.head if row.line > self.header.line and not row.is_comment]
        return [row for row in rows if row.n_filled > 1] or rows

    def top_of(self, column: int) -> list[str]:
        return [row.cells[column] if column < len(row.cells) else "" for row in self.top]

    def notation(self, sample: Strings, *, is_all: bool) -> Notation | None:
        """How numbers are spelt, or None if this sample of the cells does not settle it."""
        source, separator = self.source, self.source.dialect.get("sep")
        check_choice("decimal", source.option("decimal"), (".", ",", None))
        decimal = source.option("decimal") or cells.decimal_mark(sample)
        if decimal is None and not is_all:
            return None
        if decimal is None and (doubtful := cells.doubtful_cell(sample, separator)):
            line, column = self._locate(doubtful)
            raise source.error(
                f"{doubtful!r} may have decimals or thousands, and no other cell tells. Pass "
                "decimal=',' or decimal='.', whichever mark comes before decimals.",
                line,
                column,
            )
        if decimal is not None:
            source.dialect["decimal"] = decimal
        # A workbook's own numbers have points, whatever its text cells have.
        return Notation(decimal or ".", cells.missing_markers(source), separator is not None)

    def load(
        self, text_columns: Collection[int], *, after: int = 0, comments: bool = False
    ) -> Body:
        """Every row past line ``after``: some columns as typed, and the others as numbers.

        A column of nothing but text joins the first kind. ``comments`` says that every row that
        starts with ``#`` is one, even if it is as wide as the table.
        """
        as_text = np.isin(np.arange(len(self.names)), list(text_columns))
        sample = self._top_cells(np.flatnonzero(~as_text), after)
        notation = self.notation(sample, is_all=False)
        while True:
            convert = partial(
                self._convert, as_text, notation, max(after, self.header.line), comments
            )
            parts = list(parallel_map(convert, self.pieces))
            if unsettled := [part.unsettled for part in parts if part.unsettled is not None]:
                notation = self.notation(pa.concat_arrays([sample, *unsettled]), is_all=True)
            elif late_text := self._columns_of_text(parts, np.flatnonzero(~as_text)):
                as_text[late_text] = True
            else:
                return self._body(parts, as_text, notation or self._plain_notation)

    def stray(self, text: str, line: int, column: int) -> ValueError:
        """The error for text among numbers."""
        name = self.names[column] if column < len(self.names) else ""
        return self.source.error(
            f"{text!r} is not a number, but stands among numbers under {name!r}. Correct it, or "
            f"pass missing_values={text!r} if it marks a missing value, or annotations={name!r} "
            "if this column is metadata.",
            line,
            column,
        )

    @cached_property
    def _plain_notation(self) -> Notation:
        return Notation(missing=cells.missing_markers(self.source))

    def _first_rows(self) -> Iterator[Row]:
        n_rows = n_cells = 0
        for piece in self.pieces:
            block = piece()
            for position in np.flatnonzero(block.is_filled(0)):
                yield (row := Row(int(block.lines[position]), block.row(position)))
                wanted = self.source.options.get("header")
                if not row.is_comment and not (isinstance(wanted, int) and row.line < wanted):
                    n_rows, n_cells = (
                        n_rows + (row.n_filled > 1 or n_cells > _HEAD_CELLS),
                        n_cells + len(row.cells),
                    )
                if n_rows >= (_FEWEST_HEAD_ROWS if n_cells > _HEAD_CELLS else _HEAD_ROWS):
                    return

    def _top_cells(self, columns: Array, after: int) -> Strings:
        some = columns[:2000].tolist()
        rows = [row.cells for row in self.top if row.line > after]
        return cells.strings(list({row[at] for row in rows for at in some if at < len(row)}))

    def _locate(self, text: str) -> tuple[int | None, int | None]:
        for piece in self.pieces:
            block = piece()
            if (position := pc.index(block.cells, text).as_py()) >= 0:
                row = np.searchsorted(block.starts, position, "right") - 1
                return block.lines[row], position - block.starts[row]
        return None, None

    def _convert(
        self,
        as_text: Array,
        notation: Notation | None,
        after: int,
        comments: bool,
        piece: Callable[[], Block],
    ) -> _Part:
        block = piece()
        rows, short_rows, n_comments = self._table_rows(block, after, comments)
        columns = np.flatnonzero(~as_text)
        numeric = block.take(rows, columns)
        unsettled = numeric.unique() if notation is None and cells.has_marks(numeric) else None
        values, positions = (notation or self._plain_notation).parse(numeric)
        row_of, column_of = np.divmod(positions, max(len(columns), 1))
        strays = {
            int(columns[column]): (block.lines[rows[row_of[at]]], numeric[positions[at]].as_py())
            for column, at in zip(*np.unique(column_of, return_index=True), strict=True)
        }
        is_whole = cells.is_whole(values)
        text = block.take(rows, np.flatnonzero(as_text))
        values = values.reshape(len(rows), len(columns))
        return _Part(
            block.lines[rows], text, values, is_whole, strays, unsettled, short_rows, n_comments
        )

    def _table_rows(
        self, block: Block, after: int, comments: bool
    ) -> tuple[Array, list[tuple[Row, bool]], int]:
        """The rows of full width, those that may be notes under the table, and the comments."""
        width, left = len(self.names), self.left
        rows = np.flatnonzero(block.is_filled(0) & (block.lines > after))
        is_lone = ~block.is_filled(left + 1)[rows] & (width > left + 1)
        is_ragged = ((block.lengths < width) | block.is_filled(width))[rows]
        first = block.take(rows, np.array([0]))
        is_comment = pc.starts_with(first, "#").to_numpy(zero_copy_only=False)
        is_comment = is_comment & (is_lone | is_ragged | comments)
        doubtful = (is_lone | is_ragged) & ~is_comment
        short_rows = [
            (Row(int(block.lines[at]), block.row(at)), not ragged)
            for at, ragged in zip(rows[doubtful], is_ragged[doubtful], strict=True)
        ]
        return rows[~is_ragged & ~is_comment], short_rows, int(is_comment.sum())

    @cached_property
    def left(self) -> int:
        """The first column that holds anything."""
        for column, name in enumerate(self.names):
            if name or any(self.top_of(column)):
                return column
        return 0

    def _columns_of_text(self, parts: list[_Part], columns: Array) -> list[int]:
        """Columns that start empty and then hold text. Text among numbers is an error."""
        strays = {column: it for part in reversed(parts) for column, it in part.strays.items()}
        for column, (line, text) in sorted(strays.items(), key=lambda item: (item[1][0], item[0])):
            position = np.searchsorted(columns, column)
            if not all(np.isnan(part.numbers[:, position]).all() for part in parts):
                self._n_notes(parts)  # a ragged row above it is the likelier cause
                raise self.stray(text, line, column)
        return list(strays)

    def _n_notes(self, parts: list[_Part]) -> int:
        """How many of the full rows are notes under the table. Other short rows are errors."""
        short_rows = [each for part in parts for each in part.short_rows]
        lines = np.concatenate([part.lines for part in parts])
        table_lines = np.setdiff1d(lines, [row.line for row, _ in short_rows], assume_unique=True)
        last, n_notes, in_notes = table_lines.max(initial=self.header.line), 0, False
        for row, is_full in short_rows:
            is_prose = len(row.cells[min(self.left, len(row.cells) - 1)].split()) > 2
            is_apart = row.line > last + 1
            in_notes = row.line > last and (
                in_notes or (row.n_filled == 1 and (is_prose or is_apart))
            )
            if in_notes and (row.n_filled == 1 or is_prose):
                self.source.note(f"the note in line {row.line}")
                n_notes += is_full
            elif not is_full:
                raise self._ragged(row)
            else:
                last, in_notes, n_notes = max(last, row.line), False, 0
        return n_notes

    def _ragged(self, row: Row) -> ValueError:
        width, is_short = len(self.names), len(row.cells) < len(self.names)
        cause = "The file may be cut short." if is_short else "A cell may hold the separator."
        found = len(row.cells) if is_short else row.extent
        return self.source.error(
            f"This row has {counted(found, 'cell')}, but the header in line {self.header.line} has "
            f"{width:,}. {cause} If the header or the separator is wrong, pass header= or sep=.",
            row.line,
            min(found, width),
        )

    def _body(self, parts: list[_Part], as_text: Array, notation: Notation) -> Body:
        n_rows = sum(len(part.lines) for part in parts) - self._n_notes(parts)
        if not n_rows:
            raise self.source.error("There are no rows under the header.", self.header.line)
        if n_comments := sum(part.n_comments for part in parts):
            self.source.note(f"{counted(n_comments, 'comment')} under the header")
        if above := [row for row in self.head if row.line < self.header.line]:
            self.source.note(f"{counted(len(above), 'line')} above the header")
        self.source.dialect["header"] = self.header.line or False
        dtype = np.int64 if all(part.is_whole for part in parts) else np.float64
        numbers = np.concatenate([part.numbers for part in parts], dtype=dtype, casting="unsafe")
        positions = np.flatnonzero(as_text).tolist()
        flat = pa.concat_arrays([part.text for part in parts])
        starts = np.arange(n_rows) * len(positions)
        text = {column: flat.take(starts + at) for at, column in enumerate(positions)}
        lines = np.concatenate([part.lines for part in parts])[:n_rows]
        return Body(lines, text, numbers[:n_rows], np.flatnonzero(~as_text), notation)
