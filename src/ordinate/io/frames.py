"""Tables whose columns already have types, as R and Parquet store them."""

from __future__ import annotations

import pandas as pd

from ordinate.core.orientation import is_numbered
from ordinate.core.tables import Table, as_table
from ordinate.io.formats import Content
from ordinate.io.source import Source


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
    return Content({"X": as_table(numbered(frame))}, free_form=True)


def metadata_of_frame(source: Source, frame: pd.DataFrame) -> pd.DataFrame:
    return frame


def square_of_frame(source: Source, frame: pd.DataFrame) -> pd.DataFrame:
    return frame
