"""Turning a file's table the right way round, with nothing but measurements among its numbers."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd
from anndata import AnnData

from ordinate.core.messages import counted, listing
from ordinate.core.orientation import Rows, explain_rows, is_numbered
from ordinate.core.tables import Table, looks_like_distances
from ordinate.io.annotations import without_annotations
from ordinate.io.formats import Content
from ordinate.io.frames import numbered, sides
from ordinate.io.lineages import are_lineages, lineage_column, with_ranks
from ordinate.io.source import Source
from ordinate.io.totals import without_totals


def orientation(
    source: Source,
    format_name: str,
    content: Content,
    rows: Rows | None,
    samples: pd.DataFrame | None,
    features: pd.DataFrame | None,
) -> tuple[Rows, str]:
    """What the file's rows are, and why."""
    if content.rows is not None and not (content.free_form and rows):
        if rows not in (None, content.rows):
            raise source.error(
                f"It is read as {format_name}, which has {content.rows} in rows. Leave out rows=."
            )
        return content.rows, "the format says so"
    if rows is not None:
        return rows, "rows= says so"
    assert not isinstance(content.assays, AnnData)
    table = next(iter(content.assays.values()))
    if looks_like_distances(table):
        return "samples", "it is symmetric"
    if settled := explain_rows(table, samples, features):
        return settled
    in_rows, in_columns = (numbered(side) for side in sides(table))
    if are_lineages(in_rows.index) or lineage_column(in_rows):
        return "features", "the rows have lineages"
    if are_lineages(in_columns.index):
        return "samples", "the columns are lineages"
    given = [frame for frame in (samples, features) if frame is not None]
    mismatch = f" The metadata's ids ({listing(given[0].index, 3)}) do not." if given else ""
    raise source.error(
        f"Nothing says whether its rows are samples or features.{mismatch} Pass one of:\n"
        f"  rows='samples':  {_reading(in_rows.index, in_columns.index)}\n"
        f"  rows='features': {_reading(in_columns.index, in_rows.index)}"
    )


def samples_in_rows(
    source: Source, content: Content, rows: Rows, samples: pd.DataFrame | None
) -> dict[str, Table]:
    """The assays as an experiment holds them. The first carries the metadata."""
    assert not isinstance(content.assays, AnnData)
    tables = {
        name: it if rows == "samples" else it.transposed for name, it in content.assays.items()
    }
    name, table = next(iter(tables.items()))
    if samples is not None and is_numbered(sides(table)[0].index):
        raise source.error(
            "Its samples have no ids, and are never matched to metadata by position. Add ids, or "
            "say which column holds them with id_column=."
        )
    table = Table(table.values, *map(numbered, sides(table)))
    if content.free_form:
        table = without_annotations(source, table, samples)
        table = without_totals(source, table)
    return tables | {name: replace(table, columns=with_ranks(sides(table)[1]))}


def _reading(samples: pd.Index, features: pd.Index) -> str:
    return (
        f"{counted(len(samples), 'sample')} ({listing(samples, 3)}) x "
        f"{counted(len(features), 'feature')} ({listing(features, 3)})"
    )
