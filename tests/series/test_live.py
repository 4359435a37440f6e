"""A stream gives the numbers of the backtest, for every statistic and rule."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from window_reference import some_table

import kernsmooth_core as ks

pytestmark = pytest.mark.numerical

FUNCTIONS = {"mean": ks.smooth, "std": ks.std, "sum": ks.sum}


def some_stream(rng, name):
    x, y, _, h, options = some_table(rng, name, (2, 9, 60, 700))
    rows = {key: options.pop(key) for key in ("by", "weights") if key in options}
    del options["side"], options["undefined"]
    if name != "sum":
        highest = 3 if name == "mean" and "weights" not in rows else 1
        options["degree"] = int(rng.integers(highest + 1))
        if name == "mean" and options["degree"] and rng.random() < 0.3:
            options["derivative"] = 1
        if rng.random() < 0.3:
            h, options["degree"] = "auto", rng.choice([None, 1])
    if options["kernel"] == "tricube" and h != "auto":
        h = ks.Neighbors(7)
    return x, y, h, rows, options


def near(found, expected, y):
    assert_allclose(found, expected, 1e-8, 1e-8 * np.nanstd(y) + 1e-15 * np.nanmax(np.abs(y)))


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=120)
@given(st.integers(0, 2**32 - 1))
def test_however_it_is_fed_stored_and_looked_at(name, seed):
    rng = np.random.default_rng(seed)
    x, y, h, rows, options = some_stream(rng, name)
    whole = options | {"side": "past", "undefined": "nan"}
    expected, stream = (
        FUNCTIONS[name](x, y, h, **rows, **whole),
        ks.Stream(h, statistic=name, **options),
    )
    cuts = rng.integers(1, len(x), 6)
    parts = []
    for part in np.split(np.arange(len(x)), np.unique([cuts, cuts + 1, cuts + 2])):
        if not len(part):
            continue
        picked = part[0] if len(part) == 1 else part
        parts.append(stream.update(x[picked], y[picked], **{k: v[picked] for k, v in rows.items()}))
        if rng.random() < 0.3:
            stream = pickle.loads(pickle.dumps(stream))
        end, at = part[-1] + 1, x[part[-1]] + np.array([2, 0, 0.5, 0])
        asked = {"by": rng.integers(3, size=4)} if "by" in rows else {}
        known = {k: v[:end] for k, v in rows.items()} | {"at_by": asked.get("by")}
        near(
            found := stream.peek(at, **asked),
            FUNCTIONS[name](x[:end], y[:end], h, at=at, **known, **whole),
            y,
        )
        near(stream.peek(at[0], *(v[0] for v in asked.values())), found[0], y)
    near(np.hstack(parts), expected, y)
    if h == "auto":
        assert_array_equal(np.hstack(parts), expected)


@pytest.mark.parametrize(
    "options",
    [{}, {"statistic": "std"}, {"bandwidth": 1e6, "kernel": "exponential", "statistic": "std"}],
)
def test_the_state_does_not_grow(options):
    stream, rng = ks.Stream(**options), np.random.default_rng(0)
    sizes = []
    for count in (300, 30_000):
        stream.update(None, rng.normal(size=count))
        sizes.append(len(pickle.dumps(stream)))
    assert sizes[0] == sizes[1] < 5000


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t.to_datetime64(),
        lambda t: t,
        lambda t: t.tz_localize("Asia/Tokyo"),
        lambda t: t.to_pydatetime(),
        lambda t: t.to_pydatetime().replace(tzinfo=datetime.UTC),
        lambda t: t.value,
    ],
)
def test_one_row_at_a_time_in_any_type(convert):
    times = pd.Timestamp("2024-01-01").as_unit("ns") + pd.to_timedelta(np.arange(30) ** 2, "us")
    y, counted = np.sin(np.arange(30)), isinstance(convert(times[0]), int)
    stream = ks.Stream(90_000 if counted else "90us", derivative=1)
    found = [stream.update(convert(t), value, ("a", 1)) for t, value in zip(times, y, strict=True)]
    expected = ks.smooth(times, y, "90us", side="past", derivative=1, undefined="nan")
    assert_allclose(found, expected / (1e9 if counted else 1), 1e-9)


def test_counts_and_columns():
    stream = ks.Stream(2, kernel="uniform", statistic="sum")
    assert stream.peek(0) == 0
    assert [stream.update(t, None) for t in (0, 0, 1, 5)] == [1, 2, 3, 1]
    assert_array_equal(stream.update([6, 6], None, weights=[2, 0.5]), [3, 3.5])
    stream = ks.Stream()
    stream.update(None, pd.DataFrame({"a": [1, 1], "b": [2, 2]}))
    assert stream.peek(pd.Series([5], ["next"])).to_dict() == {"a": {"next": 1}, "b": {"next": 2}}


@pytest.mark.parametrize(
    "options", [{}, {"bandwidth": 3}, {"bandwidth": 3, "kernel": "exponential"}]
)
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.peek(0.5), "at is before the last x"),
        (lambda s: s.peek([3, np.nan]), "missing"),
        (lambda s: s.peek(3, "a"), "for every batch"),
        (lambda s: s.update(0.5, 1.0), "must not decrease"),
        (lambda s: s.update(2, np.nan), "missing"),
        (lambda s: s.update(2, 1e300), "huge"),
        (lambda s: s.update([2, 3], [1, 1], weights=[1, -1]), "negative"),
        (lambda s: s.update([2, 3], [1, 1], weights=[1, np.inf]), "infinite"),
        (lambda s: s.update([2, 3], [1, 1], weights=[1]), "weights has shape"),
    ],
)
def test_what_is_refused_changes_nothing(options, call, message):
    stream = ks.Stream(statistic="std", **options)
    stream.update([0, 1], [1, 2])
    before = pickle.dumps(stream)
    with pytest.raises(ValueError, match=message):
        call(stream)
    assert pickle.dumps(stream) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"statistic": "median"}, "statistic must be one of"),
        ({"statistic": "sum"}, "needs a bandwidth"),
        ({"statistic": "std", "derivative": 1}, "no derivative"),
        ({"ddof": 1}, 'for statistic="std"'),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ks.Stream(**options)
