"""The legend and colour bar, to the right of a panel."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea
from matplotlib.transforms import ScaledTranslation

from ordinate.plot.styles import LITERAL, SMALL, shortened

_MOST_ENTRIES = 60
_TYPE_SIZE = SMALL + 0.5
_LOOK = {
    "frameon": False,
    "alignment": "left",
    "fontsize": _TYPE_SIZE,
    "title_fontproperties": {"size": _TYPE_SIZE, "weight": "bold"},
    "borderpad": 0,
    "labelspacing": 0.35,
    "columnspacing": 1,
    "handlelength": 1.3,
    "handletextpad": 0.45,
}
# In inches.
_ROW, _MARGIN, _BAR_WIDTH, _BAR_HEIGHT, _BAR_TITLE = 0.165, 0.12, 0.12, 1.2, 0.24


def symbol(marker: str = "o", color: Any = "black", size: float = 6.5, **style: Any) -> Line2D:
    """A legend's handle for points."""
    style = {"markeredgewidth": 0, "linestyle": "none", **style}
    return Line2D([], [], marker=marker, color=color, markersize=size, **style)


@dataclass
class Legend:
    """Sections of entries, and at most one colour bar above them."""

    sections: dict[str, list[tuple[Artist, str]]] = field(default_factory=dict)
    bar: tuple[str, ScalarMappable] | None = None

    def add(self, title: str, entries: list[tuple[Artist, str]]) -> None:
        if len(entries) > _MOST_ENTRIES:
            rest = f"and {len(entries) - _MOST_ENTRIES + 1:,} more"
            entries = [*entries[: _MOST_ENTRIES - 1], (symbol("none"), rest)]
        if entries:
            self.sections.setdefault(title, []).extend(entries)

    @property
    def height(self) -> float:
        """The height in inches that suits it."""
        rows = len(self._rows())
        return self._bar_height + _ROW * (1 + math.ceil(rows / math.ceil(max(rows, 1) / 22)))

    def draw(self, ax: Axes, height: float) -> None:
        """Draw it in as many columns as ``height`` inches call for."""
        corner = ax.figure.dpi_scale_trans + ScaledTranslation(1, 1, ax.transAxes)  # type: ignore[arg-type]
        if self.bar:
            bounds = (_MARGIN, -_BAR_TITLE - _BAR_HEIGHT, _BAR_WIDTH, _BAR_HEIGHT)
            inset = ax.inset_axes(bounds, transform=corner)
            _style_bar(ax.figure.colorbar(self.bar[1], cax=inset), self.bar[0])
        place = {"bbox_to_anchor": (_MARGIN, -self._bar_height), "bbox_transform": corner}
        self._list(ax, height - self._bar_height, loc="upper left", borderaxespad=0, **place)

    def draw_beside_all(self, figure: Any, height: float) -> float:
        """Draw it to the right of a whole figure's panels, and return its width in inches."""
        width = 0.0
        if self.bar:
            bar = figure.colorbar(
                self.bar[1], ax=figure.axes, fraction=0.03, shrink=0.35, aspect=14
            )
            _style_bar(bar, self.bar[0])
            width += 0.8
        if legend := self._list(figure, height, loc="outside right upper"):
            width += _MARGIN + legend.get_window_extent().width / figure.dpi
        return width

    def _list(self, parent: Any, height: float, **place: Any) -> Any:
        if not (rows := self._rows()):
            return None
        handles, texts = zip(*rows, strict=True)
        legend = parent.legend(
            [handle or symbol("none") for handle in handles],
            [shortened(text) for text in texts],
            title=shortened(next(iter(self.sections))),
            ncols=math.ceil(len(rows) / max(8, round(height / _ROW) - 1)),
            **_LOOK,
            **place,
        )
        legend.get_title().set(**LITERAL)
        swatches = legend.findobj(DrawingArea)
        for handle, swatch, text in zip(handles, swatches, legend.get_texts(), strict=True):
            swatch.set_visible(handle is not None)
            text.set(fontweight="bold" if handle is None else "normal", **LITERAL)
        return legend

    @property
    def _bar_height(self) -> float:
        return _BAR_TITLE + _BAR_HEIGHT + _ROW if self.bar else 0

    def _rows(self) -> list[tuple[Artist | None, str]]:
        """The entries, with a gap and a heading, which have no handle, before each later section."""
        rows: list[tuple[Artist | None, str]] = []
        for title, entries in self.sections.items():
            if rows:
                rows += [(None, ""), (None, title)] if title else [(None, "")]
            rows += entries
        return rows


def _style_bar(bar: Any, title: str) -> None:
    bar.outline.set_visible(False)
    bar.ax.tick_params(labelsize=SMALL, length=2, width=0.6)
    bar.ax.set_title(shortened(title), loc="left", size=_TYPE_SIZE, weight="bold", **LITERAL)
