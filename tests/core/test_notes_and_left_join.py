"""``exp.metadata``, and ``join="left"``."""

import datetime
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal, assert_series_equal

import ordinate as od
from ordinate.cli import main

PLAIN = {
    "title": "Dune meadows, 1982",
    "n": 3,
    "huge": 10**30,
    "share": 0.25,
    "blinded": False,
    "nothing": None,
    "lines": "one\ntwo\0",
    "looks like JSON": '["list", 1]',
    "mixed": [1, "a", None, (2.5, {"deep": []})],
    "by number": {1: "one", (2, 3): {4}},
    "mg/L": {"": 1, "aux": {}, "A": 1, "a": 2},
    "when": datetime.date(1982, 6, 1),
    "where": Path("runs/one"),
}


@pytest.fixture
def dune():
    return od.datasets.dune()


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".h5ad", ".zarr"])
def test_metadata_comes_back_as_it_was(dune, tmp_path, suffix):
    frame = pd.DataFrame({"day": pd.to_datetime(["2020-01-02", None]), 7: ["a", "b"]}, [10, 10])
    series = pd.Series([1.5, 2], pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["x", "y"]))
    arrays = {"numbers": np.eye(2, dtype="f4"), "words": np.array([["a", "bc"]])}
    dune.metadata.update(PLAIN, frame=frame, series=series, **arrays)
    dune.write(path := tmp_path / f"dune{suffix}")
    found = od.read(path).metadata
    assert list(found) == list(dune.metadata)
    assert repr({key: found[key] for key in PLAIN}) == repr(PLAIN)
    assert_frame_equal(found["frame"], frame)
    assert_series_equal(found["series"], series)
    for key, array in arrays.items():
        np.testing.assert_array_equal(found[key], array, strict=True)
    if suffix == ".h5ad":
        assert anndata.read_h5ad(path).uns["ordinate_metadata"]["title"] == PLAIN["title"]


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (len, r"\['model'\] is a builtin"),
        ({"parts": [1, object()]}, r"\['model'\]\['parts'\]\[1\] is a object"),
        (pd.DataFrame({"a": [[1]]}), r"\['model'\] cannot be saved.*'a'"),
    ],
)
def test_what_cannot_be_saved_is_named_and_nothing_is_written(dune, tmp_path, value, name):
    dune.write(path := tmp_path / "dune.h5ad")
    before = path.read_bytes()
    dune.metadata["model"] = value
    with pytest.raises(ValueError, match=name):
        dune.write(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "derived",
    [
        lambda exp: exp[:5],
        lambda exp: exp.copy(),
        lambda exp: od.filter(exp, min_samples=2),
        lambda exp: od.rarefy(exp, 10),
        lambda exp: od.aggregate(exp, "genus"),
        lambda exp: od.concat([exp[:5], exp[5:]]),
    ],
)
def test_metadata_is_carried_and_not_shared(dune, derived):
    dune.features["genus"] = dune.features.index.str[:3]
    dune.metadata = {"runs": [1], "limits": np.array([np.nan, 1])}
    child = derived(dune)
    child.metadata["runs"].append(2)
    assert (child.metadata["runs"], dune.metadata["runs"]) == ([1, 2], [1])
    assert "runs, limits" in repr(child)


def test_concat_keeps_values_that_disagree(dune):
    first, last = dune[:5], dune[5:]
    first.metadata.update(run=1, lab="x")
    last.metadata.update(run=2, lab="x", note="late")
    with pytest.warns(od.OrdinateWarning, match="disagree in 'run'"):
        joined = od.concat({"a": first, "b": last})
    assert joined.metadata == {"run": {"a": 1, "b": 2}, "lab": "x", "note": "late"}


def test_metadata_of_a_view_is_live(dune):
    part = od.OrdinationExperiment(dune.adata[:5])
    with pytest.warns(anndata.ImplicitModificationWarning):
        part.metadata["a"] = 1
    assert (part.metadata, dune.metadata) == ({"a": 1}, {})
    with pytest.raises(ValueError, match="is a dict"):
        dune.metadata = dune.samples


@pytest.mark.slow
def test_metadata_stays_off_the_page(dune, tmp_path):
    dune.metadata["zq_key"] = "zq_value"
    od.pca(dune)
    od.report(dune, path := tmp_path / "report.html")
    page = path.read_text(encoding="utf-8")
    assert "zq_key" not in page
    assert "zq_value" not in page


TABLE = pd.DataFrame([[9, 1], [7, 2], [1, 6]], ["s1", "s2", "s3"], ["a", "b"])
SAMPLES = pd.DataFrame(
    {
        "barcode": [2**60 + 1, 3, 4],
        "small": np.array([1, 2, 3], "uint8"),
        "treated": [True, False, True],
        "dose": pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True),
        "day": pd.to_datetime(["2020-01-01"] * 3),
        "weight": np.array([1, 2, 3], "float32"),
    },
    ["s3", "s1", "spare"],
)


@pytest.mark.parametrize(
    "make",
    [
        lambda **given: od.OrdinationExperiment(TABLE, **given),
        lambda **given: od.OrdinationExperiment(anndata.AnnData(TABLE), **given),
        lambda **given: od.Distances(od.distance(TABLE).to_frame(), **given),
    ],
)
def test_left_join_keeps_samples_and_types(make, caplog):
    found = make(samples=SAMPLES, join="left").samples
    assert "Kept 1 sample without metadata, with missing values: 's2'" in caplog.text
    assert list(found.index) == ["s1", "s2", "s3"]
    assert found.loc["s2"].isna().all()
    assert found.loc["s3", "barcode"] == 2**60 + 1
    nullable = {"barcode": "Int64", "small": "UInt8", "treated": "boolean"}
    assert found.dtypes.equals(SAMPLES.astype(nullable).dtypes)
    with pytest.raises(ValueError, match="join='left'"):
        make(samples=SAMPLES)
    with pytest.raises(ValueError, match="share no sample id"):
        make(samples=SAMPLES.loc[["spare"]], join="left")


def test_left_join_changes_nothing_where_all_have_rows():
    table = TABLE.drop("s2")
    joined = [od.OrdinationExperiment(table, SAMPLES, join=it).samples for it in ("left", "strict")]
    assert_frame_equal(*joined)


def test_left_join_keeps_the_tables_own_values_and_bare_features():
    table, samples = TABLE.assign(site=list("xyz")), pd.DataFrame({"site": ["x"]}, ["s1"])
    exp = od.OrdinationExperiment(table, samples, pd.DataFrame({"mass": [3]}, ["b"]), join="left")
    assert exp.samples.to_dict("list") == {"site": list("xyz")}
    assert exp.features["mass"].isna().tolist() == [True, False]


def test_left_join_of_files(tmp_path):
    table, square, samples = (tmp_path / f"{it}.csv" for it in ("table", "square", "samples"))
    TABLE.rename_axis("sample").to_csv(table)
    od.distance(TABLE).to_frame().to_csv(square)
    SAMPLES[["small", "dose"]].rename_axis("sample").to_csv(samples)
    for read, path in ((od.read, table), (od.read_distances, square)):
        found = read(path, samples=samples, join="left").samples
        assert found["small"].tolist() == [2, pd.NA, 1]
        with pytest.raises(ValueError, match="join='left' has no effect"):
            read(path, join="left")


@pytest.mark.slow
def test_the_command_reports_on_samples_without_metadata(dune, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dune.to_frame().rename_axis("sample").to_csv("table.csv")
    samples = dune.samples[["Use"]].assign(mown=[True, False] * 10, year=np.arange(20) % 7)
    samples[2:].rename_axis("sample").to_csv("samples.csv")
    arguments = "pca table.csv --samples samples.csv --join left --out out"
    result = CliRunner().invoke(main, arguments.split())
    assert result.exit_code == 0, result.output
    found = od.read(next(Path("out").glob("*.h5ad"))).samples
    assert found.isna().sum().to_dict() == {"Use": 2, "mown": 2, "year": 2}
