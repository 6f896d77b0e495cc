import datetime
import signal
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ordinate as od
from ordinate.io.formats.anndata import store

both_formats = pytest.mark.parametrize("suffix", [".h5ad", ".zarr"])


def awkward_metadata(ids):
    days = pd.date_range("2024-02-27", periods=6)
    columns = {
        "NO3 mg/L": [0.5, 1, 2, np.nan, 4, 5],
        "NO3 mg%2FL": range(6),
        "day": days.where(days.day != 29),
        "zoned": days.tz_localize("Europe/Paris"),
        "date": [datetime.date(2024, 1, day) for day in range(1, 7)],
        "month": days.to_period("M"),
        "wait": days - days[0],
        "nullable": pd.array([1.5, None, 3, 4, 5, 6], dtype="Float64"),
        "count": pd.array([1, None, 3, 4, 5, 6], dtype="Int64"),
        "flag": pd.array([True, None, False, True, True, False], dtype="boolean"),
        "dose": pd.Categorical(list("lhlmhl"), list("lmhx"), ordered=True),
        "numbered": pd.Categorical([3, 1, 3, 1, 2, 2]),
        "binned": pd.cut([1, 2, 3, 4, 5, 6], [0, 3, 6]),
        "text": ["α", "b", None, "NA", "", "b"],
        "string": pd.array(["a", None, "c", "d", "e", "f"], dtype="string"),
        "mixed": [1, "1", 2.5, "x", np.nan, "y"],
        "nothing": [None] * 6,
        "_index": list("uvwxyz"),
        "..": range(6),
    }
    return pd.DataFrame(columns).set_axis(ids)


@pytest.mark.slow
@both_formats
def test_metadata_reads_back_equal(exp, tmp_path, suffix):
    exp.samples = awkward_metadata(exp.samples.index)
    exp.samples[7] = 1.0
    exp.features["m/z"] = [1.0, 2.0, 3.0, 4.0]
    exp.features.index.name = "peak/id"
    before = exp.samples.copy()
    exp.write(tmp_path / f"saved{suffix}")
    back = od.read(tmp_path / f"saved{suffix}")
    pd.testing.assert_frame_equal(exp.samples, before)
    pd.testing.assert_frame_equal(back.samples, before)
    pd.testing.assert_frame_equal(back.features, exp.features)


@pytest.mark.slow
@both_formats
def test_everything_reads_back_in_order(table, metadata, tmp_path, suffix):
    assays = {"counts": table, "z": sparse.csr_matrix(table.to_numpy()), "a": table * 2.5}
    exp = od.OrdinationExperiment(assays, metadata)
    od.pca(exp, name="later", transform="wisconsin", features=3)
    od.pca(exp, weights=od.weighting.balanced(exp, "g"), name="earlier")
    exp.distances["bray"] = od.distance(exp)
    od.transform(exp, "sqrt")
    exp.write(tmp_path / f"saved{suffix}")
    back = od.read(tmp_path / f"saved{suffix}")
    assert list(back.assays) == ["counts", "z", "a", "sqrt"]
    assert sparse.issparse(back.assays["z"])
    for name in exp.assays:
        pd.testing.assert_frame_equal(back.to_frame(name), exp.to_frame(name))
    assert list(back.ordinations.items()) == list(exp.ordinations.items())
    np.testing.assert_array_equal(back.distances["bray"].condensed, exp.distances["bray"].condensed)
    assert back.history[: len(exp.history)] == exp.history
    with pytest.raises(ValueError, match="several assays"):
        back.to_frame()


def test_anndata_opens_the_file_and_its_subset_comes_back(exp, tmp_path):
    exp.samples = awkward_metadata(exp.samples.index)
    exp.write(tmp_path / "saved.h5ad")
    theirs = anndata.read_h5ad(tmp_path / "saved.h5ad")[[4, 0]].copy()
    with anndata.settings.override(allow_write_nullable_strings=True):
        theirs.write_h5ad(tmp_path / "theirs.h5ad")
    back = od.read(tmp_path / "theirs.h5ad").samples
    pd.testing.assert_series_equal(back["day"], exp.samples["day"].iloc[[4, 0]])


@pytest.mark.slow
@both_formats
def test_a_failed_write_leaves_the_old_file(exp, tmp_path, suffix):
    path = tmp_path / f"saved{suffix}"
    exp.write(path)
    broken = exp[:2]
    broken.adata.uns["unwritable"] = object()
    with pytest.raises(Exception, match="object"):
        broken.write(path)
    assert od.read(path).shape == (6, 4)
    assert list(tmp_path.iterdir()) == [path]
    exp[:3].write(path)
    assert od.read(path).shape == (3, 4)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.slow
@both_formats
def test_a_killed_write_leaves_the_old_file(exp, tmp_path, suffix):
    path = tmp_path / f"saved{suffix}"
    exp.write(path)
    script = """
import os, signal, sys
import ordinate as od

class Fatal(dict):
    def items(self):
        os.kill(os.getpid(), signal.SIGKILL)

import anndata
from anndata._io.specs.registry import _REGISTRY, IOSpec
import h5py, zarr
for group in (h5py.Group, zarr.Group):
    _REGISTRY.register_write(group, Fatal, IOSpec("dict", "0.1.0"))(lambda *a, **k: Fatal().items())
exp = od.datasets.iris()
exp.adata.uns["last"] = Fatal()
exp.write(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    assert od.read(path).shape == (6, 4)
    exp.write(path)
    assert list(tmp_path.iterdir()) == [path]


def test_lists_in_a_column_are_refused_by_name(exp, tmp_path):
    exp.samples["reads"] = [[1, 2]] * 6
    with pytest.raises(ValueError, match="'reads'"):
        exp.write(tmp_path / "saved.h5ad")
    assert not list(tmp_path.iterdir())


def test_a_folder_of_other_things_is_not_replaced(exp, tmp_path):
    (tmp_path / "thesis.zarr").mkdir()
    (tmp_path / "thesis.zarr" / "draft.txt").write_text("years of work")
    with pytest.raises(ValueError, match="other things"):
        exp.write(tmp_path / "thesis.zarr")


def test_a_newer_format_is_refused(exp, tmp_path):
    exp.adata.uns["ordinate"] = '{"format": 99, "novelty": true}'
    exp.adata.write_h5ad(tmp_path / "future.h5ad")
    with pytest.raises(ValueError, match="format 99.*Upgrade"):
        od.read(tmp_path / "future.h5ad")


@pytest.mark.slow
@both_formats
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_lazy_tables_stay_on_disk_and_notice_a_replaced_file(table, tmp_path, suffix, storage):
    path = tmp_path / f"saved{suffix}"
    od.OrdinationExperiment(storage(table.to_numpy())).write(path)
    lazy = od.OrdinationExperiment(store.load(path, lazy=True))
    assert hasattr(lazy.assays["X"], "dask")
    np.testing.assert_array_equal(lazy.to_frame(), table)
    lazy[::-1].write(path)
    np.testing.assert_array_equal(od.read(path).to_frame(), table[::-1])
    with pytest.raises(ValueError, match="changed since"):
        lazy.to_frame()
