"""Requests that the kernels cannot serve are refused."""

import numpy as np
import pytest
import table
from numpy.testing import assert_array_equal

import kernsmooth_core as ks
from kernsmooth_core._data.coordinates import Coordinates
from kernsmooth_core._data.samples import Samples
from kernsmooth_core._engine.curve import Curve
from kernsmooth_core._engine.fit import Queries, Request
from kernsmooth_core._spec.options import parse_options

pytestmark = pytest.mark.numerical

RNG = np.random.default_rng(0)
X, Y = Coordinates(RNG.uniform(0, 100, 2000)), RNG.normal(size=(2000, 3))


def estimates(x, y, window, kernel, queries, **options):
    options = parse_options(1, kernel=kernel, degree=1, workers=1, **options)
    curve = Curve(Samples(x, y, None), window, None, options)
    curve.estimate(queries(curve), Request(), out := np.empty(y.shape))
    return out


@pytest.mark.parametrize("kernel", ["gaussian", "tricube"])
@pytest.mark.parametrize("y", [Y[:, 0].copy(), Y], ids=["one", "columns"])
@pytest.mark.parametrize("x", [X, Coordinates(Y[:, 1:].copy())], ids=["1-D", "2-D"])
def test_widths_are_refused_with_a_fixed_bandwidth(x, y, kernel):
    with pytest.raises(ValueError, match="widths need a window of neighbours"):
        estimates(x, y, 5.0, kernel, lambda _: Queries(x, np.full(len(y), 2.0)))


@pytest.mark.parametrize("side", ["both", "past"])
@pytest.mark.parametrize("y", [Y[:, 0].copy(), Y], ids=["one", "columns"])
def test_widths_must_vary_as_distances_to_neighbours_do(y, side):
    def fit(queries):
        return estimates(X, y, ks.Neighbors(200), "tricube", queries, side=side)

    plain = Queries(X)
    assert_array_equal(fit(lambda curve: curve.measured(plain)), fit(lambda _: plain))
    for widths in (5 + Y[:, 1] % 1, *(np.full(len(y), bad) for bad in (0.0, np.nan, np.inf))):
        with pytest.raises(ValueError, match="no more than the distance"):
            fit(lambda _, widths=widths: plain._replace(widths=widths))


@pytest.mark.parametrize(("distance", "remote"), [(1e150, False), (1e160, True)])
def test_c_and_python_refuse_the_same_remote_queries_in_several_dimensions(distance, remote):
    x, y, at = Y[:50, 1:].copy(), Y[:50, 0].copy(), np.array([[0, 0], [distance, 0]])
    status, out = table.smooth_nd(x, y, [1, 1], at, degree=0)
    if remote:
        assert (status, *out) == (-9, -7, -7)  # KERNSMOOTH_RESCALE, and nothing is written
        with pytest.raises(ValueError, match="position 1 whose squared distance"):
            ks.smooth(x, y, 1, at=at, degree=0)
    else:
        assert status == 0
        assert_array_equal(out, ks.smooth(x, y, 1, at=at, degree=0))
