"""Long tables in delimited text or a workbook: a row for each sample, feature and value."""

from __future__ import annotations

import pandas as pd

from ordinate.io.format import Content, Format
from ordinate.io.input_file import InputFile
from ordinate.io.tabular import columns, long
from ordinate.io.tabular.body import load
from ordinate.io.tabular.sheet import Sheet, require_sheet, sheet_of


def recognises(source: InputFile) -> bool:
    sheet = sheet_of(source)
    return sheet is not None and _roles(sheet) is not None


def read(source: InputFile) -> Content:
    sheet = require_sheet(source)
    if (roles := _roles(sheet)) is None:
        raise source.error("Name its sample, feature and value columns with long=.")
    body = load(sheet, set(range(len(sheet.names))) - {roles.value})
    if roles.value in body.text:
        raise source.error(f"The column {sheet.names[roles.value]!r} must hold numbers.")
    others = [at for at in body.text if at not in roles and sheet.names[at]]
    columns.check_names(sheet, [*roles, *others])
    by_position = {at: body.text[at].dictionary_encode().to_pandas() for at in roles[:2]}
    by_position[roles.value] = body.numbers[:, 0]
    notation = columns.notation_of(sheet, [body.text[at] for at in others])
    by_position |= {at: columns.typed(body.text[at], notation) for at in others}
    frame = pd.DataFrame({sheet.names[at]: it for at, it in by_position.items()}, copy=False)
    return long.pivot(source, frame, long.Roles(0, 1, 2), body.lines)


def _roles(sheet: Sheet) -> long.Roles | None:
    return long.find_roles(sheet.source, sheet.names, sheet.top_of)


FORMAT = Format(
    name="long",
    title="long table",
    recognises=recognises,
    read=read,
)
