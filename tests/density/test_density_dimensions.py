"""The default density in several dimensions."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernsmooth_core as ks


def pairs(correlation):
    covariance = [[1, correlation], [correlation, 1]]
    return np.random.default_rng(0).multivariate_normal([0, 0], covariance, 1500)


def test_the_kernel_turns_with_correlated_columns():
    x, scales = pairs(0.995), np.array([1e3, -1e-2])
    kde = ks.Density(x)
    assert 1.3 < kde.pdf([0, 0]) < 1.7  # the truth is 1.59
    assert_array_equal(pickle.loads(pickle.dumps(kde)).pdf(x[:9]), kde.pdf(x[:9]))
    moved = ks.density_bandwidth(x[::-1] * scales + 5).bandwidth
    assert_allclose(moved, kde.bandwidth * np.outer(scales, scales), rtol=0.05)
    assert ks.Density(np.r_[x, [[1e4, -1e4]]]).pdf([0, 0]) > 1.3


def test_each_axis_keeps_its_bandwidth_where_a_matrix_does_not_suit():
    x = pairs(0.9)[:400]
    for kde in (
        ks.Density(pairs(0)),
        ks.Density(x, bounds=(-9, 9)),
        ks.Density(x, kernel="tricube"),
        ks.Density(x[:, [0, 0]]),
        ks.Density(np.c_[x[:, 0], x[:, 1] > 0]),
    ):
        assert kde.bandwidth.shape == (2,)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_region_of_clustered_points_holds_new_ones(seed):
    rng = np.random.default_rng(seed)
    centres, sizes = rng.uniform(0, 10, (12, 2)), np.geomspace(0.02, 1, 12)
    which = rng.integers(12, size=4000)
    x = rng.normal(centres[which], sizes[which, None])
    kde = ks.Density(x[:1000])
    level = np.quantile(kde.pdf(kde.sample(5000, 0)), 0.05)
    assert 0.9 < (kde.pdf(x[1000:]) > level).mean() < 0.97
