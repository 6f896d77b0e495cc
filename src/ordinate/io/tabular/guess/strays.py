"""Whether a column of text is metadata, or measurements with some text among them."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from ordinate.core.ingest.orientation import letters
from ordinate.io.tabular import cells
from ordinate.io.tabular.guess import vocabulary as words_for

_MOST_MARKERS = 50


class Strays(NamedTuple):
    column: int
    row: int  # of the most telling one
    words: list[str]
    n_cells: int
    are_almost_numbers: bool
    are_markers: bool  # of missing values
    is_metadata: bool  # likely so. If it is neither, the cells need correcting


def find_strays(
    name: str, text: cells.Strings, notation: cells.Notation, column: int
) -> Strays | None:
    """The text in a column that may be measurements, or None if it is plainly metadata."""
    values, strays = notation.parse(text)
    if not strays.size or words_for.SAMPLE_ANNOTATIONS.fullmatch(letters(name)):
        return None
    found = text.take(strays)
    words = found.unique()[:_MOST_MARKERS].to_pylist()
    marks, is_named = set(words) - words_for.BLANKS, words_for.FEATURE_ANNOTATIONS.fullmatch
    almost = cells.matches(found, words_for.ALMOST_NUMBERS) & ~cells.matches(found, words_for.DATES)
    n_numbers = np.count_nonzero(~np.isnan(values))
    n_measured = n_numbers + np.count_nonzero(almost)
    is_prose = len(found.filter(~almost).unique()) > 3 and 4 * n_measured < strays.size
    is_scale = marks in (set(), words_for.TRACES) and not is_named(letters(name))
    if not is_scale and (is_prose or not n_measured):
        return None
    others = [word for word in marks if not re.fullmatch(words_for.MARKERS, word)]
    are_markers = not others or (len(marks) == 1 and others[0].isalpha() and len(others[0]) > 1)
    are_lists = any(re.search(r"\w[;|/]\w", word) for word in others)
    is_metadata = are_lists or (len(others) > 2 and not almost.any() and not is_scale)
    return Strays(
        column,
        strays[np.argmax(almost)],
        words,
        strays.size,
        bool(almost.any()),
        are_markers,
        is_metadata,
    )
