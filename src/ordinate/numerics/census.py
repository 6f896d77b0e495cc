"""All that a report says about a table's values, from one pass over it."""

from __future__ import annotations

import hashlib
from typing import Any, NamedTuple

import numpy as np

from ordinate.numerics.blocks import Array, Block, Matrix, map_rows, map_values, stored_values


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

    def of_block(block: Block, _: slice) -> tuple[Array, Array, list[Any]]:
        block = map_values(lambda values: values.astype(np.float64) + 0.0, block)  # -0 becomes 0
        values, cells = stored_values(block), block.shape[0] * block.shape[1]
        gaps, zeros = ~np.isfinite(values), cells - np.count_nonzero(values)
        values[np.isnan(values)] = np.nan  # one of its many bit patterns
        hashes = map_values(_scrambled, block) @ (column_keys | np.uint64(1))
        present = values[~gaps] if gaps.any() else values
        ends = [present.min(initial=0 if zeros else np.inf)]
        ends += [present.max(initial=0 if zeros else -np.inf)]
        counts = [zeros, np.count_nonzero(gaps), np.array_equal(present, np.rint(present))]
        values[gaps] = 0
        return np.asarray(block.sum(axis=1)).ravel(), hashes, [*counts, *ends]

    totals, hashes, facts = zip(*map_rows(of_block, table), strict=True)
    zeros, gaps, whole, smallest, largest = np.array(facts).T
    digest = hashlib.sha256(np.sort(np.concatenate(hashes) ^ row_keys).astype("<u8").tobytes())
    return Census(
        np.concatenate(totals),
        *(int(zeros.sum()), int(gaps.sum()), smallest.min(), largest.max(), bool(whole.all())),
        digest.hexdigest()[:16],
    )


def _scrambled(values: Array) -> Array:
    """Each value's bits, mixed so that sums of them do not cancel. Zero stays zero."""
    bits = values.view(np.uint64)
    mixed = bits ^ (bits >> np.uint64(32))
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    return mixed
