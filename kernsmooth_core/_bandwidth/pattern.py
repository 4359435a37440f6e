"""The bandwidth for the curve beneath a fixed pattern, such as that of the weekdays."""

from .._noise.series import Series
from .._spec.choice import Found
from .._spec.kernel import from_gaussian
from .._spec.window import Bandwidth
from .criteria import GAP_SHARE, Errors, Task, minimise

CANCELLING = 0.5  # of the period: the Gaussian bandwidth that leaves under 1% of a pattern


def least_squares(task: Task) -> Task:
    """Cp is for least squares. A likelihood has much the same best bandwidth."""
    if not (options := task.series[0].options).counts:
        return task
    options = options._replace(family="gaussian")
    return task._replace(series=[Series(s.samples, s.period, options) for s in task.series])


def beneath_pattern(task: Task, found: Found) -> Found:
    """A pattern that the fit does not follow passes for noise, and so widens it. But it cancels in
    a window, as noise does not. So the choice is made again, with the variance of the noise alone.
    """
    first = task.series[0]
    if task.neighbors or first.period or first.options.past or first.groups is not None:
        return found
    if not first.diagnosis.pattern:
        return found
    task, least, variances = least_squares(task), 0.0, {}
    for series in task.series:
        if not (seen := series.diagnosis.pattern):
            return found
        least, variances[series] = max(least, CANCELLING * seen[0]), seen[1]
    if found.best <= least * from_gaussian(first.options.kernel):
        return found

    def criterion(series: Series, bandwidth: Bandwidth) -> Errors:
        curve = series.curve(bandwidth)
        absorbed = series.leverages(curve).mean() * variances[series]
        return Errors(series.residuals(curve), added=2 * absorbed)

    other = minimise(task, criterion, "cp", least / GAP_SHARE)
    return other if other.best < found.best else found
