"""What the formats that are built on HDF5 share."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from ordinate.io.input_file import InputFile

MAGIC = b"\x89HDF\r\n\x1a\n"
_HEADER_BYTES = 512  # that a format may keep for itself before the magic, as MuData does


@contextmanager
def created(path: Path, header: bytes = b"") -> Iterator[h5py.File]:
    """A new file, for which a full disk is an ``OSError``.

    HDF5 crashes the process if a write fails while it empties one of its caches. So data is not
    held back, and metadata is held until the file is closed.
    """
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 0, 0, 0)
    cache = access.get_mdc_config()
    cache.evictions_enabled = cache.incr_mode = cache.flash_incr_mode = cache.decr_mode = 0
    access.set_mdc_config(cache)
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_userblock(_HEADER_BYTES if header else 0)
    try:
        with h5py.File(h5py.h5f.create(os.fsencode(path), fapl=access, fcpl=creation)) as file:
            yield file
    except RuntimeError as error:
        if not (stated := re.search(r"errno = (\d+)", str(error))):
            raise
        raise OSError(int(stated[1]), os.strerror(int(stated[1]))) from error
    with path.open("r+b") as start:
        start.write(header)


def top_names(source: InputFile) -> set[str]:
    """The groups and datasets at the root, or none if the file is not HDF5."""
    if not any(source.start.startswith(MAGIC, at) for at in (0, _HEADER_BYTES)):
        return set()
    with source.reading_as("HDF5"), h5py.File(source.path) as file:
        return set(file)


def check_size(source: InputFile) -> None:
    """Refuse a file whose datasets claim more than memory holds."""
    source.require_memory(check_self_contained(source))


def check_self_contained(source: InputFile) -> int:
    """Refuse a file that would pull in other files' bytes. Return the size of its datasets."""
    links: dict[str, Any] = {}
    with h5py.File(source.path) as file:
        file.visititems_links(links.__setitem__)
        items = {name: file[name] for name, it in links.items() if isinstance(it, h5py.HardLink)}
        datasets = {name: it for name, it in items.items() if isinstance(it, h5py.Dataset)}
        outside = [name for name, it in links.items() if isinstance(it, h5py.ExternalLink)]
        outside += [name for name, it in datasets.items() if it.external or it.is_virtual]
        if outside:
            raise source.error(f"Its part {outside[0]!r} lies in another file, which is not read.")
        return sum((it.size or 0) * it.dtype.itemsize for it in datasets.values())
