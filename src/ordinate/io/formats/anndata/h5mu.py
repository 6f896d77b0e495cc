"""MuData's .h5mu files, ours and others'. Each part lies in ``mod`` as it would in an .h5ad."""

from __future__ import annotations

from importlib.metadata import version
from pathlib import Path
from typing import Any

import anndata
import h5py
from anndata import AnnData

from ordinate._base.messages import check_choice
from ordinate.core.multi import layout
from ordinate.core.multi.container import MultiExperiment
from ordinate.io import hdf5
from ordinate.io.format import Content, Format, Parts
from ordinate.io.formats.anndata import store
from ordinate.io.input_file import InputFile
from ordinate.io.write import Writer

_SLOTS = {"obs", "var", "uns", "obsmap", "varmap", *layout.ALIGNED}
_VERSION = "0.1.0"  # of MuData's layout


def recognises(source: InputFile) -> bool:
    return {"mod", "obs", "var"} <= hdf5.top_names(source)


def read(source: InputFile) -> Parts:
    lazy, chosen = store.is_to_be_lazy(source), source.option("part")
    with h5py.File(source.path) as file:
        groups = file["mod"]
        names = [it for it in groups.attrs.get("mod-order", ()) if it in groups]
        names = list(dict.fromkeys([*map(str, names), *groups]))
        check_choice("part", chosen, (*names, None))
        names = names if chosen is None else [chosen]
        if nested := [name for name in names if "mod" in groups[name]]:
            raise ValueError(f"Its part {nested[0]!r} has parts of its own. Pass another as part=.")
        if not lazy:
            store.check_fits([groups[name] for name in names], source.path)
        parts = {name: store.load_group(groups[name], source.path, lazy=lazy) for name in names}
        slots = {key: anndata.io.read_elem(file[key]) for key in _SLOTS.intersection(file)}
    if chosen is None:
        shared = layout.from_mudata(slots, parts)
    else:
        shared = AnnData(obs=layout.shared_columns(slots["obs"], parts), uns=slots.get("uns"))
    contents = {name: Content(store.restored(it), "samples") for name, it in parts.items()}
    return Parts(contents, store.restored(shared))


def _save(multi: MultiExperiment, path: Path) -> None:
    """mudata's own writer changes what it is given, and fails on names that HDF5 cannot hold."""
    shared, parts = multi._pieces()
    creator = f"creator=ordinate;creator-version={version('ordinate')}"
    with hdf5.created(path, f"MuData (format-version={_VERSION};{creator})".encode()) as file:
        file.attrs.update({"encoding-type": "MuData", "encoding-version": _VERSION, "axis": 0})
        top: dict[str, Any] = layout.mudata_slots(store.plain(shared), parts)
        store.write_slots(file, top)
        groups = file.create_group("mod")
        groups.attrs["mod-order"] = list(parts)
        for name, part in parts.items():
            store.write_group(groups.create_group(name), store.plain(part))


def _foreign_file(path: Path) -> str | None:
    """One that is damaged or in use counts as a MuData."""
    try:
        with h5py.File(path) as file:
            is_mudata = "mod" in file and set(file) <= _SLOTS | {"mod"}
    except OSError:
        is_mudata = h5py.is_hdf5(path)
    return None if is_mudata else "a file that holds other things than a MuData"


FORMAT = Format(
    name="h5mu",
    title="MuData",
    recognises=recognises,
    read=read,
    writers=(Writer(suffix=".h5mu", save=_save, foreign_content=_foreign_file, has_parts=True),),
)
