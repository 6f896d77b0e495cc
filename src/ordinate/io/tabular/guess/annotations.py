"""Annotations that are numbers, such as gene lengths, and so could pass for data."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile

import numpy as np
import pandas as pd

from ordinate._base.messages import listing, unknown
from ordinate.core.ingest.orientation import letters
from ordinate.core.ingest.tables import RawTable
from ordinate.core.labels.ids import as_text
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.cells import ids_matching, is_whole, whole_if_possible
from ordinate.io.tabular.frames import sides
from ordinate.io.tabular.guess.vocabulary import (
    COORDINATES,
    COVARIATES,
    DOUBTFUL_ANNOTATIONS,
    FEATURE_ANNOTATIONS,
    ROW_COUNTERS,
    SAMPLE_ANNOTATIONS,
)
from ordinate.io.taxonomy import after_lineages
from ordinate.numerics.tables.blocks import take, to_dense

_XCMS_COLUMNS = 50
_FEW_WORDS = r"[ -/:-~]{1,30}|log2.*"  # most ids have a digit, and need no closer look


def without_annotations(
    source: InputFile, table: RawTable, samples: pd.DataFrame | None
) -> RawTable:
    """The table, with samples in rows, and with such annotations moved into its metadata."""
    named = source.names("annotations")
    if named is None:
        of_samples, of_features = _guess(source, table, samples)
    else:
        labels = [label for side in sides(table) for label in (*side.index, *side.columns)]
        if absent := [name for name in named if name not in labels]:
            raise unknown("column or row", absent[0], labels)
        of_features = of_samples = named
    table = _move_columns(source, table, of_samples, "sample")
    return _move_columns(source, table.transposed, of_features, "feature").transposed


def _guess(
    source: InputFile, table: RawTable, samples: pd.DataFrame | None
) -> tuple[list[str], list[str]]:
    """The annotations of the samples, and those of the features."""
    sample_side, feature_side = sides(table)
    ids = sample_side.index
    unlisted = ids if samples is None else ids.difference(as_text(samples.index), sort=False)
    among_samples, among_features = _words(unlisted), _words(feature_side.index)
    of_samples = _matching(among_features, SAMPLE_ANNOTATIONS)
    of_features = _matching(among_samples, FEATURE_ANNOTATIONS)
    position = _matching(among_features, COORDINATES)
    doubtful = [
        *_matching(among_features, COVARIATES),
        *(position if len(position) > 1 else ()),
        *_unconfirmed(of_samples, sample_side, SAMPLE_ANNOTATIONS),
        *_unconfirmed(of_features, feature_side, FEATURE_ANNOTATIONS),
    ]
    trailing = after_lineages(feature_side.index)
    of_samples += [*_counters(table), *trailing]
    of_features += [*_counters(table.transposed), *_class_counts(table)]
    if doubtful := [name for name in doubtful if name not in trailing]:
        sure = [name for name in (*of_samples, *of_features) if name not in doubtful]
        raise source.error(
            f"{listing(doubtful)} may be data or metadata. Pass annotations={[*sure, *doubtful]} "
            f"if metadata, or annotations={sure or False} if data."
        )
    return of_samples, of_features


def _words(ids: pd.Index) -> list[str]:
    return ids[ids_matching(ids, _FEW_WORDS)].tolist()


def _matching(words: Iterable[str], names: re.Pattern[str]) -> list[str]:
    return [word for word in words if names.fullmatch(letters(word))]


def _unconfirmed(found: list[str], described: pd.DataFrame, names: re.Pattern[str]) -> list[str]:
    company = _matching([str(described.index.name), *described.columns], names)
    return (
        found if all(letters(name) in DOUBTFUL_ANNOTATIONS for name in (*found, *company)) else []
    )


def _counters(table: RawTable) -> list[str]:
    """Leading columns that number the rows, as each trip through pandas or R may add one."""
    found = []
    for at, name in enumerate(sides(table)[1].index[:3]):
        if name.startswith("Unnamed: 0"):
            found.append(name)
        elif ROW_COUNTERS.fullmatch(name) and table.values.shape[0] > 2:
            values = to_dense(table.values[:, [at]]).ravel()
            if values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values))):
                found.append(name)
    return found


def _class_counts(table: RawTable) -> list[str]:
    """After ``npeaks``, xcms says for each class of samples how many of them have the peak."""
    ids = sides(table)[0].index
    if "npeaks" not in ids[:_XCMS_COLUMNS]:
        return []
    start = ids[:_XCMS_COLUMNS].tolist().index("npeaks")
    n_peaks, *following = to_dense(table.values[start : start + _XCMS_COLUMNS])
    counts = takewhile(lambda row: is_whole(row) and (row <= n_peaks).all(), following)
    return ids[start + 1 :][: len(list(counts))].tolist()


def _move_columns(source: InputFile, table: RawTable, names: list[str], kind: str) -> RawTable:
    rows, columns = sides(table)
    if not names or not (is_moved := columns.index.isin(names)).any():
        return table
    moved, kept = columns.index[is_moved], np.flatnonzero(~is_moved)
    values = to_dense(take(table.values, None, np.flatnonzero(is_moved)))
    annotations = dict(zip(moved, map(whole_if_possible, values.T), strict=True))
    source.note(f"{listing(moved, 10)}, as {kind} metadata")
    rows = pd.concat([rows, pd.DataFrame(annotations, rows.index)], axis=1)
    return RawTable(take(table.values, None, kept), rows, columns.iloc[kept])
