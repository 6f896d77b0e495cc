import numpy as np
import pytest
from matplotlib.path import Path
from support import reference

from ordinate.plot._draw import geometry

R = reference("outlines")
XY = np.array(R["xy"])


@pytest.mark.parametrize("kind", ["spread", "confidence"])
def test_ellipses_are_those_of_r(kind):
    for expected in R[kind]:
        border = getattr(geometry, f"{kind}_ellipse")(XY, expected["level"]) - expected["center"]
        radii = np.einsum("ij,jk,ik->i", border, np.linalg.inv(expected["shape"]), border)
        np.testing.assert_allclose(radii, 1, rtol=1e-10)
        np.testing.assert_allclose(border[:-1].mean(axis=0), 0, atol=1e-12)


def test_confidence_ellipse_covers_the_mean_of_small_groups():
    draws = np.random.default_rng(0).multivariate_normal([0, 0], [[4, 1], [1, 1]], (1500, 4))
    covered = [Path(geometry.confidence_ellipse(it, 0.8)).contains_point((0, 0)) for it in draws]
    assert np.mean(covered) == pytest.approx(0.8, abs=0.03)


def test_hull_is_that_of_r():
    corners = geometry.hull(XY)
    assert sorted(map(tuple, corners[:-1])) == sorted(map(tuple, XY[R["hull"]]))
    assert (corners[0] == corners[-1]).all()


@pytest.mark.parametrize("count", [1, 2, 5])
def test_hull_of_points_on_a_line_is_its_ends(count):
    points = np.outer(np.arange(count), [-1.0, 2.0])
    np.testing.assert_array_equal(geometry.hull(points), points[[0, -1, 0]])


def test_ellipse_of_points_on_a_line_lies_on_it():
    border = geometry.spread_ellipse(np.outer(np.arange(5), [1.0, 2.0]), 0.95)
    np.testing.assert_allclose(border[:, 1], 2 * border[:, 0], atol=1e-6)


def test_regression_lines_are_those_of_r():
    np.testing.assert_allclose(geometry.regression_line(XY, 0).feet, np.c_[XY[:, 0], R["y_on_x"]])
    np.testing.assert_allclose(geometry.regression_line(XY, 1).feet, np.c_[R["x_on_y"], XY[:, 1]])
    weighted = geometry.regression_line(XY, 0, np.arange(1, len(XY) + 1))
    np.testing.assert_allclose(weighted.feet[:, 1], R["weighted"])


def test_principal_line_is_that_of_r():
    line = geometry.principal_line(XY)
    assert abs(line.direction @ R["principal"]) == pytest.approx(1)
    np.testing.assert_allclose((XY - line.feet) @ line.direction, 0, atol=1e-12)
