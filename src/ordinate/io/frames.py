"""Tables whose columns already have types, as R and Parquet store them."""

from __future__ import annotations

import re

import pandas as pd

from ordinate.core.ids import as_text
from ordinate.core.orientation import is_numbered
from ordinate.core.tables import Table, as_table
from ordinate.io import pivoting
from ordinate.io.formats import Content
from ordinate.io.identifiers import find_id_column
from ordinate.io.source import Source

_TOP = 60


def sides(table: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labels of a table from a file, which has both."""
    assert table.rows is not None
    assert table.columns is not None
    return table.rows, table.columns


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame without ids, numbered from 1 as R and spreadsheets do."""
    if not is_numbered(frame.index):
        return frame
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1).astype(str))


def content_of_frame(source: Source, frame: pd.DataFrame) -> Content:
    """A wide or long frame. Its columns of text describe its rows."""
    if frame.empty:
        raise source.error(f"The table is empty: its shape is {frame.shape}.")
    names = as_text(frame.columns).tolist()
    frame.columns = pd.Index(names)
    if roles := pivoting.find_roles(source, names, lambda at: _top(frame, at)):
        return pivoting.pivot(source, frame, roles, lines=None)
    frame = _indexed(source, frame, is_table=True)
    codes = [name for name, it in frame.items() if it.dtype.kind == "O" and _are_codes(it)]
    named = frame.columns.intersection([*codes, *(source.names("annotations") or ())]).tolist()
    markers = source.names("missing_values")
    try:
        measured = frame.drop(columns=named) if named else frame
        table = as_table(measured.mask(measured.isin(markers)) if markers else measured)
    except ValueError as error:
        raise source.error(f"{error} Or pass missing_values= or annotations=.") from None
    rows, columns = sides(table)
    rows = pd.concat([rows, frame[named]], axis=1) if named else rows
    return Content({"X": Table(table.values, rows, columns)}, free_form=True)


def metadata_of_frame(source: Source, frame: pd.DataFrame) -> pd.DataFrame:
    return _indexed(source, frame, is_table=False)


def square_of_frame(source: Source, frame: pd.DataFrame) -> pd.DataFrame:
    if frame.shape[1] == len(frame) + 1:
        frame = frame.set_index(frame.columns[0])
    elif is_numbered(frame.index) and frame.shape[1] == len(frame):
        frame = frame.set_axis(frame.columns)
    return frame.set_axis(as_text(frame.index))


def _indexed(source: Source, frame: pd.DataFrame, *, is_table: bool) -> pd.DataFrame:
    """The frame with its own ids, or else with the column that holds them as its index."""
    if not is_numbered(frame.index) and "id_column" not in source.options:
        frame.index = as_text(frame.index)
        return frame
    names = as_text(frame.columns).tolist()
    position = find_id_column(source, names, lambda at: _top(frame, at), is_table=is_table)
    if position is None:
        return frame.reset_index(drop=True)
    if frame.iloc[:, position].hasnans:
        raise source.error(f"Some rows have no id under {names[position]!r}. See id_column=.")
    ids = pd.Index(_as_typed(frame.iloc[:, position]), name=names[position])
    return frame.drop(columns=frame.columns[position]).set_axis(ids)


def _are_codes(column: pd.Series) -> bool:
    """Whether text has leading zeros, so that it must not be turned into numbers."""
    return any(re.fullmatch(r"0\d+", cell) for cell in _as_typed(column.iloc[:_TOP]))


def _top(frame: pd.DataFrame, position: int) -> list[str]:
    return _as_typed(frame.iloc[:_TOP, position])


def _as_typed(column: pd.Series) -> list[str]:
    suffix = ".0" if column.dtype.kind == "f" else ""
    return [str(cell).removesuffix(suffix) for cell in column.tolist()]
