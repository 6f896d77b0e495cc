"""Cell Ranger's HDF5 files, from version 3 and from before it."""

from __future__ import annotations

import h5py
import pandas as pd
from scipy import sparse

from ordinate._base.messages import listing, unknown
from ordinate.io import hdf5, tenx
from ordinate.io.formats import Content
from ordinate.io.input_file import InputFile

NAME = "10x HDF5"

_COLUMNS = {
    "features/name": "symbol",
    "gene_names": "symbol",
    "features/feature_type": "feature_type",
    "features/genome": "genome",
}


def recognises(source: InputFile) -> bool:
    return bool(_matrices(source))


def read(source: InputFile) -> Content:
    hdf5.check_size(source)
    names = _matrices(source)
    name = source.option("genome", names[0] if len(names) == 1 else None)
    if name is None:
        raise source.error(f"It has the genomes {listing(names)}. Choose one with genome=.")
    if name not in names:
        raise unknown("genome", name, names)
    with h5py.File(source.path) as file:
        group = file[name]
        parts = tuple(group[key][:] for key in ("data", "indices", "indptr"))
        counts = sparse.csc_matrix(parts, tuple(group["shape"][:]))
        columns = {
            new: group[old].asstr("utf-8")[:] for old, new in _COLUMNS.items() if old in group
        }
        ids = group["genes" if "genes" in group else "features/id"].asstr("utf-8")[:]
        barcodes = pd.Index(group["barcodes"].asstr("utf-8")[:])
    counts.check_format()
    return tenx.content(source, counts, pd.DataFrame(columns, ids), barcodes)


def _matrices(source: InputFile) -> list[str]:
    if not (names := hdf5.top_names(source)):
        return []
    with h5py.File(source.path) as file:
        return [
            name
            for name in sorted(names)
            if all(f"{name}/{it}" in file for it in ("barcodes", "indptr"))
        ]
