"""The container, preprocessing, saving and the command."""

import subprocess
import sys
import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from harness import Workload, community, in_r, relative_error
from scipy import sparse

import ordinate as od

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)


def counts(n_samples, n_features):
    return lambda: od.OrdinationExperiment(community(n_samples, n_features))


def cells(n_samples):
    def make():
        rng = np.random.default_rng(0)
        table = sparse.random(n_samples, 2000, 0.1, "csr", np.float32, rng)
        table.data = np.ceil(table.data * 10)
        exp = od.OrdinationExperiment(table)
        exp.features["pathway"] = pd.Categorical(rng.integers(100, size=2000))
        return exp

    return make


def transformed(method, **options):
    return lambda exp: od.transform(exp, method, assay="X", **options).assays[method]


def decostand(method, options=""):
    code = f"decostand(x, '{method}'{options})[1:3, 1:50]"
    return lambda exp: in_r(code, x=exp.assays["X"], repeats=2)


def same_corner(ours, theirs):
    return relative_error(ours[:3, :50], theirs)


def scanpy_log_normalize(exp):
    import scanpy

    adata = anndata.AnnData(exp.assays["X"].copy())
    scanpy.pp.normalize_total(adata)
    return scanpy.pp.log1p(adata.X)


def scanpy_most_variable(exp):
    import scanpy

    adata = anndata.AnnData(exp.assays["X"])
    scanpy.pp.highly_variable_genes(adata, n_top_genes=500, subset=True, flavor="cell_ranger")
    return adata


def scanpy_filter(exp):
    import scanpy

    adata = anndata.AnnData(exp.assays["X"])
    scanpy.pp.filter_cells(adata, min_counts=1000)
    scanpy.pp.filter_genes(adata, min_cells=100)
    return adata


def scanpy_aggregate(exp):
    import scanpy

    return scanpy.get.aggregate(
        anndata.AnnData(exp.assays["X"], var=exp.features), "pathway", "sum", axis=1
    )


def atlas():
    """A million cells on disk, of 20 donors and 10 types."""
    import dask.array

    rng, part = np.random.default_rng(0), cells(20_000)().assays["X"]
    table = dask.array.map_blocks(lambda: part, chunks=((20_000,) * 50, (2000,)), meta=part[:0, :0])
    sizes = {"donor": 20, "type": 10}
    labels = {
        name: pd.Categorical(rng.integers(n, size=10**6).astype(str)) for name, n in sizes.items()
    }
    od.OrdinationExperiment(table, pd.DataFrame(labels)).write(path := FOLDER / "atlas.h5ad")
    return path


def scanpy_pseudobulk(path):
    import scanpy

    return scanpy.get.aggregate(anndata.read_h5ad(path), ["donor", "type"], "sum")


def pandas_describe(exp):
    frame = pd.DataFrame(exp.assays["X"])
    return frame.sum(), frame.mean(), frame.std(), (frame == 0).sum(), frame.isna().sum()


def every_weighting(exp):
    exp.samples["batch"] = np.arange(len(exp)) % 7
    return [
        od.weighting.balanced(exp, "batch"),
        od.weighting.by_total(exp),
        od.weighting.blocks(exp, "pathway"),
        od.weighting.precision(exp, np.ones(exp.shape[1])),
    ]


def python(*arguments):
    return lambda _: subprocess.run(
        [sys.executable, *arguments], check=True, capture_output=True, cwd=FOLDER
    )


def csv_file(n_samples, n_features):
    return lambda: (
        counts(n_samples, n_features)()
        .to_frame()
        .rename_axis("sample")
        .to_csv(FOLDER / "table.csv")
    )


def sweep(name, *arguments, **options):
    return Workload(name, *arguments, tier="sweep", **options)


WORKLOADS = [
    *(
        sweep(
            f"Transform {ours}, {n_samples:,} x {n_features:,}",
            counts(n_samples, n_features),
            transformed(ours, **options),
            decostand(theirs, "".join(f", {key} = {it}" for key, it in options.items())),
            "vegan `decostand`",
            same_corner,
        )
        for n_samples, n_features in ((200, 1000), (2000, 5000))
        for ours, theirs, options in (
            ("hellinger", "hellinger", {}),
            ("clr", "clr", {"pseudocount": 1}),
            ("standardize", "standardize", {}),
            ("rank", "rank", {}),
        )
    ),
    sweep(
        "Normalise and log, sparse 50,000 x 2,000",
        cells(50_000),
        transformed("log_normalize"),
        scanpy_log_normalize,
        "scanpy",
        lambda ours, theirs: relative_error(ours.data, theirs.data),
    ),
    sweep(
        "Most variable, sparse 50,000 x 2,000",
        cells(50_000),
        lambda exp: od.most_variable(exp, 500),
        scanpy_most_variable,
        "scanpy",
    ),
    sweep(
        "Filter, sparse 50,000 x 2,000",
        cells(50_000),
        lambda exp: od.filter(exp, min_total=1000, min_samples=100),
        scanpy_filter,
        "scanpy",
    ),
    sweep(
        "Aggregate, sparse 50,000 x 2,000",
        cells(50_000),
        lambda exp: od.aggregate(exp, "pathway"),
        scanpy_aggregate,
        "scanpy",
    ),
    Workload(
        "Pseudobulk from disk, sparse 1,000,000 x 2,000, 10%, 200 groups",
        atlas,
        lambda path: od.merge_samples(od.read(path, lazy=True), ["donor", "type"]),
        scanpy_pseudobulk,
        "scanpy",
        lambda ours, theirs: relative_error(
            ours.to_frame().to_numpy(), np.asarray(theirs[ours.samples.index].layers["sum"])
        ),
        tier="scale",
    ),
    sweep(
        "Describe, 2,000 x 5,000",
        counts(2000, 5000),
        lambda exp: exp.describe(),
        pandas_describe,
        "pandas",
    ),
    sweep(
        "Rarefy, 2,000 x 5,000",
        counts(2000, 5000),
        lambda exp: od.rarefy(exp, 2000),
        lambda exp: in_r("sum(rrarefy(x, 2000))", x=exp.assays["X"]),
        "vegan `rrarefy`",
    ),
    # These hand the work to AnnData, so the goal is to add next to nothing.
    sweep(
        "Subset, sparse 50,000 x 2,000",
        cells(50_000),
        lambda exp: exp[::2],
        lambda exp: exp.adata[::2].copy(),
        "anndata",
        goal=0.8,
    ),
    sweep(
        "Concat, sparse 50,000 x 2,000",
        lambda: [(exp := cells(50_000)())[::2], exp[1::2]],
        od.concat,
        lambda parts: anndata.concat([it.adata for it in parts]),
        "anndata",
        goal=0.8,
    ),
    sweep(
        "Write .h5ad, sparse 50,000 x 2,000",
        cells(50_000),
        lambda exp: exp.write(FOLDER / "ours.h5ad"),
        lambda exp: exp.adata.write_h5ad(FOLDER / "theirs.h5ad"),
        "anndata (not atomic)",
        goal=0.8,
    ),
    sweep(
        "Start: import ordinate",
        dict,
        python("-c", "import ordinate"),
        python("-c", "import anndata"),
        "import anndata",
        goal=1,
    ),
    sweep(
        "Start: import, then a PCA of iris",
        dict,
        python("-c", "import ordinate as od; od.pca(od.datasets.iris())"),
        python("-c", "import anndata"),
        "import anndata",
        goal=0.8,
    ),
    sweep("Weights of every kind, sparse 50,000 x 2,000", cells(50_000), every_weighting),
    sweep("Command: --help", dict, python("-m", "ordinate", "--help")),
    *(
        sweep(
            f"Command: {method} to a report, {n_samples:,} x {n_features:,}",
            csv_file(n_samples, n_features),
            python("-m", "ordinate", method, "table.csv", "--out", method),
        )
        for method in ("pca", "nmds")
        for n_samples, n_features in ((20, 30), (1000, 300))
    ),
]
