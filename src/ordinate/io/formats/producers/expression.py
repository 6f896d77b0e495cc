"""Tables of gene expression: featureCounts, GCT and GEO."""

from __future__ import annotations

from collections import Counter
from itertools import islice

from ordinate.core.ingest.tables import RawTable
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.grid import Grid
from ordinate.io.tabular.guess.header import Row
from ordinate.io.tabular.producer import Layout, Producer
from ordinate.io.tabular.sheet import Sheet, require_sheet

FEATURECOUNTS = Producer(
    name="featurecounts",
    title="featureCounts",
    signature=("(?i:Geneid\nChr\nStart\nEnd\nStrand\nLength)",),
    ids=("(?i:Geneid)",),
    assays={"counts": "(.+)"},
    described="(?i:Chr|Start|End|Strand|Length)",
    kind="reads",
    is_edited=True,
)


def _first_cells(grid: Grid) -> list[str]:
    return [row.cells[0] for row in grid.head[:20]] if isinstance(grid, Sheet) else [""]


def _gct_sizes(sheet: Sheet) -> list[int]:
    """The numbers of rows, samples, columns of metadata and rows of metadata."""
    stated = [cell for row in sheet.head[1:2] for cell in " ".join(row.cells).split()]
    if len(stated) not in (2, 4) or not all(map(str.isdecimal, stated)) or len(sheet.head) < 3:
        raise sheet.source.error("A GCT file states its size here, above the header.", 2)
    return [*map(int, stated), 1, 0][:4]


def _gct_layout(sheet: Sheet) -> Layout:
    _, _, n_described, n_labels = _gct_sizes(sheet)
    labels = list(islice(sheet.rows(), 3, 3 + n_labels))
    sheet.start_at(sheet.head[2].line)
    return Layout(range(1, 1 + min(n_described, len(sheet.names))), labels=labels)


def _gct_data(source: InputFile, table: RawTable) -> RawTable:
    stated, found = _gct_sizes(require_sheet(source))[0], table.values.shape[0]
    if found < stated:
        raise source.error(f"It states {stated:,} rows, but has {found:,}. It may be cut short.", 2)
    return table


GCT = Producer(
    name="gct",
    title="GCT",
    or_else=lambda grid: _first_cells(grid)[0] in ("#1.2", "#1.3"),
    missing=("na", "-666"),
    layout=lambda grid: _gct_layout(require_sheet(grid.source)),
    data=_gct_data,
)


def _geo_preamble(sheet: Sheet, table: str) -> list[Row]:
    """The rows above the table, which lies between two marks."""
    rows, preamble = sheet.rows(), []
    for row in rows:
        if row.cells[0] == f"!{table}_table_begin":
            break
        preamble.append(row)
    header, first = next(rows, None), next(rows, None)
    if header is None or not any(row.cells[0] == f"!{table}_table_end" for row in sheet.rows(-1)):
        problem = f"It has no table that ends with the line !{table}_table_end."
        raise sheet.source.error(f"{problem} It was edited, or is cut short.")
    if first is None or first.cells[0].startswith("!"):
        raise sheet.source.error(
            "It describes the samples, but holds no values. For sequencing studies, GEO keeps "
            "those among the series' supplementary files."
        )
    sheet.start_at(header.line, comment="!")
    return preamble


def _series_layout(sheet: Sheet) -> Layout:
    """A characteristic such as ``tissue: liver`` gets its own name, in whichever row it stands."""
    preamble, seen = _geo_preamble(sheet, "series_matrix"), Counter[str]()
    labels: dict[str, list[str]] = {}
    for row in (row for row in preamble if row.cells[0].startswith("!Sample_")):
        name = row.cells[0].removeprefix("!Sample_")
        seen[name] += 1
        name += f".{seen[name] - 1}" * (seen[name] > 1)
        for at, cell in enumerate(row.cells[1 : len(sheet.names)], 1):
            key, colon, value = cell.partition(": ")
            if not (colon and name.startswith("characteristics")):
                key, value = name, cell
            elif key in seen or "_ch2" in name:
                key = f"{key} ({name})"
            if value:
                values = labels.setdefault(key, [key] + [""] * (len(sheet.names) - 1))
                values[at] = "; ".join(filter(None, [values[at], value]))
    return Layout(labels=[Row(0, cells) for cells in labels.values()])


def _dataset_layout(sheet: Sheet) -> Layout:
    """Each subset gives some samples a value of one variable."""
    subsets: list[dict[str, str]] = [{}]
    for row in _geo_preamble(sheet, "dataset"):
        key, _, value = row.cells[0].partition(" = ")
        subsets += [{}] * (key == "^SUBSET")
        subsets[-1][key.removeprefix("!subset_")] = value
    labels: dict[str, dict[str, str]] = {}
    for subset in subsets[1:]:
        members = dict.fromkeys(subset["sample_id"].split(","), subset["description"])
        labels.setdefault(subset["type"], {}).update(members)
    rows = [[name, *(of.get(it, "") for it in sheet.names[1:])] for name, of in labels.items()]
    return Layout(labels=[Row(0, cells) for cells in rows])


GEO_SERIES = Producer(
    name="geo_series",
    title="GEO series matrix",
    or_else=lambda grid: _first_cells(grid)[0].startswith(("!Series_", "!Sample_", "!series_m")),
    layout=lambda grid: _series_layout(require_sheet(grid.source)),
)
GEO_DATASET = Producer(
    name="geo_dataset",
    title="GEO data set",
    or_else=lambda grid: any(it.startswith("^DATASET") for it in _first_cells(grid)),
    assays={"X": r"(GSM\d+)"},
    layout=lambda grid: _dataset_layout(require_sheet(grid.source)),
)
