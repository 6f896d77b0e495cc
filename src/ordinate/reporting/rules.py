"""The rules behind a report's findings. Each yields what it finds, or ``None`` if it cannot apply."""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinate.core.messages import counted
from ordinate.inference.axis_groups import axis_groups, span_title, subspaces
from ordinate.inference.covariate_columns import Covariate
from ordinate.numerics import associations, misfits
from ordinate.numerics.associations import Association
from ordinate.numerics.blocks import Array
from ordinate.reporting.contents import Contents, Map
from ordinate.reporting.wording import joined, number

CHANCE = 0.001
DEPTH_AXES, DEPTH_CORRELATION, DEPTH_RANGE, DEPTH_FEATURES = 3, 0.7, 1.5, 10
HIGH_STRESS, DEGENERATE_STRESS = 0.2, 0.001
MISFIT_AXES, FEWEST_SAMPLES = 5, 10
MOST_GROUPS = 50
CONFOUNDED, PAIRS_CHANCE, MOST_PAIRS = 0.8, 0.01, 5
UNEQUAL, GAIN, SMALLEST_GROUP = 3, 1.1, 3


class Found(NamedTuple):
    """What a rule saw, what to do about it, and the samples to point out on the map."""

    claim: str
    advice: str
    samples: tuple[str, ...] = ()


def changed_table(map_: Map) -> list[Found] | None:
    if map_.is_current is None:
        return None
    claim = "The table has changed since it was ordinated."
    advice = "The map shows the old values. Refit it before reading anything into it."
    return [] if map_.is_current else [Found(claim, advice)]


def depth(map_: Map) -> list[Found] | None:
    censuses, own = map_.contents.censuses, map_.ordination.dataset.attrs.get("assay")
    counts = [name for name in (own, *censuses) if name in censuses and censuses[name].holds_counts]
    if not counts or map_.contents.experiment.shape[1] < DEPTH_FEATURES:
        return None
    totals = censuses[counts[0]].totals[map_.rows]
    if totals.max() <= DEPTH_RANGE * totals.min():
        return []
    ranks, found = _ranks(totals), []
    for axis, scores in zip(map_.ordination.axes[:DEPTH_AXES], map_.scores.T, strict=False):
        strength, p = associations.of_numbers(ranks, _ranks(scores))
        if strength >= DEPTH_CORRELATION and p < CHANCE:
            advice = (
                f"Its rank correlation with the sample totals, which run from "
                f"{number(totals.min())} to {number(totals.max())}, has a size of {strength:.2f}. "
                "Unless the totals are themselves of interest, transform or rarefy the counts."
            )
            found.append(Found(f"{axis} follows sequencing depth or sampling effort.", advice))
    return found


def close_axes(map_: Map) -> list[Found] | None:
    ordination = map_.ordination
    if ordination.subset_note or not hasattr(ordination, "eigenvalues") or len(ordination.axes) < 2:
        return None
    found = []
    for axes in subspaces(axis_groups(ordination)):
        if axes[0] not in ordination.axes[:2]:
            continue
        shares = joined((f"{share:.1%}" for share in ordination.explained[axes]), most=4)
        advice = (
            "Read the plane as a whole, and give neither axis a meaning of its own."
            if axes == ordination.axes[:2]
            else "The map shows one of several equally good views; look at the others too."
        )
        cause = f"They hold {shares} of the total, so other samples could well turn or swap them."
        found.append(Found(f"{span_title(axes)} are too close to read apart.", f"{cause} {advice}"))
    return found


def stress(map_: Map) -> list[Found] | None:
    if not hasattr(map_.ordination, "stress"):
        return None
    value = map_.ordination.stress
    if value >= HIGH_STRESS:
        advice = "Distances on the map can mislead. Read only its broad pattern, or add an axis."
        return [Found(f"The stress is high, at {value:.3f}.", advice)]
    if value < DEGENERATE_STRESS:
        advice = (
            "With few samples, or groups that share almost nothing, many different maps fit "
            "perfectly, and distances on this one may mean little. Compare it with a PCoA."
        )
        return [Found("The stress is almost zero, so the map may be degenerate.", advice)]
    return []


def outliers(map_: Map) -> list[Found] | None:
    if len(map_.ids) < FEWEST_SAMPLES:
        return None
    ids = map_.ids[misfits.isolated(map_.scores[:, :MISFIT_AXES])]
    if ids.empty:
        return []
    claim = f"{joined(ids)} {'lies' if len(ids) == 1 else 'lie'} far from the other samples."
    advice = "A few such samples can set a whole axis. Check them, and compare a fit without them."
    return [Found(claim, advice, tuple(ids))]


def strays(map_: Map) -> list[Found] | None:
    groupings = _groupings(map_)
    if not groupings or len(map_.ids) < FEWEST_SAMPLES:
        return None
    found = []
    for column, names in groupings:
        rows, hosts = misfits.strays(map_.scores[column.used, :MISFIT_AXES], column.values)
        if not rows.size:
            continue
        ids, own, other = map_.ids[column.used][rows], names[column.values[rows]], names[hosts]
        claim = f"{ids[0]} has {column.name} {own[0]}, but sits among the {other[0]} samples."
        advice = "Check for a swapped label or a mixed sample."
        if len(ids) > 1:
            claim = f"{counted(len(ids), 'sample')} sit in another {column.name} than their label."
            cases = map("{} ({}, among {})".format, ids, own, other)
            advice = f"They are {joined(cases)}. Check for swapped labels or mixed samples."
        found.append(Found(claim, advice, tuple(ids)))
    return found


def unequal_groups(map_: Map) -> list[Found] | None:
    ordination, groupings = map_.ordination, _groupings(map_)
    can_weight = ordination.method in ("pca", "pcoa") and "sample_weights" not in ordination.dataset
    if not can_weight or ordination.subset_note or len(ordination.axes) < 3 or not groupings:
        return None
    found = []
    for column, _ in groupings:
        sizes = np.bincount(column.values)
        if sizes.min() < SMALLEST_GROUP or sizes.max() < UNEQUAL * sizes.min():
            continue
        scores = map_.scores if column.used.all() else map_.scores[column.used]
        if (gain := associations.balancing_gain(scores, column.values)) < GAIN:
            continue
        # Heavy weights on a few samples tilt any map. It matters only if the groups differ there.
        hidden = (associations.of_groups_and_numbers(column.values, it) for it in scores.T[2:])
        if any(each.p < CHANCE / scores.shape[1] for each in hidden):
            claim = f"The groups of {column.name} are so unequal that weighting changes the map."
            advice = (
                f"They have from {sizes.min():,} to {sizes.max():,} samples, and differ along axes "
                f"that the map leaves out. With each group counting equally, another plane shows "
                f"{gain - 1:.0%} more of the variance. Compare a fit with "
                f"weights=od.weighting.balanced(exp, {column.name!r})."
            )
            found.append(Found(claim, advice))
    return found


def confounding(contents: Contents) -> list[Found] | None:
    pairs = list(combinations(contents.columns, 2))
    if not pairs:
        return None
    close = []
    for first, second in pairs:
        (strength, p), measure, is_same = _association(first, second)
        if is_same or (strength >= CONFOUNDED and p < PAIRS_CHANCE / len(pairs)):
            close.append((round(strength, 6), first.name, second.name, measure))
    close.sort(key=lambda pair: -pair[0])
    described = [f"{a} and {b} ({measure} = {strength:.2f})" for strength, a, b, measure in close]
    if not close:
        return []
    advice = "A pattern that follows one of a pair follows the other, and the data cannot say why."
    if len(close) == 1:
        return [Found(f"{described[0]} are confounded.", advice)]
    rest = f"; and {len(close) - MOST_PAIRS} more" if len(close) > MOST_PAIRS else ""
    advice = f"They are {'; '.join(described[:MOST_PAIRS])}{rest}. {advice}"
    return [Found(f"{len(close)} pairs of covariates are confounded.", advice)]


def _association(first: Covariate, second: Covariate) -> tuple[Association, str, bool]:
    """The association among the samples that have both, its name, and whether they are one."""
    if first.groups is None:
        first, second = second, first
    both = first.used & second.used
    if both.sum() < 4:
        return Association(0, 1), "", False
    x, y = (it.values if both.all() else it.values[both[it.used]] for it in (first, second))
    if first.groups is None:
        return associations.of_numbers(x, y), "|r|", False
    if second.groups is None:
        return associations.of_groups_and_numbers(x, y), "η", False
    found = associations.of_groups(x, y)
    is_same = found.strength > 1 - 1e-9 and len(first.groups) == len(second.groups)
    return found, "Cramér's V", is_same


def _groupings(map_: Map) -> list[tuple[Covariate, pd.Index]]:
    columns = map_.columns
    return [
        (it, it.groups) for it in columns if it.groups is not None and len(it.groups) <= MOST_GROUPS
    ]


def _ranks(values: Array) -> Array:
    return pd.Series(values).rank().to_numpy()
