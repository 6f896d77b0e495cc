"""The samples that have every column of some formulas: the one place where ``missing=`` acts.

Samples go first, so transforms, the choice of features and metrics see only those that stay.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from ordinate._base.messages import listing
from ordinate.core.distances import Distances
from ordinate.design.formula import parse_terms
from ordinate.design.matrix import complete_samples
from ordinate.distances.pipeline import DistanceInput, resolve_distances
from ordinate.preprocessing.pipeline import TableInput, prepare


def complete_table(
    data: Any, missing: str, formulas: Mapping[str, Any], **options: Any
) -> TableInput:
    """``prepare`` for the complete samples. ``formulas`` are named by their options."""
    keep = partial(complete_samples, missing=missing, **formulas)
    return prepare(data, keep=keep, metadata=named_columns(data, formulas), **options)


def complete_distances(
    data: Any,
    distance: Any,
    missing: str,
    formulas: Mapping[str, Any],
    design: Iterable[Any] = (),
    **options: Any,
) -> DistanceInput:
    """``resolve_distances`` for the complete samples. ``design`` holds ``blocks=`` and the like."""
    keep = partial(complete_samples, missing=missing, **formulas)
    metadata = named_columns(data, formulas, *design)
    source = resolve_distances(data, distance, keep=keep, metadata=metadata, **options)
    require_independent(source.distances, formulas)
    return source


def require_independent(distances: Distances, formulas: Mapping[str, Any]) -> None:
    """Refuse to explain distances by a column that they were measured on."""
    if not (measured := distances.params.get("categories")):
        return
    if circular := [
        name for name in named_columns(distances.samples, formulas) if name in measured
    ]:
        raise ValueError(
            f"The distances were measured on {listing(circular)} too, which explains them by "
            "construction. Pass the DataFrame itself with distance='gower': the columns that a "
            "call names stay out of its distances."
        )


def named_columns(data: Any, formulas: Mapping[str, Any], *names: Any) -> list[str]:
    """The columns of a DataFrame that a call uses as metadata. Other data keeps those apart."""
    if not isinstance(data, pd.DataFrame):
        return []
    named = [name for name in names if isinstance(name, str)]
    for option, formula in formulas.items():
        terms = [] if formula is None else parse_terms(formula, map(str, data.columns), option)
        named += [variable.column for term in terms for variable in term]
    return list(dict.fromkeys(named))
