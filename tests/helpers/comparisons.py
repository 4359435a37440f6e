"""Pairs of groups, whose curves are the same unless a difference is added."""

import numpy as np
from scipy.special import expit

import kernsmooth_core as ks

KINDS = ["wave", "peak", "uneven", "ranges", "lognormal", "subjects", "paired", "binary", "counts"]


def bump(x):
    """Of 1.5 deviations of the noise, over a third of the range."""
    return 1.5 * np.cos(np.pi * np.clip(3 * (x - 0.5), -0.5, 0.5)) ** 2


def compared(kind, rng, n, added=np.zeros_like):
    x, noise, family, subjects = rng.random((2, n)), rng.normal(size=(2, n)), "gaussian", None
    if kind == "ranges":
        x = np.array([0.7 * x[0], 0.3 + 0.7 * x[1] ** 2])
    elif kind == "uneven":
        noise *= [0.3 + 1.5 * x[0], 2 - 1.5 * x[1]]
    elif kind == "lognormal":
        noise = np.exp(noise)
    elif kind in ("subjects", "paired"):
        subjects = np.arange(2 * n) % (n if kind == "paired" else 2 * n) // 5
        level, slope = rng.normal(size=(2, 2 * n))[:, subjects].reshape(2, 2, n)
        noise = level + slope * (x - 0.5) + noise / 2
    mean = 4 * np.exp(-(((x - 0.5) / 0.07) ** 2)) if kind == "peak" else np.sin(6 * x)
    mean[0] += added(x[0])
    y = mean + noise
    if kind == "binary":
        y, family = rng.random((2, n)) < expit(mean), "binomial"
    elif kind == "counts":
        y, family = rng.poisson(np.exp(1 + mean)), "poisson"
    fits = ks.Regression(x.ravel(), y.ravel(), by=np.repeat([0, 1], n), family=family)
    return fits.difference(0, 1, groups=subjects)
