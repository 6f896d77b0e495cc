"""What the parts of a report all ask about an experiment, each worked out once."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordinate.core.experiment import OrdinationExperiment
from ordinate.core.ids import locate
from ordinate.core.ordination import Ordination
from ordinate.inference.covariate_columns import Covariate, Unusable, read_covariate
from ordinate.inference.covariates import CovariateFit, project_covariates
from ordinate.numerics.blocks import Array
from ordinate.numerics.census import Census, take_census
from ordinate.plot.planes import count_spots
from ordinate.preprocessing.preparation import fitted_table

MOST_COLUMNS = 50  # that are examined without being asked for


@dataclass(frozen=True, eq=False)
class Contents:
    """An experiment, the ordinations to report, and the sample columns that are tested."""

    experiment: OrdinationExperiment
    ordinations: list[Ordination]
    terms: tuple[str, ...] = ()

    @cached_property
    def sample_keys(self) -> Array:
        return _hashes(self.experiment.samples.index)

    @cached_property
    def censuses(self) -> dict[str, Census]:
        """One for each assay."""
        keys = self.sample_keys, _hashes(self.experiment.features.index)
        return {name: take_census(it, *keys) for name, it in self.experiment.assays.items()}

    @cached_property
    def columns(self) -> list[Covariate]:
        """The sample columns that hold numbers or groups."""
        return _usable_columns(self.experiment.samples)

    @cached_property
    def maps(self) -> list[Map]:
        return [Map(self, ordination) for ordination in self.ordinations]


@dataclass(frozen=True, eq=False)
class Map:
    """One ordination of a report."""

    contents: Contents
    ordination: Ordination

    @cached_property
    def ids(self) -> pd.Index:
        return self.ordination.dataset.indexes["sample"]

    @cached_property
    def rows(self) -> Array:
        """Where its samples stand in the experiment."""
        every = self.contents.experiment.samples.index
        return locate(self.ids, every, "sample", "the experiment", "Refit the ordination.")

    @cached_property
    def scores(self) -> Array:
        return self.ordination.dataset["scores"].to_numpy()

    @cached_property
    def columns(self) -> list[Covariate]:
        """The sample columns that hold numbers or groups among its samples."""
        samples, every = self.contents.experiment.samples, self.contents.columns
        if np.array_equal(self.rows, np.arange(len(samples))):
            return every
        return _usable_columns(samples[[each.name for each in every]].iloc[self.rows])

    @cached_property
    def covariates(self) -> CovariateFit | None:
        """Its usable columns on the first two axes, untested."""
        columns, has_weight = self.columns, self.ordination.weights.to_numpy() > 0
        if not has_weight.all():
            columns = _usable_columns(self.ordination.samples, has_weight)
        names = [] if self.is_collapsed else [each.name for each in columns]
        return project_covariates(self.ordination, names, permutations=0) if names else None

    @cached_property
    def is_collapsed(self) -> bool:
        """Whether an NMDS has put its samples on a few spots, so that directions mean nothing."""
        return hasattr(self.ordination, "stress") and 2 * count_spots(self.scores) <= len(self.ids)

    @cached_property
    def is_whole(self) -> bool:
        """Whether the experiment still has every sample and feature that the fit saw."""
        dataset = self.ordination.dataset
        return all(dataset.sizes[dim] == size for dim, size in dataset.attrs["fitted"].items())

    @cached_property
    def is_stored(self) -> bool:
        """Whether the experiment holds it, and not another fit or flip of the same name."""
        return self.contents.experiment.ordinations.get(self.ordination.name) == self.ordination

    @cached_property
    def is_current(self) -> bool | None:
        """Whether the table is still the one that was fitted. ``None`` if nobody can tell."""
        if not self.is_whole or "assay" not in self.ordination.dataset.attrs:
            return None
        try:
            fitted_table(self.ordination, "The report")
        except ValueError:
            return False
        return True


def _hashes(ids: pd.Index) -> Array:
    return pd.util.hash_array(ids.to_numpy(object), categorize=False)


def _usable_columns(samples: pd.DataFrame, has_weight: Array | None = None) -> list[Covariate]:
    """The first ``MOST_COLUMNS`` columns that can be covariates."""
    has_weight = np.ones(len(samples), bool) if has_weight is None else has_weight
    usable: list[Covariate] = []
    for name, values in samples.items():
        with suppress(Unusable):
            if isinstance(name, str):  # no other can be asked for by name
                usable.append(read_covariate(values, has_weight, n_axes=2))
        if len(usable) == MOST_COLUMNS:
            break
    return usable
