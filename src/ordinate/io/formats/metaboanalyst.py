"""MetaboAnalyst's tables, in which class labels follow the sample names."""

from __future__ import annotations

from ordinate.core.ingest.orientation import Rows, letters, named_by
from ordinate.io.format import Content, Format
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.guess.vocabulary import SAMPLE_ANNOTATIONS
from ordinate.io.tabular.sheet import Sheet, require_sheet, sheet_of
from ordinate.io.tabular.wide import table_of_sheet

_NUMBERED = ("label", "labels", "class", "classlabel", "group", "batch")  # may be numbers


def recognises(source: InputFile) -> bool:
    sheet = sheet_of(source)
    return sheet is not None and _rows(sheet) is not None


def read(source: InputFile) -> Content:
    sheet = require_sheet(source)
    rows = _rows(sheet) or "samples"
    if rows == "features":
        table = table_of_sheet(sheet, sheet.left, label_rows=sheet.top[:1])
    else:
        table = table_of_sheet(sheet, sheet.left, annotations=[sheet.left + 1])
    return Content({"X": table}, rows, free_form=True)


def _rows(sheet: Sheet) -> Rows | None:
    """The corner says 'Sample' either way round, so only the labels' place tells."""
    left = sheet.left
    if len(sheet.top) < 2 or len(sheet.names) < left + 3:
        return None
    name = letters(sheet.top_of(left)[0])
    if name in _NUMBERED or (SAMPLE_ANNOTATIONS.fullmatch(name) and not sheet.top[0].has_numbers):
        return "features"
    labels = sheet.top_of(left + 1)
    is_label = letters(sheet.names[left + 1]) == "label" and 2 * len(set(labels)) <= len(labels)
    is_sample = named_by(sheet.names[left]) == "samples" or letters(sheet.names[left]) == "name"
    return "samples" if is_label and is_sample else None


FORMAT = Format(
    name="metaboanalyst",
    title="MetaboAnalyst",
    recognises=recognises,
    read=read,
)
