"""What the formats that are built on HDF5 share."""

from __future__ import annotations

from typing import Any

import h5py

from ordinate.io.source import Source

MAGIC = b"\x89HDF\r\n\x1a\n"


def top_names(source: Source) -> set[str]:
    """The groups and datasets at the root, or none if the file is not HDF5."""
    if not source.start.startswith(MAGIC):
        return set()
    with source.reading_as("HDF5"), h5py.File(source.path) as file:
        return set(file)


def check_size(source: Source) -> None:
    """Refuse a file whose datasets claim more than memory holds, or lie in other files."""
    sizes = []

    def measure(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            if item.external:
                raise source.error(f"The dataset {name!r} points to another file.")
            sizes.append((item.size or 0) * item.dtype.itemsize)

    with h5py.File(source.path) as file:
        file.visititems(measure)
    source.require_memory(sum(sizes))
