"""Which column holds the ids."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from ordinate._base.messages import unknown
from ordinate.core.ingest.orientation import letters, named_by
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.cells import MISSING
from ordinate.io.tabular.guess.header import is_number, names_ids
from ordinate.io.tabular.guess.vocabulary import MEASURABLE

_SEARCHED = 200
_ENOUGH_ROWS = 8  # for a pattern not to be chance


def find_id_column(
    source: InputFile,
    names: Sequence[str],
    top: Callable[[int], list[str]],
    left: int = 0,
    *,
    is_table: bool,
) -> int | None:
    """The position of the ids, judged by the names and by each column's first cells, ``top``."""
    chosen = source.option("id_column")
    position = (
        _guess(source, names, top, left, is_table) if chosen is None else _look_up(chosen, names)
    )
    source.dialect["id_column"] = False if position is None else names[position] or position + 1
    return position


def ids_beside_row_numbers(
    source: InputFile, row_names: list[str], names: Sequence[str], top: Callable[[int], list[str]]
) -> int | None:
    """A column of ids, if the row names are only numbers that sorting or filtering left."""
    if not _are_distinct_integers(row_names):
        return None
    for position, name in enumerate(names[:_SEARCHED]):
        cells = top(position)
        is_named = named_by(name) == "samples" and _holds_ids_further_in(name, cells)
        if is_named and not _are_known(source, "", row_names):
            return position
        may_be_ids = is_named or not any(map(is_number, cells))
        if may_be_ids and len(set(cells)) == len(cells) and _are_known(source, name, cells):
            return position
    return None


def is_unnamed(name: str) -> bool:
    """Whether this is what pandas or R leaves above the row names."""
    return name in ("", "Unnamed: 0", "...1")


def _look_up(chosen: str | int, names: Sequence[str]) -> int | None:
    if chosen is False:
        return None
    if isinstance(chosen, int):
        if not 1 <= chosen <= len(names):
            raise unknown("column (counted from 1)", chosen, names)
        return chosen - 1
    if chosen not in names:
        raise unknown("column", chosen, names)
    return names.index(chosen)


def _guess(
    source: InputFile,
    names: Sequence[str],
    top: Callable[[int], list[str]],
    left: int,
    is_table: bool,
) -> int | None:
    name, first = names[left], top(left)
    is_distinct = len(set(first)) == len(first)
    beside = None if named_by(name) else ids_beside_row_numbers(source, first, names, top)
    if beside and (is_unnamed(name) or _are_known(source, names[beside], top(beside))):
        return beside
    if _are_known(source, name, first):
        return left
    numbers_rows = is_table and is_unnamed(name) and _are_row_numbers(first)
    if not numbers_rows and _holds_ids(name, first):
        return left
    for position in range(left + 1, min(len(names), _SEARCHED)):
        is_grouping = letters(names[position]) == "species" and not numbers_rows
        if (
            names[position]
            and not is_grouping
            and _holds_ids_further_in(names[position], top(position))
        ):
            return position
    if numbers_rows or (is_distinct and not is_table):
        return left
    others = [top(at) for at in range(left + 1, min(len(names), left + 6))]
    if is_table and _may_be_ids(first, others):
        raise source.error(
            f"Its first column, {name!r}, may hold ids or measurements: {', '.join(first[:3])} and "
            f"so on. Pass id_column={name!r} if they are ids, or else id_column=False."
        ).mended_by({"id_column": name}, {"id_column": False})
    return None


def _holds_ids(name: str, cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell not in MISSING]
    if filled and 2 * sum(map(_is_quantity, filled)) <= len(filled):
        is_grouping = len(cells) > 3 and 2 * len(set(cells)) <= len(cells)
        return not is_grouping or (names_ids(name) and letters(name) != "species")
    has_leading_zeros = any(re.fullmatch(r"0\d+", cell) for cell in filled)
    return has_leading_zeros or (names_ids(name) and not MEASURABLE.fullmatch(letters(name)))


def _is_quantity(cell: str) -> bool:
    return is_number(re.sub(r"[<>%\s'’\u2212]", "", cell))


def _holds_ids_further_in(name: str, cells: list[str]) -> bool:
    if not names_ids(name) or len(set(cells)) < len(cells):
        return False
    is_sure = named_by(name) == "samples" or not any(map(is_number, cells))
    return is_sure and _holds_ids(name, cells)


def _are_row_numbers(cells: list[str]) -> bool:
    return any(cells == [str(at + start) for at in range(len(cells))] for start in (0, 1))


def _may_be_ids(cells: list[str], others: list[list[str]]) -> bool:
    """Whether whole numbers rise steadily, or never repeat where those in other columns do."""
    if not _are_distinct_integers(cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    if len(cells) < _ENOUGH_ROWS:
        return len(cells) > 2 and steps == {1}
    return min(steps) > 0 or (bool(others) and not any(map(_are_distinct_integers, others)))


def _are_distinct_integers(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(re.fullmatch(r"\d{1,18}", it) for it in cells)


def _are_known(source: InputFile, name: str, cells: list[str]) -> bool:
    """Whether the metadata has these ids. A few small numbers could match by chance."""
    is_telling = len(cells) >= _ENOUGH_ROWS or not all(map(is_number, cells))
    for ids in source.metadata_ids:
        n_known = ids.isin(cells).sum()
        if name == ids.name and 2 * n_known > len(cells):
            return True
        if n_known == len(cells) and (is_telling or 2 < n_known == len(ids)):
            return True
    return False
