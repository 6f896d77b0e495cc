"""Running a transform that is written as plain functions of arrays, and holding it to the rules."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ordinate._base.typing import Array, Block, Matrix
from ordinate.numerics.tables.blocks import rewrite_in_blocks, to_dense
from ordinate.preprocessing.checks import Table, refuse_cells
from ordinate.preprocessing.transforms.record import Transform


def fit(fitter: Callable[[Array], Mapping[str, Any]], table: Table, name: str) -> dict[str, Any]:
    """What ``fitter`` finds in the table, in a form that a result can keep."""
    parts = fitter(_own_copy(table.values))

    def can_be_kept(part: Any) -> bool:
        if isinstance(part, pd.Index):
            return all(isinstance(label, str | int | float) for label in part.tolist())
        is_by_feature = np.shape(part)[-1:] in ((), (len(table.feature_ids),))
        return is_by_feature and np.ndim(part) <= 2 and np.asarray(part).dtype.kind in "biuf"

    if not isinstance(parts, Mapping) or not all(map(can_be_kept, parts.values())):
        raise ValueError(
            f"The fit= of the transform {name!r} must return a dict, whose values are each a "
            "number or one number for each feature, rows of those, or a pandas Index of labels."
        )
    return {key: it if isinstance(it, pd.Index) else np.array(it)[()] for key, it in parts.items()}


def apply(
    function: Callable[..., Block], table: Table, record: Transform, metadata: dict[str, Any]
) -> Table:
    """The table after ``function``, which is the record's with its arguments.

    ``metadata`` are its further arguments, which have a row for each sample.
    """
    who = f"The transform {record.name!r}"

    def checked(block: Block) -> Array:
        values = call(partial(function, **metadata), block, who)
        alone = partial(function, **{key: it.iloc[-1:] for key, it in metadata.items()})
        if len(values) > 1 and not agree(call(alone, block[-1:], who), values[-1:]):
            raise ValueError(
                f"{who} treats a sample differently by itself than among others, so it cannot be "
                "repeated on new samples. Work out whatever needs all the samples in its fit=."
            )
        return values

    values = (
        checked(to_dense(table.values)) if metadata else rewrite_in_blocks(checked, table.values)
    )
    n_kept = table.stats.n_missing if record.missing == "kept" else 0
    return with_finite_values(table._replace(values=values), n_kept, who)


def call(function: Callable[[Array], Any], given: Matrix, who: str) -> Array:
    """What a function makes of its own copy of some values, which must be of the same shape."""
    values = to_dense(function(_own_copy(given)))
    if values.shape != given.shape:
        raise ValueError(f"{who} turned an array of shape {given.shape} into {values.shape}.")
    return values


def with_finite_values(result: Table, n_missing: int, who: str) -> Table:
    """The result, unless it has infinite values or more than ``n_missing`` missing ones."""
    if result.stats.n_infinite or result.stats.n_missing > n_missing:
        remedy = f"{who} gave them, so it is not defined for this table."
        refuse_cells(result, lambda it: ~np.isfinite(it), "missing or infinite value", remedy)
    return result


def _own_copy(values: Matrix) -> Array:
    """An array that a function may edit in place."""
    dense = to_dense(values)
    return dense.copy() if dense is values or dense.base is not None else dense


def agree(first: Array, second: Array) -> bool:
    rounding = 1e-6 * np.abs(second[np.isfinite(second)]).max(initial=1e-6)
    return np.allclose(first, second, rtol=0, atol=rounding, equal_nan=True)
