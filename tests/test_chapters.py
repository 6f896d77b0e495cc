"""The numbers printed in two teaching texts, to every digit that they print.

The texts are chapter 7 of Holmes and Huber's Modern Statistics for Modern Biology, and a course
chapter on ordination that works through iris and dune. test_docs.py checks the worked examples.
"""

import numpy as np
import pytest
from support import real_file

import ordinate as od
from ordinate.datasets import downloaded

RUNS = ["m100", "m400", "m110", "m1500"]


@pytest.fixture(autouse=True)
def _no_downloads(monkeypatch):
    monkeypatch.setattr(downloaded, "fetch", lambda remote: real_file("ORDINATE_DATA", remote.name))


def numbers(text):
    return np.array([line.split() for line in text.strip().splitlines()])


def assert_printed(actual, text, *, up_to_sign=False):
    """Each value rounds to the number as it is written. Signs are those of whole columns."""
    written = numbers(text)
    expected, actual = written.astype(float), np.asarray(actual, float).reshape(written.shape)
    if up_to_sign:
        actual = actual * np.sign((actual * expected).sum(axis=0))
    decimals = np.vectorize(lambda number: len(number.partition(".")[2]))(written)
    np.testing.assert_array_less(np.abs(actual - expected), 0.5001 * 10.0**-decimals)


def group_sizes(exp, column):
    return exp.samples[column].value_counts().to_dict()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "first_column", "text"),
    [
        ("turtles", 0, "98 81 38\n103 84 38\n103 86 42\n105 86 40"),
        (
            "olympic",
            0,
            """11.25 7.43 15.48 2.27 48.90 15.13 49.28 4.7 61.32 268.95
            10.87 7.45 14.97 1.97 47.71 14.46 44.36 5.1 61.76 273.02
            11.18 7.44 14.20 1.97 48.29 14.81 43.66 5.2 64.16 263.20""",
        ),
        (
            "tcell",
            0,
            """-2.61 -1.19 -0.06 -0.15 0.52 -0.02
            -2.26 -0.47 0.28 0.54 -0.37 0.11
            -0.27 0.82 0.81 0.72 -0.90 0.75
            -2.24 -1.08 -0.24 -0.18 0.64 0.01
            -2.68 -0.15 0.25 0.95 -0.20 0.17""",
        ),
        (
            "global_patterns",
            5,
            "0 7 0 153 3 9 0 0\n0 1 0 194 5 35 3 1\n0 0 0 0 0 0 0 0\n0 0 0 0 0 0 0 0",
        ),
        ("airway", 0, "679 0 467\n448 0 515\n873 0 621\n408 0 365"),
        (
            "metabolites",
            0,
            """29932.36 17055.70 1132.82 785.5129
            94067.61 74631.69 28240.85 5232.0499
            146411.33 147788.71 64950.49 10283.0037
            229912.57 384932.56 220730.39 26115.2007""",
        ),
        ("wine", 0, "14.23 1.71 2.43 15.6 127 2.80 3.06\n13.20 1.78 2.14 11.2 100 2.65 2.76"),
        (
            "dune",
            0,
            """1 0 0 0 0 0 0 0 0 0 0 4 0 0 0 0 7 0 4 2 0 0 0 0 0 0 0 0 0 0
            3 0 0 2 0 3 4 0 0 0 0 4 0 0 0 0 5 0 4 7 0 0 0 0 5 0 5 0 0 0
            0 4 0 7 0 2 0 0 0 0 0 4 0 0 0 0 6 0 5 6 0 0 0 0 2 0 2 0 2 0
            0 8 0 2 0 2 3 0 2 0 0 4 0 0 0 0 5 0 4 5 0 0 5 0 2 0 1 0 2 0
            2 0 0 0 4 2 2 0 0 0 0 4 0 0 0 0 2 5 2 6 0 5 0 0 3 2 2 0 2 0
            2 0 0 0 3 0 0 0 0 0 0 0 0 0 0 0 6 5 3 4 0 6 0 0 3 5 5 0 6 0""",
        ),
    ],
    ids=lambda value: value if str(value).isidentifier() else "",
)
def test_the_corners_of_the_tables_and_their_zeros(name, first_column, text):
    exp = getattr(od.datasets, name)()
    table, (n_rows, n_columns) = exp.to_frame(), numbers(text).shape
    assert_printed(
        table.iloc[:n_rows, first_column:][table.columns[first_column:][:n_columns]], text
    )
    assert exp.describe()["zeros"].sum() == (table.to_numpy() == 0).sum()


def test_sizes_and_groups():
    assert group_sizes(od.datasets.wine(), "cultivar") == {
        "barolo": 59,
        "grignolino": 71,
        "barbera": 48,
    }
    assert od.datasets.dune().shape == (20, 30)
    assert od.datasets.tcell().shape == (30, 156)
    assert group_sizes(od.datasets.tcell(), "cell_type") == {"EFF": 10, "MEM": 9, "NAI": 11}
    assert od.datasets.mouse_metabolites().shape == (12, 399)


def test_turtle_summaries():
    turtles = od.datasets.turtles()
    assert_printed(turtles.describe()["sd"], "20.481602 12.675838 8.392837")
    assert_printed(turtles.describe()["mean"], "124.68750 95.43750 46.33333")
    od.transform(turtles, "standardize")
    scaled = turtles.describe(assay="standardize")
    np.testing.assert_allclose(scaled[["mean", "sd"]], [[0, 1]] * 3, atol=1e-14)
    on_axes = od.pca(turtles, assay="X").correlations().to_numpy()
    assert_printed((on_axes @ on_axes.T)[np.triu_indices(3, 1)], "0.9783116 0.9646946 0.9605705")


def test_turtle_decompositions():
    turtles = od.datasets.turtles()
    pca = od.pca(turtles, scale=True)
    assert_printed(pca.singular_values, "11.746475 1.419035 1.003329")
    loadings = """0.5787981 0.3250273 0.74789704
        0.5779840 0.4834699 -0.65741263
        0.5752628 -0.8127817 -0.09197088"""
    assert_printed(pca.loadings(), loadings, up_to_sign=True)
    assert pca.scores().shape == (48, 3)
    assert (pca.singular_values**2).sum() / 47 == pytest.approx(3)

    princomp = od.pca(turtles, transform="standardize", ddof=0)
    assert_printed(princomp.eigenvalues**0.5, "1.6954576 0.2048201 0.1448180")
    np.testing.assert_allclose(pca.singular_values / princomp.eigenvalues**0.5, 48**0.5)
    ade4 = od.pca(turtles, scale=True, ddof=0)
    assert_printed(ade4.eigenvalues, "2.93573765 0.04284387 0.02141848")
    assert_printed((ade4.scores().iloc[:, :2] ** 2).sum() / 48, "2.93573765 0.04284387")
    sizes = pca.to_frame().groupby("sex", observed=True)["PC1"].mean()
    assert sizes["f"] > sizes["m"]


def test_the_ranges_of_two_races():
    olympic = od.datasets.olympic()[:, ["m110", "m1500"]]
    assert_printed(olympic.describe()["sd"], "0.51 13.66")
    assert_printed(olympic.to_frame().agg(["min", "max"]), "14.18 256.64\n16.2 303.17")


def test_lines_through_shot_put_and_discus():
    olympic = od.datasets.olympic()
    olympic.samples["shot"] = olympic.to_frame()["weight"]
    throws = olympic[:, ["disc", "weight"]]
    assert_printed(od.rda(throws, "shot", scale=True).eigenvalues["RDA1"], "1.650204")
    pca = od.pca(throws, scale=True)
    assert_printed(pca.reconstruct(1).var() / throws.to_frame().var(), "0.9031761 0.9031761")
    assert_printed(pca.loadings()["PC1"], "0.7071068 0.7071068")
    assert_printed(pca.eigenvalues, "1.806352 0.1936478")
    assert_printed(pca.scores().var(), "1.806352 0.1936478")
    first, second = pca.singular_values
    assert_printed([second**2, (pca.scores()["PC2"] ** 2).sum()], "6.196729 6.196729")
    assert_printed(first / second, "3.054182")


def test_a_matrix_of_rank_one():
    matrix = np.array([[780, 936, 1300, 728], [75, 90, 125, 70], [540, 648, 900, 504]])
    svd = od.pca(matrix, center=False)
    assert_printed(svd.singular_values, "2348.2")
    assert_printed(svd.scores() / svd.singular_values, "0.8196 0.0788 0.5674")
    assert_printed(svd.loadings(), "0.4053 0.4863 0.6754 0.3782")
    np.testing.assert_allclose(svd.reconstruct(1), matrix)
    u, v = (svd.scores() / svd.singular_values).round(4), svd.loadings().round(4)
    rounding = """-0.03419 0.0745 0.1355 0.1221
        0.00403 0.0159 0.0252 0.0186
        -0.00903 0.0691 0.1182 0.0982"""
    assert_printed(matrix - 2348.2 * np.outer(u, v), rounding)


def test_a_matrix_of_rank_two():
    rows = "12.5 35 25 25\n9 14 26 18\n16 21 49 32\n18 28 52 36\n18 10.5 64.5 36"
    matrix = numbers(rows).astype(float)
    svd = od.pca(matrix, center=False)
    assert_printed(svd.singular_values, "135.0624 28.05191")
    assert np.linalg.norm(matrix - svd.reconstruct(1)) == pytest.approx(28.05191)
    np.testing.assert_allclose(svd.reconstruct(2), matrix)
    for side in (svd.scores() / svd.singular_values, svd.loadings()):
        np.testing.assert_allclose(side.T @ side, np.eye(2), atol=1e-14)


@pytest.mark.parametrize("negated", [[], RUNS], ids=["as timed", "negated"])
def test_the_decathlon(negated):
    olympic = od.datasets.olympic()
    pca = od.pca(
        olympic, scale=True, transform=("negate", {"features": negated}) if negated else None
    )
    eigenvalues = """3.4182381 2.6063931 0.9432964 0.8780212 0.5566267
        0.4912275 0.4305952 0.3067981 0.2669494 0.1018542"""
    assert_printed(pca.eigenvalues, eigenvalues)
    above_the_diagonal = """-0.54 -0.21 -0.15 0.61 0.64 -0.05 -0.39 -0.06 0.26
        0.14 0.27 -0.52 -0.48 0.04 0.35 0.18 -0.40 0.12
        0.09 -0.30 0.81 0.48 0.60 0.27 -0.09 -0.31 0.15
        0.21 0.12 -0.11 0.55 0.14 -0.32 0.12 0.59 -0.11
        -0.52 -0.06 0.14 0.34 0.44 0.40 0.27 -0.03 0.10"""
    signs = np.where(olympic.features.index.isin(negated), -1, 1)
    on_axes = pca.correlations().to_numpy() * signs[:, None]
    assert_printed((on_axes @ on_axes.T)[np.triu_indices(10, 1)], above_the_diagonal)
    assert od.choose_axes(pca).recommended == 2


def test_the_final_scores():
    olympic = od.datasets.olympic()
    scores = """8488 8399 8328 8306 8286 8272 8216 8189 8180 8167 8143
        8114 8093 8083 8036 8021 7869 7860 7859 7781 7753 7745
        7743 7623 7579 7517 7505 7422 7310 7237 7231 7016 6907"""
    assert_printed(olympic.samples["score"], scores)
    pca = od.pca(olympic, scale=True, transform=("negate", {"features": RUNS}))
    assert pca.scores()["PC1"].idxmax() != olympic.samples["score"].idxmax()


def test_the_first_plane_of_the_mice():
    assert_printed(od.pca(od.datasets.mouse_metabolites(), 2, scale=True).explained.sum(), "0.59")


def test_iris_scores():
    first_six = """-2.257141 -0.4784238 0.12727962 0.024087508
        -2.074013 0.6718827 0.23382552 0.102662845
        -2.356335 0.3407664 -0.04405390 0.028282305
        -2.291707 0.5953999 -0.09098530 -0.065735340
        -2.381863 -0.6446757 -0.01568565 -0.035802870
        -2.068701 -1.4842053 -0.02687825 0.006586116"""
    assert_printed(od.pca(od.datasets.iris(), scale=True).scores()[:6], first_six, up_to_sign=True)


@pytest.mark.parametrize(
    ("name", "options", "stress"),
    [
        ("dune", {"n_axes": 3, "distance": "euclidean", "transform": "auto"}, "0.0754835"),
        ("dune", {}, "0.1183186"),
        ("dune", {"n_axes": 3}, "0.0722692"),
        ("varespec", {}, "0.1000211"),
        ("varespec", {"transform": "auto"}, "0.1825658"),
    ],
)
def test_stresses(name, options, stress):
    assert_printed(od.nmds(getattr(od.datasets, name)(), max_starts=50, **options).stress, stress)
