"""What is laid over a map without having shaped it: covariates and new samples."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ordinate.core.experiment import OrdinationExperiment, as_experiment
from ordinate.core.messages import listing
from ordinate.core.ordination import Ordination
from ordinate.inference.covariates import CovariateFit, project_covariates
from ordinate.numerics.blocks import Array
from ordinate.plot.arrows import draw_arrows, draw_centroids, stretch_to_fill
from ordinate.plot.legends import symbol
from ordinate.plot.panels import Panel
from ordinate.plot.planes import Plane
from ordinate.plot.points import MOST_AS_VECTORS, Points
from ordinate.plot.styles import INK


def as_fit(ordination: Ordination, covariates: Any) -> CovariateFit:
    """A result of ``od.project_covariates``, or an untested one of these columns."""
    if isinstance(covariates, CovariateFit):
        return covariates
    chosen = None if covariates is True else covariates
    return project_covariates(ordination, chosen, permutations=0)


def draw_covariates(panel: Panel, plane: Plane, covariates: Any, points: Points) -> None:
    """Arrows and centroids, fitted to the axes and scaling shown."""
    plane.require_two_axes("covariates on a map", "against or od.plot.covariates")
    fit = as_fit(plane.ordination, covariates)
    signs = _signs(plane, fit.ordination)
    placed = fit.on(plane.axes, plane.scaling)
    _draw_directions(panel, plane, placed.arrows * signs, "Covariate")
    columns = placed.centroids.index.unique("covariate")
    own = points.groups
    palette = {} if own is None else dict(zip(own.levels, points.colors, strict=False))
    for column in columns:
        centroids = placed.centroids.loc[column] * signs
        is_colored = own is not None and own.title == column
        prefix = "" if len(columns) == 1 or is_colored else f"{column}: "
        fills = [palette.get(str(it), "white") if is_colored else "white" for it in centroids.index]
        names = [f"{prefix}{level}" for level in centroids.index]
        draw_centroids(panel, centroids.to_numpy(), names, fills)
    if len(columns):
        panel.notes.append(f"Crosses: centroids of {', '.join(map(str, columns))}")


def draw_constraints(panel: Panel, plane: Plane) -> None:
    """The arrows and centroids of a constrained method's terms. Other methods have none."""
    ordination, dataset = plane.ordination, plane.ordination.dataset
    if "constraint_arrows" not in dataset:
        return
    arrows = ordination.constraint_arrows(plane.scaling)
    if dataset.sizes.get("level"):
        centroids = ordination.constraint_centroids(plane.scaling)
        arrows = arrows.drop(index=centroids.index, errors="ignore")
        draw_centroids(panel, plane.locate(centroids), centroids.index)
        panel.notes.append("Crosses: centroids of the constraints")
    _draw_directions(panel, plane, arrows, "Constraint")


def _draw_directions(panel: Panel, plane: Plane, arrows: pd.DataFrame, what: str) -> None:
    """Arrows of sample variables, stretched alike to the size of the map."""
    if len(arrows):
        stretch = stretch_to_fill(tips := plane.locate(arrows), plane.samples)
        draw_arrows(panel, tips * stretch, arrows.index, INK, weight="bold")
        panel.notes.append(f"{what} arrows ×{stretch:g}")


def draw_new(panel: Panel, plane: Plane, new: Any, points: Points, labels: Any) -> None:
    """Projected samples as open diamonds, in their group's colour if they have the column."""
    is_projected = isinstance(new, pd.DataFrame) and list(new.columns) == plane.ordination.axes
    if is_projected and plane.scaling != "samples":
        raise ValueError("With another scaling=, pass the new samples' table, not their scores.")
    scores = new if is_projected else plane.ordination.project(new, plane.scaling)
    xy, colors, groups = plane.locate(scores), [INK], points.groups
    if groups and isinstance(new, OrdinationExperiment | AnnData):
        theirs = as_experiment(new).samples.get(groups.title, [None])
        palette = dict(zip(groups.levels, points.colors, strict=False))
        colors = [palette.get(str(level), INK) for level in theirs]
    look = {"marker": "D", "facecolors": "none", "linewidths": 1, "zorder": 2.5}
    area, is_crowd = min(30, np.mean(points.area)), len(xy) > MOST_AS_VECTORS
    panel.ax.scatter(*xy.T, s=area, edgecolors=colors, rasterized=is_crowd, **look)
    panel.legend.add("", [(symbol("D", INK, 5, fillstyle="none", markeredgewidth=1), "projected")])
    panel.labels.avoid_points(xy)
    if labels is True:
        panel.labels.add(xy, scores.index, style="italic")


def _signs(plane: Plane, fitted_to: Ordination) -> Array:
    """How the map's axes lie against those behind a covariate fit. They may be flipped or subset."""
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
