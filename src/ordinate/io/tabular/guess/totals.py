"""Rows and columns of totals, which are not data."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from ordinate._base.typing import Array, Matrix
from ordinate.io.tabular.cells import ids_matching
from ordinate.io.tabular.guess.vocabulary import MEANS, PARTIAL_SUMS, STATISTICS, SUMS, UNCOUNTED

_ANY = "|".join(each.pattern for each in (SUMS, MEANS, PARTIAL_SUMS, STATISTICS, UNCOUNTED))
_ROUNDING = 0.01  # totals are often taken before the values are rounded
_ENOUGH_COINCIDENCES, _SAMPLED = 4, 200


def last_row_adds_up(values: Array) -> bool:
    """Whether the last row is the sum of the others."""
    return len(values) > 2 and _agree(values[-1], _column_sums(values[:-1]), _ROUNDING)


def find(values: Matrix, ids: pd.Index) -> tuple[Array, tuple[str, str] | None]:
    """The rows that summarise others, and the name of one in doubt with what was found of it."""
    left_out = np.zeros(len(ids), bool)
    if not isinstance(values, np.ndarray):
        return left_out, None
    names = {at: ids[at].lower().removesuffix(":") for at in ids_matching(ids, f"({_ANY}):?")}
    has_sum = any(SUMS.fullmatch(name) for name in names.values())
    if not has_sum and (end := _end_that_adds_up(values[:, :_SAMPLED], names)) is not None:
        left_out[end] = True
        return left_out, (ids[end], "is the sum of all the others")
    left_out[_subtotals(values, names)] = True
    left_out[[at for at, name in names.items() if UNCOUNTED.fullmatch(name)]] = True
    # Statistics stand at the table's edge, past the last row that is surely data.
    last = next((at for at in reversed(range(len(ids))) if at not in names), len(ids))
    suspects = [
        at
        for at, name in names.items()
        if not left_out[at]
        and (at > last or at == 0 or SUMS.fullmatch(name) or MEANS.fullmatch(name))
    ]
    if not suspects:
        return left_out, None
    others, doubt = np.delete(values, [*suspects, *np.flatnonzero(left_out)], axis=0), None
    for at in suspects:
        if _summarises(names[at], values[at], others):
            left_out[at] = True
        elif SUMS.fullmatch(names[at]) or (MEANS.fullmatch(names[at]) and at > last):
            kind = "total" if SUMS.fullmatch(names[at]) else "mean"
            left_out[at], doubt = True, (ids[at], f"is named as a {kind}, but is not the others'")
    return left_out, doubt


def _subtotals(values: Array, names: dict[int, str]) -> list[int]:
    """The rows that are named as a sum, and are that of the rows since the last of them."""
    found: list[int] = []
    for at, name in names.items():
        start = found[-1] + 1 if found else 0
        is_named = SUMS.fullmatch(name) or PARTIAL_SUMS.fullmatch(name)
        is_enough = at - start >= (1 if found else 2) and values[at].any()
        if is_named and is_enough and _agree(values[at], _column_sums(values[start:at]), _ROUNDING):
            found.append(at)
    return found


def _summarises(name: str, stated: Array, others: Array) -> bool:
    """Whether a row is the sum of the others or, unless it is named as that, another statistic."""
    if SUMS.fullmatch(name):
        return _agree(stated, _column_sums(others), _ROUNDING)
    if len(others) < 2 or not np.nan_to_num(stated).any():
        return False
    frame, stated = pd.DataFrame(others[:, :_SAMPLED]), stated[:_SAMPLED]
    with np.errstate(all="ignore"):
        exact = [frame.sum(), frame.min(), frame.max(), frame.count(), (frame > 0).sum()]
        rounded = [frame.mean(), frame.median(), frame.std(), frame.std(ddof=0)]
        rounded += [frame.var(), frame.sem()]
    # These are often shown with few decimals, and so are further off than a sum is.
    digits = next((it for it in range(6) if _agree(stated, stated.round(it), 0)), 6)
    slack = 0.5 * 10.0**-digits if digits or MEANS.fullmatch(name) else 0
    return any(_agree(stated, it.to_numpy(), _ROUNDING) for it in exact) or any(
        _agree(stated, it.to_numpy(), _ROUNDING, slack) for it in rounded
    )


def _end_that_adds_up(values: Array, named: Collection[int]) -> int | None:
    """A first or last row that is the sum of the others, whatever its name or language."""
    sums = _column_sums(values)
    for at in sorted({0, len(values) - 1}.difference(named)) if len(values) > 3 else ():
        is_telling = np.count_nonzero(np.nan_to_num(values[at])) >= _ENOUGH_COINCIDENCES
        if is_telling and _agree(values[at], sums / 2, 1e-9) and (sums != sums[0]).any():
            return at
    return None


def _column_sums(values: Array) -> Array:
    with np.errstate(all="ignore"):
        sums = values.sum(axis=0, dtype=np.float64)
        return values.sum(axis=0, where=~np.isnan(values)) if np.isnan(sums).any() else sums


def _agree(stated: Array, computed: Array, tolerance: float, slack: float = 0) -> bool:
    given = np.isfinite(stated)
    return bool(given.any() and np.allclose(stated[given], computed[given], tolerance, slack))
