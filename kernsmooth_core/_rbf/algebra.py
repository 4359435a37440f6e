"""Dense linear algebra in short steps, between which Python sees Ctrl-C.

One call of LAPACK on the matrices of a large network takes minutes, and cannot be interrupted.
"""

from collections.abc import Iterator

import numpy as np

from .._arrays import Floats

STEP_PRODUCTS = 2**30  # multiplications to a step, about a twentieth of a second on one core
PANEL = 64  # reflections that are applied together; LAPACK's usual block


def blocks(count: int, products_each: int) -> Iterator[slice]:
    """Cut so many rows or columns into steps."""
    size = max(STEP_PRODUCTS // max(products_each, 1), 1)
    return (slice(begin, begin + size) for begin in range(0, count, size))


def product(left: Floats, right: Floats) -> Floats:
    out = np.empty((len(left), right.shape[1]))
    # Square tiles of the result keep a step's arithmetic large against what it reads.
    side = max(int((STEP_PRODUCTS / max(len(right), 1)) ** 0.5), 1)
    for rows in blocks(len(left), len(right) * min(side, right.shape[1])):
        for begin in range(0, right.shape[1], side):
            out[rows, begin : begin + side] = left[rows] @ right[:, begin : begin + side]
    return out


def absorb(upper: Floats, rows: Floats) -> None:
    """Turn the square triangle R of some matrix's QR into that of the matrix with these rows too.

    `upper` may have more columns, which are right-hand sides. `rows` is left with zeros under the
    triangle in effect, and holds under the right-hand sides what no solution can fit.
    """
    from scipy.linalg.lapack import dtpmqrt, dtpqrt

    size, width = upper.shape
    for begin in range(0, size, PANEL):
        panel = slice(begin, end := min(begin + PANEL, size))
        upper[panel, panel], vectors, factor, _ = dtpqrt(
            0, end - begin, upper[panel, panel], rows[:, panel]
        )
        for part in blocks(width - end, 2 * PANEL * len(rows)):
            top, bottom = upper[panel, end:][:, part], rows[:, end:][:, part]
            top[...], bottom[...], _ = dtpmqrt(0, vectors, factor, top, bottom, trans="T")


def inverse(upper: Floats) -> Floats:
    """Of a triangle, by back substitution a panel of rows at a time."""
    from scipy.linalg import solve_triangular

    out = np.eye(len(upper))
    for begin in reversed(range(0, len(upper), PANEL)):
        panel, end = slice(begin, begin + PANEL), begin + PANEL
        out[panel, end:] = -product(upper[panel, end:], out[end:, end:])
        out[panel, begin:] = solve_triangular(upper[panel, panel], out[panel, begin:])
    return out
