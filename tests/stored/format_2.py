"""Wrote the files beside it, which every later version must open. Never write them again.

Each is named after the version of anndata that wrote it. ``format_2.json`` holds what they held.
"""

import datetime
import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import ordinate as od

HERE = Path(__file__).parent
SPECIES = ["Achimill", "Agrostol", "Alopgeni", "Lolipere", "Poatriv", "Bracruta"]
TREE = (
    "((Achimill:4,(Agrostol:1,Alopgeni:2):1):1,((Lolipere:1,Poatriv:1.5):2,Bracruta:5):1,spare:1);"
)
NOTES = {"study": "é", "visits": [1, None], "day": datetime.date(2024, 2, 20), "more": {"n": 2.5}}


def use_means(table, batch):
    means = pd.DataFrame(table, batch.index).groupby(batch.astype(str)).mean()
    return {"batches": means.index, "means": means.to_numpy()}


CENTRING = od.extend.Transform(
    name="centre_batches",
    title="batch-centring",
    fit=use_means,
    apply=lambda rows, batch, batches, means: rows - means[batches.get_indexer(batch.astype(str))],
    columns=("batch",),
)


def raw():
    """The first twelve samples are saved, and the next three are projected."""
    dune = od.datasets.dune()[:15, SPECIES]
    return od.OrdinationExperiment({"counts": dune.to_frame() + 1}, dune.samples, kind="reads")


def experiment():
    exp = raw()[:12]
    exp.tree, exp.metadata = TREE, NOTES
    exp.samples["NO3 mg/L"] = pd.array([None, *range(11)], dtype="Float64")
    exp.assays["sparse"] = sparse.csr_matrix(exp.assays["counts"])
    od.transform(exp, "clr", assay="counts")
    od.transform(exp, "standardize", assay="clr", name="z")
    od.transform(exp, "centre_batches", batch="Use", assay="clr", name="centred")
    od.transform(exp, np.cbrt, assay="counts")
    exp = exp.use("counts")[:, SPECIES[:5]]  # the transforms saw one more
    exp.distances["shaped"] = od.distance(exp, "euclidean", assay="centred")
    od.pca(exp, 2, assay="z")
    od.pca(exp, 2, assay="centred", name="of_centred")
    od.pca(exp, 2, transform=["hellinger", ("centre_batches", {"batch": "Use"})], name="direct")
    od.pca(exp, 2, assay="cbrt", name="of_function")
    od.pcoa(exp, 2)
    od.nmds(exp, assay="sparse")
    od.rda(exp, "A1", assay="clr", n_residual_axes=1)
    frame = exp.samples[["A1"]].assign(place=np.arange(12.0)).set_axis(["UMAP1", "UMAP2"], axis=1)
    exp.ordinations["umap"] = frame
    exp.ordinations["theirs"] = od.extend.Coordinates(
        frame.set_axis(["PC1", "PC2"], axis=1),
        "PCoA",
        "QIIME 2",
        np.array([3.0, 1]),
        np.array([0.6, 0.2]),
    )
    return exp


def main():
    od.extend.register(CENTRING)
    exp = experiment()
    multi = od.MultiExperiment({"plants": exp, "soil": exp.samples[["A1"]].add_prefix("depth ")})
    multi.ordinations["joint"] = exp.ordinations["pca"].scores()
    stem = f"format_2_anndata_{'_'.join(version('anndata').split('.')[:2])}"
    with tempfile.TemporaryDirectory() as folder:
        exp.write(Path(folder, "saved.h5ad"))
        exp.write(Path(folder, "saved.zarr"))
        multi.write(Path(folder, "saved.h5mu"))
        shutil.make_archive(HERE / stem, "xztar", folder)
    held = {name: {"scores": it.scores()} for name, it in exp.ordinations.items()}
    for name in ("pca", "of_centred", "direct", "pcoa", "rda"):
        held[name]["projected"] = exp.ordinations[name].project(raw()[12:])
    text = json.dumps(held, default=lambda frame: frame.round(10).to_dict("split"))
    (HERE / "format_2.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
