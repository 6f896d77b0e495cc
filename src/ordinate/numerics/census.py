"""All that a report says about a table's values, from one pass over it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ordinate.numerics.blocks import Array, Block, Matrix, map_rows, map_values, stored_values
from ordinate.numerics.hashing import RowHasher, digest


class Census(NamedTuple):
    """Values that are not finite count as gaps, and are otherwise left out."""

    totals: Array  # of each row
    zeros: int
    gaps: int
    smallest: float
    largest: float
    is_whole: bool
    fingerprint: str

    @property
    def holds_counts(self) -> bool:
        return self.is_whole and self.smallest >= 0


def take_census(table: Matrix, row_keys: Array, column_keys: Array) -> Census:
    """The keys are a uint64 for each id.

    The fingerprint depends on the values and their ids, but not on their order, type or storage.
    """
    hasher = RowHasher(column_keys, table.shape[0])

    def of_block(block: Block, _: slice) -> tuple[Array, Array, list[Any]]:
        hashes = hasher(block)
        block = map_values(lambda values: values.astype(np.float64) + 0.0, block)  # -0 becomes 0
        values, cells = stored_values(block), block.shape[0] * block.shape[1]
        gaps, zeros = ~np.isfinite(values), cells - np.count_nonzero(values)
        present = values[~gaps] if gaps.any() else values
        ends = [present.min(initial=0 if zeros else np.inf)]
        ends += [present.max(initial=0 if zeros else -np.inf)]
        counts = [zeros, np.count_nonzero(gaps), np.array_equal(present, np.rint(present))]
        values[gaps] = 0
        return np.asarray(block.sum(axis=1)).ravel(), hashes, [*counts, *ends]

    totals, hashes, facts = zip(*map_rows(of_block, table), strict=True)
    zeros, gaps, whole, smallest, largest = np.array(facts).T
    return Census(
        np.concatenate(totals),
        *(int(zeros.sum()), int(gaps.sum()), smallest.min(), largest.max(), bool(whole.all())),
        digest(np.concatenate(hashes), row_keys),
    )
