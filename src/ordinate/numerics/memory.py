"""Refusing work that cannot fit, before it starts."""

from __future__ import annotations

from typing import Any

import numpy as np
import psutil

_ALWAYS_FITS = 2**26


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise ``ValueError`` if ``what`` needs more memory than is free."""
    if n_bytes <= _ALWAYS_FITS:
        return
    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise ValueError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            f"{remedy}"
        )


def require_dense(shape: tuple[int, int], dtype: Any) -> None:
    """The same for a table that is about to be made dense."""
    require_memory(
        np.dtype(dtype).itemsize * shape[0] * shape[1],
        f"A dense table of {shape[0]:,} x {shape[1]:,}",
        "Keep fewer features, with od.filter or od.most_variable.",
    )
