"""Whether the history accounts for an experiment's data, or something was edited by hand.

Reading seals the data with a checksum of each part. A recorded step passes a whole seal on.
"""

from __future__ import annotations

import zlib
from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ordinate._base.typing import Matrix
from ordinate.core.storage.state import edit_state, read_state
from ordinate.numerics.tables.blocks import is_lazy, stored_values

if TYPE_CHECKING:
    from ordinate.core.experiment import OrdinationExperiment

# Larger parts are sampled evenly, so that a seal adds little to a read or a subset.
_MOST_VALUES, _MOST_ROWS = 250_000, 10_000


def seal(experiment: OrdinationExperiment) -> None:
    """Note the data, and the names of the ordinations, as they have been read."""
    with edit_state(experiment.adata) as state:
        state.loaded = {"ordinations": list(experiment.ordinations), "seal": _seal(experiment)}


def seal_assay(experiment: OrdinationExperiment, name: str) -> None:
    """Add an assay that a recorded step has made."""
    with edit_state(experiment.adata) as state:
        if parts := state.loaded.get("seal"):
            others = [part for part in parts if part.partition(" ")[2] != f"the assay {name!r}"]
            state.loaded["seal"] = [*others, _of_assay(name, experiment.assays[name])]


def pass_on(parent: OrdinationExperiment, child: OrdinationExperiment) -> None:
    """Seal what a recorded step has made, unless it was made from edited data."""
    loaded = read_state(parent.adata).loaded
    with edit_state(child.adata) as state:
        is_whole = "seal" in loaded and not edited_parts(parent)
        state.loaded = {"ordinations": loaded.get("ordinations", [])}
        state.loaded |= {"seal": _seal(child)} if is_whole else {}


def edited_parts(experiment: OrdinationExperiment) -> list[str]:
    """What was added, changed or removed by hand, such as ``the sample column 'diet'``."""
    if (then := read_state(experiment.adata).loaded.get("seal")) is None:
        return ["the data"]
    now = set(_seal(experiment))
    # A sample column that is merely gone does no harm: a replay has one more than it needs.
    lost = {it for it in set(then) - now if not it.partition(" ")[2].startswith("the sample col")}
    parts = sorted({part.partition(" ")[2] for part in lost | (now - set(then))})
    return ["the sample ids"] if "the sample ids" in parts else parts


def column_part(kind: str, name: Hashable) -> str:
    """What ``edited_parts`` calls a column."""
    return f"the {kind} column {name!r}"


def _seal(experiment: OrdinationExperiment) -> list[str]:
    """Each part as its checksum, a space and its name."""
    parts = []
    for kind, frame in (("sample", experiment.samples), ("feature", experiment.features)):
        rows = frame.iloc[:: len(frame) // _MOST_ROWS + 1]
        parts.append(f"{_of_labels(rows.index)}+{len(frame)} the {kind} ids")
        parts += [f"{_of_labels(it)} {column_part(kind, name)}" for name, it in rows.items()]
    parts += [f"0 the distances {name!r}" for name in experiment.distances]
    return parts + [_of_assay(name, table) for name, table in experiment.assays.items()]


def _of_labels(values: pd.Index | pd.Series) -> int:
    """The type counts too: numbers that became categories are now groups."""
    array = values.to_numpy()
    content = repr(array.tolist()).encode() if array.dtype.kind == "O" else array.tobytes()
    return zlib.crc32(str(values.dtype).encode() + content)


def _of_assay(name: str, table: Matrix) -> str:
    if is_lazy(table):
        return f"{zlib.crc32(table.name.encode())} the assay {name!r}"
    values = np.asarray(stored_values(table))
    sample = values.flat[:: values.size // _MOST_VALUES + 1]
    return f"{zlib.crc32(sample.tobytes())} the assay {name!r}"
