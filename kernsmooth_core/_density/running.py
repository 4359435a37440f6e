"""Running sums whose error does not grow with their length."""

import numpy as np

from .._data.arrays import Floats


def running_sum(terms: Floats) -> Floats:
    """NumPy's, with what each of its additions rounded away summed and put back."""
    sums = np.cumsum(terms)
    before, after = sums[:-1], sums[1:]
    taken = after - before  # Knuth's two-sum
    after += np.cumsum((before - (after - taken)) + (terms[1:] - taken))
    return sums
