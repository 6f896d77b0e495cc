import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from support import assert_same_axes

import ordinate as od

CONSTRAINED = ["rda", "cca", "dbrda"]
each_method = pytest.mark.parametrize("method", CONSTRAINED)


@pytest.fixture
def dune():
    return od.datasets.dune()


def fit(method, exp, formula="Management + A1", **options):
    if method in ("ca", "pcoa"):
        return getattr(od, method)(exp)
    return getattr(od, method)(exp, formula, **options)


def test_rda_on_one_number(exp):
    rda = od.rda(exp, "x")
    assert rda.axes[:2] == ["RDA1", "PC1"]
    found = [*rda.eigenvalues[:2], rda.r2, rda.adjusted_r2]
    np.testing.assert_allclose(found, [15.722857, 14.448183, 0.470275, 0.337844], atol=1e-6)


@each_method
def test_an_aliased_term_is_named_and_changes_nothing(exp, method):
    exp.samples["twice"] = 2 * exp.samples["x"]
    with pytest.warns(od.OrdinateWarning, match="aliased: 'twice'"):
        both = fit(method, exp, "x + twice")
    alone = fit(method, exp, "x")
    assert both.aliased == ["twice"]
    assert "twice" not in both.constraint_arrows().index
    assert both.adjusted_r2 == pytest.approx(alone.adjusted_r2)
    np.testing.assert_allclose(both.project(exp), alone.scores(), atol=1e-12)


def test_metadata_is_matched_by_id(table, metadata):
    exp = od.OrdinationExperiment(table, metadata.iloc[[0, 3, 1, 4, 2, 5]])
    assert od.cca(exp, "x").eigenvalues["CCA1"] == pytest.approx(0.253778, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["ca", "pcoa", *CONSTRAINED])
@pytest.mark.parametrize("storage", [sparse.csr_array, sparse.csc_matrix, np.float32, np.int16])
def test_storage_and_order_of_rows_change_nothing(dune, method, storage):
    values = storage(dune.to_frame().to_numpy()[::-1])
    other = fit(method, od.OrdinationExperiment(values, dune.samples[::-1], dune.features))
    np.testing.assert_allclose(other.scores()[::-1], fit(method, dune).scores(), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["ca", "pcoa", *CONSTRAINED])
def test_saving(dune, tmp_path, method):
    suffix = ".zarr" if method == "dbrda" else ".h5ad"
    result = fit(method, dune, "A1", condition="Use")
    dune.write(tmp_path / f"dune{suffix}")
    again = od.read(tmp_path / f"dune{suffix}").ordinations[method]
    assert again == result
    np.testing.assert_allclose(again.project(dune), result.scores(), atol=1e-9)


@each_method
def test_covariates_that_shaped_the_fit_get_no_p(dune, method):
    covariates = od.project_covariates(
        fit(method, dune, "A1", condition="Use"), ["A1", "Use", "Manure"]
    )
    assert covariates.table["p"].isna().to_dict() == {"A1": True, "Use": True, "Manure": False}


@each_method
def test_flipping_turns_everything_on_that_axis(dune, method):
    result = fit(method, dune, condition="Use")
    flipped, signs = (
        result.flip(1, 5),
        np.where(np.isin(np.arange(len(result.axes)), [0, 4]), -1, 1),
    )
    for part in ("fitted_scores", "feature_scores", "constraint_arrows", "constraint_centroids"):
        np.testing.assert_array_equal(getattr(flipped, part)(), getattr(result, part)() * signs)
    np.testing.assert_allclose(flipped.project(dune), result.scores() * signs, atol=1e-9)


@each_method
def test_subsetting_slices_and_is_not_tested(dune, method):
    result, part = fit(method, dune), dune[:12].ordinations[method]
    pd.testing.assert_frame_equal(part.fitted_scores(), result.fitted_scores()[:12])
    assert part.r2 == result.r2
    with pytest.raises(ValueError, match="12 of 20 fitted samples"):
        od.anova(part)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("ca", {}),
        ("rda", {}),
        ("rda", {"scale": True, "condition": "Use"}),
        ("cca", {"condition": "Use"}),
    ],
)
def test_all_axes_give_the_table_back(dune, method, options):
    result = fit(method, dune, **options)
    np.testing.assert_allclose(result.reconstruct(), dune.to_frame(), atol=1e-10)
    for side in ("samples", "features"):
        np.testing.assert_allclose(result.contributions(side).sum(), 1)


def test_ca_keeps_chi_square_distances(dune):
    counts = dune.to_frame().to_numpy()
    profiles = counts / counts.sum(1, keepdims=True) / np.sqrt(counts.sum(0) / counts.sum())
    np.testing.assert_allclose(pdist(od.ca(dune).scores()), pdist(profiles))


def test_euclidean_dbrda_is_rda(dune):
    rda, dbrda = (
        fit(method, dune[:18], condition="Use", **options)
        for method, options in [("rda", {}), ("dbrda", {"distance": "euclidean"})]
    )
    np.testing.assert_allclose(dbrda.eigenvalues, 17 * rda.eigenvalues)
    assert_same_axes(dbrda.project(dune), rda.project(dune))
    for by in (None, "terms", "margin", "axis"):
        np.testing.assert_allclose(*(od.anova(it, by=by)[["F", "p"]] for it in (rda, dbrda)))


@each_method
def test_projection_without_the_constraints_gives_only_constrained_axes(dune, method):
    result = fit(method, dune)
    bare = result.project(dune.to_frame())
    np.testing.assert_allclose(bare.iloc[:, :4], result.scores().iloc[:, :4], atol=1e-9)
    assert bare.iloc[:, 4:].isna().all(axis=None)
    new = dune[:3]
    new.samples["Management"] = ["SF", "fallow", None]
    assert result.project(new).isna().any(axis=1).tolist() == [False, True, True]
    with pytest.raises(ValueError, match="partials out 'Use'"):
        fit(method, dune, condition="Use").project(dune.to_frame())


def test_a_feature_is_not_taken_for_the_constraint_of_its_name(table, metadata):
    rda = od.rda(od.OrdinationExperiment(table, metadata.rename(columns={"x": "a"})), "a")
    assert rda.project(table)["PC1"].isna().all()


def test_a_frame_may_carry_the_constraints(exp, table, metadata):
    rda = od.rda(exp, "g", condition="x")
    np.testing.assert_allclose(rda.project(table.join(metadata)), rda.scores(), atol=1e-12)


@each_method
def test_missing_values_are_named_or_dropped(dune, method):
    dune.samples.loc["3", "A1"] = np.nan
    with pytest.raises(ValueError, match="'A1' are missing for 1 sample: '3'.*missing='drop'"):
        fit(method, dune)
    options = {"distance": "gower"} if method == "dbrda" else {}
    fit(method, dune, missing="drop", **options)
    dropped, subset = (
        dune.ordinations[method],
        fit(method, dune[dune.samples["A1"].notna()], **options),
    )
    pd.testing.assert_frame_equal(dropped.scores(), subset.scores())
    pd.testing.assert_frame_equal(od.anova(dropped).table, od.anova(subset).table)


def test_ready_made_distances(dune):
    given = od.dbrda(od.distance(dune), "Management", correction="lingoes")
    measured = od.dbrda(dune, "Management", correction="lingoes")
    pd.testing.assert_frame_equal(given.scores(), measured.scores())
    pd.testing.assert_frame_equal(od.anova(given).table, od.anova(measured).table)
    np.testing.assert_allclose(given.project(od.distance(dune)), given.scores(), atol=1e-9)


@pytest.mark.parametrize("method", ["ca", "cca"])
def test_tables_without_profiles(table, metadata, method):
    def run(values):
        return fit(method, od.OrdinationExperiment(values, metadata), "x")

    with pytest.warns(od.OrdinateWarning, match="no sample has: 'e'"):
        result = run(table.assign(e=0))
    np.testing.assert_allclose(result.scores(), run(table).scores())
    with pytest.raises(ValueError, match="negative value"):
        run(table - 1)
    with pytest.raises(ValueError, match="all zero.*'s1'"):
        run(table.mul([0, 1, 1, 1, 1, 1], axis=0))
    for alike in (
        table[["a"]] + 1,
        pd.DataFrame(np.outer(range(1, 7), [0.1, 0.7, 3]), table.index),
    ):
        with pytest.raises(ValueError, match="nothing to ordinate"):
            run(alike)


@each_method
def test_models_that_cannot_constrain(exp, method):
    exp.samples = exp.samples.assign(same="a", tenth=0.1, id=list("uvwxyz"))
    for formula, condition in [("same + tenth", None), ("g", "g"), ("x", "id")]:
        with pytest.raises(ValueError, match="constrains nothing"):
            fit(method, exp, formula, condition=condition)
    with pytest.raises(ValueError, match="constrains nothing"):
        fit(method, exp[:1, :2], "x")
    with pytest.warns(od.OrdinateWarning, match="fits all 6 samples exactly"):
        saturated = fit(method, exp, "id")
    assert saturated.r2 == pytest.approx(1)
    assert np.isnan(saturated.adjusted_r2)
    assert saturated.dataset["constrained"].all()
    with pytest.raises(ValueError, match="fewer terms"):
        od.anova(saturated)


@each_method
def test_a_constant_table_is_refused(table, metadata, method):
    with pytest.raises(ValueError, match="nothing to ordinate"):
        fit(method, od.OrdinationExperiment(table * 0 + 0.1, metadata), "x")


@pytest.mark.parametrize("method", ["rda", "dbrda"])
def test_constraints_that_explain_nothing_have_no_axis(method):
    samples = pd.DataFrame({"g": list("aabb"), "h": list("abab")})
    exp = od.OrdinationExperiment(np.array([[0.1, 0.7], [0.3, 0.2]] * 2), samples)
    result = fit(method, exp, "g")
    assert not result.dataset["constrained"].any()
    assert od.anova(result)["p"].item() == 1
    with pytest.raises(ValueError, match="nothing to ordinate"):
        fit(method, exp, "g", condition="h")


def test_one_feature_is_a_regression(exp):
    rda = od.rda(exp[:, ["a"]], "g + x")
    design = np.column_stack([np.ones(6), exp.samples["g"] == "B", exp.samples["x"]])
    a = exp.to_frame()["a"]
    assert rda.axes == ["RDA1", "PC1"]
    assert rda.r2 == pytest.approx(1 - np.linalg.lstsq(design, a)[1][0] / (5 * a.var()))


@pytest.mark.parametrize(("unit", "origin"), [(1e-8, 0), (1e8, 0), (1, 1e6)])
def test_units_and_origins_change_nothing(dune, unit, origin):
    samples = dune.samples.assign(A1=dune.samples["A1"] * unit + origin)
    moved = fit("rda", od.OrdinationExperiment(dune.to_frame() * unit + origin, samples))
    np.testing.assert_allclose(moved.explained, fit("rda", dune).explained, rtol=1e-8)


def test_a_constant_feature_is_named_when_scaling(table, metadata):
    with pytest.warns(od.OrdinateWarning, match="constant feature.*'e'"):
        rda = od.rda(od.OrdinationExperiment(table.assign(e=0.1), metadata), "x", scale=True)
    assert rda.eigenvalues.sum() == pytest.approx(4)


def test_fewer_residual_axes(dune):
    assert od.rda(dune, "A1", n_residual_axes=2).axes == ["RDA1", "PC1", "PC2"]


def test_the_default_adjusted_r2_of_cca_is_near_its_limit():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(size=(300, 1)) * rng.lognormal(size=(300, 15))) + 1
    exp = od.OrdinationExperiment(counts, pd.DataFrame({"x": rng.normal(size=300)}))
    limit = od.cca(exp, "x", permutations=5000).adjusted_r2
    assert od.cca(exp, "x").adjusted_r2 == pytest.approx(limit, abs=3 * 2e-4)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["ca", "rda", "cca"])
def test_a_sparse_table_is_never_made_dense(method):
    shape, rng = (30_000, 600), np.random.default_rng(0)
    values = sparse.random_array(shape, density=0.02, format="csr", rng=rng)
    values += sparse.coo_array(
        (np.ones(shape[0]), (np.arange(shape[0]), rng.integers(600, size=shape[0])))
    )
    exp = od.OrdinationExperiment(values, pd.DataFrame({"x": rng.normal(size=shape[0])}))

    def run():
        if method == "ca":
            return od.ca(exp, 2)
        return od.anova(getattr(od, method)(exp, "x", n_residual_axes=2), permutations=9)

    run()  # compiles the kernels
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * shape[0] * shape[1] / 3
