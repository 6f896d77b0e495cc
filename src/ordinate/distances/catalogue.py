"""The named metrics. To add one, add an entry to ``METRICS``."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ordinate.numerics import pairwise
from ordinate.numerics.blocks import Block


@dataclass(frozen=True)
class Metric:
    measure: Callable[[Block], pairwise.Strip]
    transform: str | None = None


METRICS: dict[str, Metric] = {
    "bray": Metric(pairwise.measure("braycurtis")),
    "euclidean": Metric(pairwise.measure("euclidean")),
    "manhattan": Metric(pairwise.measure("cityblock")),
    "jaccard": Metric(pairwise.measure("jaccard")),
    "hellinger": Metric(pairwise.measure("euclidean"), "hellinger"),
}
