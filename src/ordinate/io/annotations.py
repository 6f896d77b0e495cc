"""Annotations that are numbers, such as gene lengths, and so could pass for data."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ordinate.core.assembly import take
from ordinate.core.ids import as_text
from ordinate.core.messages import listing, unknown
from ordinate.core.orientation import letters
from ordinate.core.tables import Table
from ordinate.io.cells import whole_if_possible
from ordinate.io.frames import sides
from ordinate.io.source import Source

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


def without_annotations(source: Source, table: Table, samples: pd.DataFrame | None) -> Table:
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
    by_name = zip(columns.index[moved], map(whole_if_possible, values.T), strict=True)
    annotations = pd.DataFrame(dict(by_name), rows.index)
    source.note(f"{listing(names, 10)}, as {kind} metadata")
    kept = np.flatnonzero(~moved)
    return Table(
        take(table.values, None, kept), pd.concat([rows, annotations], axis=1), columns.iloc[kept]
    )
