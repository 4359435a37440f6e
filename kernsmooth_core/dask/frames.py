"""The smooth of a Dask DataFrame, as an expression that Dask knows to have the rows of its input.

Any other would be assigned to a column by a shuffle on the index, which files often repeat. Dask
grants that knowledge only to a few kinds of expression. Of those, the cumulative one is allowed to
read other partitions.
"""

from typing import Any, ClassVar

import numpy as np
from dask.dataframe.dask_expr import new_collection
from dask.dataframe.dask_expr._cumulative import CumulativeAggregations

from .chunks import Chunks
from .graph import Graph, layer
from .halos import Smoother


class KernelSmooth(CumulativeAggregations):  # type: ignore[misc]
    _parameters: ClassVar = ["frame", "smoother", "result", "held"]

    @property
    def _meta(self) -> Any:
        return self.operand("result")

    def _lower(self) -> None:
        """It is its own tasks."""

    def _simplify_up(self, parent: Any, dependents: Any) -> None:
        """No choice of columns passes through it."""

    def _layer(self) -> Graph:
        graph = None if self.held else dict(self.frame.__dask_graph__())
        return layer(self._name, self.smoother, self.frame.__dask_keys__(), graph)


def aligned(smoother: Smoother, chunks: Chunks) -> Any:
    result = chunks.inputs["y"]._meta.astype(np.float64)
    return new_collection(KernelSmooth(chunks.joint().expr, smoother, result, chunks.persisted))
