"""Tables that stay on disk give the same numbers, in few passes, on threads and on a cluster."""

import logging
import os
import pickle
import signal

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from scipy import sparse

import ordinate as od
from ordinate.numerics.tables.blocks import is_lazy, is_sparse, load
from ordinate.numerics.tables.statistics import row_totals

N_SAMPLES, N_FEATURES, N_CHUNKS = 600, 40, 4
OPTIONS = {"n_axes": 5, "scale": True, "weights": "weight", "features": "chosen"}


def experiment(values):
    samples = pd.DataFrame({"weight": np.arange(N_SAMPLES) % 4, "batch": list("abc") * 200})
    features = pd.DataFrame({"chosen": np.arange(N_FEATURES) % 5 > 0})
    return od.OrdinationExperiment(values, samples, features)


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    rates = np.exp(rng.normal(size=(N_SAMPLES, 2)) @ rng.normal(size=(2, N_FEATURES)) / 2)
    return rng.poisson(rates).astype(np.float32)


@pytest.fixture
def eager(counts):
    return experiment(counts)


@pytest.fixture(params=["dense", "csr", "csc tiles", "h5ad", "zarr"])
def lazy(request, counts, tmp_path):
    if request.param in ("h5ad", "zarr"):
        path = tmp_path / f"counts.{request.param}"
        experiment(sparse.csr_matrix(counts) if request.param == "h5ad" else counts).write(path)
        return od.read(path, lazy=True)
    if request.param == "csc tiles":
        return experiment(da.from_array(counts, (350, 25)).map_blocks(sparse.csc_matrix))
    values = da.from_array(counts, ((1, 0, 299, 300), -1))
    return experiment(values if request.param == "dense" else values.map_blocks(sparse.csr_array))


def assert_same_fit(actual, expected):
    for name, values in expected.dataset.items():
        np.testing.assert_allclose(
            actual.dataset[name], values, rtol=1e-9, atol=1e-10, err_msg=name
        )


@pytest.mark.slow
def test_pca_and_projection(lazy, eager):
    options = {**OPTIONS, "transform": "log_normalize", "condition": "batch"}
    fit, expected = od.pca(lazy, **options), od.pca(eager, **options)
    assert_same_fit(fit, expected)
    np.testing.assert_allclose(expected.project(lazy), expected.scores(), atol=1e-10)
    assert is_lazy(lazy.assays["X"])


def test_descriptions(lazy, eager):
    for side in ("samples", "features"):
        assert_frame_equal(lazy.describe(side), eager.describe(side))
    chosen = od.most_variable(lazy, 7, transform="log1p")
    assert is_lazy(chosen.assays["X"])
    assert_frame_equal(chosen.to_frame(), od.most_variable(eager, 7, transform="log1p").to_frame())


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    ["hellinger", "rank", "rclr", "wisconsin", "pareto", ("clr", {"pseudocount": 1})],
    ids=str,
)
def test_transforms_stay_lazy(lazy, eager, method):
    values = od.transform(lazy, method, name="new").assays["new"]
    assert is_lazy(values)
    assert is_sparse(values) == sparse.issparse(values.blocks[0, 0].compute())
    assert_frame_equal(
        lazy.to_frame("new"), od.transform(eager, method, name="new").to_frame("new")
    )


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_subsetting_and_writing(lazy, eager, tmp_path, suffix):
    rows = np.random.default_rng(0).permutation(N_SAMPLES)[:200]
    part = od.transform(lazy[rows, 3:30], "sqrt")
    assert all(map(is_lazy, part.assays.values()))
    fit = od.pca(part, 2, assay="sqrt")
    part.write(tmp_path / f"part.{suffix}")
    back = od.read(tmp_path / f"part.{suffix}")
    assert_frame_equal(back.to_frame("X"), eager[rows, 3:30].to_frame())
    assert_same_fit(back.ordinations["pca"], fit)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("work", "passes"),
    [
        (lambda exp: od.pca(exp, **OPTIONS), 2),
        (lambda exp: od.pca(exp, transform="log_normalize"), 3),
        (lambda exp: od.pca(exp, transform="hellinger", features=10), 4),
        (lambda exp: od.pca(exp).project(exp), 3),
        (lambda exp: exp.describe(), 1),
        (lambda exp: od.most_variable(exp, 5), 1),
        (lambda exp: od.transform(exp, "cpm"), 1),
        (lambda exp: exp[10:, :5], 0),
    ],
)
def test_passes_over_the_table(counts, work, passes):
    reads = []

    def read(chunk, block_id):
        reads.append(block_id[0])
        return chunk

    chunks = da.from_array(counts, (N_SAMPLES // N_CHUNKS, -1))
    work(experiment(chunks.map_blocks(read, meta=counts[:0])))
    assert reads.count(N_CHUNKS - 1) == passes


@pytest.mark.parametrize(
    ("cell", "noun"), [(np.nan, "missing"), (np.inf, "infinite"), (-1, "negative")]
)
def test_a_bad_cell_is_named(counts, cell, noun):
    values = counts.copy()
    values[444, 7] = cell
    exp = experiment(da.from_array(values, (100, -1)).map_blocks(sparse.csr_array))
    with pytest.raises(ValueError, match=rf"1 {noun} value.*'7'.*'444'"):
        od.pca(exp, transform="total" if cell == -1 else None)


@pytest.mark.slow
def test_a_table_that_cannot_fit_is_refused_with_its_size():
    dense = da.ones((10**6, 10**6), chunks=(1000, -1))
    with pytest.raises(ValueError, match=r"1,000,000 x 1,000,000 \(8,000.0 GB\)"):
        load(dense)
    with pytest.raises(ValueError, match="CSR rather than CSC"):
        row_totals(dense.T)

    def chunk():
        return sparse.csr_array((np.ones(10**6), np.arange(10**6), [0, 10**6]))

    layout = ((1,) * 20_000, (10**6,))
    with pytest.raises(ValueError, match=r"20,000 x 1,000,000 \(240.0 GB\)"):
        load(da.map_blocks(chunk, chunks=layout, meta=sparse.csr_array((0, 0))))


@pytest.fixture(scope="class")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.slow
class TestOnACluster:
    def test_from_a_file(self, client, counts, eager, tmp_path):
        experiment(sparse.csr_matrix(counts)).write(tmp_path / "counts.h5ad")
        exp = od.read(tmp_path / "counts.h5ad", lazy=True)
        options = {**OPTIONS, "transform": "hellinger"}
        assert_same_fit(od.pca(exp, **options), od.pca(eager, **options))
        assert_frame_equal(exp.describe(), eager.describe())
        for suffix in ("h5ad", "zarr"):
            exp[100:].write(tmp_path / f"part.{suffix}")
            assert_frame_equal(
                od.read(tmp_path / f"part.{suffix}").to_frame(), eager[100:].to_frame()
            )

    def test_blocks_run_on_workers_and_only_small_matrices_return(self, client, monkeypatch):
        home, returned, gather = os.getpid(), [], client.gather

        def only_on_workers(chunk):
            assert os.getpid() != home
            return chunk

        def counting(*arguments, **options):
            results = gather(*arguments, **options)
            returned.append(len(pickle.dumps(results)))
            return results

        monkeypatch.setattr(client, "gather", counting)
        values = da.random.default_rng(0).random((8000, 200), chunks=(1000, -1))
        od.pca(values.map_blocks(only_on_workers, meta=values._meta), 2)
        assert 0 < sum(returned) < values.nbytes / 20

    def test_a_worker_killed_in_mid_run(self, client, counts, eager, tmp_path):
        home, died = os.getpid(), tmp_path / "died"

        def read(chunk, block_id):
            if block_id[0] == 5 and os.getpid() != home and not died.exists():
                died.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return chunk

        values = da.from_array(counts, (60, -1)).map_blocks(read, meta=counts[:0])
        assert_same_fit(od.pca(experiment(values), **OPTIONS), od.pca(eager, **OPTIONS))
        assert died.exists()


def test_a_source_that_is_edited_is_checked_again(counts):
    source = counts.copy()
    exp = experiment(da.map_blocks(lambda: source, chunks=source.shape, meta=source[:0]))
    od.pca(exp, transform="sqrt")
    source[0, 0] = -1
    with pytest.raises(ValueError, match="1 negative value"):
        od.pca(exp, transform="sqrt")
