"""Local quantiles and deviations, which the core finds from columns in pieces."""

import numpy as np

from .._data.arrays import Floats
from .._data.axis import Unit
from .._data.columns import Columns
from .._data.coordinates import Coordinates
from .._data.groups import Groups
from .._data.samples import Samples
from .._spec.options import Options
from .._spec.undefined import Tally, combined
from .._spec.window import Bandwidth, Neighbors, window_for
from . import periodic
from .grouped import GroupedModel
from .one_d import Request


class StatisticModel(GroupedModel):
    def __init__(
        self,
        columns: Columns,
        groups: Groups,
        bandwidth: Bandwidth,
        period: float | None,
        options: Options,
        request: Request,
    ) -> None:
        super().__init__(columns, groups, bandwidth, period, options)
        self._asked = request

    def _request(self, derivative: int) -> Request:
        return self._asked

    def _alone(self, columns: Columns, at: Coordinates | None, out: Floats) -> Tally:
        """With a period."""
        samples, tallies = columns.samples(), []
        queries = samples.x if at is None else at
        for y, part in zip(
            samples.y.reshape(len(samples.y), -1).T, out.reshape(len(out), -1).T, strict=True
        ):
            if not np.isfinite(y).any():
                part.fill(np.nan)
                tallies.append(Tally(empty=len(part)))
                continue
            one = samples._replace(y=y.copy()).cleaned(self._options.nan_policy)
            part[:], tally = statistic_at(
                one, queries, self._bandwidth, self._period, self._options, self._asked
            )
            tallies.append(tally)
        return combined(tallies)


def statistic_at(
    samples: Samples,
    at: Coordinates,
    bandwidth: Bandwidth,
    period: float | None,
    options: Options,
    request: Request,
) -> tuple[Floats, Tally]:
    """For one complete series."""
    if period:
        given = bandwidth.within_reach() if isinstance(bandwidth, Neighbors) else bandwidth
        window = periodic.periodic_window(window_for(given, len(samples.y), False), options, period)
        samples, at = (
            samples._replace(x=periodic.wrapped(samples.x, period)),
            periodic.wrapped(at, period),
        )
        reach = window.bandwidth or periodic.reach_of(samples.x, period, window.neighbors)
        samples = periodic.with_images(samples, period, reach, options)[0]
        bandwidth = window.bandwidth or Neighbors(window.neighbors)
    columns, out = Columns.of(samples, Unit()), np.empty((len(at.hi), 1))
    model = StatisticModel(columns, Groups.whole(len(samples.y)), bandwidth, None, options, request)
    return out[:, 0], model.estimate(at, out)
