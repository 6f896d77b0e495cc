"""Running named transforms, and repeating them on new samples with what was fitted."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeAlias

from ordinate._base.messages import listing, unknown
from ordinate._base.typing import Matrix
from ordinate.core.experiment import OrdinationExperiment, as_experiment
from ordinate.core.provenance.recording import record_step
from ordinate.core.seals import seal_assay
from ordinate.core.storage.state import check_name, edit_state
from ordinate.numerics.tables.blocks import in_float64, rewrite_in_blocks
from ordinate.preprocessing.checks import Table, labelled, require_finite
from ordinate.preprocessing.transforms.registry import TRANSFORMS, transform_name

TransformSpec: TypeAlias = Any  # None, a name, a (name, options) pair, or a list of those
Steps: TypeAlias = list[tuple[str, dict[str, Any]]]
Fitted: TypeAlias = list[dict[str, Any]]  # for each step: numbers, or one number for each feature


def transform(
    data: Any,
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
    asked = parse((method, options) if options else method)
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
    seal_assay(experiment, name)
    record_step(experiment, "transform", arguments, applied=steps)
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
    name, options = transform_name(spec[0]) or spec[0], dict(spec[1])
    if name != "auto" and name not in TRANSFORMS:
        raise unknown("transform", name, [*TRANSFORMS, "auto"])
    taken = [] if name == "auto" else TRANSFORMS[name].options
    if strange := options.keys() - set(taken):
        raise ValueError(f"{name!r} has no option {listing(strange)}. It takes: {listing(taken)}.")
    return [(name, options)]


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
        for name, options in _automatic(table) if step[0] == "auto" else [step]:
            definition = TRANSFORMS[name]
            definition.check(table, called or name, options)
            if not again:
                definition.check_choice(table, called or name, options)
            parts = definition.fit(table, **options) if definition.fit else {}
            table = _apply(table, name, options, parts)
            steps.append((name, options))
            fitted.append(parts)
    return table.values, steps, fitted


def repeat_transform(table: Table, steps: Steps, fitted: Fitted) -> Matrix:
    """Transform other samples just as the fitted ones were."""
    require_finite(table, allow_missing=True)
    for (name, options), parts in zip(steps, fitted, strict=True):
        TRANSFORMS[name].check(table, name, options)
        table = _apply(table, name, options, parts)
    return table.values


def _apply(table: Table, name: str, options: dict[str, Any], parts: dict[str, Any]) -> Table:
    definition = TRANSFORMS[name]
    function = partial(definition.apply, **(parts if definition.fit else options))
    values = rewrite_in_blocks(lambda block: function(in_float64(block)), table.values)
    return table._replace(values=values)


def _automatic(table: Table) -> Steps:
    """The rule of vegan's metaMDS, which leaves tables with negative values alone."""
    lowest, highest = table.stats.lowest, table.stats.highest
    limits = {} if lowest < 0 else {"sqrt": 50, "wisconsin": 9}
    return [(name, {}) for name, limit in limits.items() if highest > limit]


def _unshared(values: Matrix) -> Matrix:
    """Sparse results share their indices with the input, and scanpy edits those in place."""
    if hasattr(values, "indices"):
        values.indices, values.indptr = values.indices.copy(), values.indptr.copy()
    return values
