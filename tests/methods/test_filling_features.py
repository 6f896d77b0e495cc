"""``project(fill=...)``, for new samples that lack features."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

import ordinate as od

LACKING = ["Agrostol", "Lolipere"]


@pytest.fixture
def dune():
    return od.datasets.dune()


@pytest.mark.parametrize("storage", [np.array, sparse.csc_matrix, da.from_array])
@pytest.mark.parametrize("fill", [0, 2.5])
def test_a_number_goes_in_before_the_transform(dune, caplog, storage, fill):
    pca, whole = od.pca(dune[:15], transform="hellinger", features=9), dune[15:].to_frame()
    part = whole.drop(columns=LACKING).assign(spare=9)
    new = od.OrdinationExperiment(storage(part.to_numpy()), part[[]], part.T[[]])
    expected = pca.project(whole.assign(**dict.fromkeys(LACKING, fill)))
    for given in (new, part, part.T):
        np.testing.assert_allclose(pca.project(given, fill=fill), expected, atol=1e-12)
    assert f"Filled 2 of the 30 features with {fill}" in caplog.text


@pytest.mark.parametrize("options", [{}, {"transform": "log1p"}, {"weights": "A1"}])
def test_the_mean_pulls_a_sample_in_no_direction(dune, options):
    pca, new = od.pca(dune[:15], **options), dune[15:].to_frame().drop(columns=LACKING)
    values = np.log1p(new) if "transform" in options else new
    centred = values - pca.dataset["center"].to_series()[new.columns]
    expected = centred @ pca.loadings().loc[new.columns]
    np.testing.assert_allclose(pca.project(new, fill="mean"), expected, atol=1e-12)


def test_the_mean_is_of_the_values_that_are_present(dune):
    table = dune.to_frame().astype(float)
    table.loc["1", LACKING[0]] = np.nan
    pca, new = od.pca(table[:15], 2, missing="impute"), table[15:].drop(columns=LACKING)
    expected = pca.project(new.assign(**table[:15][LACKING].mean()))
    np.testing.assert_allclose(pca.project(new, fill="mean"), expected, atol=1e-12)


def test_refusals(dune):
    pca, new = od.pca(dune), dune.to_frame()
    with pytest.raises(ValueError, match=r"'Agrostol'.*fill=0"):
        pca.project(new.drop(columns=LACKING))
    with pytest.raises(ValueError, match="30 features missing"):
        pca.project(new.rename(columns=str.upper), fill=0)
    for fill in (True, "zero", np.inf, [0]):
        with pytest.raises(ValueError, match="fill= must be"):
            pca.project(new, fill=fill)
    with pytest.raises(ValueError, match="fill= has no effect"):
        od.pcoa(od.distance(dune)).project(od.distance(dune), fill=0)


@pytest.mark.parametrize("fill", [0, "mean"])
def test_an_assay_that_was_transformed_is_filled_alike(dune, fill):
    fitted, new = dune[:15], dune[15:, dune.features.index.drop(LACKING)]
    expected = od.pca(fitted, transform="hellinger").project(new, fill=fill)
    pca = od.pca(od.transform(fitted, "hellinger"), assay="hellinger")
    np.testing.assert_allclose(pca.project(new, fill=fill), expected, atol=1e-12)
