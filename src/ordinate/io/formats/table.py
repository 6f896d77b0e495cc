"""Plain rows and columns, in delimited text or a workbook."""

from __future__ import annotations

import re

import pandas as pd

from ordinate.io.format import Content, Format
from ordinate.io.input_file import InputFile
from ordinate.io.tabular import distance_matrix
from ordinate.io.tabular.metadata import records_of_sheet
from ordinate.io.tabular.records import Records
from ordinate.io.tabular.sheet import require_sheet, sheet_of
from ordinate.io.tabular.wide import plain_table

# Text that has rows and columns, but is no table of samples and features.
_UNSUPPORTED = {
    rb"(COM\t.*\s+)*MTD\t": "mzTab, which is not supported. Export the program's own table",
    rb"##fileformat=VCF": "VCF, which is not supported",
    rb"\^(DATABASE|SERIES|PLATFORM|SAMPLE) = ": "GEO's SOFT, but no data set. Use a series matrix",
    rb"%%MatrixMarket": "a Matrix Market file, which is read only within a 10x folder",
    rb" *[\d.]+(\t\d+){2,4}\t[UR]\t[01]\t": "Kraken's report of one sample. Use Bracken's table",
    rb"sample\tfunction\ttaxon\t": "PICRUSt2's list of contributions. Use its unstratified table",
    rb"Sequence\t.*\tRaw file\t": "MaxQuant's list of spectra. Use proteinGroups.txt",
    rb"(File\.Name\t)?Run\t.*Precursor\.Id": "DIA-NN's report. Use its pg_matrix.tsv, or pass "
    "long=('Run', 'Precursor.Id', 'Precursor.Normalised')",
}


def recognises(source: InputFile) -> bool:
    return sheet_of(source) is not None


def read(source: InputFile) -> Content:
    for start, what in _UNSUPPORTED.items():
        if re.match(start, source.start) and "format" not in source.options:
            source.is_known = True
            raise source.error(f"It is {what}.")
    sheet = require_sheet(source)
    kind = "reads" if sheet.names[0].lower() in ("#otu id", "#otuid") else None
    return Content({"X": plain_table(sheet)}, free_form=True, kind=kind)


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
