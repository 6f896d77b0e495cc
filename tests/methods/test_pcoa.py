import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from support import assert_same_axes

import ordinate as od


@pytest.fixture
def star():
    """A point at distance 1 from three that are 2 apart."""
    values = [[0, 1, 1, 1], [1, 0, 2, 2], [1, 2, 0, 2], [1, 2, 2, 0]]
    return od.Distances(pd.DataFrame(values, list("oabc"), list("oabc")))


def test_a_negative_eigenvalue_is_reported_and_counted(star):
    pcoa = od.pcoa(star)
    np.testing.assert_allclose(pcoa.eigenvalues, [2, 2])
    np.testing.assert_allclose(pcoa.negative_eigenvalues, [-0.25])
    np.testing.assert_allclose(pcoa.explained, [2 / 3.75] * 2)
    assert "-0.25" in repr(pcoa)


@pytest.mark.parametrize(("correction", "first"), [("lingoes", 2.25), ("cailliez", 2.799038)])
def test_corrections(star, correction, first):
    pcoa = od.pcoa(star, correction=correction)
    np.testing.assert_allclose(pcoa.eigenvalues, [first] * 2, atol=1e-6)
    assert pcoa.negative_eigenvalues.empty
    assert correction in repr(pcoa)


@pytest.mark.parametrize("correction", [None, "lingoes", "cailliez"])
@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_euclidean_distances_give_the_pca(table, correction, unit):
    pcoa = od.pcoa(table * unit, distance="euclidean", correction=correction)
    pca = od.pca(table * unit)
    np.testing.assert_allclose(pcoa.eigenvalues, 5 * pca.eigenvalues)
    assert_same_axes(pcoa.scores(), pca.scores())
    np.testing.assert_allclose(pcoa.correlations().abs(), pca.correlations().abs())
    for quantity in ("cos2", "contributions"):
        np.testing.assert_allclose(*(getattr(it, quantity)("samples") for it in (pcoa, pca)))
    assert pcoa.negative_eigenvalues.empty


@pytest.mark.parametrize("correction", [None, "lingoes", "cailliez"])
def test_a_few_axes_of_many_samples_are_exact(correction):
    counts = np.random.default_rng(0).negative_binomial(1, 0.2, (520, 12)) + 1
    distances = od.Distances(squareform(pdist(counts, "braycurtis")))
    few, many = (od.pcoa(distances, count, correction=correction) for count in (3, 50))
    np.testing.assert_allclose(few.explained, many.explained[:3], rtol=1e-10)
    np.testing.assert_allclose(few.scores(), many.scores().iloc[:, :3], atol=1e-8)
    np.testing.assert_allclose(few.negative_eigenvalues, many.negative_eigenvalues[-1:], rtol=1e-8)
    assert many.negative_eigenvalues.empty == bool(correction)


def test_weights_count_as_copies(table):
    weighted = od.pcoa(table, weights=[2, 1, 1, 1, 1, 1])
    copied = od.pcoa(pd.concat([table, table.iloc[:1].rename({"s1": "s7"})]))
    np.testing.assert_allclose(weighted.explained, copied.explained)
    np.testing.assert_allclose(weighted.scores(), copied.scores().iloc[:6], atol=1e-12)


@pytest.mark.parametrize("correction", [None, "lingoes", "cailliez"])
def test_a_sample_of_no_weight_is_projected(correction):
    dune = od.datasets.dune()
    rest = od.pcoa(dune[1:], 4, correction=correction)
    weighted = od.pcoa(dune, 4, correction=correction, weights=np.arange(20) > 0)
    np.testing.assert_allclose(weighted.explained, rest.explained)
    np.testing.assert_allclose(weighted.eigenvalues, rest.eigenvalues)
    assert_same_axes(weighted.scores(), rest.project(dune))


def test_new_samples_land_where_the_pca_puts_them(table):
    fits = od.pcoa(table[:5], distance="euclidean"), od.pca(table[:5])
    assert_same_axes(*(fit.project(table[list("dcba")]) for fit in fits))


def test_ready_made_distances_give_the_same_map_and_project(exp):
    distances = od.distance(exp)
    given = od.pcoa(distances.to_frame().iloc[::-1].pipe(od.Distances))
    scores = od.pcoa(exp).scores()
    np.testing.assert_allclose(given.scores().loc[scores.index], scores, atol=1e-12)
    np.testing.assert_allclose(given.project(distances.to_frame()), scores, atol=1e-12)


def test_a_flipped_ordination_projects_flipped(exp):
    flipped = od.pcoa(exp, transform="wisconsin", correction="cailliez").flip(1)
    np.testing.assert_allclose(flipped.project(exp), flipped.scores(), atol=1e-12)


def test_two_samples(table):
    assert od.pcoa(table[:2]).scores().diff().iloc[1].abs().item() == pytest.approx(0.2)


@pytest.mark.parametrize("rows", [[0], [0, 0, 0]])
def test_samples_that_do_not_differ_are_refused(table, rows):
    with pytest.raises(ValueError, match="two that differ|at least (2|two)"):
        od.pcoa(table.to_numpy()[rows])


@pytest.mark.parametrize("options", [{"correction": "sqrt"}, {"n_axes": 0}, {"weights": [-1] * 6}])
def test_bad_options_store_nothing(exp, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        od.pcoa(exp, **options)
    assert not exp.ordinations
