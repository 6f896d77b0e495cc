"""Subsampling counts to a common depth."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from ordinate._base.messages import check_count, check_flags, counted, listing, log
from ordinate._base.threads import parallel_map
from ordinate.core.arguments import DataLike
from ordinate.core.experiment import OrdinationExperiment, as_experiment, derive
from ordinate.numerics.tables.blocks import by_rows, is_sparse, load
from ordinate.preprocessing.checks import (
    labelled,
    refuse_cells,
    require_finite,
    require_non_negative,
)

_DEEPEST = 10**9  # numpy's limit for the multivariate hypergeometric distribution


def rarefy(
    data: DataLike, depth: float, *, drop: bool = False, assay: str | None = None, seed: int = 0
) -> OrdinationExperiment:
    """A new experiment in which each sample is ``depth`` of its counts, drawn without replacement.

    Samples that are shallower are an error, unless ``drop`` leaves them out. A sample's draw
    depends on the seed and its id, not on the other samples. Other assays and results are left
    behind.

    Examples
    --------
    >>> even = od.rarefy(od.datasets.mite(), 50, drop=True)
    >>> even.shape, set(even.describe("samples")["total"])
    ((66, 35), {50.0})
    """
    if isinstance(depth, float | np.floating) and depth.is_integer():  # as a sample's total is
        depth = int(depth)
    check_flags(drop=drop)
    depth, seed = check_count("depth", depth), check_count("seed", seed, minimum=0)
    experiment = as_experiment(data)
    assay = experiment.assays.resolve(assay)
    table = labelled(experiment, assay)
    require_finite(table)
    require_non_negative(table, "Rarefaction")
    if table.values.dtype.kind == "f":
        refuse_cells(table, lambda it: it % 1 != 0, "fractional value", "Rarefaction needs counts.")
    totals = table.stats.row_totals
    if totals.max() >= _DEEPEST:
        raise ValueError(f"Rarefaction takes samples of fewer than {_DEEPEST:,} counts.")
    shallow = table.sample_ids[totals < depth]
    finding = (
        f"{counted(shallow.size, 'sample')} with fewer than {depth:,} counts: {listing(shallow)}"
    )
    if shallow.size == len(totals):
        raise ValueError(f"No sample has {depth:,} counts. The deepest has {totals.max():,.0f}.")
    if shallow.size and not drop:
        raise ValueError(
            f"The table has {finding}. Lower the depth to {totals.min():,.0f}, or pass drop=True."
        )
    if shallow.size:
        log.warning("Left out %s.", finding)
    kept = np.flatnonzero(totals >= depth)
    counts = by_rows(load(table.values[kept])).astype(np.int64)
    rows = np.split(counts.data, counts.indptr[1:-1]) if is_sparse(counts) else counts
    keys = pd.util.hash_array(table.sample_ids[kept].to_numpy(object))

    def draw(number: int) -> None:
        row, generator = rows[number], np.random.default_rng([seed, keys[number]])
        present = np.flatnonzero(row)
        row[present] = generator.multivariate_hypergeometric(row[present], depth)

    for _ in parallel_map(draw, range(len(kept))):
        pass
    if is_sparse(counts):
        counts.eliminate_zeros()
    arguments = {"depth": depth, "drop": drop, "assay": assay, "seed": seed}
    details = {"samples_removed": shallow.size, "removed": shallow}
    even = derive(
        experiment, "rarefy", arguments, samples=kept, assays={assay: counts}, details=details
    )
    even.assays.note(assay, replace(even.assays.record(assay), rarefied_to=depth))
    return even
