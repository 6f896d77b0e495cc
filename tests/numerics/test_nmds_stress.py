import threading

import numpy as np
import pytest
from scipy.optimize import approx_fprime, isotonic_regression
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform

from ordinate.numerics.linalg.procrustes import superimpose
from ordinate.numerics.nmds.binned_stress import BinnedStress, bin_pairs
from ordinate.numerics.nmds.isotonic import pava, thin
from ordinate.numerics.nmds.lbfgs import LBFGS
from ordinate.numerics.nmds.ranking import Dissimilarities
from ordinate.numerics.nmds.stress import ExactStress

TIES = {
    "none": lambda values: values,
    "small": lambda values: values.round(3),
    "large": lambda values: values.round(1),
    "ceiling": lambda values: values.clip(max=1),
}


def dissimilarities(condensed, tolerance=1e-9):
    condensed.flags.writeable = False
    return Dissimilarities(condensed, len(squareform(condensed)), tolerance)


def problem(n_samples, ties, n_axes=2):
    hidden = np.random.default_rng(n_samples).normal(size=(n_samples, n_axes + 1)) / 2
    return dissimilarities(TIES[ties](pdist(hidden) + 0.1)), hidden.T[:n_axes].copy()


@pytest.mark.parametrize("size", [1, 2, 16, 17, 1000])
@pytest.mark.parametrize("trend", [-1, 0, 0.01, 100])
def test_thinning_and_pooling_give_the_monotone_regression(size, trend):
    values = np.random.default_rng(size).normal(size=size).round(1) + trend * np.arange(size)
    expected, sizes = isotonic_regression(values).x, np.empty(size, np.int32)
    count = pava(values, sizes, 0, thin(values, sizes))
    np.testing.assert_allclose(np.repeat(values[:count], sizes[:count]), expected, atol=1e-9)


@pytest.mark.parametrize("weak", [True, False])
@pytest.mark.parametrize("ties", TIES)
def test_exact_gradient(ties, weak):
    data, points = problem(12, ties, n_axes=3)
    stress, gradient = ExactStress(data.ranked(), weak), np.empty(points.shape)
    numeric = approx_fprime(points.ravel(), lambda it: stress(it.reshape(3, 12), gradient))
    stress(points, gradient)
    np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-6)


@pytest.mark.parametrize("weak", [True, False])
@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize(("n_samples", "n_axes"), [(201, 3), (600, 2)])
def test_bins_stand_in_for_the_exact_stress(n_samples, n_axes, ties, weak):
    data, points = problem(n_samples, ties, n_axes)
    ranking, (exact, rough) = data.ranked(), np.empty((2, *points.shape))
    expected = ExactStress(ranking, weak)(points, exact)
    binned = BinnedStress(bin_pairs(ranking, weak), ranking.twins, n_axes)
    values = [binned(points, rough) for _ in range(4)]
    assert expected * (1 - 1e-5) < values[-1] < expected * 1.02
    assert np.linalg.norm(rough - exact) < 0.05 * np.linalg.norm(exact)


def test_a_chain_of_close_values_is_not_one_tie():
    ranking = dissimilarities(np.linspace(0.9, 1, 4950), tolerance=3e-5).ranked()
    assert 40 < np.count_nonzero(~ranking.tied) < 60


def test_zero_apart_is_a_twin_only_if_alike_to_all_others():
    assert dissimilarities(np.array([0.0, 1, 2, 1, 2, 3])).ranked().twins.tolist() == [0, 0, 2, 3]
    assert dissimilarities(np.array([0.0, 1, 2, 1, 4, 3])).ranked().twins.tolist() == [0, 1, 2, 3]


def test_a_descent_gives_up_when_told_to():
    data, points = problem(30, "none")
    stress, stop, descent = (
        ExactStress(data.ranked(), True),
        threading.Event(),
        LBFGS(points, 1.0),
    )
    assert not descent.run(lambda *arrays: stop.set() or stress(*arrays), 0, stop)
    assert descent.evaluations == 1


def test_superimposition_is_scipys():
    target, *others = np.random.default_rng(0).normal(size=(3, 9, 3))
    found = superimpose(target, np.stack(others)[..., :2])
    for number, other in enumerate(others):
        _, moved, disparity = procrustes(target, other * [1, 1, 0])
        np.testing.assert_allclose(found.moved[number], moved, atol=1e-12)
        assert 1 - found.correlation[number] ** 2 == pytest.approx(disparity)
