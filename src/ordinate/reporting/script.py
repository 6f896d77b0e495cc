"""The script that recomputes a report's results, and checks them against the report's numbers."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ordinate.core.ordination import Ordination
from ordinate.reporting import calls
from ordinate.reporting.calls import Code, Unwritable, literal, statement, stored
from ordinate.reporting.contents import Contents, Map
from ordinate.reporting.replay import replay
from ordinate.reporting.tested import Tested

_CHECKED_AXES, _CHECKED_ROWS = 3, 5
_CHECKED_COLUMNS = ("r2", "F", "statistic", "eigenvalue", "p")
_PRELUDE = '''"""Recomputes an Ordinate report's results, and checks them against it."""

import numpy as np
import pandas as pd

import ordinate as od


def check(what, found, reported):
    if not np.allclose(found, reported, rtol=1e-4, atol=0, equal_nan=True):
        raise SystemExit(
            f"{what} differs from the report: {np.asarray(found)}, not {reported}. "
            "Either the input or the versions differ, or values were edited by hand."
        )'''


class Script(NamedTuple):
    text: str
    needs: str  # what it starts from, and why
    omissions: list[str]


def write_script(contents: Contents, tests: list[Tested]) -> Script:
    """``tests`` has every result on the page, with those of covariates and dispersions."""
    needs, lines, omissions = replay(contents)
    checks = [check for map_ in contents.maps for check in _check_scores(map_)]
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


def _test(test: Tested, variable: str) -> str:
    if not test.data:
        raise Unwritable(test.call)
    data = [stored(it.name) if isinstance(it, Ordination) else calls.EXPERIMENT for it in test.data]
    return statement(test.step, data, variable)


def _check_scores(map_: Map) -> Iterator[str]:
    """The mean size of each axis's scores, and the largest, which tells its direction."""
    name, scores = map_.ordination.name, map_.scores[:, :_CHECKED_AXES]
    for summary, numbers in (("abs().mean()", np.abs(scores).mean(0)), ("max()", scores.max(0))):
        yield _check(name, stored(name, f".scores().{summary}.iloc[:{_CHECKED_AXES}]"), numbers)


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
