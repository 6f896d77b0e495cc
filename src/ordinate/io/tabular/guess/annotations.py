"""Annotations that are numbers, such as gene lengths, and so could pass for data."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ordinate._base.typing import Matrix
from ordinate.core.ingest.orientation import letters
from ordinate.io.tabular.cells import ids_matching
from ordinate.io.tabular.guess.vocabulary import (
    COORDINATES,
    COVARIATES,
    DOUBTFUL_ANNOTATIONS,
    FEATURE_ANNOTATIONS,
    ROW_COUNTERS,
    SAMPLE_ANNOTATIONS,
)
from ordinate.io.taxonomy import after_lineages
from ordinate.numerics.tables.blocks import to_dense

_FEW_WORDS = r"[ -/:-~]{1,30}|log2.*"  # most ids have a digit, and need no closer look


def among_samples(ids: pd.Index, features: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The ids that surely are annotations of the features, and those that may be."""
    found = _matching(_words(ids), FEATURE_ANNOTATIONS)
    return (found, []) if _are_confirmed(found, features, FEATURE_ANNOTATIONS) else ([], found)


def among_features(ids: pd.Index, samples: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The ids that surely are annotations of the samples, and those that may be."""
    words, trailing = _words(ids), after_lineages(ids)
    found, position = _matching(words, SAMPLE_ANNOTATIONS), _matching(words, COORDINATES)
    doubtful = _matching(words, COVARIATES) + (position if len(position) > 1 else [])
    if not _are_confirmed(found, samples, SAMPLE_ANNOTATIONS):
        found, doubtful = [], doubtful + found
    return found + trailing, [name for name in doubtful if name not in trailing]


def counters(names: pd.Index, values: Matrix) -> list[str]:
    """Leading columns that number the rows, as each trip through pandas or R may add one."""
    found = []
    for at, name in enumerate(names[:3]):
        if name.startswith("Unnamed: 0"):
            found.append(name)
        elif ROW_COUNTERS.fullmatch(name) and values.shape[0] > 2:
            column = to_dense(values[:, [at]]).ravel()
            if column[0] in (0, 1) and np.array_equal(column, column[0] + np.arange(len(column))):
                found.append(name)
    return found


def _words(ids: pd.Index) -> list[str]:
    return ids[ids_matching(ids, _FEW_WORDS)].tolist()


def _matching(words: Iterable[str], names: re.Pattern[str]) -> list[str]:
    return [word for word in words if names.fullmatch(letters(word))]


def _are_confirmed(found: list[str], described: pd.DataFrame, names: re.Pattern[str]) -> bool:
    company = _matching([str(described.index.name), *described.columns], names)
    return not all(letters(name) in DOUBTFUL_ANNOTATIONS for name in (*found, *company))
