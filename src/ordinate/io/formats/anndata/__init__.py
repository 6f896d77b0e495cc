"""AnnData's .h5ad files and .zarr folders, ours and others'."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from ordinate._base.messages import listing
from ordinate.core.experiment import OrdinationExperiment
from ordinate.io import hdf5
from ordinate.io.format import Content, Format
from ordinate.io.formats.anndata import store, zarr_folder
from ordinate.io.input_file import InputFile
from ordinate.io.write import Writer


def recognises(source: InputFile) -> bool:
    if source.path.is_dir():
        return zarr_folder.is_zarr(source.path)
    return {"obs", "var"} <= hdf5.top_names(source)


def read(source: InputFile) -> Content:
    lazy = store.is_to_be_lazy(source)
    return Content(store.load(source.path, lazy=lazy), "samples")


def _save(experiment: OrdinationExperiment, path: Path, *, as_zarr: bool) -> None:
    store.save(experiment.adata, path, as_zarr=as_zarr)


def _foreign_file(path: Path) -> str | None:
    return None if store.is_h5ad(path) else "a file that holds other things than an AnnData"


def _foreign_files(path: Path) -> str | None:
    others = zarr_folder.foreign_files(path)
    return f"a folder with other things than an AnnData: {listing(others)}" if others else None


FORMAT = Format(
    name="stores",
    title="AnnData",
    recognises=recognises,
    read=read,
    writers=(
        Writer(suffix=".h5ad", save=partial(_save, as_zarr=False), foreign_content=_foreign_file),
        Writer(
            suffix=".zarr",
            save=partial(_save, as_zarr=True),
            is_folder=True,
            foreign_content=_foreign_files,
        ),
    ),
)
