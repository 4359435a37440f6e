"""Values from R, statsmodels and others on public data, read from ../shared/reference."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import kernsmooth_core as ks

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "reference"

if not FOLDER.exists() and not os.environ.get("CI"):
    pytest.skip("the reference values are not beside the checkout", allow_module_level=True)

CASES = json.loads((FOLDER / "cases.json").read_text())


def cases(task):
    chosen = [c for c in CASES if c["task"] == task]
    assert chosen
    return pytest.mark.parametrize("case", chosen, ids=[case["id"] for case in chosen])


def columns(case):
    return np.genfromtxt(FOLDER / "data" / f"{case['data']}.csv", delimiter=",", names=True)


def x_of(case):
    data, names = columns(case), case["x"]
    return data[names] if isinstance(names, str) else np.transpose([data[name] for name in names])


def assert_matches(result, case):
    expected = np.array(case["expected"])
    assert np.abs(result - expected).max() <= case["rtol"] * np.abs(expected).max()


@pytest.mark.parametrize("method", ["auto", "direct"])
@cases("smooth")
def test_smooth(case, method):
    data, params = columns(case), case["params"]
    result = ks.smooth(
        x_of(case),
        data[case["y"]],
        params.get("bandwidth") or ks.Neighbors(params["neighbors"]),
        at=case["at"],
        kernel=params["kernel"],
        degree=params["degree"],
        derivative=params["derivative"],
        weights=data[params["weights"]] if "weights" in params else None,
        method=method,
    )
    assert_matches(result, case)


@cases("lowess")
def test_lowess(case):
    data = columns(case)
    assert_matches(ks.lowess(x_of(case), data[case["y"]], **case["params"]), case)


@cases("density")
def test_density(case):
    data, params = columns(case), dict(case["params"])
    weights = data[params.pop("weights")] if "weights" in params else None
    assert_matches(ks.Density(x_of(case), weights=weights, **params).pdf(case["at"]), case)


@cases("density_bandwidth")
def test_density_bandwidth(case):
    assert_matches(ks.density_bandwidth(x_of(case), **case["params"]).bandwidth, case)


@cases("regression_bandwidth")
def test_regression_bandwidth(case):
    data = columns(case)
    choice = ks.regression_bandwidth(x_of(case), data[case["y"]], **case["params"])
    assert_matches(choice.bandwidth, case)
    if "score" in case:
        assert choice.scores.min() == pytest.approx(case["score"], rel=1e-10)


@cases("interval")
def test_interval(case):
    data, params = columns(case), case["params"]
    fit = ks.Regression(x_of(case), data[case["y"]], params["bandwidth"], kernel=params["kernel"])
    band, expected = fit.interval(case["at"], noise="independent"), case["expected"]
    assert_matches(band.estimate, case | {"expected": expected["estimate"]})
    assert_matches(band.center, case | {"expected": expected["estimate_bc"]})
    assert np.median(band.se / expected["se_robust"]) == pytest.approx(1, abs=0.15)


@cases("likelihood")
def test_likelihood(case):
    result = ks.smooth(x_of(case), columns(case)[case["y"]], at=case["at"], **case["params"])
    assert_matches(result, case)


def test_every_case_has_a_test():
    assert all(f"test_{case['task']}" in globals() for case in CASES)
