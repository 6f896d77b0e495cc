"""QIIME 2 artifacts (.qza): feature tables, taxonomies and distance matrices."""

from __future__ import annotations

import re
import zipfile

import pandas as pd

from ordinate.io import input_file
from ordinate.io.formats import Content, biom, qiime_text, table
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.records import Records

NAME = "QIIME 2 artifact"

# The provenance has more files of this name, which describe the steps before.
_DESCRIPTION = re.compile(r"[^/]+/metadata\.yaml")
_USES = {
    "feature-table.biom": "Read it with od.read.",
    "taxonomy.tsv": "Pass it as features=, beside the feature table.",
    "distance-matrix.tsv": "Read it with od.read_distances.",
}


def recognises(source: InputFile) -> bool:
    return any(map(_DESCRIPTION.fullmatch, input_file.members(source)))


def read(source: InputFile) -> Content:
    return biom.read(_entered(source, "feature-table.biom"))


def read_metadata(source: InputFile) -> Records:
    return qiime_text.read_metadata(_entered(source, "taxonomy.tsv"))


def read_distances(source: InputFile) -> pd.DataFrame:
    return table.read_distances(_entered(source, "distance-matrix.tsv"))


def _entered(source: InputFile, wanted: str) -> InputFile:
    members = input_file.members(source)
    description = next(filter(_DESCRIPTION.fullmatch, members))
    with zipfile.ZipFile(source.path) as archive, archive.open(description) as file:
        stated = re.search(r"(?m)^type: *(.*\S)", file.read(4096).decode())
    kind, folder = stated[1] if stated else "unknown", description.partition("/")[0]
    if f"{folder}/data/{wanted}" not in members:
        uses = [use for name, use in _USES.items() if f"{folder}/data/{name}" in members]
        remedy = uses[0] if uses else "Only feature tables, taxonomies and distances are read."
        raise source.error(f"This artifact is of type {kind}. {remedy}")
    source.dialect["type"] = kind
    input_file.enter(source, f"{folder}/data/{wanted}")
    return source
