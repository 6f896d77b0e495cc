"""Every method with every kind of input and every later step: each works, or refuses clearly."""

import io
from functools import partial

import anndata
import dask.array
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import promises
import pytest
import xarray as xr
from scipy import sparse

import ordinate as od

METHODS = {
    "pca": od.pca,
    "sparse_pca": partial(od.sparse_pca, nonzero=3),
    "nmds": od.nmds,
    "pcoa": od.pcoa,
    "ca": od.ca,
    "rda": partial(od.rda, formula="Use + A1"),
    "cca": partial(od.cca, formula="Use + A1"),
    "dbrda": partial(od.dbrda, formula="Use + A1"),
}
CONSTRAINED = {"rda", "cca", "dbrda"}
OF_DISTANCES = {"nmds", "pcoa", "dbrda"}
every_method = pytest.mark.parametrize("method", METHODS)


def stored_as(storage):
    return lambda it: od.OrdinationExperiment(storage(it.assays["X"]), it.samples, it.features)


INPUTS = {
    "AnnData": lambda it: anndata.AnnData(it.assays["X"], obs=it.samples, var=it.features),
    "DataFrame": lambda it: it.to_frame(),
    "DataArray": lambda it: xr.DataArray(it.to_frame().T, dims=["taxon", "site"]),
    "ndarray": lambda it: it.assays["X"],
    "sparse matrix": lambda it: sparse.coo_matrix(it.assays["X"]),
    "float32": stored_as(np.float32),
    "uint8": stored_as(np.uint8),
    "Fortran order": stored_as(np.asfortranarray),
    "CSR": stored_as(sparse.csr_array),
    "CSC": stored_as(sparse.csc_matrix),
    "Dask": stored_as(lambda values: dask.array.from_array(values, (7, 20))),
    "sparse Dask": stored_as(
        lambda it: dask.array.from_array(it, (7, -1)).map_blocks(sparse.csr_matrix)
    ),
    "Distances": od.distance,
}
WITHOUT_METADATA = {"DataFrame", "DataArray", "ndarray", "sparse matrix"}


@pytest.fixture(scope="module")
def dune():
    exp = od.datasets.dune()
    for fit in METHODS.values():
        fit(exp)
    return exp


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@every_method
@pytest.mark.parametrize("kind", INPUTS)
def test_every_kind_of_input_gives_the_same_map(dune, method, kind):
    fit = partial(METHODS[method], INPUTS[kind](od.datasets.dune()))
    if kind in WITHOUT_METADATA and method in CONSTRAINED:
        with pytest.raises(KeyError, match="Use"):
            fit()
    elif kind == "Distances" and method not in OF_DISTANCES:
        with pytest.raises(ValueError, match="table"):
            fit()
    else:
        expected = dune.ordinations[method].scores().to_numpy()
        # Another order of sums can end the search of an NMDS a step apart.
        np.testing.assert_allclose(
            fit().scores(), expected, atol=1e-4 if method == "nmds" else 1e-8
        )


@pytest.mark.parametrize("suffix", [".h5ad", ".zarr"])
def test_every_result_survives_saving_whole_and_as_a_subset(dune, tmp_path, suffix):
    for exp in (dune, dune[15:4:-1, 3:]):
        exp.write(tmp_path / f"saved{suffix}")
        assert dict(od.read(tmp_path / f"saved{suffix}").ordinations) == dict(exp.ordinations)


def test_every_result_is_exported(dune, tmp_path):
    dune.write(tmp_path / "all.xlsx")
    sheets = pd.read_excel(tmp_path / "all.xlsx", sheet_name=None, index_col=0)
    for method, ordination in dune.ordinations.items():
        np.testing.assert_allclose(sheets[f"{method}_scores"], ordination.scores())


@every_method
def test_fitted_samples_project_onto_themselves(dune, method):
    new = od.datasets.dune()[[7, 2], ::-1]
    for ordination in (dune.ordinations[method], dune[::-1, ::-1].ordinations[method].flip(1)):
        expected = ordination.scores().loc[new.samples.index]
        tolerance = 0.01 if method == "nmds" else 1e-8  # which searches for each sample's place
        np.testing.assert_allclose(ordination.project(new), expected, atol=tolerance)
    with pytest.raises(ValueError, match="Achimill"):
        dune.ordinations[method].project(new[:, :-1])


LINEAR = set(METHODS) - OF_DISTANCES
# Each step, the methods that it works with, and those whose subsets it also works with.
STEPS = {
    promises.summary: (METHODS, METHODS),
    promises.feature_scores: (METHODS, METHODS),
    promises.correlations: (METHODS, METHODS),
    promises.contributions: (LINEAR, LINEAR),
    promises.reconstruct: (LINEAR, LINEAR),
    promises.covariates: (METHODS, METHODS),
    promises.permanova: (METHODS, ()),
    promises.anova: (CONSTRAINED, ()),
    promises.procrustes: (METHODS, METHODS),
    promises.choose_axes: ({"pca"}, ()),
    promises.plot_samples: (METHODS, METHODS),
    promises.plot_features: (METHODS, METHODS),
    promises.plot_biplot: (METHODS, METHODS),
    promises.plot_circle: (METHODS, METHODS),
    promises.plot_loadings: (METHODS, METHODS),
    promises.plot_scree: (METHODS, set(METHODS) - {"nmds"}),
    promises.plot_shepard: (METHODS, ()),
    promises.plot_covariates: (METHODS, METHODS),
    promises.plot_against: (METHODS, METHODS),
    promises.plot_pairs: (METHODS, METHODS),
}


@every_method
@pytest.mark.parametrize("step", STEPS)
def test_every_step_keeps_its_promise_or_says_why_not(dune, method, step):
    for exp, works in zip((dune, dune[:14]), STEPS[step], strict=True):
        if method in works:
            step(exp.ordinations[method])
        else:
            with pytest.raises(ValueError, match=f"(?i){method.replace('_', '.')}|db-RDA|refit"):
                step(exp.ordinations[method])
    for number in plt.get_fignums():
        plt.figure(number).savefig(io.BytesIO(), format="png", dpi=30)


def test_the_report_has_every_method(dune, tmp_path):
    page = od.report(dune[:14], tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("14 of 20 fitted samples") >= len(METHODS)


def awkward(values, groups="ABABABAB"):
    values = np.array(values, dtype=float)
    ids = ["пробa", "样本 2", "<3>", "$4$", "_5", "عينة", "7/8", "🌱"][: len(values)]
    samples = pd.DataFrame({"Use": list(groups[: len(ids)]), "A1": np.arange(len(ids)) ** 2.0}, ids)
    return od.OrdinationExperiment(values, samples)


COUNTS = np.random.default_rng(0).poisson(4, (8, 5)) + 1
AWKWARD = {
    "one sample": awkward(COUNTS[:1]),
    "two samples": awkward(COUNTS[:2]),
    "three samples": awkward(COUNTS[:3]),
    "one feature": awkward(COUNTS[:, :1]),
    "constant": awkward(np.full((8, 5), 0.1)),
    "zeros": awkward(np.zeros((8, 5))),
    "two kinds of sample": awkward(COUNTS[[0, 1] * 4]),
    "infinite": awkward(np.where(np.eye(8, 5), np.inf, COUNTS)),
    "missing": awkward(np.where(np.eye(8, 5), np.nan, COUNTS)),
    "groups of one": awkward(COUNTS, "ABCDEFGH"),
    "a group of one": awkward(COUNTS, "AAAABBBC"),
    "one group": awkward(COUNTS, "AAAAAAAA"),
    "tiny": awkward(COUNTS * 1e-100),
    "huge": awkward(COUNTS * 1e100),
}
TESTS = {
    name: getattr(od, name) for name in ("permanova", "pairwise_permanova", "dispersion", "anosim")
}


UNUSABLE = {"one sample", "constant", "zeros", "infinite", "missing"}
NO_REPLICATES = {"two samples", "groups of one", "one group"}
# The cases that each must refuse, besides those that nothing can use.
REFUSED = {
    "nmds": {"two samples"},
    "ca": {"one feature"},
    "cca": {"one feature"},
    "permanova": NO_REPLICATES,
    "pairwise_permanova": NO_REPLICATES,
    "anosim": NO_REPLICATES,
    "dispersion": NO_REPLICATES | {"three samples", "two kinds of sample"},
}


def assert_refused(call):
    """The library itself refuses the call, with a sentence of its own."""
    with pytest.raises(ValueError, match=r"\w+ \w+ \w+.*\.") as refusal:
        call()
    innermost = refusal.traceback[-1]
    assert "ordinate" in innermost.path.parts, refusal
    assert "raise" in str(innermost.statement), refusal


@pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")
@every_method
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_give_finite_scores_or_a_refusal(method, case):
    exp = AWKWARD[case].copy()
    if case in UNUSABLE | REFUSED.get(method, set()):
        assert_refused(lambda: METHODS[method](exp))
        assert not exp.ordinations
        return
    ordination = METHODS[method](exp)
    assert ordination.scores().index.equals(exp.samples.index)
    assert np.isfinite(ordination.scores()).all(axis=None)
    assert np.ptp(ordination.scores().iloc[:, 0]) > 0
    assert method.replace("_", "") in repr(ordination).replace("_", "")


@pytest.mark.filterwarnings("ignore::ordinate.OrdinateWarning")
@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_give_a_probability_or_a_refusal(test, case):
    if case in UNUSABLE | REFUSED[test]:
        assert_refused(lambda: TESTS[test](AWKWARD[case], "Use"))
        return
    p = TESTS[test](AWKWARD[case], "Use").table["p"]
    assert len(p)
    assert p.between(0.001, 1).all()
    if case in ("tiny", "huge"):
        assert p.equals(TESTS[test](awkward(COUNTS), "Use").table["p"])


@pytest.mark.parametrize("case", ["two samples", "one feature", "groups of one", "huge"])
def test_awkward_tables_are_reported(case, tmp_path):
    page = od.report(od.pca(AWKWARD[case].copy()), tmp_path / "report.html")
    assert "PC1" in page.read_text(encoding="utf-8")
