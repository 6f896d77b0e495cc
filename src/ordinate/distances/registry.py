"""The named metrics. To add one, add an entry to ``METRICS``."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ordinate._base.messages import listing
from ordinate._base.typing import Array, Block
from ordinate.core.distances import Distances
from ordinate.numerics.pairwise import metrics
from ordinate.numerics.pairwise.engine import SQUARED, Strip
from ordinate.numerics.tables.blocks import map_values
from ordinate.numerics.tables.statistics import summarise_rows
from ordinate.preprocessing.checks import Table, require_no_empty_samples, require_non_negative

# A sample whose values differ by less than this share of their mean is constant.
_CONSTANT = 1e-14


def _any_numbers(table: Table, who: str) -> None:
    pass


def _abundances(table: Table, who: str) -> None:
    require_non_negative(table, who, "For transformed or centred values, use 'euclidean'.")
    require_no_empty_samples(table, who)


def _not_empty(table: Table, who: str) -> None:
    require_no_empty_samples(table._replace(values=map_values(np.abs, table.values)), who)


def _varying(table: Table, who: str) -> None:
    summary = summarise_rows(table.values)
    is_constant = summary.squares <= summary.present * (_CONSTANT * summary.mean) ** 2
    if is_constant.any():
        raise ValueError(
            f"{who} is not defined for samples whose values are all equal: "
            f"{listing(table.sample_ids[is_constant])}. Leave them out, as with exp.subset."
        )


@dataclass(frozen=True)
class Metric:
    """``measure`` compares the rows of the table, once that has passed ``check`` and been through
    ``transform``. What a transform fits is reused for new samples.
    """

    measure: Callable[[Block], Strip]
    transform: str | None = None
    check: Callable[[Table, str], None] = _abundances
    ceiling: float | None = None  # the value for samples that share nothing
    # If it has a form for categories and missing values: see ``metrics.mixed_gower``.
    mixed: Callable[[Array, Array, Array], Strip] | None = None


METRICS: dict[str, Metric] = {
    "bray": Metric(metrics.bray_curtis, ceiling=1),
    "ruzicka": Metric(metrics.jaccard, ceiling=1),
    "kulczynski": Metric(metrics.kulczynski, ceiling=1),
    "sorensen": Metric(partial(metrics.bray_curtis, difference=SQUARED), "presence", ceiling=1),
    "jaccard": Metric(partial(metrics.jaccard, difference=SQUARED), "presence", ceiling=1),
    "horn": Metric(partial(metrics.bray_curtis, difference=SQUARED), "total", ceiling=1),
    "canberra": Metric(metrics.canberra, check=_not_empty, ceiling=1),
    "manhattan": Metric(metrics.manhattan, check=_any_numbers),
    "gower": Metric(metrics.gower, "range", _any_numbers, mixed=metrics.mixed_gower),
    "euclidean": Metric(metrics.euclidean, check=_any_numbers),
    "chord": Metric(metrics.euclidean, "chord", _not_empty, ceiling=2**0.5),
    "hellinger": Metric(metrics.euclidean, "hellinger", ceiling=2**0.5),
    "chi_square": Metric(metrics.euclidean, "chi_square"),
    "aitchison": Metric(metrics.euclidean, "clr"),
    "robust_aitchison": Metric(metrics.euclidean, "rclr"),
    "jensen_shannon": Metric(metrics.jensen_shannon, "total", ceiling=np.log(2) ** 0.5),
    "cosine": Metric(metrics.cosine, "chord", _not_empty, ceiling=1),
    "correlation": Metric(metrics.correlation, check=_varying),
}

# What vegan, SciPy and papers call them, in lower case and without punctuation.
_SPELLINGS = {name.replace("_", ""): name for name in METRICS} | {
    "braycurtis": "bray",
    "chisq": "chi_square",
    "cityblock": "manhattan",
    "dice": "sorensen",
    "morisitahorn": "horn",
    "ružička": "ruzicka",
    "sørensen": "sorensen",
}


def takes_mixed(spec: Any) -> bool:
    """Whether ``distance=`` names a metric for categories and missing values."""
    spelling = spec[0] if isinstance(spec, tuple | list) and spec else spec
    name = metric_name(spelling) if isinstance(spelling, str) else None
    return name is not None and METRICS[name].mixed is not None


def ceiling_of(distances: Distances) -> float | None:
    """The value for samples that share nothing, if the metric has one and it holds."""
    name = metric_name(distances.metric)
    ceiling = None if name is None else METRICS[name].ceiling
    return ceiling if ceiling and distances.condensed.max() <= ceiling * (1 + 1e-6) else None


def metric_name(spelling: str) -> str | None:
    """The key in ``METRICS`` that a name means, if any."""
    return _SPELLINGS.get(re.sub(r"[-_. ]", "", spelling.casefold()))
