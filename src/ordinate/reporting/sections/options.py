"""How the options of methods read in the methods paragraph."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterator
from typing import Any

from ordinate.core.provenance.history import Step
from ordinate.reporting.script import calls
from ordinate.reporting.script.calls import Unwritable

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
    "n_axes": "keeping {} axes",
    "permutations": "with R² adjusted by {} permutations",
    "seed": "seed {}",
}
_CHOICES = {
    ("correction", "lingoes"): "with the Lingoes correction",
    ("correction", "cailliez"): "with the Cailliez correction",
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
