"""Checking ``permutations=``, which is a number or a matrix."""

from __future__ import annotations

from typing import Any

import numpy as np

from ordinate._base.messages import check_count, counted
from ordinate._base.typing import Array
from ordinate.numerics.stats.permutations import Permutations


class Untestable(ValueError):
    """The permutations that are allowed say nothing about a term."""


def read_permutations(given: Any) -> int | Array:
    """The number asked for, or the matrix with its positions counted from 0."""
    if np.ndim(given) == 0:
        return check_count("permutations", given, minimum=0)
    matrix = np.asarray(given)
    layout = "a row for each permutation and a column for each sample"
    if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in "iuf":
        raise ValueError(f"permutations= must be a number, or a matrix of positions with {layout}.")
    first = int(matrix.min() == 1)  # R counts from 1
    positions = np.arange(first, first + matrix.shape[1])
    if (wrong := np.flatnonzero((np.sort(matrix, axis=1) != positions).any(axis=1))).size:
        raise ValueError(
            f"Row {wrong[0]} of permutations= (counted from 0) does not hold each of {first} to "
            f"{positions[-1]} once. It needs {layout}."
        )
    return np.ascontiguousarray(matrix, dtype=np.intp) - first


def free_or_given(asked: int | Array, n_samples: int, seed: int) -> Permutations:
    """The permutations for what ``read_permutations`` returned."""
    if isinstance(asked, int):
        return Permutations.free(n_samples, asked, check_count("seed", seed, minimum=0))
    if asked.shape[1] != n_samples:
        raise Untestable(
            f"The matrix of permutations has {counted(asked.shape[1], 'column')}, but "
            f"{counted(n_samples, 'sample')} take part. Give it a column for each of those "
            "samples, or pass a number."
        )
    return Permutations.given(asked)
