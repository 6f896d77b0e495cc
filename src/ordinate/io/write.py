"""Writing an experiment in the format that its path names."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from ordinate._base.messages import listing
from ordinate.core.experiment import OrdinationExperiment
from ordinate.io import atomic, export
from ordinate.io.anndata import store, zarr_folder


def write(
    experiment: OrdinationExperiment, path: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """``overwrite`` gives up a single file, whatever it holds."""
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".h5ad", ".zarr", ".xlsx"):
        if suffix and not path.is_dir():
            raise ValueError(
                f"Cannot write {path.name!r}. End the name with .h5ad, .zarr or .xlsx, or give a "
                "folder for CSV files."
            )
        with atomic.filling(path) as folder:
            export.write_folder(experiment, folder)
        return
    if path.exists() and path.is_dir() != (suffix == ".zarr"):
        found, needed = ("folder", "file") if path.is_dir() else ("file", "folder")
        raise ValueError(f"{path} is a {found}, and a {suffix} is a {needed}. Choose another path.")

    def check(old: Path) -> None:
        if (content := _foreign_content(old, suffix)) and not (overwrite and old.is_file()):
            raise ValueError(f"{path} is {content}. Choose another path, or delete it first.")

    with atomic.replacing(path, check) as draft:
        if suffix == ".xlsx":
            export.write_workbook(experiment, draft)
        else:
            store.save(experiment.adata, draft, as_zarr=suffix == ".zarr")


def _foreign_content(path: Path, suffix: str) -> str | None:
    """What would be lost with the file or store, unless it is of a kind that is replaced."""
    if suffix == ".zarr":
        others = zarr_folder.foreign_files(path)
        return f"a folder with other things than an AnnData: {listing(others)}" if others else None
    if suffix == ".h5ad":
        return None if store.is_h5ad(path) else "a file that holds other things than an AnnData"
    if export.is_own_workbook(path):
        return None
    return "a workbook that Ordinate did not write, or that was saved by another program since"
