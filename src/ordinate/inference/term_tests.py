"""Testing the terms of a model one by one, for PERMANOVA and for constrained ordinations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sized

import numpy as np

from ordinate.core.messages import counted, listing
from ordinate.inference.schemes import Sampling, Scheme
from ordinate.methods.constraints import Model
from ordinate.numerics.bases import completed, orthonormal_basis
from ordinate.numerics.explained_inertia import Cloud, Effect, effect_tests
from ordinate.numerics.f_ratios import FTest
from ordinate.numerics.permutations import Permutations

TERM_KINDS = {
    "margin": "marginal (each term after all others that do not contain it)",
    "terms": "sequential (each term after those before it)",
}
_ROUNDING = 1e-10
_UNTESTED = FTest(0, 0.0, np.nan, np.nan, False)

# By row of the result. A row without a scheme has no p.
Tests = tuple[dict[str, FTest], dict[str, Scheme]]


def term_tests(cloud: Cloud, model: Model, sampling: Sampling, by: str) -> Tests:
    """Each term of the formula, tested in one of the ``TERM_KINDS``."""
    effects = _effects(model, by)
    testable = [name for name, effect in effects.items() if effect.df]
    schemes = term_schemes(model, sampling, testable)
    unpermuted = Permutations.free(len(sampling.ids), 0, 0)
    chosen = {it: schemes[it].permutations if it in schemes else unpermuted for it in testable}
    tests = dict.fromkeys(effects, _UNTESTED)
    if _goes_one_by_one(sampling, effects):
        for name in testable:
            tests[name] = _test_alone(cloud, model, effects[name], chosen[name])
        return tests, schemes
    for scheme in dict.fromkeys(map(schemes.get, testable)):
        names = [name for name in testable if schemes.get(name) is scheme]
        together = [effects[name] for name in names]
        found = effect_tests(
            cloud, model.conditions, model.whole_constraints, together, chosen[names[0]]
        )
        tests.update(zip(names, found, strict=True))
    return tests, schemes


def term_schemes(model: Model, sampling: Sampling, names: Iterable[str]) -> dict[str, Scheme]:
    """How each of these terms is permuted."""
    columns = {term.name: model.design.matrix[:, term.span] for term in model.terms}
    return sampling.schemes({name: columns[name] for name in names})


def require_residual(n_samples: int, rank: int) -> None:
    """Refuse a model of so many degrees of freedom that it leaves none."""
    if rank >= n_samples - 1:
        raise ValueError(
            f"The formula fits all {counted(n_samples, 'sample')} exactly, which leaves nothing to "
            "test it against. Use fewer terms, and look for a column of ids among them."
        )


def residual_of(cloud: Cloud, model: Model) -> float:
    """The inertia that the whole model leaves, or a refusal if F would have no meaning."""
    residual = cloud.total - cloud.inertia(model.directions)
    if residual < -_ROUNDING * cloud.total:
        raise ValueError(
            f"The formula leaves a negative sum of squares ({residual:.3g}), so F has no meaning. "
            "The distances are too far from Euclidean for so many terms. Use a Euclidean one "
            "('euclidean' suits logarithms, 'hellinger' counts), or od.dbrda with correction=."
        )
    return max(residual, 0.0)


def term_notes(
    tests: Mapping[str, FTest], schemes: Mapping[str, Scheme], sampling: Sampling
) -> Iterable[str]:
    """How the terms were permuted, if not together, and why some have no p."""
    if _goes_one_by_one(sampling, tests):
        yield "Each term is permuted alone, with the others as conditions (ter Braak and te Beest)."
    for name, test in tests.items():
        if not test.df:
            yield f"No p for {name!r}. It is constant, or adds nothing to the other terms."
        elif name not in schemes:
            yield f"No p for {name!r}. It defines the scheme."


def _goes_one_by_one(sampling: Sampling, terms: Sized) -> bool:
    """Left in the data, an effect within units would spoil the test of one between them."""
    return "units" in sampling.codes and len(terms) > 1


def _effects(model: Model, by: str) -> dict[str, Effect]:
    terms, blocks, free = model.design.terms, model.design.blocks, slice(model.n_conditions, None)
    effects = {}
    for number, term in enumerate(model.terms, model.first):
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
            f"Nothing can be tested: each of {listing(effects)} is constant, or says only what the "
            f"other terms{' and condition=' * bool(model.first)} say. Leave out such terms."
        )
    return effects


def _test_alone(cloud: Cloud, model: Model, effect: Effect, permutations: Permutations) -> FTest:
    """With the rest of the model as conditions."""
    turned = model.constraints @ completed(effect.mixtures[:, -effect.df :])
    own, rest = np.hsplit(turned, [effect.df])
    conditions = np.hstack([model.conditions, rest])
    return effect_tests(cloud, conditions, own, [Effect.of_all(own)], permutations)[0]
