"""Bands and long tables of groups are those of each group alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

AT, PARTS = np.array([0.3, 0.5, 0.7]), ["estimate", "lower", "upper"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x, arm = rng.random(240), rng.choice(["b", "a"], 240)
    columns = {"dose": x, "arm": arm, "who": np.arange(240) // 6, "y": x + rng.normal(size=240)}
    return pd.DataFrame(columns, rng.permutation(240))


@pytest.mark.parametrize("bandwidth", ["auto", 0.2])
@pytest.mark.parametrize(
    "options", [{}, {"simultaneous": True}, {"prediction": True}, {"derivative": 1}, {"groups": 1}]
)
def test_each_group_has_the_band_that_it_would_have_alone(frame, bandwidth, options):
    def given(rows):
        return {"groups": rows.who} if "groups" in options else options

    fits = ks.Regression(frame.dose, frame.y, bandwidth, by=frame.arm)
    band, at_rows = fits.interval(AT, **given(frame)), fits.to_frame(**given(frame))
    table = fits.to_frame(AT, **given(frame))
    assert list(table) == list(at_rows) == ["arm", "dose", *PARTS]
    assert at_rows[["arm", "dose"]].equals(frame[["arm", "dose"]])
    for arm, rows in frame.groupby("arm"):
        alone = ks.Regression(rows.dose, rows.y, bandwidth)
        assert_allclose([part[arm] for part in band], alone.interval(AT, **given(rows)))
        assert_allclose(table[table.arm == arm][PARTS], alone.to_frame(AT, **given(rows))[PARTS])
        assert_allclose(at_rows.loc[rows.index].lower, alone.interval(**given(rows)).lower)


def test_keys_columns_and_names_that_clash(frame):
    keys = pd.DataFrame({"lower": frame.arm, "odd": frame.who % 2})
    fits = ks.Regression(frame.dose, frame[["y", "who"]], 0.3, by=keys)
    table = fits.to_frame(AT, 0.5)
    assert list(table) == ["lower_", "odd", "column", "dose", *PARTS]
    some = table.query("lower_ == 'b' and odd == 0 and column == 'who'")
    assert_allclose(some.upper, fits["b", 0].interval(AT, 0.5).upper["who"])


def test_a_group_too_small_for_a_band_warns_once_at_the_call():
    fits = ks.Regression([0, 1, 2, 3, 4, 2], [1, 3, 2, 5, 4, 7], by=list("aaaaab"))
    for call in (fits.interval, fits.to_frame):
        with pytest.warns(ks.UndefinedEstimateWarning) as caught:
            found = call([2])
        assert [each.filename for each in caught] == [__file__]
        assert_array_equal(np.isnan(np.ravel(found.lower)), [False, True])


def test_densities_and_centiles(frame):
    kdes, charts = ks.Density(frame.y, by=frame.arm), ks.Centiles(frame.dose, frame.y, by=frame.arm)
    assert_allclose(np.array(kdes.interval(AT))[..., 1], kdes["b"].interval(AT))
    assert_allclose(kdes.to_frame(AT).upper[3:], kdes["b"].interval(AT).upper)
    for _, rows in kdes.to_frame().groupby("arm"):
        assert_allclose(np.sum(rows.estimate * np.gradient(rows.y)), 1, 0.01)
    assert_allclose(charts.to_frame(AT, 0.8)[PARTS][3:], charts["b"].ppf([0.5, 0.1, 0.9], AT))


def test_the_bandwidth_of_groups_is_the_one_that_fixed_shares(frame):
    choice = ks.regression_bandwidth(frame.dose, frame.y, by=frame.arm)
    assert choice.bandwidth == ks.Regression(frame.dose, frame.y, "fixed", by=frame.arm).bandwidth
