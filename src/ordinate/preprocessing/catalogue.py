"""The named transforms. To add one, add an entry here."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import numpy as np

from ordinate.numerics.tables.blocks import map_values, scale_columns
from ordinate.preprocessing import by_feature, by_sample, logarithms
from ordinate.preprocessing.definition import Transform, composition, non_negative

_LOGARITHM: dict[str, Any] = {
    "check": logarithms.check_zeros,
    "check_choice": logarithms.check_pseudocount,
}

TRANSFORMS: dict[str, Transform] = {
    # Value by value
    "sqrt": Transform(partial(map_values, np.sqrt), check=non_negative),
    "log1p": Transform(
        partial(map_values, np.log1p), check=non_negative, check_choice=logarithms.check_plus_one
    ),
    "log": Transform(logarithms.logarithm(np.log), **_LOGARITHM),
    "log2": Transform(logarithms.logarithm(np.log2), **_LOGARITHM),
    "log10": Transform(logarithms.logarithm(np.log10), **_LOGARITHM),
    "asinh": Transform(logarithms.asinh),
    "presence": Transform(partial(map_values, np.sign), check=non_negative, also_called=("pa",)),
    # Within each sample
    "total": Transform(by_sample.total, check=composition),
    "cpm": Transform(by_sample.per_million, check=composition),
    "hellinger": Transform(by_sample.hellinger, check=composition),
    "chord": Transform(by_sample.chord, check=by_sample.check_lengths),
    "rank": Transform(by_sample.rank),
    "clr": Transform(
        logarithms.clr, check=logarithms.check_clr, check_choice=logarithms.check_clr_pseudocount
    ),
    "rclr": Transform(logarithms.robust_clr, check=composition),
    # With parts that are fitted to all the samples
    "max": Transform(scale_columns, by_feature.fit_max, non_negative),
    "range": Transform(by_feature.shift_and_scale, by_feature.fit_range),
    "standardize": Transform(
        by_feature.shift_and_scale,
        by_feature.fit_standardize,
        equalises_variances=True,
        also_called=("autoscale", "autoscaling", "unit_variance", "z_score"),
    ),
    "pareto": Transform(by_feature.shift_and_scale, by_feature.fit_pareto),
    "negate": Transform(scale_columns, by_feature.fit_negate),
    "half_minimum": Transform(
        by_feature.fill_undetected, by_feature.fit_half_minimum, non_negative
    ),
    "wisconsin": Transform(by_sample.wisconsin, by_feature.fit_max, composition),
    "chi_square": Transform(by_sample.chi_square, by_sample.fit_chi_square, composition),
    "log_normalize": Transform(logarithms.log_normalize, logarithms.fit_target, composition),
    "median_of_ratios": Transform(
        by_sample.median_of_ratios, by_sample.fit_geometric_means, composition
    ),
    "pqn": Transform(by_sample.probabilistic_quotient, by_sample.fit_medians, composition),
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
