"""The names of the kinds of array that pass between the layers."""

from __future__ import annotations

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Block: TypeAlias = Any  # in memory: an ndarray or a CSR matrix
Matrix: TypeAlias = Any  # an ndarray, a sparse matrix, or a Dask array of either
