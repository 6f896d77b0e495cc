"""The one rule that fixes each axis's sign, whatever the solver, storage or order of rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from ordinate._base.typing import Array

_TIED = 1e-6


def axis_signs(vectors: Array, ids: Any = None) -> Array:
    """The 1 or -1 for each column that makes its largest entry positive.

    Among entries that tie, the first decides, as suits loadings. For scores pass the samples'
    ``ids``, and the smallest id decides.
    """
    signs = np.ones(vectors.shape[1])
    for axis, vector in enumerate(vectors.T):
        sizes = np.abs(vector)
        tied = np.flatnonzero(sizes >= (1 - _TIED) * sizes.max())
        if vector[tied[0] if ids is None else min(tied, key=lambda row: ids[row])] < 0:
            signs[axis] = -1
    return signs
