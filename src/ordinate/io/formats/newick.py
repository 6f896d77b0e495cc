"""Trees in Newick."""

from __future__ import annotations

import re

from ordinate.core.ingest.newick import NewickError, parse
from ordinate.core.tree import Tree
from ordinate.io.format import Format
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.text import convert_to_utf8

# After any byte order mark. NEXUS wraps Newick, and is recognised so that it gets a remedy.
_START = re.compile(rb"[\xef\xbb\xbf\xfe\xff\0\s]*([(\[]|#NEXUS)", re.IGNORECASE)


def recognises(source: InputFile) -> bool:
    return bool(_START.match(source.start))


def read_tree(source: InputFile) -> Tree:
    convert_to_utf8(source)
    text = source.path.read_text("utf-8-sig")
    if text.lstrip().startswith("#"):
        raise source.error("It is NEXUS. Save the tree as Newick, as R's ape::write.tree does.")
    try:
        return Tree(*parse(text))
    except NewickError as error:
        raise source.error(error.problem, error.line, error.column) from None


FORMAT = Format(name="newick", title="Newick", recognises=recognises, read_tree=read_tree)
