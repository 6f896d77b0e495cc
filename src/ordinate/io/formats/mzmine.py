"""MZmine's feature lists, in the legacy layout and in that of version 3."""

from __future__ import annotations

import re

import pandas as pd

from ordinate.core.ingest.orientation import letters
from ordinate.core.ingest.tables import RawTable
from ordinate.io.format import Content, Format
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.frames import sides
from ordinate.io.tabular.guess.totals import without_totals
from ordinate.io.tabular.sheet import column_names, require_sheet
from ordinate.io.tabular.wide import table_of_sheet

_PER_SAMPLE = re.compile(
    r"datafile:(?P<file>.+?):(?P<quantity>[a-z_:]+)"
    r"|(?P<old_file>.+?) (?:Peak|Feature) (?P<old_quantity>.+)",
    re.IGNORECASE,
)
_LEADING = 50  # columns, among which are the id and m/z
_INTENSITIES = ("area", "height")


def recognises(source: InputFile) -> bool:
    names = column_names(source)
    is_feature_list = {"rowmz", "rowid", "mz"}.intersection(map(letters, names[:_LEADING]))
    return bool(is_feature_list) and any(_parts(name)[1] in _INTENSITIES for name in names)


def read(source: InputFile) -> Content:
    """Areas and heights become assays. Columns that belong to no sample describe the features."""
    sheet = require_sheet(source)
    parts = [_parts(name) for name in sheet.names]
    ids = next(
        (at for at, name in enumerate(sheet.names) if letters(name) in ("rowid", "id")), None
    )
    others = [at for at, (_, quantity) in enumerate(parts) if quantity not in _INTENSITIES]
    table = table_of_sheet(sheet, ids, others)
    features, columns = sides(table)
    if per_sample := [name for name in features if _parts(name)[0]]:
        source.note("each sample's columns other than area and height")
    features = features.drop(columns=per_sample)
    files, quantities = map(pd.Index, zip(*map(_parts, columns.index), strict=True))
    assays = {
        quantity: without_totals(
            source, RawTable(table.values[:, chosen], features, pd.DataFrame(index=files[chosen]))
        )
        for quantity in _INTENSITIES
        if (chosen := quantities == quantity).any()
    }
    return Content(assays, "features")


def _parts(name: str) -> tuple[str, str]:
    """The sample and the quantity that a column's name gives, if it gives them."""
    if not (match := _PER_SAMPLE.fullmatch(name)):
        return "", ""
    return match["file"] or match["old_file"], (match["quantity"] or match["old_quantity"]).lower()


FORMAT = Format(
    name="mzmine",
    title="MZmine",
    recognises=recognises,
    read=read,
)
