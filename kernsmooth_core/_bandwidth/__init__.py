"""The selectors, which choose a bandwidth from the data. They are imported when first needed."""

from .._data.axis import Unit
from .._data.samples import Samples
from .._spec.choice import BandwidthChoice
from .._spec.options import Options, one_of
from .._spec.window import Neighbors, selector_of


def resolve_bandwidth(
    samples: Samples, unit: Unit, bandwidth: object, period: object, options: Options
) -> tuple[object, BandwidthChoice | None]:
    """A regression's bandwidth itself, or what the selector that it names chooses."""
    if isinstance(bandwidth, BandwidthChoice):
        return bandwidth.bandwidth, bandwidth
    if (method := selector_of(bandwidth)) is None:
        return bandwidth, None
    from .regression import METHODS, choose

    one_of("bandwidth", method, METHODS)
    choice = choose(
        samples, unit, method, options, neighbors=isinstance(bandwidth, Neighbors), period=period
    )
    return choice.bandwidth, choice
