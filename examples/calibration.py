"""The calibration curve of a simulated classifier that is too sure of itself."""

import numpy as np
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss

import kernsmooth_core as ks

rng = np.random.default_rng(0)
score = rng.normal(-0.5, 1.2, (2, 1000))
happened, held_out = rng.random(score.shape) < expit(score)
forecast, new = expit(1.8 * score)

fit = ks.Regression(forecast, happened, family="binomial", monotone="increasing")
steps = IsotonicRegression(y_min=0.001, y_max=0.999, out_of_bounds="clip").fit(forecast, happened)
raw, ours, isotonic = (log_loss(held_out, p) for p in (new, fit(new), steps.predict(new)))

ax, p = fit.plot(label=f"monotone: {ours:.3f}", points=False), np.linspace(0, 1, 500)
ax.plot(p, steps.predict(p), label=f"isotonic regression: {isotonic:.3f}")
ax.plot([0, 1], [0, 1], "k:", label=f"as forecast: {raw:.3f}")
ax.set(xlabel="forecast probability", ylabel="share that happened")
fig = ax.legend(title="Held-out log-loss").figure
