"""The selectors, which choose a bandwidth from the data. They are imported when first needed."""

from .._axis import Unit
from .._options import Options, one_of
from .._samples import Samples
from .._window import Neighbors, selector_of
from .choice import BandwidthChoice


def resolved(
    samples: Samples, unit: Unit, bandwidth: object, period: object, options: Options
) -> tuple[object, BandwidthChoice | None]:
    """A regression's bandwidth itself, or what the selector that it names chooses."""
    if isinstance(bandwidth, BandwidthChoice):
        return bandwidth.bandwidth, bandwidth
    if (method := selector_of(bandwidth)) is None:
        return bandwidth, None
    from .regression import METHODS, choose

    one_of("bandwidth", method, METHODS)
    choice = choose(samples, unit, method, isinstance(bandwidth, Neighbors), period, options)
    return choice.bandwidth, choice
