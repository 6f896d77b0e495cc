"""How faithful a map is: to its dissimilarities, or to another map."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from ordinate._base.messages import check_count, counted
from ordinate._base.typing import Array
from ordinate.core.experiment import OrdinationExperiment, as_ordination
from ordinate.inference.procrustes import ProcrustesFit
from ordinate.methods import nmds
from ordinate.plot.legends import Bar, symbol
from ordinate.plot.lookup import Lookup
from ordinate.plot.marks import MOST_AS_VECTORS, draw_dots, draw_segments, usual_area
from ordinate.plot.panels import Panel, panel_on
from ordinate.plot.points import Points
from ordinate.plot.styles import COLORS, MUTED

_BINS, _MOST_STEPS = 150, 2_000


def shepard(
    ordination: Any, *, n_axes: int | None = None, name: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each pair's distance on the map against its dissimilarity, with the monotone fit.

    Past 5,000 pairs, shading shows their density.

    Parameters
    ----------
    ordination, name, ax
        As for ``od.plot.samples``.
    n_axes
        How many axes make up the map. By default, all of an NMDS and two of any other method.

    Examples
    --------
    >>> od.plot.shepard(od.nmds(od.datasets.dune())).get_xlabel()
    'Dissimilarity (bray)'
    """
    ordination = as_ordination(ordination, name)
    if n_axes is not None:
        ordination.axis(check_count("n_axes", n_axes))
    axes = ordination.axes[: n_axes or (None if hasattr(ordination, "stress") else 2)]
    pairs = nmds.shepard(ordination, len(axes))
    given, mapped, fit = (pairs[key].to_numpy() for key in ("dissimilarity", "distance", "fit"))
    stress = np.linalg.norm(mapped - fit) / np.linalg.norm(mapped)
    metric = ordination.dataset.attrs.get("distance", "given")
    with panel_on(ax) as panel:
        _draw_pairs(panel, given, mapped)
        steps = np.linspace(0, len(fit) - 1, min(len(fit), _MOST_STEPS)).round().astype(int)
        steps = np.union1d(steps, given.searchsorted(np.linspace(given[0], given[-1], _MOST_STEPS)))
        panel.ax.step(given[steps], fit[steps], where="post", color=COLORS[5], linewidth=1.4)
        panel.name_axes(
            "Dissimilarity" if metric == "given" else f"Dissimilarity ({metric})",
            "Distance on the map",
        )
        panel.size = (3.9, 3.5)
        panel.notes += [
            f"Stress {stress:.3f} on {counted(len(axes), 'axis')}",
            "Line: monotone fit",
        ]
        if np.ptp(fit) > 0:
            linear = np.corrcoef(mapped, fit)[0, 1] ** 2
            panel.notes.append(f"Non-metric R² {1 - stress**2:.3f}, linear R² {linear:.3f}")
    return panel.ax


def _draw_pairs(panel: Panel, given: Array, mapped: Array) -> None:
    if len(given) <= MOST_AS_VECTORS:
        area = 0.6 * usual_area(len(given))
        panel.ax.scatter(given, mapped, s=area, c=COLORS[0], alpha=0.5, linewidths=0)
        return
    counts, across, up = np.histogram2d(given, mapped, _BINS)
    shades = LinearSegmentedColormap.from_list("pairs", ["#c4e0f0", COLORS[0], "#00223a"])
    extent = (across[0], across[-1], up[0], up[-1])
    image = panel.ax.imshow(
        counts.T,
        shades,
        LogNorm(1),
        aspect="auto",
        interpolation="none",
        origin="lower",
        extent=extent,
    )
    panel.ax.use_sticky_edges = False
    panel.legend.bar = Bar("pairs", image)


def procrustes(
    fit: ProcrustesFit,
    *,
    axes: tuple[int, int] = (1, 2),
    color: Any = None,
    shape: Any = None,
    palette: Any = None,
    labels: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw two superimposed maps, with a line between each sample's two places.

    Parameters
    ----------
    fit
        A result of ``od.procrustes``.
    axes
        Two of the first map's axes, by number from 1.
    color, shape, palette, labels, ax
        As for ``od.plot.samples``.

    Examples
    --------
    >>> dune = od.datasets.dune()
    >>> ax = od.plot.procrustes(od.procrustes(od.nmds(dune), od.ca(dune)), color="Management")
    """
    if not isinstance(fit, ProcrustesFit):
        raise ValueError(f"This needs the result of od.procrustes, not a {type(fit).__name__}.")
    positions = [check_count("axes", number) - 1 for number in axes]
    if len(positions) != 2 or len(set(positions)) < 2 or max(positions) >= fit.target.shape[1]:
        have = counted(fit.target.shape[1], "axis")
        raise ValueError(
            f"axes= must be two different axes. It is {axes!r}, and the maps have {have}."
        )
    target, moved = (each.to_numpy()[:, positions] for each in (fit.target, fit.moved))
    points = Points(Lookup(_experiment_of(fit), fit.target.index), color, shape, None, palette)
    with panel_on(ax) as panel:
        colors = np.array(points.colors)[points.color_codes]
        draw_segments(panel.ax, target, moved, colors, linewidths=0.8, alpha=0.7)
        draw_dots(panel.ax, moved, s=points.area / 2, c="white", edgecolors=colors, linewidths=0.9)
        points.draw(panel, target, labels)
        panel.labels.avoid_points(moved)
        ink = COLORS[0] if color is None else MUTED
        hollow = symbol("o", ink, 4.5, markerfacecolor="white", markeredgewidth=0.9)
        panel.legend.add("map", [(symbol("o", ink), fit.names[0]), (hollow, fit.names[1])])
        panel.name_axes(*fit.target.columns[positions])
        tested = f", p = {fit.p:.3g}" if pd.notna(fit.p) else ""
        panel.notes.append(f"Procrustes correlation {fit.statistic:.3f}, m² = {fit.m2:.3f}{tested}")
        panel.notes += [ordination.subset_note for ordination in fit.ordinations]
        panel.cross_at_origin()
        panel.as_map()
    return panel.ax


def _experiment_of(fit: ProcrustesFit) -> OrdinationExperiment:
    """The metadata of both maps. A map's own experiment is best: it knows the groups' colours."""
    for ordination in fit.ordinations:
        if fit.samples.columns.isin(ordination.experiment.samples.columns).all():
            return ordination.experiment
    return OrdinationExperiment(AnnData(obs=fit.samples))
