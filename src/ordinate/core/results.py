"""An experiment's named results, and the one routine that stores a new one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ordinate._base.messages import listing, unknown
from ordinate.core.ids import locate
from ordinate.core.metadata import columns_behind
from ordinate.core.ordination import Ordination
from ordinate.core.provenance.fingerprint import row_fingerprints
from ordinate.core.provenance.history import recordable
from ordinate.core.provenance.recording import record_step
from ordinate.core.storage import slots
from ordinate.core.storage.state import edit_state

if TYPE_CHECKING:
    from ordinate.core.experiment import OrdinationExperiment


class Ordinations(MutableMapping[str, Ordination]):
    """Name to ``Ordination``. Each lookup reads the AnnData as it is then."""

    def __init__(self, experiment: OrdinationExperiment) -> None:
        self._experiment = experiment

    def __iter__(self) -> Iterator[str]:
        return iter(slots.stored_names(self._experiment.adata))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in list(iter(self))

    def __getitem__(self, name: str) -> Ordination:
        if name not in self:
            self._refuse_stacked([name])
            raise unknown("ordination", name, self)
        return Ordination(slots.read(self._experiment.adata, name), self._experiment, name)

    def __setitem__(self, name: str, ordination: Ordination) -> None:
        if not isinstance(ordination, Ordination):
            raise ValueError(
                f"Only an Ordination can be stored, not a {type(ordination).__name__}."
            )
        ids = self._experiment.samples.index
        if ordination.experiment.adata is not self._experiment.adata:
            locate(ids, ordination.experiment.samples.index, "sample", "the ordination")
        slots.write(self._experiment.adata, name, ordination.dataset)
        record_step(self._experiment, "store_ordination", {"name": name, "ordination": ordination})

    def __delitem__(self, name: str) -> None:
        if name not in self and not slots.is_stacked(self._experiment.adata, name):
            raise unknown("ordination", name, self)
        with edit_state(self._experiment.adata) as state:
            state.ordination_order = [each for each in self if each != name]
        slots.remove(self._experiment.adata, name)
        record_step(self._experiment, "delete_ordination", {"name": name})

    def __repr__(self) -> str:
        return f"Ordinations({listing(self, 20)})"

    def resolve(self, name: str | None) -> Ordination:
        """The ordination of that name, or the only one."""
        names = list(self)
        if name is None and not names:
            self._refuse_stacked([*self._experiment.adata.uns, "pca"])
            raise ValueError("This experiment holds no ordination. Fit one first, as with od.pca.")
        if name is None and len(names) > 1:
            raise ValueError(f"There are several ordinations: {listing(names, 20)}. Pass name=.")
        return self[names[0] if name is None else name]

    def _refuse_stacked(self, names: list[str]) -> None:
        for name in names:
            if slots.is_stacked(self._experiment.adata, name):
                raise ValueError(
                    f"{name!r} is not one ordination: its rows are not all from the same fit, as "
                    "after anndata.concat. Refit it."
                )


def axis_names(prefix: str, count: int) -> list[str]:
    """``PC1``, ``PC2`` and so on."""
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def store(
    experiment: OrdinationExperiment,
    method: str,
    name: str | None,
    *,
    variables: Mapping[str, Any],
    coords: Mapping[str, Any],
    params: Mapping[str, Any],
    **attrs: Any,
) -> Ordination:
    """Label a new fit, store it in its experiment, add it to the history and return it.

    ``variables`` maps names to ``(dims, numbers)``; ``docs/storage.md`` lists those that
    ``Ordination`` understands. ``coords`` labels ``axis``, ``feature`` and any other dimension;
    ``sample`` only if some were left out. ``params`` are the call's keyword arguments, and
    ``attrs`` other JSON values.
    """
    name = method if name is None else name
    params = dict(params)
    for option, size in zip(("weights", "feature_weights"), experiment.shape, strict=True):
        # Weights that were worked out before a subset are not what their call would give now.
        if isinstance(params.get(option), pd.Series) and len(params[option]) != size:
            params[option] = params[option].to_numpy()
    labels = {"sample": experiment.samples.index, **coords}
    labels = {dim: it.rename(dim) if hasattr(it, "rename") else it for dim, it in labels.items()}
    scores = variables["scores"][1]
    weights = variables["sample_weights"][1] if "sample_weights" in variables else None
    weights = np.full(len(scores), 1 / len(scores)) if weights is None else weights
    moments = {"score_moments": ("axis", np.einsum("i,ij,ij->j", weights, scores, scores))}
    variables = {**variables, **moments}
    shaping = {
        "sample": (experiment.samples, attrs.get("shaped_by", [])),
        "feature": (experiment.features, columns_behind(params.get("feature_weights"))),
    }
    for kind, (frame, names) in shaping.items():
        if names and (found := row_fingerprints(frame, names, labels[kind])):
            dims = (kind, f"{kind}_column")
            variables[f"{kind}_column_fingerprints"] = (dims, np.column_stack([*found.values()]))
            labels[dims[1]] = list(found)
    dataset = xr.Dataset(variables, labels)
    carried = [dim for dim in ("sample", "feature", "assay_feature") if dim in dataset.sizes]
    fitted = {dim: dataset.sizes[dim] for dim in carried}
    dataset.attrs = recordable({"method": method, "params": params, "fitted": fitted, **attrs})
    slots.write(experiment.adata, name, dataset)
    record_step(experiment, method, {**dataset.attrs["params"], "name": name})
    return Ordination(dataset, experiment, name)
