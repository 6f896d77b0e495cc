"""Writing an experiment in the format that its path names."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from ordinate.core.experiment import OrdinationExperiment
from ordinate.io import atomic, exporting, stored


def write(experiment: OrdinationExperiment, path: str | PathLike[str]) -> None:
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".h5ad", ".zarr", ".xlsx"):
        if suffix and not path.is_dir():
            raise ValueError(
                f"Cannot write {path.name!r}. End the name with .h5ad, .zarr or .xlsx, or give a "
                "folder for CSV files."
            )
        with atomic.filling(path) as folder:
            exporting.write_folder(experiment, folder)
        return
    _check_replaceable(path, is_store=suffix == ".zarr")
    with atomic.replacing(path) as draft:
        if suffix == ".xlsx":
            exporting.write_workbook(experiment, draft)
        else:
            stored.save(experiment.adata, draft, as_zarr=suffix == ".zarr")


def _check_replaceable(path: Path, is_store: bool) -> None:
    if path.is_file() and is_store:
        raise ValueError(f"{path} is a file, and a .zarr is a folder. Choose another path.")
    if path.is_dir() and not (is_store and (stored.is_zarr(path) or not any(path.iterdir()))):
        raise ValueError(f"{path} is a folder that holds other things. Choose another path.")
