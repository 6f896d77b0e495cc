"""What the methods paragraph says of the tests."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from ordinate._base.messages import counted
from ordinate.core.ordination import Ordination
from ordinate.core.provenance.history import Step
from ordinate.inference.covariates import CovariateFit
from ordinate.reporting import vocabulary
from ordinate.reporting.context import ReportContext
from ordinate.reporting.formatting import joined
from ordinate.reporting.script import calls
from ordinate.reporting.script.calls import Unwritable
from ordinate.reporting.sections.tests import Tested, row_names, schemes

Label = Callable[[Ordination], str]
_TESTS = {
    "permanova": "PERMANOVA tested {formula}",
    "pairwise_permanova": "PERMANOVA compared each pair of groups of {column}",
    "dispersion": "The dispersion of the groups of {column} about their {center}s was compared",
    "anosim": "ANOSIM compared the groups of {column}",
    "anova": "The constraints of {ordination} were tested",
    "project_covariates": "Covariates ({covariates}) were fitted to {axes} of {ordination}",
    "choose_axes": "The number of axes of {ordination} was chosen by parallel analysis",
    "stability": "The stability of the axes of {ordination} was assessed by the bootstrap",
    "mantel": "A {kind}Mantel test compared {a} with {b}{holding}",
    "procrustes": "A Procrustes test compared {a} with {b}",
    "partition": "Variation was partitioned among {sets} by adjusted R²",
}
_OF_THE_INPUT = ("name", "assay", "transform", "features", "distance", "missing")
_OF_THE_SCHEME = ("permutations", "blocks", "units", "series", "seed")
_OF_A_TEST = (
    *_OF_THE_INPUT,
    "formula",
    "column",
    "center",
    "covariates",
    "partial",
    "sets",
    "join",
)
_SOURCES = {
    "permanova": "Anderson (2001) for PERMANOVA",
    "pairwise_permanova": "Anderson (2001) for PERMANOVA",
    "dispersion": "Anderson (2006) for dispersion",
    "anosim": "Clarke (1993) for ANOSIM",
    "mantel": "Mantel (1967) for the Mantel test",
    "procrustes": "Jackson (1995) for the Procrustes test",
}
# Each is said whenever it is not None or False, so that a reader need not know the defaults.
_PHRASES = {
    "formula": "constrained by {}",
    "condition": "after removing the effects of {}",
    "ties": "with {} treatment of ties",
    "nonzero": "with {} non-zero loadings per axis",
    "l1": "with {} as the L1 bound per axis",
    "max_starts": "with up to {} starts",
    "init": "with a given configuration as one start",
    "n_residual_axes": "keeping {} residual axes",
    "pairwise": "pair by pair",
    "n_axes": "keeping {} axes",
    "permutations": "with R² adjusted by {} permutations",
    "seed": "seed {}",
    "share": "cumulative share {}",
    "level": "intervals at level {}",
}
_CHOICES = {
    ("by", "margin"): "marginal tests",
    ("by", "terms"): "sequential tests",
    ("by", "axis"): "axis by axis",
    ("by", None): "as a whole",
    ("bias_adjust", True): "distances adjusted for the bias of small groups",
    ("bias_adjust", False): "distances not adjusted for the bias of small groups, as in vegan",
    ("bias_adjust", "vegan"): "as vegan's betadisper with bias.adjust=TRUE",
    ("as_vegan", True): "with F and p as in vegan",
    ("adjust", False): "without holding other variables constant in the permutations, as in vegan",
    ("correction", "lingoes"): "with the Lingoes correction",
    ("correction", "cailliez"): "with the Cailliez correction",
    ("method", "pearson"): "Pearson correlation",
    ("method", "spearman"): "Spearman correlation",
    ("method", "rda"): "by RDA",
    ("method", "cca"): "by CCA",
    ("method", "dbrda"): "by db-RDA",
    ("scale", True): "features scaled to unit variance",
    ("ddof", 0): "with variances divided by n",
}


def phrases(step: Step, said: Collection[str]) -> Iterator[str]:
    """A phrase for each option but those already ``said``.

    One that has no wording here is given as ``option=value`` unless it is at its default, so a new
    option is never passed over.
    """
    try:
        parameters = dict(inspect.signature(calls.function(step.call)).parameters)
    except Unwritable:
        parameters = {}
    for option, value in step.arguments.items():
        if option in said:
            continue
        if not isinstance(value, list | dict) and (option, value) in _CHOICES:
            yield _CHOICES[option, value]
        elif option in _PHRASES:
            if value is not None and value is not False:
                yield _PHRASES[option].format(terms(value))
        elif value != getattr(parameters.get(option), "default", None):
            yield "with " + repr(Step("", {option: value}))[1:-1]


def terms(formula: Any) -> str:
    """A formula as text, also one that was given as a list."""
    if isinstance(formula, dict):  # an array, which is not on record
        return "given"
    return " + ".join(map(str, formula)) if isinstance(formula, list) else str(formula)


def test_sentences(tests: list[Tested], contents: ReportContext, label: Label) -> Iterable[str]:
    """A sentence for each test, or for all that differ only in their ordination."""
    alike: dict[str, list[Tested]] = {}
    for test in tests:
        alike.setdefault(_tested(test, "", contents, label), []).append(test)
    for group in alike.values():
        named = dict.fromkeys(_ordination(it, 0, contents, label) for it in group)
        yield _tested(group[0], joined(named), contents, label)


def _ordination(test: Tested, place: int, contents: ReportContext, label: Label) -> str:
    """What to call the ordination that is one of a test's inputs."""
    shown = (it for it in contents.ordinations if it.name == test.shown[place])
    return next(map(label, shown), "another ordination")


def _side(test: Tested, side: str, contents: ReportContext, label: Label) -> str:
    """One of the things that a Mantel or Procrustes test compared."""
    source, place = test.about.call.details[side], "ab".find(side)
    if "ordination" in source:
        return _ordination(test, place, contents, label) if place >= 0 else "another ordination"
    if "distance" not in source:
        return "other coordinates"
    made = test.about.inputs[place].options if place >= 0 else {}
    is_foreign = place >= 0 and not test.is_own[place]
    return _measured(source, made, contents) + " of other data" * is_foreign


def _tested(test: Tested, ordinations: str, contents: ReportContext, label: Label) -> str:
    facts, given, details = test.about.facts, test.about.call.arguments, test.about.call.details
    words = {key: terms(it) for key, it in given.items()} | {"ordination": ordinations}
    words |= {it: _side(test, it, contents, label) for it in ("a", "b", "partial") if it in details}
    words["kind"] = "partial " * ("partial" in details)
    words["holding"] = f", holding {words['partial']} constant" if "partial" in details else ""
    said = [*_OF_A_TEST, *_OF_THE_SCHEME, "resamples"]
    if isinstance(test.result, CovariateFit):
        words["axes"] = f"the first {counted(test.result.arrows.shape[1], 'axis')}"
        words["covariates"] = joined(test.result.table.index, most=8)
        said.append("n_axes")
    if test.call == "partition":
        words["sets"] = joined(f"{it} ({terms(of)})" for it, of in given["sets"].items())
    sentence = _TESTS.get(test.call, "{title}").format(**words, title=test.about.title)
    if test.call in (*calls.DISTANCE_TESTS, "partition"):
        sentence += f" on {_tested_data(test, ordinations, contents)}"
    notes = list(phrases(test.about.call, said))
    notes += [f"left out: {facts['left out']}"] if facts.get("left out") else []
    n_stated = len(contents.analysed.ids if contents.analysed else contents.experiment)
    if facts.get("samples", f"{n_stated:,}") != f"{n_stated:,}":
        notes.append(f"samples: {facts['samples']}")
    if test.call in ("choose_axes", "stability"):
        count = given.get("permutations") or given["resamples"]
        notes.append(f"{count:,} resamples; seed {given['seed']}")
    elif test.call == "partition" and given["method"] == "cca":
        count = given["permutations"]
        notes += [f"{count:,} permutations"] if isinstance(count, int) else []
        notes.append(f"seed {given['seed']}")
    elif scheme := schemes(test):
        notes.append(scheme.replace("free, ", "").replace("enumerated", "permutations enumerated"))
        notes += [f"seed {given['seed']}"] * ("; seed" in facts["permutations"])
        if (p := test.result.table["p"]).hasnans:
            notes.append(f"no p for {row_names(p.index[p.isna()])}")
        notes += ["p adjusted by Benjamini and Hochberg's method"] * ("p_adjusted" in facts)
    return f"{sentence} ({'; '.join(notes)})." if notes else f"{sentence}."


def _tested_data(test: Tested, ordinations: str, contents: ReportContext) -> str:
    details, (tested,) = test.about.call.details, test.about.inputs
    if tested.fit is None:
        return _measured(details, tested.options, contents)
    if test.shown[0] is not None:  # its own sentence says how they were made
        return f"the {vocabulary.distances(details['distance'])} of {ordinations}"
    return _measured(details, tested.fit.attrs["params"], contents)


def _measured(source: dict[str, Any], made: dict[str, Any], contents: ReportContext) -> str:
    """``Bray-Curtis dissimilarities of the 25 most variable features after ...``."""
    parts = [vocabulary.distances(source["distance"])] if source.get("distance") else []
    if (features := made.get("features")) is not None:
        count = f"the {features:,} " if isinstance(features, int) else ""
        parts.append(count + vocabulary.chosen(features))
    if source.get("assay") and len(contents.experiment.assays) > 1:
        parts.append(f"the assay “{source['assay']}”")
    text = " of ".join(parts) or "the table"
    if source.get("transform"):
        text += f" after {vocabulary.transformation(source['transform'])}"
    return text


def citations(tests: list[Tested]) -> list[str]:
    return [_SOURCES.get(it.call, "") for it in tests]
