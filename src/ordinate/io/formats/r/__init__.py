"""R's .rds and .RData: matrices, data frames, distances and Bioconductor's containers."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from ordinate._base.messages import listing
from ordinate.core.ingest.orientation import is_numbered
from ordinate.core.ingest.tables import RawTable, as_table
from ordinate.io.format import Content, Format
from ordinate.io.formats.r.objects import RValue, parse
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.frames import (
    content_of_frame,
    numbered,
    records_of_frame,
    sides,
    square_of_frame,
)
from ordinate.io.tabular.records import Records

_MAGIC = re.compile(rb"RD[XAB][23]\n|X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n\d{6}")


def recognises(source: InputFile) -> bool:
    return bool(_MAGIC.match(source.start))


def read(source: InputFile) -> Content:
    value = _choose(source, "table", lambda it: _container_reader(it) or _is_rectangle(it))
    if reader := _container_reader(value):
        return reader(source, value)
    if value.is_frame:
        return content_of_frame(source, value.to_frame())
    if value.type == "STR":
        raise source.error("This matrix holds text, not numbers.")
    table = value.to_table()
    if isinstance(table.values, np.ndarray) and (markers := source.names("missing_values")):
        is_marked = np.isin(table.values, pd.to_numeric(pd.Series(markers), errors="coerce"))
        table = replace(table, values=np.where(is_marked, np.nan, table.values))
    return Content({"X": RawTable(table.values, *map(numbered, sides(table)))}, free_form=True)


def read_metadata(source: InputFile) -> Records:
    value = _choose(source, "data frame", lambda it: it.is_frame or _is_text_matrix(it))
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
    labels = value.attributes.get("Labels")
    ids = numbered(square).index if labels is None else labels.strings
    return square.set_axis(ids).set_axis(ids, axis=1)


def _choose(source: InputFile, kind: str, fits: Callable[[RValue], object]) -> RValue:
    objects: dict[str, RValue] = {}
    for name, value in parse(source).items():
        is_plain_list = value.type == "VEC" and not value.classes
        members = value.items if is_plain_list else [("", value)]
        objects |= {"$".join(filter(None, (name, key))): each for key, each in members}
    usable = {name: value for name, value in objects.items() if fits(value)}
    if not usable:
        found = listing((it.classes or ["a vector or list"])[0] for it in objects.values())
        raise source.error(f"It holds no {kind} that can be read, only {found}.")
    name = source.choose("object", usable)
    source.dialect |= {"object": name, "class": (usable[name].classes or ["matrix"])[0]}
    return usable[name]


def _is_rectangle(value: RValue) -> bool:
    return value.is_frame or value.is_matrix


def _is_text_matrix(value: RValue) -> bool:
    return value.is_matrix and value.type == "STR"


def _container_reader(value: RValue) -> Callable[[InputFile, RValue], Content] | None:
    # By slots and not by class, so that subclasses are read too.
    readers = {
        "otu_table": _phyloseq,
        "taxa_are_rows": _phyloseq,
        "assayData": _expression_set,
        "colData": _summarized_experiment,
    }
    return next((reader for slot, reader in readers.items() if slot in value.attributes), None)


def _phyloseq(source: InputFile, value: RValue) -> Content:
    slots = value.attributes
    counts = slots.get("otu_table", value)
    table = counts.to_table()
    taxa_are_rows = counts.attributes["taxa_are_rows"].numbers[0]
    taxa, samples = sides(table) if taxa_are_rows else sides(table)[::-1]
    if "tax_table" in slots:
        taxa = slots["tax_table"].to_frame().loc[taxa.index]
    if "sam_data" in slots:
        samples = slots["sam_data"].to_frame().loc[samples.index]
    for slot in sorted(slots.keys() & {"phy_tree", "refseq"}):
        source.note(f"the slot {slot!r}")
    if taxa_are_rows:
        return Content({"counts": RawTable(table.values, taxa, samples)}, "features")
    return Content({"counts": RawTable(table.values, samples, taxa)}, "samples")


def _expression_set(source: InputFile, value: RValue) -> Content:
    slots = value.attributes
    assays = sorted(slots["assayData"].items, key=lambda item: (item[0] != "exprs", item[0]))
    features, samples = (slots[side].attributes["data"] for side in ("featureData", "phenoData"))
    return _features_in_rows(source, assays, features.to_frame(), samples.to_frame())


def _summarized_experiment(source: InputFile, value: RValue) -> Content:
    slots = value.attributes
    holder = slots["assays"].attributes
    if "data" not in holder:  # before Bioconductor 3.10, a reference class
        holder = {"data": dict(holder[".xData"].items)[".->data"]}
    assays = holder["data"].attributes["listData"].items
    ranges = slots["rowRanges"].attributes if "rowRanges" in slots else slots
    features = ranges["elementMetadata"].to_frame()
    names = (ranges.get("ranges") or ranges.get("partitioning") or value).attributes.get("NAMES")
    if names is not None:
        features.index = pd.Index(names.strings)
    return _features_in_rows(source, assays, features, slots["colData"].to_frame())


def _features_in_rows(
    source: InputFile,
    assays: list[tuple[str, RValue]],
    features: pd.DataFrame,
    samples: pd.DataFrame,
) -> Content:
    """Bioconductor keeps the assays and both frames in the same order."""
    tables = {}
    for name, assay in assays:
        if not _is_rectangle(assay) or assay.type == "STR":
            raise source.error(
                f"The assay {name!r} is a {(assay.classes or ['array'])[0]}, not a matrix of "
                "numbers held in this file. In R, convert it with as.matrix and save again."
            )
        table = as_table(assay.to_frame()) if assay.is_frame else assay.to_table()
        labels = map(_labelled, (features, samples), sides(table))
        tables[name] = RawTable(table.values, *labels)
    if not tables:
        raise source.error("The object holds no assay.")
    return Content(tables, "features")


def _labelled(metadata: pd.DataFrame, assay_side: pd.DataFrame) -> pd.DataFrame:
    """The metadata, with the assay's ids if it has none of its own."""
    if len(metadata) == 0:
        return numbered(assay_side[[]])
    return numbered(
        metadata.set_axis(assay_side.index) if is_numbered(metadata.index) else metadata
    )


FORMAT = Format(
    name="r",
    title="R data",
    recognises=recognises,
    read=read,
    read_metadata=read_metadata,
    read_distances=read_distances,
)
