"""Plots of results. Each takes ``ax=`` and returns the Axes, or ``figure=`` and the Figure."""

from ordinate.plot.sample_map import samples

__all__ = ["samples"]
