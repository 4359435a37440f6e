"""Plots show the numbers that the objects give."""

import io
import itertools
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from designs import wave
from matplotlib import pyplot
from numpy.testing import assert_allclose
from signals import doppler

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

matplotlib.use("agg")


def lines(ax):
    """By label, once the figure has been drawn."""
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    pyplot.close(ax.figure)
    return {line.get_label(): line.get_data() for line in ax.lines}


def test_a_chart_draws_and_names_the_levels_of_each_group():
    x, y = wave(0, 500)
    charts = ks.Centiles(x, y, by=np.where(np.arange(500) % 2, "$a", "b"))
    ax = charts.plot([0.1, 0.9])
    lines(ax)
    curves = [line.get_data() for line in ax.lines if line.get_linestyle() == "-"]
    cases = itertools.product(charts.groups, [0.1, 0.9])
    for (at, values), (label, level) in zip(curves, cases, strict=True):
        assert_allclose(values, charts[label].ppf(level, at))
    assert {text.get_text().strip() for text in ax.texts} == {"10%", "90%"}
    assert len(ax.get_legend().get_texts()) == 2


def test_a_regression_breaks_where_it_is_undefined():
    x, y = wave(0, 500)
    x[250:] += 1
    ax = ks.Regression(x, y, 0.02).plot(sensitivity=True)
    drawn = lines(ax)
    for label, h in (("bandwidth 0.02", 0.02), ("half the bandwidth", 0.01)):
        at, values = drawn[label]
        assert_allclose(values, ks.smooth(x, y, h, at=at, undefined="nan"), atol=1e-9)
        assert np.isnan(values).any()
    assert {"95% interval", "under 5 effective samples"} <= set(ax.get_legend_handles_labels()[1])


def test_many_samples_are_shaded_and_dates_stay_dates():
    x, y = wave(0, 50_000)
    times = np.datetime64("2020-01-01", "s") + (x * 1e8).astype(int) * np.timedelta64(1, "s")
    fit = ks.Regression(times, y)
    ((at, values),) = lines(fit.plot()).values()
    assert_allclose(values, fit(at), atol=1e-9)
    ((at, values),) = lines((kde := ks.Density(times)).plot()).values()
    assert_allclose(values, kde.pdf(at), rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [{"derivative": 1}, {"period": 0.5}, {"bandwidth": ks.Neighbors(0.2)}, {"bandwidth": 1e-9}],
    ids=str,
)
def test_other_regressions(options):
    x, y = wave(0, 200)
    y = np.c_[y, np.where(x < 0.9, -y, np.nan)]
    fit = ks.Regression(x, y, nan_policy="omit", undefined="nan", **options)
    drawn = lines(fit.plot(sensitivity=True))
    at, values = next(iter(drawn.values()))
    assert_allclose(values, fit(at)[:, 0], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "options", [{"bounds": (0, None)}, {"period": 0.7}, {"bandwidth": ks.Neighbors(20)}], ids=str
)
def test_densities(options):
    kde = ks.Density(wave(0, 300)[0] ** 2, **options)
    at, values = next(iter(lines(kde.plot(sensitivity=True)).values()))
    assert_allclose(values, kde.pdf(at), rtol=1e-8)


def test_score_curves():
    x, y = wave(0, 200)
    for choice in (ks.regression_bandwidth(x, y, neighbors=True), ks.density_bandwidth(y, "lscv")):
        candidates, scores = next(iter(lines(choice.plot()).values()))
        assert_allclose(candidates[np.nanargmin(scores)], choice.candidates[choice.scores.argmin()])
    with pytest.raises(ValueError, match="minimises no score"):
        ks.density_bandwidth(y, "scott").plot()


def test_without_matplotlib_the_extra_is_named(tmp_path):
    code = "import sys, kernsmooth_core as ks; sys.modules['matplotlib'] = None; "
    code += "ks.Density([1], 1).plot()"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=False
    )
    assert b"pip install matplotlib" in done.stderr


def test_surfaces():
    x = np.random.default_rng(0).normal(size=(300, 2))
    for model in (ks.Regression(x, x @ [1, 2], 0.4, undefined="nan"), ks.Density(x, 0.4)):
        ax = model.plot()
        lines(ax)
        corners = ax.collections[0].get_coordinates()
        at = np.asarray(corners[1:, 1:] + corners[:-1, :-1]).reshape(-1, 2) / 2
        expected = getattr(model, "pdf", model)(at)
        assert_allclose(ax.collections[0].get_array().filled(np.nan).ravel(), expected, atol=1e-8)
    with pytest.raises(ValueError, match="one or two dimensions"):
        ks.Density(np.eye(3), 1).plot(ax)


@pytest.mark.parametrize(
    ("shape", "scale"),
    [
        (lambda z: np.exp(2 * z), "log"),
        (lambda z: np.sinh(2 * z), "asinh"),
        (lambda z: np.sinh(2 * z) + 1e4, "function"),
        (lambda z: np.maximum(z, 0), "linear"),
    ],
)
def test_an_adaptive_density_gets_axes_that_show_its_bulk(shape, scale):
    x = shape(np.random.default_rng(0).normal(size=1000))
    kde = ks.Density(x)
    ax = kde.plot(sensitivity=True, local_bandwidth=True)
    assert ax.get_xscale() == scale
    places = ax.transData.transform(np.c_[np.quantile(x, [0.1, 0.9]), [1, 1]])[:, 0]
    assert places[1] - places[0] > 0.2 * ax.bbox.width
    at, widths = lines(ax.figure.axes[1])["local bandwidth"]
    assert_allclose(widths, kde.local_bandwidth(at))
    assert_allclose(ax.lines[0].get_ydata(), kde.pdf(ax.lines[0].get_xdata()), rtol=1e-6)


def test_an_outlier_does_not_squeeze_a_density():
    ax = ks.Density(np.r_[np.random.default_rng(0).normal(size=600), 1e4], 0.3).plot()
    assert ax.get_xlim()[1] < 10
    pyplot.close(ax.figure)


def test_a_blend_is_drawn_with_its_local_bandwidth():
    x = np.linspace(0, 1, 1000)
    fit = ks.Regression(x, doppler(x) + np.random.default_rng(0).normal(0, 0.1, 1000))
    _, right = fit.plot(sensitivity=True, local_bandwidth=True).figure.axes
    at, widths = right.lines[0].get_data()
    assert widths == pytest.approx(fit.local_bandwidth(at))
    assert widths.max() > 5 * widths.min()


def test_axes_take_the_names_of_pandas_inputs():
    rows = pd.DataFrame(np.random.default_rng(0).random((200, 3)), columns=["a", "b", "c"])
    for made, names in (
        (ks.Regression(rows.a, rows.c, 0.2), ("a", "c")),
        (ks.Regression(rows[["a", "b"]], rows.c, 0.2), ("a", "b")),
        (ks.Density(rows.b, 0.2), ("b", "density")),
        (ks.Density(rows[["b", "c"]], 0.2), ("b", "c")),
    ):
        ax = made.plot()
        assert (ax.get_xlabel(), ax.get_ylabel()) == names


def test_a_later_plot_and_a_logarithmic_scale_move_the_view():
    x, y = wave(0, 300)
    ax = ks.Regression(x, np.exp(y), 0.05).plot(label="low")
    ks.Regression(x, 100 * np.exp(y), 0.05).plot(ax, label="high")
    assert ax.get_legend_handles_labels()[1] == ["low", "high"]
    ax.set_yscale("log")
    bottom, top = ax.get_ylim()
    assert 0 < bottom < np.exp(y.min()) < 100 * np.exp(y.max()) < top
    lines(ax)


def test_rejected_rows_and_tiny_exposures_do_not_flatten_a_curve():
    rng = np.random.default_rng(0)
    x, y = wave(0, 3000)
    lives = rng.exponential(1 / (1 + x))
    for fit in (
        ks.Regression(x, np.where(np.arange(3000) % 20, y, 999), 0.03, robust=3),
        ks.Regression(x, lives < 1, 0.2, family="poisson", exposure=np.minimum(lives, 1)),
    ):
        lines(ax := fit.plot())
        assert np.ptp(fit.fitted) > 0.2 * np.ptp(ax.get_ylim())


def test_a_daily_cycle_is_drawn_in_hours():
    t = np.datetime64("2020-01-01", "s") + np.arange(0, 10**6, 997).astype("m8[s]")
    hour = np.timedelta64(1, "h")
    for made in (
        ks.Regression(t, np.arange(len(t)), hour, period=24 * hour),
        ks.Density(t, hour, period=24 * hour),
    ):
        at, _ = next(iter(lines(ax := made.plot()).values()))
        assert (ax.get_xlabel(), at.min(), at.max()) == ("hours", 0, 24)


def test_the_histogram_of_rounded_samples_is_no_comb():
    ax = ks.Density(np.arange(0, 360, 10).repeat(500), 20, period=360).plot(level=None)
    lines(ax)
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert heights.max() == pytest.approx(1 / 360)


def test_a_towering_peak_of_little_mass_is_cut_off():
    x = np.random.default_rng(0).normal(size=20_000)
    x[:400] *= 1e-3
    lines(ax := (kde := ks.Density(x)).plot())
    assert 0.4 < ax.get_ylim()[1] < kde.pdf(0) / 3


def test_a_chosen_length_of_time_prints_short():
    rng = np.random.default_rng(0)
    t = np.datetime64("2020-01-01", "ns") + np.arange(900).astype("m8[D]")
    fit = ks.Regression(t, np.sin(np.arange(900) / 60) + rng.normal(size=900), "fixed")
    assert str(fit.bandwidth).endswith(" seconds")
    assert " days" in str(fit.choice)


Z = np.random.default_rng(0).normal(size=800)
GROUPS = {"tall": Z / 9 + 3, "wide": 3 * Z - 20, "heavy": np.exp(2 * Z), "zeros": np.maximum(Z, 0)}


@pytest.mark.parametrize("names", list(itertools.permutations(GROUPS, 2)), ids="-".join)
def test_two_densities_on_one_ax_both_show(names):
    ax, fits = pyplot.subplots()[1], [ks.Density(GROUPS[name]) for name in names]
    for name, kde in zip(names, fits, strict=True):
        kde.plot(ax, label=name)
    assert set(names) <= set(lines(ax))
    for kde in fits:
        bulk = kde.ppf([0.6, 0.75, 0.9])
        places = (ax.transData + ax.transAxes.inverted()).transform(np.c_[bulk, kde.pdf(bulk)])
        assert ((places > 0) & (places < 1)).all()
    assert ax.get_ylim()[1] < 10  # the point mass stays cut off


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("points", [True, False])
def test_groups_have_an_entry_and_a_colour_each_and_are_all_in_view(points):
    rng = np.random.default_rng(0)
    x, by = rng.lognormal(size=300), np.resize(["_a", "$b_$", "c"], 300)
    fits = ks.Regression(x, np.sin(x) + 50 * (by == "_a") + rng.normal(size=300), by=by)
    colors = dict(zip(fits.groups, "rgk", strict=True))
    ax = fits.plot(color=colors, points=points, simultaneous=True)
    assert legend(ax) == [r"\$b_\$", " _a", "c", "under 5 effective samples"]
    assert len(ax.lines) == 3 * (1 + points)
    for line, label in zip(ax.lines[:: 1 + points], fits.groups, strict=True):
        at, values = line.get_data()
        assert_allclose(values, fits[label](at))
        assert line.get_color() == colors[label]
        assert ax.get_ylim()[0] < values.min() < values.max() < ax.get_ylim()[1]
    top = fits["c"].interval(at, simultaneous=True).upper.max()
    assert_allclose(ax.collections[-3].get_paths()[0].vertices[:, 1].max(), top)
    lines(ax)
    with pytest.raises(ValueError, match="color has none"):
        fits.plot(color={"c": "r"})


@pytest.mark.parametrize("histogram", [True, False])
def test_densities_of_groups(histogram):
    rng, by = np.random.default_rng(0), np.arange(400) % 2
    kdes = ks.Density(rng.normal(20 * by, 1 - 0.8 * by), by=by)
    ax = kdes.plot(histogram=histogram)
    assert legend(ax) == ["0", "1"]
    assert len(ax.collections) == 2 * (1 + histogram)
    assert ax.get_xlim()[0] < -2 < 20 < ax.get_xlim()[1]
    assert ax.get_ylim()[1] > kdes[1].interval(lines(ax)["1"][0]).upper.max()


@pytest.mark.parametrize(
    ("step", "word", "slope"), [("s", "minute", 60), ("h", "day", 24), ("D", "year", 365.2425)]
)
def test_a_slope_over_times_has_a_unit_that_suits_them(step, word, slope):
    steps = np.arange(1000)
    times = np.datetime64("2020-01-01") + steps.astype(f"m8[{step}]")
    ax = ks.Regression(times, steps, np.timedelta64(50, step)).plot(derivative=1)
    assert ax.get_ylabel() == f"change per {word}"
    assert_allclose(next(iter(lines(ax).values()))[1], slope)


def test_a_difference_over_times():
    rng, days = np.random.default_rng(0), np.datetime64("2020-01-01") + np.arange(60)
    found = ks.Regression(
        days, rng.normal(size=60), np.timedelta64(5, "D"), by=np.arange(60) % 2
    ).difference(0, 1)
    at, values = lines(found.plot())[f"p = {found.pvalue:.2g}"]
    assert (at == found.at).all()
    assert_allclose(values, found.estimate)


def test_a_difference_names_its_axes_and_bounds_a_tiny_p_value():
    rows = np.arange(60)
    y = pd.Series(rows % 2 * 10 + np.random.default_rng(0).normal(size=60), name="gas")
    fits = ks.Regression(pd.Series(rows, name="day"), y, by=np.where(rows % 2, "old", "$new$"))
    ax = fits.difference("old", "$new$").plot()
    assert "p < 0.002" in lines(ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("day", r"gas, old less \$new\$")


def test_the_view_holds_a_band_that_is_wider_than_the_observed_shares():
    rng, (subjects, x) = np.random.default_rng(0), np.divmod(np.arange(400), 4)
    fit = ks.Regression(x, (rng.random(100) < 0.3)[subjects], family="binomial")
    band, (lowest, highest) = fit.interval(), fit.plot().get_ylim()
    assert lowest <= band.lower.min()
    assert band.upper.max() <= highest
