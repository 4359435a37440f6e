"""From the `bandwidth` argument of a regression to what its model is made with."""

import math
from collections.abc import Callable

import numpy as np

from .._data.axis import Unit
from .._data.columns import Columns
from .._data.groups import Groups
from .._data.samples import Samples
from .._engine.blend import Blend, Blends, Default
from .._engine.model import Model
from .._spec.choice import BandwidthChoice, Found, single_bandwidth
from .._spec.options import Options, one_of
from .._spec.window import Neighbors, read_lengths, read_period, selector_of

DEFAULTS = ("auto", "adaptive")


def default_for(
    bandwidth: object, unit: Unit, options: Options, degree: int | None
) -> Default | None:
    """If the bandwidth asks for a blend, and one can be had. `degree` is as it was given."""
    if (method := selector_of(bandwidth)) not in DEFAULTS:
        return None
    obstacles = {
        'side="past" must not see later samples': options.past,
        "x has several columns": unit.axes > 1,
        "a window of neighbours varies already": isinstance(bandwidth, Neighbors),
    }
    for obstacle in filter(obstacles.get, obstacles):
        if method == "adaptive":
            raise ValueError(f'bandwidth cannot be "adaptive", since {obstacle}. Use "fixed".')
        return None
    return Default(degree is None)


def resolve_bandwidth(
    samples: Callable[[], Samples],
    unit: Unit,
    bandwidth: object,
    period: object,
    options: Options,
    degree: int | None,
) -> tuple[object, BandwidthChoice | None]:
    """The bandwidth itself, or what the selector that it names chooses, unless that is a blend."""
    if isinstance(bandwidth, BandwidthChoice):
        choice = bandwidth
        choice._check(options.kernel, read_period(period, unit), unit)
        if choice.adaptive and degree is not None:
            blends = _blends(choice, samples(), unit, options)
            stored = {
                column: blend.with_degree(degree).stored() for column, blend in blends.items()
            }
            choice = choice._with(_blend=(*choice._blend[:-1], stored))
        return choice.bandwidth, choice
    if (method := selector_of(bandwidth)) is None:
        return bandwidth, None
    from .._bandwidth.regression import METHODS, choose  # a length needs no selector imported

    one_of("bandwidth", method, (*METHODS, "adaptive"))
    neighbors = isinstance(bandwidth, Neighbors)
    choice = choose(samples(), unit, method, options, neighbors=neighbors, period=period)
    if method == "auto":
        choice = choice._for(options.kernel, read_period(period, unit), unit)._with(
            reason='a blend is for one column of x and side="both", and not for Neighbors'
        )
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
    free = _free_model(samples, unit, bandwidth, choice, period, options, reusable)
    if not options.monotone:
        return free
    from .monotone import MonotoneModel

    return MonotoneModel(free)


def _free_model(
    samples: Samples,
    unit: Unit,
    bandwidth: object,
    choice: BandwidthChoice | None,
    period: object,
    options: Options,
    reusable: bool,
) -> Model:
    if isinstance(bandwidth, Default):
        return Model(samples, unit, bandwidth, read_period(period, unit), options, reusable)
    width, length = read_lengths(bandwidth, period, unit, options.kernel)
    if not (choice and choice.adaptive):
        return Model(samples, unit, width, length, options, reusable)
    blends = _blends(choice, samples, unit, options)
    if length != choice._blend[2]:
        raise ValueError('bandwidth is an adaptive choice for another period. Pass "adaptive".')
    return Model(samples, unit, blends, length, options, reusable)


def choice_of(model: Model) -> BandwidthChoice:
    """That a model has made for itself."""
    blends = model.bandwidth
    assert isinstance(blends, dict)
    unit, curves = model.unit, [curve for curve, _ in model.curves]
    median = math.exp(np.median([math.log(blend.median) for blend in blends.values()]))
    stored = {column: blend.stored() for column, blend in blends.items()}
    found = Found(
        median,
        "adaptive",
        gap=sorted(curve.gap for curve in curves)[len(curves) // 2] or None,
        reason="the default, a blend of fits along x",
        blend=("regression", unit[:3], model.period, model.samples.y[0].size, stored),
    )
    return BandwidthChoice(found, unit)._for(model.options.kernel, model.period, unit)


def _blends(choice: BandwidthChoice, samples: Samples, unit: Unit, options: Options) -> Blends:
    if choice._blend[0] != "regression":
        raise ValueError('bandwidth is the adaptive choice of a density. Pass "adaptive".')
    _, axis, _, columns, blends = choice._blend
    if options.past or axis != unit[:3] or columns != samples.y[0].size:
        raise ValueError(
            'bandwidth is an adaptive choice for side="both", and for x of one kind and unit and '
            f'{columns} columns of y. Pass its .bandwidth, or "auto" to choose again.'
        )
    return {column: Blend.restored(state) for column, state in blends.items()}
