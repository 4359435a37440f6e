"""With no bandwidth, the curve is about as good as any single bandwidth gives, or better."""

import pickle
from functools import partial

import numpy as np
import pytest
from signals import autoregression, blocks, bumps, doppler, heavisine

import kernsmooth_core as ks
from kernsmooth_core.sklearn import KernelRegressor

T = np.arange(1, 1025) / 1024


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def over_best(x, y, truth, **options):
    """The default's squared error, over that of the best single bandwidth."""
    widths = ["auto", *np.ptp(x) * np.geomspace(0.5 / len(x), 0.3, 16)]
    errors = [rms(ks.smooth(x, y, h, undefined="nan", **options) - truth) for h in widths]
    return (errors[0] / np.nanmin(errors[1:])) ** 2


def scaled(curve, x=T):
    return 3 * curve(x) / curve(x).std()


def generators(count):
    return map(np.random.default_rng, range(count))


@pytest.mark.parametrize(
    ("curve", "share"), [(doppler, 0.5), (bumps, 0.5), (blocks, 0.2), (heavisine, 0.8)]
)
def test_peaks_jumps_and_chirps_beat_the_best_single_bandwidth(curve, share):
    truth = scaled(curve)
    ratios = [over_best(T, truth + rng.normal(size=1024), truth) for rng in generators(4)]
    assert np.mean(ratios) < share


@pytest.mark.parametrize("slope", [0, 3])
def test_a_straight_line_takes_few_degrees_of_freedom(slope):
    fits = [ks.Regression(T, slope * T + rng.normal(size=1024)) for rng in generators(8)]
    assert np.median([fit.degrees_of_freedom for fit in fits]) < 3


@pytest.mark.parametrize(
    "case", ["uneven", "precisions", "correlated", "outliers", "ties", "period", "long"]
)
def test_it_adapts_under_any_noise(case):
    rng, options = np.random.default_rng(0), {}
    x = np.sort(rng.random(100_000 if case == "long" else 4000))
    x, noise = x.round(3) if case == "ties" else x, rng.normal(size=len(x))
    truth = scaled(bumps, x)
    if case == "uneven":
        noise *= 0.1 + 2 * x
    elif case == "precisions":
        options["weights"] = rng.lognormal(0, 1.5, len(x))
        noise /= np.sqrt(options["weights"])
    elif case == "correlated":
        noise = 0.5 * autoregression(noise, 0.6)
    elif case == "outliers":
        truth, options["robust"] = scaled(blocks, x), 2
        noise[::37] += 40
    elif case == "period":
        x, options["period"] = x + rng.integers(5, size=len(x)), 1
        options["at"] = x
    fitted = ks.smooth(x, truth + noise, **options)
    assert rms(fitted - truth) < 0.8 * rms(ks.smooth(x, truth + noise, "fixed", **options) - truth)


@pytest.mark.parametrize("n", [30_000, 100_000, 1_000_000])
@pytest.mark.parametrize("case", ["normal", "heavy", "ties", "binomial"])
def test_the_error_of_a_long_smooth_series_falls_with_its_length(case, n):
    rng = np.random.default_rng(n)
    x = rng.random(n).round(4 if case == "ties" else 16)
    truth, options = 0.5 + 0.4 * np.sin(6 * x), {}
    y = truth + 0.3 * (rng.standard_t(3, n) if case == "heavy" else rng.normal(size=n))
    if case == "binomial":
        y, options = rng.random(n) < truth, {"family": "binomial"}
    assert rms(ks.smooth(x, y, **options) - truth) < 0.5 * np.sqrt(40 / n)


def test_a_slope_adapts_too():
    x = np.linspace(0, 1, 4000)
    peak = np.exp(-0.5 * ((x - 0.3) / 0.01) ** 2)
    y = x + peak + np.random.default_rng(0).normal(0, 0.05, 4000)
    assert over_best(x, y, 1 - peak * (x - 0.3) / 0.01**2, derivative=1) < 0.5


def test_one_bad_value_spoils_only_its_own_stretch():
    truth, errors = np.sin(np.arange(1000) / 60), []
    for rng in generators(5):
        y = truth + rng.normal(0, 0.2, 1000)
        y[100] = -999
        errors.append(rms((ks.smooth(None, y) - truth)[400:]))
    assert np.mean(errors) < 0.04


def test_skewed_x_gives_a_whole_curve():
    errors = []
    for rng in generators(31):
        x = rng.lognormal(10, 1, 1000)
        at = np.linspace(x.min(), x.max(), 500)
        errors.append(rms(ks.smooth(x, np.log(x) + rng.normal(0, 0.5, 1000), at=at) - np.log(at)))
    assert np.median(errors) < 0.2


def test_rare_events_are_calibrated_into_their_tail():
    worst = []
    for rng in generators(61):
        p = rng.beta(1, 12, 3000)
        worst.append(np.abs(ks.smooth(p, rng.random(3000) < p, family="binomial") - p).max())
    assert np.median(worst) < 0.25


def test_counts_adapt():
    rates = 2 + 20 * bumps(T)
    assert over_best(T, np.random.default_rng(0).poisson(rates), rates, family="poisson") < 1


@pytest.mark.parametrize("curve", [doppler, bumps, blocks, heavisine])
def test_bands_cover(curve):
    truth, inside = scaled(curve), []
    for rng in generators(4):
        band = ks.Regression(T, truth + rng.normal(size=1024), "adaptive").interval()
        inside.append((band.lower < truth) & (truth < band.upper))
    assert 0.9 < np.mean(inside) < 0.99


def test_bands_take_every_option():
    y = scaled(doppler) + np.random.default_rng(0).normal(size=1024)
    fit, at = ks.Regression(T, y), [0.3, 0.9]
    plain = fit.interval(at)
    for wider in ({"simultaneous": True}, {"prediction": True}, {"level": 0.99}):
        assert (fit.interval(at, **wider).upper > plain.upper).all()
    assert fit.interval(at, groups=np.arange(1024) % 20).se == pytest.approx(plain.se, rel=0.5)
    assert np.isfinite(fit.interval(at, derivative=1)).all()


def test_scikit_learn_gets_the_blend():
    y = scaled(blocks) + np.random.default_rng(0).normal(size=1024)
    assert KernelRegressor().fit(T[:, None], y).predict(T[:, None]) == pytest.approx(
        ks.smooth(T, y)
    )


@pytest.mark.parametrize("options", [{}, {"kernel": "tricube"}, {"period": 1.2}, {"derivative": 1}])
@pytest.mark.parametrize("seed", range(4))
def test_a_gap_has_no_holes(seed, options):
    rng = np.random.default_rng(seed)
    x = np.r_[rng.uniform(0, 0.3, 250), rng.uniform(0.7, 1, 250)]
    y = np.sin(2 * np.pi * x) + rng.normal(0, 0.3, 500)
    fit = ks.Regression(x, y, **options)
    assert np.abs(fit(np.linspace(x.min(), x.max(), 1000))).max() < 12


def test_precise_samples_are_not_taken_for_outliers_among_noisy_ones():
    x, errors = np.linspace(0, 1, 500), []
    for rng in map(np.random.default_rng, range(12)):
        weights, truth = rng.lognormal(0, 1.5, 500), np.sin(2 * np.pi * x)
        y = truth + rng.normal(0, 0.3, 500) / np.sqrt(weights)
        errors.append([ks.smooth(x, y, h, weights=weights) - truth for h in ("auto", "fixed")])
    assert np.divide(*np.square(errors).mean(axis=(0, 2))) < 1.25


@pytest.mark.parametrize("seed", range(4))
def test_overdispersed_counts_have_no_spikes(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.lognormal(size=3000), rng.poisson(rng.lognormal(1.3, 0.9, 3000))
    assert ks.smooth(x, y, family="poisson")[x < 5].max() < 2 * y.mean()


@pytest.mark.parametrize("method", ["auto", "adaptive"])
@pytest.mark.parametrize("period", [None, 7])
@pytest.mark.parametrize("kind", ["curve", "density"])
def test_a_choice_repeats_its_fit_and_is_refused_by_any_other(kind, method, period):
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    make = partial(ks.Regression, x, y) if kind == "curve" else partial(ks.Density, x)
    fit = make(method, period=period)
    choice = pickle.loads(pickle.dumps(fit.choice))
    one, other = (getattr(f, "pdf", f)(x) for f in (fit, make(choice, period=period)))
    assert (one == other).all()
    for changes in ({"kernel": "tricube"}, {"period": 9}, {"period": None if period else 7}):
        with pytest.raises(ValueError, match=f"a choice for .*{next(iter(changes))}"):
            make(choice, **{"period": period} | changes)
        make(choice.bandwidth, **changes)
