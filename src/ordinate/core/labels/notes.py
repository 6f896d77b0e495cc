"""``exp.metadata``: the user's own notes on a study, which no analysis or report reads."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ordinate._base.messages import listing, warn

KEY = "ordinate_metadata"


def live(adata: AnnData) -> dict[str, Any]:
    """The dict itself, which is made on first use."""
    if KEY not in adata.uns or adata.is_view:  # assigning makes a view an AnnData of its own
        adata.uns[KEY] = adata.uns.get(KEY, {})
    return adata.uns[KEY]


def assign(adata: AnnData, notes: Mapping[str, Any]) -> None:
    """Replace the notes by a copy of these."""
    if not isinstance(notes, Mapping):
        raise ValueError(
            f"exp.metadata is a dict, not a {type(notes).__name__}. A table about the samples "
            "belongs in exp.samples."
        )
    adata.uns[KEY] = deepcopy(dict(notes))


def carry(child: AnnData, parents: Mapping[str, AnnData]) -> None:
    """Copy the parents' notes. Where they disagree, each value goes under its parent's name."""
    given: dict[str, dict[str, Any]] = {}
    for name, parent in parents.items():
        for key, value in parent.uns.get(KEY, {}).items():
            given.setdefault(key, {})[name] = value
    notes, disputed = {}, []
    for key, values in given.items():
        first, *others = values.values()
        agree = all(_are_equal(first, other) for other in others)
        notes[key] = first if agree else values
        disputed += [key] * (not agree)
    if disputed:
        warn(
            f"The experiments' .metadata disagree in {listing(disputed)}. Each of these is now a "
            "dict of the values, by experiment."
        )
    if notes:
        assign(child, notes)


def _are_equal(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, Mapping):
        return one.keys() == other.keys() and all(_are_equal(one[it], other[it]) for it in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_are_equal, one, other))
    if isinstance(one, pd.DataFrame | pd.Series | pd.Index):
        return one.equals(other)
    return np.array_equal(one, other, equal_nan=np.asarray(one).dtype.kind == "f")
