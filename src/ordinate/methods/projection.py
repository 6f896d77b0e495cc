"""Placing new samples on a fitted map."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import pandas as pd

from ordinate.core.ordination import Ordination

# Each module has project(ordination, new), which gives scores in the "samples" scaling.
_MODULES = {
    "pca": "principal_components",
    "sparse_pca": "sparse_components",
    "nmds": "nonmetric",
    "pcoa": "principal_coordinates",
    "ca": "correspondence",
    "rda": "constrained",
    "cca": "constrained",
    "dbrda": "constrained",
}


def project(ordination: Ordination, new: Any) -> pd.DataFrame:
    """Hand over to the method that made the ordination."""
    return import_module(f"ordinate.methods.{_MODULES[ordination.method]}").project(ordination, new)
