"""What the tests of a density's bandwidth share."""

import warnings

import numpy as np

import kernsmooth_core as ks

METHODS = (
    "auto",
    "normal_reference",
    "silverman",
    "scott",
    "sheather_jones",
    "isj",
    "lscv",
    "mlcv",
)


Z = np.random.default_rng(0).normal(size=500)


def quietly(x, method, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ks.BandwidthWarning)
        return ks.density_bandwidth(x, method, **options)
