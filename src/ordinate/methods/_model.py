"""Forwards to the new homes of these names, until their last importers have moved."""

from ordinate.design.model import Model
from ordinate.methods._constrained import adjusted_r2, expected_r2

__all__ = ["Model", "adjusted_r2", "expected_r2"]
