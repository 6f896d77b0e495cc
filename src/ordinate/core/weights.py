"""Checking the weights that a method is given."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ordinate._base.messages import counted, listing
from ordinate._base.typing import Array
from ordinate.core.metadata import column_or_values


def resolve_weights(given: Any, metadata: pd.DataFrame, kind: str, option: str) -> Array | None:
    """One valid weight for each row of the metadata, from a Series, an array or a column's name."""
    if given is None:
        return None
    values = column_or_values(metadata, given, kind, option)
    if values.dtype.kind not in "biuf":
        raise ValueError(
            f"{option}= must be numbers. To give groups equal weight, use od.weighting."
        )
    weights = values.to_numpy(np.float64, na_value=np.nan, copy=True)
    for wrong, problem in (
        (~np.isfinite(weights), "missing or infinite"),
        (weights < 0, "negative"),
    ):
        if wrong.any():
            raise ValueError(
                f"{option}= is {problem} for {counted(int(wrong.sum()), kind)}: "
                f"{listing(metadata.index[wrong])}. Weights must be zero or more."
            )
    if not weights.any():
        raise ValueError(f"{option}= is zero for every {kind}. Some must be positive.")
    return weights


def columns_behind(weights: Any) -> list[str]:
    """The columns that sample weights came from. Having shaped a fit, they cannot test it."""
    if isinstance(weights, str):
        return [weights]
    return list(weights.attrs.get("columns", [])) if isinstance(weights, pd.Series) else []
