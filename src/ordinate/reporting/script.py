"""The script that recomputes a report's results, and checks them against the report's numbers."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ordinate.core.history import Step
from ordinate.core.ordination import Ordination
from ordinate.core.state import read_state
from ordinate.distances.catalogue import metric_name
from ordinate.numerics.blocks import is_lazy
from ordinate.reporting import calls, provenance
from ordinate.reporting.calls import Code, Unwritable, literal, statement, stored
from ordinate.reporting.contents import Contents, Map
from ordinate.reporting.tested import Tested
from ordinate.reporting.wording import joined

SAVED = "experiment.h5ad"

_CHECKED_AXES, _CHECKED_ROWS = 3, 5
_CHECKED_COLUMNS = ("r2", "F", "statistic", "eigenvalue", "p")
_PRELUDE = '''"""Recomputes an Ordinate report's results, and checks them against it."""

import numpy as np

import ordinate as od


def check(what, found, reported):
    if not np.allclose(found, reported, rtol=1e-4, atol=0, equal_nan=True):
        raise SystemExit(
            f"{what} differs from the report: {np.asarray(found)}, not {reported}. "
            "Either the input or the versions differ, or values were edited by hand."
        )'''
# What a result keeps of an argument that was too large for the history.
_KEPT = {
    "weights": ("sample_weights", ".weights"),
    "feature_weights": ("feature_weights", ".dataset['feature_weights'].to_series()"),
    "features": ("feature", ".features.index"),
    "distance": (
        "distances",
        ".dataset['distances'].to_pandas().set_axis(exp.samples.index, axis=1)",
    ),
}


class Script(NamedTuple):
    text: str
    needs: str  # what it starts from, and why
    omissions: list[str]


class _NotReplayable(Exception):
    """The history does not lead to the experiment. The message says why."""


def write_script(contents: Contents, tests: list[Tested]) -> Script:
    """``tests`` has every result on the page, with those of covariates and dispersions."""
    try:
        needs, lines, fitted = _replay(contents, tests)
    except _NotReplayable as reason:
        needs = f"It starts from the saved experiment, exp.write({SAVED!r}), because {reason}."
        lazy = any(map(is_lazy, contents.experiment.assays.values()))
        lines, fitted = [_statement(Step("read", {"path": SAVED, "lazy": lazy}))], set()
    omissions, checks = [], []
    for map_ in contents.maps:
        name = map_.ordination.name
        try:
            lines += [] if name in fitted else [_refit(map_)]
        except _NotReplayable as reason:
            omissions.append(f"The ordination {name!r} is taken as it was saved: {reason}.")
        checks.append(_check_scores(map_))
    if any(step.call == "store_ordination" for step in contents.experiment.history):
        omissions.append("Axes that were flipped by hand may come out the other way round.")
    tested = []
    for number, test in enumerate(tests, 1):
        try:
            tested.append(_test(test, variable := f"test_{number}"))
            checks += _check_table(test, variable)
        except Unwritable:
            omissions.append(f"{test.about.title} is left out: its input is not on record.")
    omissions = list(dict.fromkeys(omissions))
    blocks = ["\n".join([*map(_comment, [needs, *omissions]), *lines]), "\n".join(tested)]
    blocks.append("\n".join([*checks, "print('The results agree with the report.')"]))
    return Script(f"{_PRELUDE}\n\n\n" + "\n\n".join(filter(None, blocks)) + "\n", needs, omissions)


def _replay(contents: Contents, tests: list[Tested]) -> tuple[str, list[str], set[str]]:
    """What the script needs, its statements from the last read on, and the names that they fit."""
    history = provenance.public_history(contents.experiment)
    starts = [place for place, step in enumerate(history) if step.call in calls.ORIGINS]
    if not starts:
        raise _NotReplayable("the table was put together in memory, not read from a file")
    origin, *steps = history[starts[-1] :]
    steps, fitted = _without_superseded(steps, contents)
    _require_no_handwork(contents, [*steps, *(test.step for test in tests)], fitted)
    if origin.details.get("names_clash"):
        raise _NotReplayable("two of the input files have the same name")
    lines = []
    for step in (origin, *steps):
        try:
            lines.append(_statement(step))
        except Unwritable:
            raise _NotReplayable(f"the step {step.call!r} cannot be replayed") from None
    if origin.call != "read":
        return f"It starts from od.{origin.call}().", lines, fitted
    files = joined(map(repr, dict.fromkeys(provenance.files_of(origin).values())))
    return f"Run it in a folder that holds {files}.", lines, fitted


def _statement(step: Step) -> str:
    if step.call == "read":
        options = dict(step.arguments)
        return statement(Step("read", options), [options.pop("path", None)], "exp")
    if step.call in calls.DATASETS:
        return statement(step, (), "exp")
    if step.call in (*calls.REDUCTIONS, "subset"):
        return statement(step, target="exp")
    if step.call not in (*calls.METHODS, "transform", "use"):
        raise Unwritable(step.call)
    return statement(step)


def _without_superseded(steps: list[Step], contents: Contents) -> tuple[list[Step], set[str]]:
    """The steps without fits that were later replaced or removed, and the names of the others."""
    current = {each.name: _fit(each) for each in contents.ordinations}
    kept, fitted = [], set()
    for step in reversed(steps):
        name = str(step.arguments.get("name"))
        if step.call not in (*calls.METHODS, "delete_ordination"):
            kept.append(step)
        elif name not in fitted and step == current.get(name):
            kept.append(step)
            fitted.add(name)
    return kept[::-1], fitted


def _require_no_handwork(contents: Contents, steps: list[Step], fitted: set[str]) -> None:
    """Refuse what is known to have happened outside the history. The checks catch the rest."""
    experiment = contents.experiment
    loaded = read_state(experiment.adata).loaded
    for map_ in contents.maps:
        name = map_.ordination.name
        if name not in fitted and name not in loaded.get("ordinations", ()):
            raise _NotReplayable(f"the history does not say how {name!r} was made")
        if map_.is_current is False:
            raise _NotReplayable(f"the table was changed after {name!r} was fitted")
    transformed = [step.arguments.get("name") for step in steps if step.call == "transform"]
    added = [
        *(it for it in experiment.samples if it not in loaded.get("samples", ())),
        *(it for it in experiment.features if it not in loaded.get("features", ())),
        *(it for it in experiment.assays if it not in (*loaded.get("assays", ()), *transformed)),
        *(it for it in experiment.distances if not metric_name(it)),
    ]
    used = "\n".join(text for step in steps for text in _texts(_inputs(step)))
    for name in map(str, added):
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", used):
            raise _NotReplayable(f"the analysis uses {name!r}, which no step of the history made")


def _inputs(step: Step) -> dict[str, Any]:
    return {key: it for key, it in step.arguments.items() if key != "name" or step.call == "use"}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _fit(ordination: Ordination) -> Step:
    return Step(ordination.method, {**ordination.params, "name": ordination.name})


def _refit(map_: Map) -> str:
    """The statement that fits a saved ordination again."""
    ordination, step = map_.ordination, _fit(map_.ordination)
    if "fitted_by" in ordination.dataset.attrs:
        raise _NotReplayable("scanpy fitted it")
    if not map_.is_whole:
        raise _NotReplayable("the experiment has been subset since it was fitted")
    if map_.is_current is False:
        raise _NotReplayable("its table has changed since")
    if step.call not in calls.METHODS:
        raise _NotReplayable("its method is not known")
    for option, (variable, path) in _KEPT.items():
        is_lost = not Step("", {option: step.arguments.get(option)}).replayable
        if is_lost and variable in ordination.dataset.variables:
            step.arguments[option] = stored(ordination.name, path)
    try:
        return statement(step)
    except Unwritable:
        raise _NotReplayable("one of its arguments is not on record") from None


def _test(test: Tested, variable: str) -> str:
    if not test.data:
        raise Unwritable(test.call)
    data = [stored(it.name) if isinstance(it, Ordination) else calls.EXPERIMENT for it in test.data]
    return statement(test.step, data, variable)


def _check_scores(map_: Map) -> str:
    name, sizes = map_.ordination.name, np.abs(map_.scores[:, :_CHECKED_AXES]).mean(axis=0)
    return _check(name, stored(name, f".scores().abs().mean().iloc[:{_CHECKED_AXES}]"), sizes)


def _check_table(test: Tested, variable: str) -> Iterator[str]:
    table = test.result.table.head(_CHECKED_ROWS)
    columns = [it for it in _CHECKED_COLUMNS if it in table and table[it].notna().any()]
    for column in dict.fromkeys(columns[:1] + columns[-1:]):
        found = Code(f"{variable}.table[{column!r}].head({_CHECKED_ROWS})")
        yield _check(variable, found, table[column])


def _check(what: str, found: Code, numbers: Any) -> str:
    rounded = [float(f"{each:.6g}") for each in numbers]
    return calls.laid_out("check", [[literal(each)] for each in (what, found, rounded)])


def _comment(text: str) -> str:
    """Names come as their repr, so nothing in them ends a line."""
    return textwrap.fill(text, 88, initial_indent="# ", subsequent_indent="# ")
