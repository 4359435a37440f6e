"""The calibration curve of a simulated classifier that is too sure of itself."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit

import kernsmooth_core as ks

rng = np.random.default_rng(0)
score = rng.normal(-0.5, 1.2, 5000)
happened = rng.random(5000) < expit(score)
forecast = expit(1.8 * score)

fit = ks.Regression(forecast, happened, family="binomial")
p = np.linspace(0.01, 0.99, 99)
band = fit.interval(p)

fig, ax = plt.subplots(layout="constrained")
ax.plot([0, 1], [0, 1], "k:", label="calibrated")
ax.plot(p, band.estimate, label="observed")
ax.fill_between(p, band.lower, band.upper, alpha=0.3, label="95% interval")
ax.set(xlabel="forecast probability", ylabel="share that happened")
ax.legend()
