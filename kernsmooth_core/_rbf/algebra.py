"""Dense linear algebra in short steps, between which Python sees Ctrl-C.

One call of LAPACK on the matrices of a large network takes minutes, and cannot be interrupted.
It uses NumPy alone: SciPy has its own BLAS, whose waiting threads slow those of NumPy's.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from .._data.arrays import Floats

STEP_PRODUCTS = 2**30  # multiplications to a step, about a twentieth of a second on one core
BLOCK_VALUES = 2**20  # of a tall matrix, that are held at once
PANEL = 64  # reflections that are applied together; LAPACK's usual block

# Levenberg-Marquardt's first damping, over the largest squared column of the Jacobian.
FIRST_DAMPING = 1e-3
LEAST_GAIN, LEAST_STEP = 1e-10, 1e-12  # relative, in the squares and the values; there it ends


def blocks(count: int, products_each: int) -> Iterator[slice]:
    """Cut so many rows or columns into steps."""
    size = max(STEP_PRODUCTS // max(products_each, 1), 1)
    for begin in range(0, count, size):
        yield slice(begin, begin + size)


def product(left: Floats, right: Floats) -> Floats:
    out = np.empty((len(left), right.shape[1]))
    # Square tiles of the result keep a step's arithmetic large against what it reads.
    side = max(int((STEP_PRODUCTS / max(len(right), 1)) ** 0.5), 1)
    for rows in blocks(len(left), len(right) * min(side, right.shape[1])):
        for begin in range(0, right.shape[1], side):
            out[rows, begin : begin + side] = left[rows] @ right[:, begin : begin + side]
    return out


def _absorb(upper: Floats, rows: Floats) -> None:
    """Turn the triangle R of a matrix's QR factorisation into that of the matrix with more rows.

    Columns beyond the square are right-hand sides. In those, `rows` is left with the residuals.
    """
    size, width = upper.shape
    for begin in range(0, size, PANEL):
        panel = slice(begin, end := min(begin + PANEL, size))
        packed, scales = np.linalg.qr(np.vstack([upper[panel, panel], rows[:, panel]]), mode="raw")
        # The vectors of the reflections are the identity over the triangle, and these below it.
        head, vectors = np.split(packed, [end - begin], axis=1)
        upper[panel, panel] = np.triu(head.T)
        coupling = np.eye(len(head)) + scales[:, None] * np.tril(vectors @ vectors.T, -1)
        mixing = np.linalg.solve(coupling, np.diag(scales))
        for part in blocks(width - end, 2 * PANEL * len(rows)):
            top, bottom = upper[panel, end:][:, part], rows[:, end:][:, part]
            shift = mixing @ (top + vectors @ bottom)
            top -= shift
            bottom -= vectors.T @ shift


def rows_at_once(width: int) -> int:
    return max(BLOCK_VALUES // width, 4 * PANEL)


def triangle(parts: Iterable[Floats], size: int, sides: int) -> tuple[Floats, float]:
    """Reduce a least-squares problem, which comes as blocks of the rows of [A, B] and is spoilt.

    Returns [R, C], and the sum of squares by which |A X - B|**2 exceeds |R X - C|**2 for any X.
    """
    upper, squares = np.zeros((size, size + sides)), 0.0
    for rows in parts:
        _absorb(upper, rows)
        squares += float(np.square(rows[:, size:]).sum())
    return upper, squares


def penalised(upper: Floats, roots: Floats) -> Floats:
    """[R, C] of the same problem, with a penalty of (root * x)**2 on each unknown x."""
    result, step = np.zeros(upper.shape), rows_at_once(upper.shape[1])
    for begin in range(0, len(upper), step):
        result[begin : begin + step, begin:] = upper[begin : begin + step, begin:]
    for begin in range(0, len(upper), step):
        part, corner = roots[begin : begin + step, None], result[begin:, begin:]
        _absorb(corner, part * np.eye(len(part), corner.shape[1]))
    return result


def substitute(upper: Floats, sides: Floats, transposed: bool = False) -> Floats:
    """Solve R X = sides, or R' X = sides, for the square R that `upper` begins with."""
    size, out = len(upper), np.empty(sides.shape)
    matrix, starts = upper[:, :size].T if transposed else upper[:, :size], range(0, size, PANEL)
    for begin in starts if transposed else reversed(starts):
        panel = slice(begin, begin + PANEL)
        known = slice(begin) if transposed else slice(begin + PANEL, None)
        rest = sides[panel] - product(matrix[panel, known], out[known])
        way = slice(None, None, -1 if transposed else 1)  # an upper triangle needs no pivoting
        out[panel] = np.linalg.solve(matrix[panel, panel][way, way], rest[way])[way]
    return out


def least_squares(
    squares: Callable[[Floats], float],
    linearised: Callable[[Floats], Iterable[Floats]],
    values: Floats,
    steps: int,
) -> Floats:
    """Lower a sum of squared residuals by Levenberg-Marquardt, with Nielsen's rule for the damping.

    `linearised` gives blocks of the rows of the Jacobian, with the residuals for a last column.
    """
    size, least = len(values), squares(values)
    upper = triangle(linearised(values), size, 1)[0]
    damping, growth = FIRST_DAMPING * np.einsum("ij,ij->j", upper, upper)[:-1].max(), 2.0
    for _ in range(steps):
        if not 0 < damping < np.inf:
            break
        damped = penalised(upper, np.full(size, np.sqrt(damping)))
        step = substitute(damped, damped[:, size:])[:, 0]
        if not LEAST_STEP * np.linalg.norm(values) < np.linalg.norm(step) < np.inf:
            break
        found = squares(values - step)
        if not (gain := least - found) > 0:
            damping, growth = damping * growth, 2 * growth
            continue
        share = gain / (np.square(damped[:, size]).sum() + damping * step @ step)  # of its promise
        values, least = values - step, found
        if gain < LEAST_GAIN * least:
            break
        damping, growth = damping * max(1 - (2 * share - 1) ** 3, 1 / 3), 2.0
        upper = triangle(linearised(values), size, 1)[0]
    return values
