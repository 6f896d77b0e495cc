"""Newick text, to and from arrays in postorder. Nothing recurses, so a tree may be of any depth."""

from __future__ import annotations

import math
import re

import numpy as np

from ordinate._base.typing import Array

_GAP = r"(?:\s++|\[(?:[^\[\]]++|\[[^\]]*+\])*+\])*+"  # white space and [comments]
_LABEL = r"""'(?:[^']++|'')*+'|"[^"]*+"|[^()\[\]:;,'"][^()\[\]:;,]*+"""
# What stands between two marks, and the mark that ends it.
_NODE = re.compile(rf"{_GAP}({_LABEL})?{_GAP}(?::{_GAP}([^()\[\]:;,]*+){_GAP})?(.?)", re.DOTALL)
_BLANK = re.compile(_GAP)
_LINE_BREAK = re.compile(r"[\r\n]+")
_NEEDS_QUOTES = re.compile(r"""[\s()\[\]:;,'"_]""")
_DECIMAL_COMMA = re.compile(r":-?\d+,\d+[,)]")
_OTHER_LENGTH = re.compile(r":(?!-?\d+\s*[,);])")  # than a whole number
_UNCLOSED = {"'": "quote", '"': "quote", "[": "comment"}


class NewickError(ValueError):
    """Damaged text. ``line`` counts from 1 and ``column`` from 0."""

    def __init__(self, problem: str, text: str, place: int) -> None:
        near = text[max(0, place - 20) : place + 20].strip()
        self.problem = f"{problem} The text there is {near!r}."
        self.line = text.count("\n", 0, place) + 1
        self.column = place - text.rfind("\n", 0, place) - 1
        super().__init__(f"Newick text, line {self.line}, column {self.column + 1}: {self.problem}")


def parse(text: str) -> tuple[Array, Array, Array]:
    """The parent, branch length and label of each node. Underscores stay as they are written."""
    if _BLANK.fullmatch(text):
        raise NewickError("There is no tree.", text, 0)
    if (comma := _DECIMAL_COMMA.search(text)) and not _OTHER_LENGTH.search(text):
        problem = "Branch lengths have decimal commas. Write them with points."
        raise NewickError(problem, text, comma.start())
    parents: list[int] = []
    lengths: list[float] = []
    names: list[str] = []
    waiting: list[int] = []  # nodes whose parent is yet to come
    opened: list[int] = []  # for each open bracket, how many were waiting before it
    closed = None
    for match in _NODE.finditer(text):
        label, length, mark = match.groups()
        if mark == "(" and label is None and length is None and closed is None:
            opened.append(len(waiting))
            continue
        if mark not in ((",", ")") if opened else (";", "")):
            raise NewickError(_unexpected(mark, len(opened)), text, match.start(3))
        node = len(parents)
        if closed is not None:
            for child in waiting[closed:]:
                parents[child] = node
            del waiting[closed:]
        waiting.append(node)
        parents.append(-1)
        names.append(_unquoted(label) if label else "")
        lengths.append(_length(length, text, match.start(2)) if length else math.nan)
        if not opened:
            break
        closed = opened.pop() if mark == ")" else None
    if not _BLANK.fullmatch(text, match.end()):
        problem = "More follows the ';' that ends the tree. Give one tree alone."
        raise NewickError(problem, text, match.end())
    return np.array(parents), np.array(lengths), np.array(names, object)


def write(parents: list[int], lengths: list[float], names: list[str]) -> str:
    """Lengths are exact. A label with an underscore is quoted, or it would stand for a space."""
    first_tip = list(range(len(parents)))
    brackets = [0] * len(parents)  # that open before each tip
    for node, parent in enumerate(parents):
        brackets[first_tip[node]] += first_tip[node] != node
        first_tip[parent] = min(first_tip[parent], first_tip[node])
    pieces = []
    for node, (length, name) in enumerate(zip(lengths, names, strict=True)):
        start = ")" if first_tip[node] != node else "," * bool(node) + "(" * brackets[node]
        label = "'" + name.replace("'", "''") + "'" if _NEEDS_QUOTES.search(name) else name
        pieces.append(start + label if math.isnan(length) else f"{start}{label}:{length!r}")
    return "".join(pieces) + ";"


def _unquoted(label: str) -> str:
    if label[0] in "'\"":
        return label[1:-1].replace(2 * label[0], label[0])
    return _unwrapped(label)


def _unwrapped(word: str) -> str:
    """Some programs break their lines at a fixed width, even within a word."""
    return (word if word.isprintable() else _LINE_BREAK.sub("", word)).strip()


def _length(word: str, text: str, place: int) -> float:
    word = _unwrapped(word)
    try:
        length = math.nan if word == "NA" else float(word)
    except ValueError:
        length = math.inf
    if math.isinf(length) or "_" in word:
        problem = f"{word[:30]!r} is not a branch length. A label with a ':' needs single quotes."
        raise NewickError(problem, text, place)
    return length


def _unexpected(mark: str, depth: int) -> str:
    if mark in (";", ""):
        return f"The tree ends with {depth:,} '(' still open. It may be cut short."
    if mark in ",)":
        return f"This {mark!r} is outside all brackets. A '(' is missing, or a ')' is spare."
    if mark in _UNCLOSED:
        return f"This {_UNCLOSED[mark]} is never closed, or a ',' is missing before it."
    return f"{mark!r} cannot stand here. A ',' is missing, or a label needs single quotes."
