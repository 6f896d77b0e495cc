"""Which sample columns the parts share, and how each part's copy of one is kept current."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from ordinate._base.messages import listing, warn


def agree(one: pd.Series, other: pd.Series) -> bool:
    """Whether two columns of the same rows hold the same values, in whatever types."""
    if one.dtype == other.dtype and one.array.equals(other.array):
        return True
    if not np.array_equal(missing := one.isna().to_numpy(), other.isna()):
        return False
    return bool(np.array_equal(*(it.to_numpy(object)[~missing] for it in (one, other))))


def share_agreed(shared: pd.DataFrame, frames: Mapping[str, pd.DataFrame]) -> None:
    """Add the parts' columns to the shared ones, except those that they disagree on."""
    disputed = []
    for name in dict.fromkeys(name for frame in frames.values() for name in frame):
        first, *others = (it[name] for it in (shared, *frames.values()) if name in it)
        if not all(agree(first, other) for other in others):
            disputed.append(name)
        elif name not in shared:
            shared[name] = first.copy()
    if disputed:
        warn(
            f"The sample columns {listing(disputed)} differ between the parts, or from the shared "
            "metadata. Each part keeps its own values."
        )


def own_columns(frame: pd.DataFrame, shared: pd.DataFrame) -> list[Hashable]:
    """Those of a part that the shared metadata lacks, or has other values for."""
    return [it for it in frame if it not in shared or not agree(frame[it], shared[it])]


def changed_columns(then: pd.DataFrame, now: pd.DataFrame) -> list[Hashable]:
    """Those that were added, edited, retyped or removed."""
    changed = [name for name in then if name not in now]
    return changed + [it for it in now if it not in then or not _is_same(then[it], now[it])]


def pass_on(
    then: pd.DataFrame,
    now: pd.DataFrame,
    changed: list[Hashable],
    frames: Mapping[str, pd.DataFrame],
) -> list[str]:
    """Repeat changes of the shared metadata in the parts. Return what had values of its own."""
    kept = []
    for part, frame in frames.items():
        for name in changed:
            old, new = (it[name].reindex(frame.index) if name in it else None for it in (then, now))
            if name in frame and not any(
                agree(frame[name], it) for it in (old, new) if it is not None
            ):
                kept.append(f"{name!r} of {part!r}")
            elif new is not None:
                frame[name] = new.copy()
            elif name in frame:
                del frame[name]
    return kept


def _is_same(then: pd.Series, now: pd.Series) -> bool:
    """The order of the categories counts, since a design depends on it."""
    if then.dtype != now.dtype or not then.array.equals(now.array):
        return False
    return then.dtype != "category" or then.cat.categories.equals(now.cat.categories)
