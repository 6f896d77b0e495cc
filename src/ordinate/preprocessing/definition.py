"""What a transform is made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ordinate.numerics.blocks import Block
from ordinate.preprocessing.checks import (
    Labelled,
    require_finite,
    require_no_empty_samples,
    require_non_negative,
)


def anything(table: Labelled, name: str, options: dict[str, Any]) -> None:
    """The check of a transform that takes any numbers."""


def non_negative(table: Labelled, name: str, options: dict[str, Any]) -> None:
    require_non_negative(table, f"The transform {name!r}")


def complete(table: Labelled, name: str, options: dict[str, Any]) -> None:
    """A transform that compares a sample's values would spread one gap over all of them."""
    require_finite(table)


def composition(table: Labelled, name: str, options: dict[str, Any]) -> None:
    complete(table, name, options)
    non_negative(table, name, options)
    require_no_empty_samples(table, f"The transform {name!r}")


@dataclass(frozen=True)
class Transform:
    """``apply`` treats each row of a float64 block by itself, so that it serves new samples too.

    Whatever depends on all the samples comes from ``fit``, which is given the table and the user's
    options and returns the keyword arguments of ``apply``: numbers, or one for each feature.
    Without ``fit``, the user's options go to ``apply``.
    """

    apply: Callable[..., Block]
    fit: Callable[..., dict[str, Any]] | None = None
    check: Callable[[Labelled, str, dict[str, Any]], None] = anything
