"""Plots of results. Each takes ``ax=`` and returns the Axes, or ``figure=`` and the Figure."""

from ordinate.plot.correlation_map import heatmap
from ordinate.plot.covariate_plots import against, covariates
from ordinate.plot.feature_maps import biplot, circle, features
from ordinate.plot.fidelity import procrustes, shepard
from ordinate.plot.line_projections import projection
from ordinate.plot.loading_bars import loadings
from ordinate.plot.sample_map import samples
from ordinate.plot.scatter_matrix import pairs
from ordinate.plot.screeplot import scree

__all__ = [
    "against",
    "biplot",
    "circle",
    "covariates",
    "features",
    "heatmap",
    "loadings",
    "pairs",
    "procrustes",
    "projection",
    "samples",
    "scree",
    "shepard",
]
