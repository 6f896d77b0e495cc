"""Arrows, and the labelled marks that go with them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ordinate.numerics.blocks import Array
from ordinate.plot.panels import Panel
from ordinate.plot.styles import INK, MUTED

_FILL = 0.85


def draw_arrows(panel: Panel, tips: Array, names: Iterable[Any], color: str, **font: Any) -> None:
    """Labelled arrows from the origin."""
    origins = np.zeros_like(tips)
    _quiver(panel, origins, tips, color=color, width=0.012, zorder=3)
    panel.include(np.vstack([tips, [0, 0]]))
    panel.labels.add(tips, names, color, outward=True, **font)
    panel.labels.avoid_segments(origins, tips)


def draw_steps(panel: Panel, starts: Array, ends: Array) -> None:
    """Lines with a head halfway along, where no point hides it."""
    _quiver(panel, starts, (ends - starts) * 0.58, color=MUTED, width=0.009, zorder=1.5)
    _quiver(panel, starts, ends - starts, color=MUTED, width=0.009, zorder=1.5, head=0)


def draw_centroids(panel: Panel, xy: Array, names: Iterable[Any], fills: Any = "white") -> None:
    """Labelled centres of groups."""
    panel.ax.scatter(*xy.T, s=50, marker="X", c=fills, edgecolors=INK, linewidths=0.8, zorder=5)
    panel.labels.add(xy, names, weight="bold")
    panel.labels.avoid_points(xy)


def stretch_to_fill(tips: Array, cloud: Array) -> float:
    """The factor, to two digits, that makes arrows reach about as far as a cloud of points."""
    reach = np.abs(cloud).max(axis=0)
    reach = np.maximum(reach, 0.45 * reach.max())  # a flat map gives way rather than stunt them
    longest = (np.abs(tips) / np.where(reach > 0, reach, 1)).max(initial=0)
    return float(f"{_FILL / longest:.2g}") if longest > 0 else 1.0


def _quiver(panel: Panel, starts: Array, steps: Array, head: float = 6, **style: Any) -> None:
    if len(starts):
        shape = {
            "headwidth": max(1, 0.85 * head),
            "headlength": head,
            "headaxislength": 0.85 * head,
        }
        exact = {"angles": "xy", "scale_units": "xy", "scale": 1, "minlength": 0}
        panel.ax.quiver(*starts.T, *steps.T, units="inches", **exact, **shape, **style)
