"""Saving and opening AnnData's own formats, ``.h5ad`` and ``.zarr``."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
from anndata import AnnData
from scipy import sparse

from ordinate._base.memory import require_memory
from ordinate._base.typing import Block, Matrix
from ordinate.core.labels.notes import KEY as METADATA_KEY
from ordinate.core.storage.state import read_state
from ordinate.io import hdf5
from ordinate.io.formats.anndata import columns, metadata, zarr_folder
from ordinate.io.input_file import InputFile
from ordinate.numerics.tables.blocks import is_lazy, rewrite_rows

_NOTES = "ordinate_columns"
_ALIGNED = ("obsm", "varm", "obsp", "varp", "layers")
_CHUNK_VALUES = 2**22


def is_h5ad(path: Path) -> bool:
    """Whether a file is an AnnData and nothing more. One that is damaged or in use counts."""
    try:
        with h5py.File(path) as file:
            parts = {name.partition(".")[0] for name in file}  # old files have raw.X
            return {"obs", "var"} <= parts <= zarr_folder.SLOTS
    except OSError:
        return h5py.is_hdf5(path)


def save(adata: AnnData, path: Path, *, as_zarr: bool) -> None:
    """Write an AnnData, leaving it as it is."""
    stored = plain(adata, as_zarr=as_zarr)
    if as_zarr:
        with anndata.settings.override(allow_write_nullable_strings=True), _quiet_zarr():
            stored.write_zarr(path, convert_strings_to_categoricals=False)
            zarr_folder.count_chunks(path)
    else:
        with hdf5.created(path) as file:
            write_group(file, stored)


def write_group(group: h5py.Group, stored: AnnData) -> None:
    group.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
    slots = {key: getattr(stored, key) for key in ("X", "raw", "obs", "var")}
    for slot in (*_ALIGNED, "uns"):
        slots[slot] = {key: it for key, it in getattr(stored, slot).items() if key is not None}
    write_slots(group, slots)


def write_slots(group: h5py.Group, slots: dict[str, Any]) -> None:
    with anndata.settings.override(allow_write_nullable_strings=True):
        for key, content in slots.items():
            if content is not None:
                anndata.io.write_elem(group, key, content)


def plain(adata: AnnData, *, as_zarr: bool = False) -> AnnData:
    """The same tables under names and in types that can be stored, with notes for ``restored``."""
    notes: dict[str, Any] = {}
    parts: dict[str, Any] = {}
    for side in ("obs", "var"):
        parts[side], notes[side] = columns.make_plain(getattr(adata, side), as_zarr)
    for slot in (*_ALIGNED, "uns"):
        items = {key: _writable(it) for key, it in getattr(adata, slot).items() if key is not None}
        if slot == "uns" and (own := items.pop(METADATA_KEY, None)):
            items[METADATA_KEY], notes["metadata"] = metadata.make_plain(own, as_zarr)
        parts[slot], notes[slot] = columns.with_safe_keys(items, as_zarr)
    raw = None
    if adata.raw is not None:
        var, notes["raw_var"] = columns.make_plain(adata.raw.var, as_zarr)
        varm, notes["raw_varm"] = columns.with_safe_keys(dict(adata.raw.varm), as_zarr)
        raw = {"X": _writable(adata.raw.X), "var": var, "varm": varm}
    parts["uns"][_NOTES] = json.dumps(notes)
    return AnnData(_writable(adata.X), raw=raw, **parts)


def _writable(table: Matrix) -> Matrix:
    """anndata takes Dask chunks of SciPy's sparse arrays for dense, and knows its matrices."""
    if is_lazy(table) and isinstance(table._meta, sparse.sparray):
        return rewrite_rows(sparse.csr_matrix, table)
    return table


def is_to_be_lazy(source: InputFile) -> bool:
    """Whether the assays are to stay on disk. A file that cannot be opened safely is refused."""
    lazy = source.option("lazy", False)
    if lazy and source.is_unpacked:
        raise source.error("A compressed file cannot be read with lazy=True. Unpack it first.")
    if source.path.is_file():
        hdf5.check_self_contained(source)
    return lazy


def check_fits(groups: list[Any], path: Path) -> None:
    require_memory(sum(map(_size_in_memory, groups)), str(path), "Open it with lazy=True.")


def load(path: Path, *, lazy: bool = False) -> AnnData:
    """Open a file of ours or of another program. ``lazy`` leaves the assays on disk."""
    with _opened(path) as root:
        if path.is_dir():
            zarr_folder.check_chunks(root, path)
        if lazy:
            adata = load_group(root, path, lazy=True)
        else:
            check_fits([root], path)
            adata = anndata.read_zarr(root) if path.is_dir() else anndata.read_h5ad(path)
    return restored(adata)


def restored(adata: AnnData) -> AnnData:
    """Undo ``plain``, in place."""
    read_state(adata)
    if _NOTES in adata.uns:
        notes = json.loads(adata.uns.pop(_NOTES))
        adata.obs = columns.restore(adata.obs, notes["obs"])
        adata.var = columns.restore(adata.var, notes["var"])
        for slot in (*_ALIGNED, "uns"):
            columns.restore_keys(getattr(adata, slot), notes.get(slot, {}))
        if METADATA_KEY in adata.uns:
            adata.uns[METADATA_KEY] = metadata.restore(
                adata.uns[METADATA_KEY], notes.get("metadata")
            )
        if "raw_var" in notes and (raw := adata.raw) is not None:
            columns.restore_keys(raw.varm, notes["raw_varm"])
            var = columns.restore(raw.var, notes["raw_var"])
            adata.raw = AnnData(raw.X, adata.obs[[]], var, varm=dict(raw.varm))
    return adata


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if path.is_dir():
        import zarr

        yield zarr.open_group(path, mode="r")
    else:
        with h5py.File(path) as root:
            yield root


@contextmanager
def _quiet_zarr() -> Iterator[None]:
    """zarr and anndata announce changes of their defaults, which users cannot act on here."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*([Zz]arr|shard)")
        yield


def _size_in_memory(node: Any) -> int:
    if hasattr(node, "keys"):
        return sum(_size_in_memory(node[key]) for key in node)
    return (node.size or 0) * node.dtype.itemsize


def load_group(root: Any, path: Path, *, lazy: bool) -> AnnData:
    """The AnnData in a group of the file at ``path``, as it is stored."""
    if lazy and find_spec("dask") is None:
        raise ImportError("lazy=True needs Dask. Install Ordinate with its [dask] extra.")
    table = partial(_lazy, path=path) if lazy else anndata.io.read_elem
    small = ("obs", "var", "uns", "obsm", "varm", "obsp", "varp")
    parts = {key: anndata.io.read_elem(root[key]) for key in small if key in root}
    layers = {key: table(root["layers"][key]) for key in root.get("layers", ())}
    if "raw" in root and hasattr(root["raw"], "keys") and "X" in root["raw"]:
        raw = {key: anndata.io.read_elem(root["raw"][key]) for key in root["raw"] if key != "X"}
        parts["raw"] = {**raw, "X": table(root["raw"]["X"])}
    return AnnData(table(root["X"]) if "X" in root else None, layers=layers, **parts)


def _lazy(element: Any, path: Path) -> Matrix:
    """A Dask array in chunks of whole rows, or of whole columns where the file is CSC."""
    import dask.array

    is_dense = not hasattr(element, "keys")
    values = element if is_dense else element["data"]
    shape = element.shape if is_dense else tuple(map(int, element.attrs["shape"]))
    by_column = element.attrs.get("encoding-type") == "csc_matrix"
    step = max(1, _CHUNK_VALUES * shape[by_column] // max(1, values.size))
    chunks = dask.array.core.normalize_chunks((-1, step) if by_column else (step, -1), shape)
    empty = np.empty((0, 0), values.dtype)
    meta = empty if is_dense else (sparse.csc_matrix if by_column else sparse.csr_matrix)(empty)
    read = partial(_read_chunk, path.resolve(), element.name, _stamp(path))
    return dask.array.map_blocks(read, chunks=chunks, meta=meta, dtype=values.dtype)


def _stamp(path: Path) -> int:
    headers = [path / name for name in zarr_folder.HEADERS if (path / name).is_file()]
    return (headers or [path])[0].stat().st_mtime_ns


def _read_chunk(path: Path, name: str, stamp: int, block_info: Any = None) -> Block:
    """Open the file anew, as another process must. Once replaced, it would give other rows."""
    if _stamp(path) != stamp:
        raise ValueError(f"{path} has changed since it was opened with lazy=True. Read it again.")
    with _opened(path) as root:
        element = root[name.strip("/")]
        table = anndata.io.sparse_dataset(element) if hasattr(element, "keys") else element
        return table[tuple(slice(*ends) for ends in block_info[None]["array-location"])]
