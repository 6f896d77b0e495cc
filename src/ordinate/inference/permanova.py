"""PERMANOVA: how much of the distances between samples their metadata explains."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd

from ordinate._base.messages import check_choice
from ordinate._base.typing import Array
from ordinate.core.ordination import Ordination
from ordinate.design.matrix import Design, Term, design
from ordinate.design.permutations import PermutationDesign, Untestable
from ordinate.inference._inputs import Study, adjusted_pairs, pair_index
from ordinate.inference._results import ResultTable, f_rows, smallest_of, with_schemes
from ordinate.inference._terms import (
    AS_VEGAN,
    TERM_KINDS,
    Tests,
    require_residual,
    residual_of,
    term_tests,
)
from ordinate.methods._model import Model
from ordinate.numerics.stats.f_tests import one_way_test
from ordinate.numerics.stats.inertia import Inertia
from ordinate.numerics.stats.permutations import Permutations
from ordinate.preprocessing.transforms.apply import TransformSpec


def permanova(
    data: Any,
    formula: Any,
    *,
    distance: Any = None,
    by: Literal["margin", "terms"] = "margin",
    assay: str | None = None,
    transform: TransformSpec = None,
    features: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    permutations: Any = 999,
    blocks: Any = None,
    units: Any = None,
    series: Any = None,
    seed: int = 0,
    as_vegan: bool = False,
) -> ResultTable:
    """Permutational analysis of variance of distances, like vegan's ``adonis2``.

    Parameters
    ----------
    data
        A table or experiment, ``Distances``, or an ordination, whose own distances are tested.
    formula
        Sample columns, as a list or as text such as ``"Management * A1"``.
    distance
        A metric's name, or ready-made distances. By default, Bray-Curtis.
    by
        ``"margin"`` tests each term after all others that do not contain it, so their order does
        not matter. ``"terms"`` tests each after those before it.
    assay, transform, features
        The table to measure, as for ``od.pca``.
    missing
        ``"drop"`` leaves out samples that lack a value of the formula, otherwise an error.
    permutations
        How many; if there are no more than that, all are enumerated. Or a matrix with a
        permutation in each row, counted from 0 or from 1.
    blocks
        A column of strata: samples are permuted only within them.
    units
        A column of subjects, plots or cages that were measured repeatedly. A term between them
        is judged against their centroids, a term within them against the residual within, and one
        that varies in both ways against both.
    series
        A column of times or positions: samples are only shifted cyclically in that order.
    seed
        Seeds the permutations.
    as_vegan
        Gives vegan's F and p: all terms are permuted together, as they also are by a matrix of
        permutations, and F is against the whole residual even with ``units=``.

    Returns
    -------
    DataFrame
        A row for each term, with ``df``, ``ss``, ``r2``, ``F`` and ``p``. It prints with how it
        was tested, and has ``.call``, ``.seed`` and ``.table``.

    Examples
    --------
    >>> result = od.permanova(od.datasets.dune(), "Management * A1", by="terms")
    >>> result["F"].round(3).to_dict()
    {'Management': 3.263, 'A1': 2.939, 'Management:A1': 1.309}
    """
    check_choice("by", by, TERM_KINDS)
    study = Study.read(locals(), copies=2)
    squares, n_samples = study.distances.condensed**2, len(study.distances.ids)
    terms, total = design(formula, study.distances.samples), squares.sum() / n_samples
    conditions = _conditions_of(data, study.distances.ids)
    tests, rank, residual = _test(squares, terms, conditions, study.sampling, by, as_vegan)

    facts = {
        "condition": "" if conditions is None else str(data.params["condition"]),
        "test": TERM_KINDS[by],
        "terms": ", ".join(map(_described, terms.terms)),
        "residual": f"df {n_samples - rank - 1:,}, ss {residual:.6g}, r2 {residual / total:.6g}",
    }
    notes = [*tests.notes(), smallest_of(tests.rows), AS_VEGAN * as_vegan]
    about = study.about("PERMANOVA", "permanova", tests.schemes.values(), facts, notes)
    rows = f_rows(tests.rows.values(), total, pd.Index(list(tests.rows), name="term"))
    return ResultTable.of(with_schemes(rows, study.sampling, tests.schemes), about)


def pairwise_permanova(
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
    as_vegan: bool = False,
) -> ResultTable:
    """A PERMANOVA of each pair of a column's groups, on the samples of those two alone.

    The options are those of ``od.permanova``.

    Returns
    -------
    DataFrame
        A row for each pair, indexed by its two groups, with ``n``, ``df``, ``ss``, ``r2``, ``F``,
        ``p`` and Benjamini and Hochberg's ``p_adjusted``.

    Examples
    --------
    >>> pairs = od.pairwise_permanova(od.datasets.dune(), "Management")
    >>> pairs.loc["NM", "F"].round(3).to_dict()
    {'SF': 3.426}
    """
    study = Study.read(locals(), copies=2)
    distances, (codes, groups) = study.distances, study.groups()
    first, second, pairs = pair_index(groups)
    tests, totals = Tests({}, {}, {}), []
    for pair, one, other in zip(pairs, first, second, strict=True):
        kept = (codes == one) | (codes == other)
        sides = (codes[kept] == other).astype(np.intp)
        squares = distances.aligned_to(distances.samples[[]][kept]).condensed ** 2
        totals.append(squares.sum() / len(sides))
        conditions = None if as_vegan else _conditions_of(data, distances.ids[kept])
        part = {"name": column, "column": column, "levels": list(map(str, pair)), "baseline": True}
        term, sampling = Design.of([[part]], sides[:, None] * 1.0), study.sampling.subset(kept)
        try:
            if len(sides) == 2:
                raise Untestable("Each of the two groups has just one sample.")
            found = _test(squares, term, conditions, sampling, "terms", as_vegan)[0]
            tests.rows[pair], tests.schemes[pair] = found.rows[column], found.schemes[column]
        except Untestable as refusal:
            test = one_way_test(squares, sides, Permutations.free(len(sides), 0, seed))
            tests.rows[pair] = test._replace(F=np.nan) if "units" in sampling.codes else test
            tests.reasons[pair] = str(refusal)
    if not tests.schemes or (tests.reasons and not isinstance(study.sampling.asked, int)):
        raise Untestable(next(iter(tests.reasons.values())))

    sizes = np.bincount(codes)
    rows = adjusted_pairs(
        f_rows(tests.rows.values(), np.array(totals), pairs), sizes[first] + sizes[second]
    )
    notes = [*tests.notes(lambda pair: " and ".join(map(repr, pair))), smallest_of(tests.rows)]
    notes.append(AS_VEGAN * as_vegan)
    schemes = tests.schemes
    facts = {"test": f"each pair of groups of {column}", "p_adjusted": "Benjamini-Hochberg"}
    about = study.about("Pairwise PERMANOVA", "pairwise_permanova", schemes.values(), facts, notes)
    return ResultTable.of(with_schemes(rows, study.sampling, schemes), about)


def _test(
    squares: Array,
    terms: Design,
    conditions: Design | None,
    sampling: PermutationDesign,
    by: str,
    as_vegan: bool,
) -> tuple[Tests, int, float]:
    """The tests of the terms, the rank of the model, and its residual sum of squares."""
    n_samples, is_plain = len(sampling.ids), conditions is None and "units" not in sampling.codes
    if is_plain and (codes := _only_groups(terms)) is not None:
        require_residual(n_samples, rank := codes.max())
        name = terms.terms[0].name
        scheme = sampling.scheme(name, pd.Series(codes, dtype="category"))
        test = one_way_test(squares, codes, scheme.permutations)
        return Tests({name: test}, {name: scheme}, {}), rank, squares.sum() / n_samples - test.ss
    model = Model.joining(conditions, terms)
    require_residual(n_samples, rank := model.directions.shape[1])
    cloud = Inertia.of_distances(squares, n_samples)
    return term_tests(cloud, model, sampling, by, as_vegan), rank, residual_of(cloud, model)


def _conditions_of(data: Any, ids: pd.Index) -> Design | None:
    """What an ordination took out of its distances. Those degrees of freedom are spent."""
    if not isinstance(data, Ordination) or "condition_design" not in data.dataset:
        return None
    removed = data.dataset["condition_design"].sel(sample=ids.to_numpy())
    return Design.of_numbers(removed.to_numpy(), "condition=")


def _only_groups(model: Design) -> Array | None:
    """The codes of the groups, if the model is a single category. That has a faster test."""
    (first, *others), term = model.coding, model.terms[0]
    if others or len(first) > 1 or len(first[0]["levels"] or ()) < 2:
        return None
    return (model.matrix @ np.arange(1, term.span.stop + 1)).astype(np.intp)


def _described(term: Term) -> str:
    return term.name if len(term.sources) > 1 else f"{term.name} ({term.kind})"
