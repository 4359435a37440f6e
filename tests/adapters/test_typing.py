"""What the manual allows, a type checker allows too."""

import pytest
from processes import python

pytestmark = pytest.mark.libraries

PROGRAM = """
import datetime

import numpy as np
import pandas as pd
import polars as pl
import xarray as xr

import kernsmooth_core as ks
from kernsmooth_core import polars as kp
from kernsmooth_core import xarray as kx

t, y, a = pd.date_range("2024", periods=9), np.ones(9), xr.DataArray(np.ones(9), dims="x")
widths, periods, frame = {"x": 0.1}, {"x": 9}, pd.DataFrame({"a": y, "b": y})
kx.smooth(a, widths, period=periods)
fit, kde = ks.Regression(t, y, pd.offsets.Day(3), period=pd.offsets.Week()), ks.Density(t, "3D")
for at in (pd.Timestamp("2024"), t[0]):
    fit(at), fit.interval(at), fit.effective_samples(at), kde.pdf(at), kde.cdf([at, at])
fit(datetime.datetime(2024, 1, 1)), fit(pd.Period("2024-01")), fit([datetime.date(2024, 1, 1)])
ks.smooth(t, y, pd.DateOffset(days=3), at=pd.Timestamp("2024"), by=[frame["a"], frame["b"]])
ks.smooth(y, y, np.float32(1), by={"a": y}), ks.lowess(t, y, at=t[0], by=pl.Series(y))
ks.quantile(t, y, np.array([0.1, 0.9]), pd.offsets.Day(), at=t[0]), ks.std(y, y, np.array(1.0))
ks.Stream(pd.offsets.Hour()).update(t[0], 1.0)
ks.regression_bandwidth(t, y, gap=pd.offsets.Day(), groups=frame)
ks.smooth_grid(np.ones((9, 9)), np.array([1.0, 2.0]), period=np.array([9, 9]), degree=None)
ks.smooth_grid(y, pd.offsets.Day(), coords=t)
kp.quantile("x", "y", np.array([0.1, 0.9]), 1)
fit.interval(level=np.float32(0.9)), kde.level(np.array([0.5]))
ks.smooth(y, y, {"x": 1})  # refused
"""


@pytest.mark.heavy
def test_mypy_takes_what_users_pass(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    done = python("-m", "mypy", "--strict", "program.py", cwd=tmp_path)
    errors = [line for line in done.stdout.splitlines() if ": error" in line]
    assert [int(line.split(":")[1]) for line in errors] == [PROGRAM.count("\n")], done.stdout
