"""Trees in Newick."""

from __future__ import annotations

import codecs

from ordinate.core.ingest.newick import NewickError, parse
from ordinate.core.tree import Tree
from ordinate.io.format import Format
from ordinate.io.input_file import InputFile


def read_tree(source: InputFile) -> Tree:
    try:
        return Tree(*parse(source.path.read_text("utf-8-sig")))
    except NewickError as error:
        raise source.error(error.problem, error.line, error.column) from None


def _recognises(source: InputFile) -> bool:
    return source.start.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"(", b"["))


FORMAT = Format(name="newick", title="Newick", recognises=_recognises, read_tree=read_tree)
