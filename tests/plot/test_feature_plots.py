import drawing
import numpy as np
import pytest

import ordinate as od


def places(ax, names):
    return np.array([drawing.labels(ax)[name].xy for name in names])


@pytest.mark.parametrize("scaling", ["samples", "features", "symmetric"])
def test_biplot_stretches_all_arrows_by_the_factor_that_it_states(iris, scaling):
    ax = od.plot.biplot(iris, scaling=scaling, color="species")
    scores = iris.feature_scores(scaling).iloc[:, :2]
    factor = drawing.assert_stretched(places(ax, scores.index), scores)
    assert f"Feature scores ×{factor:.2g}" in drawing.words(ax)
    assert ("not correlations" in drawing.words(ax)) == (scaling == "samples")


def test_biplot_of_correlations(iris):
    ax = od.plot.biplot(iris, arrows="correlations")
    drawing.assert_stretched(places(ax, iris.features.index), iris.correlations().iloc[:, :2])


def test_the_top_features_explain_most_of_the_plane(dune):
    ax = od.plot.biplot(pca := od.pca(dune))
    explained = pca.reconstruct(2).var().nlargest(10)
    assert list(drawing.labels(ax)) == explained.index.tolist()
    assert "Top 10 of 30 features" in drawing.words(ax)
    assert len(drawing.labels(od.plot.biplot(pca, top=3))) == 3
    assert not drawing.labels(od.plot.biplot(pca, top=0))


@pytest.mark.parametrize("method", [od.ca, od.pcoa])
def test_averages_are_points_at_their_own_scores(dune, method):
    ax = od.plot.biplot(ordination := method(dune))
    assert not drawing.arrows(ax)
    np.testing.assert_allclose(
        places(ax, dune.features.index), ordination.feature_scores().iloc[:, :2]
    )


def test_rare_or_absent_features_are_not_the_top_averages(table):
    table = table.assign(rare=[0, 0, 0, 0, 0.01, 0], absent=0)
    assert set(drawing.labels(od.plot.features(od.pcoa(table), top=4))) == set("abcd")
    assert "absent" not in drawing.labels(
        od.plot.features(od.pcoa(table), features=["a", "absent"])
    )


def test_constrained_biplot(dune):
    ax = od.plot.biplot(rda := od.rda(dune, "Management + A1"), top=0, scaling="features")
    assert list(drawing.labels(ax)) == ["A1", "BF", "HF", "NM", "SF"]
    drawing.assert_stretched(
        places(ax, ["A1"]), rda.constraint_arrows("features").loc[["A1"]].iloc[:, :2]
    )
    np.testing.assert_allclose(
        places(ax, ["BF"])[0], rda.constraint_centroids("features").iloc[0, :2]
    )


def test_a_single_constraint_goes_against_the_first_residual_axis(exp):
    exp.samples["depth [m]"] = exp.samples["g"]
    ax = od.plot.biplot(od.rda(exp, "x"))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("RDA1 (47.0%)", "PC1 (43.2%, residual)")
    assert {"A", "B"} < set(drawing.labels(od.plot.biplot(od.rda(exp, ["depth [m]"]))))


def test_circle_draws_correlations(dune):
    ax = od.plot.circle(pca := od.pca(dune), axes=(2, 3), features=["Poatriv"])
    expected = pca.scores()[["PC2", "PC3"]].corrwith(dune.to_frame()["Poatriv"])
    np.testing.assert_allclose(drawing.arrows(ax)[0], [expected])
    assert len(drawing.dots(ax)[0].get_offsets()) == 29


@pytest.mark.parametrize("plot", ["features", "biplot", "circle", "loadings"])
def test_feature_labels(exp, plot):
    exp.features["symbol"] = ["Fgf4", None, "Sox2", "Sox2"]
    draw, pca = getattr(od.plot, plot), od.pca(exp)
    text = drawing.words(draw(pca, feature_labels="symbol")).split()
    assert [text.count(name) for name in ("Fgf4", "a", "b", "Sox2")] == [1, 0, 1, 2]
    text = drawing.words(draw(pca, feature_labels="symbol", features=["Sox2"])).split()
    assert [text.count(name) for name in ("Fgf4", "Sox2")] == [0, 2]


def test_loadings_are_sorted_bars(iris):
    ax, expected = (
        od.plot.loadings(iris, axes=2),
        iris.loadings()["PC2"].sort_values(ascending=False),
    )
    np.testing.assert_allclose(ax.containers[0].datavalues, expected)
    assert [text.get_text() for text in ax.get_yticklabels()] == expected.index.tolist()
    assert drawing.legend(od.plot.loadings(iris, axes=(1, 4))) == ["PC1 (73.0%)", "PC4 (0.5%)"]


def test_loadings_leave_out_the_zeros_of_a_sparse_axis(dune):
    assert len(od.plot.loadings(od.sparse_pca(dune, nonzero=4)).containers[0]) == 4


def test_top_and_features_exclude_each_other(iris):
    with pytest.raises(ValueError, match="either top= or features="):
        od.plot.circle(iris, top=2, features=["Sepal.Width"])
