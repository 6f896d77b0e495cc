"""ANOSIM: whether distances within groups rank below those between them."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd

from ordinate.inference.outcomes import Statistic
from ordinate.inference.studies import Study
from ordinate.numerics.blocks import Array
from ordinate.numerics.pair_sums import ranks, within_group_sums
from ordinate.numerics.permutations import permutation_test
from ordinate.preprocessing.transforming import TransformSpec


def anosim(
    data: Any,
    column: str,
    *,
    distance: Any = None,
    assay: str | None = None,
    transform: TransformSpec = None,
    features: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    permutations: Any = 999,
    blocks: Any = None,
    units: Any = None,
    series: Any = None,
    seed: int = 0,
) -> Statistic:
    """Analysis of similarities of a column's groups, like vegan's ``anosim``.

    The options are those of ``od.permanova``. The result's ``statistic`` is Clarke's R: 1 if every
    distance within a group is below every distance between groups, and near 0 if they are mixed.

    Examples
    --------
    >>> result = od.anosim(od.datasets.dune(), "Management")
    >>> round(result.statistic, 4), result.p < 0.05
    (0.2579, True)
    """
    study = Study.read(locals(), copies=5)
    codes, groups = study.groups()
    scheme = study.sampling.scheme(column, pd.Series(codes, dtype="category"))
    sizes, n_pairs = np.bincount(codes), len(study.distances.condensed)
    n_within = float(sizes @ (sizes - 1) / 2)
    sums = within_group_sums(ranks(study.distances.condensed), codes, np.ones(len(groups)))

    def clarkes_r(batch: Array) -> Array:
        # Ranks are centred, so those between groups sum to minus those within.
        return -2 * sums.of(batch) / (n_within * (n_pairs - n_within))

    outcome = permutation_test(clarkes_r, scheme.permutations, batch=sums.batch)
    facts = {"test": f"ranks of distances between and within the {len(groups)} groups of {column}"}
    return Statistic.of("R", outcome, study.about("ANOSIM", "anosim", [scheme], facts))
