"""Running a transform that is written as plain functions of arrays, and holding it to the rules."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ordinate._base.typing import Array, Block, Matrix
from ordinate.numerics.tables.blocks import rewrite_in_blocks, to_dense
from ordinate.preprocessing.checks import Table, refuse_cells
from ordinate.preprocessing.transforms.record import Transform


def fit(fitter: Callable[[Array], Mapping[str, Any]], table: Table, name: str) -> dict[str, Any]:
    """What ``fitter`` finds in the table, in a form that a result can keep."""
    parts = fitter(_own_copy(table.values))
    shapes = ((), (len(table.feature_ids),))
    if not isinstance(parts, Mapping) or not all(
        np.shape(part) in shapes and np.asarray(part).dtype.kind in "biuf"
        for part in parts.values()
    ):
        raise ValueError(
            f"The fit= of the transform {name!r} must return a dict, whose values are each a "
            "number or one number for each feature."
        )
    return {key: np.array(part)[()] for key, part in parts.items()}


def apply(function: Callable[[Array], Block], table: Table, record: Transform) -> Table:
    """The table after ``function``, which is the record's with its arguments."""
    who = f"The transform {record.name!r}"

    def once(block: Block) -> Array:
        values = to_dense(function(_own_copy(block)))
        if values.shape != block.shape:
            raise ValueError(f"{who} turned an array of shape {block.shape} into {values.shape}.")
        return values

    def checked(block: Block) -> Array:
        values = once(block)
        if len(values) > 1 and not _agree(once(block[-1:]), values[-1:]):
            raise ValueError(
                f"{who} treats a sample differently by itself than among others, so it cannot be "
                "repeated on new samples. Work out whatever needs all the samples in its fit=."
            )
        return values

    result = table._replace(values=rewrite_in_blocks(checked, table.values))
    n_kept = table.stats.n_missing if record.missing == "kept" else 0
    if result.stats.n_infinite or result.stats.n_missing > n_kept:
        remedy = f"{who} gave them, so it is not defined for this table."
        refuse_cells(result, lambda it: ~np.isfinite(it), "missing or infinite value", remedy)
    return result


def _own_copy(values: Matrix) -> Array:
    """An array that a function may edit in place."""
    dense = to_dense(values)
    return dense.copy() if dense is values or dense.base is not None else dense


def _agree(first: Array, second: Array) -> bool:
    rounding = 1e-6 * np.abs(second[np.isfinite(second)]).max(initial=1e-6)
    return np.allclose(first, second, rtol=0, atol=rounding, equal_nan=True)
