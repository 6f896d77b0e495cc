"""Cell Ranger's folders: a Matrix Market file, its features and its barcodes."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path

import pandas as pd

from ordinate._base.messages import listing
from ordinate._base.typing import Matrix
from ordinate.io import tenx
from ordinate.io.formats import Content
from ordinate.io.input_file import InputFile

NAME = "10x Matrix Market"

_MAGIC = b"%%MatrixMarket"
# GEO puts the sample's name before each file's.
_MATRIX = re.compile(r"(?!\._)(.*?)(matrix)?\.mtx(\.gz)?")
_BYTES_PER_ENTRY = 32


def recognises(source: InputFile) -> bool:
    return source.start.startswith(_MAGIC) or bool(_matrix_files(source.path))


def read(source: InputFile) -> Content:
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
    return tenx.content(source, counts, features, barcodes.index)


def _matrix_files(folder: Path) -> list[Path]:
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    return [each for each in files if _MATRIX.fullmatch(each.name)]


def _read_matrix(source: InputFile) -> Matrix:
    from scipy.io import mminfo, mmread

    with source.path.open("rb") as file:
        file.seek(-1, 2)
        if file.read() != b"\n":
            raise source.error("Its last line is unfinished, so the file seems to be cut short.")
    # On Windows, SciPy cannot open a path that is not ASCII. An open file would crash it, if an
    # error outlived that file.
    content = None if str(source.path).isascii() else source.path.read_bytes()
    with source.reading_as("a Matrix Market file"):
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
