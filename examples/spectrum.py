"""A simulated spectrum. The default is narrow at its lines, and wide between them."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import kernsmooth_core as ks

rng = np.random.default_rng(0)
nm = pd.Series(np.linspace(400, 700, 3000), name="wavelength, nm")
lines = [(434, 0.8, 6), (486, 1.2, 12), (589, 0.5, 5), (656, 2.0, 20)]
flux = 5 + nm / 100 + sum(height / (1 + ((nm - at) / width) ** 2) for at, width, height in lines)
flux = (flux + rng.normal(size=len(nm))).rename("flux")

fig, ax = plt.subplots(layout="constrained")
ks.Regression(nm, flux).plot(ax, local_bandwidth=True)
