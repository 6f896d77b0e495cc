"""Plots of results. Each takes ``ax=`` and returns the Axes, or ``figure=`` and the Figure."""

from ordinate.plot._covariates import against, covariates
from ordinate.plot._features import biplot, circle, features
from ordinate.plot._heatmap import heatmap
from ordinate.plot._loadings import loadings
from ordinate.plot._pairs import pairs
from ordinate.plot._procrustes import procrustes
from ordinate.plot._projection import projection
from ordinate.plot._samples import samples
from ordinate.plot._scree import scree
from ordinate.plot._shepard import shepard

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
