"""The densities of groups."""

from typing import Any

import numpy as np

from .._bandwidth.density import choose
from .._data.arrays import Floats, Rows
from .._data.axis import Unit, as_distance
from .._data.coordinates import Coordinates
from .._data.groups import Groups
from .._data.pandas import Labels
from .._data.samples import Samples
from .._engine.fit import Request
from .._engine.grouped import Grouped
from .._fitted.members import Members
from .._spec.band import Band
from .._spec.choice import BandwidthChoice, Found
from .._spec.options import Options
from .._spec.results import Answer, Layout, shaped
from .._spec.undefined import Tally

QUANTITIES = {"pdf": "density", "logpdf": "log_density"}


def shared_choice(
    samples: Samples,
    groups: Groups,
    unit: Unit,
    options: Options,
    bounds: Coordinates | None,
    period: float | None,
) -> BandwidthChoice:
    """The geometric mean of the groups' best single bandwidths, by their numbers of samples."""
    if unit.axes > 1:
        raise ValueError('bandwidth "fixed" is shared by groups in one dimension. Give numbers.')

    def chosen(_: int, rows: Rows) -> tuple[float, int]:
        part = samples.take(rows).cleaned(options.nan_policy)
        width = choose(part, unit, "fixed", options, bounds, period).bandwidth
        return as_distance("bandwidth", width, unit), len(part.y)

    if not (found := list(filter(None, Members(groups, chosen).all()))):
        raise ValueError("No group has samples to choose a bandwidth from. Give it as a number.")
    widths, sizes = np.transpose(found)
    return BandwidthChoice(
        Found(float(np.exp(np.average(np.log(widths), weights=sizes))), "fixed"), unit
    )


class GroupedDensity(Grouped):
    def columns(self, method: str, at: object, labels: Labels | None) -> Any:
        """What that method of a Density gives, for each group. One with no samples has NaN."""

        def ask(member: Any, part: Floats) -> Tally:
            part[...] = np.ravel(getattr(member, method)(at))
            return Tally()

        def answer(queries: Coordinates, out: Floats, _: bool) -> Tally:
            if not self.fit or method not in QUANTITIES:
                return self.members.gather(ask, False, out)
            self.fit.answer(queries, Request(QUANTITIES[method], total=0), out)
            if method == "pdf":
                out *= self.unit.per_second
            else:
                out += np.log(self.unit.per_second)
            return Tally()

        return self._shaped(answer, method, at, labels)

    def band(self, at: object, level: float, simultaneous: bool, labels: Labels | None) -> Band:
        bands = {
            id(one): one.interval(at, level, simultaneous) for one in self.members.all() if one
        }

        def part(number: int) -> Any:
            def ask(member: Any, out: Floats) -> Tally:
                out[...] = np.ravel(bands[id(member)][number])
                return Tally()

            return self._shaped(
                lambda _, out, __: self.members.gather(ask, False, out), "interval", at, labels
            )

        return Band(*map(part, range(len(Band._fields))))

    def _shaped(self, answer: Answer, method: str, at: object, labels: Labels | None) -> Any:
        if at is None:
            raise TypeError(f"at must be the positions for {method}, not None.")
        return shaped(
            answer, Layout(np.empty(0), self.unit, labels, self.members.groups), at, 0, "nan"
        )
