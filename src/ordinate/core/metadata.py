"""Looking things up in sample and feature metadata."""

from __future__ import annotations

import ast
import re
from typing import Any

import pandas as pd

from ordinate.core.ids import align
from ordinate.core.messages import unknown

_CONDITION_SYNTAX = (
    *(ast.Expression, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.Tuple),
    *(ast.Name, ast.Constant, ast.Load, ast.boolop, ast.operator, ast.unaryop, ast.cmpop),
)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`""")


def column(metadata: pd.DataFrame, name: str, kind: str = "sample") -> pd.Series:
    """A column by name, or an error with the nearest names."""
    if name not in metadata.columns:
        raise unknown(f"{kind} column", name, metadata.columns)
    return metadata[name]


def column_or_values(metadata: pd.DataFrame, given: Any, kind: str, option: str) -> pd.Series:
    """The column that ``given`` names, or ``given`` itself aligned to the metadata's ids."""
    if isinstance(given, str):
        return column(metadata, given, kind)
    return align(given, metadata.index, kind, f"{option}=")


def is_quantity(values: pd.Series) -> bool:
    """Whether a column counts as numbers. Text, categories and booleans are groups."""
    return values.dtype.kind in "iuf"


def levels(values: pd.Series) -> list[Any]:
    """The groups that occur, in the categories' own order or else sorted."""
    return list(pd.Categorical(values).remove_unused_categories().categories)


def matches(metadata: pd.DataFrame, condition: str, kind: str) -> pd.Series:
    """The rows that meet a condition such as ``"genotype == 'WT' and `body mass` > 20"``."""
    columns: dict[str, pd.Series] = {}

    def rename_backticked(quoted: re.Match[str]) -> str:
        if quoted[1] is None:
            return quoted[0]
        alias = f"quoted_column_{len(columns)}"
        columns[alias] = column(metadata, quoted[1], kind)
        return alias

    source = _QUOTED.sub(rename_backticked, condition).strip()
    refusal = (
        f"Cannot use {condition!r} as a condition. It may compare columns with values, as in "
        "\"group == 'A' and `body mass` > 20\". For anything else, pass a mask."
    )
    try:
        nodes = list(ast.walk(ast.parse(source, mode="eval")))
    except SyntaxError:
        raise ValueError(refusal) from None
    # pandas would also call methods and reach attributes.
    if not all(isinstance(node, _CONDITION_SYNTAX) for node in nodes):
        raise ValueError(refusal)
    for name in {node.id for node in nodes if isinstance(node, ast.Name)} - set(columns):
        columns[name] = column(metadata, name, kind)
    try:
        met = pd.eval(source, engine="python", resolvers=[columns])
    except (TypeError, NotImplementedError) as error:
        raise ValueError(f"{refusal} ({error})") from None
    if not isinstance(met, pd.Series) or met.dtype.kind != "b":
        raise ValueError(refusal)
    return met
