"""Running named transforms, and repeating them on new samples with what was fitted."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ordinate._base.messages import listing
from ordinate._base.typing import Matrix
from ordinate.core.arguments import DataLike
from ordinate.core.arguments import TransformSpec as TransformSpec
from ordinate.core.experiment import OrdinationExperiment, as_experiment
from ordinate.core.provenance.recording import record_assay
from ordinate.core.storage.state import check_name, edit_state
from ordinate.numerics.tables.blocks import in_float64, rewrite_in_blocks
from ordinate.preprocessing.checks import (
    Table,
    labelled,
    refuse_cells,
    require_finite,
    require_no_empty_samples,
    require_non_negative,
)
from ordinate.preprocessing.transforms import plain
from ordinate.preprocessing.transforms.record import TRANSFORMS, Transform, check_options
from ordinate.preprocessing.transforms.record import Steps as Steps

Fitted: TypeAlias = list[dict[str, Any]]  # for each step: numbers, or one number for each feature


def transform(
    data: DataLike,
    method: TransformSpec,
    *,
    name: str | None = None,
    assay: str | None = None,
    **options: Any,
) -> OrdinationExperiment:
    """Add a transformed assay to an experiment, and return the experiment.

    From then on, leaving out ``assay=`` is an error until ``exp.use`` picks a default.

    Parameters
    ----------
    method
        A transform's name, or a list of names and ``(name, options)`` pairs to apply in order.
    name
        The new assay's name. By default, the method's.
    assay
        The assay to transform.
    **options
        The transform's options, such as ``pseudocount=1``.

    Examples
    --------
    >>> dune = od.datasets.dune()
    >>> list(od.transform(dune, "hellinger").assays)
    ['X', 'hellinger']
    """
    experiment = as_experiment(data)
    assay = experiment.assays.resolve(assay)
    if options and not isinstance(method, str):
        raise ValueError(
            "With several transforms, give each its options as a (name, options) pair."
        )
    asked = parse((method, options) if isinstance(method, str) else method)
    if not asked:
        raise ValueError(f"Name a transform: {listing(TRANSFORMS, 30)}.")
    if name is None:
        name = method if isinstance(method, str) else "_".join(step for step, _ in asked)
    check_name(name, "an assay")
    if name in (assay, next(iter(experiment.assays))):
        raise ValueError(f"The result would overwrite the assay {name!r}. Choose another name=.")
    table = labelled(experiment, assay)
    values, steps, _ = fit_transform(table, asked)
    experiment.assays.put(name, values.copy() if values is table.values else _unshared(values))
    with edit_state(experiment.adata) as state:
        state.default_assay = None
    arguments = {"method": method, "name": name, "assay": assay, **options}
    record_assay(experiment, name, "transform", arguments, applied=steps)
    return experiment


def parse(spec: TransformSpec) -> Steps:
    """A ``transform=`` argument as checked ``(name, options)`` pairs."""
    if spec is None:
        return []
    if isinstance(spec, str):
        spec = (spec, {})
    if not isinstance(spec, list | tuple):
        raise ValueError("transform= is a name, a (name, options) pair, or a list of those.")
    if len(spec) != 2 or not isinstance(spec[0], str) or not isinstance(spec[1], Mapping):
        return [step for each in spec for step in parse(each)]
    record = TRANSFORMS[spec[0]]
    check_options(record.name, spec[1], record.options)
    return [(record.name, dict(spec[1]))]


def fit_transform(
    table: Table, asked: Steps, *, again: bool = False, called: str | None = None
) -> tuple[Matrix, Steps, Fitted]:
    """The transformed table, the steps that were applied, and what each of them fitted.

    ``again`` says that a result already rests on these steps, so the choice of them stands.
    ``called`` is the name that errors use, for the step that is part of a metric.
    """
    if asked:
        require_finite(table, allow_missing=True)
    steps: Steps = []
    fitted: Fitted = []
    for step in asked:
        choose = TRANSFORMS[step[0]].choose
        for name, options in choose(table) if choose else [step]:
            record = TRANSFORMS[name]
            _check(table, record, called or name, options)
            if record.check_choice and not again:
                record.check_choice(table, called or name, options)
            parts = _fit(table, record, options)
            table = _apply(table, record, parts if record.fit else options)
            steps.append((name, options))
            fitted.append(parts)
    return table.values, steps, fitted


def repeat_transform(table: Table, steps: Steps, fitted: Fitted) -> Matrix:
    """Transform other samples just as the fitted ones were."""
    require_finite(table, allow_missing=True)
    for (name, options), parts in zip(steps, fitted, strict=True):
        record = TRANSFORMS.behind_result(name)
        _check(table, record, name, options)
        table = _apply(table, record, parts if record.fit else options)
    return table.values


def _check(table: Table, record: Transform, called: str, options: dict[str, Any]) -> None:
    """Refuse a table for which the transform is not defined."""
    who = f"The transform {called!r}"
    if record.missing == "refused" and table.stats.n_missing:
        refuse_cells(table, np.isnan, "missing value", f"{who} takes none. Fill them in first.")
    if not record.takes_negative:
        require_non_negative(table, who)
    if not record.takes_empty:
        require_no_empty_samples(table, who)
    if record.check:
        record.check(table, called, options)


def _fit(table: Table, record: Transform, options: dict[str, Any]) -> dict[str, Any]:
    if record.fit is None:
        return {}
    fit = partial(record.fit, **options)
    return dict(fit(table)) if record.is_native else plain.fit(fit, table, record.name)


def _apply(table: Table, record: Transform, arguments: dict[str, Any]) -> Table:
    assert record.apply is not None  # one that chooses others is never itself a step
    function = partial(record.apply, **arguments)
    if not record.is_native:
        return plain.apply(function, table, record)
    values = rewrite_in_blocks(lambda block: function(in_float64(block)), table.values)
    return table._replace(values=values)


def _unshared(values: Matrix) -> Matrix:
    """Sparse results share their indices with the input, and scanpy edits those in place."""
    if hasattr(values, "indices"):
        values.indices, values.indptr = values.indices.copy(), values.indptr.copy()
    return values
