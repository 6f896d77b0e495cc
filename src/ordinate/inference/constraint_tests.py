"""Permutation tests of a constrained ordination."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd

from ordinate.core import display
from ordinate.core.experiment import as_ordination
from ordinate.core.messages import check_choice, counted, listing
from ordinate.core.ordination import Ordination
from ordinate.distances.sources import fitted_distances
from ordinate.inference.outcomes import About, ResultTable, f_rows, smallest_note, with_schemes
from ordinate.inference.schemes import Sampling, Scheme, Untestable
from ordinate.methods.constrained import variances
from ordinate.methods.constraints import Model
from ordinate.methods.correspondence import profiles
from ordinate.numerics.bases import orthonormal_basis
from ordinate.numerics.blocks import Array
from ordinate.numerics.explained_inertia import Cloud, Effect, effect_tests
from ordinate.numerics.f_ratios import FTest
from ordinate.numerics.gower import corrected_squares
from ordinate.numerics.memory import require_memory
from ordinate.numerics.permutations import Permutations
from ordinate.preprocessing.preparation import fitted_table

_KINDS = {
    None: "all constraints together",
    "terms": "sequential (each term after those before it)",
    "margin": "marginal (each term after all others that do not contain it)",
    "axis": "forward (each axis after those before it)",
}
_UNTESTED = FTest(0, 0.0, np.nan, np.nan, False)

Tests = tuple[dict[str, FTest], dict[str, Scheme]]


def anova(
    ordination: Any,
    *,
    by: Literal["terms", "margin", "axis"] | None = None,
    permutations: Any = 999,
    blocks: Any = None,
    units: Any = None,
    series: Any = None,
    seed: int = 0,
    name: str | None = None,
) -> ResultTable:
    """Test an RDA, CCA or db-RDA by permuting its constraints.

    Parameters
    ----------
    ordination
        The result, or an experiment that holds it under ``name``.
    by
        By default all constraints are tested together. ``"terms"`` tests each term after those
        before it, ``"margin"`` each after all others that do not contain it, and ``"axis"`` each
        constrained axis after those before it.
    permutations, blocks, units, series, seed
        As for ``od.permanova``.

    Returns
    -------
    DataFrame
        A row for the model, or for each term or axis, with ``df``, ``inertia`` (in the units of
        the eigenvalues), ``r2``, ``F`` and ``p``. It prints with how it was tested, and has
        ``.call``, ``.seed`` and ``.table``.

    Examples
    --------
    >>> rda = od.rda(od.datasets.dune(), "Management + A1")
    >>> od.anova(rda, by="margin")["F"].round(3).to_dict()
    {'Management': 2.522, 'A1': 1.296}
    """
    check_choice("by", by, _KINDS)
    ordination = as_ordination(ordination, name)
    model = _testable_model(ordination)
    sampling = Sampling.read(
        ordination.samples,
        permutations=permutations,
        blocks=blocks,
        units=units,
        series=series,
        seed=seed,
    )
    count = sampling.asked if isinstance(sampling.asked, int) else len(sampling.asked)
    cloud = _cloud(ordination, count * model.constraints.shape[1])
    if by == "axis":
        tests, schemes = _test_axes(cloud, model, sampling, ordination)
    else:
        tests, schemes = _test_terms(cloud, model, sampling, by)

    attrs = ordination.dataset.attrs
    residual = max(1 - attrs["r2"] - attrs["condition_r2"], 0)
    facts = {
        "formula": str(attrs["params"]["formula"]),
        "condition": str(attrs["params"]["condition"] or ""),
        "correction": attrs["params"].get("correction") or "",
        "test": _KINDS[by],
        "residual": f"df {model.residual_df:,}, inertia {residual * cloud.total:.6g}, "
        f"r2 {residual:.6g}",
    }
    source = {key: attrs[key] for key in ("assay", "transform", "distance") if key in attrs}
    notes = [_why_untested(row, test) for row, test in tests.items() if row not in schemes]
    about = About.of(
        f"Permutation test of {display.method_title(ordination.method)}",
        "anova",
        {"by": by},
        source={"data": "ordination", "ordination": ordination.name, **source},
        sampling=sampling,
        schemes=schemes.values(),
        facts=facts,
        notes=[*notes, smallest_note(row for row, test in tests.items() if test.is_smallest)],
    )
    index = pd.Index(list(tests), name="axis" if by == "axis" else "term")
    rows = f_rows(tests.values(), cloud.total, index).rename(columns={"ss": "inertia"})
    return ResultTable.of(with_schemes(rows, sampling, schemes), about)


def _testable_model(ordination: Ordination) -> Model:
    if "design" not in ordination.dataset:
        raise ValueError(
            f"od.anova tests the constraints of od.rda, od.cca or od.dbrda. {ordination.name!r} "
            "has none: use od.permanova to test groups, or od.choose_axes to test axes."
        )
    ordination.require_whole("od.anova")
    model = Model.of(ordination)
    if not model.residual_df:
        raise ValueError(
            f"{ordination.name!r} fits all {counted(len(model.weights), 'sample')} exactly, which "
            "leaves nothing to test it against. Refit it with fewer terms."
        )
    return model


def _cloud(ordination: Ordination, n_directions: int) -> Cloud:
    params = ordination.params
    if ordination.method == "dbrda":
        n_samples = ordination.dataset.sizes["sample"]
        what = f"Testing the distances of {counted(n_samples, 'sample')}"
        require_memory(16 * n_samples**2, what, "Refit on fewer samples.")
        distances = fitted_distances(ordination, "od.anova")
        constant = ordination.dataset.attrs["constant"]
        squares = corrected_squares(distances.condensed, params["correction"], constant)
        return Cloud.of_distances(squares, n_samples)
    values = fitted_table(ordination, "od.anova").values
    table = profiles(values) if ordination.method == "cca" else variances(values, params["scale"])
    return Cloud.of_table(table, n_directions)


def _test_terms(cloud: Cloud, model: Model, sampling: Sampling, by: str | None) -> Tests:
    conditions, constraints = model.conditions, model.constraints
    if by is None:
        effects = {"model": _everything(constraints)}
        schemes = {"model": _common_scheme(model, sampling)}
    else:
        effects = _effects(model, by)
        schemes = _schemes(model, sampling, [name for name in effects if effects[name].df])
    # Left in the data, an effect within units would spoil the test of one between them.
    isolate = "units" in sampling.codes and len(effects) > 1
    batches: dict[Any, list[str]] = {}
    for name in (name for name in effects if effects[name].df):
        batches.setdefault(name if isolate else schemes.get(name), []).append(name)
    tests = dict.fromkeys(effects, _UNTESTED)
    for names in batches.values():
        scheme = schemes.get(names[0])
        chosen = scheme.permutations if scheme else Permutations.free(len(constraints), 0, 0)
        if isolate:
            mixtures, df, _ = effects[names[0]]
            own, rest = np.hsplit(constraints @ _completed(mixtures[:, -df:]), [df])
            found = effect_tests(
                cloud, np.hstack([conditions, rest]), own, [_everything(own)], chosen
            )
        else:
            together = [effects[name] for name in names]
            found = effect_tests(cloud, conditions, model.whole_constraints, together, chosen)
        tests.update(zip(names, found, strict=True))
    return tests, schemes


def _test_axes(cloud: Cloud, model: Model, sampling: Sampling, ordination: Ordination) -> Tests:
    """Each axis is the first of what the data and the constraints keep without those before it."""
    scheme, constraints = _common_scheme(model, sampling), model.constraints
    fitted = ordination.fitted_scores().loc[:, ordination.dataset["constrained"].to_numpy()]
    if not fitted.shape[1]:
        raise ValueError(f"{ordination.name!r} has no constrained axis to test.")
    axes = constraints @ _completed(constraints.T @ (fitted.to_numpy() * model.weights[:, None]))
    tests, least = {}, 0.0
    for number, axis in enumerate(fitted.columns):
        before, rest = axes[:, :number], axes[:, number:] if number else model.whole_constraints
        effect = _everything(rest)._replace(first_axis_only=True)
        (test,) = effect_tests(
            cloud.without(before), model.conditions, rest, [effect], scheme.permutations
        )
        # An axis is no more certain than those before it.
        tests[axis] = test._replace(p=least, is_smallest=False) if test.p < least else test
        least = tests[axis].p
    return tests, dict.fromkeys(tests, scheme)


def _everything(directions: Array) -> Effect:
    return Effect(np.eye(directions.shape[1]), directions.shape[1])


def _effects(model: Model, by: str) -> dict[str, Effect]:
    terms, blocks, free = model.design.terms, model.design.blocks, slice(model.n_conditions, None)
    effects = {}
    for number, term in list(enumerate(terms))[model.first :]:
        later = [it for it in range(number + 1, len(terms)) if not terms[it].contains(term)]
        if by == "terms" or not later:
            span = model.basis.spans[number]
            mixtures = np.eye(model.directions.shape[1], span.stop)
        else:
            order = [*range(number), *later, number]
            basis = orthonormal_basis([blocks[it] for it in order], model.weights)
            mixtures, span = model.basis.vectors.T @ basis.vectors, basis.spans[-1]
        effects[term.name] = Effect(mixtures[free, free], span.stop - span.start)
    if not any(effect.df for effect in effects.values()):
        raise ValueError(
            f"Nothing can be tested by margin: each of {listing(effects)} says only what the other "
            "terms say. Refit without such terms, or pass by='terms'."
        )
    return effects


def _schemes(model: Model, sampling: Sampling, names: list[str]) -> dict[str, Scheme]:
    design = model.design
    columns = {term.name: design.matrix[:, term.span] for term in design.terms[model.first :]}
    return sampling.schemes({name: columns[name] for name in names})


def _common_scheme(model: Model, sampling: Sampling) -> Scheme:
    terms = list(zip(model.design.terms, model.basis.spans, strict=True))[model.first :]
    names = [term.name for term, span in terms if span.stop > span.start]
    schemes = _schemes(model, sampling, names)
    if len(schemes) < len(names) or len(set(schemes.values())) > 1:
        kinds = (f"{it} ({schemes[it].kind if it in schemes else 'not at all'})" for it in names)
        raise Untestable(
            f"The terms must be permuted in different ways, so they cannot be tested together: "
            f"{listing(kinds)}. Pass by='margin', or refit with some of them in condition=."
        )
    return schemes[names[0]]


def _completed(mixtures: Array) -> Array:
    """An orthogonal matrix whose first columns lie along these."""
    return np.linalg.qr(mixtures, mode="complete")[0]


def _why_untested(term: str, test: FTest) -> str:
    cause = "defines the scheme" if test.df else "is constant, or adds nothing to the other terms"
    return f"No p for {term!r}. It {cause}."
