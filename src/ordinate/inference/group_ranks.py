"""ANOSIM: whether distances within groups rank below those between them."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd

from ordinate.inference.outcomes import Statistic
from ordinate.inference.strata import column_test
from ordinate.inference.studies import Study
from ordinate.numerics.blocks import Array
from ordinate.numerics.explained_inertia import Cloud
from ordinate.numerics.pair_sums import ranks, within_group_sums
from ordinate.numerics.permutations import Outcome, permutation_test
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
    sizes, n_pairs = np.bincount(codes), len(study.distances.condensed)
    n_within = float(sizes @ (sizes - 1) / 2)
    ranked = ranks(study.distances.condensed)
    sums = within_group_sums(ranked, codes, np.ones(len(groups)))

    def clarkes_r(batch: Array) -> Array:
        # Ranks are centred, so those between groups sum to minus those within.
        return -2 * sums.of(batch) / (n_within * (n_pairs - n_within))

    term, by_strata, notes = pd.Series(codes, dtype="category"), None, []
    if "units" in study.sampling.codes:
        cloud = Cloud.of_distances(ranked + n_pairs / 2, len(codes))
        by_strata = column_test(cloud, study.sampling, column, term)
    if by_strata is None:
        scheme = study.sampling.scheme(column, term)
        outcome = permutation_test(clarkes_r, scheme.permutations, batch=sums.batch)
    else:
        test, scheme = by_strata
        observed = clarkes_r(np.arange(len(codes))[None])[0]
        outcome = Outcome(observed, np.array(test.p), np.array(test.is_smallest))
        notes.append(f"p is that of an analysis of variance of the ranks: {scheme.account}.")
    facts = {"test": f"ranks of distances between and within the {len(groups)} groups of {column}"}
    return Statistic.of("R", outcome, study.about("ANOSIM", "anosim", [scheme], facts, notes))
