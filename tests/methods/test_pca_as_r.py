"""PCA and its result against prcomp, ade4, FactoMineR and vegan, and against published values."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import assert_same_axes, real_file, reference

import ordinate as od

WEIGHTS = 1 + np.arange(1, 13) % 4
FEATURE_WEIGHTS = [2, 0.5, 1, 3, 0.25]
ATHLETES = od.datasets.olympic().to_frame()
NEW = ATHLETES.iloc[12:15, :5]
STORAGES = {
    "dense": np.asarray,
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "lazy": lambda values: da.from_array(values, (5, 2)),
    "lazy_sparse": lambda values: da.from_array(values, (7, -1)).map_blocks(sparse.csr_array),
}


def athletes(storage="dense", n_features=5):
    table = ATHLETES.iloc[:12, :n_features]
    samples = pd.DataFrame({"batch": np.arange(1, 13) % 3, "w": WEIGHTS}, table.index)
    return od.OrdinationExperiment(STORAGES[storage](table.to_numpy()), samples, table.T[[]])


def cases(peer):
    def title(case):
        return "+".join(key for key, value in case.items() if value is True) or "plain"

    return pytest.mark.parametrize("case", reference("pca")[peer], ids=title)


def assert_same_first_axes(actual, expected):
    assert_same_axes(actual.iloc[:, :3], expected, rtol=1e-9)


@cases("prcomp")
@pytest.mark.parametrize("storage", STORAGES)
def test_as_prcomp(case, storage):
    pca = od.pca(athletes(storage), center=case["center"], scale=case["scale"])
    np.testing.assert_allclose(pca.eigenvalues, case["eigenvalues"], rtol=1e-10)
    np.testing.assert_allclose(pca.singular_values**2 / 11, case["eigenvalues"], rtol=1e-10)
    assert_same_first_axes(pca.scores(), case["scores"])
    assert_same_first_axes(pca.loadings(), case["loadings"])
    assert_same_first_axes(pca.project(NEW), case["new"])


@pytest.mark.slow
@cases("ade4")
@pytest.mark.parametrize("storage", STORAGES)
def test_as_ade4(case, storage):
    pca = od.pca(
        athletes(storage),
        center=case["center"],
        scale=case["scale"],
        weights="w" if case["weighted"] else None,
        feature_weights=FEATURE_WEIGHTS if case["feature_weighted"] else None,
        ddof=0,
    )
    # ade4 decomposes a cross-product, and drops what lies below 1e-7 of the first eigenvalue.
    expected = case["eigenvalues"]
    np.testing.assert_allclose(pca.eigenvalues[: len(expected)], expected, rtol=1e-8)
    assert_same_first_axes(pca.scores(), case["scores"])
    assert_same_first_axes(pca.scores("features"), case["unit_scores"])
    assert_same_first_axes(pca.loadings(), case["loadings"])
    assert_same_first_axes(pca.feature_scores("features"), case["feature_scores"])
    assert_same_first_axes(pca.project(NEW), case["new"])
    np.testing.assert_allclose(pca.reconstruct(2)[:3], case["rebuilt"], rtol=1e-9)


@cases("factominer")
@pytest.mark.parametrize("storage", ["dense", "csr", "lazy"])
def test_as_factominer(case, storage):
    options = {"scale": case["scale"], "weights": "w", "ddof": 0}
    pca = od.pca(athletes(storage), feature_weights=FEATURE_WEIGHTS, **options)
    summary = np.array(case["summary"])
    np.testing.assert_allclose((pca.summary() * [1, 100, 100])[: len(summary)], summary, rtol=1e-9)
    assert_same_first_axes(pca.correlations(), case["correlations"])
    for side in ("sample", "feature"):
        assert_same_first_axes(pca.cos2(f"{side}s"), case[f"{side}_cos2"])
        assert_same_first_axes(100 * pca.contributions(f"{side}s"), case[f"{side}_contributions"])

    wider = od.pca(athletes(storage, 6), feature_weights=[*FEATURE_WEIGHTS, 0], **options)
    assert_same_first_axes(wider.correlations(), [*case["correlations"], case["supplementary"]])


@cases("vegan")
@pytest.mark.parametrize("storage", STORAGES)
def test_a_condition_and_the_scalings_as_vegan(case, storage):
    exp = athletes(storage)
    pca = od.pca(exp, scale=case["scale"], condition="C(batch) + w")
    np.testing.assert_allclose(pca.eigenvalues, case["eigenvalues"], rtol=1e-10)
    np.testing.assert_allclose(pca.explained * case["total"], case["eigenvalues"], rtol=1e-10)
    for number, scaling in enumerate(["samples", "features", "symmetric"]):
        for ours, side in ((pca.scores, "samples"), (pca.feature_scores, "features")):
            first, expected = ours(scaling).iloc[:, :3], case[side][number]
            constant = np.linalg.norm(expected) / np.linalg.norm(first)
            assert_same_axes(first * constant, expected)
    np.testing.assert_allclose(pca.reconstruct(), exp.to_frame(), rtol=1e-10)
    np.testing.assert_allclose(pca.project(exp[3:6]), pca.scores()[3:6], atol=1e-10)


def test_iris():
    from statsmodels.api import Logit, add_constant

    iris = od.datasets.iris()
    pca = od.pca(iris, scale=True)
    np.testing.assert_allclose(pca.eigenvalues, [2.918498, 0.914030, 0.146757, 0.020715], atol=5e-7)
    assert abs(pca.scores().iloc[0, 0]) == pytest.approx(2.257141, abs=5e-7)
    is_virginica = iris.samples["species"] == "virginica"
    for n_axes, aic in ((2, 55.023991), (1, 54.107689)):
        model = Logit(is_virginica, add_constant(pca.scores().iloc[:, :n_axes]))
        assert model.fit(disp=False).aic == pytest.approx(aic, abs=5e-7)


@pytest.mark.parametrize(
    "negated", [None, ("negate", {"features": ["m100", "m400", "m110", "m1500"]})]
)
def test_olympic(negated):
    found = od.pca(od.datasets.olympic(), scale=True, transform=negated).eigenvalues
    expected = [3.4182381, 2.6063931, 0.9432964, 0.8780212, 0.5566267]
    expected += [0.4912275, 0.4305952, 0.3067981, 0.2669494, 0.1018542]
    np.testing.assert_allclose(found, expected, atol=5e-8)


def test_two_olympic_events():
    pca = od.pca(od.datasets.olympic(), scale=True, features=["disc", "weight"])
    np.testing.assert_allclose(pca.eigenvalues, [1.806352, 0.1936478], atol=5e-7)
    np.testing.assert_allclose(pca.loadings()["PC1"], [0.7071068, 0.7071068], atol=5e-8)
    assert pca.singular_values["PC2"] ** 2 == pytest.approx(6.196729, abs=5e-7)


def test_turtles():
    real_file("ORDINATE_DATA", "PaintedTurtles.txt")
    pca = od.pca(od.datasets.turtles(), scale=True)
    np.testing.assert_allclose(pca.eigenvalues, [2.935738, 0.042844, 0.021418], atol=5e-7)
    np.testing.assert_allclose(pca.singular_values, [11.746475, 1.419035, 1.003329], atol=5e-7)
    np.testing.assert_allclose(pca.loadings()["PC1"], [0.5787981, 0.5779840, 0.5752628], atol=5e-8)


def test_t_cells():
    real_file("ORDINATE_DATA", "Msig3transp.RData")
    pca = od.pca(od.datasets.tcell(), scale=True)
    np.testing.assert_allclose(pca.eigenvalues[:3], [99.550358, 15.010636, 6.198364], atol=5e-7)
    plane, types = pca.scores().iloc[:, :2], pca.samples["cell_type"]
    centres = plane.groupby(types, observed=True).mean()
    nearest = ((centres - plane.loc["MEL53_NAI_3b"]) ** 2).sum(axis=1).idxmin()
    assert nearest != types["MEL53_NAI_3b"]


def test_mouse_metabolites():
    real_file("ORDINATE_DATA", "mat1xcms.RData")
    pca = od.pca(od.datasets.mouse_metabolites(), scale=True)
    np.testing.assert_allclose(pca.eigenvalues[:2], [174.304024, 61.541361], atol=5e-7)
    assert pca.explained[:2].sum() == pytest.approx(0.591, abs=5e-4)
    paired = pca.to_frame().pivot(index="pair", columns="genotype", values="PC2")
    assert abs(np.sign(paired.iloc[:, 0] - paired.iloc[:, 1]).sum()) == len(paired)
