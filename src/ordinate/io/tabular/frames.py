"""Tables whose columns already have types, as R and Parquet store them."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial

import pandas as pd

from ordinate._base.messages import listing
from ordinate.core.ingest.orientation import is_numbered
from ordinate.core.ingest.tables import RawTable, as_table
from ordinate.core.labels.ids import as_text
from ordinate.io.format import Content
from ordinate.io.input_file import InputFile
from ordinate.io.tabular import long, measurements
from ordinate.io.tabular.guess.id_column import ids_beside_row_numbers
from ordinate.io.tabular.measurements import sides as sides
from ordinate.io.tabular.records import Records

_TOP = 60
_INDEX = -1  # as a column's position


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame without ids, numbered from 1 as R and spreadsheets do."""
    if not is_numbered(frame.index):
        return frame
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1).astype(str))


def content_of_frame(source: InputFile, frame: pd.DataFrame) -> Content:
    """A wide or long frame. Its columns of text describe its rows."""
    if frame.empty:
        raise source.error(f"The table is empty: its shape is {frame.shape}.")
    names = as_text(frame.columns).tolist()
    frame.columns = pd.Index(names)
    if roles := long.find_roles(source, names, lambda at: _top(frame, at)):
        return long.pivot(source, _with_missing(source, frame, roles[:2]), roles, lines=None)
    frame = _with_missing(source, _indexed(source, frame, _id_column(source, frame, is_table=True)))
    texts = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
    codes = [frame.columns[at] for at in texts if _are_codes(frame.iloc[:, at])]
    named = frame.columns.intersection([*codes, *(source.names("annotations") or ())]).tolist()
    names = frame.columns.tolist()
    picked = {names[at]: it for at, it in measurements.picked(source, names).items()}
    if others := [name for name in names if picked and name not in picked]:
        source.note(f"{listing(others, 10)}, as metadata")
        named = list(dict.fromkeys(named + others))
    try:
        table = as_table(frame.drop(columns=named) if named else frame)
    except ValueError as error:
        raise source.error(f"{error} Or pass missing_values= or annotations=.") from None
    rows, columns = sides(table)
    rows = pd.concat([rows, frame[named]], axis=1) if named else rows
    return Content(
        {"X": RawTable(table.values, rows, columns.rename(index=picked))}, free_form=True
    )


def records_of_frame(source: InputFile, frame: pd.DataFrame) -> Records:
    usual = _id_column(source, frame, is_table=False)
    keys = {} if is_numbered(frame.index) else {_INDEX: as_text(frame.index)}
    for at, (name, values) in enumerate(frame.items()):
        may_be_ids = values.dtype.kind != "f" or (values % 1 == 0).all()
        if at == usual or (may_be_ids and values.astype(str).is_unique):
            keys[at] = pd.Index(_as_typed(values), name=str(name))
    source.option("missing_values")  # applied once the ids are settled
    return Records(
        source, keys, usual, lambda at: _with_missing(source, _indexed(source, frame, at))
    )


def square_of_frame(source: InputFile, frame: pd.DataFrame) -> pd.DataFrame:
    if frame.shape[1] == len(frame) + 1:
        frame = frame.set_index(frame.columns[0])
    elif is_numbered(frame.index) and frame.shape[1] == len(frame):
        frame = frame.set_axis(frame.columns)
    return frame.set_axis(as_text(frame.index))


def _with_missing(
    source: InputFile, frame: pd.DataFrame, ids: Collection[int] = ()
) -> pd.DataFrame:
    """The frame with NaN for the user's markers, as text or as numbers, but among the ids."""
    if not (markers := source.names("missing_values")):
        return frame
    numbers = pd.to_numeric(pd.Series(markers), errors="coerce").dropna().tolist()
    frame = frame.copy(deep=False)
    for at, (_, values) in enumerate(frame.items()):
        is_marked = values.isin(numbers if values.dtype.kind in "iuf" else markers)
        if at not in ids and is_marked.any():
            values = values.mask(is_marked)
            if isinstance(values.dtype, pd.CategoricalDtype):
                values = values.cat.remove_categories(values.cat.categories.intersection(markers))
            elif values.dtype.kind == "O" and not _are_codes(values):
                with suppress(ValueError, TypeError):
                    values = pd.to_numeric(values)
            frame.isetitem(at, values.array)
    return frame


def _id_column(source: InputFile, frame: pd.DataFrame, *, is_table: bool) -> int | None:
    """The position of the ids, or ``_INDEX`` if they are the frame's own."""
    names, top = as_text(frame.columns).tolist(), partial(_top, frame)
    if is_numbered(frame.index) or "id_column" in source.options:
        return measurements.find_id_column(source, names, top, is_table=is_table)
    row_names = as_text(frame.index[:_TOP]).tolist()
    if frame.index.name is None:
        position = ids_beside_row_numbers(source.metadata_ids, row_names, names, top)
        return _INDEX if position is None else position
    return _INDEX


def _indexed(source: InputFile, frame: pd.DataFrame, position: int | None) -> pd.DataFrame:
    if position == _INDEX:
        frame.index = as_text(frame.index)
        return frame
    if position is None:
        return frame.reset_index(drop=True)
    name = str(frame.columns[position])
    if frame.iloc[:, position].hasnans:
        raise source.error(f"Some rows have no id under {name!r}. See id_column=.")
    ids = pd.Index(_as_typed(frame.iloc[:, position]), name=name)
    frame = frame.drop(columns=frame.columns[position])
    is_kept = frame.index.name is not None and frame.index.name not in frame
    return frame.reset_index(drop=not is_kept).set_axis(ids)


def _are_codes(column: pd.Series) -> bool:
    """Whether text has leading zeros, so that it must not be turned into numbers."""
    return any(re.fullmatch(r"0\d+", cell) for cell in _as_typed(column.iloc[:_TOP]))


def _top(frame: pd.DataFrame, position: int) -> list[str]:
    return _as_typed(frame.iloc[:_TOP, position])


def _as_typed(column: pd.Series) -> list[str]:
    suffix = ".0" if column.dtype.kind == "f" else ""
    return [str(cell).removesuffix(suffix) for cell in column.tolist()]
