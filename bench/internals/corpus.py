"""Shows that a change moves no bit: `record FILE` before it, and `compare FILE` after.

It hashes the results of a wide corpus of calls, on each instruction set that the processor has.
The hashes depend on the compiler, so none is kept in the repository.
"""

import argparse
import hashlib
import itertools
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import Floats

import kernsmooth_core as ks
from kernsmooth_core import _core

Results = Iterator[tuple[str, object]]


def designs(rng: np.random.Generator, n: int) -> dict[str, Floats]:
    """One sample to a unit, on average."""
    irregular = rng.exponential(size=n).cumsum()
    return {
        "irregular": irregular,
        "even": np.arange(1.0 * n),
        "shuffled": rng.permutation(irregular),
        "tied": np.round(irregular / 7) * 7,
        "bursts": np.sort(rng.integers(n // 300, size=n) * 300 + rng.normal(size=n)),
        "tails": np.sort(rng.standard_cauchy(n)) * n / 30,
        "nanoseconds": 1_700_000_000_000_000_000 + np.round(irregular).astype(np.int64),
    }


def curves(rng: np.random.Generator) -> Results:
    n = 6000
    y, weights = rng.normal(size=n), rng.lognormal(size=n)
    variants = {
        "plain": {},
        "mean": {"degree": 0},
        "slope": {"degree": 2, "derivative": 1, "weights": weights},
        "cubic": {"degree": 3, "extrapolate": True},
        "past": {"side": "past"},
    }
    for name, x in designs(rng, n).items():
        at = np.sort(rng.choice(x, 3000) + rng.integers(-200, 200, 3000))
        windows = (0.8, 9, 150, 4000, ks.Neighbors(60))
        for kernel, h, variant in itertools.product(_core.KERNELS, windows, variants):
            for where in (None, at, at[1500]):
                options = {"kernel": kernel, "at": where, **variants[variant]}
                label = f"{name} {kernel} {h} {variant} {np.shape(where)}"
                yield label, ks.smooth(x, y, h, **options)
        for kernel, h in itertools.product(("gaussian", "tricube", "uniform"), (3, 200)):
            label, fit = f"{name} {kernel} {h}", ks.Regression(x, y, h, kernel=kernel)
            yield f"{label} band", fit.interval(at[::9], noise="independent")
            yield f"{label} weights", fit.equivalent_weights(at[::999])
            yield f"{label} freedom", fit.degrees_of_freedom
            others = {
                "columns": (np.outer(y, np.arange(9)), {}),
                "direct": (y, {"method": "direct", "at": at[::30]}),
                "robust": (y, {"robust": 2}),
                "period": (y, {"period": 1000}),
                "binomial": (y > 1, {"family": "binomial", "at": at[::5]}),
                "poisson": (np.floor(np.exp(y)), {"family": "poisson", "degree": 2, "at": at[::9]}),
            }
            for variant, (values, options) in others.items():
                yield f"{label} {variant}", ks.smooth(x, values, h, kernel=kernel, **options)
            stream, ordered = ks.Stream(h, kernel=kernel), np.sort(x)
            for rows in np.split(np.arange(n), [1, 2, 50, 51, 5000, 5001]):
                yield f"{label} stream {rows[0]}", stream.update(ordered[rows], y[rows])


def large(rng: np.random.Generator) -> Results:
    y = rng.normal(size=300_000)
    for (name, x), h in itertools.product(designs(rng, len(y)).items(), (4, 60, 3000, 60_000)):
        for kernel in ("gaussian", "tricube"):
            yield f"{name} {kernel} {h}", ks.smooth(x, y, h, kernel=kernel)
        yield f"{name} {h} reused", ks.Regression(x, y, h)(x[::7000])
        yield f"{name} {h} density", ks.Density(x, h).logpdf(x[::100])


def densities(rng: np.random.Generator) -> Results:
    x, at = rng.exponential(size=5000), np.linspace(0, 12, 700)
    for kernel, h, weights in itertools.product(_core.KERNELS, (0.003, 0.2), (None, 1 + x)):
        label = f"{kernel} {h} {weights is None}"
        for boundary in ("reflect", "linear", "likelihood"):
            shape = {"bounds": (0, None), "boundary": boundary, "weights": weights}
            kde = ks.Density(x, h, kernel=kernel, **shape)
            yield f"{label} {boundary}", [kde.pdf(at), kde.logpdf(at), kde.cdf(at)]
        yield f"{label} neighbours", ks.Density(x, ks.Neighbors(40), kernel=kernel).pdf(at)
    for method in ("sheather_jones", "isj", "lscv", "mlcv"):
        yield method, ks.density_bandwidth(x, method).bandwidth


def dimensions(rng: np.random.Generator) -> Results:
    for axes, n in ((2, 500), (2, 40_000), (3, 3000), (6, 1000)):
        x, y, at = rng.normal(size=(n, axes)), rng.normal(size=n), rng.normal(size=(1500, axes))
        kernels = _core.KERNELS if n < 40_000 else _core.KERNELS[:1]
        for kernel, h in itertools.product(kernels, (0.4, 1.5, ks.Neighbors(50))):
            label, options = f"{axes} {n} {kernel} {h}", {"kernel": kernel, "at": at}
            for degree, derivative in ((0, 0), (1, 0), (1, 1)):
                fit = ks.smooth(x, y, h, degree=degree, derivative=derivative, **options)
                yield f"{label} {degree} {derivative}", fit
            yield f"{label} density", ks.Density(x, h, kernel=kernel).logpdf(at)
            options["at"] = at[:40]
            yield f"{label} binomial", ks.smooth(x, y > 0, h, family="binomial", **options)
        network = ks.RBFNetwork.from_coefficients(x[:30], 0.7, y[:30], normalized=axes == 3)
        yield f"{axes} {n} network", network(at)


def hashes() -> dict[str, str]:
    warnings.simplefilter("ignore")
    return {
        f"{part.__name__}: {label}": hashlib.sha256(np.array(result).tobytes()).hexdigest()
        for part in (curves, large, densities, dimensions)
        for label, result in part(np.random.default_rng(0))
    }


def on_each_instruction_set() -> dict[str, str]:
    found = {}
    for isa in _core.available_isas:
        command, environment = (
            [sys.executable, str(Path(__file__).parents[1]), "internals/corpus", "print"],
            {"KERNSMOOTH_ISA": isa},
        )
        printed = subprocess.check_output(command, env=os.environ | environment)
        found |= {f"{isa} {label}": value for label, value in json.loads(printed).items()}
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare", "print"])
    parser.add_argument("file", type=Path, nargs="?")
    arguments = parser.parse_args()
    if arguments.action == "print":
        print(json.dumps(hashes()))
    elif arguments.action == "record":
        arguments.file.write_text(json.dumps(on_each_instruction_set()))
    else:
        before, now = json.loads(arguments.file.read_text()), on_each_instruction_set()
        changed = [label for label in before if now.get(label) != before[label]]
        print(*changed[:20], f"{len(changed)} of {len(before)} results changed", sep="\n")
        sys.exit(bool(changed))
