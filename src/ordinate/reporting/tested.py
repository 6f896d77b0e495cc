"""The tests that a report is given: what each was run on, and the dispersion that goes with it."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ordinate.core.experiment import OrdinationExperiment
from ordinate.core.history import Step
from ordinate.core.messages import OrdinateWarning
from ordinate.core.metadata import is_quantity
from ordinate.core.ordination import Ordination
from ordinate.inference.group_spread import dispersion
from ordinate.inference.outcomes import About, Described
from ordinate.inference.studies import DISTANCE_OPTIONS, SAMPLING_OPTIONS
from ordinate.methods.variance_parts import Partition
from ordinate.reporting import calls
from ordinate.reporting.contents import Contents
from ordinate.reporting.wording import joined, percent

Data = tuple[Ordination | OrdinationExperiment, ...]

_SPREADS_DIFFER = 0.05


@dataclass(eq=False)
class Tested:
    """A result, and the call that gives it from the report's experiment if there is one."""

    result: Any
    about: About
    data: Data = ()
    arguments: dict[str, Any] = field(default_factory=dict)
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


def trace(results: list[Any], contents: Contents) -> list[Tested]:
    """The results in order, but with each dispersion under the PERMANOVA that it belongs to."""
    tests = [_traced(result, contents) for result in results]
    for test in tests:
        for column in _compared_groups(test, contents.experiment.samples):
            _add_dispersion(test, column, tests)
    beside = [each for test in tests for each in test.dispersions]
    return [test for test in tests if test not in beside]


def flattened(tests: list[Tested]) -> list[Tested]:
    """The tests, each followed by its dispersions."""
    return list(dict.fromkeys(each for test in tests for each in (test, *test.dispersions)))


def outcomes(test: Tested) -> Iterator[str]:
    """What a PERMANOVA, or a test of constraints, says about its terms."""
    if test.call not in ("permanova", "anova"):
        return
    rows = test.result.table.dropna(subset="p")
    terms = [
        f"{term} holds {percent(row['r2'])} of the variation (p = {row['p']:.2g})"
        for term, row in rows.iterrows()
    ]
    text = f"{test.about.title}{f' ({test.ordination})' if test.ordination else ''}: "
    text += f"{joined(terms)}."
    if test.uneven:
        text += f" The groups of {joined(test.uneven)} differ in spread, which can lower p."
    if terms:
        yield text


def _traced(result: Any, contents: Contents) -> Tested:
    """A result knows only the name of what it tested, so its statistics are worked out again."""
    if isinstance(result, Partition):
        return Tested(result, About("Variation partitioning", result.facts, (), Step("partition")))
    for data, arguments in _candidates(result.call, contents):
        if _gives(result, data, arguments):
            return Tested(result, result.about, data, arguments, _home(result.call, data, contents))
    remark = "It could not be traced to the data of this report, so the script leaves it out."
    return Tested(result, result.about, remarks=[remark])


def _candidates(step: Step, contents: Contents) -> Iterator[tuple[Data, dict[str, Any]]]:
    experiment, by_name = contents.experiment, {it.name: it for it in contents.ordinations}
    arguments, details = step.arguments, step.details
    is_pair = step.call in calls.COMPARISONS
    sides = [details["a"], details["b"]] if is_pair else [details]
    data = [
        experiment if side.get("data") == "table" else by_name.get(side.get("ordination", ""))
        for side in sides
    ]
    if all(each is not None for each in data):
        yield tuple(each for each in data if each is not None), arguments
    if step.call not in calls.DISTANCE_TESTS:
        return
    # Ready-made distances may be stored here, or be those of the table or of an ordination.
    rest = {key: it for key, it in arguments.items() if key not in DISTANCE_OPTIONS}
    if "assay" in details:
        made = {key: details[key] or None for key in ("distance", "assay", "transform")}
        yield (experiment,), rest | made
    yield from (((experiment,), {**rest, "distance": name}) for name in experiment.distances)
    for ordination in contents.ordinations:
        if ordination.dataset.attrs.get("distance") == details["distance"]:
            yield (ordination,), rest


def _gives(result: Described, data: Data, arguments: dict[str, Any]) -> bool:
    if result.call.call in calls.AXIS_TESTS:
        is_same = getattr(result, "ordination", None) == data[0]
        # Only covariates can have been edited since, and untested ones are the report's own.
        if not (is_same and "covariates" in arguments and arguments["permutations"]):
            return is_same
    arguments = {key: it for key, it in arguments.items() if key not in SAMPLING_OPTIONS}
    if not Step("", arguments).replayable:
        return False
    try:
        again = calls.function(result.call.call)(*data, **arguments, permutations=0).table
    except (ValueError, KeyError):
        return False
    given = result.table
    columns = given.columns.intersection(["df", "ss", "inertia", "r2", "F", "statistic"])
    return again.index.equals(given.index) and np.allclose(
        again[columns], given[columns], rtol=1e-7, atol=0, equal_nan=True
    )


def _home(step: Step, data: Data, contents: Contents) -> str | None:
    """The ordination that was tested, or the first that maps the same distances."""
    if len(data) > 1:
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
    same = ours.details == theirs.details and bool(spread.data) == bool(test.data)
    same = same and ours.arguments["features"] == theirs.arguments["features"]
    return same and ours.arguments["column"] == column


def _dispersion(test: Tested, column: str) -> Tested:
    own = {key: it for key, it in test.arguments.items() if key not in ("formula", "by")}
    arguments: dict[str, Any] = {"column": column} | own
    if not test.data or not Step("", arguments).replayable:
        raise ValueError("That needs the same distances and scheme: add od.dispersion to tests=.")
    with warnings.catch_warnings(action="ignore", category=OrdinateWarning):  # its notes repeat it
        result = dispersion(test.data[0], **arguments)
    return Tested(result, result.about, test.data, arguments)
