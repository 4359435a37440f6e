"""Gaussian basis functions at points that are finite, in the unit of x."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Floats


class Basis(NamedTuple):
    centres: Floats  # (M, d)
    widths: Floats  # (M,)
    normalized: bool

    def sums(self, points: Floats, coefficients: Floats | None, workers: int | None) -> Floats:
        """The sums with each column of coefficients; or if there are none, the functions."""
        columns = len(self.widths) if coefficients is None else coefficients.shape[1]
        out = np.empty((len(points), columns))
        _core.radial_sums(
            points,
            self.centres,
            self.widths,
            coefficients,
            out,
            normalized=self.normalized,
            workers=workers,
        )
        if not np.isfinite(out).all():
            raise ValueError(
                "A squared distance in bandwidths overflows: rescale x or the bandwidth."
            )
        return out
