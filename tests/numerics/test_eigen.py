import numpy as np
import pytest

from ordinate.numerics.linalg.eigen import lowest_eigenpair, spectrum

SIZE = 600
SPECTRA = {
    "falling": np.concatenate([1 / np.arange(1, 401), -0.1 / np.arange(1, 201)]),
    "crowded": np.linspace(1, -0.5, SIZE),
    "repeated": np.concatenate([[5.0] * 4, [3.0] * 3, np.linspace(1, -1, SIZE - 7)]),
    "of low rank": np.concatenate([[3.0, 2.0, 1.0], np.zeros(SIZE - 3)]),
    "never negative": 0.9 ** np.arange(SIZE),
    "all equal": np.concatenate([np.ones(SIZE - 1), [0.0]]),
}


@pytest.fixture(scope="module")
def turn():
    return np.linalg.qr(np.random.default_rng(0).normal(size=(SIZE, SIZE)))[0]


@pytest.mark.slow
@pytest.mark.parametrize("kind", SPECTRA)
@pytest.mark.parametrize(("count", "unit"), [(6, 1e-16), (30, 1e16)])
def test_both_ends_are_exact(turn, kind, count, unit):
    values = -np.sort(-SPECTRA[kind])
    matrix = (turn * values) @ turn.T
    found = spectrum(matrix * unit, count)
    np.testing.assert_allclose(found.values / unit, values[:count], atol=1e-12)
    np.testing.assert_allclose(matrix @ found.vectors, found.vectors * values[:count], atol=1e-9)
    np.testing.assert_allclose(found.vectors.T @ found.vectors, np.eye(count), atol=1e-10)
    assert min(found.others[-1] / unit, 0) == pytest.approx(min(values[-1], 0), abs=1e-9)


@pytest.mark.parametrize("lowest", [-0.1, -1e-9])
def test_the_lowest_pair_is_found_however_near_zero(turn, lowest):
    value, vector = lowest_eigenpair(
        (turn * np.append(0.9 ** np.arange(SIZE - 1), lowest)) @ turn.T
    )
    assert value == pytest.approx(lowest, abs=1e-14)
    assert abs(vector @ turn[:, -1]) == pytest.approx(1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_iteration_converges_where_squared_residuals_do_not_fit_a_float(turn, unit):
    values = SPECTRA["crowded"]
    found = spectrum((turn * values) @ turn.T * unit, 3)
    np.testing.assert_allclose(found.values / unit, values[:3], atol=1e-12)
