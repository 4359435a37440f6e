"""A statistic for the objects interface of seaborn, which it needs.

Examples
--------
>>> import seaborn.objects as so
>>> from kernsmooth_core.seaborn import Smooth
>>> plot = so.Plot(x=range(9), y=[0, 2, 3, 5, 4, 5, 7, 6, 6])
>>> plot = plot.add(so.Dots()).add(so.Line(), Smooth()).add(so.Band(), Smooth())
"""

from typing import Any

import numpy as np

from ._regression.layer import layer
from ._runtime.extras import extra
from ._spec.band import checked_level
from ._spec.options import whole_number

with extra("seaborn"):
    import pandas as pd
    import seaborn.objects as so

__all__ = ["Smooth"]


class Smooth(so.Stat):  # type: ignore[misc]
    """The curve of each group for `Line`, and its band for `Band`.

    It fits on the scales of the plot: with a logarithmic axis to the logarithms, and with dates to
    days. It heeds the variable `weight`, leaves out missing values, and draws no group with one x.

    Parameters
    ----------
    bandwidth
        As in `smooth`, in those units.
    level : float or None
        Of the band; None for no band.
    gridsize : int
        The number of points on each curve.
    **options
        Those of `Regression`, and the `simultaneous`, `noise` and `prediction` of its `interval`.
    """

    def __init__(
        self,
        bandwidth: Any = "auto",
        *,
        level: float | None = 0.95,
        gridsize: int = 300,
        **options: Any,
    ) -> None:
        self.level = None if level is None else checked_level(level)
        self.gridsize = whole_number("gridsize", gridsize, 2, 10**6)
        self.options = options | {"bandwidth": bandwidth}

    def __call__(self, data: Any, groupby: Any, orient: str, scales: Any) -> Any:
        if isinstance(scales.get(orient), so.Boolean):
            raise ValueError(
                f"seaborn has laid the curve along {orient}, which is true or false. For a share, "
                "make that column 0 and 1 with astype(int)."
            )
        other = "y" if orient == "x" else "x"
        names = {"x": orient, "y": other, "ymin": f"{other}min", "ymax": f"{other}max"}

        def curve(rows: Any) -> Any:
            given = rows[orient], rows[other], rows.get("weight")
            found = layer(*given, self.gridsize, self.level, self.options)
            if np.isnan(found["ymin"]).all():  # seaborn would drop the line too
                found["ymin"] = found["ymax"] = found["y"]
            return pd.DataFrame({name: found[key] for key, name in names.items()})

        return groupby.apply(data, curve)
