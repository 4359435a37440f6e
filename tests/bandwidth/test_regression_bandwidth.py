"""The selectors of a regression's bandwidth, against refits that really leave rows out."""

import io
import pickle
import warnings
from functools import partial

import numpy as np
import pytest
from designs import wave
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import KERNELS, formula
from scipy.signal import lfilter
from tqdm import tqdm

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

METHODS = ("auto", "loocv", "gcv", "aicc", "plugin", "block", "forward")


def quietly(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ks.BandwidthWarning)
        return ks.regression_bandwidth(*arguments, **options)


def refit_score(x, y, weights, bandwidth, kept, **options):
    """The weighted mean square of the errors when row i is predicted from the rows kept[i]."""
    fits = [
        formula(x, y, bandwidth, a, weights=weights * keep, **options)
        for a, keep in zip(x, kept, strict=True)
    ]
    return (y - [fit.value for fit in fits]) ** 2


def over_best(x, y, truth, chosen, **options):
    widths = np.r_[chosen, np.geomspace(0.002, 0.2, 30)]
    errors = [
        np.nanmean((ks.smooth(x, y, h, undefined="nan", **options) - truth) ** 2) for h in widths
    ]
    return errors[0] / min(errors)


@pytest.mark.parametrize("case", ["loocv", "block", "forward", "groups", "neighbors", "period"])
@pytest.mark.parametrize(("kernel", "degree"), [("gaussian", 0), ("gaussian", 1), ("biweight", 2)])
def test_scores_are_those_of_refits(case, kernel, degree):
    x, y = wave(degree, 36)
    x[5:7], weights = x[7], np.random.default_rng(1).lognormal(0, 2, 36)
    gaps, groups, others = np.subtract.outer(x, x), np.arange(36) % 5, ~np.eye(36, dtype=bool)
    method, extra, kept = {
        "loocv": ("loocv", {}, others),
        "block": ("block", {"gap": 0.05}, np.abs(gaps) > 0.05),
        "forward": ("forward", {}, gaps > 0),
        "groups": ("loocv", {"groups": groups.astype(str)}, groups != groups[:, None]),
        "neighbors": ("loocv", {"neighbors": True}, others),
        "period": ("loocv", {"period": 1.1}, others),
    }[case]
    options = {"kernel": kernel, "degree": degree}
    choice = quietly(x, y, method, weights=weights, **options, **extra)
    assert (
        choice.scores.min()
        == choice.scores[choice.candidates == getattr(choice.bandwidth, "size", choice.bandwidth)]
    )
    options["period"] = extra.get("period")
    best = int(choice.scores.argmin())
    for i in {best, min(best + 12, len(choice.scores) - 1), max(best - 9, 0)}:
        h = choice.candidates[i]
        if case == "period" and h > 0.15:
            continue
        window = ks.Neighbors(int(h)) if case == "neighbors" else h
        squares = refit_score(x, y, weights, window, kept, **options)
        rows = slice(degree + 1 if case == "forward" else 0, None)
        expected = np.nan_to_num(np.average(squares[rows], weights=weights[rows]), nan=np.inf)
        assert choice.scores[i] == pytest.approx(float(expected), rel=1e-8)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_gcv_and_aicc_follow_their_formulas(kernel):
    x, y = wave(0, 80)
    for method in ("gcv", "aicc"):
        choice = ks.regression_bandwidth(x, y, method, kernel=kernel)
        fit = ks.Regression(x, y, method, kernel=kernel)
        mean, trace = np.mean(fit.residuals**2), fit.degrees_of_freedom
        scores = mean / (1 - trace / 80) ** 2, np.log(mean) + 1 + 2 * (trace + 1) / (78 - trace)
        assert choice.scores.min() == pytest.approx(scores[method == "aicc"], rel=1e-10)
        assert fit.bandwidth == fit.choice.bandwidth == choice.bandwidth


@given(st.integers(0, 2**32 - 1))
def test_the_optimum_is_global(seed):
    x, y = wave(seed, 30)
    gaps, scores = np.subtract.outer(x, x), []
    for h in np.geomspace(0.008, 3, 300):
        w = np.exp(-0.5 * (gaps / h) ** 2 + 300) * (1 - np.eye(30))
        scores.append(np.mean((y - w @ y / w.sum(axis=1)) ** 2))
    assert quietly(x, y, "loocv", degree=0).scores.min() <= np.nanmin(scores) * (1 + 1e-9)


def test_a_fine_wave_is_not_missed_among_many_samples():
    x, y = wave(0, 60_000)
    assert ks.regression_bandwidth(x, y + 0.2 * np.sin(6000 * x), "loocv").bandwidth < 3e-4


@pytest.mark.parametrize("method", METHODS)
def test_equivariance(method):
    x, y = wave(1, 400, memory=0.6 * (method in ("auto", "block")))
    x, rng = x.round(3), np.random.default_rng(0)
    h, rows = ks.regression_bandwidth(x, y, method).bandwidth, rng.permutation(400)
    rows = np.arange(400) if method == "plugin" else rows  # its blocks cut through ties
    same = partial(pytest.approx, rel=1e-4)
    choose = lambda *data, **options: ks.regression_bandwidth(*data, method, **options).bandwidth  # noqa: E731
    assert choose(x[rows] * 1e3 + 1e6, 1e9 - y[rows] * 7) == same(h * 1e3)
    assert choose(x * 1e-200, y * 1e200) / 1e-200 == same(h)
    assert choose(x, np.c_[y, 1e6 * y]) == same(h)
    assert method != "aicc" or choose(x, np.c_[y, 0 * y]) == same(h)
    assert choose(
        np.r_[x, 5, 0.5],
        np.r_[y, 9, np.nan],
        weights=np.r_[np.full(400, 3), 0, 1],
        nan_policy="omit",
    ) == same(h)
    times = np.datetime64("2020-01-01", "ns") + np.rint(x * 1000).astype(int) * np.timedelta64(
        1, "h"
    )
    assert choose(times, y) / np.timedelta64(1000, "h") == same(h)
    assert choose(x, y, weights=np.where(x < 0.3, 1, 0.01)) != same(h)


@pytest.mark.parametrize("memory", [0, 0.5, 0.8])
def test_auto_is_close_to_the_best_bandwidth(memory):
    ratios = []
    for seed in range(7):
        x, y = wave(seed, 4000, memory=memory)
        choice = ks.regression_bandwidth(x, y)
        assert (choice.method, choice.gap is None) == ("block" if memory else "loocv", not memory)
        ratios.append(over_best(x, y, np.sin(12 * x), choice.bandwidth))
    assert np.median(ratios) < 1.2
    assert max(ratios) < 3


@pytest.mark.parametrize("fine", [0, 0.2])
def test_auto_on_very_many_samples_agrees_with_the_plain_criterion(fine):
    x, y = wave(0, 300_000)
    y += fine * np.sin(2e4 * x)
    chosen = [ks.regression_bandwidth(x, y, method).bandwidth for method in ("auto", "aicc")]
    assert chosen[0] == pytest.approx(chosen[1], rel=0.1)


def test_auto_on_a_long_correlated_series_and_on_repeated_rows():
    x, y = wave(0, 100_000, memory=0.8)
    assert over_best(x, y, np.sin(12 * x), ks.regression_bandwidth(x, y).bandwidth) < 1.3
    x, y = wave(0, 500)
    once, often = (ks.regression_bandwidth(x.repeat(k), y.repeat(k)).bandwidth for k in (1, 20))
    assert often == pytest.approx(once, rel=0.3)


@pytest.mark.parametrize("target", ["derivative", "robust", "past", "neighbors"])
def test_auto_suits_its_target(target):
    x, y = wave(2, 3000)
    truth, options = np.sin(12 * x), {}
    if target == "derivative":
        truth, options = 12 * np.cos(12 * x), {"derivative": 1, "degree": 2}
    elif target == "robust":
        y[::17], options = 100, {"robust": 3}
    elif target == "past":
        options = {"side": "past"}
    else:
        fit = ks.Regression(x, y, ks.Neighbors("auto"))
        assert np.mean((fit.fitted - truth) ** 2) < 1.5 * np.mean((ks.smooth(x, y) - truth) ** 2)
        assert pickle.loads(pickle.dumps(fit)).choice.bandwidth == fit.bandwidth
        return
    fit = ks.Regression(x, y, "fixed", **options)
    assert fit.choice.method == {"derivative": "bootstrap", "past": "forward"}.get(target, "loocv")
    assert over_best(x, y, truth, fit.bandwidth, **options) < 1.6


def test_noise_free_data():
    x = np.linspace(0, 1, 200)
    for y in (np.sin(9 * x), 3 * x, 0 * x, np.abs(x - 0.3)):
        assert_allclose(ks.smooth(x, y), y, atol=0.005)
    with pytest.warns(ks.BandwidthWarning, match="widest"):
        assert ks.regression_bandwidth(x, 3 * x, "loocv").bandwidth >= 1
    with pytest.warns(ks.BandwidthWarning, match="plugin needs"):
        ks.regression_bandwidth(x, 3 * x, "plugin")


@pytest.mark.parametrize("method", METHODS)
@given(
    st.lists(st.sampled_from([0, 1, 2, 3, 3.001, 1e6]), min_size=1, max_size=40),
    st.sampled_from(KERNELS),
    st.integers(0, 3),
    st.sampled_from(
        [
            {},
            {},
            {"robust": 1},
            {"side": "past"},
            {"neighbors": True},
            {"period": 7},
            {"derivative": 1},
        ]
    ),
)
def test_tiny_and_tied_data(method, x, kernel, degree, options):
    y = np.random.default_rng(len(x)).normal(size=len(x))
    try:
        choice = quietly(x, y, method, kernel=kernel, degree=degree, **options)
    except ValueError as error:
        named = ["x is constant", "too few samples", "cannot go", "is a formula"]
        reasons = ["has none so high", *([] if method == "auto" else named)]
        assert any(reason in str(error) for reason in reasons), error  # noqa: PT017
    else:
        assert 0 < getattr(choice.bandwidth, "size", choice.bandwidth) < np.inf


def test_progress():
    x, y = wave(0, 100)
    shown = io.StringIO()
    count = len(ks.regression_bandwidth(x, y, "aicc", progress=partial(tqdm, file=shown)).scores)
    assert f"{count}it" in shown.getvalue()
    with tqdm(file=shown) as bar:
        assert len(ks.density_bandwidth(y, "lscv", progress=bar).scores) == bar.n


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "cv"}, ValueError, "method must be one of"),
        ({"method": "gcv", "gap": 1}, ValueError, "gap is for"),
        ({"gap": -1}, ValueError, "gap must be positive"),
        ({"method": "block", "gap": 9}, ValueError, "can score no bandwidth"),
        ({"groups": [1, 2]}, ValueError, "groups must have shape"),
        ({"groups": np.ones(50)}, ValueError, "one label"),
        ({"groups": np.r_[np.nan, 1:50]}, ValueError, "groups has 1 missing value"),
        ({"groups": np.arange(50) // 2, "method": "aicc"}, ValueError, "groups is for"),
        ({"method": "forward", "period": 1}, ValueError, "later samples"),
        ({"progress": True}, TypeError, "progress must be"),
    ],
)
def test_bad_input_is_named(options, error, message):
    with pytest.raises(error, match=message):
        ks.regression_bandwidth(*wave(0, 50), **options)


def autoregression(rng, memory, size=3000):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=size))


@pytest.mark.parametrize(
    ("cycle", "noise", "options"),
    [
        (2000, lambda rng: 0.4 * (autoregression(rng, 0.9) + rng.normal(size=3000)), {}),
        (100, lambda rng: 0.7 * autoregression(rng, 0.8), {"period": 100}),
        (24, lambda rng: 0.8 * autoregression(rng, 0.5), {}),
        (2000, lambda rng: 0.6 * autoregression(rng, -0.5), {}),
        (7, lambda rng: 0.6 * rng.normal(size=3000), {}),
        (
            2000,
            lambda rng: 0.5 * rng.normal(size=3000),
            {"weights": np.random.default_rng(9).lognormal(size=3000)},
        ),
    ],
    ids=[
        "slow under white",
        "circle",
        "daily",
        "alternating",
        "weekly",
        "survey weights",
    ],
)
def test_auto_neither_follows_noise_nor_erases_a_cycle(cycle, noise, options):
    x, ratios = np.arange(3000), []
    truth = np.sin(2 * np.pi * x / cycle)
    for y in (truth + noise(np.random.default_rng(seed)) for seed in range(5)):
        widths = ["auto", *(cycle * np.geomspace(0.01, 0.3, 12))]
        errors = [np.mean((ks.smooth(x, y, h, **options) - truth) ** 2) for h in widths]
        ratios.append(errors[0] / min(errors))
    assert np.median(ratios) < 1.6


@pytest.mark.parametrize("levels", [5, 24, 365])
def test_auto_for_many_counts_at_few_x(levels):
    rng = np.random.default_rng(0)
    x = rng.integers(levels, size=30_000)
    rates = np.exp(np.sin(x / 2) + (levels == 5) * (x % 2))
    fit = ks.Regression(x, rng.poisson(rates), family="poisson")
    assert np.mean((fit.fitted - rates) ** 2 / rates) < 2.5 * levels / len(x)


def test_pooling_counts_hides_no_fine_wave():
    x = np.arange(150_000)
    y = np.random.default_rng(0).poisson(np.exp(np.sin(x / 6)))
    assert ks.regression_bandwidth(x, y, family="poisson").bandwidth < 6


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("copies", [30, 300])
@pytest.mark.parametrize("axes", [1, 2])
def test_copies_of_rows_do_not_narrow_auto(axes, copies, dtype):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, axes))
    y = np.sin(2 * x[:, 0]) + rng.normal(0, 0.3, 300)
    more = (np.r_[values, values[:copies].astype(dtype)] for values in (x, y))
    once, copied = ks.Regression(x, y), ks.Regression(*more)
    assert np.all(copied.bandwidth > 0.5 * once.bandwidth)
    assert copied.interval(x[:1]).se == pytest.approx(once.interval(x[:1]).se, rel=0.35)


def test_rows_that_agree_because_y_seldom_changes_are_no_copies():
    x = np.random.default_rng(0).lognormal(0, 1.5, 2000)
    assert ks.regression_bandwidth(x, x > 3, family="binomial").gap is None


@pytest.mark.parametrize("cycle", [9, 100, 10_000])
def test_pooled_neighbours_are_as_good_as_those_of_every_row(cycle):
    rng = np.random.default_rng(cycle)
    x = rng.exponential(size=30_000).cumsum()
    y = (truth := np.sin(2 * np.pi * x / cycle)) + rng.normal(0, 0.5, len(x))
    pooled, whole = (ks.smooth(x, y, ks.Neighbors(method)) for method in ("auto", "aicc"))
    assert np.mean((pooled - truth) ** 2) < 1.15 * np.mean((whole - truth) ** 2)


def test_remote_samples_count_for_one_degree_of_freedom_each():
    x = np.r_[np.linspace(0, 1, 200), 50, 51, 51]
    y = np.sin(9 * x) + np.random.default_rng(1).normal(0, 0.1, 203)
    choice = ks.regression_bandwidth(x, y, "gcv", degree=2)
    fit = ks.Regression(x, y, choice, degree=2)
    score = np.mean(fit.residuals**2) / (1 - fit.degrees_of_freedom / 203) ** 2
    assert choice.bandwidth < 0.2
    assert choice.scores.min() == pytest.approx(score)
    with_them, without = (ks.Regression(x[:n], y[:n], 0.05).interval(0.5).se for n in (203, 200))
    assert with_them == pytest.approx(without, rel=0.01)


def test_auto_where_sparse_samples_are_the_noisiest():
    ratios = []
    for rng in map(np.random.default_rng, range(7)):
        x = rng.lognormal(0, 0.5, 2000)
        y, widths = np.sqrt(x) + 0.1 * x * rng.normal(size=2000), np.geomspace(0.05, 2, 12)
        errors = [np.mean((ks.smooth(x, y, h) - np.sqrt(x)) ** 2) for h in ["auto", *widths]]
        ratios.append(errors[0] / min(errors))
    assert np.median(ratios) < 2


@pytest.mark.parametrize("kernel", KERNELS)
def test_auto_for_a_slope_at_few_x(kernel):
    rng = np.random.default_rng(0)
    x = rng.integers(7, size=5000)
    slopes = ks.smooth(x, np.sin(x) + rng.normal(0, 0.3, 5000), kernel=kernel, derivative=1, at=3)
    assert slopes == pytest.approx(np.cos(3), abs=0.25)


def test_auto_follows_a_few_clean_samples():
    y = np.sin(np.arange(9) * 0.7)
    assert_allclose(ks.smooth(None, y), y, atol=0.2)


@pytest.mark.parametrize("cycle", [2, 3, 4, 8])
def test_auto_takes_an_exact_short_cycle(cycle):
    y = np.resize(np.arange(cycle) % 5, 960)
    fit = ks.Regression(None, y)
    assert np.mean(fit.residuals**2) < 1.01 * y.var()
    assert np.isfinite(fit.interval(500)).all()


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("size", [400, 5000])
def test_auto_is_defined_between_noise_free_samples(size, kernel):
    x, at = np.random.default_rng(0).random(size), np.linspace(0.01, 0.99, 500)
    assert_allclose(ks.smooth(x, np.sin(6 * x), at=at, kernel=kernel), np.sin(6 * at), atol=0.01)


@pytest.mark.parametrize("size", [60, 300, 3000])
def test_fixed_is_as_good_as_the_choice_of_aicc(size):
    errors = [
        [np.mean((ks.smooth(x, y, method) - np.sin(12 * x)) ** 2) for method in ("fixed", "aicc")]
        for x, y in (wave(seed, size) for seed in range(20))
    ]
    fixed, aicc = np.mean(errors, axis=0)
    assert fixed < 1.1 * aicc


def test_fixed_follows_a_quick_clean_wave_in_few_samples():
    x = np.arange(16)
    y = np.sin(0.9 * x) + np.random.default_rng(0).normal(0, 0.02, 16)
    assert_allclose(ks.smooth(x, y, "fixed"), np.sin(0.9 * x), atol=0.2)


@pytest.mark.parametrize("cycle", [7, 12, 24, 60])
def test_pooling_hides_no_cycle_as_short_as_its_runs(cycle):
    x = np.arange(40_000)
    y = np.sin(2 * np.pi * x / cycle) + np.random.default_rng(0).normal(0, 0.5, len(x))
    assert ks.regression_bandwidth(x, y).bandwidth < cycle / 5


def test_on_several_axes_it_finds_detail_that_only_all_the_samples_show():
    rng = np.random.default_rng(0)
    x = rng.random((60_000, 2))
    truth = 0.3 * np.sin(90 * x).prod(axis=1)
    assert np.std(ks.smooth(x, truth + rng.normal(0, 0.5, len(x))) - truth) < 0.7 * truth.std()
