"""QIIME's metadata, mapping and taxonomy files."""

from __future__ import annotations

from ordinate.io.input_file import InputFile
from ordinate.io.tabular.guess.header import Row
from ordinate.io.tabular.metadata import records_of_sheet
from ordinate.io.tabular.records import Records
from ordinate.io.tabular.sheet import Sheet, require_sheet, sheet_of

NAME = "QIIME metadata"
TURN = 1

# QIIME also allows 'id' and 'sampleid', but so does everyone else, who mean NA to be missing.
_ID_HEADERS = {
    "sample-id",
    "feature-id",
    "feature id",
    "#sampleid",
    "#sample id",
    "#otuid",
    "#otu id",
}


def recognises(source: InputFile) -> bool:
    if (sheet := sheet_of(source)) is None:
        return False
    return sheet.names[0].lower() in _ID_HEADERS or _types_row(sheet) is not None


def read_metadata(source: InputFile) -> Records:
    """Only an empty cell is missing, and every row that starts with ``#`` is a comment."""
    sheet = require_sheet(source)
    row = _types_row(sheet)
    types = dict(zip(sheet.names[1:], map(str.lower, row.cells[1:]), strict=False)) if row else {}
    declared = {
        kind: [name for name, its in types.items() if its == kind]
        for kind in ("categorical", "numeric")
    }
    return records_of_sheet(
        sheet,
        usual_missing=("",),
        text=declared["categorical"],
        numeric=declared["numeric"],
        comments=True,
    )


def _types_row(sheet: Sheet) -> Row | None:
    directives = ("#q2:types", "#sk:types")
    return next((row for row in sheet.head if row.cells[0].lower() in directives), None)
