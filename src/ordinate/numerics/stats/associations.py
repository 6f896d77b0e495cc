"""How closely two variables go together, from 0 to 1, with the p of the classical test."""

# These stand in for SciPy's pearsonr, f_oneway and contingency.association because a report asks
# about every pair of 50 columns. With half of them groups, SciPy takes 1.5 s for 20 samples (0.7 s
# of it to import scipy.stats) against 0.04 s, and 37 s for 1,000,000 against 14 s.

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from ordinate._base.typing import Array


class Association(NamedTuple):
    strength: float
    p: float


def of_numbers(x: Array, y: Array) -> Association:
    """The absolute correlation."""
    x, y = _unit(x), _unit(y)
    return _f_test(float(x @ y) ** 2, 1, len(x))


def of_groups_and_numbers(codes: Array, values: Array) -> Association:
    """The correlation ratio."""
    sizes, sums = np.bincount(codes), np.bincount(codes, _unit(values))
    between = (sums**2 / np.maximum(sizes, 1)).sum()
    return _f_test(float(between), int(np.count_nonzero(sizes)) - 1, len(codes))


def of_groups(first: Array, second: Array) -> Association:
    """Cramér's V."""
    rows, columns = np.bincount(first), np.bincount(second)
    cells, counts = np.unique(first * len(columns) + second, return_counts=True)
    margins = rows[cells // len(columns)].astype(float) * columns[cells % len(columns)]
    inertia = max(float((counts**2 / margins).sum()) - 1, 0)
    freedom = np.count_nonzero(rows) - 1, np.count_nonzero(columns) - 1
    if not min(freedom):
        return Association(0, 1)
    p = chdtrc(freedom[0] * freedom[1], len(first) * inertia)
    return Association((inertia / min(freedom)) ** 0.5, p)


def balancing_gain(scores: Array, codes: Array) -> float:
    """With groups weighted equally: the variance on the best plane, over that on the first."""
    weights = 1 / np.bincount(codes)[codes]
    weights /= weights.sum()
    mean = weights @ scores
    covariance = (scores.T * weights) @ scores - np.outer(mean, mean)
    return float(np.linalg.eigvalsh(covariance)[-2:].sum() / np.trace(covariance[:2, :2]))


def _unit(values: Array) -> Array:
    centred = (values - values[0]) / (np.ptp(values) or 1)
    centred -= centred.mean()
    return centred / (np.linalg.norm(centred) or 1)


def _f_test(r2: float, df: int, n_samples: int) -> Association:
    residual_df, r2 = n_samples - df - 1, min(r2, 1 - 1e-15)
    if min(df, residual_df) < 1:
        return Association(0, 1)
    return Association(r2**0.5, fdtrc(df, residual_df, r2 / df / ((1 - r2) / residual_df)))
