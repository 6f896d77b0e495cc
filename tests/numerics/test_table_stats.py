import numpy as np
import pytest
from scipy import sparse

from ordinate.numerics.tables.hashing import RowHasher, digest
from ordinate.numerics.tables.statistics import table_stats


def test_statistics_and_fingerprint_do_not_depend_on_storage_or_order():
    rng = np.random.default_rng(0)
    values = rng.poisson(0.5, (3000, 400)).astype(float)
    values[5, 5], values[6, 6] = np.nan, -2
    rows, columns = (rng.integers(0, 2**63, n).astype(np.uint64) for n in values.shape)

    def facts(table, rows=rows, columns=columns):
        stats = table_stats(table, RowHasher(columns, len(rows)), tally=True)
        return (*stats[1:5], stats.n_zeros, stats.is_whole, digest(stats.row_hashes, rows))

    found = facts(values)
    assert found[:-1] == (-2, np.nanmax(values), 1, 0, (values == 0).sum(), True)
    np.testing.assert_array_equal(table_stats(values).row_totals, np.nansum(values, axis=1))
    assert np.isnan(values[5, 5])
    for other in (sparse.csc_array(values), np.asfortranarray(values, np.float32)):
        assert facts(other) == found
    assert facts(values[::-1, ::-1], rows[::-1], columns[::-1]) == found
    assert facts(values[::-1])[-1] != found[-1]
    values[0, 0] += 1e-9
    assert facts(values)[-1] != found[-1]


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_values_that_are_not_finite_are_counted_and_left_out(storage):
    stats = table_stats(storage(np.array([[np.inf, -np.inf, 2], [np.nan, 3, 4.5]])), tally=True)
    assert list(stats.row_totals) == [2, 7.5]
    assert stats[1:] == (2, 4.5, 1, 2, None, 0, False)


def test_the_zeros_that_a_sparse_table_omits_are_among_its_extremes():
    assert table_stats(sparse.csr_array([[0, 3]]))[1:3] == (0, 3)
    assert table_stats(sparse.csr_array([[0, -3]]))[1:3] == (-3, 0)
    assert table_stats(sparse.csr_array((2, 2)))[1:3] == (0, 0)
