"""One module for each format. They are discovered, so adding one touches nothing else.

A module has a ``NAME`` for users, ``recognises(source)``, and one or more of these:

- ``read(source)`` gives a ``Content``.
- ``read_metadata(source)`` gives ``Records``.
- ``read_distances(source)`` gives a square DataFrame labelled by id.

Formats with a signature are asked first. The others set ``TURN``: 1 if a fixed header tells them,
2 if a looser pattern does, and 3 for the plain table. ``source.option`` gives a format any options
of its own.
"""

from __future__ import annotations

import importlib
import pkgutil
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

from anndata import AnnData

from ordinate._base.messages import check_choice, listing
from ordinate.core.ingest.orientation import Rows
from ordinate.core.ingest.tables import RawTable
from ordinate.io import input_file
from ordinate.io.input_file import InputFile

_JOBS = {"read": "a table", "read_metadata": "metadata", "read_distances": "distances"}


@dataclass(frozen=True)
class Content:
    """The assays in a file, as they lie there."""

    assays: dict[str, RawTable] | AnnData
    rows: Rows | None = None  # if the format fixes it
    free_form: bool = False  # totals and annotations may lie among the numbers


@cache
def all_formats() -> dict[str, ModuleType]:
    """The modules by the name that ``format=`` takes, in the order in which they are asked."""
    names = [found.name for found in pkgutil.iter_modules(__path__)]
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    return dict(sorted(modules.items(), key=lambda item: getattr(item[1], "TURN", 0)))


def read_with_format(source: InputFile, job: str) -> tuple[str, Any]:
    """The format's name, and what its function called ``job`` makes of the file."""
    formats = {key: module for key, module in all_formats().items() if hasattr(module, job)}
    if len(members := input_file.members(source)) == 1:
        input_file.enter(source, members[0])
    if (chosen := source.option("format")) is not None:
        check_choice("format", chosen, formats)
        module = formats[chosen]
    else:
        with source.reading_as(_JOBS[job]):
            found = next((each for each in formats.values() if each.recognises(source)), None)
        if found is None:
            names = ", ".join(each.NAME for each in formats.values())
            kind = "folder" if source.path.is_dir() else "file has bytes that are not text, and"
            raise source.error(f"This {kind} is in none of the formats of {_JOBS[job]}: {names}.")
        module = found
    with source.reading_as(module.NAME):
        result = getattr(module, job)(source)
    return module.NAME, result


def check_options_used(source: InputFile, format_name: str) -> None:
    """Refuse options that had no effect: they are misspelt, or meant for another format."""
    if unused := sorted(set(source.options) - source.used_options):
        is_metadata = any(word in name for name in unused for word in ("meta", "sample", "feature"))
        hint = " Metadata goes in samples= or features=." if is_metadata else ""
        raise source.error(f"Its format, {format_name}, has no option {listing(unused)}.{hint}")
