"""Forwards to ``TableInput.of`` and ``DistanceInput.of``, until the last importers have moved."""

from typing import Any

from ordinate.distances.pipeline import DistanceInput, require_independent
from ordinate.preprocessing.pipeline import TableInput

__all__ = ["complete_distances", "complete_table", "require_independent"]


def complete_table(data: Any, missing: str, formulas: Any, **options: Any) -> TableInput:
    return TableInput.of(data, formulas=formulas, missing=missing, **options)


def complete_distances(
    data: Any, distance: Any, missing: str, formulas: Any, design: Any = (), **options: Any
) -> DistanceInput:
    return DistanceInput.of(
        data, distance, formulas=formulas, missing=missing, metadata=design, **options
    )
