"""Step-across: distances along the shortest path through other samples (Bradfield and Kenkel)."""

from __future__ import annotations

import numpy as np

from ordinate._base.messages import listing
from ordinate._base.typing import Array
from ordinate.numerics.pairwise import engine, metrics
from ordinate.numerics.tables.blocks import map_values
from ordinate.preprocessing.checks import Table

_SLACK = 1e-9


def check(too_long: object) -> bool | float:
    """The option, which is off, on for samples that share nothing, or a limit."""
    if isinstance(too_long, bool) or (isinstance(too_long, int | float) and too_long > 0):
        return too_long
    raise ValueError(f"step_across= must be True, False or a number above zero, not {too_long!r}.")


def among(condensed: Array, table: Table, too_long: bool | float) -> Array:
    """The shortest paths among a table's samples, from their direct distances."""
    from scipy.spatial.distance import squareform

    from ordinate.numerics.pairwise.shortest_paths import shorten

    if too_long is True:
        barred = engine.pdist(_unshared(table), *table.values.shape) == 1
    else:
        barred = condensed >= too_long * (1 - _SLACK)
    paths = squareform(np.where(barred, np.inf, condensed))
    shorten(paths)
    best_linked = np.isfinite(paths).sum(axis=1).argmax()
    _require_paths(paths[:, [best_linked]], table)
    return squareform(paths, checks=False)


def across(direct: Array, paths: Array, stacked: Table, too_long: bool | float) -> Array:
    """The shortest paths from new samples. ``stacked`` holds them, then the fitted ones."""
    if too_long is True:
        barred = engine.cdist(_unshared(stacked), len(direct), *stacked.values.shape) == 1
    else:
        barred = direct >= too_long * (1 - _SLACK)
    first_steps = np.where(barred, np.inf, direct)
    found = np.array([(steps[:, None] + paths).min(axis=0) for steps in first_steps])
    _require_paths(found, stacked)
    return found


def _unshared(table: Table) -> engine.Strip:
    """Sørensen's dissimilarity, which is 1 just if two samples share no feature."""
    presence = map_values(engine.RELATIVE.own, table.values)
    return metrics.bray_curtis(presence, engine.SQUARED)


def _require_paths(paths: Array, table: Table) -> None:
    if (cut_off := table.sample_ids[np.isinf(paths).any(axis=1)]).size:
        raise ValueError(
            f"No chain of steps leads from {listing(cut_off)} to the other samples, so they are "
            "disconnected. Analyse them apart, or leave step_across= out."
        )
