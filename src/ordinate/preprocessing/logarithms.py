"""Transforms that take logarithms, and so must do something about zeros."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ordinate.core.messages import counted, listing
from ordinate.numerics.blocks import Array, Block, map_values, scale_rows, to_dense
from ordinate.numerics.summaries import block_totals, find_cells
from ordinate.numerics.weighted import reciprocal
from ordinate.preprocessing.checks import Labelled, check_positive
from ordinate.preprocessing.definition import composition, non_negative

_LARGEST_FOR_PROPORTIONS = 0.1


def logarithm(log: np.ufunc) -> Callable[..., Block]:
    """The transform by ``np.log``, ``np.log2`` or ``np.log10``."""
    natural_log_of_base = np.log(2) / log(2)

    def apply(block: Block, pseudocount: float = 0) -> Block:
        if pseudocount == 1:
            return map_values(lambda values: np.log1p(values) / natural_log_of_base, block)
        return log(to_dense(block) + pseudocount)

    return apply


def asinh(block: Block, cofactor: float = 1) -> Block:
    check_positive("cofactor", cofactor)
    return map_values(lambda values: np.arcsinh(values / cofactor), block)


def clr(block: Block, pseudocount: float = 0) -> Array:
    logs = to_dense(block) + pseudocount
    np.log(logs, out=logs)
    return np.subtract(logs, logs.mean(axis=1, keepdims=True), out=logs)


def robust_clr(block: Block) -> Block:
    """The centred log-ratio among each sample's positive values. Zeros stay zero."""

    def log_of_positive(values: Array) -> Array:
        return np.log(values, out=np.zeros_like(values), where=values > 0)

    n_positive = block_totals(map_values(np.sign, block))
    mean_logs = block_totals(map_values(log_of_positive, block)) / n_positive
    return map_values(log_of_positive, scale_rows(block, np.exp(-mean_logs)))


def log_normalize(block: Block, target: float) -> Block:
    scaled = scale_rows(block, target * reciprocal(block_totals(block)))
    return map_values(lambda values: np.log1p(values, out=values), scaled)


def fit_target(table: Labelled, target: float | None = None) -> dict[str, Any]:
    if target is None:
        return {"target": np.median(table.screening.row_totals)}
    check_positive("target", target)
    return {"target": target}


def check_zeros(table: Labelled, name: str, options: dict[str, Any]) -> None:
    non_negative(table, name, options)
    if options.get("pseudocount", 0) != 0:
        return check_positive("pseudocount", options["pseudocount"])
    nonzero = find_cells(table.values, lambda values: values != 0)[1]
    if n_zeros := int((len(table.sample_ids) - nonzero).sum()):
        features = listing(table.feature_ids[nonzero < len(table.sample_ids)])
        other = "'rclr'" if name == "clr" else "'half_minimum' first"
        raise ValueError(
            f"{name!r} cannot take the logarithm of the table's {counted(n_zeros, 'zero')}, in "
            f"{features}. Use {other}, or a pseudocount: ({name!r}, {{'pseudocount': 1}})."
        )
    return None


def check_clr(table: Labelled, name: str, options: dict[str, Any]) -> None:
    composition(table, name, options)
    check_zeros(table, name, options)
    pseudocount = options.get("pseudocount", 0)
    if pseudocount > _LARGEST_FOR_PROPORTIONS and _holds_proportions(table):
        raise ValueError(
            f"A pseudocount of {pseudocount} would swamp these values, which are proportions. Use "
            "the counts, a pseudocount below the smallest proportion, or 'rclr'."
        )


def _holds_proportions(table: Labelled) -> bool:
    if table.values.dtype.kind != "f" or table.screening.highest > 1:
        return False
    return bool(find_cells(table.values, lambda values: values % 1 != 0)[0].any())
