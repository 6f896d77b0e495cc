"""The count tables of featureCounts."""

from __future__ import annotations

from ordinate.io.format import Content, Format
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.sheet import column_names, require_sheet
from ordinate.io.tabular.wide import table_of_sheet

_COLUMNS = ["geneid", "chr", "start", "end", "strand", "length"]


def recognises(source: InputFile) -> bool:
    return [name.lower() for name in column_names(source)[: len(_COLUMNS)]] == _COLUMNS


def read(source: InputFile) -> Content:
    table = table_of_sheet(require_sheet(source), 0, range(1, len(_COLUMNS)))
    return Content({"counts": table}, "features", free_form=True)


FORMAT = Format(
    name="featurecounts",
    title="featureCounts",
    recognises=recognises,
    read=read,
)
