"""Running a metric that is written as a plain function of two arrays."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ordinate._base.threads import give_up_if_stopped
from ordinate._base.typing import Array, Block
from ordinate.numerics.pairwise.engine import Strip
from ordinate.numerics.tables.blocks import to_dense

# Pairs x features in one call, so that a function may broadcast its arrays against each other.
_MOST_AT_ONCE = 2**22
_ROUNDING = 1e-12  # as in 1 - cos(0), which may come out below zero


def strips(between: Callable[[Array, Array], Array], table: Block, name: str) -> Strip:
    """The values of ``between``, with NaN for any that is no distance."""
    side = max(math.isqrt(_MOST_AT_ONCE // max(table.shape[1], 1)), 1)

    def pieces(start: int, stop: int) -> list[Block]:
        return [table[first : min(first + side, stop)] for first in range(start, stop, side)]

    def call(first: Block, second: Block) -> Array:
        # Copies, which the function may edit in place.
        values = np.asarray(between(to_dense(first).copy(), to_dense(second).copy()), np.float64)
        if values.shape != (expected := (first.shape[0], second.shape[0])):
            raise ValueError(
                f"The metric {name!r} must give a value for each pair of rows: an array of shape "
                f"{expected}, not {values.shape}."
            )
        return np.where(np.isfinite(values) & (values > -_ROUNDING), values.clip(0), np.nan)

    def tile(first: Block, second: Block) -> Array:
        give_up_if_stopped()
        values = call(first, second)
        alone, slack = call(second[-1:], first[:1]), 1e-6 * np.nan_to_num(values).max() + 1e-7
        if abs(alone[0, 0] - values[0, -1]) > slack:
            raise ValueError(
                f"The metric {name!r} gives two samples another value by themselves, or in the "
                "other order. Make it symmetric, and work out whatever needs all the samples in a "
                "transform."
            )
        return values

    def strip(rows: slice, start: int) -> Array:
        others = pieces(start, table.shape[0])
        return np.block(
            [[tile(own, other) for other in others] for own in pieces(rows.start, rows.stop)]
        )

    return strip
