"""A simulated temperature field, seen through clouds. Longitude wraps round."""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

from kernsmooth_core.xarray import smooth

rng = np.random.default_rng(0)
lat = xr.DataArray(np.arange(-70.0, 71), dims="lat")
lon = xr.DataArray(np.arange(360.0), dims="lon")
truth = 28 * np.cos(np.deg2rad(lat)) + 3 * np.sin(np.deg2rad(3 * lon + 4 * lat))
seen = (truth + rng.normal(0, 2, truth.shape)).assign_coords(lat=lat, lon=lon).rename("°C")
clouds = smooth(seen.copy(data=rng.normal(size=seen.shape)), {"lat": 1.5, "lon": 1.5})
seen = seen.where(clouds < 0.1)

filled = smooth(seen, {"lat": 3, "lon": 4}, period={"lon": 360}, nan_policy="omit")

fig, axes = plt.subplots(2, figsize=(7, 5), sharex=True, layout="constrained")
for ax, field in zip(axes, (seen, filled), strict=True):
    field.plot(ax=ax, vmin=5, vmax=32)
