"""Variation partitioning: what sets of constraints explain alone, and what they share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ordinate._base.memory import require_memory
from ordinate._base.messages import check_choice, counted, joined, listing
from ordinate._base.typing import Array
from ordinate.core import display
from ordinate.core.arguments import (
    DataOrDistances,
    DistanceSpec,
    FeatureChoice,
    Formula,
    PermutationsLike,
    TransformSpec,
)
from ordinate.core.distances import is_distances
from ordinate.core.method import METHODS
from ordinate.core.provenance.history import Step, recordable
from ordinate.core.test_result import About, TestKind, TestResult, in_words
from ordinate.design.matrix import design, formula_columns
from ordinate.distances.pipeline import DistanceInput
from ordinate.inference._shared.depth import despite_depth
from ordinate.inference._shared.results import refuse_circular
from ordinate.methods import ca
from ordinate.methods._constrained import adjusted_r2, expected_r2
from ordinate.methods._linear import checked_variances
from ordinate.numerics.linalg.qr import orthonormal_basis
from ordinate.numerics.stats.inertia import Inertia
from ordinate.preprocessing.pipeline import TableInput

_PARTITION = TestKind(
    name="partition",
    title="Variation partitioning",
    sentence="Variation was partitioned among {sets} by adjusted R² on {data}",
    phrases={
        "method": {"rda": "by RDA", "cca": "by CCA", "dbrda": "by db-RDA"},
        "scale": {True: "features scaled to unit variance"},
    },
    positional=("sets",),
)
_MOST_SETS = 8


@dataclass(frozen=True, repr=False, eq=False)
class VariationPartition(TestResult):
    """What ``od.partition`` returns.

    Attributes
    ----------
    table : DataFrame
        A row for each region of the Venn diagram, such as ``"soil"`` (that set alone) or
        ``"soil & use"`` (shared by just those), then ``"residual"``. Each column sums to 1, but for
        ``df``, which only the testable rows have.
    models : DataFrame
        ``df``, ``r2`` and ``adjusted_r2`` of each union of sets, such as ``"soil + use"``.

    Examples
    --------
    >>> parts = od.partition(od.datasets.dune(), {"soil": "A1", "use": "Management"})
    >>> parts.models["df"].to_dict()
    {'soil': 1, 'use': 3, 'soil + use': 4}
    """

    _FORMAT: ClassVar[dict[str, Any]] = {
        "float_format": "{:.4f}".format,
        "formatters": {"df": "{:.0f}".format},
    }

    models: pd.DataFrame
    about: About
    _rows: pd.DataFrame

    def _words(self) -> dict[str, object]:
        sets = (f"{name} ({in_words(it)})" for name, it in self.call.arguments["sets"].items())
        return super()._words() | {"sets": joined(sets)}

    def _procedure(self) -> Iterator[str]:
        """Only a CCA's r2 is adjusted by permutation."""
        if self.call.arguments["method"] == "cca":
            if isinstance(count := self.call.arguments["permutations"], int):
                yield f"{count:,} permutations"
            yield f"seed {self.seed}"


@despite_depth
def partition(
    data: DataOrDistances,
    *sets: Formula | Sequence[Formula] | Mapping[str, Formula],
    method: Literal["rda", "cca", "dbrda"] | None = None,
    distance: DistanceSpec = None,
    scale: bool = False,
    missing: Literal["raise", "drop"] = "raise",
    permutations: PermutationsLike | None = None,
    seed: int = 0,
    assay: str | None = None,
    transform: TransformSpec = None,
    features: FeatureChoice = None,
) -> VariationPartition:
    """Split the variation among sets of constraints, by adjusted r2, like vegan's ``varpart``.

    Parameters
    ----------
    data
        An experiment, or ready-made distances with their metadata.
    sets
        Two to eight formulas, or one dict of them by name.
    method
        By default ``"dbrda"`` if there are distances, and otherwise ``"rda"``.
    distance, scale, missing, permutations, seed, assay, transform, features
        As for that method.

    Returns
    -------
    VariationPartition
        ``.table`` has the fractions, and ``.models`` the r2 of every union of sets. A fraction is a
        difference of models, so it can be negative.

    Examples
    --------
    >>> parts = od.partition(od.datasets.dune(), {"soil": "A1", "use": "Management"})
    >>> parts.table["adjusted_r2"].round(3).to_dict()
    {'soil': 0.014, 'use': 0.193, 'soil & use': 0.032, 'residual': 0.761}
    """
    formulas, method = _named(sets), _method(method, data, distance, scale)
    if method != "cca" and (permutations is not None or seed != 0):
        raise ValueError(
            f"permutations= and seed= are for method='cca': {method!r} adjusts r2 by a formula. "
            "Leave them out. To test a fraction, use od.anova."
        )
    options: dict[str, Any] = {"assay": assay, "transform": transform, "features": features}
    checked = {f"sets[{name!r}]": formula for name, formula in formulas.items()}
    origin: dict[str, Any] = {}
    if method == "dbrda":
        source = DistanceInput.of(
            data, distance, formulas=checked, missing=missing, check_size=_require_room, **options
        )
        samples, condensed = source.distances.samples, source.distances.condensed
        inertia = Inertia.of_distances(condensed**2, len(samples))
        facts = {**_origin(source.table_input), "distance": source.distances.metric}
        facts["left out"] = source.left_out
        prepared, origin["distance"] = source.table_input, source.distances.metric
        every, given = source.owner.samples, source.as_input(data)
    else:
        prepared = TableInput.of(
            data, analysis=METHODS[method], formulas=checked, missing=missing, **options
        )
        if method == "cca":
            table = ca.profiles(ca.as_counts(prepared).table)
        else:
            table = checked_variances(prepared.table, scale)
        samples, inertia = prepared.samples, Inertia.of_table(table)
        facts = {**_origin(prepared), "options": "scaled" * scale, "left out": prepared.left_out}
        every = prepared.experiment.samples
        given = prepared.as_input()
    shaped_by = (
        source.distances.params.get("shaped_by", ()) if prepared is None else prepared.shaped_by
    )
    refuse_circular(formula_columns(every, **checked), shaped_by)
    if not inertia.total > 0:
        raise ValueError("There is no variation to partition: it takes samples that differ.")

    matrices = {name: design(formula, samples).matrix for name, formula in formulas.items()}
    unions = [it for size in range(len(matrices)) for it in combinations(matrices, size + 1)]
    models = [_directions([matrices[name] for name in it], inertia.weights) for it in unions]
    ranks = np.array([directions.shape[1] for directions in models])
    _require_testable(ranks, list(formulas), len(samples))
    r2 = np.array([inertia.along(directions) for directions in models]) / inertia.total
    chance = expected_r2(inertia, models, permutations, seed) if method == "cca" else None
    columns = {"df": ranks, "r2": r2, "adjusted_r2": adjusted_r2(r2, ranks, len(samples), chance)}
    joint = pd.DataFrame(columns, pd.Index(map(" + ".join, unions), name="model"))
    facts = {"method": METHODS[method].title, "samples": f"{len(samples):,}", **facts}
    facts |= {f"set {name}": _text(it) for name, it in formulas.items() if name != _title(it)}
    if prepared is not None:
        origin |= {"assay": prepared.params["assay"], "transform": prepared.steps}
    arguments = {"sets": formulas, "method": method, "distance": distance, "scale": scale}
    arguments |= {"missing": missing, "permutations": permutations, "seed": seed, **options}
    call = Step(_PARTITION.name, recordable(arguments), recordable(origin))
    inputs = (given.using(every, formula_columns(every, **checked)),)
    about = About(kind=_PARTITION, call=call, inputs=inputs, facts=facts)
    return VariationPartition(joint, about, _fractions(joint, unions, len(samples)))


def _named(sets: tuple[Any, ...]) -> dict[str, Any]:
    given = sets[0] if len(sets) == 1 and isinstance(sets[0], Mapping | list | tuple) else sets
    if isinstance(given, Mapping):
        named = {str(name): formula for name, formula in given.items()}
    else:
        named = {_title(formula): formula for formula in given}
    if not 2 <= len(named) == len(given) <= _MOST_SETS:
        raise ValueError(
            f"Give 2 to {_MOST_SETS} different sets of constraints, as in "
            "od.partition(exp, {'soil': 'pH + N', 'use': 'Management'})."
        )
    return named


def _text(formula: Formula) -> str:
    return " + ".join(map(str, formula)) if isinstance(formula, list | tuple) else str(formula)


def _title(formula: Formula) -> str:
    return f"({_text(formula)})" if "+" in _text(formula) else _text(formula)


def _method(asked: str | None, data: DataOrDistances, distance: DistanceSpec, scale: bool) -> Any:
    check_choice("method", asked, ("rda", "cca", "dbrda", None))
    has_distances = distance is not None or is_distances(data)
    method = asked or ("dbrda" if has_distances else "rda")
    if has_distances and method != "dbrda":
        raise ValueError(f"method={method!r} takes a table. For distances, leave method= out.")
    if scale and method != "rda":
        raise ValueError(f"scale= is for method='rda', not {method!r}. Leave it out.")
    return method


def _require_room(n_samples: int) -> None:
    what = f"Partitioning the distances of {counted(n_samples, 'sample')}"
    require_memory(12 * n_samples**2, what, "Use fewer samples, or method='rda'.")


def _origin(prepared: TableInput | None) -> dict[str, str]:
    if prepared is None:
        return {}
    return {
        "assay": prepared.params["assay"],
        "transform": display.transform_title(prepared.steps),
        "reads": prepared.of_depth.get("reads", ""),
    }


def _directions(matrices: list[Array], weights: Array) -> Array:
    return orthonormal_basis(matrices, weights).vectors / np.sqrt(weights)[:, None]


def _require_testable(ranks: Array, names: list[str], n_samples: int) -> None:
    if constant := [name for name, rank in zip(names, ranks, strict=False) if not rank]:
        raise ValueError(f"These sets are constant, so explain nothing: {listing(constant)}.")
    if ranks[-1] >= n_samples - 1:
        raise ValueError(
            f"Together the sets fit all {counted(n_samples, 'sample')} exactly, so r2 cannot be "
            "adjusted. Leave out some terms."
        )


def _fractions(joint: pd.DataFrame, unions: list[tuple[str, ...]], n_samples: int) -> pd.DataFrame:
    """Each union explains the sum of the regions that any of its sets covers."""
    covers = np.array([[not set(it).isdisjoint(region) for region in unions] for it in unions])
    regions = np.linalg.solve(covers.astype(np.float64), joint.to_numpy(np.float64))
    residual = [n_samples - 1, 1, 1] - joint.to_numpy(np.float64)[-1]
    index = pd.Index([*map(" & ".join, unions), "residual"], name="fraction")
    fractions = pd.DataFrame(np.vstack([regions, residual]), index, joint.columns)
    is_shared = [len(region) > 1 for region in unions] + [False]
    return fractions.assign(df=fractions["df"].round().mask(is_shared))
