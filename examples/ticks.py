"""Simulated trades in three symbols: a trend without lag and its spread, from the past alone."""

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

from kernsmooth_core.polars import smooth, std

rng = np.random.default_rng(0)
start = np.datetime64("2026-03-02T09:30", "ms")
trades = pl.DataFrame(
    {
        "time": start + np.sort(rng.integers(3_600_000, size=4500)),
        "symbol": rng.choice(["AAA", "BBB", "CCC"], 4500),
        "step": rng.normal(0, 0.02, 4500),
        "bounce": rng.normal(0, 0.05, 4500),
    }
).with_columns(price=100 + pl.col("step").cum_sum().over("symbol") + pl.col("bounce"))

past = {"kernel": "exponential", "side": "past", "by": "symbol", "degree": 1}
trades = trades.with_columns(
    trend=smooth("time", "price", "2m", **past), spread=std("time", "price", "2m", **past)
)

fig, ax = plt.subplots(layout="constrained")
for (symbol,), rows in trades.group_by("symbol", maintain_order=True):
    minutes = (rows["time"].to_numpy() - start) / np.timedelta64(1, "m")
    ax.plot(minutes, rows["price"], ".", color="0.7", markersize=1)
    ax.plot(minutes, rows["trend"], label=symbol)
    lower, upper = (rows["trend"] + k * rows["spread"] for k in (-2, 2))
    ax.fill_between(minutes, lower, upper, alpha=0.2)
ax.set(xlabel="minutes from the open", ylabel="price")
ax.legend()
