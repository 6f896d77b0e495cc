"""Which row of a sheet is its header, and which column holds the ids."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ordinate.core.messages import unknown
from ordinate.core.orientation import letters, named_by
from ordinate.io.source import Source

_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_GENERAL_ID = re.compile(r"|ids?|names?|rownames?|rowid|index|unnamed0|no|nr|accession")
# These can also head measurements: the protein in a food, the species in a plot.
_MEASURABLE = re.compile("protein|species|cells?|peak|genes|taxa|otus|asvs|no|index")
_ID_WORD = re.compile(r"(?i:[ _.-]id)$|[a-z]I[Dd]$")
_LONG_RISE = 8
_SEARCHED = 200  # columns, for one that holds the ids


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """The position after the last cell that holds anything."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1]), 0)

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")


@dataclass(frozen=True)
class Header:
    """``names`` starts at the sheet's first column. ``line`` is 0 if there is no header."""

    line: int
    names: list[str]
    is_short: bool = False  # R leaves out the cell above the row names


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number in any locale."""
    return bool(_NUMBER.fullmatch(cell))


def names_ids(name: str) -> bool:
    """Whether a header says that its column holds ids."""
    return bool(named_by(name) or _ID_WORD.search(name) or _GENERAL_ID.fullmatch(letters(name)))


def find_header(source: Source, head: list[Row]) -> Header:
    """The header among the first rows that hold anything, past titles and comments."""
    line = source.option("header")
    if line is False:
        width = max(row.extent for row in head if not row.is_comment)
        return Header(0, [f"V{number}" for number in range(1, width + 1)])
    header = (
        _guess_header(head) if line is None else next((r for r in head if r.line == line), None)
    )
    if header is None:
        raise source.error(
            f"header= must be a line that holds names, counted from 1, or False; not {line!r}."
        )
    below = [row for row in head if row.line > header.line and not row.is_comment]
    names = header.cells[: header.extent]
    longer = [row for row in below if len(row.cells) > len(header.cells)]
    has_more = any(row.extent == len(names) + 1 for row in longer)
    if has_more and 2 * len(longer) > len(below) and len(header.cells) == len(names) and names[0]:
        return Header(header.line, ["", *names], is_short=True)
    return Header(header.line, names)


def _guess_header(head: list[Row]) -> Row:
    plain = [row for row in head if not row.is_comment] or head
    # The second fullest, so that one title or overlong row does not set the width.
    width = sorted(row.n_filled for row in plain)[-2 if len(plain) > 2 else -1]
    first = next(row for row in plain if not _is_title(row, plain, width))
    for row in reversed([row for row in head if row.line < first.line and row.is_comment]):
        is_directive = row.cells[0].lower().startswith("#q2:")
        if row.extent >= max(first.extent, 2) and 2 * row.n_filled > width and not is_directive:
            heads_numbers = _has_numbers(first) and not _has_numbers(row)
            if names_ids(row.cells[0]) or (heads_numbers and not names_ids(first.cells[0])):
                return row
    return first


def _is_title(row: Row, rows: list[Row], width: int) -> bool:
    if row.cells[0].lower().startswith("sep="):
        return row is not rows[-1]
    if width == 2 and row.n_filled == 1:  # or the header of a table with one column of numbers
        following = next((each for each in rows if each.line > row.line), row)
        return following is not row and not _has_numbers(following)
    if 2 * row.n_filled <= width:
        return True
    # A title with a comma or two in it is told by the fuller row of names that follows it.
    following = next((each for each in rows if each.line > row.line), row)
    return row.extent < following.extent and not _has_numbers(following) and _has_numbers(rows[-1])


def _has_numbers(row: Row) -> bool:
    return any(map(is_number, row.cells[1:200]))


def find_id_column(
    source: Source, names: Sequence[str], top: Callable[[int], list[str]], *, is_table: bool
) -> int | None:
    """The position of the ids, judged by each column's name and its first cells, ``top``."""
    chosen = source.option("id_column")
    if chosen is False:
        return None
    if isinstance(chosen, int) and 1 <= chosen <= len(names):
        return chosen - 1
    if chosen is not None:
        if chosen not in names:
            raise unknown("column", chosen, names)
        return names.index(chosen)
    first, name = top(0), names[0]
    is_distinct = len(set(first)) == len(first)
    if is_distinct and any(ids.isin(first).sum() == len(first) for ids in source.metadata_ids):
        if not all(map(is_number, first)) or len(first) > 2:
            return 0
    is_counter = letters(name) in ("", "unnamed0") and _counts_rows(first)
    if is_counter and not is_table:
        return 0
    if not is_counter and _holds_ids(name, first):
        return 0
    for position, other in enumerate(names[:_SEARCHED]):
        if position and other and names_ids(other):
            cells = top(position)
            is_text = not any(map(is_number, cells))
            if (
                len(set(cells)) == len(cells)
                and (is_text or named_by(other) == "samples")
                and _holds_ids(other, cells)
            ):
                return position
    if is_counter or (is_distinct and not is_table):
        return 0
    if is_table and _rises_like_ids(first):
        raise source.error(
            f"Its first column, {name!r}, may hold ids or measurements: {', '.join(first[:3])} and "
            f"so on. Pass id_column={name!r} if they are ids, or else id_column=False."
        )
    return None


def _holds_ids(name: str, cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell not in ("", "NA", "NaN", "nan")]
    are_numbers = 2 * sum(map(is_number, filled)) > len(filled) or not filled
    if not are_numbers:
        is_grouping = len(cells) > 3 and 2 * len(set(cells)) <= len(cells)
        return not is_grouping or (names_ids(name) and letters(name) != "species")
    if any(re.fullmatch(r"0\d+", cell) for cell in filled):
        return True
    return names_ids(name) and not _MEASURABLE.fullmatch(letters(name))


def _counts_rows(cells: list[str]) -> bool:
    """Whether these are the row numbers that pandas and R write."""
    return any(cells == [str(at + start) for at in range(len(cells))] for start in (0, 1))


def _rises_like_ids(cells: list[str]) -> bool:
    if not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return (len(cells) > 2 and steps == {1}) or (len(cells) >= _LONG_RISE and min(steps) > 0)
