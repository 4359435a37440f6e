import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import KERNELS
from scipy import stats

import kernsmooth_core as ks

rng = np.random.default_rng(0)
TWO = np.r_[rng.normal(0, 1, 200), rng.normal(6, 0.5, 100)]
DENSITIES = {
    **{kernel: (TWO, 0.6, {"kernel": kernel}) for kernel in KERNELS},
    "narrow": (TWO, 0.02, {}),
    "weights": (TWO, 0.4, {"weights": rng.integers(3, size=300)}),
    "blend": (rng.lognormal(0, 2, 1500), "auto", {}),
    "point mass": (np.maximum(rng.normal(size=900), 0), "auto", {}),
    "circle": (rng.vonmises(0.1, 3, 200), 0.3, {"period": 2 * np.pi}),
    "steps on a circle": (TWO, 0.3, {"period": 5, "kernel": "uniform"}),
    "far outlier": (np.r_[TWO, 1e7], 0.4, {}),
    **{
        boundary: (rng.exponential(size=300), 0.3, {"bounds": (0, None), "boundary": boundary})
        for boundary in ("reflect", "linear", "likelihood")
    },
}


@pytest.mark.parametrize("name", DENSITIES)
def test_a_region_holds_its_mass_and_the_highest_points(name):
    x, bandwidth, options = DENSITIES[name]
    kde = ks.Density(x, bandwidth, **options)
    points = kde.sample(4000, rng=1)
    heights = kde.pdf(points)
    for mass in (0.02, 0.6, 0.999):
        region, level = kde.region(mass), kde.level(mass)
        assert (np.diff(region.ravel()) > 0).all()
        assert np.diff(kde.cdf(region.ravel()))[::2].sum() == pytest.approx(mass, abs=1e-6)
        inside = np.searchsorted(region.ravel(), points) % 2 == 1
        assert heights[inside].min() > level * (1 - 1e-4)
        assert heights[~inside].max(initial=0) < level * (1 + 1e-4)
    tops = kde.pdf(kde.modes())
    assert (np.diff(tops) <= 1e-12 * tops[0]).all()
    assert tops[0] >= heights.max() * (1 - 1e-9)


def test_one_gaussian():
    kde = ks.Density([3.0], 2)
    assert_allclose(kde.region(0.95), [stats.norm(3, 2).interval(0.95)], atol=1e-7)
    assert_allclose(kde.level([0.5, 0.95]), stats.norm.pdf(stats.norm.ppf([0.75, 0.975])) / 2)
    assert_allclose(kde.modes(), [3], atol=1e-6)


@pytest.mark.parametrize("bandwidth", [0.1, 0.3, 1.0, 5.0])
def test_modes_are_those_of_a_fine_grid(bandwidth):
    kde, grid = ks.Density(TWO, bandwidth), np.linspace(-5, 9, 140_001)
    rises = np.diff(kde.pdf(grid)) > 0
    assert_allclose(np.sort(kde.modes()), grid[1:-1][rises[:-1] & ~rises[1:]], atol=1e-4)


def test_modes_at_a_bound_across_zero_and_on_a_flat_top():
    assert ks.Density([0.1, 0.2, 0.4], 1, bounds=(0, None)).modes() == pytest.approx([0])
    assert ks.Density([23, 0.5], 3, period=24).modes() == pytest.approx([23.75], abs=1e-5)
    assert ks.Density([0, 1], 2, kernel="uniform").modes() == pytest.approx([0.5], abs=1e-3)
    flat = ks.Density(np.arange(100.0), 3, period=100)
    assert not len(flat.modes())
    assert np.diff(flat.region(0.3)).sum() == pytest.approx(30)


def test_times():
    second, origin = np.timedelta64(1, "s"), np.datetime64("2026-01-01", "ns")
    x = np.rint(TWO * 1000)
    plain, timed = ks.Density(x, 500), ks.Density(origin + x.astype(int) * second, 500 * second)
    assert timed.level(0.9) == pytest.approx(plain.level(0.9))
    assert_allclose((timed.region(0.9) - origin) / second, plain.region(0.9), atol=1e-4)
    assert_allclose((timed.modes() - origin) / second, plain.modes(), atol=1e-2)


@pytest.mark.parametrize("axes", [2, 3, 6])
def test_levels_of_a_gaussian_in_several_dimensions(axes):
    masses = np.array([0.05, 0.5, 0.95])
    kde = ks.Density(np.zeros((1, axes)), np.arange(1.0, axes + 1))
    squares = -2 * np.log(kde.level(masses) / kde.pdf(np.zeros(axes)))
    assert_allclose(stats.chi2.cdf(squares, axes), masses, atol=1e-3)


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "tricube"}, {"kernel": "exponential"}, {"bounds": (0, None)}]
)
def test_levels_hold_their_mass_on_a_fine_lattice(options):
    rng = np.random.default_rng(1)
    kde = ks.Density(rng.gamma(2, size=(60, 2)), 0.7, weights=rng.random(60), **options)
    side = np.arange(0 if "bounds" in options else -8, 16, 0.025) + 0.0125
    heights = kde.pdf(np.stack(np.meshgrid(side, side), -1).reshape(-1, 2))
    for mass, level in zip((0.3, 0.9), kde.level([0.3, 0.9]), strict=True):
        assert heights[heights >= level].sum() * 0.025**2 == pytest.approx(mass, abs=1e-3)


def test_refusals():
    kde = ks.Density(TWO, 1)
    for mass in (0, 1, 95, np.nan):
        with pytest.raises(ValueError, match="mass must be between"):
            kde.level(mass)
    with pytest.raises(ValueError, match="one number"):
        kde.region([0.5, 0.9])
    with pytest.raises(ValueError, match="modes is for one dimension"):
        ks.Density(TWO.reshape(-1, 2), 1).modes()
    with pytest.raises(ValueError, match="level needs a fixed bandwidth"):
        ks.Density(TWO, ks.Neighbors(9)).level(0.5)
