"""Measures the error constants of the Gaussian's cells, which src/tables.py holds in EXPANSIONS.

A sample of weight 1 lies at s in a cell some offset away, and a query at t in its own cell. The
expansion gives K(u) u**n for u = 2 offset + s - t. Its error over growth**n, at the worst s, t and
n, is the constant for that offset. The arithmetic has 50 digits, and the matrices are rounded to
doubles as in the build. Beyond an expansion's reach, the error is the whole term.
"""

import math
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

import tables


def powers_from_derivatives(derivatives: list[Decimal], n: int) -> Decimal:
    """K u**n, from the derivatives of K in t, which are K He_m(u)."""
    return sum(
        derivatives[n - 2 * m] * (math.perm(n, 2 * m) // (2**m * math.factorial(m)))
        for m in range(n // 2 + 1)
    )


def errors(expansion: tables.Expansion, points: int) -> Iterator[float]:
    """For each offset. The grid is densest at the ends of a cell, where the errors are largest."""
    grid = [Decimal(math.cos(math.pi * (i / (points - 1)))) for i in range(points)]
    orders, growth = range(expansion.order + 1), Decimal(expansion.growth)
    powers = [[t**j for j in range(expansion.terms)] for t in grid]
    chebyshev = np.array(tables.chebyshev_to_powers(tables.CELL_TERMS), object)
    moments = chebyshev @ np.array(powers)[:, : tables.CELL_TERMS].T  # by term and s
    slopes = np.array(  # by order, t and power
        [
            [[math.perm(j, n) * of_t[max(j - n, 0)] for j in range(len(of_t))] for of_t in powers]
            for n in orders
        ]
    )
    matrices = tables.translations(expansion)
    for offset in range(len(expansion.errors)):
        found = np.zeros((len(orders), points, points), object)
        if offset <= expansion.reach:
            rounded = np.array([[Decimal(float(v)) for v in line] for line in matrices[offset]])
            found = slopes @ (rounded @ moments)
        worst = Decimal(0)
        for i, k in np.ndindex(points, points):
            u = 2 * offset + grid[k] - grid[i]
            kernel = (-u * u / 2).exp()
            for n in orders:
                exact = kernel * u**n if n else kernel
                error = powers_from_derivatives(list(found[:, i, k]), n) - exact
                worst = max(worst, abs(error) / growth**n)
        yield float(worst)
