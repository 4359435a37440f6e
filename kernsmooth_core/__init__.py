"""Kernel smoothing that gives the defining formula's answer, in linear time.

Every public function makes a compiled `Fit`, which deals with groups, missing rows, periods, robust
passes and links. It cuts the work into chunks for the kernels, which choose their own path, region
by region. None of that needs the GIL.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if find_spec("kernsmooth_core._core") is None:
    raise ImportError(
        f"kernsmooth_core was imported from {__path__[0]}, which has no compiled core. If that is "
        "a source checkout, it hides the installed package: start Python in another folder, and "
        "run the tests with `pytest` rather than `python -m pytest`."
    )

from ._config import get_include, show_config
from ._core import _C_API as _C_API
from ._core import __version__
from ._runtime.names import public_class as public_class
from ._spec.undefined import UndefinedEstimateError, UndefinedEstimateWarning

# The rest is imported on first use, so that a program pays only for what it calls.
_HOMES = {
    "Band": "_spec.band",
    "BandwidthChoice": "_spec.choice",
    "BandwidthWarning": "_spec.choice",
    "Centiles": "_centiles.estimator",
    "Density": "_density.estimator",
    "Difference": "_regression.difference",
    "Kernel": "_spec.kernel",
    "Neighbors": "_spec.window",
    "RBFNetwork": "_rbf.network",
    "Regression": "_regression.estimator",
    "Stream": "_live.stream",
    "corr": "_regression.moments",
    "cov": "_regression.moments",
    "density_bandwidth": "_bandwidth.density",
    "kernel": "_spec.kernel",
    "lowess": "_regression.functions",
    "quantile": "_regression.statistics",
    "regression_bandwidth": "_bandwidth.regression",
    "smooth": "_regression.functions",
    "smooth_grid": "_grid.function",
    "std": "_regression.statistics",
    "sum": "_regression.moments",
}

if TYPE_CHECKING:
    from . import theory
    from ._bandwidth.density import density_bandwidth
    from ._bandwidth.regression import regression_bandwidth
    from ._centiles.estimator import Centiles
    from ._density.estimator import Density
    from ._grid.function import smooth_grid
    from ._live.stream import Stream
    from ._rbf.network import RBFNetwork
    from ._regression.difference import Difference
    from ._regression.estimator import Regression
    from ._regression.functions import lowess, smooth
    from ._regression.moments import corr, cov, sum
    from ._regression.statistics import quantile, std
    from ._spec.band import Band
    from ._spec.choice import BandwidthChoice, BandwidthWarning
    from ._spec.kernel import Kernel, kernel
    from ._spec.window import Neighbors
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = import_module(f".{_HOMES.get(name, name)}", __name__)
        return globals().setdefault(name, getattr(home, name) if name in _HOMES else home)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Band",
    "BandwidthChoice",
    "BandwidthWarning",
    "Centiles",
    "Density",
    "Difference",
    "Kernel",
    "Neighbors",
    "RBFNetwork",
    "Regression",
    "Stream",
    "UndefinedEstimateError",
    "UndefinedEstimateWarning",
    "__version__",
    "corr",
    "cov",
    "density_bandwidth",
    "get_include",
    "kernel",
    "lowess",
    "quantile",
    "regression_bandwidth",
    "show_config",
    "smooth",
    "smooth_grid",
    "std",
    "sum",
    "theory",
]
