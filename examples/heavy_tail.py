"""The density of simulated insurance claims, which span six orders of magnitude."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import kernsmooth_core as ks

rng = np.random.default_rng(0)
claims = pd.Series(rng.lognormal(7, 1.8, 5000), name="claim")

kde = ks.Density(claims, bounds=(0, None))
fig, ax = plt.subplots(layout="constrained")
kde.plot(ax)
ax.axvline(kde.ppf(0.99), color="k", linestyle=":", label="99% are smaller")
ax.legend()
