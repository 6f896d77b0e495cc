"""An experiment's named tables. The first is AnnData's ``X``, and the others are its layers."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping

from anndata import AnnData

from ordinate._base.messages import listing, unknown
from ordinate._base.typing import Matrix
from ordinate.core.arguments import TableLike
from ordinate.core.ingest.tables import RawTable, as_table
from ordinate.core.labels.ids import as_text, locate
from ordinate.core.storage.state import check_name, edit_state, in_order, read_state
from ordinate.numerics.tables.blocks import take


class Assays(MutableMapping[str, Matrix]):
    """Name to matrix of samples x features. A labelled table is aligned by id when assigned."""

    def __init__(self, adata: AnnData) -> None:
        self._adata = adata

    def __iter__(self) -> Iterator[str]:
        state = read_state(self._adata)
        has_x = self._adata.isbacked or self._adata.X is not None
        first = [state.first_assay] if has_x else []
        # From anndata 0.13, X is also the layer None.
        layers = [name for name in self._adata.layers if name is not None]
        return iter(first + in_order(layers, state.assay_order))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in list(iter(self))

    def __getitem__(self, name: str) -> Matrix:
        if name not in self:
            raise unknown("assay", name, self)
        if self._adata.isbacked:
            raise ValueError("A backed AnnData cannot be analysed. Use od.read(path, lazy=True).")
        return self._adata.X if self._is_first(name) else self._adata.layers[name]

    def __setitem__(self, name: str, data: TableLike | RawTable) -> None:
        values = self._aligned(name, data)
        # A copy, since scanpy changes matrices in place and two names must not share one.
        self.put(name, values.copy())

    def put(self, name: str, values: Matrix) -> None:
        """Store a matrix that is already aligned and that nothing else refers to."""
        check_name(name, "an assay")
        if self._is_first(name):
            self._adata.X = None  # or anndata may write into the old matrix, in its type
            self._adata.X = values
            return
        self._adata.layers[name] = values
        with edit_state(self._adata) as state:
            state.assay_order = list(dict.fromkeys([*state.assay_order, name]))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise unknown("assay", name, self)
        if self._is_first(name):
            raise ValueError(f"The first assay, {name!r}, can be replaced but not deleted.")
        del self._adata.layers[name]
        with edit_state(self._adata) as state:
            if state.default_assay == name:
                state.default_assay = None

    def __repr__(self) -> str:
        return f"Assays({listing(self, 20)})"

    def resolve(self, name: str | None) -> str:
        """The assay that ``assay=name`` means."""
        names = list(self)
        if not names:
            raise ValueError("This experiment holds no table of samples x features.")
        if name is not None:
            if name not in names:
                raise unknown("assay", name, names)
            return name
        default = read_state(self._adata).default_assay
        if default not in names and len(names) > 1:
            raise ValueError(
                f"This experiment has several assays: {listing(names, 20)}. Say which with "
                f"assay=, or choose a default with exp.use({names[-1]!r})."
            )
        return default if default in names else names[0]

    def _is_first(self, name: str) -> bool:
        return name == read_state(self._adata).first_assay

    def _aligned(self, name: str, data: TableLike | RawTable) -> Matrix:
        table, source = as_table(data), f"the assay {name!r}"
        samples, features = self._adata.obs_names, self._adata.var_names
        if table.rows is not None and table.columns is not None:
            in_rows = samples.isin(as_text(table.rows.index)).all()
            if not in_rows and samples.isin(as_text(table.columns.index)).all():
                table = table.transposed
        values = take(
            table.values,
            None if table.rows is None else locate(samples, table.rows.index, "sample", source),
            None
            if table.columns is None
            else locate(features, table.columns.index, "feature", source),
        )
        if values.shape != self._adata.shape:
            raise ValueError(
                f"The experiment has shape {self._adata.shape}, but {source} has {values.shape}."
            )
        return values
