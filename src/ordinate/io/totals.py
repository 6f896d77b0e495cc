"""Rows and columns of totals, which are not data."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ordinate.core.assembly import take
from ordinate.core.messages import unknown
from ordinate.core.tables import Table
from ordinate.io.cells import ids_matching
from ordinate.io.frames import sides
from ordinate.io.source import Source
from ordinate.numerics.blocks import Array

_SUMS = re.compile(
    r"((grand|row|col|column|sample)[ _.]?)?(totals?|sums?)([ _.](général|general|geral|result))?"
    r"|total[ _.]?(reads|counts?|abundance)|totale|totaal|totalt|summe|gesamt(ergebnis|summe)?"
    r"|somme|suma|soma|somma|summa|razem|celkem|итого|всего|合計|合计|总计|総計|합계|σ"
)
_SUMMARIES = re.compile(r"all|(row|col)?[ _.]?(means?|average|avg)|mittelwert|moyenne")
# What HTSeq and STAR could not assign to a gene.
_UNCOUNTED = re.compile(
    "__(no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique)"
    "|n_(unmapped|multimapping|nofeature|ambiguous)"
)
_ANY = "|".join(each.pattern for each in (_SUMS, _SUMMARIES, _UNCOUNTED))
_ROUNDING = 0.01  # totals are often taken before the values are rounded
_ENOUGH_COINCIDENCES, _SAMPLED = 4, 200


def without_totals(source: Source, table: Table) -> Table:
    """Leave out what is named as a total and adds up. If it does only one of the two, ask."""
    named = source.names("totals")
    ids = [label for side in sides(table) for label in side.index] if named else []
    if absent := [name for name in named or () if name not in ids]:
        raise unknown("column or row", absent[0], ids)
    for _ in ("samples", "features"):
        rows, columns = sides(table)
        if named is not None:
            left_out = rows.index.isin(named)
        else:
            left_out = _find(source, table.values, rows.index)
        if left_out.any():
            for name in rows.index[left_out]:
                source.note(f"the totals in {name!r}")
            kept = np.flatnonzero(~left_out)
            table = Table(take(table.values, kept, None), rows.iloc[kept], columns)
        table = table.transposed
    return table


def last_row_adds_up(values: Array) -> bool:
    """Whether the last row is the sum of the others."""
    return len(values) > 2 and _agree(values[-1], _column_sums(values[:-1]), _ROUNDING)


def _find(source: Source, values: Array, ids: pd.Index) -> Array:
    left_out = np.zeros(len(ids), bool)
    if not isinstance(values, np.ndarray):
        return left_out
    suspects = ids_matching(ids, f"({_ANY}):?").tolist()
    names = {at: ids[at].lower().removesuffix(":") for at in suspects}
    if not suspects:
        _check_ends(source, values[:, :_SAMPLED], ids)
        return left_out
    others = np.delete(values, suspects, axis=0)
    sums = _column_sums(others)
    for at in suspects:
        adds_up = _agree(values[at], sums, _ROUNDING)
        if _SUMS.fullmatch(names[at]) and not adds_up:
            raise _doubt(source, ids[at], "is named as a total, but is not the sum of the others")
        is_mean = _agree(values[at], sums / max(len(others), 1), _ROUNDING)
        left_out[at] = adds_up or is_mean or bool(_UNCOUNTED.fullmatch(names[at]))
    return left_out


def _check_ends(source: Source, values: Array, ids: pd.Index) -> None:
    """Refuse a first or last row that adds up, whatever its name or language."""
    sums = _column_sums(values)
    for at in (0, -1) if len(ids) > 3 else ():
        is_telling = np.count_nonzero(np.nan_to_num(values[at])) >= _ENOUGH_COINCIDENCES
        if is_telling and _agree(values[at], sums / 2, 1e-9) and (sums != sums[0]).any():
            raise _doubt(source, ids[at], "is the sum of all the others")


def _column_sums(values: Array) -> Array:
    with np.errstate(all="ignore"):
        sums = values.sum(axis=0, dtype=np.float64)
        return values.sum(axis=0, where=~np.isnan(values)) if np.isnan(sums).any() else sums


def _agree(stated: Array, computed: Array, tolerance: float) -> bool:
    given = np.isfinite(stated)
    return bool(given.any() and np.allclose(stated[given], computed[given], tolerance, atol=0))


def _doubt(source: Source, name: str, finding: str) -> ValueError:
    return source.error(
        f"{name!r} {finding}. Pass totals={name!r} to leave it out, or totals=False if it is data."
    )
