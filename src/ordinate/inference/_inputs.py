"""What the tests of distances have in common: reading their arguments, and describing them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinate._base.memory import require_memory
from ordinate._base.messages import check_choice, counted, listing
from ordinate._base.typing import Array
from ordinate.core.distances import Distances, is_distances
from ordinate.core.ids import locate
from ordinate.core.metadata import column
from ordinate.core.ordination import Ordination
from ordinate.core.provenance.inputs import TestedInput
from ordinate.design.matrix import complete_samples, formula_columns
from ordinate.design.permutations import PermutationDesign, Scheme, Untestable, combined_p
from ordinate.inference._results import About
from ordinate.methods._complete_cases import complete_distances, require_independent
from ordinate.numerics.stats.error_strata import LEAST_BETWEEN
from ordinate.numerics.stats.pair_sums import Batched
from ordinate.numerics.stats.permutations import Outcome, benjamini_hochberg, permutation_test
from ordinate.preprocessing.transforms.apply import parse

DISTANCE_OPTIONS = ("distance", "assay", "transform", "features")
SAMPLING_OPTIONS = ("permutations", "blocks", "units", "series", "seed")


@dataclass(frozen=True)
class Study:
    """The distances that a test is about, among the samples that it keeps, and their sampling."""

    distances: Distances
    sampling: PermutationDesign
    arguments: dict[str, Any]
    origin: dict[str, Any]
    dropped: pd.Index
    tested: TestedInput

    @classmethod
    def read(cls, arguments: Mapping[str, Any], copies: int) -> Study:
        """From all the arguments of a test that has a ``formula`` or a ``column``.

        ``copies`` is the memory that it works in, as a multiple of the condensed distances.
        """
        arguments = dict(arguments)
        data = arguments.pop("data")
        design = [arguments.get(option) for option in ("blocks", "units", "series")]
        cases = (arguments["missing"], _formula(arguments), design)
        distances, origin, tested, dropped = _measured(
            data, copies, cases, **pick(arguments, DISTANCE_OPTIONS)
        )
        if has_distances(data):
            del arguments["distance"]
        elif arguments["distance"] is None:
            arguments["distance"] = distances.metric
        require_testable(distances)
        sampling = PermutationDesign.read(distances.samples, **pick(arguments, SAMPLING_OPTIONS))
        sampling = sampling.within_conditions(distances.samples, [data])
        tested = tested.using(distances.samples, sampling.columns)
        return cls(distances, sampling, arguments, origin, dropped, tested)

    def groups(self) -> tuple[Array, pd.Index]:
        """Each sample's group in ``column``, as a code from 0, and the groups."""
        name = self.arguments["column"]
        codes, groups = pd.factorize(column(self.distances.samples, name), sort=True)
        if len(groups) == 1:
            raise ValueError(
                f"{name!r} has only the group {groups[0]!r}. A test needs two or more."
            )
        if len(groups) == len(codes):
            raise ValueError(
                f"{name!r} differs for every sample, so there are no groups to compare. Name a "
                "column of groups, or test a quantity with od.permanova."
            )
        return codes, pd.Index(list(groups), name=name)

    def about(
        self,
        title: str,
        call: str,
        schemes: Iterable[Scheme],
        facts: Mapping[str, str],
        notes: Iterable[str] = (),
    ) -> About:
        """The description of a test of these distances."""
        samples = f"{len(self.distances.ids):,}"
        if self.dropped.size:
            samples += f", without {listing(self.dropped)} (missing values)"
        if unused := self.distances.params.get("left_out"):
            facts = {"left out": f"columns without numbers: {listing(unused)}", **facts}
        return About.of(
            title,
            call,
            self.arguments,
            source=self.origin,
            inputs=[self.tested],
            sampling=self.sampling,
            schemes=schemes,
            facts={"samples": samples, **facts},
            notes=notes,
        )


def pick(arguments: Mapping[str, Any], options: Iterable[str]) -> dict[str, Any]:
    """Some of a call's arguments."""
    return {option: arguments[option] for option in options}


def has_distances(data: Any) -> bool:
    """Whether ``data`` brings its own distances."""
    return is_distances(data) or isinstance(data, Ordination)


def measured(
    data: Any, copies: int, distance: Any = None, **options: Any
) -> tuple[Distances, dict[str, Any], TestedInput]:
    """The distances that the arguments mean, and where they came from."""
    return _measured(data, copies, ("raise", {}, []), distance, **options)[:3]


def _measured(
    data: Any,
    copies: int,
    cases: tuple[str, dict[str, Any], list[Any]],
    distance: Any,
    **options: Any,
) -> tuple[Distances, dict[str, Any], TestedInput, pd.Index]:
    """With the samples that were left out. ``cases`` are arguments of ``complete_distances``."""
    missing, formulas, _ = cases

    def check_size(n_samples: int) -> None:
        n_bytes = (copies + (not is_distances(data))) * 4 * n_samples**2
        what = f"Testing the distances of {counted(n_samples, 'sample')}"
        require_memory(n_bytes, what, "Test a subset, or averages.")

    is_plain = isinstance(data, Distances) and all(
        it is None for it in (distance, *options.values())
    )
    if is_plain and complete_samples(data.samples, missing, **formulas).all():
        distances, prepared = data, None  # building their experiment would outlast a small test
        check_size(len(data.ids))
        require_independent(data, formulas)
        samples, dropped, tested = data.samples, data.ids[:0], TestedInput.of_distances(data, data)
    else:
        source = complete_distances(data, distance, *cases, check_size=check_size, **options)
        distances, prepared = source.distances, source.prepared
        samples, tested = source.experiment.samples, source.as_input(data)
        dropped = samples.index.difference(distances.ids, sort=False)
    tested = tested.using(samples, formula_columns(samples, **formulas))
    origin: dict[str, Any]
    if isinstance(data, Ordination):
        attrs = data.dataset.attrs
        origin = {"data": "ordination", "ordination": data.name}
        origin |= {key: attrs[key] for key in ("assay", "transform") if key in attrs}
    elif prepared is not None:
        origin = {"data": "table", "assay": prepared.params["assay"], "transform": prepared.steps}
    else:
        # Distances that came as distance= are among the call's arguments.
        origin = {"data": "distances" if is_distances(data) else "table"}
        if params := distances.params:
            origin |= {"assay": params["assay"], "transform": parse(params["transform"])}
    return distances, {**origin, "distance": distances.metric}, tested, dropped


def require_testable(distances: Distances) -> None:
    """Refuse distances that are too few, or all zero."""
    n_samples = len(distances.ids)
    if n_samples < 3:
        raise ValueError(f"A test needs at least 3 samples, not {n_samples}.")
    if not distances.condensed[:n_samples].any() and not distances.condensed.any():
        raise ValueError(
            "Every distance is zero: the samples are all alike, so nothing can differ."
        )


def pair_index(groups: pd.Index) -> tuple[Array, Array, pd.MultiIndex]:
    """The codes of the first and of the second of every pair of groups, and the pairs' labels."""
    first, second = np.triu_indices(len(groups), 1)
    labels = pd.MultiIndex.from_arrays([groups[first], groups[second]], names=["first", "second"])
    return first, second, labels


def adjusted_pairs(rows: pd.DataFrame, sizes: Array) -> pd.DataFrame:
    """Rows of pairs, with each one's number of samples and adjusted p."""
    rows.insert(0, "n", sizes)
    return rows.assign(p_adjusted=benjamini_hochberg(rows["p"].to_numpy()))


def _formula(arguments: Mapping[str, Any]) -> dict[str, Any]:
    if "formula" in arguments:
        if arguments["formula"] is None:
            raise ValueError("Name the terms to test, as in 'treatment + depth'.")
        return {"formula": arguments["formula"]}
    if not isinstance(arguments["column"], str):
        raise ValueError("column= must be the name of a sample column that holds the groups.")
    return {"column": [arguments["column"]]}


_REMEDY = "Pass join='inner' to compare the samples that they have in common."


def has_ids(data: Any) -> bool:
    """Whether ``data`` labels its samples. Only what does not is matched by position."""
    return not (isinstance(data, np.ndarray) or sparse.issparse(data))


def matched(
    sides: Mapping[str, pd.DataFrame], labelled: Mapping[str, bool], join: str
) -> tuple[pd.DataFrame, dict[str, Array]]:
    """The pooled metadata of the samples to compare, and their positions on each side.

    ``sides`` holds the sample metadata of each argument by its name.
    """
    check_choice("join", join, ("strict", "inner"))
    lead = next((name for name in sides if labelled[name]), next(iter(sides)))
    ids = common = sides[lead].index
    own = {name: frame.index if labelled[name] else ids for name, frame in sides.items()}
    for name, frame in sides.items():
        if len(own[name]) != len(frame):
            raise ValueError(
                f"{name} has no ids, so it is matched by position, but it has "
                f"{counted(len(frame), 'sample')} and {lead} has {len(ids):,}."
            )
        if join == "inner":
            common = common[common.isin(own[name])]
        else:
            locate(own[name], ids, "sample", lead, _REMEDY)
    rows = {name: locate(common, own[name], "sample", name, _REMEDY) for name in sides}
    if len(common) < 3:
        raise ValueError(f"A test needs at least 3 samples in common, not {len(common)}.")
    samples = sides[lead].iloc[rows[lead]]
    for name, frame in sides.items():
        if more := [it for it in frame.columns.tolist() if it not in samples.columns]:
            samples = samples.join(frame[more].iloc[rows[name]].set_axis(common))
    return samples, rows


def samples_fact(samples: pd.DataFrame, sides: Mapping[str, pd.DataFrame]) -> str:
    """``18``, or ``18 in common (a has 20)``."""
    more = [f"{name} has {len(it):,}" for name, it in sides.items() if len(it) > len(samples)]
    return f"{len(samples):,}" + (f" in common ({', '.join(more)})" if more else "")


def joint_test(
    sampling: PermutationDesign,
    sides: tuple[Array, Array],
    statistic: Batched,
    among: Callable[[Array], Batched],
    shares: Callable[[Array], Array],
) -> tuple[Outcome, Scheme]:
    """Test the agreement of two sides: with units, between them and within them, as both vary.

    Each side has a row for each sample, equal for samples that coincide. ``among`` gives the
    statistic of the samples in a mask, and ``shares`` each side's share of variance between the
    units with some codes.
    """

    def test(of: Batched, scheme: Scheme) -> Outcome:
        return permutation_test(of.of, scheme.permutations, batch=of.batch)

    if not sampling.codes:
        scheme = sampling.scheme("b", sides[1])
        return test(statistic, scheme), scheme
    # A single column keeps a side from being taken for a term with many degrees of freedom.
    named = zip("ab", sides, strict=True)
    kinds = {name: np.unique(it, axis=0, return_inverse=True)[1] for name, it in named}
    constant = [name for name, it in kinds.items() if sampling.is_between_units(it)]
    found, between = [], np.zeros(2)
    if "units" in sampling.codes:
        between = shares(sampling.strata("units")).clip(0, 1)
    if constant or between.min() >= LEAST_BETWEEN:
        kept = sampling.evened()
        part = sampling.subset(kept)
        with suppress(*[] if constant else [Untestable]):
            scheme = [
                *(part.scheme(it, kinds[it][kept]) for it in constant),
                part.whole_units("b"),
            ][0]
            scheme = sampling.cut(scheme, kept)
            found.append((test(statistic if kept.all() else among(kept), scheme), scheme))
    if not constant:
        scheme = [sampling.scheme(name, it) for name, it in kinds.items()][-1]
        found.append((test(statistic, scheme), scheme))
    outcomes, schemes = zip(*found, strict=True)
    p = combined_p(
        [float(it.p) for it in outcomes], np.sqrt([between.prod(), (1 - between).prod()]).tolist()
    )[0]
    observed = statistic.of(np.arange(len(sampling.ids))[None])[0]
    is_smallest = np.all([it.is_smallest for it in outcomes])
    return Outcome(observed, np.array(p), np.array(is_smallest)), Scheme.of_all(schemes)
