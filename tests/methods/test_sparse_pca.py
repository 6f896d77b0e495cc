import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import assert_same_axes, reference

import ordinate as od
from ordinate.numerics.linalg import sparse_pca


@pytest.fixture
def wine():
    return od.datasets.wine()


@pytest.mark.parametrize("case", reference("sparse_pca")["fits"], ids=lambda case: case["dataset"])
def test_agrees_with_pma(case):
    expected = np.array(case["loadings"])
    exp = getattr(od.datasets, case["dataset"])()
    found = od.sparse_pca(exp, expected.shape[1], l1=case["l1"], scale=case["scale"])
    assert_same_axes(found.loadings(), expected, rtol=1e-7)
    np.testing.assert_array_equal(found.loadings() != 0, expected != 0)
    np.testing.assert_allclose(found.explained.cumsum(), case["cumulative"], rtol=1e-7)
    np.testing.assert_allclose(found.loadings().abs().sum(), case["l1"], rtol=1e-12)


@pytest.mark.parametrize("option", [{"nonzero": 13}, {"nonzero": 99}, {"l1": 13**0.5}])
def test_without_a_binding_limit_it_is_pca(wine, option):
    found, pca = od.sparse_pca(wine, 3, scale=True, **option), od.pca(wine, 3, scale=True)
    pd.testing.assert_frame_equal(found.scores(), pca.scores(), atol=1e-8)
    pd.testing.assert_series_equal(found.explained, pca.explained)


def test_a_count_gives_the_axes_of_the_bound_that_it_reaches(wine):
    by_count = od.sparse_pca(wine, 3, nonzero=[5, 3, 1], scale=True).loadings()
    assert (by_count != 0).sum().tolist() == [5, 3, 1]
    by_bound = od.sparse_pca(wine, 3, l1=by_count.abs().sum().tolist(), scale=True).loadings()
    np.testing.assert_allclose(by_bound, by_count, atol=1e-7)


def test_finds_planted_features():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 300))
    values[:, :8] += 3 * rng.normal(size=(60, 1))
    values[:, 8:14] += 2 * rng.normal(size=(60, 1))
    loadings = od.sparse_pca(values, nonzero=[8, 6]).loadings().to_numpy()
    assert np.flatnonzero(loadings[:, 0]).tolist() == list(range(8))
    assert np.flatnonzero(loadings[:, 1]).tolist() == list(range(8, 14))


def test_scores_correlations_projection_and_reconstruction(wine):
    found, table = od.sparse_pca(wine, 3, nonzero=7, scale=True), wine.to_frame()
    scaled = (table - table.mean()) / table.std()
    np.testing.assert_allclose(found.scores(), scaled @ found.loadings(), atol=1e-12)
    np.testing.assert_allclose(found.correlations()["PC2"], table.corrwith(found.scores()["PC2"]))
    np.testing.assert_allclose(found.project(table.iloc[:5, ::-1]), found.scores()[:5])
    left = ((table - found.reconstruct(3)) / table.std()).var().sum() / 13
    assert left == pytest.approx(1 - found.explained.sum())
    assert (found.explained.cumsum() < od.pca(wine, 3, scale=True).explained.cumsum()).all()


def test_storage_order_and_units_change_nothing():
    table = od.datasets.dune().to_frame().to_numpy()
    expected = od.sparse_pca(table, nonzero=6).loadings()
    for other in (sparse.csc_array(table), table[::-1], table * 1e-8, table.astype("f4") + 1e4):
        np.testing.assert_allclose(od.sparse_pca(other, nonzero=6).loadings(), expected, atol=1e-8)


def test_is_stored_and_read_back(wine, tmp_path):
    found = od.sparse_pca(wine, transform="log1p", features=9)
    assert found.params["l1"] == 1.5
    wine.write(tmp_path / "wine.h5ad")
    assert od.read(tmp_path / "wine.h5ad").ordinations["sparse_pca"] == found


@pytest.mark.parametrize("option", [{"nonzero": 1}, {"l1": 1}, {"l1": 1.2}])
def test_among_identical_features_the_first_is_taken(table, option):
    with pytest.warns(od.OrdinateWarning, match="'copy' tied"):
        found = od.sparse_pca(table.assign(copy=table["a"]), 1, **option)
    assert found.loadings()["PC1"].tolist() == [1, 0, 0, 0, 0]


def test_axes_stop_at_the_rank(table):
    assert od.sparse_pca(table[:2], 3, nonzero=2).axes == ["PC1"]
    assert od.sparse_pca(table[["a"]]).explained.tolist() == pytest.approx([1])


def test_a_constant_feature_is_named_and_takes_no_part(table):
    with pytest.warns(od.OrdinateWarning, match="'flat'"):
        found = od.sparse_pca(table.assign(flat=0.1), nonzero=5, scale=True)
    assert not found.loadings().loc["flat"].any()
    assert found.correlations().loc["flat"].isna().all()


def test_says_when_it_did_not_settle(wine, monkeypatch):
    monkeypatch.setattr(sparse_pca, "_MOST_ROUNDS", 2)
    with pytest.warns(od.OrdinateWarning, match="'PC1', 'PC2' did not settle"):
        od.sparse_pca(wine, nonzero=4, scale=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nonzero": 2, "l1": 1.5}, "one of them"),
        ({"nonzero": 0}, "at least 1"),
        ({"nonzero": 1.5}, "whole number"),
        ({"nonzero": [1, 2, 3]}, "3 values for 2 axes"),
        ({"l1": 0.5}, "at least 1"),
        ({"l1": np.nan}, "at least 1"),
        ({"l1": "2"}, "at least 1"),
        ({"n_axes": 0}, "n_axes"),
    ],
)
def test_bad_options(table, options, message):
    with pytest.raises(ValueError, match=message):
        od.sparse_pca(table, **options)


def test_tables_without_variation_are_refused(table):
    for flat in (table[:1], table * 0 + 0.1):
        with pytest.raises(ValueError, match="do not differ"):
            od.sparse_pca(flat)
