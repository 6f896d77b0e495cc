from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import spatial

import ordinate as od


@pytest.fixture
def dune():
    return od.datasets.dune()


@pytest.fixture
def soil(dune):
    return od.distance(dune.samples[["A1"]], "euclidean")


def test_mantel_takes_every_kind_of_distances(dune, soil):
    from skbio import DistanceMatrix

    expected = np.corrcoef(od.distance(dune).condensed, soil.condensed)[0, 1]
    square = soil.to_frame()
    mixed = square.iloc[::-1, np.roll(np.arange(20), 3)]
    for a in (dune, dune.adata, od.distance(dune), od.pcoa(dune)):
        for b in (soil, mixed, square.to_numpy(), DistanceMatrix(square, square.index)):
            assert od.mantel(a, b, permutations=0).statistic == pytest.approx(expected, 1e-12)


def test_mantel_measures_only_tables(dune, soil):
    result = od.mantel(dune, soil, distance="euclidean", transform="hellinger")
    assert result.statistic == pytest.approx(
        od.mantel(od.distance(dune, "hellinger"), soil).statistic
    )
    assert "euclidean distances, assay X, transform hellinger" in repr(result)
    with pytest.raises(ValueError, match="transform="):
        od.mantel(od.distance(dune), soil, transform="sqrt")


def test_mantel_does_not_guess_how_to_measure_a_bare_table(dune, soil):
    for sides in ((dune, dune.samples[["A1"]]), (dune.samples[["A1"]].to_numpy(), dune)):
        with pytest.raises(ValueError, match="say how to measure it.*'euclidean'"):
            od.mantel(*sides)
    named = od.mantel(dune.to_frame(), soil, distance="bray")
    assert named.statistic == od.mantel(dune, soil).statistic


def test_mantel_refusals(dune, soil):
    equal = pd.DataFrame(1 - np.eye(20), soil.ids, soil.ids)
    with pytest.raises(ValueError, match="All distances of b are equal"):
        od.mantel(dune, equal)
    with pytest.raises(ValueError, match="partial= explains all of b"):
        od.mantel(dune, soil, partial=soil)
    with pytest.raises(ValueError, match="symmetric"):
        od.mantel(dune, equal + np.triu(equal))
    with pytest.raises(ValueError, match="method="):
        od.mantel(dune, soil, method="kendall")


@pytest.mark.parametrize("test", [od.mantel, od.procrustes])
class TestBoth:
    def test_samples_are_matched_by_id(self, test, dune):
        a, b = od.pca(dune), od.pca(dune[::-1])
        assert test(a, b).statistic == pytest.approx(1)
        assert test(a, b).p == 0.001

    def test_other_samples_need_an_inner_join(self, test, dune):
        a, b = od.pca(dune), od.pca(dune[2:])
        for sides in ((a, b), (b, a)):
            with pytest.raises(ValueError, match="'1', '2'.*join='inner'"):
                test(*sides)
        assert "18 in common (a has 20)" in repr(test(a, b, join="inner"))
        with pytest.raises(ValueError, match="at least 3 samples in common"):
            test(od.pca(dune[:4]), b, join="inner")

    def test_an_array_is_matched_by_position(self, test, dune):
        test = partial(test, distance="bray") if test is od.mantel else test
        pca, values = od.pca(dune), dune.to_frame().iloc[:, 1:] + 1
        assert test(values.to_numpy(), pca).statistic == test(values, pca).statistic
        with pytest.raises(ValueError, match="by position"):
            test(pca, values.to_numpy()[1:])

    def test_units_follow_the_side_that_is_constant_within_them(self, test, dune):
        test = partial(test, distance="bray") if test is od.mantel else test
        rng = np.random.default_rng(0)
        dune.samples["plot"] = np.arange(20) // 2
        pca, by_plot = od.pca(dune), rng.random((10, 2))[dune.samples["plot"]]
        assert "whole units (plot)" in repr(test(pca, by_plot, units="plot"))
        assert "whole units (plot)" in repr(test(by_plot, pca, units="plot"))
        assert "within units (plot)" in repr(test(pca, rng.random((20, 2)), units="plot"))
        with pytest.raises(ValueError, match="units="):
            test(pca, by_plot, blocks="plot")

    def test_its_call_repeats_it(self, test, dune):
        result = test(
            od.pca(dune), od.pca(dune, scale=True, name="scaled"), permutations=50, seed=2
        )
        sides = (dune.ordinations[result.call.details[side]["ordination"]] for side in "ab")
        assert test(*sides, **result.call.arguments).table.equals(result.table)


def test_procrustes_undoes_a_similarity(dune):
    pca = od.pca(dune)
    scores = pca.scores().iloc[:, :2]
    fit = od.procrustes(pca, 7 + 3 * scores[::-1] @ np.array([[0.6, 0.8], [0.8, -0.6]]))
    for superimposed in (fit.target, fit.moved):
        pd.testing.assert_frame_equal(superimposed, scores)
    assert (fit.names, fit.ordinations) == (("pca", "b"), (pca,))
    assert od.procrustes(pca, pca).names == ("pca (a)", "pca (b)")
    assert fit.samples.columns.equals(dune.samples.columns)


def test_procrustes_on_more_axes(dune):
    a, b = od.pca(dune), od.pcoa(dune)
    expected = spatial.procrustes(a.scores().iloc[:, :4], b.scores().iloc[:, :4])[2]
    assert od.procrustes(a, b, n_axes=4).m2 == pytest.approx(expected)
    wider = od.procrustes(a, b.scores().iloc[:, :3])
    assert wider.target.columns.tolist() == ["PC1", "PC2", "axis3"]


def test_procrustes_refusals(dune):
    pca = od.pca(dune)
    with pytest.raises(ValueError, match="coincide"):
        od.procrustes(pca, np.ones((20, 2)))
    with pytest.raises(ValueError, match="missing or infinite for '1'"):
        od.procrustes(pca, pca.scores().shift(1))
    od.ca(dune)
    with pytest.raises(ValueError, match=r"b holds several.*exp.ordinations\["):
        od.procrustes(pca, dune)
