"""Samples as points, with colour, shape and size from their metadata."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_hex
from matplotlib.ticker import MaxNLocator

from ordinate.core.metadata import is_quantity
from ordinate.numerics.blocks import Array
from ordinate.plot import styles
from ordinate.plot.legends import Legend, symbol
from ordinate.plot.lookup import Lookup
from ordinate.plot.panels import Panel
from ordinate.plot.styles import INK, MARKERS, MISSING, MUTED, Groups, as_groups

MOST_AS_VECTORS = 5_000
_SHADES = 128
_LAYERS = 8
_SMALLEST, _LARGEST = 0.25, 4.0  # times the usual area


class Points:
    """How each sample looks. ``color_codes`` index ``colors``, whose last is for missing values."""

    def __init__(
        self,
        lookup: Lookup,
        color: Any = None,
        shape: Any = None,
        size: Any = None,
        palette: Any = None,
        plain: str = styles.COLORS[0],
    ) -> None:
        n_samples = len(lookup.ids)
        self._lookup = lookup
        self.legend = Legend()
        self.groups: Groups | None = None  # those that colour shows
        self.colors, self.color_codes = [plain, MISSING], np.zeros(n_samples, int)
        self._marker_codes = np.zeros(n_samples, int)
        self.area: Any = usual_area(n_samples)
        shapes = None if shape is None else self._shape_by(lookup.groups(shape, "shape"))
        if color is not None and is_quantity(values := lookup.values(color, "color")):
            self._shade_by(values, palette)
        elif color is not None:
            self._color_by(as_groups(values, lookup.experiment), palette, shapes)
        if shapes and not shapes.is_same_column(self.groups):
            self._list(shapes, lambda code: symbol(_marker(code), MUTED))
        if size is not None:
            self._size_by(size)

    def draw(self, panel: Panel, xy: Array, labels: Any = None) -> None:
        """Draw the points, their legend and the labels asked for."""
        self.scatter(panel.ax, xy)
        panel.legend.bar = self.legend.bar
        panel.legend.sections = self.legend.sections | panel.legend.sections
        panel.labels.avoid_points(xy)
        positions, texts = self._lookup.sample_labels(labels)
        inks = [styles.darker(color) if self.groups else INK for color in self.colors]
        panel.labels.add(xy[positions], texts, np.array(inks)[self.color_codes[positions]])

    def scatter(self, ax: Axes, xy: Array, shrink: float = 1.0) -> None:
        """Draw the points alone: missing values underneath, and no group on top of the others."""
        is_crowd = len(xy) > MOST_AS_VECTORS
        keys = self._marker_codes + 1 + (len(MARKERS) + 1) * (self.color_codes >= 0)
        if is_crowd:
            # Matplotlib stamps a batch of one colour many times faster. Thin layers mix the colours.
            layers = np.where(self.color_codes < 0, 0, np.arange(len(xy)) % _LAYERS)
            layers //= 1 + len(self.colors) // 64 * 2
            keys = (layers * (keys.max() + 1) + keys) * len(self.colors) + self.color_codes + 1
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            codes = self.color_codes[rows[:1] if is_crowd else rows]
            ax.scatter(
                *xy[rows].T,
                s=shrink * (self.area[rows] if np.ndim(self.area) else self.area),
                c=[self.colors[code] for code in codes],
                marker=_marker(self._marker_codes[rows[0]]),
                edgecolors="none" if len(xy) > 1000 else "white",
                linewidths=0 if len(xy) > 1000 else 0.4,
                alpha=0.6 if is_crowd else 0.9,
                rasterized=is_crowd,
                zorder=2,
            )

    def _shape_by(self, groups: Groups) -> Groups:
        if len(groups.present) > len(MARKERS):
            raise ValueError(
                f"shape= can show {len(MARKERS)} groups, but {groups.title!r} has "
                f"{len(groups.present):,}. Use color= for it."
            )
        if len(groups.levels) > len(MARKERS):  # too many before subsetting for each to keep its own
            groups = groups.without_absent()
        self._marker_codes = groups.codes
        return groups

    def _color_by(self, groups: Groups, palette: Any, shapes: Groups | None) -> None:
        if palette is not None and not isinstance(palette, Mapping):
            raise ValueError("For groups, palette= is a dict from group to colour.")
        self.groups, self.color_codes = groups, groups.codes
        self.colors = [*styles.group_colors(groups.levels, palette).values(), MISSING]
        if shapes is None:
            self._marker_codes = styles.marker_code(groups.codes.clip(0))
        is_shaped = shapes is None or shapes.is_same_column(groups)
        markers = np.zeros(len(self.colors), int)
        markers[groups.codes] = self._marker_codes if is_shaped else 0
        self._list(groups, lambda code: symbol(_marker(markers[code]), self.colors[code]))

    def _shade_by(self, values: pd.Series, palette: Any) -> None:
        if isinstance(palette, Mapping):
            raise ValueError(
                f"{values.name!r} holds numbers, so palette= is a colormap or its name."
            )
        numbers, low, high = _finite(values)
        scale = ScalarMappable(
            Normalize(low, high), colormaps.get_cmap(palette or styles.SEQUENTIAL)
        )
        self.colors = [*map(to_hex, scale.cmap(np.linspace(0, 1, _SHADES))), MISSING]
        steps = (numbers - low) / (high - low) * (_SHADES - 1)
        self.color_codes = np.nan_to_num(steps.round(), nan=-1).astype(int)
        self.legend.bar = (str(values.name or ""), scale)
        if np.isnan(numbers).any():
            self.legend.add("", [(symbol(color=MISSING), "missing")])

    def _size_by(self, size: Any) -> None:
        if isinstance(size, int | float):
            self.area = float(size)
            return
        values = self._lookup.values(size, "size")
        if not is_quantity(values):
            raise ValueError(f"size= needs numbers, but {values.name!r} holds groups. Use shape=.")
        numbers, low, high = _finite(values)
        areas = self.area * np.array([_SMALLEST, _LARGEST])
        self.area = np.nan_to_num(np.interp(numbers, (low, high), areas), nan=areas[0] / 3)
        ticks = [tick for tick in MaxNLocator(4).tick_values(low, high) if low <= tick <= high]
        shown = {f"{tick:,.10g}": np.interp(tick, (low, high), areas) for tick in ticks}
        if np.isnan(numbers).any():
            shown["missing"] = areas[0] / 3
        entries: Any = [(symbol("o", MUTED, area**0.5), text) for text, area in shown.items()]
        self.legend.add(str(values.name or ""), entries)

    def _list(self, groups: Groups, handle: Any) -> None:
        self.legend.add(groups.title, [(handle(it), groups.levels[it]) for it in groups.present])
        if (groups.codes < 0).any():
            self.legend.add(groups.title, [(handle(-1), "missing")])


def usual_area(count: int) -> float:
    """The area, in square points, that suits each of so many markers."""
    return float(np.clip(190 / max(count, 1) ** 0.42, 1, 38))


def _marker(code: int) -> str:
    return "." if code < 0 else MARKERS[code]


def _finite(values: pd.Series) -> tuple[Array, float, float]:
    """The values with infinities as missing, and a range around them that is not empty."""
    numbers = values.to_numpy(float, na_value=np.nan)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    low, high = (0, 0) if np.isnan(numbers).all() else (np.nanmin(numbers), np.nanmax(numbers))
    slack = max(abs(low), 1) / 2 if low == high else 0
    return numbers, low - slack, high + slack
