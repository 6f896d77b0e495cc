"""Files of format 2 open whole, whichever version of anndata wrote them."""

import json
import runpy
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ordinate as od

HERE = Path(__file__).parent
HELD = json.loads((HERE / "format_2.json").read_text())
WROTE = runpy.run_path(str(HERE / "format_2.py"))
RECORDS = {
    "counts": ["reads", None, "", []],
    "sparse": [None, None, "", []],
    "clr": ["logs", "counts", "clr", []],
    "z": ["other", "clr", "standardize", []],
    "centred": ["other", "clr", "centre_batches(batch='Use')", ["Use"]],
    "cbrt": ["other", "counts", "function cbrt", []],
}


@pytest.fixture(scope="module", params=["0_12", "0_14"])
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_2")
    with tarfile.open(HERE / f"format_2_anndata_{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    od.extend.register(WROTE["CENTRING"])
    yield folder
    od.extend.unregister(WROTE["CENTRING"])


@pytest.fixture(scope="module", params=["saved.h5ad", "saved.zarr", "saved.h5mu"])
def saved(request, folder):
    found = od.read(folder / request.param)
    return found["plants"] if request.param.endswith("h5mu") else found


@pytest.fixture(scope="module")
def raw():
    return WROTE["raw"]()


def records(exp):
    return {name: row.tolist() for name, row in exp.assays.describe().iterrows()}


@pytest.mark.slow
def test_the_experiment_is_whole(saved, raw):
    np.testing.assert_array_equal(saved.to_frame(), raw.to_frame().iloc[:12, :5])
    assert sparse.issparse(saved.assays["sparse"])
    assert list(records(saved).items()) == list(RECORDS.items())
    assert saved.samples["Use"].tolist() == raw.samples["Use"].tolist()[:12]
    assert saved.samples["NO3 mg/L"].dtype == "Float64"
    assert saved.metadata == WROTE["NOTES"]
    assert saved.tree.to_newick() == (
        "((Achimill:4.0,(Agrostol:1.0,Alopgeni:2.0):1.0):1.0,(Lolipere:1.0,Poatriv:1.5):3.0);"
    )
    assert list(saved.ordinations) == list(HELD)
    assert saved.ordinations["theirs"].explained.tolist() == pytest.approx([0.6, 0.2])


@pytest.mark.slow
@pytest.mark.parametrize("name", HELD)
def test_each_result_is_whole_and_projects_raw_samples(saved, raw, name):
    ordination, held = saved.ordinations[name], pd.DataFrame(**HELD[name]["scores"])
    assert (ordination.samples.index.tolist(), ordination.axes) == (held.index.tolist(), list(held))
    np.testing.assert_allclose(ordination.scores(), held, atol=1e-5 if name == "nmds" else 1e-9)
    if "projected" in HELD[name]:
        expected = pd.DataFrame(**HELD[name]["projected"])
        np.testing.assert_allclose(ordination.project(raw[12:]), expected, atol=1e-8)
        assert np.isfinite(od.permanova(ordination, "A1", permutations=0)["F"]).all()


def test_what_was_refused_is_still_refused(saved, raw):
    for shaped in (
        saved.distances["shaped"],
        *map(saved.ordinations.get, ["of_centred", "direct"]),
    ):
        with pytest.raises(ValueError, match="circular"):
            od.permanova(shaped, "Use")
    with pytest.raises(ValueError, match="cannot be repeated after reopening"):
        saved.ordinations["of_function"].project(raw[12:])


@pytest.mark.slow
def test_records_hold_of_a_table_that_is_left_on_disk(folder):
    assert records(od.read(folder / "saved.zarr", lazy=True)) == RECORDS


def test_several_omics_are_whole(folder, raw):
    multi = od.read(folder / "saved.h5mu")
    assert multi.samples["Use"].tolist() == raw.samples["Use"].tolist()[:12]
    assert multi["soil"].to_frame()["depth A1"].tolist() == raw.samples["A1"].tolist()[:12]
    held = pd.DataFrame(**HELD["pca"]["scores"])
    np.testing.assert_allclose(multi.ordinations["joint"].scores(), held, atol=1e-9)
