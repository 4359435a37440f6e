"""From the `bandwidth` argument of a regression to what its model is made with."""

from collections.abc import Callable

from .._data.axis import Unit
from .._data.columns import Columns
from .._data.groups import Groups
from .._data.samples import Samples
from .._engine.blend import Blend, Blends
from .._engine.model import Model
from .._spec.choice import BandwidthChoice, single_bandwidth
from .._spec.options import Options
from .._spec.window import Neighbors, read_lengths, read_period, selector_of


def resolve_bandwidth(
    samples: Callable[[], Samples],
    unit: Unit,
    bandwidth: object,
    period: object,
    options: Options,
    degree: int | None,
) -> tuple[object, BandwidthChoice | None]:
    """The bandwidth itself, or what the selector that it names chooses. `degree` is as given."""
    if isinstance(bandwidth, BandwidthChoice):
        choice = bandwidth
        choice._check(options.kernel, read_period(period, unit), unit)
        if choice.adaptive and degree is not None:
            blends = _blends(choice, samples(), unit, options)
            plain = {column: blend.with_degree(degree).plain() for column, blend in blends.items()}
            choice = choice._with(_blend=(*choice._blend[:-1], plain))
        return choice.bandwidth, choice
    if (method := selector_of(bandwidth)) is None:
        return bandwidth, None
    from .._adaptive.choose import choose  # a given bandwidth needs no selector imported

    neighbors = isinstance(bandwidth, Neighbors)
    choice = choose(
        samples(), unit, method, options, neighbors=neighbors, period=period, degree=degree
    )
    if method in ("auto", "adaptive"):
        choice = choice._for(options.kernel, read_period(period, unit), unit)
    return choice.bandwidth, choice


def shared_bandwidth(
    columns: Columns, groups: Groups, bandwidth: object, period: object, options: Options
) -> tuple[object, BandwidthChoice | None]:
    """One for all the groups."""
    if choice := bandwidth if isinstance(bandwidth, BandwidthChoice) else None:
        choice._check(options.kernel, read_period(period, columns.unit), columns.unit)
    bandwidth = single_bandwidth(bandwidth, "by")
    if (method := selector_of(bandwidth)) is None:
        return bandwidth, choice
    if method == "adaptive":
        raise ValueError('bandwidth cannot be "adaptive", since the groups share it. Use "fixed".')
    from .._bandwidth.grouped import choose_for_groups

    neighbors = isinstance(bandwidth, Neighbors)
    choice = choose_for_groups(columns, groups, method, options, neighbors, period)
    return choice.bandwidth, choice


def new_model(
    samples: Samples,
    unit: Unit,
    bandwidth: object,
    choice: BandwidthChoice | None,
    period: object,
    options: Options,
    reusable: bool = False,
) -> Model:
    width, length = read_lengths(bandwidth, period, unit, options.kernel)
    if not (choice and choice.adaptive):
        return Model(samples, unit, width, length, options, reusable)
    blends = _blends(choice, samples, unit, options)
    if length != choice._blend[2]:
        raise ValueError('bandwidth is an adaptive choice for another period. Pass "adaptive".')
    return Model(samples, unit, blends, length, options, reusable)


def _blends(choice: BandwidthChoice, samples: Samples, unit: Unit, options: Options) -> Blends:
    if choice._blend[0] != "regression":
        raise ValueError('bandwidth is the adaptive choice of a density. Pass "adaptive".')
    _, axis, _, columns, blends = choice._blend
    if options.past or axis != unit[:3] or columns != samples.y[0].size:
        raise ValueError(
            'bandwidth is an adaptive choice for side="both", and for x of one kind and unit and '
            f'{columns} columns of y. Pass its .bandwidth, or "auto" to choose again.'
        )
    return {column: Blend.of(plain) for column, plain in blends.items()}
