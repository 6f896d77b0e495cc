"""A user's own function as a transform. Files hold its name and a token, and never its code."""

from __future__ import annotations

import secrets
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ordinate._base.typing import Array
from ordinate.core.provenance.history import function_name
from ordinate.numerics.tables.blocks import to_dense
from ordinate.preprocessing.checks import Table
from ordinate.preprocessing.transforms import plain

# By random tokens, so that a file can only ever name a function that this process was given.
_GIVEN: dict[float, partial[Any]] = {}


class OwnFunction(str):
    """A step's name, with the function that it stands for."""

    function: Callable[..., Any]

    @classmethod
    def of(cls, function: Callable[..., Any]) -> OwnFunction:
        name = cls(function_name(function))
        name.function = function
        return name


def is_own(name: str) -> bool:
    """Whether a step is such a function. A registered name has no spaces."""
    return name.startswith("function ")


def fit_transform(table: Table, name: str, options: dict[str, Any]) -> tuple[Table, dict[str, Any]]:
    """The transformed table, and what ``repeat`` needs."""
    if not isinstance(name, OwnFunction):
        raise _lost(name)
    function = partial(name.function, **options)
    result = _applied(function, table, name)
    by_row = _treats_rows_apart(function, to_dense(table.values), to_dense(result.values))
    known = (key for key, it in _GIVEN.items() if it.func is name.function and not it.keywords)
    token = (None if options else next(known, None)) or float(secrets.randbits(52))
    _GIVEN[token] = function
    return result, {"token": token, "by_row": float(by_row)}


def repeat(table: Table, name: str, parts: dict[str, Any], *, is_same_table: bool) -> Table:
    if not (parts["by_row"] or is_same_table):
        raise ValueError(
            f"The {name} treats a sample differently by itself than among others, so it cannot be "
            "repeated on other samples. Write it as an od.extend.Transform, whose fit= works out "
            "whatever needs all the samples."
        )
    if (function := _GIVEN.get(float(parts["token"]))) is None:
        raise _lost(name)
    return _applied(function, table, name)


def _lost(name: str) -> ValueError:
    return ValueError(
        f"This needs your {name}, but a file never holds code, so it cannot be repeated after "
        "reopening. Transform and fit again with the function, or register it by name, as an "
        "od.extend.Transform, before you do."
    )


def _applied(function: Callable[[Array], Any], table: Table, name: str) -> Table:
    who = f"The {name}"
    result = table._replace(values=plain.call(function, table.values, who))
    return plain.with_finite_values(result, table.stats.n_missing, who)


def _treats_rows_apart(function: Callable[[Array], Any], given: Array, found: Array) -> bool:
    half = len(given) // 2
    parts = (slice(-1, None), slice(half), slice(half, None)) if half else ()
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            return all(plain.agree(plain.call(function, given[it], ""), found[it]) for it in parts)
        except Exception:  # whatever it raises, it needs the other samples
            return False
