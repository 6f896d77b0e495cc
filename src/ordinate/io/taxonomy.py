"""Taxonomic lineages as one column for each rank."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ordinate.core.ingest.orientation import letters
from ordinate.core.labels.metadata import RANKS
from ordinate.io.tabular.guess.vocabulary import LINEAGES, UNNAMED_TAXA

_PADDING = " \t\n\u00a0\"'"
_BY_PREFIX = dict(zip("dkpcofgst", RANKS, strict=True)) | {"sk": "domain"}
_BY_POSITION = RANKS[1:]
# g__Bacillus, SILVA's D_5__Bacillus, or SINTAX's g:Bacillus; then perhaps a confidence.
_PART = re.compile(r"(?:(sk|[a-z]|D_\d+)?__|([dkpcofgs]):)?(.*?)(?:\(\d[\d.]*\))?", re.DOTALL)
_PREFIXED = re.compile(r"""["' ]*(?:Root; ?)?(?:sk|[dk]|D_0)__""")
_NUMBERED_RANK = r"(?i)^(?:rank|taxonomy|ta)\d$"  # as phyloseq and biomformat name them
_UNASSIGNED = re.compile(r"|na|none|unassigned|unknown|unclassified|.*_unclassified", re.IGNORECASE)


def lineage_column(frame: pd.DataFrame) -> str | None:
    """The column that holds lineages, by its name and its content."""
    for name, values in frame.items():
        if values.dtype.kind == "O":
            cells = values.dropna().iloc[:200].astype(str)
            is_named = LINEAGES.fullmatch(letters(name))
            if are_lineages(cells) or (is_named and cells.str.contains("[;|]").any()):
                return str(name)
    return None


def are_lineages(labels: pd.Index | pd.Series) -> bool:
    """Whether most labels are lineages that start with a rank's prefix, as in ``k__Bacteria;``."""
    first = [str(label) for label in labels[:200].tolist()]
    n_prefixed = sum(bool(_PREFIXED.match(label)) for label in first)
    return 2 * n_prefixed > len(first) and any(";" in label or "|" in label for label in first)


def after_lineages(labels: pd.Index) -> list[str]:
    """The names that follow a run of lineages. QIIME 2's bar plots put the metadata there."""
    if not are_lineages(labels):
        return []
    last = np.flatnonzero(labels.str.contains("__"))[-1]
    names = labels[last + 1 :].tolist()
    return [name for name in names if not UNNAMED_TAXA.match(name)]


def with_ranks(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with lower-case rank columns, without prefixes, and missing where unassigned."""
    ranked = {name: str(name).lower() for name in frame if str(name).lower() in RANKS}
    names = set(ranked.values())
    # Alone, a column such as "Class" or "Family" may mean something else.
    if len(names) == len(ranked) and (len(names) >= 3 or names & {"kingdom", "phylum", "genus"}):
        frame = frame.rename(columns=ranked)
        frame = frame.assign(**{rank: _names(frame[rank]) for rank in ranked.values()})
        if len(names) >= 3:
            return frame
    levels = frame.filter(regex=_NUMBERED_RANK)
    if levels.shape[1] >= 3 and levels.iloc[:, 0].astype(str).str.match(_PREFIXED).any():
        lineages = levels.astype(object).fillna("").astype(str).agg(";".join, axis=1)
    elif (column := lineage_column(frame)) is not None:
        lineages = frame[column]
    elif are_lineages(frame.index):
        lineages = frame.index.to_series()
    else:
        return frame
    codes, distinct = pd.factorize(lineages.astype(object).fillna(""))
    ranks = pd.DataFrame([split(str(lineage)) for lineage in distinct])
    present = [rank for rank in RANKS if rank in ranks and rank not in frame]
    return frame.assign(**{rank: ranks[rank].to_numpy()[codes] for rank in present})


def split(lineage: str) -> dict[str, object]:
    """Rank to name. A prefix says the rank where there is one, and otherwise the position does."""
    parts = re.split("[;|]" if re.search("[;|]", lineage) else ",(?=[a-z]:)", lineage)
    parts = [part.strip(_PADDING) for part in parts]
    parts = parts[1:] if parts[0].lower() in ("root", "r__root") else parts
    parsed = [_parse(part) for part in parts]
    has_prefixes = any(prefix in _BY_PREFIX for prefix, _ in parsed)
    ranks: dict[str, object] = {}
    for position, (prefix, name) in enumerate(parsed):
        if prefix in _BY_PREFIX:
            ranks[_BY_PREFIX[prefix]] = name
        elif not has_prefixes and position < len(_BY_POSITION) and isinstance(name, str):
            ranks[_BY_POSITION[position]] = name
    return ranks


def _parse(part: str) -> tuple[str, object]:
    match = _PART.fullmatch(part)
    assert match is not None
    name = match[3].strip(_PADDING)
    return match[1] or match[2] or "", np.nan if _UNASSIGNED.fullmatch(name) else name


def _names(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O":
        return column
    cleaned = {each: _parse(str(each).strip(_PADDING))[1] for each in column.dropna().unique()}
    return column.astype(object).map(cleaned)
