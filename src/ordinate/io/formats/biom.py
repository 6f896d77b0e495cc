"""BIOM 1 (JSON) and BIOM 2 (HDF5)."""

from __future__ import annotations

import json
import re
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ordinate.core.ingest.tables import RawTable
from ordinate.io import hdf5
from ordinate.io.format import Content, Format
from ordinate.io.formats.producers.microbiome import one_rank
from ordinate.io.input_file import InputFile
from ordinate.io.tabular import cells
from ordinate.io.tabular.columns import typed
from ordinate.io.taxonomy import are_lineages

_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')


def recognises(source: InputFile) -> bool:
    return bool(_JSON.match(source.start)) or {"observation", "sample"} <= hdf5.top_names(source)


def read(source: InputFile) -> Content:
    import biom

    if source.start.startswith(hdf5.MAGIC):
        hdf5.check_size(source)
        with h5py.File(source.path) as file:
            _check_indices(file["observation/matrix"], len(file["sample/ids"]))
            table = biom.Table.from_hdf5(file)
    else:
        document = json.loads(source.path.read_bytes())
        source.require_memory(8 * max(document["shape"]))
        table = biom.Table.from_json(document)
    features, samples = (_metadata(source, table, axis) for axis in ("observation", "sample"))
    counts = RawTable(table.matrix_data.tocsc(), features, samples)
    lineages = features.get("taxonomy", features.index)
    if _are_stacked(clades := pd.Index(lineages).astype(str), counts):
        counts = one_rank(source, counts, clades)
    return Content({"counts": counts}, "features", kind="reads")


def _are_stacked(clades: pd.Index, table: RawTable) -> bool:
    """Whether each clade stands beside a parent that includes it, as MetaPhlAn writes them."""
    if not are_lineages(clades) or not clades.is_unique:
        return False
    parents = clades.str.replace(r"(^|[;|] ?)[^;|]*$", "", regex=True)
    totals = pd.Series(np.ravel(table.values.sum(axis=1)), clades)
    below = totals.groupby(parents).sum().drop("", errors="ignore")
    return bool((totals.reindex(below.index) >= 0.99 * below - 0.001).all())  # they are rounded


def _check_indices(matrix: h5py.Group, n_samples: int) -> None:
    """SciPy trusts a sparse matrix's indices, and damaged ones would crash it."""
    from scipy import sparse

    parts = tuple(matrix[key][:] for key in ("data", "indices", "indptr"))
    sparse.csr_matrix(parts, (len(parts[2]) - 1, n_samples)).check_format()


def _metadata(source: InputFile, table: Any, axis: str) -> pd.DataFrame:
    records = [record or {} for record in table.metadata(axis=axis) or ()]
    names = dict.fromkeys(name for record in records for name in record)
    notation = cells.Notation(missing=cells.missing_markers(source), grouping=False)
    columns = {
        name: typed(cells.strings([_as_text(record.get(name)) for record in records]), notation)
        for name in names
    }
    return pd.DataFrame(columns, pd.Index([str(each) for each in table.ids(axis=axis)]))


def _as_text(value: Any) -> str:
    if pd.api.types.is_list_like(value):
        return "; ".join(map(_as_text, value))
    return "" if value is None else str(value).strip(' "')


FORMAT = Format(
    name="biom",
    title="BIOM",
    recognises=recognises,
    read=read,
)
