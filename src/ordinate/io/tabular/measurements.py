"""Which of a table's numbers are measurements: by the options, the metadata, and the guesses."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ordinate._base.messages import counted, listing, unknown, warn
from ordinate._base.typing import Array
from ordinate.core.ingest.orientation import Rows
from ordinate.core.ingest.tables import RawTable
from ordinate.core.labels.ids import as_text
from ordinate.io.input_file import InputFile
from ordinate.io.tabular.cells import whole_if_possible
from ordinate.io.tabular.guess import blocks, id_column, totals
from ordinate.io.tabular.guess.annotations import among_features, among_samples, counters
from ordinate.numerics.tables.blocks import take, to_dense


def sides(table: RawTable) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labels of a table from a file, which has both."""
    assert table.rows is not None
    assert table.columns is not None
    return table.rows, table.columns


def find_id_column(
    source: InputFile,
    names: Sequence[str],
    top: Callable[[int], list[str]],
    left: int = 0,
    *,
    is_table: bool,
) -> int | None:
    """The position of the ids. ``top`` gives a column's first cells."""
    if (chosen := source.option("id_column")) is None:
        position = id_column.guess_id_column(source.metadata_ids, names, top, left, is_table)
        others = range(left + 1, min(len(names), left + 6))
        if position is None and is_table and id_column.may_be_ids(top(left), [*map(top, others)]):
            raise source.error(
                f"Its first column, {names[left]!r}, may hold ids or measurements: "
                f"{', '.join(top(left)[:3])} and so on. Pass id_column={names[left]!r} if they are "
                "ids, or else id_column=False."
            ).mended_by({"id_column": names[left]}, {"id_column": False})
    elif isinstance(chosen, int):
        if chosen is not False and not 1 <= chosen <= len(names):
            raise unknown("column (counted from 1)", chosen, names)
        position = chosen - 1 if chosen else None
    elif chosen in names:
        position = names.index(chosen)
    else:
        raise unknown("column", chosen, names)
    source.dialect["id_column"] = False if position is None else names[position] or position + 1
    return position


def picked(
    source: InputFile,
    names: Sequence[str],
    never: Collection[int | None] = (),
    unless_named: Collection[int | None] = (),
) -> dict[int, str]:
    """The positions and ids of what ``columns=`` picks. A lone pattern's ``*`` becomes the id."""
    wanted = source.names("columns")
    if wanted is None or wanted == ["*"]:
        return {}
    free = {name: at for at, name in enumerate(names) if at not in never}
    found = {}
    for each in wanted:
        if each in free:
            found[free[each]] = each
            continue
        fits = re.compile("(.+)".join(map(re.escape, each.split("*")))).fullmatch
        matches = {at: it for name, at in free.items() if (it := fits(name))}
        if not (matches := {at: it for at, it in matches.items() if at not in unless_named}):
            raise unknown("column", each, free)
        is_stem = len(wanted) == each.count("*") == 1
        found |= {at: it[1 if is_stem else 0] for at, it in matches.items()}
    if not found:
        raise source.error("columns= names no column.")
    return found


def with_columns(source: InputFile, table: RawTable, ids: dict[str, str]) -> RawTable:
    """Only these columns, under their ids. The others describe the rows."""
    names = sides(table)[1].index
    table = as_metadata(source, table, names.difference([*ids], sort=False).tolist())
    return replace(table, columns=sides(table)[1].rename(index=ids))


def with_rows(source: InputFile, table: RawTable, is_kept: Array, others: str) -> RawTable:
    if is_kept.all():
        return table
    source.note(f"{counted(int((~is_kept).sum()), 'row')} {others}")
    kept, (rows, columns) = np.flatnonzero(is_kept), sides(table)
    return RawTable(take(table.values, kept, None), rows.iloc[kept], columns)


def as_metadata(
    source: InputFile, table: RawTable, names: list[str], role: str = "metadata"
) -> RawTable:
    """The table with these columns among those that describe its rows."""
    rows, columns = sides(table)
    if not names or not (is_moved := columns.index.isin(names)).any():
        return table
    moved, kept = columns.index[is_moved], np.flatnonzero(~is_moved)
    values = to_dense(take(table.values, None, np.flatnonzero(is_moved)))
    described = dict(zip(moved, map(whole_if_possible, values.T), strict=True))
    source.note(f"{listing(moved, 10)}, as {role}")
    rows = pd.concat([rows, pd.DataFrame(described, rows.index)], axis=1)
    values = take(table.values, None, kept)
    is_float = isinstance(values, np.ndarray) and values.dtype.kind == "f"
    is_text = is_float and "header" in source.dialect  # whose type is that of the cells it keeps
    return RawTable(whole_if_possible(values) if is_text else values, rows, columns.iloc[kept])


def without_empty_columns(source: InputFile, table: RawTable) -> RawTable:
    values = table.values
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        return table
    suspects = np.flatnonzero(np.isnan(values[:20]).all(axis=0))
    empty = suspects[np.isnan(values[:, suspects]).all(axis=0)]
    names = sides(table)[1].index[empty].tolist() if len(empty) < values.shape[1] else []
    return as_metadata(source, table, names, "empty columns")


def without_totals(source: InputFile, table: RawTable) -> RawTable:
    """Leave out what is named as a total and adds up. If it does only one of the two, ask."""
    named = named_in(source, table, "totals")
    for _ in ("rows", "columns"):
        rows, columns = sides(table)
        if named is None:
            left_out, doubt = totals.find(table.values, rows.index)
            if doubt:
                name, finding = doubt
                raise source.error(
                    f"{name!r} {finding}. Pass totals={name!r} to leave it out, or totals=False "
                    "if it is data."
                ).mended_by({"totals": [*source.cache.get("totals", []), *rows.index[left_out]]})
        else:
            left_out = rows.index.isin(named)
        if left_out.any():
            source.cache.setdefault("totals", []).extend(rows.index[left_out])
            for name in rows.index[left_out]:
                source.note(f"the totals in {name!r}")
            kept = np.flatnonzero(~left_out)
            table = RawTable(take(table.values, kept, None), rows.iloc[kept], columns)
        table = table.transposed
    return table


def only_measurements(
    source: InputFile, table: RawTable, rows: Rows, samples: pd.DataFrame | None
) -> RawTable:
    """A table with samples in rows, less what users put beside the numbers.

    ``rows`` is what the file's rows are.
    """
    listed = pd.Index([]) if samples is None else as_text(samples.index)
    if "columns" not in source.used_options:  # a matrix, whose reader has no use for it
        lying = table if rows == "samples" else table.transposed
        if ids := picked(source, names := sides(lying)[1].index.tolist()):
            lying = with_columns(source, lying, {names[at]: it for at, it in ids.items()})
        table = lying if rows == "samples" else lying.transposed
    if rows == "features":
        table = without_empty_columns(source, table.transposed).transposed
    table = without_totals(source, _without_annotations(source, table, rows, listed))
    if "columns" in source.options or source.options.get("annotations") is False:
        return table
    if rows == "features":
        return _one_block(source, table.transposed, listed).transposed
    _check_series(source, sides(table)[1].index.tolist(), are_samples=False)
    return table


def named_in(source: InputFile, table: RawTable, option: str) -> list[str] | None:
    """The rows and columns that an option names, which must be there."""
    if named := source.names(option):
        labels = [label for side in sides(table) for label in (*side.index, *side.columns)]
        if absent := set(named).difference(labels):
            raise unknown("column or row", min(absent), labels)
    return named


def _without_annotations(
    source: InputFile, table: RawTable, rows: Rows, listed: pd.Index
) -> RawTable:
    named, columns = named_in(source, table, "annotations"), source.names("columns")
    if named == []:
        return table
    named, (samples, features) = named or [], sides(table)
    found = {
        "samples": among_samples(samples.index.difference(listed, False), features),
        "features": among_features(features.index, samples),
    }
    if columns not in (None, ["*"]):
        found["samples" if rows == "features" else "features"] = [], []
    sure, doubtful = ([name for each in found.values() for name in each[at]] for at in (0, 1))
    # Whoever names one of these has seen the question.
    if doubtful and columns != ["*"] and set(named).isdisjoint(sure + doubtful):
        as_data = f"annotations={named + sure or False}" if sure or not named else "columns='*'"
        raise source.error(
            f"{listing(doubtful)} may be data or metadata. Pass "
            f"annotations={named + sure + doubtful} if metadata, or {as_data} if data."
        ).mended_by({"annotations": sure + doubtful})
    for side, kind in (("features", "sample"), ("samples", "feature")):
        moved = named + found[side][0] + counters(sides(table)[1].index, table.values)
        table = as_metadata(source, table, moved, f"{kind} metadata").transposed
    return table


def _one_block(source: InputFile, table: RawTable, listed: pd.Index) -> RawTable:
    """A table with samples in columns, if those are of one kind or the metadata picks some."""
    names, known = sides(table)[1].index.tolist(), set(listed)
    if known.issuperset(names) or not isinstance(table.values, np.ndarray):
        return table
    found = blocks.parallel(names, table.values) or blocks.of_one_quantity(names)
    if known:
        fitting = [it for it in blocks.by_pattern(names).values() if known <= it.keys()]
        if known.issubset(names):
            others = [name for name in names if name not in known]
            is_block = known == set(found.get("*", ())) or any(
                known == {names[at] for at in block.values()} for block in found.values()
            )
            if others := others if is_block else blocks.unlike(others, [*known]):
                warn(
                    f"{source.name}: samples= has no row for {listing(others)}, so they are read "
                    "as feature metadata. If they are samples, add them there or pass columns='*'."
                )
            return as_metadata(source, table, others, "feature metadata")
        if len(fitting) == 1 and fitting[0] in found.values():
            return with_columns(source, table, {names[at]: it for it, at in fitting[0].items()})
        if not found:
            return table
    if found:
        raise _several_blocks(source, names, found)
    _check_series(source, names, are_samples=True)
    return table


def _several_blocks(
    source: InputFile, names: list[str], found: dict[str, blocks.Block]
) -> Exception:
    whole, choices, lines = blocks.by_pattern(names), [], []
    for pattern, block in sorted(found.items(), key=lambda it: it[0] == "*"):
        members = [names[at] for at in block.values()]
        choices.append({"columns": pattern if whole[pattern] == block else members})
        lines.append(listing(members, 3))
    inside = {at for block in found.values() for at in block.values()}
    if rest := [name for at, name in enumerate(names) if at not in inside]:
        lines.append(listing(rest, 3))
    return source.error(
        "Its columns of numbers fall into blocks, which cannot all be samples:\n    "
        + "\n    ".join(lines)
        + "\nPick one with columns=, or pass columns='*' if they all are."
    ).mended_by(*choices[:3])


def _check_series(source: InputFile, names: list[str], *, are_samples: bool) -> None:
    if words := blocks.beside_a_series(names, are_samples=are_samples):
        series = [name for name in names if name not in words]
        raise source.error(
            f"Its columns of numbers fall into blocks:\n    {listing(series, 3)}\n    "
            f"{listing(words, 10)}\nPass annotations={words} if the latter are metadata, or "
            "columns='*' if all are data."
        ).mended_by({"annotations": words})
