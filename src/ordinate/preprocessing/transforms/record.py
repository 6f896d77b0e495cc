"""What a transform is made of."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from ordinate._base.typing import Block
from ordinate.preprocessing.checks import Table, require_no_empty_samples, require_non_negative

Check: TypeAlias = Callable[[Table, str, dict[str, Any]], None]


def anything(table: Table, name: str, options: dict[str, Any]) -> None:
    """The check of a transform that takes any numbers."""


def non_negative(table: Table, name: str, options: dict[str, Any]) -> None:
    require_non_negative(table, f"The transform {name!r}")


def composition(table: Table, name: str, options: dict[str, Any]) -> None:
    non_negative(table, name, options)
    require_no_empty_samples(table, f"The transform {name!r}")


@dataclass(frozen=True)
class Transform:
    """``apply`` treats each row of a float64 block by itself, so that it serves new samples too.

    Whatever depends on all the samples comes from ``fit``, which is given the table and the user's
    options and returns the keyword arguments of ``apply``: numbers, or one for each feature.
    Without ``fit``, the user's options go to ``apply``. Both use the values that are not missing.

    ``check`` refuses values for which the transform is not defined. ``check_choice`` refuses one
    that is defined but would mislead; it is not asked again when a fit is repeated.
    """

    apply: Callable[..., Block]
    fit: Callable[..., dict[str, Any]] | None = None
    check: Check = anything
    check_choice: Check = anything
    equalises_variances: bool = False
    also_called: tuple[str, ...] = ()

    @property
    def options(self) -> list[str]:
        """The names of the options that a user may give."""
        return list(inspect.signature(self.fit or self.apply).parameters)[1:]
