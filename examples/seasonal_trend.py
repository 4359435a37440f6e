"""The trend of CO2 at Mauna Loa, and its rate of growth. The data are Keeling and Whorf's."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import kernsmooth_core as ks

ppm = pd.read_csv("bench/data/co2.csv", index_col=0, parse_dates=True).squeeze().dropna()
year = pd.Timedelta(days=365.2425)

# Take the season out first. Left in, it makes the latest slope swing with the month.
season = 0
for _ in range(3):
    trend = ks.smooth(None, ppm - season, year)
    season = ks.smooth(None, ppm - trend, "7D", period=year)
    season -= season.mean()

fit = ks.Regression(None, ppm - season, year)
growth = fit(derivative=1) * year.total_seconds()

fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
left.plot(ppm, color="0.7", linewidth=0.7)
left.plot(fit.fitted)
left.set(ylabel="CO2, ppm")
right.plot(growth)
right.set(ylabel="growth, ppm a year", ylim=(0, np.ceil(growth.max())))
