"""Whether groups differ in their spread, which a PERMANOVA can mistake for a shift."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ordinate.core.messages import check_choice, listing, warn
from ordinate.inference.outcomes import ResultTable, f_rows, row_listing, smallest_of, with_schemes
from ordinate.inference.studies import Study, adjusted_pairs, pair_index
from ordinate.numerics import group_centres
from ordinate.numerics.blocks import Array
from ordinate.numerics.f_ratios import FTest
from ordinate.numerics.gower import inner_products
from ordinate.numerics.permutations import Permutations
from ordinate.preprocessing.transforming import TransformSpec

_CENTRES = {
    "median": group_centres.squares_to_medians,
    "centroid": group_centres.squares_to_centroids,
}
_ROUNDING = 1e-7
_NOTABLE_BIAS = 0.05
_LEVEL = 0.05


class DispersionTable(ResultTable):
    """The result of ``od.dispersion``."""

    _metadata: ClassVar[list[str]] = ["about", "distances", "groups"]
    distances: pd.Series  # of each sample to its group's centre
    groups: pd.DataFrame  # each group's n and mean distance


def dispersion(
    data: Any,
    column: str,
    *,
    center: Literal["median", "centroid"] = "median",
    pairwise: bool = False,
    bias_adjust: bool = False,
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
) -> DispersionTable:
    """Test whether a column's groups are equally spread, like vegan's ``betadisper``.

    This is an analysis of variance of the samples' distances to their group's centre. The other
    options are those of ``od.permanova``.

    Parameters
    ----------
    center
        The spatial ``"median"``, which outliers hardly move, or the ``"centroid"``.
    pairwise
        Give a row for each pair of groups, with ``p_adjusted``, instead of one for all.
    bias_adjust
        Small groups lie closer to their own centre. This makes up for it, by multiplying each
        distance by sqrt(n / (n - 1)) for a group of n. Without it, as in vegan, groups of unequal
        size differ too often, and a warning says so where the conclusion depends on it.

    Returns
    -------
    DataFrame
        With ``df``, ``ss``, ``r2``, ``F`` and ``p``. Its ``.distances`` are each sample's distance
        to its centre, and ``.groups`` has each group's size and mean distance.

    Examples
    --------
    >>> result = od.dispersion(od.datasets.dune(), "Management")
    >>> result["F"].round(3).to_dict()
    {'Management': 1.951}
    >>> result.groups["distance"].round(2).to_dict()
    {'BF': 0.22, 'HF': 0.28, 'NM': 0.45, 'SF': 0.36}
    """
    check_choice("center", center, _CENTRES)
    study = Study.read(locals(), copies=10 if center == "median" else 3)
    codes, groups = study.groups()
    scheme = study.sampling.scheme(column, pd.Series(codes, dtype="category"))
    equal = np.full(len(codes), 1 / len(codes))
    squares = _CENTRES[center](inner_products(study.distances.condensed, equal), codes)
    sizes = np.bincount(codes)
    bias = np.sqrt(sizes / np.maximum(sizes - 1, 1))
    spreads = np.sqrt(np.maximum(squares, 0)) * (bias[codes] if bias_adjust else 1)
    means = np.bincount(codes, spreads) / sizes
    residual = float(np.sum((spreads - means[codes]) ** 2))
    if residual <= _ROUNDING**2 * (spreads @ spreads):
        raise ValueError(
            f"Within each group of {column!r}, all samples are equally far from the centre, as in "
            "any group of two. Comparing spreads needs groups of at least three."
        )

    facts = {"test": f"distances to each group's {center}" + ", adjusted for bias" * bias_adjust}
    tests, rows = _test(spreads, codes, groups, pairwise, scheme.permutations)
    if pairwise:
        facts["p_adjusted"] = "Benjamini-Hochberg"
    else:
        facts["residual"] = f"df {len(codes) - len(groups):,}, ss {residual:.6g}"
    ids = study.distances.ids
    notes = [*_cautions(groups[sizes == 1], ids[squares < 0]), smallest_of(tests)]
    if not bias_adjust and np.ptp(sizes) and (rows["p"] <= _LEVEL).any():
        _, adjusted = _test(spreads * bias[codes], codes, groups, pairwise, scheme.permutations)
        notes += _warn_of_artefacts(rows["p"], adjusted["p"])
    if not bias_adjust and np.ptp(bias[sizes > 1]) > _NOTABLE_BIAS:
        notes.append(
            "The smaller groups seem tighter than they are, so the test finds differences too "
            "often. Consider bias_adjust=True."
        )
    about = study.about("Dispersion", "dispersion", [scheme], facts, notes)
    schemes = dict.fromkeys(rows.index, scheme)
    result = DispersionTable.of(with_schemes(rows, study.sampling, schemes), about)
    result.distances = pd.Series(spreads, ids, name="distance")
    result.groups = pd.DataFrame({"n": sizes, "distance": means}, groups)
    return result


def _test(
    spreads: Array, codes: Array, groups: pd.Index, pairwise: bool, permutations: Permutations
) -> tuple[dict[Any, FTest], pd.DataFrame]:
    """The tests by row, and the rows."""
    if pairwise:
        (first, second, pairs), sizes = pair_index(groups), np.bincount(codes)
        tests, totals = group_centres.pair_tests(spreads, codes, first, second, permutations)
        rows = adjusted_pairs(f_rows(tests, totals, pairs), sizes[first] + sizes[second])
    else:
        tests = [group_centres.overall_test(spreads, codes, permutations)]
        rows = f_rows(tests, len(spreads) * spreads.var(), pd.Index([groups.name], name="term"))
    return dict(zip(rows.index, tests, strict=True)), rows


def _warn_of_artefacts(p: pd.Series, adjusted: pd.Series) -> list[str]:
    """Warn of the differences that are gone once group sizes are allowed for. Also as a note."""
    if (gone := adjusted[(p <= _LEVEL) & (adjusted > _LEVEL)]).empty:
        return []
    message = (
        f"The difference in spread of {row_listing(gone.index)} may come only from unequal group "
        f"sizes: with bias_adjust=True, p is {'at least ' * (len(gone) > 1)}{gone.min():.3g}."
    )
    warn(message)
    return [message]


def _cautions(lone: pd.Index, negative: pd.Index) -> Iterator[str]:
    if lone.size:
        yield f"Groups of one sample have no spread, and count as zero: {listing(lone)}."
    if negative.size:
        yield f"Negative squared distances to the centre count as zero: {listing(negative)}."
