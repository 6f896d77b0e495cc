"""Recorded steps as Python source.

A history may come from somebody else's file. So a function must be on a fixed list, an argument's
name must be a plain identifier, and a value is only ever written as a literal.
"""

from __future__ import annotations

import inspect
import keyword
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import ordinate
from ordinate.core.experiment import OrdinationExperiment
from ordinate.core.history import Step

DATASETS = tuple(
    f"datasets.{name}"
    for name in (
        *("airway", "dune", "global_patterns", "hiiragi", "hiiragi_qpcr", "iris", "metabolites"),
        *("mite", "mouse_metabolites", "olympic", "tcell", "turtles", "varespec", "wine"),
    )
)
ORIGINS = ("read", *DATASETS)
REDUCTIONS = ("filter", "most_variable", "rarefy", "aggregate")
METHODS = ("pca", "sparse_pca", "ca", "pcoa", "nmds", "rda", "cca", "dbrda")
DISTANCE_TESTS = ("permanova", "pairwise_permanova", "dispersion", "anosim")
COMPARISONS = ("mantel", "procrustes")
AXIS_TESTS = ("project_covariates", "choose_axes", "stability")
WEIGHTINGS = tuple(f"weighting.{it}" for it in ("balanced", "blocks", "by_total", "precision"))

_OF_EXPERIMENT = ("subset", "use")
_OF_PACKAGE = (
    *(*ORIGINS, "transform", *REDUCTIONS, *METHODS, *WEIGHTINGS),
    *(*DISTANCE_TESTS, *COMPARISONS, *AXIS_TESTS, "anova"),
)
_WIDTH, _INDENT = 88, " " * 4


class Unwritable(ValueError):
    """A step cannot be written as a call."""


@dataclass(frozen=True)
class Code:
    """Source of our own, which no history can hold since it is not JSON."""

    text: str


EXPERIMENT = Code("exp")


def stored(name: str, suffix: str = "") -> Code:
    """An ordination of the script's experiment."""
    return Code(f"exp.ordinations[{literal(name)}]{suffix}")


def function(call: str) -> Callable[..., Any]:
    """The function that a step names, if it is on the list."""
    if call in _OF_EXPERIMENT:
        return getattr(OrdinationExperiment, call)
    if call not in _OF_PACKAGE:
        raise Unwritable(call)
    return attrgetter(call)(ordinate)


def statement(step: Step, data: Iterable[Any] = (EXPERIMENT,), target: str = "") -> str:
    """``target = od.call(data, arguments)``, without the arguments that are at their defaults."""
    data, signature = list(data), inspect.signature(function(step.call))
    try:
        signature.bind(*data, **step.arguments)
    except TypeError:
        raise Unwritable(step.call) from None
    is_method = step.call in _OF_EXPERIMENT
    parts = [[literal(each)] for each in data[is_method:]]
    for name, value in step.arguments.items():
        if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
            raise Unwritable(step.call)
        default = getattr(signature.parameters.get(name), "default", inspect.Parameter.empty)
        if name == "seed" or type(value) is not type(default) or value != default:
            first, *others = _pieces(value)
            parts.append([f"{name}={first}", *others])
    head = f"{target and f'{target} = '}{'exp' if is_method else 'od'}.{step.call}"
    return laid_out(head, parts)


def laid_out(head: str, parts: list[list[str]]) -> str:
    """A call on one line, or with each argument on lines of its own that break between pieces."""
    line = f"{head}({', '.join(' '.join(pieces) for pieces in parts)})"
    if len(line) <= _WIDTH:
        return line
    lines = [f"{head}("]
    for first, *others in parts:
        lines.append(_INDENT + first)
        for piece in others:
            if len(lines[-1]) + len(piece) + 2 > _WIDTH:
                lines.append(2 * _INDENT + piece)
            else:
                lines[-1] += f" {piece}"
        lines[-1] += ","
    return "\n".join([*lines, ")"])


def literal(value: Any) -> str:
    """Source for a JSON value, or for the weighting that it records."""
    if isinstance(value, Code):
        return value.text
    if isinstance(value, list):
        return " ".join(_pieces(value))
    if isinstance(value, Mapping):
        return _mapping(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if type(value) not in (str, int, float, bool, type(None)):
        raise Unwritable(type(value).__name__)
    return repr(value)


def _pieces(value: Any) -> list[str]:
    if not isinstance(value, list):
        return [literal(value)]
    items = [f"{literal(item)}," for item in value] or [","]
    items[0] = f"[{items[0]}"
    items[-1] = f"{items[-1][:-1]}]"
    return items


def _mapping(value: Mapping[str, Any]) -> str:
    if "unrecorded" in value:
        raise Unwritable(str(value["unrecorded"]))
    if value.keys() != {"call", "arguments"}:
        return "{" + ", ".join(f"{literal(k)}: {literal(it)}" for k, it in value.items()) + "}"
    if value["call"] not in WEIGHTINGS or not isinstance(value["arguments"], dict):
        raise Unwritable("weights")
    return statement(Step(**value))
