"""AnnData's .h5ad files and .zarr folders, ours and others'."""

from __future__ import annotations

from ordinate.io import hdf5
from ordinate.io.anndata import store, zarr_folder
from ordinate.io.formats import Content
from ordinate.io.input_file import InputFile

NAME = "AnnData"


def recognises(source: InputFile) -> bool:
    if source.path.is_dir():
        return zarr_folder.is_zarr(source.path)
    return {"obs", "var"} <= hdf5.top_names(source)


def read(source: InputFile) -> Content:
    lazy = source.option("lazy", False)
    if lazy and source.is_unpacked:
        raise source.error("A compressed file cannot be read with lazy=True. Unpack it first.")
    if source.path.is_file():
        hdf5.check_self_contained(source)
    return Content(store.load(source.path, lazy=lazy), "samples")
