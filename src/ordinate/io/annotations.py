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
from ordinate.io.cells import ids_matching, whole_if_possible
from ordinate.io.frames import sides
from ordinate.io.lineages import RANKS, after_lineages
from ordinate.io.source import Source
from ordinate.numerics.blocks import to_dense

# Among the ids of samples, these names are annotations of the features.
FEATURE_ANNOTATIONS = re.compile(
    "(gene|transcript|effective|eff|exon|seq|sequence)?(length|len)(bp)?|chr|chrom|chromosome"
    "|start|end|stop|strand|width|gc|gccontent|(ncbi)?tax(on|onomy)?id|entrez(gene)?(id)?|geneid"
    "|(row|average)?(mz|rt|retentiontime|rettime|retentionindex)(med|min|max|s|sec)?|npeaks|rowid"
    "|(exact|neutral|monoisotopic)?mass|mw|mol(ecular)?weight(kda)?|charge|confidence"
    "|taxonomy|description|symbol|genename|genesymbol|basemean|logfc|log2foldchange|pvalue|padj"
    f"|{'|'.join(RANKS)}|notes?|comments?|remarks?"
)
# Among the ids of features, these are annotations of the samples.
SAMPLE_ANNOTATIONS = re.compile(
    "(class)?labels?|class|groups?|condition|phenotype|treatment|batch|block|rep|replicate"
    "|(injection|run)order|(sample|subject|patient|site|plot)(id|no|number)?|notes?|comments?|remarks?"
)
# Alone, these may well be ids: room temperature, the start of a trial, a viral gene.
_DOUBTFUL = {"rt", "rts", "gc", "mw", "len", "start", "end", "stop", "rep"}
_FEW_WORDS = r"[ -/:-~]{1,30}|log2.*"  # most ids have a digit, and need no closer look


def without_annotations(source: Source, table: Table, samples: pd.DataFrame | None) -> Table:
    """The table, with samples in rows, and with such annotations moved into its metadata."""
    sample_side, feature_side = sides(table)
    named = source.names("annotations")
    if named is None:
        ids = sample_side.index
        unlisted = ids if samples is None else ids.difference(as_text(samples.index), sort=False)
        of_features = _guess(source, unlisted, feature_side, FEATURE_ANNOTATIONS)
        of_samples = _guess(source, feature_side.index, sample_side, SAMPLE_ANNOTATIONS)
        of_samples += after_lineages(feature_side.index)
    else:
        labels = [label for side in sides(table) for label in (*side.index, *side.columns)]
        if absent := [name for name in named if name not in labels]:
            raise unknown("column or row", absent[0], labels)
        of_features = of_samples = named
    table = _move_columns(source, table, of_samples, "sample")
    return _move_columns(source, table.transposed, of_features, "feature").transposed


def _guess(
    source: Source, ids: pd.Index, described: pd.DataFrame, names: re.Pattern[str]
) -> list[str]:
    found = _matching(ids, names)
    company = _matching(as_text([str(described.index.name), *described.columns]), names)
    if found and all(letters(name) in _DOUBTFUL for name in (*found, *company)):
        raise source.error(
            f"{listing(found)} may be data or an annotation. Pass annotations={found} if it is "
            "metadata, or annotations=False if it is data."
        )
    return found


def _matching(ids: pd.Index, names: re.Pattern[str]) -> list[str]:
    words = ids[ids_matching(ids, _FEW_WORDS)].tolist()
    return [word for word in words if names.fullmatch(letters(word))]


def _move_columns(source: Source, table: Table, names: list[str], kind: str) -> Table:
    rows, columns = sides(table)
    if not names or not (is_moved := columns.index.isin(names)).any():
        return table
    moved, kept = columns.index[is_moved], np.flatnonzero(~is_moved)
    values = to_dense(take(table.values, None, np.flatnonzero(is_moved)))
    annotations = dict(zip(moved, map(whole_if_possible, values.T), strict=True))
    source.note(f"{listing(moved, 10)}, as {kind} metadata")
    rows = pd.concat([rows, pd.DataFrame(annotations, rows.index)], axis=1)
    return Table(take(table.values, None, kept), rows, columns.iloc[kept])
