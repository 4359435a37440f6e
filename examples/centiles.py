"""A centile chart of simulated weights of children, whose spread and skew grow with age."""

import matplotlib.pyplot as plt
import numpy as np

import kernsmooth_core as ks

rng = np.random.default_rng(0)
age = rng.uniform(1, 18, 6000)
median = 8 + 2 * age + 22 / (1 + np.exp((13 - age) / 1.5))
weight = median * rng.lognormal(0, 0.1 + 0.006 * age)

levels = [0.03, 0.25, 0.5, 0.75, 0.97]
ages = np.linspace(1, 18, 200)
centiles = ks.quantile(age, weight, levels, at=ages, degree=1)

fig, ax = plt.subplots(layout="constrained")
ax.plot(age, weight, ".", color="0.8", markersize=2)
ax.plot(ages, centiles, color="tab:blue")
for level, last in zip(levels, centiles[-1], strict=True):
    ax.annotate(f" {level:.0%}", (18, last), va="center")
ax.set(xlabel="age, years", ylabel="weight, kg", xlim=(0, 19.5))
