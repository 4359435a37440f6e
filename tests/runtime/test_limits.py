"""Each limit on input is checked before the work that it would waste."""

import numpy as np
import pytest

import kernsmooth_core as ks
from kernsmooth_core import _core
from kernsmooth_core._bandwidth import density, regression
from kernsmooth_core._rbf import fitting

X = np.random.default_rng(0).random((2000, 8))
T, Y = X.T[:2]
CURVE = {"x": T, "y": Y}


@pytest.fixture
def _no_work(monkeypatch):
    def fail(*_, **__):
        pytest.fail("work began before the input was refused")

    for module, names in [
        (_core, ["BoundFit", "radial_sums"]),
        (fitting, ["k_means"]),
        (regression, ["automatic", "single"]),
        (density, ["in_order", "choose_axes"]),
    ]:
        for name in names:
            monkeypatch.setattr(module, name, fail)


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (ks.RBFNetwork, {"x": X, "y": Y, "centers": 2000, "optimize": True}, "Jacobian"),
        (ks.RBFNetwork, {"x": X, "y": X, "centers": X[:1000], "optimize": True}, "Jacobian"),
        (ks.RBFNetwork, CURVE | {"centers": 10_001}, "to 10000"),
        (ks.RBFNetwork, CURVE | {"centers": np.arange(10_001)}, "to 10000"),
        (ks.RBFNetwork, CURVE | {"centers": 9, "bandwidth": 1e-320}, "bandwidth"),
        (ks.RBFNetwork, CURVE | {"centers": 9, "bandwidth": "aicc"}, "bandwidth"),
        (ks.smooth, CURVE | {"period": 1e301}, "period is over"),
        (ks.smooth, CURVE | {"at": 1e308}, "at has 1 huge"),
        (ks.smooth, CURVE | {"robust": 101}, "robust"),
        (ks.smooth, {"x": T * 1e308, "y": Y, "bandwidth": "fixed"}, "huge"),
        (ks.smooth, {"x": np.tile(X, 9), "y": Y}, "the limit is 64"),
        (ks.smooth, {"x": X, "y": Y, "degree": 2}, "one dimension"),
        (ks.Density, {"x": T, "period": 1e301}, "period is over"),
        (ks.Density, {"x": T * 1e308}, "huge"),
        (ks.Density, {"x": X, "bounds": (0, 1), "boundary": "linear"}, "reflect"),
        (ks.Density, {"x": X, "bandwidth": 1, "bounds": (0, 1)}, "mirror images"),
        (ks.Density, {"x": T, "bandwidth": 1e306}, "bandwidth is over"),
    ],
)
@pytest.mark.usefixtures("_no_work")
def test_input_is_refused_before_any_work(call, options, message):
    with pytest.raises(ValueError, match=message):
        call(**options)


@pytest.mark.parametrize(("at", "message"), [(np.inf, "1 infinite"), (1e308, "1 huge")])
def test_bad_queries_are_refused_before_the_robust_passes(at, message):
    with _core.PathRecord() as record, pytest.raises(ValueError, match=f"at has {message}"):
        ks.lowess(T, Y, at=at)
    assert not any(record.counts.values())
