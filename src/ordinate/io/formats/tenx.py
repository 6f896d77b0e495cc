"""Cell Ranger's output: a folder around a Matrix Market file, or HDF5 of any version."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path

import h5py
import pandas as pd
from anndata.utils import make_index_unique
from scipy import sparse

from ordinate._base.messages import listing, warn
from ordinate._base.typing import Matrix
from ordinate.core.ingest.tables import RawTable
from ordinate.io import hdf5
from ordinate.io.format import Content, Format
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.measurements import with_rows

_MAGIC = b"%%MatrixMarket"
# GEO puts the sample's name before each file's.
_MATRIX = re.compile(r"(?!\._)(.*?)(matrix)?\.mtx(\.gz)?")
_BYTES_PER_ENTRY = 32
_HDF5_COLUMNS = {
    "features/name": "symbol",
    "gene_names": "symbol",
    "features/feature_type": "feature_type",
    "features/genome": "genome",
}


def _is_matrix_market(source: InputFile) -> bool:
    return source.start.startswith(_MAGIC) or bool(_matrix_files(source.path))


def _read_folder(source: InputFile) -> Content:
    given = Path(source.name).expanduser()
    found = _matrix_files(given) if given.is_dir() else [given]
    if len(found) > 1:
        names = listing(each.name for each in found)
        raise source.error(f"It holds several matrices: {names}. Pass the path of one.")
    counts = _read_matrix(source.member(found[0]) if given.is_dir() else source)
    features = _read_labels(source, found[0], ("features", "genes"))
    barcodes = _read_labels(source, found[0], ("barcodes",))
    features = features.iloc[:, :2].set_axis(
        ["symbol", "feature_type"][: features.shape[1]], axis=1
    )
    return _content(source, counts, features, barcodes.index)


def _matrix_files(folder: Path) -> list[Path]:
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    return [each for each in files if _MATRIX.fullmatch(each.name)]


def _read_matrix(source: InputFile) -> Matrix:
    from scipy.io import mminfo, mmread

    with source.path.open("rb") as file:
        file.seek(-1, 2)
        is_ended = file.read() == b"\n"  # if not, SciPy may read past the end
    # On Windows, SciPy cannot open a path that is not ASCII. An open file would crash it, if an
    # error outlived that file.
    content = None if is_ended and str(source.path).isascii() else source.path.read_bytes() + b"\n"
    with source.reading_as("a Matrix Market file" + ", which may be cut short" * (not is_ended)):
        _, n_columns, n_entries, layout, *_ = mminfo(
            io.BytesIO(content) if content else source.path
        )
        source.require_memory(_BYTES_PER_ENTRY * n_entries + 8 * n_columns)
        counts = mmread(io.BytesIO(content) if content else source.path, spmatrix=True)
    return counts.tocsc() if layout == "coordinate" else counts


def _read_labels(source: InputFile, matrix: Path, stems: tuple[str, ...]) -> pd.DataFrame:
    named = _MATRIX.fullmatch(matrix.name)
    names = [f"{named[1] if named else ''}{stem}.tsv{end}" for stem in stems for end in ("", ".gz")]
    path = next((path for name in names if (path := matrix.with_name(name)).is_file()), None)
    if path is None:
        raise source.error(f"The ids are missing: there is no {names[0]!r} beside the matrix.")
    member = source.member(path)
    with member.reading_as("a list of ids"):
        frame = pd.read_csv(
            member.path, sep="\t", header=None, dtype=str, na_filter=False, quoting=csv.QUOTE_NONE
        )
    return frame.set_index(0).rename_axis(None)


def _is_hdf5(source: InputFile) -> bool:
    return bool(_matrices(source))


def _read_hdf5(source: InputFile) -> Content:
    hdf5.check_size(source)
    # Version 2 has a matrix for each genome, and version 3 a column that names it.
    matrices = _matrices(source)
    name = "matrix" if matrices == ["matrix"] else source.choose("genome", matrices)
    with h5py.File(source.path) as file:
        group = file[name]
        parts = tuple(group[key][:] for key in ("data", "indices", "indptr"))
        counts = sparse.csc_matrix(parts, tuple(group["shape"][:]))
        columns = {
            new: group[old].asstr("utf-8")[:] for old, new in _HDF5_COLUMNS.items() if old in group
        }
        ids = group["genes" if "genes" in group else "features/id"].asstr("utf-8")[:]
        barcodes = pd.Index(group["barcodes"].asstr("utf-8")[:])
    counts.check_format()
    features = pd.DataFrame(columns, ids)
    if "genome" in features and source.option("genome") is not None:
        genome = source.choose("genome", [it for it in features["genome"].unique() if it])
        is_kept = features["genome"].eq(genome).to_numpy()
        table = RawTable(counts, features, pd.DataFrame(index=barcodes))
        counts = with_rows(source, table, is_kept, f"not of the genome {genome}").values
        features = features[is_kept]
    return _content(source, counts, features, barcodes)


def _matrices(source: InputFile) -> list[str]:
    if not (names := hdf5.top_names(source)):
        return []
    with h5py.File(source.path) as file:
        return [
            name
            for name in sorted(names)
            if all(f"{name}/{it}" in file for it in ("barcodes", "indptr"))
        ]


def _content(
    source: InputFile, counts: Matrix, features: pd.DataFrame, barcodes: pd.Index
) -> Content:
    """Features x barcodes. Features go by id, since their symbols repeat."""
    if counts.shape != (len(features), len(barcodes)):
        raise source.error(
            f"The matrix is {counts.shape[0]:,} x {counts.shape[1]:,}, but there are "
            f"{len(features):,} features and {len(barcodes):,} barcodes. A part may be cut short."
        )
    if "symbol" in features and len(features) > 1 == features.index.nunique():  # all "none"
        features = features.set_axis(make_index_unique(pd.Index(features["symbol"].tolist()), "."))
    if "feature_type" in features and features["feature_type"].nunique() > 1:
        warn(
            f"{source.name} mixes {listing(features['feature_type'].unique())}. To analyse one "
            "kind, use exp.subset(features=\"feature_type == '...'\")."
        )
    table = RawTable(counts, features, pd.DataFrame(index=barcodes))
    return Content({"counts": table}, "features", kind="reads")


FOLDER = Format(
    name="tenx_folder",
    title="10x Matrix Market",
    recognises=_is_matrix_market,
    read=_read_folder,
)
HDF5 = Format(
    name="tenx_hdf5",
    title="10x HDF5",
    recognises=_is_hdf5,
    read=_read_hdf5,
)
