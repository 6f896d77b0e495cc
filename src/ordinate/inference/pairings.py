"""Matching the samples of things that a test compares."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate.core.ids import locate
from ordinate.core.messages import check_choice, counted
from ordinate.inference.schemes import Sampling, Scheme
from ordinate.numerics.blocks import Array

_REMEDY = "Pass join='inner' to compare the samples that they have in common."


def has_ids(data: Any) -> bool:
    """Whether ``data`` labels its samples. Only what does not is matched by position."""
    return not (isinstance(data, np.ndarray) or sparse.issparse(data))


def matched(
    sides: Mapping[str, pd.DataFrame], labelled: Mapping[str, bool], join: str
) -> tuple[pd.DataFrame, dict[str, Array]]:
    """The pooled metadata of the samples to compare, and their positions on each side.

    ``sides`` holds the sample metadata of each argument by its name.
    """
    check_choice("join", join, ("strict", "inner"))
    lead = next((name for name in sides if labelled[name]), next(iter(sides)))
    ids = common = sides[lead].index
    own = {name: frame.index if labelled[name] else ids for name, frame in sides.items()}
    for name, frame in sides.items():
        if len(own[name]) != len(frame):
            raise ValueError(
                f"{name} has no ids, so it is matched by position, but it has "
                f"{counted(len(frame), 'sample')} and {lead} has {len(ids):,}."
            )
        if join == "inner":
            common = common[common.isin(own[name])]
        else:
            locate(own[name], ids, "sample", lead, _REMEDY)
    rows = {name: locate(common, own[name], "sample", name, _REMEDY) for name in sides}
    if len(common) < 3:
        raise ValueError(f"A test needs at least 3 samples in common, not {len(common)}.")
    samples = sides[lead].iloc[rows[lead]]
    for name, frame in sides.items():
        if more := [it for it in frame.columns.tolist() if it not in samples.columns]:
            samples = samples.join(frame[more].iloc[rows[name]].set_axis(common))
    return samples, rows


def samples_fact(samples: pd.DataFrame, sides: Mapping[str, pd.DataFrame]) -> str:
    """``18``, or ``18 in common (a has 20)``."""
    more = [f"{name} has {len(it):,}" for name, it in sides.items() if len(it) > len(samples)]
    return f"{len(samples):,}" + (f" in common ({', '.join(more)})" if more else "")


def joint_scheme(sampling: Sampling, a: Array, b: Array) -> Scheme:
    """Whole units if either side is constant within them. Each has a row for each sample."""
    if not sampling.codes:
        return sampling.scheme("b", b)
    # A single column keeps a side from being taken for a term with many degrees of freedom.
    kinds = {
        name: np.unique(it, axis=0, return_inverse=True)[1] for name, it in (("a", a), ("b", b))
    }
    between = {name: it for name, it in kinds.items() if sampling.is_between_units(it)}
    return [sampling.scheme(name, it) for name, it in (between or kinds).items()][-1]
