"""R's .rds and .RData: matrices, data frames, distances, and the containers of R's packages."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from ordinate._base.messages import UnknownName, listing
from ordinate.core.ingest.tables import RawTable
from ordinate.io.format import Content, Format, Parts
from ordinate.io.formats.r.containers import reader_of
from ordinate.io.formats.r.objects import RValue
from ordinate.io.formats.r.unserialize import MAGIC, unserialize
from ordinate.io.formats.table import content_of_frame, content_of_producer
from ordinate.io.input_file import InputFile, Unreadable
from ordinate.io.tabular.frames import numbered, records_of_frame, square_of_frame
from ordinate.io.tabular.measurements import sides
from ordinate.io.tabular.records import Records


def recognises(source: InputFile) -> bool:
    return bool(MAGIC.match(source.start))


def read(source: InputFile) -> Content | Parts:
    value = _choose(source, "table", lambda it: reader_of(it) or _is_rectangle(it), _has_numbers)
    if reader := reader_of(value):
        try:
            return reader(source, value)
        except (Unreadable, UnknownName):
            raise
        except (LookupError, ValueError, TypeError, AttributeError) as error:
            raise source.error(
                f"This {value.title} is laid out in a way that is not supported ({error}). In R, "
                "bring it up to date with updateObject, or save its matrix and metadata apart."
            ) from error
    if value.is_frame:
        return content_of_frame(source, value.to_frame())
    table = value.to_table()
    values, (rows, columns) = table.values, map(numbered, sides(table))
    if isinstance(values, np.ndarray):
        frame = pd.DataFrame(values, rows.index, columns.index, copy=False)
        if known := content_of_producer(source, frame):
            return known
        if markers := source.names("missing_values"):
            is_marked = np.isin(values, pd.to_numeric(pd.Series(markers), errors="coerce"))
            values = np.where(is_marked, np.nan, values)
    return Content({"X": RawTable(values, rows, columns)}, free_form=True)


def read_metadata(source: InputFile) -> Records:
    value = _choose(source, "data frame", lambda it: it.is_frame or it.is_text_matrix)
    return records_of_frame(source, numbered(value.to_frame()))


def read_distances(source: InputFile) -> pd.DataFrame:
    from scipy.spatial.distance import squareform

    value = _choose(source, "distance matrix", lambda it: "dist" in it.classes or _is_rectangle(it))
    if value.is_frame:
        return square_of_frame(source, value.to_frame())
    if value.is_matrix:
        table = value.to_table()
        return pd.DataFrame(table.values, *(numbered(side).index for side in sides(table)))
    source.require_memory(16 * value.numbers.size)
    square = pd.DataFrame(squareform(value.numbers), copy=False)
    ids = value["Labels"].strings or numbered(square).index
    return square.set_axis(ids).set_axis(ids, axis=1)


def _choose(
    source: InputFile,
    kind: str,
    fits: Callable[[RValue], object],
    is_likely: Callable[[RValue], bool] = bool,
) -> RValue:
    """The one object that fits, or the one that ``object=`` names, as in ``study$counts``."""
    objects = dict(_within(list(unserialize(source).items())))
    usable = {name: value for name, value in objects.items() if fits(value)}
    if not usable:
        found = listing(dict.fromkeys(_title(it) for it in objects.values()))
        raise source.error(f"It holds no {kind} of a class that is supported, only {found}.")
    given = source.option("object")
    likely = {name: it for name, it in usable.items() if is_likely(it) and given is None} or usable
    members = [name for name in usable if name.endswith(f"${given}") and given not in usable]
    name = members[0] if len(members) == 1 else source.choose("object", likely)
    if given is None and (others := [other for other in usable if other != name]):
        source.note(f"{listing(others)}, which object= reads")
    source.dialect |= {"object": name, "class": usable[name].title}
    return usable[name]


def _within(objects: list[tuple[str, RValue]], path: str = "") -> Iterator[tuple[str, RValue]]:
    """The objects, with the members of plain lists. The tables in a fitted model are not data."""
    for name, value in objects:
        name = "$".join(filter(None, (path, name)))
        if value.items and value.title in ("list", "SimpleList"):
            yield from _within(value.items, name)
        else:
            yield name, value


def _title(value: RValue) -> str:
    return "matrix of text" if value.is_text_matrix else value.title


def _is_rectangle(value: RValue) -> bool:
    return value.is_frame or value.is_matrix


def _has_numbers(value: RValue) -> bool:
    return not value.is_frame or any(it.title in ("integer", "numeric") for _, it in value.items)


FORMAT = Format(
    name="r",
    title="R data",
    recognises=recognises,
    read=read,
    read_metadata=read_metadata,
    read_distances=read_distances,
)
