"""Counts as the engine wants them, and how they vary."""

import numpy as np

from .._data.arrays import Floats, as_values, missing, refuse
from .._data.samples import Samples
from .._data.steps import in_steps
from .band import beta_ends
from .options import Options

SIZES = {"binomial": "trials", "poisson": "exposure"}


def read_counts(
    samples: Samples, options: Options, trials: object, exposure: object
) -> tuple[Samples, Floats | None]:
    """Samples whose y is the share of successes or the rate, weighted by the sizes; and those."""
    if not options.counts and trials is None and exposure is None:
        return samples, None
    given = {"trials": trials, "exposure": exposure}
    for family, name in SIZES.items():
        if given[name] is not None and options.family != family:
            raise ValueError(f'{name} is for family="{family}", not "{options.family}".')
    name, (x, y, weights) = SIZES[options.family], samples
    present = ~missing("y", y, options.nan_policy)
    refuse("y", y < 0, "negative", f'family="{options.family}" takes counts.')
    refuse("y", present & (y != np.floor(y)), "fractional", f"Give counts, with {name}.")
    if given[name] is None:
        advice = "Give 0 and 1, or the number of trials."
        refuse("y", (y > 1) & (options.family == "binomial"), "impossible", advice)
        return samples, None
    value = given[name]
    sizes = as_values(name, [value] * len(y) if np.ndim(value) == 0 else value, len(y))  # type: ignore[arg-type]
    known = ~missing(name, sizes, options.nan_policy)
    refuse(name, sizes < 0, "negative")
    if options.family == "binomial":
        refuse(name, known & (sizes != np.floor(sizes)), "fractional")
        refuse("y", (sizes < y.T).T, "impossible", "There are more successes than trials.")
    refuse("y", ((y.T > 0) & (sizes == 0)).T, "impossible", "There is a count with no exposure.")
    if weights is not None:
        missing("weights", weights, options.nan_policy)
        refuse("weights", weights < 0, "negative")
        weights = weights / (np.nanmax(weights, initial=0) or 1)
    with np.errstate(over="ignore"):
        shares = (y.T / np.where(sizes > 0, sizes, 1)).T
    refuse(name, np.isinf(shares), "tiny", "The rate overflows: rescale it.")
    return Samples(x, shares, sizes if weights is None else sizes * weights), sizes


def unit_variance(family: str, means: Floats) -> Floats:
    """Of one trial, or one unit of exposure."""
    return means * (1 - means) if family == "binomial" else means


def deviances(family: str, y: Floats, means: Floats) -> Floats:
    """Of each trial or unit of exposure. A prediction of 0 costs much, but not everything."""
    from scipy.special import kl_div

    def part(seen: Floats, expected: Floats) -> Floats:
        result: Floats = 2 * kl_div(seen, np.maximum(expected, 1e-6 * seen.mean()))
        return result

    both = part(y, means) + (part(np.maximum(1 - y, 0), 1 - means) if family == "binomial" else 0)
    return np.maximum(both, 0)


def count_ends(family: str, means: Floats, sizes: Floats, tail: float) -> tuple[Floats, ...]:
    """The standard error and Jeffreys' interval, for a mean that is as good as so many trials."""
    from scipy import special

    counts = np.maximum(means * sizes, 1e-9)
    lowest = counts + np.minimum(counts, 1) / 2
    if family == "binomial":
        rest = np.maximum(sizes - counts, 1e-9)
        lower = beta_ends(lowest, rest + 0.5, tail, -1)
        upper = beta_ends(counts + 0.5, rest + np.minimum(rest, 1) / 2, tail, 1)
    else:
        lower = in_steps(special.gammaincinv, lowest, tail) / sizes
        upper = in_steps(special.gammainccinv, counts + 0.5, tail) / sizes
    errors = np.sqrt(unit_variance(family, means) / sizes)
    return errors, np.minimum(lower, means), np.maximum(upper, means)
