"""Reading files, beside pandas and each format's usual reader."""

import atexit
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from harness import Workload, relative_error
from pyarrow import csv
from scipy import io, sparse
from scipy.spatial.distance import pdist, squareform

import ordinate as od


def scratch(name):
    folder = tempfile.mkdtemp(prefix="ordinate-bench-")
    atexit.register(shutil.rmtree, folder)
    return Path(folder) / name


def numbers(kind, shape, rng):
    if kind == "counts":
        return rng.negative_binomial(0.3, 0.005, shape)
    values = rng.lognormal(3, 2, shape)
    if kind == "gaps":
        values[rng.random(shape) < 0.2] = np.nan
    return values if kind == "doubles" else values.round(4)


def text_file(n_rows, n_columns, kind="decimals", *, quoted=False, sep=","):
    """Written by Arrow, a slab at a time, since pandas would take minutes."""
    path, rng = scratch("table.csv"), np.random.default_rng(0)
    options = csv.WriteOptions(
        include_header=False, delimiter=sep, quoting_style="needed" if quoted else "none"
    )
    with path.open("wb") as file:
        file.write(sep.join(["sample", *(f"g{at}" for at in range(n_columns))]).encode() + b"\n")
        for start in range(0, n_rows, step := 20_000_000 // n_columns):
            slab = numbers(kind, (n_columns, min(step, n_rows - start)), rng)
            ids = pa.array([f"s{start + at}" for at in range(slab.shape[1])])
            columns = [ids, *(pa.array(column, from_pandas=True) for column in slab)]
            csv.write_csv(pa.table(columns, names=[""] * len(columns)), file, options)
    if sep == ";":
        path.write_bytes(path.read_bytes().replace(b".", b","))
    return path


def frame(n_rows, n_columns):
    values = numbers("decimals", (n_rows, n_columns), np.random.default_rng(0))
    return pd.DataFrame(values).add_prefix("g").rename(index="s{}".format).rename_axis("sample")


def saved(name, make, write):
    write(make(), path := scratch(name))
    return path


def long_file():
    return frame(1000, 1000).rename_axis(columns="gene").stack().rename("value")


def distances():
    ids = [f"s{at}" for at in range(2000)]
    square = squareform(pdist(np.random.default_rng(0).random((2000, 5)))).round(6)
    return pd.DataFrame(square, ids, ids)


def tenx_folder():
    folder = scratch("")
    counts = sparse.random(20_000, 5_000, 0.04, rng=0, data_rvs=lambda n: np.ones(n), dtype=int)
    io.mmwrite(folder / "matrix.mtx", counts)
    (folder / "genes.tsv").write_text("".join(f"g{at}\tG{at}\n" for at in range(20_000)))
    (folder / "barcodes.tsv").write_text("".join(f"c{at}\n" for at in range(5_000)))
    return folder


def by_scanpy(folder):
    import scanpy

    return scanpy.read_10x_mtx(folder, var_names="gene_ids").X


def ours(path):
    return od.read(path).adata.X


def agreement(mine, theirs):
    return relative_error(np.nan_to_num(mine[:2000]), np.nan_to_num(np.asarray(theirs)[:2000]))


def text(name, *shape, tier="sweep", goal=2.0, peer=None, **options):
    by_pandas = partial(pd.read_csv, index_col=0, **peer or {})
    make = partial(text_file, *shape, **options)
    return Workload(f"Read {name}", make, ours, by_pandas, "pandas read_csv", agreement, goal, tier)


WORKLOADS = [
    text("CSV, 20,000 x 1,000, decimals", 20_000, 1_000, tier="goal", goal=1),
    text("CSV, 20,000 x 1,000, counts", 20_000, 1_000, "counts", tier="goal", goal=1),
    text("CSV, 333 x 60,000, counts", 333, 60_000, "counts", tier="goal", goal=1),
    text("CSV, 200,000 x 1,000, counts", 200_000, 1_000, "counts", tier="scale", goal=1),
    text("CSV, 20 x 30", 20, 30, "counts"),
    text("CSV, 500,000 x 8", 500_000, 8, "counts"),
    text("CSV, 5,000 x 1,000, 17 digits", 5_000, 1_000, "doubles"),
    text("CSV, 5,000 x 1,000, gaps and quoted ids", 5_000, 1_000, "gaps", quoted=True),
    text(
        "CSV, 5,000 x 1,000, decimal commas",
        5_000,
        1_000,
        sep=";",
        peer={"sep": ";", "decimal": ","},
    ),
    Workload(
        "Read long CSV, a million rows",
        partial(saved, "long.csv", long_file, pd.Series.to_csv),
        ours,
        lambda path: pd.read_csv(path).pivot(index="sample", columns="gene", values="value"),
        "pandas read_csv and pivot",
        tier="sweep",
    ),
    Workload(
        "Read Excel, 1,000 x 200",
        partial(saved, "table.xlsx", partial(frame, 1_000, 200), pd.DataFrame.to_excel),
        ours,
        partial(pd.read_excel, index_col=0, engine="calamine"),
        "pandas with calamine",
        agreement,
        tier="sweep",
    ),
    Workload(
        "Read Parquet, 20,000 x 500",
        partial(saved, "table.parquet", partial(frame, 20_000, 500), pd.DataFrame.to_parquet),
        ours,
        lambda path: pd.read_parquet(path).to_numpy(),
        "pandas read_parquet",
        agreement,
        tier="sweep",
    ),
    Workload(
        "Read distances, 2,000 samples",
        partial(saved, "square.csv", distances, pd.DataFrame.to_csv),
        lambda path: od.read_distances(path).condensed,
        lambda path: squareform(pd.read_csv(path, index_col=0).to_numpy()),
        "pandas read_csv and squareform",
        agreement,
        tier="sweep",
    ),
    Workload(
        "Read 10x folder, 4 million counts", tenx_folder, ours, by_scanpy, "scanpy", tier="sweep"
    ),
]
