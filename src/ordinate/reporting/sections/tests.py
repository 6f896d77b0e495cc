"""The tests that a report is given: what each was run on, and the dispersion that goes with it."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ordinate._base.messages import OrdinateWarning
from ordinate.core.metadata import is_quantity
from ordinate.core.ordination import Ordination
from ordinate.core.provenance.history import Step
from ordinate.inference._results import About, Described
from ordinate.inference.dispersion import dispersion
from ordinate.inference.partition import Partition
from ordinate.reporting.context import ReportContext
from ordinate.reporting.formatting import joined, percent
from ordinate.reporting.matching import Data, Matcher
from ordinate.reporting.script import calls

_SPREADS_DIFFER = 0.05


@dataclass(eq=False)
class Tested:
    """A result, and the call that gives it from the report's experiment if there is one."""

    result: Any
    about: About
    data: Data = ()
    arguments: dict[str, Any] = field(default_factory=dict)
    is_own: tuple[bool, ...] = (True,)  # whether each of its inputs is the report's
    shown: tuple[str | None, ...] = (None,)  # the report's ordination that each input is
    ordination: str | None = None  # beside which it is shown
    dispersions: list[Tested] = field(default_factory=list)
    uneven: list[str] = field(default_factory=list)  # columns whose groups differ in spread
    remarks: list[str] = field(default_factory=list)

    @property
    def call(self) -> str:
        return self.about.call.call

    @property
    def step(self) -> Step:
        return Step(self.call, self.arguments)


def as_results(given: Any, option: str) -> list[Any]:
    """One result or several, as a list."""
    is_one = isinstance(given, Described | pd.DataFrame | str) or not isinstance(given, Iterable)
    results = [] if given is None else [given] if is_one else list(given)
    for result in results:
        if not isinstance(result, Described | Partition):
            raise ValueError(
                f"{option}= takes what the tests return, as in "
                f"{option}=[od.permanova(ordination, 'group')], not a {type(result).__name__}."
            )
    return results


def arrange(results: list[Any], contents: ReportContext) -> list[Tested]:
    """The results in order, but with each dispersion under the PERMANOVA that it belongs to.

    A result of other data is refused.
    """
    matcher = Matcher(contents)
    tests = [_matched(result, matcher) for result in results]
    for test in tests:
        for column in _compared_groups(test, contents.samples):
            _add_dispersion(test, column, tests)
    beside = [each for test in tests for each in test.dispersions]
    return [test for test in tests if test not in beside]


def flattened(tests: list[Tested]) -> list[Tested]:
    """The tests, each followed by its dispersions."""
    return list(dict.fromkeys(each for test in tests for each in (test, *test.dispersions)))


def outcomes(test: Tested) -> Iterator[str]:
    """What a PERMANOVA, or a test of constraints, says about its terms, and how it was reached."""
    if test.call not in ("permanova", "anova"):
        return
    terms = [
        f"{term} holds {percent(row['r2'])} of the variation "
        + ("(no p)" if pd.isna(row["p"]) else f"(p = {row['p']:.3g})")
        for term, row in test.result.table.dropna(subset="r2").iterrows()
    ]
    place = f" ({test.ordination})" if test.ordination else ""
    count = test.about.facts.get("samples", "").partition(", ")[0]
    text = [f"{test.about.title}{place}{count and f' of {count} samples'}:"]
    text.append(f"{joined(terms)}.")
    if scheme := schemes(test):
        text.append(f"Permutation scheme: {scheme}.")
    text += test.about.notes
    if test.uneven:
        text.append(f"The groups of {joined(test.uneven)} differ in spread, which can lower p.")
    if terms:
        yield " ".join(text)


def schemes(test: Tested) -> str:
    """How a test permuted, row by row where its rows differ. Empty if it did not."""
    table = test.result.table
    if (
        "scheme" in table
        and len(groups := table.dropna(subset="p").groupby("scheme", sort=False)) > 1
    ):
        return "; ".join(f"for {row_names(rows.index)}, {scheme}" for scheme, rows in groups)
    scheme = test.about.facts.get("permutations", "not tested").rsplit("; seed", 1)[0]
    return "" if scheme.startswith("not tested") else scheme


def row_names(rows: pd.Index) -> str:
    """Terms, or pairs of groups."""
    return joined(" against ".join(map(str, it)) if isinstance(it, tuple) else it for it in rows)


def _matched(result: Any, matcher: Matcher) -> Tested:
    if isinstance(result, Partition):
        about = About("Variation partitioning", result.facts, (), result.call, result.inputs)
    else:
        about = result.about
    match = matcher.match(about)
    test = Tested(result, about, match.data, match.arguments, match.is_own, match.shown)
    test.ordination = _shown_beside(about.call, match.data, matcher.contents)
    if not match.is_certain:
        test.remarks.append(
            "It was run on ready-made distances that this experiment does not hold. Its samples "
            "and columns are this report's, but nothing tells which table the distances came from."
        )
    return test


def _shown_beside(step: Step, data: Data, contents: ReportContext) -> str | None:
    """The ordination that was tested, or the first that records the same distances."""
    if len(data) != 1:
        return None
    if isinstance(data[0], Ordination):
        return data[0].name
    for ordination in contents.ordinations:
        attrs = ordination.dataset.attrs
        same = all(
            attrs.get(it) == step.details.get(it) for it in ("assay", "transform", "distance")
        )
        if same and attrs["params"].get("features") == step.arguments.get("features"):
            return None if ordination.subset_note else ordination.name
    return None


def shown_columns(result: Any) -> list[str]:
    """The columns that a test was told to compare or project. Its blocks and units are not."""
    given = result.call.arguments
    if result.call.call == "project_covariates" and given["covariates"] is None:
        return []
    if result.call.call not in (*calls.DISTANCE_TESTS, "project_covariates"):
        return []
    structure = [given.get(option) for option in ("blocks", "units", "series")]
    named = given.get("covariates") or given.get("column")
    named = named if isinstance(named, list) else [named]
    return [it for it in result.about.inputs[0].columns if it in named or it not in structure]


def tested_columns(result: Any) -> list[str]:
    """What a test of distances compared: its column, or its terms with ``C(k)`` as ``k``."""
    if isinstance(result, Partition) or result.call.call not in calls.DISTANCE_TESTS:
        return []
    if "column" in result.call.arguments:
        return [result.call.arguments["column"]]
    return [it[2:-1] if it.startswith("C(") and it.endswith(")") else it for it in result.index]


def _compared_groups(test: Tested, samples: pd.DataFrame) -> list[str]:
    if test.call not in ("permanova", "pairwise_permanova"):
        return []
    columns = [name for name in tested_columns(test.result) if name in samples]
    numbers = [name for name in columns if is_quantity(samples[name])]
    # A number that was tested under its own name was not taken for groups.
    return [it for it in columns if it not in numbers or it not in test.result.index.tolist()]


def _add_dispersion(test: Tested, column: str, tests: list[Tested]) -> None:
    given = (it for it in tests if it.call == "dispersion" and _is_about(it, test, column))
    try:
        spread = next(given, None) or _dispersion(test, column)
    except ValueError as refusal:
        test.remarks.append(f"The spreads of the groups of {column} were not compared. {refusal}")
        return
    shown = (it.about.call for each in tests for it in each.dispersions if it.data == spread.data)
    if spread.about.call not in shown:
        test.dispersions.append(spread)
    if (spread.result["p"] <= _SPREADS_DIFFER).any():
        test.uneven.append(column)
        test.remarks.append(
            f"The groups of {column} differ in spread, which by itself can make a PERMANOVA "
            "significant. See on the map whether their centres differ too."
        )


def _is_about(spread: Tested, test: Tested, column: str) -> bool:
    ours, theirs = spread.about.call, test.about.call
    same = ours.details == theirs.details and spread.ordination == test.ordination
    same = same and spread.about.inputs[0].fingerprint == test.about.inputs[0].fingerprint
    same = same and ours.arguments["features"] == theirs.arguments["features"]
    return same and ours.arguments["column"] == column


def _dispersion(test: Tested, column: str) -> Tested:
    own = {
        key: it for key, it in test.arguments.items() if key not in ("formula", "by", "as_vegan")
    }
    arguments: dict[str, Any] = {"column": column} | own
    if not test.data or not Step("", arguments).replayable:
        raise ValueError("That needs the same distances and scheme: add od.dispersion to tests=.")
    with warnings.catch_warnings(action="ignore", category=OrdinateWarning):  # its notes repeat it
        result = dispersion(test.data[0], **arguments)
    return Tested(result, result.about, test.data, arguments, test.is_own, test.shown)
