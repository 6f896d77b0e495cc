"""Delimited text as blocks of cells."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ordinate._base.messages import log
from ordinate._base.typing import Array
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.cells import CellBlock, Strings, buffers, translated

# A table has too few letters to tell code pages apart: with more of them, Western names go wrong.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ENCODING_BYTES = 2**23  # chardet takes about a millisecond for each megabyte
_SEPARATORS = "\t,;| "
_LOOKED_AT = 2**13  # characters; clevercsv takes a second or more for each megabyte
_PIECE = 2**20
_ROW_END = "\x1e"
_LINE_BREAK = f"\n{_ROW_END}\n"
_BINARY = re.compile(b"[\0-\x08\x0e-\x19\x1e]")


def pieces(source: InputFile) -> list[Callable[[], CellBlock]] | None:
    """Functions that each give one block of the file, or None if it is not text."""
    if not convert_to_utf8(source):
        return None
    separator = source.option("sep") or _detect_separator(source)
    if not isinstance(separator, str) or len(separator.encode()) != 1 or separator in '\r\n"':
        raise source.error(f"sep= must be one character, not {separator!r}.")
    source.dialect["sep"] = separator
    return [partial(_block, source, separator.encode(), *span) for span in _spans(source)]


def convert_to_utf8(source: InputFile) -> bool:
    """Go on with the file in UTF-8. False if it is not text."""
    encoding = source.option("encoding") or _detect_encoding(source)
    if encoding is None:
        return False
    try:
        encoding = codecs.lookup(encoding).name.replace("ascii", "utf-8")
    except LookupError:
        raise source.error(f"encoding= must name an encoding, not {encoding!r}.") from None
    source.dialect["encoding"] = encoding
    if not encoding.startswith("utf-8"):
        with source.path.open("rb") as file:
            try:
                source.unpack(codecs.EncodedFile(file, "utf-8", encoding))
            except UnicodeError as error:
                raise _undecodable(source, error) from None
    if not encoding.startswith("utf") and "encoding" not in source.options:
        log.warning(
            "Read %s as %s. If its names look wrong, pass encoding=.", source.name, encoding
        )
    return not _BINARY.search(source.start)


def _detect_encoding(source: InputFile) -> str | None:
    import chardet

    with source.path.open("rb") as file:
        start = file.read(_ENCODING_BYTES + 1)  # so that chardet knows whether the text goes on
    return chardet.detect(
        start, max_bytes=_ENCODING_BYTES, include_encodings=_ENCODINGS, no_match_encoding=None
    )["encoding"]


def _detect_separator(source: InputFile) -> str:
    import clevercsv

    # The text ends with whole rows, since half a row counts against the true separator. Two reads
    # get past a long header, whose lineages hold semicolons.
    with source.path.open(encoding="utf-8-sig", errors="replace") as file:
        start = "".join(file.readlines(_LOOKED_AT) + file.readlines(_LOOKED_AT))[-4 * _LOOKED_AT :]
    if (dialect := clevercsv.Detector().detect(start, delimiters=_SEPARATORS)) is None:
        raise source.error("Its separator cannot be told. Name it with sep=.")
    return dialect.delimiter or ","  # a single column has none


def _spans(source: InputFile) -> Iterator[tuple[int, int, int]]:
    """The offset, size and first line of pieces that end between rows."""
    offset, line = (len(codecs.BOM_UTF8) if source.start.startswith(codecs.BOM_UTF8) else 0), 1
    with source.path.open("rb") as file:
        file.seek(offset)
        while data := file.read(_PIECE) + file.readline():
            is_quoted, limit = b'"' in data and _count(data, b'"') % 2, len(data) + _PIECE
            parts, size = [data], len(data)
            while is_quoted and size < limit and (more := file.readline()):
                is_quoted ^= more.count(b'"') % 2
                parts.append(more)
                size += len(more)
            yield offset, size, line
            offset, line = offset + size, line + sum(_count(part, b"\n") for part in parts)


def _count(data: bytes, byte: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def _block(
    source: InputFile, separator: bytes, offset: int, size: int, first_line: int
) -> CellBlock:
    """The cells are one long column, so that a file's width costs nothing."""
    with source.path.open("rb") as file:
        file.seek(offset)
        data = file.read(size)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.removesuffix(b"\x1a")  # how DOS ended its files
    if b"\0" in data or _ROW_END.encode() in data:
        damage = _BINARY.search(data)
        line = first_line + data.count(b"\n", 0, damage.start() if damage else 0)
        raise source.error("There are bytes here that are not text. The file is damaged.", line)
    try:
        data.isascii() or data.decode()
    except UnicodeError as error:
        raise _undecodable(source, error) from None
    data = data if data.endswith(b"\n") else data + b"\n"
    if b'"' in data or separator == b" ":
        block = _in_rows(source, _split(data, separator), separator, first_line)
    else:
        block = _split_plain(data, separator, first_line)
    text = buffers(block.cells)[1].tobytes()
    if b" " in text or b"\t" in text or not text.isascii():
        return replace(block, cells=pc.utf8_trim(block.cells, " \t\n\u00a0\u200b\ufeff"))
    return block


def _split_plain(data: bytes, separator: bytes, first_line: int) -> CellBlock:
    """Without quotes, every separator and line feed ends a cell."""
    text = np.frombuffer(data, np.uint8)
    is_end = (text == ord(separator)) | (text == ord("\n"))
    ends = np.flatnonzero(is_end)
    offsets = np.zeros(len(ends) + 1, np.int32)
    offsets[1:] = ends - np.arange(len(ends))
    parts = pa.py_buffer(offsets), pa.py_buffer(np.compress(~is_end, text))
    lengths = np.diff(np.flatnonzero(text.take(ends) == ord("\n")), prepend=-1)
    starts, lines = lengths.cumsum() - lengths, first_line + np.arange(len(lengths))
    return CellBlock(pa.StringArray.from_buffers(len(ends), *parts), starts, lengths, lines)


def _split(data: bytes, separator: bytes) -> Strings:
    """For Arrow, each separator becomes a line feed, and a cell marks each row's end."""
    if separator != b" " and b' "' in data:  # Arrow would take the quote for text
        data = re.sub(b'(?m)(^|%s) +"' % re.escape(separator), rb'\1"', data)
    if b'\\"' in data:  # how R's write.table spells a quote; at a cell's end it closes a path
        data = re.sub(rb'\\"(?!%s|\n|\Z)' % re.escape(separator), b'""', data)
    data = data.replace(b"\n", _LINE_BREAK.encode()).translate(bytes.maketrans(separator, b"\n"))
    in_runs = separator == b" "
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=["cell"]),
        csv.ParseOptions(delimiter="\x01", newlines_in_values=True, ignore_empty_lines=in_runs),
        csv.ConvertOptions(column_types={"cell": pa.string()}, check_utf8=False),
    )
    return table["cell"].combine_chunks()


def _in_rows(source: InputFile, cells: Strings, separator: bytes, first_line: int) -> CellBlock:
    offsets, data = buffers(cells)
    marks = np.flatnonzero(data[: offsets[-1]] == ord(_ROW_END)).astype(offsets.dtype)
    marked = np.searchsorted(offsets, marks, "right") - 1
    ends = marked[offsets[marked + 1] == offsets[marked] + 1]  # the others are within quotes
    starts = np.concatenate([[0], ends + 1])
    lines = first_line + np.arange(len(starts))
    if b"\n" in data[: offsets[-1]].tobytes():  # within quotes
        cells = translated(cells, bytes.maketrans(b"\n", separator))
    if len(marks) > len(ends):
        cells = pc.replace_substring(cells, _LINE_BREAK.replace("\n", separator.decode()), "\n")
        breaks = pc.count_substring(cells, "\n").to_numpy()
        lines += np.concatenate([[0], breaks.cumsum()])[starts]
        if place := _runaway_quote(cells, starts, breaks, separator.decode()):
            problem = "A quote opens here and is not closed. The file may be cut short."
            raise source.error(problem, lines[place[0]], place[1])
    return CellBlock(cells, starts[:-1], ends - starts[:-1], lines[:-1])


def _runaway_quote(
    cells: Strings, starts: Array, breaks: Array, separator: str
) -> tuple[int, int] | None:
    """The row and column of a quote that runs to the end, or swallows what are plainly rows."""
    for position in np.flatnonzero(breaks).tolist():
        row = int(np.searchsorted(starts, position, "right")) - 1
        if row == len(starts) - 1:
            return row, position - starts[row]
        per_row = starts[row + 1] - starts[row] - 2
        if per_row > 1 and cells[position].as_py().count(separator) == per_row * breaks[position]:
            return row, position - starts[row]
    return None


def _undecodable(source: InputFile, error: Exception) -> ValueError:
    return source.error(
        f"It is not all {source.dialect['encoding']} text. It may be damaged or cut short; if not, "
        f"name its encoding with encoding=. ({error})"
    )
