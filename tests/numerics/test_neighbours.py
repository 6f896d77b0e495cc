import numpy as np
from scipy.spatial.distance import pdist

from ordinate.numerics.pairwise.neighbours import among_distances, among_points


def members(blocks):
    return sorted(np.flatnonzero(blocks == it).tolist() for it in set(blocks))


def test_blocks_are_twins_or_the_nearest_of_a_stratum():
    points = np.array([9, 1, 5, 5, 5, 2, 8, 1.1, 8.9, 20])[:, None]
    blocks = among_distances(pdist(points), np.array([0, 0, 0, 0, 0, 0, 0, 1, 1, 1]))
    assert members(blocks) == [
        [0, 6],
        [1, 5],
        [2, 3, 4],
        [7],
        [8],
        [9],
    ]  # the last are too far apart


def test_points_are_compared_in_standard_units():
    points = np.column_stack([np.arange(8) % 2, np.arange(8) * 1e3])
    assert members(among_points(points, np.zeros(8, int))) == members(
        among_points(points * [1e6, 1], np.zeros(8, int))
    )
    assert members(among_points(points[:, 1:], np.zeros(8, int))) == [[0, 1, 2, 3], [4, 5, 6, 7]]
