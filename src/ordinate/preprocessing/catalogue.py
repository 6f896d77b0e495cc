"""The named transforms. To add one, add an entry here."""

from __future__ import annotations

from functools import partial

import numpy as np

from ordinate.numerics.blocks import map_values, scale_columns
from ordinate.preprocessing import by_feature, by_sample, logarithms
from ordinate.preprocessing.definition import Transform, complete, composition, non_negative

TRANSFORMS: dict[str, Transform] = {
    # Value by value
    "sqrt": Transform(partial(map_values, np.sqrt), check=non_negative),
    "log1p": Transform(partial(map_values, np.log1p), check=non_negative),
    "log": Transform(logarithms.logarithm(np.log), check=logarithms.check_zeros),
    "log2": Transform(logarithms.logarithm(np.log2), check=logarithms.check_zeros),
    "log10": Transform(logarithms.logarithm(np.log10), check=logarithms.check_zeros),
    "asinh": Transform(logarithms.asinh),
    "presence": Transform(partial(map_values, np.sign), check=non_negative),
    # Within each sample
    "total": Transform(by_sample.total, check=composition),
    "cpm": Transform(by_sample.per_million, check=composition),
    "hellinger": Transform(by_sample.hellinger, check=composition),
    "chord": Transform(by_sample.chord, check=by_sample.check_lengths),
    "rank": Transform(by_sample.rank, check=complete),
    "clr": Transform(logarithms.clr, check=logarithms.check_clr),
    "rclr": Transform(logarithms.robust_clr, check=composition),
    # With parts that are fitted to all the samples
    "max": Transform(scale_columns, by_feature.fit_max, non_negative),
    "range": Transform(by_feature.shift_and_scale, by_feature.fit_range),
    "standardize": Transform(by_feature.shift_and_scale, by_feature.fit_standardize),
    "pareto": Transform(by_feature.shift_and_scale, by_feature.fit_pareto),
    "negate": Transform(scale_columns, by_feature.fit_negate),
    "half_minimum": Transform(by_feature.fill_zeros, by_feature.fit_half_minimum, non_negative),
    "wisconsin": Transform(by_sample.wisconsin, by_feature.fit_max, composition),
    "chi_square": Transform(by_sample.chi_square, by_sample.fit_chi_square, composition),
    "log_normalize": Transform(logarithms.log_normalize, logarithms.fit_target, composition),
    "median_of_ratios": Transform(
        by_sample.median_of_ratios, by_sample.fit_geometric_means, composition
    ),
    "pqn": Transform(by_sample.probabilistic_quotient, by_sample.fit_medians, composition),
}
