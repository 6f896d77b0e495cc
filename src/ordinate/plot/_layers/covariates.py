"""What is laid over an ordination without having shaped it: covariates and new samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ordinate._base.messages import listing
from ordinate._base.typing import Array
from ordinate.core.arguments import NewSamples
from ordinate.core.experiment import OrdinationExperiment, as_experiment
from ordinate.core.ordination import Ordination
from ordinate.inference.covariates import CovariateFit, project_covariates
from ordinate.plot._data.axes import Plane
from ordinate.plot._data.options import CovariateChoice, LabelChoice
from ordinate.plot._draw.legend import symbol
from ordinate.plot._draw.marks import (
    draw_arrows,
    draw_centroids,
    draw_dots,
    stretch_to_fill,
    usual_area,
)
from ordinate.plot._draw.panel import Panel
from ordinate.plot._draw.style import INK, MISSING, as_groups, darker, group_colors
from ordinate.plot._layers.points import Points

# A weaker covariate gets a short arrow even when it is alone, so that noise does not look strong.
_STRONG = 0.6


def as_fit(ordination: Ordination, covariates: CovariateChoice) -> CovariateFit:
    """A result of ``od.project_covariates``, or an untested one of these columns."""
    if isinstance(covariates, CovariateFit):
        (given,), samples = covariates.about.inputs, ordination.experiment.samples
        if fault := given.other_samples(samples) or given.other_columns(samples):
            raise ValueError(
                f"This fit of covariates is of other data than those drawn: {fault}. "
                "Project them on this ordination."
            )
        return covariates
    chosen = None if isinstance(covariates, bool) else covariates
    return project_covariates(ordination, chosen, permutations=0)


def draw_covariates(
    panel: Panel, plane: Plane, covariates: CovariateChoice, points: Points
) -> None:
    """Arrows and centroids, fitted to the axes and scaling shown."""
    plane.require_two_axes("covariates as arrows", "against or od.plot.covariates")
    fit = as_fit(plane.ordination, covariates)
    signs = _signs(plane, fit.ordination)
    placed = fit.on(plane.axes, plane.scaling)
    _draw_directions(panel, plane, placed.arrows * signs, "Covariate correlations", _STRONG)
    _draw_groups(panel, placed.centroids.to_numpy() * signs, list(placed.centroids.index), points)


def draw_constraints(panel: Panel, plane: Plane) -> None:
    """The arrows and centroids of a constrained method's terms. Other methods have none."""
    ordination = plane.ordination
    if not ordination.traits.is_constrained:
        return
    arrows = ordination.constraint_arrows(plane.scaling)
    centroids = ordination.constraint_centroids(plane.scaling)
    _draw_directions(
        panel, plane, arrows.drop(index=centroids.index, errors="ignore"), "Constraint arrows"
    )
    columns = ordination.dataset.attrs["shaped_by"]
    groups = [_column_and_level(name, columns) for name in centroids.index]
    _draw_groups(panel, plane.locate(centroids), groups)


def _column_and_level(name: str, columns: list[str]) -> tuple[str, str]:
    """The parts of ``column[level]``, either of which may hold brackets of its own."""
    column = max((str(it) for it in columns if name.startswith(f"{it}[")), key=len)
    return column, name[len(column) + 1 : -1]


def _draw_groups(
    panel: Panel, xy: Array, groups: Sequence[tuple[object, object]], points: Points | None = None
) -> None:
    """Centroids, given with their columns and levels. A level stands alone if it is clear."""
    if not groups:
        return
    columns = list(dict.fromkeys(str(column) for column, _ in groups))
    colored = points.groups.title if points and points.groups else None
    names, colors = [], []
    for column, level in groups:
        is_plain = (len(columns) == 1 or column == colored) and not str(level).isdecimal()
        names.append(level if is_plain else f"{column}: {level}")
        colors.append(darker(points.color_of(level)) if points and column == colored else INK)
    draw_centroids(panel, xy, names, colors)
    panel.notes.append(f"Crosses: centroids of {', '.join(columns)}")


def _draw_directions(
    panel: Panel, plane: Plane, arrows: pd.DataFrame, what: str, full: float = 0.0
) -> None:
    """Arrows of sample variables. They fill the plot only if the longest has length ``full``."""
    if len(arrows):
        tips = plane.locate(arrows)
        longest = np.hypot(*tips.T).max() or 1.0
        stretch = stretch_to_fill(tips * max(1, full / longest), plane.samples)
        draw_arrows(panel, tips * stretch, arrows.index, INK, weight="bold")
        panel.notes.append(f"{what} ×{stretch:g}")


def draw_new(
    panel: Panel, plane: Plane, new: NewSamples, points: Points, labels: LabelChoice
) -> None:
    """Projected samples as open diamonds, in their group's colour if they have the column."""
    is_projected = isinstance(new, pd.DataFrame) and list(new.columns) == plane.ordination.axes
    if is_projected and plane.scaling != "samples":
        raise ValueError("With another scaling=, pass the new samples' table, not their scores.")
    scores = pd.DataFrame(new) if is_projected else plane.ordination.project(new, plane.scaling)
    xy, colors, title, entries = plane.locate(scores), [INK], "", {"projected": INK}
    theirs = as_experiment(new).samples if isinstance(new, OrdinationExperiment | AnnData) else {}
    if points.groups and points.groups.title in theirs:
        groups = as_groups(
            theirs[points.groups.title].loc[scores.index], plane.ordination.experiment
        )
        chosen = dict(zip(points.groups.levels, points.colors, strict=False))
        palette = [*group_colors(groups.levels, chosen).values(), MISSING]
        colors, title = [palette[code] for code in groups.codes], "projected"
        entries = {groups.name(code): palette[code] for code in groups.listed}
    area = min(26, usual_area(len(xy)))
    draw_dots(panel.ax, xy, s=area, marker="D", facecolors="none", edgecolors=colors, linewidths=1)
    hollow: dict[str, Any] = {"fillstyle": "none", "markeredgewidth": 1}
    panel.legend.add(title, [(symbol("D", it, 5, **hollow), name) for name, it in entries.items()])
    panel.labels.avoid_points(xy)
    if labels is True:
        panel.labels.add(xy, scores.index, style="italic")


def _signs(plane: Plane, fitted_to: Ordination) -> Array:
    """How the axes drawn lie against those of a covariate fit. They may be flipped."""
    ours = plane.ordination.scores()[plane.axes]
    theirs = fitted_to.scores().reindex(columns=plane.axes)
    ours, theirs = ours.align(theirs, join="inner", axis=0)
    signs = np.where((ours * theirs).sum() < 0, -1, 1)
    if ours.empty or not np.allclose(ours, theirs * signs, 0, 1e-8 * ours.abs().max(axis=None)):
        raise ValueError(
            f"These covariates were projected on {fitted_to.name!r}, whose scores on "
            f"{listing(plane.axes)} are not those drawn. Project them on this ordination."
        )
    return signs
