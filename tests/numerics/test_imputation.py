import numpy as np
import pytest
from scipy import sparse
from support import reference

import ordinate as od
from ordinate.numerics.linalg.imputation import impute


def planted(rank, shape=(150, 40), noise=0.5, seed=0):
    """A complete table, and a copy with a tenth of its cells hidden."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1]))
    complete = signal + noise * rng.normal(size=shape)
    return complete, np.where(rng.random(shape) < 0.1, np.nan, complete)


def fill(gappy, **options):
    return impute(gappy, np.ones(gappy.shape[0]), **options)


def error(filled, complete, gappy):
    return np.sqrt(np.mean((filled - complete)[np.isnan(gappy)] ** 2))


@pytest.mark.parametrize("case", reference("imputation")["fits"], ids=lambda case: case["dataset"])
def test_agrees_with_missmda(case):
    values = getattr(od.datasets, case["dataset"])().to_frame().to_numpy(float, copy=True)
    spread = np.broadcast_to(values.std(axis=0), values.shape).flat[::11]
    values.flat[::11] = np.nan
    found = impute(values, np.array(case["weights"], float), rank=case["rank"])
    assert found.converged
    assert np.abs((found.values.flat[::11] - case["filled"]) / spread).max() < 1e-4


@pytest.mark.parametrize("rank", [1, 3, 6])
@pytest.mark.parametrize("shape", [(150, 40), (40, 300)])
def test_hidden_cells_come_back_to_within_the_noise(rank, shape):
    complete, gappy = planted(rank, shape)
    found = fill(gappy)
    assert rank <= found.rank <= rank + 2
    assert error(found.values, complete, gappy) < 1.25 * 0.5


def test_noise_gets_its_means():
    _, gappy = planted(0)
    found = fill(gappy)
    assert found.rank == 0
    np.testing.assert_allclose(found.values, np.where(np.isnan(gappy), np.nanmean(gappy, 0), gappy))


def test_a_table_without_noise_is_completed():
    complete, gappy = planted(2, noise=0)
    assert error(fill(gappy, rank=2).values, complete, gappy) < 1e-4


def test_too_high_a_rank_does_little_harm():
    complete, gappy = planted(3)
    assert error(fill(gappy, rank=10).values, complete, gappy) < 1.25 * 0.5
    assert fill(gappy, rank=40).rank == fill(gappy).rank


def test_beats_the_means_on_real_data_in_mixed_units():
    complete = od.datasets.wine().to_frame().to_numpy()
    gappy = np.where(np.random.default_rng(0).random(complete.shape) < 0.1, np.nan, complete)
    spread = complete.std(axis=0)
    by_means = error(np.nanmean(gappy, 0) / spread, complete / spread, gappy)
    assert error(fill(gappy).values / spread, complete / spread, gappy) < 0.8 * by_means


def test_known_cells_and_the_input_stay_as_they_are():
    _, gappy = planted(2)
    before, known = gappy.copy(), ~np.isnan(gappy)
    np.testing.assert_array_equal(fill(gappy).values[known], before[known])
    np.testing.assert_array_equal(gappy, before)


def test_order_units_and_storage_change_nothing():
    _, gappy = planted(2)
    expected, units = fill(gappy).values, np.geomspace(1e-8, 1e8, 40)
    np.testing.assert_allclose(fill(gappy[::-1]).values[::-1], expected, atol=1e-8)
    np.testing.assert_allclose(fill(gappy * units).values / units, expected, atol=1e-8)
    np.testing.assert_allclose(fill(np.asfortranarray(gappy)).values, expected, atol=1e-8)
    np.testing.assert_allclose(fill(sparse.csc_array(gappy)).values, expected, atol=1e-8)


def test_a_row_of_weight_zero_is_filled_and_changes_no_other():
    complete, gappy = planted(2)
    found = impute(gappy, np.arange(150) >= 20, rank=2).values
    np.testing.assert_allclose(found[20:], fill(gappy[20:], rank=2).values, atol=1e-4)
    assert error(found[:20], complete[:20], gappy[:20]) < 1.25 * 0.5


@pytest.mark.parametrize(
    ("gappy", "expected"),
    [
        ([[1], [3], [np.nan]], 2),
        ([[1, 5], [2, np.nan]], 5),
        ([[1, 0.1], [1, 0.1], [1, np.nan]], 0.1),
        ([[1, 2, 7], [2, 1, 7], [4, 3, 7], [9, 9, np.nan]], 7),
    ],
)
@pytest.mark.parametrize("rank", [None, 1])
def test_tiny_and_constant_tables(gappy, expected, rank):
    assert fill(np.array(gappy), rank=rank).values[-1, -1] == pytest.approx(expected)
