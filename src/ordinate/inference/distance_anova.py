"""PERMANOVA: how much of the distances between samples their metadata explains."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordinate.core.formulas import Design, Term, design
from ordinate.core.messages import check_choice, counted, listing
from ordinate.inference.outcomes import ResultTable, f_rows, smallest_note, with_schemes
from ordinate.inference.schemes import Sampling, Scheme, Untestable
from ordinate.inference.subjects import Subject, adjusted_pairs, pair_index
from ordinate.numerics.bases import orthonormal_basis
from ordinate.numerics.blocks import Array
from ordinate.numerics.f_ratios import DistanceModel, FTest, one_way_test
from ordinate.numerics.permutations import Permutations
from ordinate.preprocessing.transforming import TransformSpec

_KINDS = {
    "margin": "marginal (each term after all others that do not contain it)",
    "terms": "sequential (each term after those before it)",
}


def permanova(
    data: Any,
    formula: Any,
    *,
    distance: Any = "bray",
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
) -> ResultTable:
    """Permutational analysis of variance of distances, like vegan's ``adonis2``.

    Parameters
    ----------
    data
        A table or experiment, ``Distances``, or an ordination, whose own distances are tested.
    formula
        Sample columns, as a list or as text such as ``"Management * A1"``.
    distance
        A metric's name, or ready-made distances.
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
        A column of subjects, plots or cages that were measured repeatedly. A term that is constant
        within them is tested by exchanging whole units, and any other by permuting within units.
    series
        A column of times or positions: samples are only shifted cyclically in that order.
    seed
        Seeds the permutations.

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
    check_choice("by", by, _KINDS)
    subject = Subject.read(locals(), copies=2)
    samples, squares = subject.distances.samples, subject.distances.condensed**2
    model, total = design(formula, samples), squares.sum() / len(samples)
    if (codes := _only_groups(model)) is not None:
        (term,) = model.terms
        residual_df = _residual_df(len(samples), codes.max())
        schemes = subject.sampling.schemes({term.name: pd.Series(codes, dtype="category")})
        tests = {term.name: one_way_test(squares, codes, schemes[term.name].permutations)}
        residual = total - tests[term.name].ss
    else:
        basis, own = _bases(model, by)
        residual_df = _residual_df(len(samples), basis.shape[1])
        columns = zip(own, model.blocks, strict=True)
        schemes = subject.sampling.schemes({name: it for name, it in columns if own[name].size})
        fitted = DistanceModel(squares, basis)
        tests, residual = _test_terms(fitted, own, schemes, subject.sampling), fitted.residual

    facts = {
        "test": _KINDS[by],
        "terms": ", ".join(map(_described, model.terms)),
        "residual": f"df {residual_df:,}, ss {residual:.6g}, r2 {residual / total:.6g}",
    }
    notes = [*_untested_notes(tests, schemes), _smallest(tests)]
    about = subject.about("PERMANOVA", "permanova", schemes.values(), facts, notes)
    rows = f_rows(tests.values(), total, pd.Index(list(tests), name="term"))
    return ResultTable.of(with_schemes(rows, subject.sampling, schemes), about)


def pairwise_permanova(
    data: Any,
    column: str,
    *,
    distance: Any = "bray",
    assay: str | None = None,
    transform: TransformSpec = None,
    features: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    permutations: Any = 999,
    blocks: Any = None,
    units: Any = None,
    series: Any = None,
    seed: int = 0,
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
    subject = Subject.read(locals(), copies=2)
    distances, (codes, groups) = subject.distances, subject.groups()
    first, second, pairs = pair_index(groups)
    tests, schemes, refusals, totals = {}, {}, {}, []
    for pair, one, other in zip(pairs, first, second, strict=True):
        kept = (codes == one) | (codes == other)
        sides = (codes[kept] == other).astype(np.intp)
        squares = distances.aligned_to(distances.samples[[]][kept]).condensed ** 2
        chosen = Permutations.free(len(sides), 0, seed)
        try:
            if len(sides) == 2:
                raise Untestable("Each of the two groups has just one sample.")
            term = pd.Series(sides, dtype="category")
            schemes[pair] = subject.sampling.subset(kept).scheme(column, term)
            chosen = schemes[pair].permutations
        except Untestable as refusal:
            refusals[pair] = refusal
        tests[pair] = one_way_test(squares, sides, chosen)
        totals.append(squares.sum() / len(sides))
    if not schemes or (refusals and not isinstance(subject.sampling.asked, int)):
        raise next(iter(refusals.values()))

    sizes = np.bincount(codes)
    rows = adjusted_pairs(
        f_rows(tests.values(), np.array(totals), pairs), sizes[first] + sizes[second]
    )
    notes = [f"No p for {one!r} and {other!r}. {why}" for (one, other), why in refusals.items()]
    notes.append(_smallest(tests))
    facts = {"test": f"each pair of groups of {column}", "p_adjusted": "Benjamini-Hochberg"}
    about = subject.about(
        "Pairwise PERMANOVA", "pairwise_permanova", schemes.values(), facts, notes
    )
    return ResultTable.of(with_schemes(rows, subject.sampling, schemes), about)


def _only_groups(model: Design) -> Array | None:
    """The codes of the groups, if the model is a single category. That has a faster test."""
    (first, *others), term = model.coding, model.terms[0]
    if others or len(first) > 1 or len(first[0]["levels"] or ()) < 2:
        return None
    return (model.matrix @ np.arange(1, term.span.stop + 1)).astype(np.intp)


def _bases(model: Design, by: str) -> tuple[Array, dict[str, Array]]:
    """An orthonormal basis of the whole model, and of what each term is credited with."""
    blocks, whole = model.blocks, orthonormal_basis(model.blocks)
    own = {}
    for number, term in enumerate(model.terms):
        before = [
            position
            for position, other in enumerate(model.terms)
            if other is not term and not other.contains(term)
        ]
        if by == "terms" or before == list(range(number)):
            own[term.name] = whole.of(number)
        else:
            own[term.name] = orthonormal_basis([blocks[it] for it in (*before, number)]).of(-1)
    if not any(vectors.size for vectors in own.values()):
        raise ValueError(
            f"Nothing can be tested: each of {listing(own)} is constant, or says only what the "
            "other terms say. Leave out such terms."
        )
    return whole.vectors, own


def _residual_df(n_samples: int, rank: int) -> int:
    if rank >= n_samples - 1:
        raise ValueError(
            f"The formula fits all {counted(n_samples, 'sample')} exactly, which leaves nothing to "
            "test it against. Leave out a term, or look for a column of ids among them."
        )
    return int(n_samples - rank - 1)


def _test_terms(
    fitted: DistanceModel, own: dict[str, Array], schemes: dict[str, Scheme], sampling: Sampling
) -> dict[str, FTest]:
    """Terms that share permutations share the work."""
    # Left in the data, an effect within units would spoil the test of one between them.
    isolate = "units" in sampling.codes and len(own) > 1
    batches: dict[Any, list[str]] = {}
    for name in own:
        batches.setdefault(name if isolate else schemes.get(name), []).append(name)
    tests: dict[str, FTest] = {}
    for names in batches.values():
        scheme = schemes.get(names[0])
        chosen = scheme.permutations if scheme else Permutations.free(len(sampling.ids), 0, 0)
        found = fitted.test([own[name] for name in names], chosen, isolate=isolate)
        tests.update(zip(names, found, strict=True))
    return {name: tests[name] for name in own}


def _described(term: Term) -> str:
    return term.name if len(term.sources) > 1 else f"{term.name} ({term.kind})"


def _untested_notes(tests: dict[str, FTest], schemes: dict[str, Scheme]) -> Iterable[str]:
    for name, test in tests.items():
        if not test.df:
            yield f"No p for {name!r}. It is constant, or adds nothing to the other terms."
        elif name not in schemes:
            yield f"No p for {name!r}. It defines the scheme."


def _smallest(tests: dict[Any, FTest]) -> str:
    return smallest_note(name for name, test in tests.items() if test.is_smallest)
