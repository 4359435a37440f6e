"""Gaussian basis functions at points that are finite, in the unit of x."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._arrays import Floats
from .._threads import run

CHUNK_PAIRS = 2**21  # of a point and a centre, a few milliseconds' work


class Basis(NamedTuple):
    centres: Floats  # (M, d)
    widths: Floats  # (M,)
    normalized: bool

    def sums(self, points: Floats, coefficients: Floats | None, workers: int | None) -> Floats:
        """The sums with each column of coefficients; or if there are none, the functions."""
        columns = len(self.widths) if coefficients is None else coefficients.shape[1]
        out, size = (
            np.empty((len(points), columns)),
            max(CHUNK_PAIRS // len(self.widths) // 8, 1) * 8,
        )

        def chunk(index: int) -> None:
            rows = slice(index * size, (index + 1) * size)
            _core.radial_sums(
                points[rows], self.centres, self.widths, coefficients, self.normalized, out[rows]
            )

        run(chunk, -(-len(points) // size), workers)
        if not np.isfinite(out).all():
            raise ValueError(
                "A squared distance in bandwidths overflows: rescale x or the bandwidth."
            )
        return out
