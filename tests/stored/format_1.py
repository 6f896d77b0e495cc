"""Wrote the files beside it, which every later version must open. Never write them again.

Each is named after the version of anndata that wrote it. ``format_1.json`` holds what they held.
"""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from scipy import sparse

import ordinate as od

HERE = Path(__file__).parent

exp = od.datasets.dune()[
    :12, ["Achimill", "Agrostol", "Alopgeni", "Lolipere", "Poatriv", "Bracruta"]
]
exp.samples["NO3 mg/L"] = pd.array([None, *range(11)], dtype="Float64")
exp.samples["day"] = pd.date_range("2024-02-20", periods=12, unit="s")
exp.samples["note"] = ["é", None, "NA"] * 4
exp.assays["sparse"] = sparse.csr_matrix(exp.assays["X"])
exp.distances["jaccard"] = od.distance(exp, "jaccard")
weights = od.weighting.balanced(exp, "Use")
od.pca(exp, 2, scale=True, weights=weights, transform="wisconsin", features=5, condition="A1")
od.sparse_pca(exp, nonzero=3)
od.nmds(exp, assay="sparse")
od.pcoa(exp, 2)
od.pcoa(exp, 2, distance="jaccard", correction="lingoes", name="corrected")
od.pcoa(exp, 2, distance=od.distance(exp, "euclidean"), name="given")
od.ca(exp, 2)
od.rda(exp, "Use + `NO3 mg/L`", missing="drop", n_residual_axes=1)
od.cca(exp, "Use", condition="A1", n_residual_axes=1)
od.dbrda(exp, "A1", n_residual_axes=1)

stem = f"format_1_anndata_{'_'.join(version('anndata').split('.')[:2])}"
with tempfile.TemporaryDirectory() as folder:
    exp.write(Path(folder, "saved.h5ad"))
    exp.write(Path(folder, "saved.zarr"))
    shutil.make_archive(HERE / stem, "xztar", folder)
held = {
    name: {"scores": it.scores().round(10).to_dict("split"), "repr": repr(it).splitlines()[0]}
    for name, it in exp.ordinations.items()
}
(HERE / "format_1.json").write_text(json.dumps(held) + "\n")
