import numpy as np
import pandas as pd
import pytest
from support import real_file

import ordinate as od


@pytest.fixture
def dune():
    return od.datasets.dune()


def r2_by_least_squares(scores, values):
    design = np.column_stack([np.ones(len(scores)), scores])
    return 1 - np.linalg.lstsq(design, values)[1][0] / (len(values) * np.var(values))


def test_each_covariate_uses_its_own_samples(exp):
    exp.samples["y"] = [2, np.nan, 1, 5, 4, 7]
    pca = od.pca(exp)
    fit = od.project_covariates(pca, ["x", "y", "g"])
    assert fit.table.columns.tolist() == ["kind", "n", "r2", "p", "p_adjusted"]
    assert fit.table["kind"].tolist() == ["numeric", "numeric", "categorical"]
    assert fit.table["n"].tolist() == [6, 5, 6]
    of_y = r2_by_least_squares(pca.scores().drop("s2").iloc[:, :2], [2, 1, 5, 4, 7])
    assert fit.table["r2"].tolist() == pytest.approx([0.538511, of_y, 0.888415], abs=1e-6)
    assert fit.by_axis.loc["x"].abs().tolist() == pytest.approx([0.722194, 0.130183], abs=1e-6)
    assert fit.table.loc["g", "p"] == 0.1
    assert "smallest possible" in repr(fit)


def test_the_table_by_axis(dune):
    pca = od.pca(dune)
    fit, scores = od.project_covariates(pca, n_axes=4), pca.scores().iloc[:, :4]
    np.testing.assert_allclose(fit.by_axis.loc["A1"], scores.corrwith(dune.samples["A1"]))
    groups = scores.groupby(dune.samples["Use"], observed=True)
    np.testing.assert_allclose(
        fit.by_axis.loc["Use"], groups.transform("mean").var() / scores.var()
    )
    np.testing.assert_allclose(fit.centroids.loc["Use"], groups.mean())


@pytest.mark.parametrize("scaling", ["samples", "features", "symmetric"])
def test_any_axes_in_any_scaling(dune, scaling):
    dune.samples.loc["4", ["A1", "Use"]] = np.nan
    pca = od.pca(dune)
    placed = od.project_covariates(pca).on([4, "PC2"], scaling)
    scores, samples = pca.scores(scaling)[["PC4", "PC2"]].drop("4"), dune.samples.drop("4")
    slopes = np.linalg.lstsq(scores - scores.mean(), samples["A1"])[0]
    length = r2_by_least_squares(scores, samples["A1"]) ** 0.5
    np.testing.assert_allclose(placed.arrows.loc["A1"], slopes * length / np.linalg.norm(slopes))
    centroids = scores.groupby(samples["Use"], observed=True).mean()
    np.testing.assert_allclose(placed.centroids.loc["Use"], centroids)


def test_a_weight_is_like_that_many_copies(dune):
    weights = np.arange(20) % 3
    rows = np.repeat(np.arange(20), weights)
    copies = od.OrdinationExperiment(
        dune.to_frame().to_numpy()[rows], dune.samples.iloc[rows].reset_index(drop=True)
    )
    weighted = od.project_covariates(od.pca(dune, weights=weights))
    copied = od.project_covariates(od.pca(copies))
    for part in ("arrows", "centroids", "by_axis"):
        pd.testing.assert_frame_equal(getattr(weighted, part), getattr(copied, part))
    assert (weighted.table["n"] == np.count_nonzero(weights)).all()


@pytest.mark.parametrize(
    ("fit", "pointer"),
    [
        (lambda it: od.pca(it, weights=od.weighting.balanced(it, "Use")), "od.permanova"),
        (lambda it: od.rda(it, "Use"), "od.anova"),
        (lambda it: od.cca(it, "C(Use) + Moisture"), "od.anova"),
    ],
)
def test_a_covariate_that_shaped_the_fit_gets_no_p(dune, fit, pointer):
    fit = od.project_covariates(fit(dune), ["Use", "A1"])
    assert fit.table["r2"].notna().all()
    assert (
        fit.table["p"].isna().tolist() == fit.table["p_adjusted"].isna().tolist() == [True, False]
    )
    assert len(fit.centroids.loc["Use"]) == 3
    assert pointer in fit.untested["Use"]
    assert pointer in repr(fit)


@pytest.mark.parametrize("method", ["nmds", "pcoa", "ca"])
def test_other_methods_and_an_experiment_with_a_name(dune, method):
    od.pca(dune)
    ordination = getattr(od, method)(dune)
    fit = od.project_covariates(dune, "A1", name=method)
    root = ordination.weights.to_numpy() ** 0.5
    design = np.column_stack([np.ones(20), ordination.scores().iloc[:, :2]]) * root[:, None]
    left = (np.linalg.lstsq(it, root * dune.samples["A1"])[1][0] for it in (design, design[:, :1]))
    assert fit.table.loc["A1", "r2"] == pytest.approx(1 - next(left) / next(left))


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([f"tube {number}" for number in range(20)], "ids"),
        ("meadow", "constant"),
        (0.1, "constant"),
        (np.nan, "no values"),
        ([np.inf, *range(19)], "infinite for '1'"),
        ([1, 2, 3, *[np.nan] * 17], "only 3 values"),
        ([[number] for number in range(20)], "neither numbers nor names"),
    ],
)
def test_unusable_columns_are_named(dune, values, reason):
    pca = od.pca(dune)
    dune.samples["odd"] = values
    fit = od.project_covariates(pca)
    assert "odd" not in fit.table.index
    assert reason in fit.left_out["odd"]
    assert "Left out 'odd'" in repr(fit)
    with pytest.raises(ValueError, match=reason):
        od.project_covariates(pca, ["A1", "odd"])


def test_types_offsets_and_sizes_do_not_matter(dune):
    tenths, is_farmed = (10 * dune.samples["A1"]).round(), dune.samples["Management"] != "NM"
    alike = {
        "plain": tenths,
        "nullable": tenths.astype("Int64"),
        "far": tenths + 1e15,
        "tiny": tenths * 1e-200,
        "date": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(tenths, unit="D"),
        "boolean": is_farmed,
        "文字": is_farmed.map({True: "はい", False: "いいえ"}),
        "mixed": is_farmed.map({True: 1, False: "no"}),
    }
    table = od.project_covariates(od.pca(dune), pd.DataFrame(alike)[::-1]).table
    for _, rows in table.groupby("kind"):
        assert len(rows) >= 3
        np.testing.assert_allclose(rows[["r2", "p"]] / rows[["r2", "p"]].iloc[0], 1, rtol=1e-12)


def test_p_does_not_depend_on_the_other_covariates(dune):
    pca = od.pca(dune)
    together = od.project_covariates(pca).table["p"]
    assert all(od.project_covariates(pca, it).table.loc[it, "p"] == p for it, p in together.items())


def test_with_no_list_an_untestable_column_only_lacks_its_p(dune):
    dune.samples["is_farmed"] = dune.samples["Management"] != "NM"
    fit = od.project_covariates(od.pca(dune), blocks="Management")
    assert list(fit.untested) == ["Management", "is_farmed"]
    assert fit.table["p"].notna().sum() == 4


def test_t_cells_measured_repeatedly():
    real_file("ORDINATE_DATA", "Msig3transp.RData")
    pca = od.pca(od.datasets.tcell(), scale=True)
    table = od.project_covariates(pca, ["cell_type", "status"], units="subject").table
    assert [it.split(" (")[0] for it in table["scheme"]] == ["within units", "whole units"]
    assert table.loc["cell_type", "p"] == 0.001


def test_one_axis_and_subsets(dune):
    assert od.project_covariates(od.pca(dune, 1)).arrows.columns.tolist() == ["PC1"]
    fit = od.project_covariates(dune[:12])
    assert (fit.table["n"] == 12).all()
    assert "12 of 20 fitted samples" in repr(fit)


def test_samples_that_coincide_explain_nothing(table):
    copies = pd.concat([table.iloc[[0] * 4], table], ignore_index=True)
    samples = pd.DataFrame({"x": [1, 2, 3, 5, *[np.nan] * 6], "g": [*"aabb", *[None] * 6]})
    fit = od.project_covariates(od.pca(od.OrdinationExperiment(copies, samples)))
    assert not (fit.table[["r2"]] > 0).any(axis=None)
    assert fit.table["p"].isna().all()


def test_refusals(dune, table):
    pca = od.pca(dune, 3)
    with pytest.raises(KeyError, match="Did you mean 'Moisture'"):
        od.project_covariates(pca, ["moist"])
    with pytest.raises(ValueError, match="no axis 4"):
        od.project_covariates(pca, n_axes=4)
    with pytest.raises(ValueError, match="missing from covariates=: '1'"):
        od.project_covariates(pca, dune.samples[1:])
    with pytest.raises(ValueError, match="covariates= must be"):
        od.project_covariates(pca, np.arange(20.0))
    with pytest.raises(ValueError, match="no covariate"):
        od.project_covariates(od.pca(table))


@pytest.mark.parametrize(
    "fit",
    [
        lambda it: od.rda(it, "Use + A1"),
        lambda it: od.pca(it, weights=it.samples["Use"].cat.codes.to_numpy() + 1.0),
    ],
)
def test_a_copy_of_what_shaped_the_fit_gets_no_p(dune, fit):
    dune.samples["copy"] = dune.samples["Use"].astype(str)
    ordination = fit(dune)
    assert "circular" in od.project_covariates(ordination, ["copy"]).untested["copy"]
    assert not od.project_covariates(ordination, ["copy"], adjust=False).untested


def test_a_covariate_is_tested_on_what_the_constraints_leave(dune):
    rda = od.rda(dune, "Use")
    scores = rda.scores().iloc[:, :2]
    left = scores - scores.groupby(dune.samples["Use"], observed=True).transform("mean")
    expected = od.project_covariates(od.pca(od.OrdinationExperiment(left, dune.samples)), ["A1"])
    found, vegans = (od.project_covariates(rda, ["A1"], adjust=it).table for it in (True, False))
    assert found["p"].item() == expected.table["p"].item() != vegans["p"].item()
    assert found["r2"].item() == vegans["r2"].item()
