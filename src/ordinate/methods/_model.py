"""The conditions and constraints of a constrained ordination, and what a result keeps of them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinate._base.messages import counted, listing, warn
from ordinate._base.threads import single_blas_thread
from ordinate._base.typing import Array
from ordinate.core.distances import is_distances
from ordinate.core.experiment import as_experiment
from ordinate.core.ids import as_text
from ordinate.core.ordination import Ordination
from ordinate.core.results import axis_names
from ordinate.design.matrix import Design, Term, apply_coding, can_code, design, memberships
from ordinate.design.permutations import free_or_given, read_permutations
from ordinate.numerics.linalg.constrained import ConstrainedFit
from ordinate.numerics.linalg.qr import Basis, orthonormal_basis
from ordinate.numerics.stats.inertia import Inertia, chance_r2
from ordinate.preprocessing.pipeline import new_metadata

_MOST_PERMUTATIONS = 999
_STANDARD_ERROR = 2e-4


@dataclass(frozen=True)
class Model:
    """The terms of the conditions, then those of the formula, under weights that sum to 1."""

    design: Design
    first: int  # the position of the formula's first term
    weights: Array

    @classmethod
    def read(
        cls, samples: pd.DataFrame, formula: Any, condition: Any, weights: Array | None = None
    ) -> Model:
        """From a call's arguments. It names the aliased columns."""
        conditions = None if condition is None else design(condition, samples, "condition")
        model = cls.joining(conditions, design(formula, samples), weights)
        model._check()
        return model

    @classmethod
    def joining(
        cls, conditions: Design | None, formula: Design, weights: Array | None = None
    ) -> Model:
        """From its two parts. By default the samples count equally."""
        n_samples = len(formula.matrix)
        weights = np.full(n_samples, 1 / n_samples) if weights is None else weights
        if conditions is None:
            return cls(formula, 0, weights)
        matrix = np.hstack([conditions.matrix, formula.matrix])
        joined = Design.of([*conditions.coding, *formula.coding], matrix)
        return cls(joined, len(conditions.terms), weights)

    @classmethod
    def of(cls, ordination: Ordination) -> Model:
        """As it was fitted."""
        dataset = ordination.dataset
        stored = Design.of(json.loads(dataset.attrs["coding"]), dataset["design"].to_numpy())
        return cls(stored, dataset.attrs["condition_terms"], ordination.weights.to_numpy())

    @property
    def terms(self) -> list[Term]:
        """Those of the formula."""
        return self.design.terms[self.first :]

    @cached_property
    def basis(self) -> Basis:
        return orthonormal_basis(self.design.blocks, self.weights)

    @cached_property
    def directions(self) -> Array:
        """The basis as values of the samples: uncorrelated, and of unit variance."""
        return self.basis.vectors / np.sqrt(self.weights)[:, None]

    @property
    def n_conditions(self) -> int:
        """How many of the directions belong to the conditions."""
        return self.basis.spans[self.first].start

    @property
    def conditions(self) -> Array:
        return self.directions[:, : self.n_conditions]

    @property
    def constraints(self) -> Array:
        return self.directions[:, self.n_conditions :]

    @property
    def whole_constraints(self) -> Array:
        """The mixtures of the formula's columns of which the conditions leave ``constraints``."""
        shared, own = np.vsplit(self.basis.triangle[:, self.n_conditions :], [self.n_conditions])
        return self.constraints + self.conditions @ np.linalg.solve(own.T, shared.T).T

    @property
    def residual_df(self) -> int:
        return len(self.weights) - self.directions.shape[1] - 1

    @property
    def aliased(self) -> list[str]:
        return [self.design.names[it] for it in np.flatnonzero(self.basis.aliased)]

    @single_blas_thread()
    def result(
        self,
        fit: ConstrainedFit,
        samples: pd.DataFrame,
        prefixes: tuple[str, str],
        variables: dict[str, Any],
        chance: Array | None = None,
    ) -> dict[str, Any]:
        """The arguments of ``store`` that every constrained method has, with its own variables.

        ``chance`` is the r2 that random conditions, and a whole random model, would have.
        """
        if not fit.eigenvalues.size:
            raise ValueError(
                "There is nothing to map: the samples are all alike, or differ only as condition= "
                "predicts."
            )
        axes = axis_names(prefixes[0], fit.n_constrained)
        axes += axis_names(prefixes[1], len(fit.eigenvalues) - fit.n_constrained)
        is_constrained = np.arange(len(axes)) < fit.n_constrained
        constraints, arrows = self._arrows(fit.fitted * is_constrained)
        levels, centroids = self._centroids(fit.fitted, samples)
        variables = {
            "scores": (("sample", "axis"), fit.scores),
            "fitted_scores": (("sample", "axis"), fit.fitted),
            "eigenvalues": ("axis", fit.eigenvalues),
            "sample_inertia": ("sample", fit.sample_inertia),
            "constrained": ("axis", is_constrained),
            "constraint_arrows": (("constraint", "axis"), arrows),
            "constraint_centroids": (("level", "axis"), centroids),
            "variance_inflation": ("design_column", self.basis.inflation()),
            "design": (("sample", "design_column"), self.design.matrix),
            "design_means": ("design_column", self.basis.means),
            "design_shifts": (("design_column", "axis"), self.basis.coefficients(fit.shifts)),
            **variables,
        }
        labels = {"constraint": constraints, "level": levels, "design_column": self.design.names}
        shares = np.array([fit.inertia[: self.n_conditions].sum(), fit.inertia.sum()]) / fit.total
        ranks = np.array([self.n_conditions, len(fit.inertia)])
        adjusted = adjusted_r2(shares, ranks, len(samples), chance)
        return {
            "variables": variables,
            "coords": {"sample": samples.index, "axis": axes, **labels},
            "total": fit.total,
            "r2": shares[1] - shares[0],
            "adjusted_r2": adjusted[1] - adjusted[0],
            "condition_r2": shares[0],
            "aliased": self.aliased,
            "shaped_by": self.design.sources,
            "coding": json.dumps(self.design.coding),
            "condition_terms": self.first,
        }

    def _check(self) -> None:
        if not self.constraints.size:
            terms = listing(term.name for term in self.terms)
            or_repeats = ", or says only what condition= says" * bool(self.first)
            raise ValueError(
                f"The formula constrains nothing: among {counted(len(self.weights), 'sample')}, "
                f"each of {terms} is constant{or_repeats}. Name a column that varies."
            )
        if not self.residual_df:
            warn(
                f"The model fits all {counted(len(self.weights), 'sample')} exactly, as any with "
                "so many columns would, so it constrains nothing. Leave out some terms."
            )
        elif self.aliased:
            warn(
                f"Left out as aliased: {listing(self.aliased)}. Each is constant, or follows from "
                "the columns before it."
            )

    def _arrows(self, fitted: Array) -> tuple[list[str], Array]:
        kept = np.flatnonzero(~self.basis.aliased)[self.n_conditions :]
        columns = self.basis.triangle[:, self.n_conditions :]
        axes = self.directions.T @ (fitted * self.weights[:, None])
        lengths = np.outer(np.linalg.norm(columns, axis=0), np.linalg.norm(axes, axis=0))
        cosines = columns.T @ axes / np.where(lengths > 0, lengths, 1)
        return [self.design.names[it] for it in kept], cosines

    def _centroids(self, fitted: Array, samples: pd.DataFrame) -> tuple[list[str], Array]:
        levels, members = memberships(self.design.coding[self.first :], samples)
        members = members.T * self.weights
        return levels, members @ fitted / members.sum(axis=1, keepdims=True)


def adjusted_r2(r2: Array, ranks: Array, n_samples: int, chance: Array | None = None) -> Array:
    """What r2 gains over chance, which is Ezekiel's unless it is given. NaN for an exact fit."""
    chance = ranks / (n_samples - 1) if chance is None else chance
    return (r2 - chance) / np.where(ranks < n_samples - 1, 1 - chance, np.nan)


def expected_r2(
    cloud: Inertia, models: list[Array], permutations: Any, seed: int, reweight: bool = False
) -> Array:
    """The mean r2 of each model's directions under a call's ``permutations=``."""
    asked = _MOST_PERMUTATIONS if permutations is None else read_permutations(permutations)
    chosen = free_or_given(asked, len(cloud.weights), seed)
    error = _STANDARD_ERROR if permutations is None and not chosen.complete else 0.0
    return np.array([chance_r2(cloud, it, chosen, reweight=reweight, error=error) for it in models])


def residualise(ordination: Ordination, positions: pd.DataFrame, new: Any) -> pd.DataFrame:
    """The scores of new samples: their positions, less what their metadata predicts."""
    model, fit = Model.of(ordination), ordination.dataset
    coding, conditions = model.design.coding, model.design.terms[: model.first]
    if isinstance(new, pd.DataFrame):  # a feature is not the constraint of the same name
        new = new.loc[:, ~as_text(new.columns).isin(fit.indexes.get("feature", []))]
    needed = [source for term in conditions for source in term.sources]
    new = as_experiment(new) if is_distances(new) else new
    samples = new_metadata(ordination, new, positions.index, needed)
    values = np.zeros((len(samples), len(model.design.names)))
    of_conditions = apply_coding(coding[: model.first], samples)
    values[:, : of_conditions.shape[1]] = of_conditions
    if (known := can_code(coding, samples)).any():
        values[known] = apply_coding(coding, samples[known])
    shifts = (values - fit["design_means"].to_numpy()) @ fit["design_shifts"].to_numpy()
    shifts[np.ix_(~known, ~fit["constrained"].to_numpy())] = np.nan
    return positions - shifts
