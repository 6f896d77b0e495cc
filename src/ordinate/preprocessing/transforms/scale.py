"""Transforms that put the features on a common scale."""

from __future__ import annotations

from typing import Any

import numpy as np

from ordinate._base.messages import listing
from ordinate._base.typing import Array, Block
from ordinate.core.arguments import Selector
from ordinate.core.labels.ids import choose
from ordinate.numerics.tables.blocks import (
    is_sparse,
    reciprocal,
    reduce_rows,
    scale_columns,
    to_dense,
)
from ordinate.numerics.tables.statistics import column_extremes, summarise_columns
from ordinate.preprocessing.checks import Table

# A spread below this share of the mean is rounding error, which scaling would blow up.
_ROUNDING = 64 * np.finfo(np.float64).eps


def shift_and_scale(block: Block, origins: Array, factors: Array) -> Block:
    if is_sparse(block) and not origins.any():
        return scale_columns(block, factors)
    shifted = to_dense(block) - origins
    return np.multiply(shifted, factors, out=shifted)


def fit_max(table: Table) -> dict[str, Any]:
    return {"factors": reciprocal(column_extremes(table.values, np.fmax))}


def fit_range(table: Table) -> dict[str, Any]:
    lowest, highest = (column_extremes(table.values, end) for end in (np.fmin, np.fmax))
    return {"origins": lowest, "factors": reciprocal(highest - lowest)}


def fit_standardize(table: Table) -> dict[str, Any]:
    summary = summarise_columns(table.values)
    spread = np.sqrt(summary.variance)
    varies = spread > _ROUNDING * np.abs(summary.mean)
    return {"origins": summary.mean, "factors": reciprocal(np.where(varies, spread, 0))}


def fit_pareto(table: Table) -> dict[str, Any]:
    standard = fit_standardize(table)
    return {**standard, "factors": np.sqrt(standard["factors"])}


def fit_negate(table: Table, features: Selector = slice(None)) -> dict[str, Any]:
    signs = np.ones(len(table.feature_ids))
    signs[choose(features, table.feature_ids, "feature")] = -1
    return {"factors": signs}


def fill_undetected(block: Block, fillers: Array, fills_missing: float = 0) -> Array:
    """Results stored in format 1 lack ``fills_missing``: they filled only zeros."""
    values = to_dense(block)
    return np.where(values > 0 if fills_missing else values != 0, values, fillers)


def fit_half_minimum(table: Table) -> dict[str, Any]:
    def smallest_positive(block: Block, _: slice) -> Array:
        values = to_dense(block)
        return values.min(axis=0, where=values > 0, initial=np.inf)

    smallest = reduce_rows(smallest_positive, table.values, np.minimum)
    if (undetected := table.feature_ids[np.isinf(smallest)]).size:
        raise ValueError(
            f"'half_minimum' has nothing to halve in features that are never above zero, and the "
            f"table has {undetected.size:,}: {listing(undetected)}. Leave them out with "
            "od.filter(exp, min_samples=1)."
        )
    return {"fillers": smallest / 2, "fills_missing": 1.0}
