"""Simulated sightings of an animal, with the regions that hold 50, 80 and 95% of its time."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import kernsmooth_core as ks

rng = np.random.default_rng(0)
den = rng.normal([2, 2], 0.5, (500, 2))
along = rng.uniform(3, 8, 700)
river = np.c_[along, 3 + np.sin(along)] + rng.normal(0, 0.25, (700, 2))
sightings = pd.DataFrame(np.r_[den, river], columns=["east, km", "north, km"])

fig, ax = plt.subplots(layout="constrained")
ks.Density(sightings).plot(ax)
ax.set_aspect("equal")
