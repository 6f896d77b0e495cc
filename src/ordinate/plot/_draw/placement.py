"""Where a label goes: the cheapest place near its point that no other label has taken.

Libraries that place labels draw the figure to measure it, so they cannot run while it is drawn.
Lengths and costs are in points. A box is left, bottom, right, top, and a segment is its two ends.
"""

from __future__ import annotations

from itertools import product

import numpy as np

from ordinate._base.typing import Array

LEADER_FROM = 7.5  # a label further from its point is joined to it by a line

_NEAREST, _FURTHEST = 4.2, 60.0
_BETWEEN_LABELS = (2.5, 0.3)
# A place costs its distance from what it labels, and these.
_NEAR_POINT, _COVERS_POINT, _COVERS_LINE, _CROSSES, _TURNS_BACK = 12.0, 26.0, 22.0, 22.0, 5.0
_CELL = 2.0

# Along each axis a label slides past its point by a share of its half size, or stands clear of it.
_CLEARANCES = (_NEAREST, LEADER_FROM - 0.1, *np.linspace(11, _FURTHEST, 11))
_ALONG_AXIS = [(share, 0.0) for share in (0, 0.5, -0.5, 1, -1)]
_ALONG_AXIS += [(side, side * clearance) for clearance in _CLEARANCES for side in (1, -1)]
_PLACES = np.array([(x, y) for y, x in product(_ALONG_AXIS, repeat=2) if x[1] or y[1]])
_SLIDES, _OFFSETS = _PLACES[..., 0], _PLACES[..., 1]
_DISTANCES = np.hypot(*_OFFSETS.T)
# Of places that are as near, the best is in line with the point.
_BASE_COSTS = _DISTANCES + 0.1 * np.abs(_SLIDES).sum(axis=1)


class Room:
    """What is taken of a panel, measured from its lower left corner."""

    def __init__(self, size: Array, points: Array, segments: Array) -> None:
        self._size, self._segments, self._boxes = size, segments, np.empty((0, 4))
        # One point for each occupied cell of a grid, so that a crowd costs no more than the area.
        points = points[((points >= 0) & (points <= size)).all(axis=1)]
        grid = np.full((*(size // _CELL + 1).astype(int), 2), np.nan)
        grid[tuple((points // _CELL).astype(int).T)] = points
        self._points = np.tile(grid[np.isfinite(grid[..., 0])], 2)  # as boxes of no size

    def take(self, anchor: Array, extent: Array, heading: Array) -> Array | None:
        """The cheapest free box for a label, if there is one."""
        centres = anchor + _OFFSETS + _SLIDES * extent / 2
        boxes = np.hstack([centres - extent / 2, centres + extent / 2])
        reach = _grown(np.tile(anchor, (1, 2)), _FURTHEST + _NEAREST + extent)
        labels, points = (it[_overlap(reach, it)[0]] for it in (self._boxes, self._points))
        is_free = (boxes[:, :2] >= 1).all(axis=1) & (boxes[:, 2:] <= self._size - 1).all(axis=1)
        is_free &= ~_overlap(_grown(boxes, _BETWEEN_LABELS), labels).any(axis=1)
        if not is_free.any():
            return None
        boxes, offsets, distances = boxes[is_free], _OFFSETS[is_free], _DISTANCES[is_free]
        leaders = np.hstack([anchor + offsets, np.broadcast_to(anchor, offsets.shape)])
        costs = _COVERS_POINT * _overlap(_grown(boxes, (2, 1)), points).any(axis=1)
        # A label seems to belong to any point that is as near as its own could be.
        costs += _NEAR_POINT * _overlap(_grown(boxes, _NEAREST - 0.1), points).any(axis=1)
        if heading.any():
            costs /= 2  # that matters less at an arrow, whose label has its colour
            costs += _TURNS_BACK * (1 - offsets @ heading / (distances * np.hypot(*heading)))
        segments = self._segments[_cross(reach, self._segments)[0]]
        costs += _COVERS_LINE * _cross(_grown(boxes, 1), segments).any(axis=1)
        costs += _CROSSES * _cross(labels, leaders).any(axis=0)
        best = (costs + _BASE_COSTS[is_free]).round(3).argmin()
        self._boxes = np.vstack([self._boxes, boxes[best]])
        if distances[best] > LEADER_FROM:
            self._segments = np.vstack([self._segments, leaders[best]])
        return boxes[best]


def _grown(boxes: Array, margin: Array | tuple[float, float] | float) -> Array:
    return np.hstack([boxes[:, :2] - margin, boxes[:, 2:] + margin])


def _overlap(boxes: Array, others: Array) -> Array:
    """Boxes x others: whether they share any area."""
    left, bottom, right, top = boxes.T[..., None]
    other = np.ascontiguousarray(others.T)
    return (left < other[2]) & (bottom < other[3]) & (right > other[0]) & (top > other[1])


def _cross(boxes: Array, segments: Array) -> Array:
    """Boxes x segments: whether their bounds overlap, and the box has corners on both sides."""
    starts, ends = segments[:, :2], segments[:, 2:]
    normals = (ends - starts)[:, ::-1] * (1, -1)
    centres, halves = (boxes[:, 2:] + boxes[:, :2]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    apart = np.abs(centres @ normals.T - (starts * normals).sum(axis=1))
    bounds = np.hstack([np.minimum(starts, ends), np.maximum(starts, ends)])
    return _overlap(boxes, bounds) & (apart <= halves @ np.abs(normals.T))
