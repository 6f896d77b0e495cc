"""Handing a transform the sample metadata that its record says it reads."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import pandas as pd

from ordinate._base.messages import listing
from ordinate.core.labels.metadata import column
from ordinate.core.labels.query import columns_in, matches
from ordinate.preprocessing.transforms.record import TRANSFORMS, Steps, Transform


def values_for(
    record: Transform,
    options: dict[str, Any],
    samples: pd.DataFrame,
    wanted: Collection[str],
    *,
    again: bool,
) -> dict[str, Any]:
    """For the ``wanted`` options that name metadata: a column, a frame of several, or a mask.

    ``again`` is for new samples, which need not have the groups that a query names.
    """
    found: dict[str, Any] = {}
    for option in (*record.columns, *record.queries):
        if option not in wanted or (given := options.get(option)) is None:
            continue
        who = f"{option}= of the transform {record.name!r}"
        names = _columns(record, option, given, samples)
        if absent := [name for name in names if name not in samples]:
            raise ValueError(
                f"{who} reads {listing(absent)}, but the samples have the columns "
                f"{listing(samples.columns) or 'none'}. Pass an experiment with that metadata."
            )
        if option in record.queries:
            met = matches(samples, given, "sample", None if again else {})
            found[option] = met.fillna(False).astype(bool)
            continue
        frame = pd.DataFrame({name: column(samples, name) for name in names}, copy=True)
        if (lacking := frame.index[frame.isna().any(axis=1)]).size:
            raise ValueError(
                f"{who} reads {listing(names)}, which is missing for {listing(lacking)}. Fill it "
                "in, or leave those samples out."
            )
        found[option] = frame[given] if isinstance(given, str) else frame
    return found


def columns_read(steps: Steps, samples: pd.DataFrame, *, shaping: bool) -> list[str]:
    """The columns that these steps read, or those of them that cannot be tested afterwards."""
    records = [(TRANSFORMS[name], options) for name, options in steps if name in TRANSFORMS]
    names = [
        name
        for record, options in records
        for option in (*record.columns, *record.queries)
        if options.get(option) is not None and not (shaping and option in record.not_shaping)
        for name in _columns(record, option, options[option], samples)
    ]
    return list(dict.fromkeys(names))


def _columns(record: Transform, option: str, given: object, samples: pd.DataFrame) -> list[str]:
    is_query = option in record.queries
    if isinstance(given, str):
        return columns_in(given, samples) if is_query else [given]
    if (
        not is_query
        and isinstance(given, list | tuple)
        and all(isinstance(it, str) for it in given)
    ):
        return list(given)
    wanted = (
        "a query, such as \"type == 'QC'\"" if is_query else "a sample column, or a list of them"
    )
    raise ValueError(f"{option}= of the transform {record.name!r} names {wanted}.")
