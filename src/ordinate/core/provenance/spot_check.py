"""A quick look at a few of a table's samples: what its values are like, and whether they changed.

AnnData tells nobody when scanpy rewrites a matrix, and a pass over a large one would cost as much
as an analysis. Small tables are looked at whole.
"""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ordinate._base.typing import Array, Block, Matrix
from ordinate.core.provenance.fingerprint import id_keys, sequence_fingerprint
from ordinate.numerics.tables.blocks import by_rows, is_lazy, load, stored_values, to_dense
from ordinate.numerics.tables.hashing import RowHasher

_MOST_CELLS, _FEWEST_ROWS, _WITNESSES = 2**16, 4, 24


class Look(NamedTuple):
    """What a table's values other than zero are like."""

    whole: bool
    negative: float  # their share
    typical: float  # the median size
    highest: float

    @classmethod
    def of(cls, table: Matrix) -> Look:
        values = np.ravel(stored_values(_some_rows(table)[1])).astype(np.float64)
        values = values[np.isfinite(values) & (values != 0)]
        if not values.size:
            return cls(True, 0.0, 0.0, 0.0)
        whole, negative = bool((values == values.round()).all()), float((values < 0).mean())
        return cls(whole, negative, float(np.median(np.abs(values))), float(values.max()))

    @property
    def is_counts(self) -> bool:
        return self.whole and not self.negative and self.highest > 1


def seal(table: Matrix, adata: AnnData) -> str:
    """What ``is_intact`` needs. Single cells bear witness once others have sliced the table."""
    rows, block = _some_rows(table)
    chosen = _spread(len(rows), _WITNESSES)
    dense = to_dense(block[chosen])
    # The largest values are those that filters keep and that any normalisation changes.
    columns = np.nan_to_num(np.abs(dense), posinf=0).argmax(axis=1) if dense.size else chosen[:0]
    chosen = chosen[: len(columns)]
    found = {
        "shape": list(table.shape),
        "fingerprint": None if is_lazy(table) else _fingerprint(block),
        "samples": _keys(adata.obs_names[rows[chosen]]).tolist(),
        "features": _keys(adata.var_names[columns]).tolist(),
        "values": dense[np.arange(len(columns)), columns].tolist(),
    }
    return json.dumps(found)  # as text, it costs those who read the rest of the state nothing


def is_intact(table: Matrix, adata: AnnData, sealed: str) -> bool:
    """Whether the table still has the values that were sealed, as far as a spot check tells."""
    then = json.loads(sealed)
    if then["fingerprint"] and not is_lazy(table) and list(table.shape) == then["shape"]:
        if _fingerprint(_some_rows(table)[1]) == then["fingerprint"]:
            return True
        if _is_in_order(adata, then):
            return False
    rows = _places(then["samples"], adata.obs_names[: _n_at_hand(table)])
    columns = _places(then["features"], adata.var_names)
    if not (left := (rows >= 0) & (columns >= 0)).any():
        return False
    now = to_dense(_rows(table, rows[left]))[np.arange(left.sum()), columns[left]]
    return np.allclose(now, np.array(then["values"])[left], rtol=1e-9, atol=0, equal_nan=True)


def _is_in_order(adata: AnnData, then: dict[str, Any]) -> bool:
    rows = _spread(adata.n_obs, _n_looked_at(adata.n_vars))
    return _keys(adata.obs_names[rows[_spread(len(rows), _WITNESSES)]]).tolist() == then["samples"]


def _some_rows(table: Matrix) -> tuple[Array, Block]:
    rows = _spread(_n_at_hand(table), _n_looked_at(table.shape[1]))
    return rows, _rows(table, rows)


def _rows(table: Matrix, rows: Array) -> Block:
    if is_lazy(table):
        table = load(table[: rows.max() + 1])
    return by_rows(table[rows])


def _n_at_hand(table: Matrix) -> int:
    """Of a table on disk, only the first chunk is read."""
    return table.chunks[0][0] if is_lazy(table) else table.shape[0]


def _n_looked_at(n_features: int) -> int:
    return max(_FEWEST_ROWS, _MOST_CELLS // max(n_features, 1))


def _spread(size: int, most: int) -> Array:
    return np.arange(0, size, max(1, -(-size // most)))


def _fingerprint(block: Block) -> str:
    return sequence_fingerprint(_hasher(block.shape[1])(block) >> np.uint64(11))


@lru_cache(4)
def _hasher(n_features: int) -> RowHasher:
    return RowHasher(pd.util.hash_array(np.arange(n_features)), 1)


def _keys(ids: pd.Index) -> Array:
    """Numbers in place of ids, so that a renamed sample leaves no name behind."""
    return (id_keys(ids) >> np.uint64(16)).astype(np.int64)


def _places(keys: list[int], ids: pd.Index) -> Array:
    every = _keys(ids)
    found = np.flatnonzero(np.isin(every, keys))
    places = dict(zip(every[found].tolist(), found, strict=True))
    return np.array([places.get(key, -1) for key in keys], dtype=np.intp)
