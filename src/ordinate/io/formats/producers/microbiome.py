"""Tables of taxa and their functions: DADA2, Bracken, MetaPhlAn, HUMAnN and PICRUSt2."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ordinate._base.messages import check_choice, check_flags, counted
from ordinate.core.ingest.orientation import letters
from ordinate.core.ingest.tables import RawTable
from ordinate.core.labels.metadata import RANKS
from ordinate.io import taxonomy
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.grid import Grid
from ordinate.io.tabular.guess.vocabulary import VARIANTS
from ordinate.io.tabular.measurements import sides, with_rows
from ordinate.io.tabular.producer import Layout, Producer
from ordinate.io.tabular.sheet import Sheet


def _are_variants(names: list[str]) -> bool:
    return bool(names) and all(map(VARIANTS.fullmatch, names))


def _is_dada2(grid: Grid) -> bool:
    """A matrix as R writes it, either way round."""
    if grid.names[0]:
        return False
    return _are_variants(grid.names[1:200]) or _are_variants(grid.top_of(0))


DADA2 = Producer(
    name="dada2",
    title="DADA2",
    or_else=_is_dada2,
    assays={"counts": "(.+)"},
    layout=lambda grid: Layout(rows="features" if _are_variants(grid.top_of(0)) else "samples"),
    kind="reads",
    is_edited=True,
)

BRACKEN = Producer(
    name="bracken",
    title="Bracken",
    signature=("taxonomy id", "taxonomy lvl"),
    unless="(?i:sample( (id|name))?)",
    ids=("name",),
    assays={
        "counts": "(.+)_num|new_est_reads|total_seqs",
        "fraction": "(.+)_frac|fraction_total_reads|bracken_fraction_total_seqs",
    },
    kind="reads",
)


def _has_stacked_clades(grid: Grid) -> bool:
    clades = set(grid.top_of(grid.left))
    return any(it.rpartition("|")[0] in clades for it in clades if re.match(r"[a-z]__.*\|", it))


def _metaphlan_layout(grid: Grid) -> Layout:
    """Version 2 has a second header, which names the program once for each sample."""
    if not isinstance(grid, Sheet):
        return Layout()
    grid.comment = "#"
    return Layout(labels=[it for it in grid.top[:1] if letters(it.cells[0]) == "sampleid"])


def one_rank(source: InputFile, table: RawTable, clades: pd.Index | None = None) -> RawTable:
    """The rows of one rank, of a table that stacks them all. The clades are usually its ids."""
    clades = sides(table)[0].index if clades is None else clades
    ranks = np.array(
        [next(reversed(taxonomy.split(it)), "") if "__" in it else "" for it in clades]
    )
    if not (present := [rank for rank in RANKS if rank in ranks]):
        raise source.error("No clade has a rank's prefix, such as 's__'. Try format='table'.")
    # Strains are resolved for only some species, so they do not add up to the whole.
    rank = source.option("rank", "species" if "species" in present else present[-1])
    check_choice("rank", rank, present)
    is_kept = (ranks == rank) | clades.str.upper().isin(["UNKNOWN", "UNCLASSIFIED"])
    source.dialect["rank"] = rank
    return with_rows(source, table, is_kept, f"not of the rank {rank}")


METAPHLAN = Producer(
    name="metaphlan",
    title="MetaPhlAn",
    signature=(r"\A#?clade name",),
    or_else=_has_stacked_clades,
    described="(?i:(NCBI|clade) tax ?id|additional species|coverage|estimated number of .*)",
    layout=_metaphlan_layout,
    data=one_rank,
    is_edited=True,
)


def _wants_strata(source: InputFile, has_strata: bool) -> bool:
    check_flags(strata=(wanted := source.option("strata", False)))
    if wanted and not has_strata:
        raise source.error("It has no strata. Leave out strata=.")
    return bool(wanted)


def _humann_data(source: InputFile, table: RawTable) -> RawTable:
    """A row with a bar is one taxon's part of the row above."""
    is_stratum = np.asarray(sides(table)[0].index.str.contains("|", regex=False))
    if _wants_strata(source, bool(is_stratum.any())) or is_stratum.all():
        return with_rows(source, table, is_stratum, "of the whole community")
    return with_rows(source, table, ~is_stratum, "of single taxa (strata=True reads them)")


HUMANN = Producer(
    name="humann",
    title="HUMAnN",
    signature=(r"\A(# ?|X\.+)(Gene ?Family|Pathway|Reaction).*\n.+",),
    or_else=lambda grid: any(
        re.fullmatch(r"(?![a-z]__)[^|]+\|(g__[^|]+\.s__[^|]+|unclassified)", it)
        for it in grid.top_of(grid.left)
    ),
    assays={"X": "(.+?)(?:_Abundance|_Coverage)?(?:[-.](?:RPKs|CPM|RELAB))*"},
    data=_humann_data,
)

_STRATUM = ("sequence", "seq", "taxon")
_FUNCTIONS = re.compile(r"EC.?\d|(ko:)?K\d|COG|PF\d|TIGR|.*PWY")


def _picrust_data(source: InputFile, table: RawTable) -> RawTable:
    """A stratified table has a row for each function and sequence, and none for their sum."""
    rows, columns = sides(table)
    stratum = next((name for name in _STRATUM if name in rows), None)
    if _wants_strata(source, stratum is not None):
        ids = rows.index + "|" + rows[stratum].astype(str).str.removesuffix(".0").to_numpy()
        return RawTable(table.values, rows.reset_index().set_axis(ids), columns)
    if stratum is None:
        return table
    source.note(f"the split of {counted(len(rows), 'row')} by {stratum} (strata=True keeps it)")
    sums = pd.DataFrame(table.values).groupby(rows.index.to_numpy(), sort=False).sum(min_count=1)
    return RawTable(sums.to_numpy(), rows[~rows.index.duplicated()].drop(columns=stratum), columns)


PICRUST2 = Producer(
    name="picrust2",
    title="PICRUSt2",
    signature=(rf"\A(function\.?|pathway)(\ndescription)?\n({'|'.join(_STRATUM)})",),
    unless="(?i:sample( (id|name))?)",
    or_else=lambda grid: (
        grid.names[grid.left] in ("function", "function.", "pathway")
        and any(map(_FUNCTIONS.match, grid.top_of(grid.left)))
    ),
    described="|".join(("description", *_STRATUM)),
    data=_picrust_data,
)
