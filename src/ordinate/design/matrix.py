"""From a formula and sample metadata to a design matrix.

formulaic is the tests' oracle, and is not used here. Besides the time to load it, it takes 2 to 3
ms for a small design where this takes 0.2 to 0.5, and it codes ``a:b`` without its main effects in
other columns than those that stored results keep.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordinate._base.memory import require_memory
from ordinate._base.messages import check_choice, counted, listing
from ordinate._base.typing import Array
from ordinate.core.arguments import Formula
from ordinate.core.labels.metadata import column, is_quantity, level_name, levels
from ordinate.design.formula import Product, Variable, parse_terms

# For each term, for each of its variables: its name, its column, its levels (None for a number),
# and whether the first level is the baseline. It is plain JSON, so that a result can keep it.
Coding = list[list[dict[str, Any]]]
Kind = Literal["number", "category"]


@dataclass(frozen=True)
class Term:
    """A main effect or an interaction."""

    name: str
    kind: Kind  # "category" if any of its variables is one
    sources: tuple[str, ...]  # the metadata columns
    span: slice  # its columns of the design matrix

    def contains(self, other: Term) -> bool:
        """Whether this is an interaction of ``other`` with more."""
        return set(other.sources) < set(self.sources)


@dataclass(frozen=True)
class Design:
    """A formula's numbers: a row for each sample, with no intercept and not centred."""

    matrix: Array
    names: list[str]  # of the matrix's columns, such as "Management[HF]:A1"
    terms: list[Term]
    coding: Coding

    @classmethod
    def of(cls, coding: Coding, matrix: Array) -> Design:
        """The design whose matrix was made with this coding."""
        names: list[str] = []
        terms = []
        for parts in coding:
            start = len(names)
            names += map(":".join, product(*map(_column_names, parts)))
            kind: Kind = "category" if any(part["levels"] for part in parts) else "number"
            name, sources = ":".join(it["name"] for it in parts), [it["column"] for it in parts]
            terms.append(Term(name, kind, tuple(sources), slice(start, len(names))))
        return cls(matrix, names, terms, coding)

    @classmethod
    def of_numbers(cls, matrix: Array, name: str) -> Design:
        """Ready-made columns, each a term of this name."""
        part = {"name": name, "column": name, "levels": None, "baseline": False}
        return cls.of([[part]] * matrix.shape[1], matrix)

    @property
    def sources(self) -> list[str]:
        """The metadata columns of all terms."""
        return list(dict.fromkeys(source for term in self.terms for source in term.sources))

    @property
    def term_columns(self) -> list[Array]:
        """The matrix, term by term."""
        return [self.matrix[:, term.span] for term in self.terms]


def design(formula: Formula, samples: pd.DataFrame, option: str = "formula") -> Design:
    """The design of a formula, with each category's first level as its baseline."""
    products = parse_terms(formula, map(str, samples.columns), option)
    present = {frozenset(each) for each in [(), *products]}
    coding = [[_code(it, each, present, samples) for it in each] for each in products]
    return Design.of(coding, apply_coding(coding, samples))


def apply_coding(coding: Coding, samples: pd.DataFrame) -> Array:
    """The design matrix of any samples, with the levels and baselines of a fit."""
    sources = [part["column"] for parts in coding for part in parts]
    _refuse_missing(
        _missing_in(samples, sources), samples.index, "Fill them in, or leave those samples out."
    )
    width = sum(math.prod(len(_column_names(part)) for part in parts) for parts in coding)
    remedy = "Look for a column of ids, or of numbers held as text, among its terms."
    require_memory(32 * len(samples) * width, f"A design of {width:,} columns", remedy)
    columns = [reduce(_interaction, (_values(it, samples) for it in parts)) for parts in coding]
    return np.hstack([np.empty((len(samples), 0)), *columns])


def formula_columns(samples: pd.DataFrame, **formulas: Formula | None) -> list[str]:
    """The columns that formulas use, named by their options. ``None`` stands for no formula."""
    return [
        variable.column
        for option, formula in formulas.items()
        if formula is not None
        for term in parse_terms(formula, map(str, samples.columns), option)
        for variable in term
    ]


def complete_samples(samples: pd.DataFrame, missing: str, **formulas: Formula | None) -> Array:
    """A mask of the samples that have every column of the formulas, named by their options.

    Unless ``missing`` is ``"drop"``, a missing value is an error. ``None`` stands for no formula.
    """
    check_choice("missing", missing, ("raise", "drop"))
    absent = _missing_in(samples, formula_columns(samples, **formulas))
    complete = ~np.any([np.zeros(len(samples), dtype=bool), *absent.values()], axis=0)
    if not complete.any():
        _refuse_missing(absent, samples.index, "That leaves no sample. Leave out a column.")
    if missing == "raise":
        _refuse_missing(
            absent,
            samples.index,
            "Fill them in, or pass missing='drop' to leave those samples out.",
        )
    return complete


def can_code(coding: Coding, samples: pd.DataFrame) -> Array:
    """A mask of the samples that have every column of a fit, and only groups that it saw."""
    known = np.ones(len(samples), dtype=bool)
    for part in (part for parts in coding for part in parts):
        if part["column"] not in map(str, samples.columns):
            return np.zeros_like(known)
        values = _source(samples, part["column"])
        known &= values.notna().to_numpy()
        if part["levels"] is not None:
            known &= _positions(values, part["levels"]) >= 0
    return known


def memberships(coding: Coding, samples: pd.DataFrame) -> tuple[list[str], Array]:
    """The names of all groups of a design's categories, and a column of 0 and 1 for each."""
    categories = {part["column"]: part for parts in coding for part in parts if part["levels"]}
    whole = [[{**part, "baseline": False}] for part in categories.values()]
    groups = Design.of(whole, apply_coding(whole, samples))
    return groups.names, groups.matrix


def _indicators(values: pd.Series, groups: list[str]) -> Array:
    positions = _positions(values, groups)
    if (positions < 0).any():
        unseen = values[positions < 0]
        raise ValueError(
            f"The column {values.name!r} has groups that the fit did not see: "
            f"{listing(unseen.unique())}, in {listing(unseen.index)}. "
            f"The fit knows {listing(groups, 25)}."
        )
    return (positions[:, None] == np.arange(len(groups))).astype(np.float64)


def _positions(values: pd.Series, groups: list[str]) -> Array:
    codes, found = pd.factorize(values, use_na_sentinel=False)
    known = {group: position for position, group in enumerate(groups)}
    return np.array([known.get(level_name(level), -1) for level in found], dtype=np.intp)[codes]


def _code(
    variable: Variable, term: Product, present: set[frozenset[Variable]], samples: pd.DataFrame
) -> dict[str, Any]:
    values = _source(samples, variable.column)
    named = {"name": str(variable), "column": variable.column}
    if is_quantity(values) and not variable.as_category:
        return {**named, "levels": None, "baseline": False}
    groups = list(dict.fromkeys(map(level_name, levels(values))))
    # The baseline may go only if another term stands in for it, as "a" does for "b" in "a + a:b".
    baseline = len(groups) > 1 and frozenset(term) - {variable} in present
    return {**named, "levels": groups, "baseline": baseline}


def _column_names(part: dict[str, Any]) -> list[str]:
    if part["levels"] is None:
        return [part["column"]]
    return [f"{part['column']}[{level}]" for level in part["levels"][part["baseline"] :]]


def _values(part: dict[str, Any], samples: pd.DataFrame) -> Array:
    values = _source(samples, part["column"])
    if part["levels"] is not None:
        return _indicators(values, part["levels"])[:, part["baseline"] :]
    if not is_quantity(values):
        raise ValueError(f"The column {values.name!r} must hold numbers, as it did in the fit.")
    numbers = values.to_numpy(np.float64)
    if (infinite := np.isinf(numbers)).any():
        raise ValueError(
            f"The column {values.name!r} is infinite for {listing(samples.index[infinite])}. "
            "Replace those values, or leave the samples out."
        )
    return numbers[:, None]


def _interaction(left: Array, right: Array) -> Array:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def _source(samples: pd.DataFrame, name: str) -> pd.Series:
    return column(samples if name in samples.columns else samples.rename(columns=str), name)


def _missing_in(samples: pd.DataFrame, sources: list[str]) -> dict[str, Array]:
    """Where each column that has missing values has them."""
    absent = {name: pd.isna(_source(samples, name).array) for name in dict.fromkeys(sources)}
    return {name: mask for name, mask in absent.items() if mask.any()}


def _refuse_missing(absent: dict[str, Array], ids: pd.Index, remedy: str) -> None:
    if absent:
        lacking = ids[np.any(list(absent.values()), axis=0)]
        raise ValueError(
            f"Values of {listing(absent)} are missing for {counted(lacking.size, 'sample')}: "
            f"{listing(lacking)}. {remedy}"
        )
