"""Parquet files, wide or long."""

from __future__ import annotations

import pandas as pd

from ordinate.io.format import Content, Format, Parts
from ordinate.io.formats.table import content_of_frame
from ordinate.io.input_file import InputFile
from ordinate.io.tabular import frames
from ordinate.io.tabular.records import Records


def recognises(source: InputFile) -> bool:
    return source.start.startswith(b"PAR1\x15")


def read(source: InputFile) -> Content | Parts:
    return content_of_frame(source, _frame(source))


def read_metadata(source: InputFile) -> Records:
    return frames.records_of_frame(source, _frame(source))


def read_distances(source: InputFile) -> pd.DataFrame:
    return frames.square_of_frame(source, _frame(source))


def _frame(source: InputFile) -> pd.DataFrame:
    from pyarrow import parquet

    with parquet.ParquetFile(source.path, page_checksum_verification=True) as file:
        source.require_memory(16 * file.metadata.num_rows * file.metadata.num_columns)
        frame = file.read().to_pandas()
    return frame.reset_index() if isinstance(frame.index, pd.MultiIndex) else frame


FORMAT = Format(
    name="parquet",
    title="Parquet",
    recognises=recognises,
    read=read,
    read_metadata=read_metadata,
    read_distances=read_distances,
)
