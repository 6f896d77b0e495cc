"""The named transforms. To add one, add an entry here."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import numpy as np

from ordinate.numerics.tables.blocks import map_values, scale_columns
from ordinate.preprocessing.transforms import log, normalise, scale
from ordinate.preprocessing.transforms.record import Transform, composition, non_negative

_LOGARITHM: dict[str, Any] = {
    "check": log.check_zeros,
    "check_choice": log.check_pseudocount,
}

TRANSFORMS: dict[str, Transform] = {
    # Value by value
    "sqrt": Transform(partial(map_values, np.sqrt), check=non_negative),
    "log1p": Transform(
        partial(map_values, np.log1p), check=non_negative, check_choice=log.check_plus_one
    ),
    "log": Transform(log.logarithm(np.log), **_LOGARITHM),
    "log2": Transform(log.logarithm(np.log2), **_LOGARITHM),
    "log10": Transform(log.logarithm(np.log10), **_LOGARITHM),
    "asinh": Transform(log.asinh),
    "presence": Transform(partial(map_values, np.sign), check=non_negative, also_called=("pa",)),
    # Within each sample
    "total": Transform(normalise.total, check=composition),
    "cpm": Transform(normalise.per_million, check=composition),
    "hellinger": Transform(normalise.hellinger, check=composition),
    "chord": Transform(normalise.chord, check=normalise.check_lengths),
    "rank": Transform(normalise.rank),
    "clr": Transform(log.clr, check=log.check_clr, check_choice=log.check_clr_pseudocount),
    "rclr": Transform(log.robust_clr, check=composition),
    # With parts that are fitted to all the samples
    "max": Transform(scale_columns, scale.fit_max, non_negative),
    "range": Transform(scale.shift_and_scale, scale.fit_range),
    "standardize": Transform(
        scale.shift_and_scale,
        scale.fit_standardize,
        equalises_variances=True,
        also_called=("autoscale", "autoscaling", "unit_variance", "z_score"),
    ),
    "pareto": Transform(scale.shift_and_scale, scale.fit_pareto),
    "negate": Transform(scale_columns, scale.fit_negate),
    "half_minimum": Transform(scale.fill_undetected, scale.fit_half_minimum, non_negative),
    "wisconsin": Transform(normalise.wisconsin, scale.fit_max, composition),
    "chi_square": Transform(normalise.chi_square, normalise.fit_chi_square, composition),
    "log_normalize": Transform(log.log_normalize, log.fit_target, composition),
    "median_of_ratios": Transform(
        normalise.median_of_ratios, normalise.fit_geometric_means, composition
    ),
    "pqn": Transform(normalise.probabilistic_quotient, normalise.fit_medians, composition),
}


def transform_name(spelling: str) -> str | None:
    """The key in ``TRANSFORMS`` that a name means, whatever its case and punctuation."""
    return _SPELLINGS.get(_plain(spelling))


def _plain(spelling: str) -> str:
    return re.sub(r"[-_. ]", "", spelling.casefold())


_SPELLINGS = {
    _plain(spelling): name
    for name, definition in TRANSFORMS.items()
    for spelling in (name, *definition.also_called)
}
