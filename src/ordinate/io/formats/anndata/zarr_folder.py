"""The files of a ``.zarr`` folder: which belong to the store, and whether all are there."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from ordinate._base.messages import listing

HEADERS = ("zarr.json", ".zgroup")
SLOTS = {"X", "obs", "var", "obsm", "varm", "obsp", "varp", "layers", "uns", "raw"}

_METADATA = {*HEADERS, ".zarray", ".zattrs", ".zmetadata"}
_CHUNK = re.compile(r"c|(c\.)?\d+(\.\d+)*")
_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")  # of file managers
_N_CHUNKS = "ordinate_chunk_files"


def is_zarr(path: Path) -> bool:
    return any((path / header).is_file() for header in HEADERS)


def foreign_files(path: Path) -> list[str]:
    """What is in a folder and is no part of an AnnData store there."""
    top = sorted(each.name for each in path.iterdir() if not _LITTER.fullmatch(each.name))
    if not is_zarr(path) or not {"obs", "var"} <= set(top):
        return top
    found = [name for name in top if name not in SLOTS | _METADATA]
    for slot in SLOTS.intersection(top):
        found += [each.relative_to(path).as_posix() for each in _strays(path / slot)]
    return found


def count_chunks(path: Path) -> None:
    """Note on each array how many files it has, since zarr reads a lost one as zeros."""
    import zarr

    for array in _arrays(zarr.open_group(path, mode="r+", **_past_summary())):
        array.attrs[_N_CHUNKS] = _n_chunks(path / array.path)
    zarr.consolidate_metadata(path)


def check_chunks(root: Any, path: Path) -> None:
    """Refuse a store that has lost files. Arrays without a count are taken as they are."""
    arrays = (it for it in _arrays(root) if _N_CHUNKS in it.attrs)
    if short := [it.path for it in arrays if _n_chunks(path / it.path) < it.attrs[_N_CHUNKS]]:
        raise ValueError(f"Chunk files of {listing(short)} are missing. Copy the store again.")


def _past_summary() -> dict[str, Any]:
    import zarr

    return {} if zarr.__version__.startswith("2.") else {"use_consolidated": False}


def _arrays(group: Any) -> list[Any]:
    nested = [array for _, child in group.groups() for array in _arrays(child)]
    return [array for _, array in group.arrays()] + nested


def _n_chunks(array: Path) -> int:
    return sum(bool(_CHUNK.fullmatch(name)) for *_, names in os.walk(array) for name in names)


def _strays(path: Path, in_array: bool = False) -> list[Path]:
    if not path.is_dir():
        is_chunk = in_array and _CHUNK.fullmatch(path.name)
        return [] if is_chunk or path.name in _METADATA or _LITTER.fullmatch(path.name) else [path]
    in_array = in_array or (path / ".zarray").exists() or (path / "zarr.json").exists()
    return [stray for each in sorted(path.iterdir()) for stray in _strays(each, in_array)]
