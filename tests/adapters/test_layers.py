"""The layers of seaborn and plotnine draw the numbers of `Regression`."""

import matplotlib
import numpy as np
import pandas as pd
import plotnine as p9
import pytest
import seaborn.objects as so
from matplotlib import dates, pyplot
from numpy.testing import assert_allclose

import kernsmooth_core as ks
from kernsmooth_core.plotnine import smooth
from kernsmooth_core.seaborn import Smooth

pytestmark = [
    pytest.mark.libraries,
    pytest.mark.filterwarnings("ignore::plotnine.exceptions.PlotnineWarning"),
]

matplotlib.use("agg")


def in_seaborn(frame, log=False, **options):
    plot = so.Plot(frame, x="x", y="y", color="arm").facet("site")
    plot = plot.add(so.Line(), Smooth(**options)).add(so.Band(), Smooth(**options))
    (plot.scale(x="log", y="log") if log else plot).on(figure := pyplot.figure()).plot()
    return figure


def in_plotnine(frame, log=False, **options):
    plot = p9.ggplot(frame, p9.aes("x", "y", color="arm")) + p9.facet_wrap("site")
    plot += p9.geom_smooth(method=smooth, method_args=options)
    return (plot + p9.scale_x_log10() + p9.scale_y_log10() if log else plot).draw()


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 9, 400)
    found = pd.DataFrame({"x": x, "y": 5 + np.sin(x) + rng.normal(0, 0.3, 400)})
    yield found.assign(arm=np.resize(list("aabb"), 400), site=np.resize(list("uv"), 400))
    pyplot.close("all")


@pytest.mark.parametrize("draw", [in_seaborn, in_plotnine])
@pytest.mark.parametrize("kind", ["plain", "log", "dates", "holes", "options"])
def test_each_facet_and_colour_has_its_curve_and_band(frame, draw, kind):
    options = {"bandwidth": 0.9, "monotone": "decreasing"} if kind == "options" else {}
    if kind == "holes":
        frame.loc[::7, "y"] = frame.loc[::11, "x"] = np.nan
    shown = frame
    if kind == "dates":
        shown = frame.assign(x=pd.Timestamp("2024") + pd.to_timedelta(frame.x, "D"))
        frame = frame.assign(x=dates.date2num(shown.x))
    figure, scale = draw(shown, kind == "log", **options), np.log10 if kind == "log" else np.array
    undone = scale if draw is in_seaborn else np.array
    for ax, (_, site) in zip(figure.axes, frame.dropna().groupby("site"), strict=True):
        for line, (_, rows) in zip(ax.lines, site.groupby("arm"), strict=True):
            x, y = undone(line.get_xydata().T)
            band = ks.Regression(scale(rows.x), scale(rows.y), **options).interval(x)
            assert_allclose(y, band.estimate, 1e-5)
            paths = [patch.get_path() for patch in ax.patches]
            paths += [path for each in ax.collections for path in each.get_paths()]
            tops = [undone(path.vertices[:, 1]).max() for path in paths]
            assert np.isclose(tops, band.upper.max(), 1e-4).any()


@pytest.mark.parametrize("draw", [in_seaborn, in_plotnine])
@pytest.mark.parametrize("options", [{}, {"bandwidth": ks.Neighbors(20)}])
def test_small_groups_spoil_no_other(frame, draw, options):
    few = pd.DataFrame({"x": [2, 3, 3, 4, 5, 6], "y": [5, 5, 6, 4, 5, np.nan], "site": "u"})
    ax = draw(
        pd.concat([frame, few.assign(arm=list("cddeef"))], ignore_index=True), **options
    ).axes[0]
    assert sum(np.isfinite(line.get_ydata()).sum() > 50 for line in ax.lines) == 3 - bool(options)


def test_weights_and_a_curve_that_stands_upright(frame):
    plot = so.Plot(frame, x="y", y="x").add(so.Line(), Smooth(), orient="y", weight="x")
    plot.on(ax := pyplot.gca()).plot()
    y, x = ax.lines[0].get_data()
    assert_allclose(y, ks.smooth(frame.x, frame.y, at=x, weights=frame.x))
    plot = p9.ggplot(frame, p9.aes("x", "y", weight="x")) + p9.geom_smooth(method=smooth, se=False)
    x, y = plot.draw().axes[0].lines[0].get_data()
    assert_allclose(y, ks.smooth(frame.x, frame.y, at=x, weights=frame.x))


def test_what_a_layer_cannot_take_is_named(frame):
    with pytest.raises(ValueError, match="astype"):
        in_seaborn(frame.assign(y=frame.y > 5))
    with pytest.raises(TypeError, match="no trials"):
        in_seaborn(frame, family="binomial", trials="n")
