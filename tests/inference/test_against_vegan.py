"""Every test beside vegan's, given the same matrix of permutations."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from support import assert_same_axes, reference

import ordinate as od


@pytest.fixture(params=["dune", "varespec", "mite"])
def case(request):
    exp = getattr(od.datasets, request.param)()
    row = np.arange(1, len(exp) + 1)
    exp.samples["noise"] = np.sin(7.0 * row**2)
    exp.samples["third"] = pd.Categorical(row % 3)
    return SimpleNamespace(exp=exp, row=row, **reference("inference")[request.param])


def assert_close(actual, expected, rtol=1e-8):
    np.testing.assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol=rtol)


def assert_statistic(result, expected):
    assert_close([result.statistic, result.p], [expected["statistic"], expected["p"]])


def test_permanova(case):
    for model in case.models:
        result = od.permanova(
            case.exp, model["formula"], by=model["by"], permutations=case.permutations
        )
        assert list(result.columns) == ["df", "ss", "r2", "F", "p"]
        assert_close(result.loc[model["terms"]], model["values"])


def test_pairwise_permanova(case):
    for column, expected in case.groups.items():
        result = od.pairwise_permanova(case.exp, column, permutations=0)
        assert_close(result[["ss", "r2", "F"]], expected["pairs"])


def test_anosim(case):
    for column, expected in case.groups.items():
        result = od.anosim(case.exp, column, permutations=case.permutations)
        assert_statistic(result, expected["anosim"])


# Plain vegan's medians are off by up to 3e-5, so these are from its search run to the end.
@pytest.mark.parametrize(("center", "rtol"), [("centroid", 1e-8), ("median", 1e-5)])
def test_dispersion(case, center, rtol):
    for column, expected in case.groups.items():
        expected, options = expected[center], {"center": center, "permutations": case.permutations}
        result = od.dispersion(case.exp, column, bias_adjust=False, **options)
        np.testing.assert_allclose(result.distances, expected["distances"], rtol=0, atol=rtol / 100)
        assert_close(result.loc[column, "F"], expected["F"], rtol)
        assert_close(result.loc[column, "p"], expected["p"])
        for bias_adjust in (True, "vegan"):
            adjusted = od.dispersion(case.exp, column, bias_adjust=bias_adjust, **options)
            assert_close(adjusted.loc[column, "F"], expected["adjusted_F"], rtol)
        pairs = od.dispersion(case.exp, column, pairwise=True, bias_adjust=False, **options)
        assert_close(pairs["F"] ** 0.5, np.abs(expected["t"]), rtol)
        assert_close(pairs["p"], expected["pair_p"])


@pytest.mark.parametrize(
    ("name", "column"), [("dune", "Management"), ("dune", "Use"), ("mite", "Shrub")]
)
def test_dispersion_about_medians_is_near_plain_vegan(name, column):
    result = od.dispersion(getattr(od.datasets, name)(), column, bias_adjust=False, permutations=0)
    expected = reference("inference")[name]["groups"][column]["median"]["plain_F"]
    assert_close(result.loc[column, "F"], expected, 1e-5)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_mantel(case, method):
    samples = case.exp.samples
    real, noise = (
        pd.DataFrame(squareform(pdist(samples[columns])), samples.index, samples.index)
        for columns in (case.numbers, ["noise"])
    )
    expected, options = case.mantel[method], {"method": method, "permutations": case.permutations}
    assert_statistic(od.mantel(case.exp, real, **options), expected["real"])
    assert_statistic(od.mantel(od.distance(case.exp), noise, **options), expected["noise"])
    assert_statistic(od.mantel(case.exp, noise, partial=real, **options), expected["partial"])


def test_procrustes(case):
    pca = od.pca(case.exp)
    other = np.column_stack([case.exp.samples["noise"], case.row % 5, np.cos(case.row)])
    fit = od.procrustes(pca, other[:, :2], permutations=case.permutations)
    assert_statistic(fit, case.procrustes)
    assert_close(fit.m2, case.procrustes["m2"])
    assert_close(fit.residuals, case.procrustes["residuals"])
    assert_close(od.procrustes(pca, other).m2, case.procrustes["wider_m2"])


def test_covariates(case):
    expected = case.covariates
    fit = od.project_covariates(od.pca(case.exp), permutations=case.permutations)
    table = fit.table.loc[list(expected["r2"])]
    assert len(table) == len(fit.table)
    assert_close(table["r2"], list(expected["r2"].values()))
    assert_close(table["p"], expected["p"])
    assert_close(table["p_adjusted"], expected["adjusted"])
    both = np.vstack([expected["arrows"], expected["centroids"]])
    assert_same_axes(np.vstack([fit.arrows, fit.centroids]), both, rtol=1e-10)


def test_covariates_under_weights(case):
    pca = od.pca(case.exp, weights=1 + case.row % 4, ddof=0)
    fit = od.project_covariates(pca, ["noise", "third"], permutations=case.permutations)
    assert_close(fit.table["r2"], case.weighted["r2"])
    assert_close(fit.table["p"], case.weighted["p"])
