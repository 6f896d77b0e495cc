"""The named transforms. To add one, add an entry to ``TRANSFORMS``."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ordinate.core.ids import choose
from ordinate.numerics.blocks import Array, Block, map_values, scale_columns, scale_rows
from ordinate.numerics.summaries import column_extremes, row_totals
from ordinate.preprocessing.checks import Labelled, require_no_empty_samples, require_non_negative

Check = Callable[[Labelled, str, dict[str, Any]], None]


@dataclass(frozen=True)
class Transform:
    """``apply`` treats each row of a float64 block by itself, so that it serves new samples too.

    Whatever depends on all the samples comes from ``fit``, which is given the table and the user's
    options and returns the keyword arguments of ``apply``: numbers, or one for each feature.
    Without ``fit``, the user's options go to ``apply``.
    """

    apply: Callable[..., Block]
    fit: Callable[..., dict[str, Any]] | None = None
    check: Check = lambda table, name, options: None


def _non_negative(table: Labelled, name: str, options: dict[str, Any]) -> None:
    require_non_negative(table, f"The transform {name!r}")


def _composition(table: Labelled, name: str, options: dict[str, Any]) -> None:
    _non_negative(table, name, options)
    require_no_empty_samples(table, f"The transform {name!r}")


def _reciprocal(values: Array) -> Array:
    return np.divide(1.0, values, out=np.zeros_like(values), where=values != 0)


def _total(block: Block) -> Block:
    return scale_rows(block, _reciprocal(row_totals(block)))


def _fit_maximum(table: Labelled) -> dict[str, Any]:
    return {"factors": _reciprocal(column_extremes(table.values, np.fmax))}


def _fit_negate(table: Labelled, features: Any = slice(None)) -> dict[str, Any]:
    signs = np.ones(len(table.feature_ids))
    signs[choose(features, table.feature_ids, "feature")] = -1
    return {"factors": signs}


TRANSFORMS: dict[str, Transform] = {
    "sqrt": Transform(partial(map_values, np.sqrt), check=_non_negative),
    "log1p": Transform(partial(map_values, np.log1p), check=_non_negative),
    "total": Transform(_total, check=_composition),
    "hellinger": Transform(lambda block: map_values(np.sqrt, _total(block)), check=_composition),
    "wisconsin": Transform(
        lambda block, factors: _total(scale_columns(block, factors)), _fit_maximum, _composition
    ),
    "negate": Transform(scale_columns, _fit_negate),
}
