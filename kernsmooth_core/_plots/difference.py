"""The difference of two curves, with its band."""

from typing import Any

import numpy as np

from .._data.axis import as_axis, read_axis
from .._data.pandas import Labels
from .._regression.difference import Difference, quoted
from .canvas import Ruler, name_axes, new_axes


def plot_difference(found: Difference, ax: Any, color: Any) -> Any:
    x, unit = read_axis("at", as_axis("at", found.at).reshape(-1))
    rows, show, ax = x.order(1), Ruler.of(x, unit, None), new_axes(ax)
    along = getattr(getattr(found.estimate, "index", None), "name", None)
    name = getattr(found.estimate, "name", None) or "difference"
    show.mark(name_axes(ax, Labels(along=along, name=name)))
    at, (estimate, *ends) = show(x.take(rows)), np.reshape(found[1:4], (3, -1))[:, rows]
    (line,) = ax.plot(at, estimate, color=color, label=quoted(found.pvalue))
    ax.fill_between(at, *ends, color=line.get_color(), alpha=0.3, linewidth=0)
    ax.axhline(0, color="k", linestyle=":", linewidth=1)
    ax.legend(loc="best", fontsize="small")
    return ax
