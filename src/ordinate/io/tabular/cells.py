"""Cells of text, and the numbers that they spell."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinate._base.typing import Array
from ordinate.io.input_file import InputFile

Strings: TypeAlias = Any  # an Arrow array, since millions of Python strings are slow and large

MISSING = ("", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null")

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity|nan))$"
_GROUP_MARKS = "[,' ]"
_GROUPED = rf"^[+-]?[1-9]\d{{0,2}}({_GROUP_MARKS}\d{{3}})+(\.\d+)?$"
_DOUBTFUL = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_TYPESET = str.maketrans("０１２３４５６７８９．－\u2212’\u00a0\u202f\u2009", "0123456789.--'   ")
_LONG_RUN = 100  # cells, from which copying them in one piece pays
_MARKS_SWAPPED = bytes.maketrans(b".,", b",.")


@dataclass(frozen=True)
class CellBlock:
    """Some rows of a sheet, with their cells end to end and trimmed."""

    cells: Strings
    starts: Array
    lengths: Array
    lines: Array

    @cached_property
    def _offsets(self) -> Array:
        return buffers(self.cells)[0]

    def is_filled(self, first: int, last: int | None = None) -> Array:
        """Whether each row holds anything from column ``first`` to just before ``last``."""
        ends = self.lengths if last is None else np.minimum(last, self.lengths)
        begins = np.minimum(first, ends)
        return self._offsets[self.starts + ends] > self._offsets[self.starts + begins]

    def row(self, position: int) -> list[str]:
        return self.cells.slice(self.starts[position], self.lengths[position]).to_pylist()

    def take(self, rows: Array, columns: Array) -> Strings:
        """A rectangle of cells, row by row. Those past a row's end are empty."""
        are_present = not (len(rows) and len(columns)) or self.lengths[rows].min() > columns[-1]
        if are_present and len(columns) >= _LONG_RUN and (np.diff(columns) == 1).all():
            runs = self.starts[rows] + columns[0], np.full(len(rows), len(columns))
            return pa.LargeListViewArray.from_arrays(*runs, self.cells).flatten()
        positions = (self.starts[rows, None] + columns).ravel()
        if are_present:
            return self.cells.take(positions)
        is_past = (self.lengths[rows, None] <= columns).ravel()
        return self.cells.take(pa.array(positions, mask=is_past)).fill_null("")


@dataclass(frozen=True)
class Notation:
    """How a file spells its numbers."""

    decimal: str = "."
    missing: tuple[str, ...] = MISSING
    grouping: bool = True  # of thousands

    def parse(self, cells: Strings) -> tuple[Array, Array]:
        """The numbers, NaN where missing, and the positions of the cells that are neither."""
        offsets, data = buffers(cells)
        is_filled = offsets[1:] > offsets[:-1]
        ends_in_digit = (data.take(offsets[1:] - 1) - np.uint8(ord("0")) < 10) & is_filled
        if any(marker[-1:].isdigit() for marker in self.missing):
            ends_in_digit &= ~are_among(cells, self.missing)
        try:
            plain = _only(self._with_points(cells), ends_in_digit).cast(pa.float64())
            values, odd = (
                plain.to_numpy(False, writable=True),
                np.flatnonzero(is_filled ^ ends_in_digit),
            )
        except pa.ArrowInvalid:
            values, odd = np.empty(len(cells)), np.arange(len(cells))
        if not odd.size:
            return values, odd
        encoded = cells.take(odd).dictionary_encode()
        distinct, is_stray = self._parse_carefully(encoded.dictionary)
        codes = encoded.indices.to_numpy()
        values[odd] = distinct[codes]
        return values, odd[is_stray[codes]]

    def _parse_carefully(self, cells: Strings) -> tuple[Array, Array]:
        is_missing = are_among(cells, self.missing)
        cells = self._with_points(_in_ascii(cells))
        if self.grouping:
            ungrouped = pc.replace_substring_regex(cells, _GROUP_MARKS, "")
            cells = pc.if_else(matches(cells, _GROUPED), ungrouped, cells)
        is_number = matches(cells, _NUMBER) & ~is_missing
        values = _only(cells, is_number).cast(pa.float64()).to_numpy(False)
        return values, ~is_number & ~is_missing

    def _with_points(self, cells: Strings) -> Strings:
        return cells if self.decimal == "." else translated(cells, _MARKS_SWAPPED)


def missing_markers(source: InputFile, usual: tuple[str, ...] = MISSING) -> tuple[str, ...]:
    """The usual markers and the user's."""
    return (*usual, *(marker.strip() for marker in source.names("missing_values") or ()))


def decimal_mark(cells: Strings) -> str | None:
    """The decimal mark that some cell proves, since it could not be grouping thousands."""
    votes = {}
    for mark, spelt in _both_ways(cells).items():
        is_decimal = (matches(spelt, _NUMBER) | matches(spelt, _GROUPED)) & matches(spelt, r"\.")
        is_millions = matches(spelt, r"^[+-]?[1-9]\d{0,2}(,\d{3}){2,}$")
        votes[mark] = np.count_nonzero((is_decimal & ~matches(spelt, _DOUBTFUL)) | is_millions)
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def likely_mark(cells: Strings, separator: str | None) -> tuple[str, str | None]:
    """The decimal mark where no cell proves it, and a cell such as ``1,234`` if in doubt."""
    usual = "," if separator == ";" else "."
    marked = {mark: cells.filter(matches(it, _DOUBTFUL)) for mark, it in _both_ways(cells).items()}
    marked = {mark: found[0].as_py() for mark, found in marked.items() if len(found)}
    if len(marked) != 1:
        return ".", marked.get(",")
    ((mark, example),) = marked.items()
    if matches(cells, r"^[+-]?[1-9]\d{3,}$").any():  # so thousands are not grouped
        return mark, None
    # Beside 12 and 345, 1.234 may be a thousand, but not where commas are the separator.
    may_group = separator in (";", "\t") and matches(cells, r"^[+-]?\d{1,3}$").any()
    return mark, example if may_group or mark != usual else None


def may_be_thousands(cells: Strings) -> Strings:
    """The cells such as ``1.500``."""
    return cells.filter(matches(cells, _DOUBTFUL))


def _both_ways(cells: Strings) -> dict[str, Strings]:
    """For each decimal mark, the cells with a point in its place."""
    cells = _in_ascii(cells)
    return {".": cells, ",": translated(cells, _MARKS_SWAPPED)}


def is_whole(values: Array) -> bool:
    """Whether integers would hold these numbers exactly."""
    if not values.size:
        return True
    return np.array_equal(values, np.rint(values)) and max(values.max(), -values.min()) < 2**53


def whole_if_possible(values: Array) -> Array:
    return values.astype(np.int64) if is_whole(values) else values


def has_marks(cells: Strings) -> bool:
    data = buffers(cells)[1].tobytes()
    return b"." in data or b"," in data


def strings(texts: Any) -> Strings:
    return pa.array(texts, pa.string())


def matches(cells: Strings, pattern: str) -> Array:
    return _mask(pc.match_substring_regex(cells, pattern))


def ids_matching(ids: pd.Index, pattern: str) -> Array:
    """The positions of the ids that are this pattern in any case, without a loop in Python."""
    return np.flatnonzero(matches(pa.array(ids, pa.large_string()), f"(?i)^(?:{pattern})$"))


def are_among(cells: Strings, texts: tuple[str, ...]) -> Array:
    return _mask(pc.is_in(cells, strings(texts)))


def buffers(cells: Strings) -> tuple[Array, Array]:
    """Where each cell starts and the last one ends, and the bytes that those offsets count."""
    _, offsets, data = cells.buffers()
    span = slice(cells.offset, cells.offset + len(cells) + 1)
    return np.frombuffer(offsets, np.int32)[span], np.frombuffer(data or b"\0", np.uint8)


def translated(cells: Strings, table: bytes) -> Strings:
    """The cells with single bytes exchanged."""
    offsets, data = buffers(cells)
    changed = pa.py_buffer(data.tobytes().translate(table))
    return pa.StringArray.from_buffers(len(cells), pa.py_buffer(offsets), changed)


def _in_ascii(cells: Strings) -> Strings:
    """Typeset digits, signs and spaces as plain ones."""
    if _mask(pc.string_is_ascii(cells)).all():
        return cells
    return strings([cell.translate(_TYPESET) for cell in cells.to_pylist()])


def _only(cells: Strings, kept: Array) -> Strings:
    """The cells, null where not kept, without a copy."""
    offsets, data = map(pa.py_buffer, buffers(cells))
    validity = pa.py_buffer(np.packbits(kept, bitorder="little"))
    return pa.StringArray.from_buffers(len(cells), offsets, data, validity)


def _mask(booleans: Any) -> Array:
    return booleans.to_numpy(zero_copy_only=False)
