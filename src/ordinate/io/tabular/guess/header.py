"""Which row of a sheet is its header."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from ordinate.core.ingest.orientation import letters, named_by
from ordinate.io.tabular.cells import MISSING
from ordinate.io.tabular.guess.vocabulary import GENERAL_IDS, ID_ENDING

_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")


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
    def has_numbers(self) -> bool:
        return any(map(is_number, self.cells[1:200]))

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
    return bool(named_by(name) or ID_ENDING.search(name) or GENERAL_IDS.fullmatch(letters(name)))


def find_header(head: list[Row], line: int | None) -> Header | None:
    """The header among the first rows that hold anything, past titles and comments."""
    if line is False:
        width = max(row.extent for row in head if not row.is_comment)
        return Header(0, [f"V{number}" for number in range(1, width + 1)])
    header = (
        _guess_header(head) if line is None else next((r for r in head if r.line == line), None)
    )
    if header is None:
        return None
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
    comments = [row for row in head if row.line < first.line and row.is_comment]
    if names_ids(first.cells[0]):
        return first
    return next((row for row in reversed(comments) if _heads(row, first, width)), first)


def _heads(comment: Row, first: Row, width: int) -> bool:
    """Whether a line that starts with ``#`` is the header, as in ``#OTU ID``."""
    corner = comment.cells[0]
    if comment.extent < max(first.extent, 2) or 2 * comment.n_filled <= width:
        return False
    if letters(corner) and names_ids(corner):
        return True
    fits = len(comment.cells) == len(first.cells) and not corner.lower().startswith("#q2:")
    return fits and first.has_numbers and not comment.has_numbers


def _is_title(row: Row, rows: list[Row], width: int) -> bool:
    following = next((each for each in rows if each.line > row.line), None)
    if following is None:
        return False
    corner = row.cells[0]
    if corner.lower().startswith("sep=") or (corner.endswith(":") and row.n_filled <= 2):
        return True
    if width == 2 and row.n_filled == 1:  # or the header of a table with one column of numbers
        return not following.has_numbers
    if 2 * row.n_filled <= width:
        return True
    # A title with commas in it is told by the row of names that follows it.
    is_better = row.extent < following.extent or (
        named_by(following.cells[0]) and not names_ids(corner)
    )
    has_missing = any(cell in MISSING for cell in following.cells[1 : following.extent] if cell)
    return bool(is_better) and not (following.has_numbers or has_missing) and rows[-1].has_numbers
