"""MetaPhlAn's profiles, single or merged, which stack every rank."""

from __future__ import annotations

import numpy as np

from ordinate._base.messages import check_choice, counted
from ordinate.core.ingest.orientation import letters
from ordinate.core.ingest.tables import RawTable
from ordinate.core.labels.metadata import RANKS
from ordinate.io import taxonomy
from ordinate.io.format import Content, Format
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.frames import sides
from ordinate.io.tabular.sheet import require_sheet, sheet_of
from ordinate.io.tabular.wide import table_of_sheet

_ANNOTATIONS = {"ncbitaxid", "cladetaxid", "additionalspecies", "coverage"}
_ANNOTATIONS |= {"estimatednumberofreadsfromtheclade"}


def recognises(source: InputFile) -> bool:
    """By a clade that stands beside its parent, whatever the header says."""
    if (sheet := sheet_of(source)) is None:
        return False
    clades = set(sheet.top_of(sheet.left))
    is_stacked = any(
        "__" in clade and clade.rpartition("|")[0] in clades for clade in clades if "|" in clade
    )
    return is_stacked or letters(sheet.names[sheet.left]) == "cladename"


def read(source: InputFile) -> Content:
    sheet = require_sheet(source)
    annotations = [at for at, name in enumerate(sheet.names) if letters(name) in _ANNOTATIONS]
    # Version 2 has a second header, which names the program once for each sample.
    second_header = [row for row in sheet.top[:1] if letters(row.cells[sheet.left]) == "sampleid"]
    table = table_of_sheet(sheet, sheet.left, annotations, second_header, comments=True)
    clades, samples = sides(table)
    ranks = np.array(
        [next(reversed(taxonomy.split(it)), "") if "__" in it else "" for it in clades.index]
    )
    present = [rank for rank in RANKS if rank in ranks]
    if not present:
        raise source.error("No clade has a rank's prefix, such as 's__'. Try format='table'.")
    # Strains are resolved for only some species, so they do not add up to the whole.
    rank = source.option("rank", "species" if "species" in present else present[-1])
    check_choice("rank", rank, present)
    is_unknown = clades.index.str.upper().isin(["UNKNOWN", "UNCLASSIFIED"])
    kept = np.flatnonzero((ranks == rank) | is_unknown)
    if len(kept) < len(ranks):
        source.note(f"{counted(len(ranks) - len(kept), 'row')} not of the rank {rank}")
    source.dialect["rank"] = rank
    table = RawTable(table.values[kept], clades.iloc[kept], samples[[]])
    return Content({"X": table}, "features", free_form=True)


FORMAT = Format(
    name="metaphlan",
    title="MetaPhlAn",
    recognises=recognises,
    read=read,
)
