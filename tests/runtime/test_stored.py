"""Pickles of every released format open, and give the answers that they gave.

Run this file to store the current format, if it is new. Never store one again.
"""

import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kernsmooth_core as ks

pytestmark = pytest.mark.libraries

FOLDER = Path(__file__).with_name("stored")
NAMES = FOLDER / "names-1.pickle"  # every public class and function, by reference
BLENDS = FOLDER / "blends-2.pickle"  # fits whose bandwidth varies, and their values at the samples
AT = np.array([1.0, 2.5, 4.0])
ANSWERS = {
    "regression": lambda fit: fit.interval(AT),
    "counts": lambda fit: fit.interval(np.c_[AT, AT]),
    "density": lambda kde: [kde.pdf(AT), kde.cdf(AT)],
    "blend": lambda fit: fit(AT),
    "tail": lambda kde: [kde.pdf(AT), kde.cdf(AT)],
    "network": lambda net: net(AT),
    "stream": lambda stream: stream.update(AT + 5, AT),
    "recursion": lambda stream: stream.update(AT + 5, [1, np.nan, 2], by=["a", "b", "a"]),
    "windows": lambda stream: stream.update(AT + 5, np.c_[AT, -AT], by=["a", "b", "c"]),
    "circle": lambda fit: fit.interval(AT),
    "columns": lambda fit: fit(AT),
    "rates": lambda fit: fit(AT),
    "shares": lambda bandwidth: ks.smooth(*stepped(), bandwidth, at=AT),
    "monotone": lambda fit: fit(AT),
    "groups": lambda fits: fits(AT),
    "densities": lambda kdes: kdes.pdf(AT),
    "centiles": lambda charts: [charts.ppf(0.9, AT), charts.zscore(0.5, AT)],
    "causal": lambda stream: stream.update(AT + 5, AT),
    "decayed": lambda stream: stream.update(AT + 5, AT),
    "weighted": lambda stream: stream.update(AT + 5, AT),
    "neighbors": lambda bandwidth: ks.smooth(*table(), bandwidth, at=AT),
    "choice": lambda bandwidth: ks.smooth(*table(), bandwidth, at=AT),
    "band": lambda band: band,
    "kernel": lambda kernel: kernel(AT / 5),
    "regressor": lambda regressor: regressor.predict(AT[:, None]),
    "scorer": lambda density: density.score_samples(AT[:, None]),
    "bumps": lambda regressor: regressor.predict(AT[:, None]),
}


def table(rng=None):
    rng = rng or np.random.default_rng(0)
    x = np.sort(rng.uniform(0, 5, 40))
    return x, np.sin(x) + rng.normal(0, 0.1, 40)


def stepped():
    x, y = table()
    return x, y + 9 * (x > 2)


def examples():
    rng = np.random.default_rng(0)
    (x, y), plane, stream = table(rng), rng.uniform(0, 5, (40, 2)), ks.Stream(1)
    stream.update(x, y)
    recursion = ks.Stream(1, kernel="exponential", nan_policy="omit")
    recursion.update(x, y, by=np.where(y > 0, "a", "b"))
    windows = ks.Stream(2, kernel="tricube")
    windows.update(x, np.c_[y, x], by=np.where(y > 0, "a", "b"))
    later = {"statistic": "std", "closed": "left", "min_samples": 3}
    streams = {
        "causal": ks.Stream(**later),
        "decayed": ks.Stream(1, kernel="exponential", ddof=1, **later),
        "weighted": ks.Stream(3, kernel="uniform", **later),
    }
    for each in streams.values():
        each.update(x, y, weights=1 + x)
    return streams | {
        "regression": ks.Regression(x, y, ks.Neighbors("auto"), weights=1 + x),
        "counts": ks.Regression(plane, rng.binomial(9, 0.4, 40), 2, family="binomial", trials=9),
        "density": ks.Density(x, bounds=(0, 5), boundary="linear"),
        "network": ks.RBFNetwork(x, y, 4),
        "stream": stream,
        "recursion": recursion,
        "blend": ks.Regression(x, y + 9 * (x > 2), "adaptive"),
        "tail": ks.Density(rng.lognormal(0, 2, 100), "adaptive"),
        "windows": windows,
        "circle": ks.Regression(x, y + 9 * (x == x[9]), 0.5, period=5, robust=2),
        "columns": ks.Regression(x, np.c_[y, y + 9 * (x > 2)], "adaptive", robust=1),
        "rates": ks.Regression(x, rng.poisson(3 + 40 * (x > 2)), "adaptive", family="poisson"),
        "shares": ks.Regression(*stepped(), "adaptive").choice,
        "monotone": ks.Regression(x, y, 0.4, monotone="decreasing"),
        "groups": ks.Regression(x, y, by=np.arange(40) % 2),
        "densities": ks.Density(x, 0.5, by=np.where(y > 0, "a", "b")),
        "centiles": ks.Centiles(x, y.clip(-0.5), by=np.arange(40) % 2),
    }


@pytest.mark.parametrize(
    "path", sorted(set(FOLDER.glob("*.pickle")) - {NAMES, BLENDS}), ids=lambda path: path.stem
)
def test_a_stored_object_gives_its_stored_answers(path):
    model, expected = pickle.loads(path.read_bytes())
    answers = ANSWERS[path.stem.split("-")[0]](model)
    if path.stem in ("blend-2", "columns-2", "rates-2", "shares-2"):  # asked between the samples
        assert_allclose(answers, expected[0] if path.stem == "blend-2" else expected, 0.02, 0.02)
        return
    # A band's centre is a formula. Its width is an estimate, which a later release may improve.
    part = slice(2) if isinstance(answers, ks.Band) else slice(None)
    assert_allclose(answers[part], expected[part], rtol=1e-8)


def test_a_stored_blend_has_the_same_values_at_its_samples():
    stored = pickle.loads(BLENDS.read_bytes())
    assert len(stored) == 9
    for name, (fit, expected) in stored.items():
        # To a robust pass, a row that it rejects lay in a gap, and gaps are now interpolated.
        assert_allclose(fit(), expected, atol=1e-3 if name == "robust" else 1e-10, err_msg=name)
        assert np.isclose(fit(), expected, rtol=0, atol=1e-10).mean() > 0.98
        assert (pickle.loads(pickle.dumps(fit))() == fit()).all()


def test_stored_references_to_classes_and_functions_find_them():
    names = pickle.loads(NAMES.read_bytes())[0]
    assert len(names) == 17
    assert names == {name: getattr(ks, name) for name in names}


class Nearest(ks.Neighbors):
    """A user's subclass."""


def test_pickles_name_no_private_module():
    values = [ks.Neighbors(3), Nearest(3), ks.Band(*range(5)), ks.kernel("tricube")]
    values += [getattr(ks, name) for name in ks.__all__ if callable(getattr(ks, name))]
    for value in values:
        copy = pickle.loads(pickle.dumps(value))
        assert (copy, type(copy)) == (value, type(value))
    stored = pickle.dumps([values, examples(), ks.UndefinedEstimateError("why")])
    assert b"kernsmooth_core." not in stored


@pytest.mark.parametrize("name", [name for name in ks.__all__ if callable(getattr(ks, name))])
def test_the_source_of_each_public_name_can_be_read(name):
    assert re.search(rf"^(class|def) {name}\b", inspect.getsource(getattr(ks, name)), re.M)


def test_the_current_format_is_stored():
    for name, model in examples().items():
        assert (FOLDER / f"{name}-{model.PICKLE_FORMAT}.pickle").exists()
        with pytest.raises(ValueError, match="Upgrade the package"):
            type(model).__new__(type(model)).__setstate__({"format": 99})


if __name__ == "__main__":
    for name, model in examples().items():
        if not (path := FOLDER / f"{name}-{model.PICKLE_FORMAT}.pickle").exists():
            answers = np.array(ANSWERS[name](pickle.loads(pickle.dumps(model))))
            path.write_bytes(pickle.dumps((model, answers), 4))
