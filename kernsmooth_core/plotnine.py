"""A method for `geom_smooth` in plotnine, which it needs.

Examples
--------
>>> from plotnine import aes, geom_smooth, ggplot
>>> from plotnine.data import mpg
>>> from kernsmooth_core.plotnine import smooth
>>> plot = ggplot(mpg, aes("displ", "hwy", color="drv")) + geom_smooth(method=smooth)
"""

from typing import Any

from ._regression.layer import layer
from ._runtime.extras import extra

with extra("plotnine"):
    import pandas as pd

__all__ = ["smooth"]


def smooth(data: Any, xseq: Any, params: dict[str, Any]) -> Any:
    """The curve of one group, and its band.

    It heeds the layer's `se`, `level` and `n`, and the aesthetic `weight`. `method_args` are the
    options of `Regression`, and the `simultaneous`, `noise` and `prediction` of its `interval`. It
    fits on the scales of the plot: with a logarithmic axis to logarithms, and with dates to days.
    """
    level = params["level"] if params["se"] else None
    found = layer(data["x"], data["y"], data.get("weight"), xseq, level, params["method_args"])
    return pd.DataFrame(found, columns=list(found) if params["se"] else ["x", "y"])
