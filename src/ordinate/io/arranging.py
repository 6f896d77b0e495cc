"""Turning a file's table the right way round, with nothing but measurements among its numbers."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from ordinate.core.assembly import take
from ordinate.core.ids import as_text
from ordinate.core.messages import counted, listing, unknown
from ordinate.core.orientation import Rows, explain_rows, is_numbered, letters
from ordinate.core.tables import Table, looks_like_distances
from ordinate.io.formats import Content
from ordinate.io.frames import numbered, sides
from ordinate.io.lineages import are_lineages, lineage_column, with_ranks
from ordinate.io.source import Source
from ordinate.io.totals import without_totals

# Among the ids of samples, these names can only be annotations of the features.
FEATURE_ANNOTATIONS = re.compile(
    "(gene|transcript|effective|eff|exon|seq|sequence)?(length|len)(bp)?|chr|chrom|chromosome"
    "|start|end|stop|strand|width|gc|gccontent|(ncbi)?tax(on|onomy)?id|entrez(gene)?(id)?|geneid"
    "|(row|average)?(mz|rt|retentiontime|rettime|retentionindex)(med|min|max|s|sec)?|npeaks"
    "|(exact|neutral|monoisotopic)?mass|mw|mol(ecular)?weight(kda)?|charge|confidence"
    "|(taxonomy|description|symbol|genename|genesymbol)|basemean|logfc|log2foldchange|pvalue|padj|fdr"
)
# Among the ids of features, these can only be annotations of the samples.
SAMPLE_ANNOTATIONS = re.compile(
    "(class)?label|class|group|condition|treatment|batch|block|rep|replicate|(injection|run)order"
    "|(sample|subject|patient|site|plot)(id|no|number)?"
)


def orientation(
    source: Source,
    format_name: str,
    content: Content,
    rows: Rows | None,
    samples: pd.DataFrame | None,
    features: pd.DataFrame | None,
) -> tuple[Rows, str]:
    """What the file's rows are, and why."""
    if content.rows is not None:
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
    tables = {name: it if rows == "samples" else it.transposed for name, it in content.assays.items()}
    name, table = next(iter(tables.items()))
    if samples is not None and is_numbered(sides(table)[0].index):
        raise source.error(
            "Its samples have no ids, and are never matched to metadata by position. Add ids, or "
            "say which column holds them with id_column=."
        )
    table = Table(table.values, *map(numbered, sides(table)))
    if content.free_form:
        table = _without_annotations(source, table, samples)
        table = without_totals(source, table)
    return tables | {name: replace(table, columns=with_ranks(sides(table)[1]))}


def _reading(samples: pd.Index, features: pd.Index) -> str:
    return (
        f"{counted(len(samples), 'sample')} ({listing(samples, 3)}) x "
        f"{counted(len(features), 'feature')} ({listing(features, 3)})"
    )


def _without_annotations(source: Source, table: Table, samples: pd.DataFrame | None) -> Table:
    """Move annotations that are numbers, such as gene lengths, into the metadata."""
    sample_side, feature_side = sides(table)
    named = source.names("annotations")
    if named is None:
        of_features = _matching(sample_side.index, FEATURE_ANNOTATIONS)
        if samples is not None:
            of_features = of_features.difference(as_text(samples.index), sort=False)
        of_samples = _matching(feature_side.index, SAMPLE_ANNOTATIONS)
    else:
        labels = [label for side in sides(table) for label in (*side.index, *side.columns)]
        if absent := [name for name in named if name not in labels]:
            raise unknown("column or row", absent[0], labels)
        of_features, of_samples = (side.index[side.index.isin(named)] for side in sides(table))
    table = _move_columns(source, table, of_samples, "sample")
    return _move_columns(source, table.transposed, of_features, "feature").transposed


def _matching(ids: pd.Index, names: re.Pattern[str]) -> pd.Index:
    return ids[[bool(names.fullmatch(letters(each))) for each in ids.tolist()]]


def _move_columns(source: Source, table: Table, names: pd.Index, kind: str) -> Table:
    if names.empty:
        return table
    rows, columns = sides(table)
    moved = columns.index.isin(names)
    values = take(table.values, None, np.flatnonzero(moved))
    values = values if isinstance(values, np.ndarray) else values.toarray()
    annotations = pd.DataFrame(values, rows.index, columns.index[moved])
    whole = annotations.columns[(values == np.round(values)).all(axis=0) & (abs(values) < 2**53).all(axis=0)]
    annotations = annotations.astype(dict.fromkeys(whole, np.int64))
    source.note(f"{listing(names, 10)}, as {kind} metadata")
    kept = np.flatnonzero(~moved)
    return Table(
        take(table.values, None, kept), pd.concat([rows, annotations], axis=1), columns.iloc[kept]
    )
