"""How kernels are compiled. numba is slow to import, so import kernel modules on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, but keeps the meaning of NaN and infinity.
_REORDERED_ARITHMETIC = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums the compiler may reorder."""
    return _compiled(function, fastmath=_REORDERED_ARITHMETIC)


def _compiled(function: Function, fastmath: bool | set[str]) -> Any:
    return numba.njit(function, nogil=True, cache=True, error_model="numpy", fastmath=fastmath)
