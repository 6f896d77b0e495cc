"""What ``od.transform`` fitted is repeated on new samples, and what shaped it is not tested."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ordinate as od
from ordinate.preprocessing.transforms import own_function


def study(n_samples=30, seed=0):
    rng = np.random.default_rng(seed)
    ids = [f"s{seed}_{it}" for it in range(n_samples)]
    values = rng.negative_binomial(4, 4 / (4 + np.geomspace(8, 900, 10)), (n_samples, 10)) + 1
    samples = {
        "batch": np.resize(["b1", "b2", "b3"], n_samples),
        "group": np.resize(["a", "b"], n_samples),
        "type": np.where(np.arange(n_samples) < 9, "QC", "study"),
        "age": rng.normal(size=n_samples),
    }
    table = pd.DataFrame(values, ids, [f"f{it}" for it in range(10)])
    return od.OrdinationExperiment(table, pd.DataFrame(samples, ids))


def clr(frame):
    return np.log(frame).sub(np.log(frame).mean(axis=1), axis=0)


def placed_by_hand(pca, fitted, new):
    return (new - fitted.mean()).to_numpy() @ pca.dataset["loadings"].to_numpy()


@pytest.fixture
def chained():
    """A PCA at the end of two assays, new raw samples, and their transformed values and scores."""
    exp, new = od.transform(study(), "clr"), study(7, seed=1)
    pca = od.pca(od.transform(exp, "standardize", assay="clr", name="z"), assay="z")
    logs = clr(exp.to_frame("X"))
    z = (clr(new.to_frame()) - logs.mean()) / logs.std()
    return pca, new, z, placed_by_hand(pca, exp.to_frame("z"), z)


def test_project_repeats_a_chain_from_wherever_the_new_samples_are(chained, tmp_path):
    pca, new, z, expected = chained
    pca.experiment.write(tmp_path / "a.h5ad")
    half_way = od.transform(new.copy(), "clr")
    del half_way.assays["X"]
    raw = new.to_frame()
    for fit in (pca, od.read(tmp_path / "a.h5ad").ordinations["pca"]):
        named = od.OrdinationExperiment({"z": z}), od.OrdinationExperiment({"counts": raw})
        for given in (new, new.adata, new[:, ::-1], raw, raw.T, raw.to_numpy(), half_way, *named):
            np.testing.assert_allclose(fit.project(given), expected, atol=1e-9)


def test_an_assay_that_was_fitted_apart_is_not_taken_for_the_fits(chained):
    pca, new, _, expected = chained
    od.transform(od.transform(new, "clr"), "standardize", assay="clr", name="z")
    np.testing.assert_allclose(pca.project(new), expected, atol=1e-9)
    del new.assays["X"], new.assays["clr"]
    with pytest.raises(ValueError, match="fitted to other samples. Pass the raw samples"):
        pca.project(new)


@pytest.mark.parametrize("method", [od.pca, od.pcoa])
@pytest.mark.parametrize("step", ["log2", "hellinger", "wisconsin", "median_of_ratios"])
def test_a_bare_table_may_be_raw_or_transformed(method, step):
    exp = od.transform(study(), step)
    fit = method(exp, 2, assay=step)
    for assay in ("X", step):
        np.testing.assert_allclose(
            fit.project(exp.to_frame(assay)[:5]), fit.scores()[:5], atol=1e-9
        )


def test_a_bare_table_that_could_be_either_is_refused():
    wine = od.transform(od.datasets.wine(), "pqn")
    pca = od.pca(wine, assay="pqn")
    with pytest.raises(ValueError, match="raw or already transformed"):
        pca.project(wine.to_frame("X"))
    np.testing.assert_allclose(pca.project(od.datasets.wine()), pca.scores(), atol=1e-8)


def test_the_fit_outlasts_features_that_are_left_out_or_renamed():
    exp, new = od.transform(study(), "clr"), study(7, seed=1)
    top = od.most_variable(exp, 4, assay="clr")
    pca, kept = od.pca(top, assay="clr"), top.features.index
    expected = placed_by_hand(pca, top.to_frame("clr"), clr(new.to_frame())[kept])
    np.testing.assert_allclose(pca.project(new), expected, atol=1e-9)
    names = {kept[0]: "renamed"}
    followed = top.rename(features=names).ordinations["pca"]
    np.testing.assert_allclose(followed.project(new.rename(features=names)), expected, atol=1e-9)
    with pytest.raises((ValueError, KeyError), match="saw them too"):
        pca.project(new[:, kept])


@pytest.mark.parametrize("fill", [1, "mean"])
def test_filling_is_the_same_for_an_assay_as_for_a_transform(fill):
    exp, new = od.transform(study(), "clr"), study(7, seed=1)[:, 1:]
    fits = od.pca(exp, assay="clr"), od.pca(exp, assay="X", transform="clr")
    np.testing.assert_allclose(*(it.project(new, fill=fill) for it in fits), atol=1e-9)


def test_a_fit_of_an_assay_that_was_replaced_does_not_use_the_new_one():
    exp = od.transform(study(), "log", pseudocount=1)
    pca = od.pca(exp, assay="log")
    od.transform(exp, "log", pseudocount=5, assay="X")
    with pytest.raises(ValueError, match="replaced or deleted"):
        pca.project(exp)


def test_counts_are_refused_against_logs_of_unknown_origin_and_logs_against_counts():
    raw = study().to_frame()
    pca = od.pca(np.log1p(raw))
    for counts in (raw, study()):
        with pytest.raises(ValueError, match="raw counts of up to"):
            pca.project(counts)
    pca = od.pca(od.transform(study(), "log1p"), assay="log1p")
    with pytest.raises(ValueError, match="hold no counts"):
        pca.project(od.OrdinationExperiment(np.log1p(raw)))


# A user's own function


def test_a_function_serves_as_a_transform():
    exp, new = study(), study(7, seed=1)
    expected = od.pca(exp, transform="sqrt").project(new)
    by_option = od.pca(exp, transform=(lambda rows, power: rows**power, {"power": 0.5}))
    od.transform(exp, np.sqrt)
    assert exp.assays.describe().loc["sqrt", "steps"] == "function sqrt"
    listed = od.pca(exp, assay="X", transform=["negate", lambda rows: np.sqrt(-rows)])
    for fit in (by_option, listed, od.pca(exp, assay="sqrt")):
        np.testing.assert_allclose(fit.project(new), expected, atol=1e-9)
    options = [{"assay": "X", "transform": it} for it in ("sqrt", np.sqrt, ["none", np.sqrt])]
    tests = [od.permanova(od.distance(exp, **it), "group") for it in options]
    assert len({round(it["F"].iloc[0], 9) for it in tests}) == 1


def test_a_function_of_all_the_samples_is_not_repeated_on_others():
    exp = study()
    pca = od.pca(exp, transform=stats.zscore)
    assert np.isfinite(od.permanova(pca, "group")["F"]).all()
    with pytest.raises(ValueError, match="differently by itself"):
        pca.project(study(7, seed=1))


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda rows: rows[:, :2], "shape"), (lambda rows: rows * np.inf, "infinite")],
)
def test_a_function_that_fails_leaves_nothing(function, message):
    exp = study()
    with pytest.raises(ValueError, match=message):
        od.transform(exp, function, name="mine")
    assert list(exp.assays) == ["X"]
    assert not exp.adata.varm


def test_a_file_holds_no_function_and_says_so(tmp_path, monkeypatch):
    exp = od.transform(study(), lambda rows: rows**0.4321, name="mine")
    od.pca(exp, assay="mine", name="of_assay")
    od.pca(exp, assay="X", transform=np.cbrt, name="direct")
    exp.write(tmp_path / "a.h5ad")
    assert b"0.4321" not in (tmp_path / "a.h5ad").read_bytes()
    monkeypatch.setattr(own_function, "_GIVEN", {})  # as in another process
    saved = od.read(tmp_path / "a.h5ad")
    for name in saved.ordinations:
        with pytest.raises(ValueError, match="cannot be repeated after reopening"):
            saved.ordinations[name].project(study(7, seed=1))
    fit = saved.ordinations["of_assay"]
    np.testing.assert_allclose(fit.project(saved), fit.scores(), atol=1e-9)


@pytest.mark.slow
def test_a_report_names_a_function_without_calling_it(tmp_path):
    exp = od.most_variable(study(), 8, transform=np.cbrt)
    od.pca(od.transform(exp, np.sqrt), assay="sqrt", name="of_assay")
    od.pcoa(exp, assay="X", transform=np.cbrt)
    test = od.permanova(exp, "group", assay="X", transform=np.cbrt)
    od.report(exp, tmp_path / "a.html", tests=[test])
    assert "function cbrt" in (tmp_path / "a.html").read_text()


# Transforms that read the metadata


def fit_batches(table, batch, keep=None, qc=None):
    rows = pd.DataFrame(table, batch.index)
    means = (rows if qc is None else rows[qc]).groupby(batch).mean()
    return {"batches": means.index, "means": means.to_numpy()}


@pytest.fixture(autouse=True)
def centring():
    record = od.extend.Transform(
        name="centre_batches",
        title="batch-centring",
        fit=fit_batches,
        apply=lambda rows, batch, batches, means: rows - means[batches.get_indexer(batch)],
        columns=("batch", "keep"),
        queries=("qc",),
        not_shaping=("qc",),
    )
    od.extend.register(record)
    yield
    od.extend.unregister(record)


OPTIONS = {"batch": "batch", "keep": "group", "qc": "type == 'QC'"}
STEP = ("centre_batches", OPTIONS)


def corrected():
    return od.transform(study(), "centre_batches", name="fixed", **OPTIONS).use("fixed")


@pytest.mark.slow
def test_a_transform_reads_the_metadata_of_fitted_and_new_samples(tmp_path):
    exp, new = corrected(), study(7, seed=1)
    means = exp.to_frame("X")[:9].groupby(exp.samples["batch"]).mean()

    def by_hand(it):
        return it.to_frame("X") - means.loc[it.samples["batch"]].to_numpy()

    np.testing.assert_allclose(exp.to_frame(), by_hand(exp))
    od.pca(exp, name="of_assay")
    od.pca(exp, assay="X", transform=STEP, name="direct")
    exp[:, ::-1].write(tmp_path / "a.zarr")
    new.samples = new.samples[["batch"]]  # only fit= reads the others
    for name, fit in exp.ordinations.items():
        expected = placed_by_hand(fit, by_hand(exp), by_hand(new))
        for each in (fit, od.read(tmp_path / "a.zarr").ordinations[name]):
            np.testing.assert_allclose(each.project(new), expected, atol=1e-8)
        with pytest.raises(ValueError, match="reads 'batch'"):
            fit.project(new.to_frame())


def test_bad_metadata_is_refused():
    exp = study()
    exp.samples.loc["s0_3", "batch"] = None
    for options, message in (
        ({"batch": "batch"}, "missing for 's0_3'"),
        ({"batch": "run"}, "reads 'run'"),
        ({"batch": exp.samples["group"]}, "names a sample column"),
        ({"batch": "group", "qc": "type == 'qc'"}, "has no 'qc'"),
    ):
        with pytest.raises(ValueError, match=message):
            od.transform(exp, "centre_batches", **options)


def test_a_fit_refuses_to_go_back_to_edited_metadata():
    exp = study()
    pca = od.pca(exp, transform=STEP)
    exp.samples["batch"] = exp.samples["batch"].to_numpy()[::-1]
    with pytest.raises(ValueError, match="'batch' changed"):
        od.permanova(pca, "age")


def test_what_shaped_an_assay_is_passed_on(tmp_path):
    exp = od.transform(corrected(), "range", name="later")
    exp.write(tmp_path / "a.h5ad")
    edited = exp.copy()
    edited.assays["later"][:] **= 2
    for each in (
        exp[3:],
        edited,
        od.concat([exp[:5], exp[5:]]),
        od.read(tmp_path / "a.h5ad"),
        od.merge_samples(exp, "group", assay="later", how="mean"),
    ):
        assert each.assays.describe().loc["later", "shaped_by"] == ["batch", "group"]
    chosen = od.most_variable(study(), 4, transform=STEP)
    assert chosen.assays.describe().loc["X", "shaped_by"] == ["batch", "group"]


def test_a_column_is_not_tested_on_what_it_shaped():
    exp = corrected()
    exp.distances["kept"] = distances = od.distance(exp, "euclidean")
    pca, given = od.pca(exp), od.pcoa(distances)
    for data, options in (
        (exp, {"distance": "euclidean"}),
        (exp[2:], {"distance": "kept"}),
        (study(), {"distance": "euclidean", "transform": STEP}),
        (distances, {}),
        (pca, {}),
        (given, {}),
    ):
        for test in (od.permanova, od.anosim, od.dispersion, od.pairwise_permanova):
            with pytest.raises(ValueError, match="'group' helped to make.*from before"):
                test(data, "group", **options)
        assert od.permanova(data, "type + age", blocks="batch", permutations=9, **options)["p"].size
    for fit in (od.rda(exp, "age + group"), od.dbrda(distances, "age + group")):
        with pytest.raises(ValueError, match="circular"):
            od.anova(fit)
    assert od.anova(od.rda(exp, "age", condition="batch"), permutations=9)["p"].notna().all()
    with pytest.raises(ValueError, match="circular"):
        od.partition(exp, {"a": "age", "b": "group"})
    for fit in (pca, given):
        p = od.project_covariates(fit, ["group", "age"], permutations=9).table["p"]
        assert p.isna().to_dict() == {"group": True, "age": False}
    assert od.permanova(exp, "batch + group", assay="X", permutations=9)["p"].notna().all()


@pytest.mark.slow
def test_a_shaped_assay_can_be_reported(tmp_path):
    exp = corrected()
    od.pcoa(exp, distance="euclidean")
    od.rda(exp, "group")
    od.report(exp, tmp_path / "a.html", color="group")
    assert "batch-centring" in (tmp_path / "a.html").read_text()
