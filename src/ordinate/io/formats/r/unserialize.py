"""R's serialization format, versions 2 and 3, as a tree of vectors and attributes.

Functions, byte code and pointers are passed over and never run. The rdata package is not used: it
stops at raw vectors and at parts of fitted models, and so loses every table beside them.
"""

from __future__ import annotations

import re
import struct
from typing import Any

import numpy as np

from ordinate._base.typing import Array
from ordinate.io.formats.r.objects import NA_INTEGER, NULL, RValue
from ordinate.io.input_file import InputFile

MAGIC = re.compile(
    rb"(RD[XAB][23]\r?\n)?"
    rb"(X\n(?=\0\0\0[\2\3])|B\n(?=[\2\3]\0\0\0)|A\r?\n(?=[23]\r?\n\d{6}))"
)

# R's codes for its types.
_SYMBOL, _ENVIRONMENT, _STRINGS, _BYTE_CODE = 1, 4, 16, 21
_POINTER, _WEAK_REFERENCE, _S4 = 22, 23, 25
_COMPACT, _REPEAT, _FIRST_OF_REPEATS, _REFERENCE = 238, 243, 244, 255
_PAIRS = {2: "pairlist", 3: "function", 5: "promise", 6: "call", 17: "pairlist"}
_VECTORS = {10: ("logical", "i4"), 13: ("integer", "i4"), 14: ("numeric", "f8")}
_VECTORS |= {15: ("complex", "c16"), 24: ("raw", "u1")}
_LISTS, _PRIMITIVES, _PACKAGES = (19, 20), (7, 8), (247, 248, 249)
_CONSTANTS = (241, 242, 250, 251, 252, 253, 254)
_CODE_WITH_ATTRIBUTES = (239, 240)
_CODE = (2, 6, _FIRST_OF_REPEATS, *_CODE_WITH_ATTRIBUTES)
_HAS_ATTRIBUTES, _HAS_TAG, _LATIN1, _UTF8 = 1 << 9, 1 << 10, 1 << 14, 1 << 15
_NULL_SLOT = "\x01NULL\x01"


def unserialize(source: InputFile) -> dict[str, RValue]:
    """The objects of an .RData file by name, or the one of an .rds file."""
    magic = MAGIC.match(source.start)
    assert magic is not None, "it does not start as R's files do"
    stream = (_Text if magic[2].startswith(b"A") else _Binary)(source, magic)
    version, _, _ = stream.integer(), stream.integer(), stream.integer()
    native = stream.characters(stream.integer()).decode() if version == 3 else "utf-8"
    try:
        root = _Reader(stream, source.option("encoding") or native).item()
    except RecursionError:
        raise source.error("An object is nested too deeply. In R, save the table alone.") from None
    return dict(root.items) if magic[1] else {"": root}


class _Binary:
    def __init__(self, source: InputFile, magic: re.Match[bytes]) -> None:
        self.source, self.data, self.at = source, source.path.read_bytes(), magic.end()
        self.order = ">" if magic[2].startswith(b"X") else "<"
        self.unpack = struct.Struct(f"{self.order}i").unpack_from

    def advance(self, size: int) -> int:
        start, self.at = self.at, self.at + size
        if size < 0 or self.at > len(self.data):
            raise self.source.error("It ends within an object, so it is cut short or damaged.")
        return start

    def integer(self) -> int:
        return self.unpack(self.data, self.advance(4))[0]

    def characters(self, size: int) -> bytes:
        return self.data[self.advance(size) : self.at]

    def vector(self, code: str, length: int) -> Array:
        stored = np.dtype(self.order + code)
        start = self.advance(length * stored.itemsize)
        return np.frombuffer(self.data, stored, length, start).astype(code)


class _Text(_Binary):
    """What ``ascii = TRUE`` writes: a line for each number or string."""

    def line(self) -> bytes:
        return super().characters(self.data.find(b"\n", self.at) + 1 - self.at or -1).strip()

    def integer(self) -> int:
        return int(self.line())

    def characters(self, size: int) -> bytes:
        return self.line().replace(rb"\?", rb"\077").decode("unicode_escape").encode("latin-1")

    def vector(self, code: str, length: int) -> Array:
        lines = [self.line().decode() for _ in range(length * (2 if code == "c16" else 1))]
        if code in ("i4", "u1"):
            base = 16 if code == "u1" else 10
            return np.array([NA_INTEGER if it == "NA" else int(it, base) for it in lines], code)
        lines = ["nan" if it == "NA" else it for it in lines]
        return np.array([float.fromhex(it) if "x" in it else float(it) for it in lines]).view(code)


class _Reader:
    def __init__(self, stream: _Binary, encoding: str) -> None:
        self.stream, self.encoding = stream, encoding
        self.shared: list[RValue] = []  # what later items may refer to

    def item(self, flags: int | None = None) -> RValue:
        flags = self.stream.integer() if flags is None else flags
        code = flags & 255
        if code in _CONSTANTS:
            return NULL
        if code == _REFERENCE:
            return self.shared[(flags >> 8 or self.stream.integer()) - 1]
        if code in _PAIRS:
            return self.pairs(flags)
        if code == _COMPACT:
            return self.expanded(self.item(), self.item(), self.item())
        if code in (_SYMBOL, _ENVIRONMENT, _POINTER, _WEAK_REFERENCE, *_PACKAGES):
            self.shared.append(value := RValue("environment", []))
            self.fill_shared(value, code)
        else:
            value = self.plain(code)
        if flags & _HAS_ATTRIBUTES or code == _ENVIRONMENT:
            value.attributes = _slots(self.item())
        return value

    def fill_shared(self, value: RValue, code: int) -> None:
        if code == _SYMBOL:
            value.data = self.string()
            value.type = "NULL" if value.data == _NULL_SLOT else "symbol"
        elif code == _ENVIRONMENT:
            _, _, frame, table = self.stream.integer(), self.item(), self.item(), self.item()
            chains = [frame, *(chain for _, chain in table.items)]
            value.data = [pair for chain in chains for pair in chain.items]
        elif code == _POINTER:
            value.data = [("protected", self.item()), ("tag", self.item())]
        elif code in _PACKAGES:
            self.stream.integer()  # always 0
            self.plain(_STRINGS)

    def plain(self, code: int) -> RValue:
        if code in _VECTORS:
            name, stored = _VECTORS[code]
            return RValue(name, self.stream.vector(stored, self.length()))
        if code == _STRINGS:
            return RValue("character", [self.string() for _ in range(self.length())])
        if code in _LISTS:
            return RValue("list", [self.item() for _ in range(self.length())])
        if code in _PRIMITIVES:
            self.stream.characters(self.stream.integer())
        elif code == _BYTE_CODE:
            self.stream.integer()  # how many of its calls repeat
            self.pass_byte_code()
        elif code != _S4:
            raise ValueError(f"R has no type {code}")
        return RValue("S4" if code == _S4 else "function")

    def length(self) -> int:
        if (length := self.stream.integer()) == -1:  # a long vector's follows in two halves
            return (self.stream.integer() << 32) + self.stream.integer() % 2**32
        return length

    def string(self) -> str | None:
        flags, size = self.stream.integer(), self.stream.integer()
        if size == -1:
            return None
        # R, too, takes Latin-1 for Windows-1252.
        encoding = "utf-8" if flags & _UTF8 else "cp1252" if flags & _LATIN1 else self.encoding
        return self.stream.characters(size).decode(encoding, "backslashreplace")

    def pairs(self, flags: int) -> RValue:
        """A linked list, in a loop since a workspace may hold thousands of objects."""
        value = RValue(_PAIRS[flags & 255], [])
        while flags & 255 in _PAIRS:
            if flags & _HAS_ATTRIBUTES:
                self.item()
            tag = self.item() if flags & _HAS_TAG else NULL
            value.data.append((tag.data if tag.type == "symbol" else "", self.item()))
            flags = self.stream.integer()
        if (last := self.item(flags)) is not NULL:
            value.data.append(("", last))
        return value

    def expanded(self, description: RValue, state: RValue, attributes: RValue) -> RValue:
        """A vector that R keeps in a compact form, such as ``1:n``."""
        form: str = description.items[0][1].data
        data: Any
        if form in ("compact_intseq", "compact_realseq"):
            length, first, step = state.data
            self.stream.source.require_memory(48 * length)
            name, stored = _VECTORS[13 if form == "compact_intseq" else 14]
            data = (first + step * np.arange(int(length))).astype(stored)
        elif form == "deferred_string":
            (_, numbers), (_, penalty) = state.items
            name, data = "character", numbers.as_character(int(penalty.data[0]))
        elif form.startswith("wrap_"):
            name, data = state.items[0][1].type, state.items[0][1].data
        else:
            name, data = form, None
        return RValue(name, data, _slots(attributes))

    def pass_byte_code(self) -> None:
        self.item()
        for _ in range(self.stream.integer()):
            if (code := self.stream.integer()) == _BYTE_CODE:
                self.pass_byte_code()
            else:
                self.pass_call(code)

    def pass_call(self, code: int) -> None:
        while code in _CODE:
            if code == _FIRST_OF_REPEATS:
                _, code = self.stream.integer(), self.stream.integer()
            if code in _CODE_WITH_ATTRIBUTES:
                self.item()
            self.item()  # the tag
            self.pass_call(self.stream.integer())
            code = self.stream.integer()
        if code == _REPEAT:
            self.stream.integer()
        else:
            self.item()


def _slots(attributes: RValue) -> dict[str, RValue]:
    return {name: it for name, it in attributes.items if it.type != "NULL"}
