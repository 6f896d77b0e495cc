"""What od.pca promises, on the inputs that trip other tools up."""

import subprocess
import sys
import tracemalloc

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse

import ordinate as od

EIGENVALUES = [30.002073, 2.825430, 0.537574, 0.068256]


def assert_eigenvalues(pca, expected):
    np.testing.assert_allclose(pca.eigenvalues[: len(expected)], expected, atol=5e-7)


def test_storage_and_order_change_neither_eigenvalues_nor_signs(table, metadata):
    expected = od.pca(table).loadings()
    turned = od.OrdinationExperiment(table.T, metadata)
    for data in (sparse.csr_matrix(table), table[::-1], turned, table.to_numpy("u1")):
        pca = od.pca(data)
        assert_eigenvalues(pca, EIGENVALUES)
        np.testing.assert_allclose(pca.loadings(), expected, atol=1e-12)


def test_distances_are_not_a_table(table):
    with pytest.raises(ValueError, match="distances"):
        od.pca(od.distance(table).to_frame())


@pytest.mark.parametrize("n_axes", [None, 2])
def test_float32_with_a_large_mean(table, n_axes):
    values = (np.tile(table, (10, 1)) + 10000).astype(np.float32)
    pca = od.pca(values, n_axes)
    assert pca.explained["PC1"] == pytest.approx(0.897370, abs=5e-7)
    assert pca.scores().to_numpy().dtype == np.float64


def test_a_constant_feature_is_named_and_plays_no_part(table):
    with pytest.warns(od.OrdinateWarning, match="'e'"):
        pca = od.pca(table.assign(e=0.1), scale=True)
    assert_eigenvalues(pca, [2.954542, 0.857351, 0.182362, 0.005745])
    assert not pca.loadings().loc["e"].any()
    assert pca.correlations().loc["e"].isna().all()
    np.testing.assert_allclose(pca.reconstruct(), table.assign(e=0.1), atol=1e-12)
    np.testing.assert_allclose(pca.project(table.assign(e=7)), pca.scores(), atol=1e-12)


def test_a_weight_of_two_is_a_repeat(table):
    weights = pd.Series([1, 1, 1, 1, 1, 2], table.index[::-1])
    assert_eigenvalues(od.pca(table, weights=weights, ddof=0), [25.949945, 2.082998])


def test_feature_weights(table):
    assert_eigenvalues(od.pca(table, feature_weights=[4, 1, 1, 1], ddof=0), [63.678426])
    expected = od.pca(table[["a", "c"]], feature_weights=[4, 2]).eigenvalues
    for weights in ([4, 1, 2, 1], [4, 2], pd.Series({"c": 2, "a": 4})):
        assert_eigenvalues(od.pca(table, features=["a", "c"], feature_weights=weights), expected)


@pytest.mark.parametrize("options", [{}, {"scale": True, "condition": "x"}])
def test_a_sample_of_weight_zero_is_placed_without_shaping_the_map(exp, table, metadata, options):
    table.loc["s7"], metadata.loc["s7"] = [50, 0, 3, 1], ["A", 9]
    more = od.OrdinationExperiment(table, metadata)
    pca, without = od.pca(more, weights=[1] * 6 + [0], **options), od.pca(exp[:6], **options)
    assert_eigenvalues(pca, without.eigenvalues)
    np.testing.assert_allclose(pca.scores(), without.project(more), atol=1e-10)


def test_balanced_weights_make_group_sizes_irrelevant(exp, table, metadata):
    rows, ids = [0, 1, 2] * 3 + [3, 4, 5], list("ABCDEFGHIJKL")
    uneven = od.OrdinationExperiment(
        table.iloc[rows].set_axis(ids), metadata.iloc[rows].set_axis(ids)
    )
    pca = od.pca(uneven, weights=od.weighting.balanced(uneven, "g"), ddof=0)
    assert_eigenvalues(pca, od.pca(exp, ddof=0).eigenvalues)
    assert pca.dataset.attrs["shaped_by"] == ["g"]


def test_the_transform_comes_before_the_mask(table):
    pca = od.pca(table, transform="hellinger", features=["a", "b"])
    assert_eigenvalues(pca, [0.196940])
    assert_frame_equal(pca.project(table[list("dcba")]), pca.scores())


def test_a_second_assay_must_be_chosen(exp):
    od.transform(exp, "log1p")
    with pytest.raises(ValueError, match="'X', 'log1p'"):
        od.pca(exp)


def test_tied_loadings_keep_their_signs(table):
    for seed in range(10):
        loadings = od.pca(
            table[["a", "b"]].sample(frac=1, random_state=seed), scale=True
        ).loadings()
        assert np.sign(loadings).to_numpy().tolist() == [[1, 1], [-1, 1]]


def test_subsetting_slices_the_scores(exp):
    scores = od.pca(exp).scores()
    kept = exp[["s1", "s2", "s3"]].ordinations["pca"]
    assert_frame_equal(kept.scores(), scores[:3])
    assert "3 of 6 fitted samples" in repr(kept)


def test_a_result_records_which_axes_are_reversed(table, tmp_path):
    pca = od.pca(table)
    flipped = pca.flip(3, "PC1").flip(2).flip("PC3")
    assert pca.flipped_axes == []
    assert flipped.flipped_axes == ["PC1", "PC2"]
    assert flipped != pca
    assert flipped.flip(1, 2) == pca
    pca.experiment.ordinations["pca"] = flipped
    pca.experiment.write(tmp_path / "flipped.h5ad")
    reopened = od.read(tmp_path / "flipped.h5ad")
    assert reopened.ordinations["pca"].flipped_axes == ["PC1", "PC2"]
    assert reopened[:3].ordinations["pca"].flipped_axes == ["PC1", "PC2"]
    assert reopened.ordinations["pca"].flip(2, 1) == pca


def test_a_feature_does_not_stand_in_for_a_condition_of_its_name(table, metadata):
    pca = od.pca(od.OrdinationExperiment(table, metadata.assign(a=metadata["x"])), condition="a")
    with pytest.raises(ValueError, match="partials out 'a'"):
        pca.project(table)


def test_flipping_carries_through_to_projection(table):
    pca = od.pca(table)
    flipped = pca.flip("PC2")
    assert_frame_equal(flipped.project(table), pca.scores() * [1, -1, 1, 1])
    assert_frame_equal(flipped.reconstruct(2), pca.reconstruct(2))


@pytest.mark.parametrize(
    ("shape", "n_axes", "found"),
    [
        ((2, 5), None, 1),
        ((3, 5), 9, 2),
        ((5, 1), None, 1),
        ((70, 60), None, 50),
        ((70, 60), 55, 55),
    ],
)
def test_how_many_axes(shape, n_axes, found):
    assert len(od.pca(np.random.default_rng(0).random(shape), n_axes).axes) == found


def test_proportions_lose_one_axis_in_float32_too(table):
    assert len(od.pca(table.div(table.sum(axis=1), axis=0).astype("f4")).axes) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_axes": 0}, "n_axes="),
        ({"n_axes": 0.9}, "n_axes="),
        ({"ddof": -1}, "ddof="),
        ({"ddof": 6}, "at least 7 samples"),
        ({"scale": "pareto"}, "True or False"),
        ({"missing": "drop"}, "'raise' or 'impute'"),
        ({"weights": [1, 0, 0, 0, 0, 0]}, "2 samples of positive weight"),
        ({"weights": [1, -1, 1, 1, 1, 1]}, "'s2'"),
        ({"feature_weights": [0, 0, 0, 0]}, "zero for every feature"),
        ({"condition": "C(x)"}, "explains all of the table"),
    ],
)
def test_bad_options_store_nothing(exp, options, message):
    with pytest.raises(ValueError, match=message):
        od.pca(exp, **options)
    assert not exp.ordinations


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("cell", "noun"), [(np.nan, "missing"), (-np.inf, "infinite")])
@pytest.mark.parametrize("row", [0, 4])
def test_values_that_are_not_finite_are_named(table, metadata, storage, cell, noun, row):
    values = table.to_numpy(float, copy=True)
    values[row, 2] = cell
    broken = od.OrdinationExperiment(storage(values), metadata, table.T[[]])
    for call in (od.pca, od.pca(table).project):
        with pytest.raises(ValueError, match=rf"1 {noun} value.*'c'.*'s{row + 1}'"):
            call(broken)


def test_tables_with_nothing_to_map(table):
    with pytest.raises(ValueError, match="at least 2 samples"):
        od.pca(table[:1])
    with pytest.raises(ValueError, match="do not differ"):
        od.pca(table * 0 + 0.1, scale=True)


def test_a_condition_removes_a_batch(exp, table, metadata):
    shifted = od.OrdinationExperiment(
        table + np.outer(metadata["g"] == "B", [9, 0, 4, 70]), metadata
    )
    pca = od.pca(shifted, condition="g")
    assert_frame_equal(pca.scores(), od.pca(exp, condition="g").scores())
    assert pca.dataset.attrs["shaped_by"] == ["g"]
    assert_frame_equal(
        shifted.ordinations["pca"].project(shifted.to_frame().join(metadata)), pca.scores()
    )
    with pytest.raises(ValueError, match="partials out 'g'"):
        pca.project(table)


def test_aliased_and_constant_conditions_remove_nothing_more(exp):
    exp.samples["twice"], exp.samples["same"] = 2 * exp.samples["x"], 1
    pca = od.pca(exp, condition="x + twice + same")
    assert_eigenvalues(pca, [14.448183])
    assert_frame_equal(pca.project(exp), pca.scores())
    assert_eigenvalues(od.pca(exp, condition="same"), EIGENVALUES)
    assert_frame_equal(exp.ordinations["pca"].project(exp), od.pca(exp).scores())


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_imputing_recovers_a_table_of_low_rank(storage):
    rng = np.random.default_rng(0)
    whole = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 12)) + 3
    incomplete = np.where(rng.random(whole.shape) < 0.1, np.nan, whole)
    exp = od.OrdinationExperiment(storage(incomplete))
    pca = od.pca(exp, 2, missing="impute")
    np.testing.assert_allclose(pca.reconstruct(), whole, atol=1e-4)
    assert exp.to_frame().isna().sum().sum() == np.isnan(incomplete).sum()


def test_imputing_needs_something_to_go_on(table):
    assert_eigenvalues(od.pca(table, missing="impute"), EIGENVALUES)
    with pytest.raises(ValueError, match="no value to impute from for 1 feature: 'e'"):
        od.pca(table.assign(e=np.nan), missing="impute")
    with pytest.raises(ValueError, match="1 sample: 's7'"):
        od.pca(table.reindex([*table.index, "s7"]), missing="impute")


@pytest.mark.slow
def test_a_sparse_table_is_neither_densified_nor_changed():
    values = sparse.random_array((20_000, 20_000), density=2e-4, format="csr", rng=0)
    values = values @ sparse.diags_array(1 / np.arange(1, 20_001))
    before = values.copy()
    od.pca(values, 2)
    tracemalloc.start()
    od.pca(values, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.03 * 8 * 20_000**2
    assert not (values != before).nnz


@pytest.mark.slow
def test_a_small_pca_does_not_import_numba():
    script = (
        "import sys, ordinate as od, scipy.sparse as sparse; od.pca(od.datasets.wine());"
        "od.pca(sparse.random_array((500, 300), density=0.1)); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_scanpy_takes_the_result_for_its_own():
    import scanpy as sc

    rng = np.random.default_rng(0)
    adata = anndata.AnnData(sparse.csr_matrix(rng.poisson(rng.random(70), (90, 70)).astype(float)))
    adata.var["highly_variable"] = np.arange(70) % 7 > 0
    theirs = adata.copy()
    sc.pp.pca(theirs, 50, dtype="float64")
    od.pca(adata, features="highly_variable")
    for key in ("variance", "variance_ratio"):
        np.testing.assert_allclose(adata.uns["pca"][key], theirs.uns["pca"][key], rtol=1e-8)
    np.testing.assert_allclose(abs(adata.varm["PCs"]), abs(theirs.varm["PCs"]), atol=1e-8)

    drawn = sc.pl.pca(adata, color=adata.var_names[1], annotate_var_explained=True, show=False)
    assert f"{100 * adata.uns['pca']['variance_ratio'][0]:.1f}"[:-1] in drawn.get_xlabel()
    sc.pl.pca_loadings(adata, show=False)
    sc.pl.pca_variance_ratio(adata, show=False)
    plt.close("all")
    for each in (adata, theirs):
        sc.pp.neighbors(each, method="gauss")
    assert abs(adata.obsp["distances"] - theirs.obsp["distances"]).max() < 1e-5


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_new_samples_are_imputed_as_the_fitted_ones_were(storage):
    wine = od.datasets.wine().to_frame()
    incomplete = wine.mask(np.random.default_rng(0).random(wine.shape) < 0.1).to_numpy()
    pca = od.pca(storage(incomplete), 3, scale=True, missing="impute")
    np.testing.assert_allclose(pca.project(storage(incomplete[:20])), pca.scores()[:20], atol=1e-3)


def test_gaps_in_new_samples_alone_are_imputed_only_on_request():
    rng = np.random.default_rng(0)
    whole = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 12)) + 3
    incomplete = np.where(np.eye(3, 12), np.nan, whole[:3])
    pca = od.pca(whole[3:], missing="impute")
    np.testing.assert_allclose(pca.project(incomplete), pca.project(whole[:3]), atol=1e-3)
    with pytest.raises(ValueError, match="3 missing values.*missing='impute'"):
        od.pca(whole[3:]).project(incomplete)


def test_correlations_are_about_the_means_though_the_fit_is_not(table):
    pca = od.pca(table, 2, center=False, weights=[2, 1, 1, 1, 1, 1])
    repeated = table.join(pca.scores()).iloc[[0, *range(6)]]
    np.testing.assert_allclose(pca.correlations(), repeated.corr().iloc[:4, 4:])


@pytest.mark.parametrize("options", [{"features": 2}, {"transform": "presence"}])
def test_an_infinite_value_is_not_lost_on_the_way(table, options):
    with pytest.raises(ValueError, match="1 infinite value.*'e'"):
        od.pca(table.assign(e=[np.inf, 1, 2, 3, 4, 5]), **options)


def test_unlabelled_new_samples_need_the_fits_features(table):
    with pytest.raises(ValueError, match="3 features and no ids.*needs 4"):
        od.pca(table).project(table.to_numpy()[:, :3])


@pytest.mark.parametrize("method", [od.pca, od.sparse_pca])
def test_text_is_not_a_flag(table, method):
    with pytest.raises(ValueError, match="scale= must be True or False"):
        method(table, scale="no")
