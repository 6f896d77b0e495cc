import numpy as np
import pytest

from ordinate.numerics.linalg.qr import orthonormal_basis


@pytest.mark.parametrize("size", [1e-8, 1, 1e8])
def test_weighted_basis_spans_the_terms_in_order(size):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(90, 40)) * size, rng.normal(1e6, 1, (90, 2))
    weights = rng.dirichlet(np.ones(90))
    terms = [first, first[:, :1] * 2 + 3 * size, np.full((90, 1), 0.1), second]
    basis = orthonormal_basis(terms, weights)
    assert basis.spans == [slice(0, 40), slice(40, 40), slice(40, 40), slice(40, 42)]
    assert np.flatnonzero(basis.aliased).tolist() == [40, 41]
    whole = np.column_stack([np.sqrt(weights), basis.vectors])
    np.testing.assert_allclose(whole.T @ whole, np.eye(43), atol=1e-13)
    centred = np.sqrt(weights)[:, None] * (np.hstack(terms) - basis.means)
    np.testing.assert_allclose(centred @ basis.coefficients(np.eye(42)), basis.vectors, atol=1e-8)


def test_more_columns_than_samples():
    basis = orthonormal_basis([np.random.default_rng(0).normal(size=(5, 70))])
    assert np.flatnonzero(~basis.aliased).tolist() == [0, 1, 2, 3]
