"""Blocks cover each row once, and summaries do not depend on how a table is stored."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

from ordinate.numerics.linalg.centred_blocks import SparseBlock, unpack
from ordinate.numerics.tables import statistics
from ordinate.numerics.tables.blocks import map_rows, stack_rows, to_dense

VALUES = np.random.default_rng(0).poisson(np.geomspace(0.01, 3, 30), (101, 30)).astype(float)
STORAGES = {
    "dense": np.asarray,
    "csc": sparse.csc_array,
    "lazy": lambda values: da.from_array(values, (40, 20)).map_blocks(sparse.csr_matrix),
}


@pytest.mark.parametrize("storage", STORAGES)
def test_each_block_comes_with_its_own_rows(storage):
    table = STORAGES[storage](VALUES)
    for block, rows in map_rows(lambda *both: both, table, size=100):
        np.testing.assert_array_equal(to_dense(block), VALUES[rows])
    differences = stack_rows(lambda block, part: to_dense(block) - part, table, VALUES, size=100)
    np.testing.assert_array_equal(differences, np.zeros_like(VALUES))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("compiled_from", [0, np.inf])
def test_column_summaries_leave_missing_values_out(monkeypatch, storage, compiled_from):
    monkeypatch.setattr(statistics, "_WORTH_COMPILING", compiled_from)
    values = VALUES.copy()
    values[::7, 3], values[:, 5] = np.nan, values[:, 5] + 1e6
    summary = statistics.summarise_columns(STORAGES[storage](values))
    np.testing.assert_allclose(summary.mean, np.nanmean(values, axis=0), rtol=1e-14)
    np.testing.assert_allclose(summary.variance, np.nanvar(values, axis=0, ddof=1), rtol=1e-8)
    np.testing.assert_array_equal(summary.zeros, (values == 0).sum(axis=0))


@pytest.mark.parametrize("columns", [slice(None), slice(10), slice(25, None)])
def test_the_sparse_cross_product_with_rare_and_common_columns(columns):
    from ordinate.numerics.tables.sparse_gram import cross_product

    values, weights = VALUES[:, columns], np.arange(101) % 3 / 2
    found = unpack(cross_product(sparse.csr_array(values), weights), values.shape[1])
    np.testing.assert_allclose(found, values.T * weights @ values, rtol=1e-13)


@pytest.mark.parametrize("n_full", [0, 1, 20, 101])
def test_the_sparse_cross_product_with_full_rows(n_full):
    values, weights = np.eye(101, 30) + np.eye(101, 30, -30), np.arange(101) % 3 / 2
    values[:n_full] = VALUES[:n_full] + 1
    found = unpack(SparseBlock(sparse.csr_array(values), weights).cross_product(weights), 30)
    np.testing.assert_allclose(found, values.T * weights**3 @ values, rtol=1e-13)
