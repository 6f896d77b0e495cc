"""What tests return: numbers that print with how they were reached, and carry their call."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from html import escape
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ordinate._base.messages import listing
from ordinate._base.typing import Array
from ordinate.core import display
from ordinate.core.provenance.history import Step, recordable
from ordinate.core.provenance.inputs import TestedInput
from ordinate.design.permutations import PermutationDesign, Scheme
from ordinate.numerics.stats.f_tests import FTest
from ordinate.numerics.stats.permutations import Outcome


@dataclass(frozen=True)
class About:
    """How a test was done."""

    title: str
    facts: dict[str, str]  # printed under the title
    notes: tuple[str, ...]  # printed under the numbers
    call: Step
    inputs: tuple[TestedInput, ...]  # what was tested: one, or the two sides of a comparison

    @classmethod
    def of(
        cls,
        title: str,
        call: str,
        arguments: Mapping[str, Any],
        *,
        source: Mapping[str, Any],
        inputs: Iterable[TestedInput],
        sampling: PermutationDesign,
        schemes: Iterable[Scheme],
        facts: Mapping[str, str] | None = None,
        notes: Iterable[str] = (),
    ) -> About:
        """Describe a test.

        ``arguments`` are the call's own, without the data and the sampling's. ``source`` says what
        was tested, by those of ``ordination`` (its name), ``assay``, ``transform`` (the steps) and
        ``distance`` that apply, and becomes the call's ``details``.
        """
        shown = {
            key: source.get(key) or "" for key in ("ordination", "assay", "transform", "distance")
        }
        if "transform" in source:
            shown["transform"] = display.transform_title(source["transform"])
        described = "; ".join(dict.fromkeys(map(str, schemes))) or "not tested"
        if isinstance(sampling.asked, int) and sampling.asked:
            described += f"; seed {sampling.arguments['seed']}"
        step = Step(call, recordable({**arguments, **sampling.arguments}), recordable(source))
        every = {**shown, **(facts or {}), "permutations": described}
        return cls(title, every, tuple(filter(None, notes)), step, tuple(inputs))


class Described:
    """What every test's result has."""

    about: About

    @property
    def table(self) -> pd.DataFrame:
        """The numbers as a plain DataFrame."""
        raise NotImplementedError

    @property
    def call(self) -> Step:
        """The function and its arguments. ``details`` name the ordination or data tested."""
        return self.about.call

    @property
    def seed(self) -> int:
        """The seed of the permutations."""
        return self.call.arguments["seed"]

    def __repr__(self) -> str:
        numbers = self.table.to_string(na_rep="", float_format=_number)
        heading = display.as_text(self.about.title, self.about.facts)
        return "\n".join([heading, "", numbers, *self.about.notes])

    def _repr_html_(self) -> str:
        numbers = self.table.to_html(na_rep="", float_format=_number)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.about.notes)
        heading = display.as_html(self.about.title, self.about.facts)
        return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{numbers}{notes}</div>'


class ResultTable(Described, pd.DataFrame):
    """A DataFrame with a row for each term or pair. Whatever is derived from it is a plain one."""

    _metadata: ClassVar[list[str]] = ["about"]

    @classmethod
    def of(cls, rows: pd.DataFrame, about: About) -> Self:
        """These rows, described."""
        table = cls(rows)
        table.about = about
        return table

    @property
    def table(self) -> pd.DataFrame:
        """The numbers as a plain DataFrame."""
        return pd.DataFrame(self, copy=True)


@dataclass(frozen=True, repr=False, eq=False)
class Statistic(Described):
    """A test of one number."""

    name: str
    statistic: float
    p: float
    about: About

    @classmethod
    def of(cls, name: str, outcome: Outcome, about: About, *more: Any) -> Self:
        """From the outcome of a test. ``more`` are the fields of a subclass."""
        if outcome.is_smallest:
            about = replace(about, notes=(*about.notes, smallest_note([name])))
        return cls(name, float(outcome.statistic), float(outcome.p), about, *more)

    @property
    def table(self) -> pd.DataFrame:
        """One row, with the statistic and p."""
        return pd.DataFrame({"statistic": self.statistic, "p": self.p}, index=[self.name])


def f_rows(tests: Iterable[FTest], totals: Array | float, index: pd.Index) -> pd.DataFrame:
    """The columns of every analysis of variance. ``totals`` are the total sums of squares."""
    df, ss, ratio, p, _ = map(np.array, zip(*tests, strict=True))
    r2 = ss / np.where(totals > 0, totals, np.nan)
    return pd.DataFrame({"df": df, "ss": ss, "r2": r2, "F": ratio, "p": p}, index)


def with_schemes(
    rows: pd.DataFrame, sampling: PermutationDesign, schemes: Mapping[Any, Scheme]
) -> pd.DataFrame:
    """With ``units=``, rows can differ in their scheme, so each states its own."""
    if "units" not in sampling.codes:
        return rows
    return rows.assign(scheme=[str(schemes.get(row, "not tested")) for row in rows.index])


def row_listing(rows: Iterable[Any]) -> str:
    """``listing`` for rows, which may be pairs of groups."""
    return listing(" and ".join(map(str, it)) if isinstance(it, tuple) else it for it in rows)


def smallest_note(rows: Iterable[Any]) -> str:
    """What to say of the rows whose ``Outcome.is_smallest``. Empty if there are none."""
    if not (rows := list(rows)):
        return ""
    return (
        f"The p of {row_listing(rows)} is the smallest possible with these samples and this scheme."
    )


def smallest_of(tests: Mapping[Any, FTest]) -> str:
    """The same for F tests by row."""
    return smallest_note(row for row, test in tests.items() if test.is_smallest)


def _number(value: float) -> str:
    return f"{value:.6g}"
