"""Pickles of every released format open, and give the answers that they gave.

`python tests/test_stored.py` stores the current format, if it is new. Never store one again.
"""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kernsmooth_core as ks

FOLDER = Path(__file__).with_name("stored")
AT = np.array([1.0, 2.5, 4.0])
ANSWERS = {
    "regression": lambda fit: fit.interval(AT),
    "counts": lambda fit: fit.interval(np.c_[AT, AT]),
    "density": lambda kde: [kde.pdf(AT), kde.cdf(AT)],
    "network": lambda net: net(AT),
    "stream": lambda stream: stream.update(AT + 5, AT),
}


def examples():
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(0, 5, 40))
    y, plane, stream = np.sin(x) + rng.normal(0, 0.1, 40), rng.uniform(0, 5, (40, 2)), ks.Stream(1)
    stream.update(x, y)
    return {
        "regression": ks.Regression(x, y, ks.Neighbors("auto"), weights=1 + x),
        "counts": ks.Regression(plane, rng.binomial(9, 0.4, 40), 2, family="binomial", trials=9),
        "density": ks.Density(x, bounds=(0, 5), boundary="linear"),
        "network": ks.RBFNetwork(x, y, 4),
        "stream": stream,
    }


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.pickle")), ids=lambda path: path.stem)
def test_a_stored_object_gives_its_stored_answers(path):
    model, expected = pickle.loads(path.read_bytes())
    answers = ANSWERS[path.stem.split("-")[0]](model)
    # A band's centre is a formula. Its width is an estimate, which a later release may improve.
    part = slice(2) if isinstance(answers, ks.Band) else slice(None)
    assert_allclose(answers[part], expected[part], rtol=1e-8)


@pytest.mark.parametrize("name", ANSWERS)
def test_the_current_format_is_stored_and_is_plain(name):
    model = examples()[name]
    assert (FOLDER / f"{name}-{model.PICKLE_FORMAT}.pickle").exists()
    named = [
        text for op, text, _ in pickletools.genops(pickle.dumps(model, 2)) if op.name == "GLOBAL"
    ]
    own = {text for text in named if text.startswith("kernsmooth")}
    assert own <= {f"kernsmooth_core {type(model).__name__}", "kernsmooth_core BandwidthChoice"}
    with pytest.raises(ValueError, match="Upgrade the package"):
        type(model).__new__(type(model)).__setstate__({"format": 99})


if __name__ == "__main__":
    for name, model in examples().items():
        if not (path := FOLDER / f"{name}-{model.PICKLE_FORMAT}.pickle").exists():
            answers = np.array(ANSWERS[name](pickle.loads(pickle.dumps(model))))
            path.write_bytes(pickle.dumps((model, answers), 4))
