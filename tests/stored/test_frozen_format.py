"""Files of format 1 open whole, whichever version of anndata wrote them."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ordinate as od
from ordinate.core.provenance.recording import record_step
from ordinate.core.storage import slots
from ordinate.reporting.context import ReportContext
from ordinate.reporting.script.source import write_script

HERE = Path(__file__).parent
HELD = json.loads((HERE / "format_1.json").read_text())


@pytest.fixture(scope="module", params=["0_12", "0_14"])
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_1")
    with tarfile.open(HERE / f"format_1_anndata_{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module", params=["saved.h5ad", "saved.zarr"])
def saved(request, folder):
    return od.read(folder / request.param)


@pytest.mark.slow
def test_the_experiment_is_whole(saved):
    dune = od.datasets.dune()[:12, saved.features.index]
    pd.testing.assert_frame_equal(
        saved.to_frame(), dune.to_frame(), check_index_type=False, check_column_type=False
    )
    assert sparse.issparse(saved.assays["sparse"])
    assert saved.assays.describe()["kind"].tolist() == [None, None]
    assert saved.samples["Use"].tolist() == dune.samples["Use"].tolist()
    assert saved.samples["Use"].cat.ordered
    assert saved.samples["NO3 mg/L"].dtype == "Float64"
    assert saved.samples["day"].iloc[-1] == pd.Timestamp("2024-03-02")
    assert saved.samples["note"].fillna("gap").tolist() == ["é", "gap", "NA"] * 4
    assert saved.distances["jaccard"].metric == "jaccard"
    assert [step.call for step in saved.history[:3]] == ["datasets.dune", "subset", "pca"]
    assert list(saved.ordinations) == list(HELD)


@pytest.mark.slow
def test_results_still_find_their_table_after_a_renaming(saved):
    renamed = saved.rename(features=str.upper)
    for name in HELD:
        pair = saved.ordinations[name], renamed.ordinations[name]
        before, after = (od.permanova(it, "Use", permutations=0)["F"] for it in pair)
        np.testing.assert_allclose(after, before)


@pytest.mark.slow
@pytest.mark.parametrize("name", HELD)
def test_each_result_is_whole_and_still_works(saved, name):
    ordination, held = saved.ordinations[name], pd.DataFrame(**HELD[name]["scores"])
    assert repr(ordination).splitlines()[0] == HELD[name]["repr"]
    assert (ordination.samples.index.tolist(), ordination.axes) == (held.index.tolist(), list(held))
    np.testing.assert_allclose(ordination.scores(), held, atol=1e-5 if name == "nmds" else 1e-9)
    assert np.isfinite(od.permanova(ordination, "Use", permutations=0)["F"]).all()
    if hasattr(ordination, "r2"):
        assert (od.anova(ordination, by="margin", permutations=9)["F"] > 0).all()
    if name not in ("given", "corrected"):
        placed = ordination.project(saved[held.index])
        np.testing.assert_allclose(placed, held, atol=0.05 if name == "nmds" else 1e-8)


@pytest.mark.slow
def test_the_script_of_an_old_file_agrees_with_its_report(folder, monkeypatch):
    monkeypatch.chdir(folder)
    exp = od.read("saved.h5ad")
    # Version 0.1.0 stored a flipped result so, with no record of the flip.
    turned = exp.ordinations["pcoa"].flip(1).dataset
    del turned.attrs["flipped"]
    slots.write(exp.adata, "pcoa", turned)
    record_step(exp, "store_ordination", {"name": "pcoa", "ordination": {"unrecorded": "it"}})
    exp.write("turned.h5ad")
    exp = od.read("turned.h5ad")
    exp.ordinations["pcoa"] = exp.ordinations["pcoa"].flip(2)
    exp.write("turned.h5ad")
    exp = od.read("turned.h5ad")
    script = write_script(ReportContext(exp, list(exp.ordinations.values())), [])
    assert script.needs == "Run it in a folder that holds 'turned.h5ad'."
    assert any("'pcoa' is taken as it was saved: the history" in it for it in script.omissions)
    assert "od.nmds(" in script.text
    exec(script.text, {})
