"""The static figures of one ordination, for the page and for files alike."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from ordinate import plot
from ordinate.core.ordination import Ordination
from ordinate.inference.covariates import CovariateFit, project_covariates
from ordinate.numerics.blocks import Array
from ordinate.plot import panels, styles
from ordinate.reporting.contents import Contents, Map

MOST_FOR_SHEPARD = 4000  # samples; it goes back to all their pairs

_MAP, _HALF, _STRIP = (7.6, 4.7), (4.3, 3.3), (7.6, 2.4)  # in inches
_DPI = 200
_MOST_COLORS, _MOST_ARROWS, _MOST_ROWS = 20, 6, 15
_WEAKEST_ARROW = 0.1
_ALL_LABELLED, _MOST_LABELS = 30, 10
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# Matplotlib's settings are global.
_settings = threading.RLock()


def figures(
    ordination: Ordination,
    *,
    covariates: CovariateFit | None = None,
    color: str | None = None,
    feature_labels: str | None = None,
    labels: Sequence[str] = (),
) -> dict[str, Figure]:
    """Those of ``samples``, ``scree``, ``shepard``, ``features`` and ``covariates`` that apply.

    ``color`` is by default the sample column that the map separates best. ``labels`` are the ids
    to point out; without any, a small map names all its samples. pyplot is not involved.
    """
    map_ = Contents(ordination.experiment, [ordination]).maps[0]
    color = default_color(map_.covariates) if color is None else color
    return draw(map_, covariates, color, feature_labels, labels)


def draw(
    map_: Map,
    covariates: CovariateFit | None,
    color: str | None,
    feature_labels: str | None,
    labels: Sequence[str],
) -> dict[str, Figure]:
    """``figures``, within a report."""
    ordination, dataset = map_.ordination, map_.ordination.dataset
    is_plane = len(ordination.axes) > 1
    chart = partial(_sample_map, map_, covariates, color, labels)
    drawn = {"samples": _figure(chart, _MAP if is_plane else _STRIP)}
    if "eigenvalues" in dataset:
        drawn["scree"] = _figure(partial(plot.scree, ordination), _HALF)
    elif _has_distances(map_) and len(map_.ids) <= MOST_FOR_SHEPARD:
        drawn["shepard"] = _figure(partial(plot.shepard, ordination), _HALF)
    if dataset.sizes.get("feature") and is_plane:
        top = min(12, dataset.sizes["feature"])
        chart = partial(plot.features, ordination, top=top, feature_labels=feature_labels)
        drawn["features"] = _figure(chart, _HALF)
    if covariates is not None:
        shown = list(covariates.table["r2"].fillna(0).nlargest(_MOST_ROWS).index)
        chart = partial(plot.covariates, covariates, shown, axes=ordination.axes[:5])
        drawn["covariates"] = _figure(chart, (_HALF[0], max(1.9, 0.9 + 0.26 * len(shown))))
    return drawn


def totals_figure(totals: Array) -> Figure:
    """A histogram of the samples' totals."""

    def chart(ax: Any) -> None:
        is_log = totals.min() > 0 and totals.max() > 30 * totals.min()
        count = int(np.clip(2 * len(totals) ** 0.5, 8, 50))
        low, high = totals.min(), totals.max()
        edges = (np.geomspace if is_log else np.linspace)(low, high, count + 1)
        ax.hist(totals, edges, color=styles.COLORS[0], edgecolor="white", linewidth=0.5)
        ax.set(xscale="log" if is_log else "linear", xlabel="Sample total", ylabel="Samples")
        ax.locator_params(axis="y", integer=True, nbins=4)
        ax.spines[["top", "right"]].set_visible(False)
        panels.style_axes(ax)

    return _figure(chart, (_HALF[0], 1.9))


def default_color(fit: CovariateFit | None) -> Any:
    """The groups that the map separates best or, if there are none, the number that it follows."""
    if fit is None:
        return None
    table = fit.table.fillna({"r2": 0})
    n_groups = fit.centroids.groupby(level="covariate").size().reindex(table.index)
    # Many small groups fit any map, so the share is adjusted for their number.
    adjusted = 1 - (1 - table["r2"]) * (table["n"] - 1) / (table["n"] - n_groups.fillna(3))
    for candidates in (adjusted[n_groups <= _MOST_COLORS], adjusted[n_groups.isna()]):
        if len(candidates):
            return candidates.round(9).idxmax()
    return None


def save(figure: Figure, target: Any, format: str, *, live_text: bool = False) -> None:
    """Write ``svg``, ``pdf`` or ``png`` to a path or stream, as the same bytes every time.

    With ``live_text``, an SVG leaves its text to the viewer, which has fonts for every script.
    """
    with _house_style({"svg.fonttype": "none" if live_text else "path"}):
        figure.savefig(target, format=format, dpi=_DPI, metadata=_UNDATED.get(format))


def _sample_map(
    map_: Map, fit: CovariateFit | None, color: str | None, labels: Sequence[str], ax: Any
) -> None:
    ordination, is_plane = map_.ordination, len(map_.ordination.axes) > 1
    named = list(labels[:_MOST_LABELS]) or len(map_.ids) <= _ALL_LABELLED
    if is_plane and "constrained" in ordination.dataset:
        plot.biplot(ordination, features=[], color=color, labels=named, ax=ax)
        return
    arrows = _strongest_numbers(fit) if is_plane and fit is not None else None
    plot.samples(ordination, color=color, labels=named, covariates=arrows, ax=ax)


def _strongest_numbers(fit: CovariateFit) -> CovariateFit | None:
    table = fit.table.query("kind == 'numeric'")
    names = table["r2"][table["r2"] >= _WEAKEST_ARROW].nlargest(_MOST_ARROWS).index
    names = [name for name in names if name in fit.ordination.experiment.samples]
    return project_covariates(fit.ordination, names, permutations=0) if names else None


def _has_distances(map_: Map) -> bool:
    kept = "distances" in map_.ordination.dataset and not map_.ordination.subset_note
    return kept or bool(map_.is_current)


def _figure(chart: Callable[..., Any], size: tuple[float, float]) -> Figure:
    with _house_style({}):
        figure = Figure(size, layout="constrained")
        chart(ax=figure.add_subplot())
    return figure


@contextmanager
def _house_style(settings: dict[str, Any]) -> Iterator[None]:
    """Matplotlib's own defaults, so that the user's settings do not change the page."""
    ours = {"svg.hashsalt": "ordinate", "axes.labelsize": 9.5, **settings}
    with _settings, style.context(["default", ours]), warnings.catch_warnings():
        if settings.get("svg.fonttype") != "path":
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield
