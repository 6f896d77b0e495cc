import numpy as np
import pytest
from support import assert_same_axes, reference

import ordinate as od

VEGAN = reference("constrained")
SETS = ["dune", "varespec", "mite"]
fits = pytest.mark.parametrize(
    "case", VEGAN["fits"], ids=lambda it: f"{it['set']} {it['method']} {it['formula']}"
)


def close(actual, expected):
    np.testing.assert_allclose(actual, np.array(expected, dtype=float), rtol=1e-8, atol=1e-11)


def load(name):
    """With groups in the order that R reads them from the same files."""
    exp = getattr(od.datasets, name)()
    groups = exp.samples.select_dtypes("category").columns
    exp.samples = exp.samples.astype(dict.fromkeys(groups, str))
    return exp


def fit(case):
    options = {{"add": "correction"}.get(k, k): v for k, v in dict(case["options"]).items()}
    if case["method"] == "cca":
        options["permutations"] = VEGAN["permutations"][case["set"]]
    method = getattr(od, case["method"])
    return method(load(case["set"]), case["formula"], condition=case["condition"], **options)


def as_in_r(values):
    return values.rename(index=lambda name: name.replace("[", "").replace("]", ""))


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("kind", ["pcoa", "lingoes", "cailliez", "weighted"])
def test_pcoa(name, kind):
    exp, expected = load(name), VEGAN["unconstrained"][name][kind]
    weights = 1 + np.arange(1, len(exp) + 1) % 3 if kind == "weighted" else None
    correction = kind if kind in ("lingoes", "cailliez") else None
    pcoa = od.pcoa(exp, len(exp), weights=weights, correction=correction)
    eigenvalues = np.array(expected["eigenvalues"])
    close(pcoa.eigenvalues, eigenvalues[eigenvalues > 1e-10])
    close(pcoa.negative_eigenvalues, eigenvalues[eigenvalues < -1e-10])
    close(pcoa.explained.iloc[0], eigenvalues[0] / eigenvalues.sum())
    close(pcoa.dataset.attrs["constant"], expected["constant"] or 0)
    assert_same_axes(pcoa.scores().iloc[:5, :3], expected["scores"])
    if kind == "pcoa":
        averages = VEGAN["unconstrained"][name]["averages"]
        assert_same_axes(pcoa.feature_scores().iloc[:5, :3], averages)


@pytest.mark.parametrize("name", SETS)
def test_ca(name):
    ca, expected = od.ca(load(name)), VEGAN["unconstrained"][name]["ca"]
    close(ca.eigenvalues, expected["eigenvalues"])
    close(ca.explained, np.array(expected["eigenvalues"]) / expected["total"])
    for number, scaling in enumerate(["samples", "features", "symmetric"]):
        both = [ca.scores(scaling).iloc[:5, :3], ca.feature_scores(scaling).iloc[:5, :3]]
        assert_same_axes(np.vstack(both), expected["scores"][number] + expected["features"][number])
    close(ca.cos2("samples").iloc[:5, :3].cumsum(axis=1), expected["sample_cos2"])
    close(ca.cos2("features").iloc[:5, :3].cumsum(axis=1), expected["feature_cos2"])


@fits
def test_inertia(case):
    result = fit(case)
    assert result.dataset["constrained"].sum() == case["rank"]
    close(result.eigenvalues.head(case["rank"] + 5), case["eigenvalues"])
    close(result.explained.iloc[0], case["eigenvalues"][0] / case["total"])
    close([result.r2, result.adjusted_r2], [case["r2"], case["adjusted_r2"]])
    close(
        as_in_r(result.variance_inflation)[list(case["inflation"])], [*case["inflation"].values()]
    )
    if case["method"] == "dbrda":
        close(result.negative_eigenvalues.sum(), case["negative"])


@fits
def test_coordinates_with_the_same_signs_throughout(case):
    result, axes = fit(case), [0, 1, case["rank"]]
    signs = np.sign((result.scores().iloc[:5, axes] * np.array(case["scores"])).sum()).to_numpy()
    close(result.scores().iloc[:5, axes] * signs, case["scores"])
    close(result.fitted_scores().iloc[:5, axes] * signs, case["fitted"])
    if case["features"]:
        close(result.feature_scores().iloc[:5, axes] * signs, case["features"])
        close(result.cos2().iloc[:5, :2].cumsum(axis=1), case["feature_cos2"])
    found = result.constraint_arrows("features"), result.constraint_centroids()
    for ours, theirs in zip(found, (case["arrows"], case["centroids"]), strict=True):
        assert sorted(as_in_r(ours).index) == sorted(theirs["rows"] if theirs else [])
        if theirs:
            close(as_in_r(ours).loc[theirs["rows"]].iloc[:, :2] * signs[:2], theirs["values"])


@pytest.mark.slow
@fits
@pytest.mark.parametrize("by", [None, "terms", "margin", "axis"])
def test_anova(case, by):
    if (expected := case["anova"][by or "whole"]) is None:
        pytest.skip("vegan tests no axes where constrained eigenvalues are negative")
    options = {"by": by, "permutations": VEGAN["permutations"][case["set"]]}
    table, default = (od.anova(fit(case), as_vegan=it, **options) for it in (True, False))
    close(default["F"], table["F"])
    shared = 1 if by == "axis" else len(table)  # later axes have a test of their own
    close(default["p"].head(shared), table["p"].head(shared))
    table = table.loc[np.ravel(expected["rows"])] if by else table
    close(table["df"], expected["df"])
    close(table["inertia"], expected["inertia"])
    tested = np.count_nonzero(np.ravel(expected["p"]))  # vegan stops at the first axis with p = 1
    # vegan removes earlier axes without CCA's weights, and from one side only of db-RDA's matrix.
    comparable = {"cca": (1, 1), "dbrda": (tested, 1)} if by == "axis" else {}
    for column, rows in zip("Fp", comparable.get(case["method"], (tested, tested)), strict=True):
        close(table[column].head(rows), np.ravel(expected[column])[:rows])


@pytest.mark.parametrize("case", VEGAN["partitions"], ids=lambda it: f"{it['set']} {it['method']}")
def test_partition(case):
    permutations = VEGAN["permutations"][case["set"]] if case["method"] == "cca" else None
    parts = od.partition(
        load(case["set"]), *case["sets"], method=case["method"], permutations=permutations
    )
    close(parts.models["r2"], case["r2"])
    close(parts.models["adjusted_r2"], case["models"])
    # vegan letters the shared fractions in an order of its own.
    n_sets, fractions = len(case["sets"]), parts.table["adjusted_r2"]
    close(np.sort(fractions), np.sort(case["fractions"]))
    close(fractions.head(n_sets), case["fractions"][:n_sets])
    close(parts.table["df"].head(n_sets), case["df"][:n_sets])
