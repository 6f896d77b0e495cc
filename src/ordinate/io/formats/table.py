"""Plain rows and columns, in delimited text or a workbook."""

from __future__ import annotations

import pandas as pd

from ordinate.io.format import Content, Format
from ordinate.io.input_file import InputFile
from ordinate.io.tabular import distance_matrix
from ordinate.io.tabular.metadata import records_of_sheet
from ordinate.io.tabular.records import Records
from ordinate.io.tabular.sheet import require_sheet, sheet_of
from ordinate.io.tabular.wide import table_of_sheet


def recognises(source: InputFile) -> bool:
    return sheet_of(source) is not None


def read(source: InputFile) -> Content:
    sheet = require_sheet(source)
    table = table_of_sheet(sheet, sheet.id_column(is_table=True))
    return Content({"X": table}, free_form=True)


def read_metadata(source: InputFile) -> Records:
    return records_of_sheet(require_sheet(source))


def read_distances(source: InputFile) -> pd.DataFrame:
    return distance_matrix.square_of_sheet(require_sheet(source))


FORMAT = Format(
    name="table",
    title="plain table",
    recognises=recognises,
    read=read,
    read_metadata=read_metadata,
    read_distances=read_distances,
)
