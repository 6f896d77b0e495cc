"""R's objects as arrays and frames.

rdata parses the file. Its converter is not used, since it drops the attributes that say which way
round a table lies, and fails on factors with NA as a level.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._base.typing import Array
from ordinate.core.ingest.tables import RawTable
from ordinate.io.input_file import InputFile

_NULL_SLOT = "\x01NULL\x01"
_MATRIX_SLOTS = ("i", "j", "p", "x", "Dim")
_LATIN1_FLAG, _UTF8_FLAG = 4, 8


class RValue:
    """A node of rdata's tree, converted only as far as it is looked at."""

    def __init__(self, node: Any, encoding: str) -> None:
        self.node, self.encoding = node.referenced_object or node, encoding
        self.type: str = self.node.info.type.name

    @cached_property
    def attributes(self) -> dict[str, RValue]:
        """The attributes, which are an S4 object's slots. Those that are NULL are left out."""
        return {name: it for name, it in self._pairs(self.node.attributes) if not it.is_null}

    @property
    def is_null(self) -> bool:
        if self.type == "SYM":
            return self._text(self.node.value) == _NULL_SLOT
        return self.type in ("NIL", "NILVALUE")

    @property
    def classes(self) -> list[str]:
        return self.attributes["class"].strings if "class" in self.attributes else []

    @property
    def strings(self) -> list[Any]:
        """A vector as text, with None for NA."""
        if self.type == "STR":
            return [self._text(each) for each in self.node.value]
        return [str(each) for each in self.node.value]

    @property
    def items(self) -> list[tuple[str, RValue]]:
        """The members of a list, pairlist or environment. Those without a name get a number."""
        if self.type == "LIST":
            return list(self._pairs(self.node))
        if self.type == "ENV":
            chains = [self.node.value.frame, *(self.node.value.hash_table.value or [])]
            return [pair for chain in chains for pair in self._pairs(chain)]
        members = [RValue(each, self.encoding) for each in self.node.value]
        names = self.attributes["names"].strings if "names" in self.attributes else []
        names = names or [""] * len(members)
        return [(names[at] or str(at + 1), member) for at, member in enumerate(members)]

    @property
    def numbers(self) -> Array:
        """A vector or matrix of numbers, with NaN for NA."""
        values = self.node.value
        if np.ma.is_masked(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        values = np.asarray(values)
        if values.dtype.kind == "f":
            values[np.isnan(values)] = np.nan  # R's NA is a signalling NaN, on which numpy warns
        dim = self.attributes.get("dim")
        return values if dim is None else values.reshape(dim.node.value, order="F")

    @property
    def is_frame(self) -> bool:
        return "data.frame" in self.classes or {"listData", "nrows"} <= self.attributes.keys()

    @property
    def is_matrix(self) -> bool:
        if "dim" in self.attributes:
            return len(self.attributes["dim"].node.value) == 2
        return bool({"dgCMatrix", "dgRMatrix", "dgTMatrix", "dgeMatrix"} & set(self.classes))

    def to_frame(self) -> pd.DataFrame:
        """A data frame, a Bioconductor DataFrame or a matrix of text."""
        slots = self.attributes
        if self.type == "STR":
            cells = np.array(self.strings, object).reshape(slots["dim"].node.value, order="F")
            return pd.DataFrame(cells, *self._dimension_names(cells.shape))
        if "listData" in slots:
            members = slots["listData"].items
            n_rows = int(slots["nrows"].numbers[0])
            index = pd.Index(slots["rownames"].strings) if "rownames" in slots else None
        else:
            members, row_names = self.items, slots["row.names"]
            automatic = np.ma.is_masked(row_names.node.value)  # stored as NA and the count
            n_rows = abs(int(row_names.node.value[1])) if automatic else len(row_names.node.value)
            index = None if automatic else pd.Index(row_names.strings)
        columns = [(name, it) for name, member in members if (it := member._column()) is not None]
        frame = pd.DataFrame(dict(enumerate(it for _, it in columns)), pd.RangeIndex(n_rows))
        frame.columns = pd.Index([name for name, _ in columns], dtype=object)
        return frame if index is None else frame.set_axis(index)

    def to_table(self) -> RawTable:
        """A matrix. One from the Matrix package stays sparse."""
        if "Dim" in self.attributes:
            values = self._matrix_package_values()
        else:
            values = self.numbers
            values = values.astype(np.uint8) if values.dtype.kind == "b" else values
        rows, columns = self._dimension_names(values.shape)
        return RawTable(values, pd.DataFrame(index=rows), pd.DataFrame(index=columns))

    def _matrix_package_values(self) -> Any:
        part = {key: it.numbers for key, it in self.attributes.items() if key in _MATRIX_SLOTS}
        shape = tuple(part["Dim"])
        if "dgeMatrix" in self.classes:
            return part["x"].reshape(shape, order="F")
        if "p" not in part:
            return sparse.csc_matrix((part["x"], (part["i"], part["j"])), shape)
        layout = sparse.csc_matrix if "i" in part else sparse.csr_matrix
        values = layout((part["x"], part.get("i", part.get("j")), part["p"]), shape)
        values.check_format()
        return values

    def _dimension_names(self, shape: tuple[int, ...]) -> list[pd.Index]:
        labels = self.attributes.get("dimnames") or self.attributes.get("Dimnames")
        sides = [] if labels is None else labels.items
        indexes: list[pd.Index] = [pd.RangeIndex(size) for size in shape]
        for side, (name, ids) in enumerate(sides):
            if not ids.is_null:
                indexes[side] = pd.Index(ids.strings, name=None if name.isdigit() else name)
        return indexes

    def _column(self) -> Any:
        """A frame's column, or None for a nested one, such as a list."""
        if "dim" in self.attributes and self.attributes["dim"].node.value[1:].prod() > 1:
            return None
        if self.type == "STR":
            return np.array(self.strings, dtype=object)
        if self.type not in ("LGL", "INT", "REAL"):
            return None
        values = self.numbers.ravel()
        if "factor" in self.classes:
            levels = self.attributes["levels"].strings
            labels = np.array([None, *levels], dtype=object)[np.nan_to_num(values).astype(int)]
            known = [level for level in levels if level is not None]
            return pd.Categorical(labels, known, ordered="ordered" in self.classes)
        if {"Date", "POSIXct"} & set(self.classes):
            return pd.to_datetime(values, unit="D" if "Date" in self.classes else "s")
        if "integer64" in self.classes:
            whole = self.node.value.view(np.int64)
            return np.where(whole == np.iinfo(np.int64).min, np.nan, whole)
        has_gaps = values.dtype.kind == "f"
        return pd.array(values, dtype="boolean") if self.type == "LGL" and has_gaps else values

    def _pairs(self, node: Any) -> Iterator[tuple[str, RValue]]:
        while node is not None and node.info.type.name == "LIST":
            symbol = node.tag.referenced_object or node.tag
            yield self._text(symbol.value) or "", RValue(node.value[0], self.encoding)
            node = node.value[1]

    def _text(self, node: Any) -> str | None:
        if node.value is None:
            return None
        if not node.info.gp & (_LATIN1_FLAG | _UTF8_FLAG):
            return node.value.decode(self.encoding, errors="backslashreplace")
        return node.value.decode("latin-1" if node.info.gp & _LATIN1_FLAG else "utf-8")


def parse(source: InputFile) -> dict[str, RValue]:
    """The objects of an .RData file by name, or the one of an .rds file."""
    from rdata import parser

    def within_memory(expand: Any) -> Any:
        def checked(state: Any) -> Any:
            source.require_memory(48 * state.value[0])  # 1:n is stored as its length alone
            return expand(state)

        return checked

    expanders = {
        name: within_memory(expand) if name.startswith(b"compact") else expand
        for name, expand in parser.DEFAULT_ALTREP_MAP.items()
    }
    is_workspace = source.start.startswith(b"RD")
    parsed = parser.parse_data(
        source.path.read_bytes(),
        altrep_constructor_dict=expanders,
        extension=".rda" if is_workspace else ".rds",
    )
    native = source.option("encoding") or parsed.extra.encoding or "utf-8"
    root = RValue(parsed.object, native)
    return dict(root.items) if is_workspace and not root.is_null else {"": root}
