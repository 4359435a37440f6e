"""Smooth the Mauna Loa CO2 series, then ten million points."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import gettempdir

import numpy as np
from measure import errors, race, series

import kernsmooth_core as ks


def carbon_dioxide() -> None:
    path = Path(__file__).parent / "data" / "co2.csv"
    date, ppm = np.genfromtxt(path, "M8[D],f8", delimiter=",", skip_header=1, unpack=True)
    trend = ks.Regression(date, ppm, np.timedelta64(365, "D"), nan_policy="omit")
    print(f"Mauna Loa CO2 (Keeling and Whorf): {len(ppm):,} weeks, {np.isnan(ppm).sum()} missing")
    print("Local linear trend, with a Gaussian of 365 days:")
    years = np.arange("1960", "2001", 10, dtype="M8[Y]")
    for year, level in zip(years, trend(years), strict=True):
        print(f"  {year}  {level:.1f} ppm")
    print(f"The seasons swing {np.nanstd(trend.residuals):.1f} ppm (RMS) round it.\n")
    chosen = ks.Regression(date, ppm, nan_policy="omit")
    print(f"With no bandwidth given, it follows the seasons: {chosen.choice}\n")
    if find_spec("matplotlib"):
        from matplotlib import pyplot

        figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
        trend.plot(left, level=None).set(title="A bandwidth of 365 days", ylabel="CO2, ppm")
        recent = date >= np.datetime64("1999")
        ks.Regression(date[recent], ppm[recent]).plot(right).set(title="The default, from 1999")
        right.tick_params("x", labelrotation=30)
        figure.savefig(picture := Path(gettempdir()) / "co2.png", dpi=90)
        print(f"Saved a picture as {picture}\n")


def ten_million_points() -> None:
    x, y = series(10_000_000)
    (seconds,) = race(lambda: ks.smooth(x, y, 1000))
    (error,) = errors([ks.smooth(x, y, 1000)], x, y, 1000, points=100)
    print(f"{len(x):,} irregular points, 1,000 to a bandwidth, estimated at every one:")
    print(f"  {seconds * 1e3:.0f} ms, or {len(x) / seconds / 1e6:.0f} million points a second")
    print(f"  error at 100 of them, against the formula: {error:.0e} of the spread of y\n")


if __name__ == "__main__":
    carbon_dioxide()
    ten_million_points()
    ks.show_config()
