"""Write tables.h, the constant matrices of the kernels. The build runs this.

The Gaussian's tables are worked out to 50 digits, because the kernels differentiate the
polynomials that they give, and that would magnify any noise in them.
"""

import json
import math
import sys
from collections.abc import Iterable
from decimal import Decimal, getcontext
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from kernel_shapes import HIGHEST_DEGREE, SHAPES, TRAITS, Decaying, Polynomial

getcontext().prec = 50

NODES = 16  # proxies for a run of samples; exact for polynomials of degree 15
CELL_TERMS = 20  # Chebyshev moments of a cell; the next is worth 6e-16 of its mass
BLOCK_ROWS = 5  # rows that share one pass; 2 x 5 accumulators fit the 16 registers of AVX2
TAYLOR_TERMS = 60  # on each side; the terms left out are below 1e-24
STEP_ROW = 24  # CELL_TERMS, in whole vectors
SUBCELLS, SUBCELL_TERMS = 16, 8  # parts of a cell, and the powers that describe one
EXP_TERMS, EXP2_TERMS = 11, 9  # the next are below 3e-16 and 1.2e-12
MILLS_SHIFT, MILLS_TERMS = 5, 24  # the next term of the series is below 1e-16
LEGENDRE_NODES = 32  # integrate exp(-45 s) over 0 .. 1 to rounding
EDGE_TERMS = HIGHEST_DEGREE + 1  # of the area near the edge of a compact kernel

# By the offset of a cell: an entry that changes no sum by this much is left out.
NEGLIGIBLE = [6e-17, 6e-17, 4e-17, 2e-17, 1e-17, 1e-17]


class Expansion(NamedTuple):
    """Of the Gaussian, from the moments of a cell to a polynomial on another."""

    terms: int  # of the polynomial
    order: int  # the highest power of u that its derivatives give
    reach: int  # in cells
    growth: float
    # The sum of w K u**j errs by at most growth**j times the weight of each cell times the error
    # for its offset. `python bench internals/cells` measures them, and these are rounded up.
    errors: list[float]


EXPANSIONS = {
    "SHORT_EXPANSION": Expansion(20, 2, 4, 10, [7e-15, 5e-15, 1e-15, 2e-17, 1e-19, 1.3e-14, 2e-22]),
    "LONG_EXPANSION": Expansion(30, 6, 5, 3.5, [2e-15, 2e-15, 3e-16, 5e-18, 2e-20, 1e-20, 1.1e-19]),
}

Matrix = list[list[Decimal]]


def chebyshev_to_powers(size: int) -> list[list[int]]:
    """Row k holds the coefficients of T_k."""
    rows = [[int(j == k) for j in range(size)] for k in range(2)]
    while len(rows) < size:
        rows.append([2 * a - b for a, b in zip([0, *rows[-1]], rows[-2], strict=False)])
    return rows


def power_to_chebyshev(power: int, size: int) -> list[Fraction]:
    """The first Chebyshev coefficients of t**power."""
    return [
        Fraction(math.comb(power, (power - k) // 2) * (2 if k else 1), 2**power)
        if k <= power and (power - k) % 2 == 0
        else Fraction(0)
        for k in range(size)
    ]


def economised(power: int, size: int, order: int) -> list[Fraction]:
    """The polynomial of `size` terms whose derivative of this order best matches t**power's."""
    if power < size:
        return [Fraction(j == power) for j in range(size)]
    series = power_to_chebyshev(power - order, size - order)
    basis = chebyshev_to_powers(size - order)
    return [Fraction(0)] * order + [
        sum((c * row[j] for c, row in zip(series, basis, strict=True)), Fraction(0))
        * Fraction(math.perm(power, order), math.perm(j + order, order))
        for j in range(size - order)
    ]


def decimals(rows: Iterable[Iterable[Fraction]]) -> Matrix:
    return [[Decimal(f.numerator) / f.denominator for f in row] for row in rows]


def inner(left: Matrix, right: Matrix) -> Matrix:
    """The product of `left` transposed and `right`."""
    return [
        [
            sum((a * b for a, b in zip(row, column, strict=True)), Decimal(0))
            for column in zip(*right, strict=True)
        ]
        for row in zip(*left, strict=True)
    ]


def translation(offset: int, source: Matrix, target: Matrix) -> Matrix:
    """Entry j, k multiplies t**j T_k(s) in exp(-(2 offset + s - t)**2 / 2)."""
    u = Decimal(2 * offset)
    slopes = [(-u * u / 2).exp(), -u * (-u * u / 2).exp()]
    for n in range(1, 2 * TAYLOR_TERMS):
        slopes.append(-u * slopes[n] - n * slopes[n - 1])
    taylor = [
        [
            (-1) ** j * slopes[j + k] / (math.factorial(j) * math.factorial(k))
            for j in range(TAYLOR_TERMS)
        ]
        for k in range(TAYLOR_TERMS)
    ]
    return inner(target, inner(taylor, source))


def braces(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def translations(expansion: Expansion) -> list[Matrix]:
    """For each offset within the reach."""
    source = decimals(power_to_chebyshev(k, CELL_TERMS) for k in range(TAYLOR_TERMS))
    target = decimals(economised(j, expansion.terms, expansion.order) for j in range(TAYLOR_TERMS))
    return [translation(offset, source, target) for offset in range(expansion.reach + 1)]


def expansion_tables(name: str, expansion: Expansion) -> str:
    """The translations, as the list that translate.pxi runs through.

    A block is BLOCK_ROWS rows of one parity. Each of its entries names a moment and an offset.
    What is trimmed from the matrices is added to their errors.
    """
    terms, order, reach, growth, errors = expansion
    matrices = translations(expansion)
    gain = [max(math.perm(j, n) / growth**n for n in range(order + 1)) for j in range(terms)]
    entries, ends, bounds = [], [], list(errors)
    for first in range(0, terms, 2 * BLOCK_ROWS):
        for parity in (0, 1):
            rows = range(first + parity, first + 2 * BLOCK_ROWS, 2)
            # Small terms first, so that they are not rounded away one by one.
            for offset in reversed(range(reach + 1)):
                for k in reversed(range(CELL_TERMS)):
                    column = [float(matrices[offset][j][k]) for j in rows]
                    size = sum(abs(v) * gain[j] for j, v in zip(rows, column, strict=True))
                    if size < NEGLIGIBLE[offset]:
                        bounds[offset] += size
                        continue
                    # The kernel adds the cells at +offset and -offset, so its own cell twice.
                    column = [v / (1 + (offset == 0)) for v in column]
                    entries.append(braces([offset * CELL_TERMS + k, braces(column)]))
            ends.append(len(entries))
    fields = [terms, reach, braces(ends), growth, braces(bounds), name + "_ENTRIES"]
    return (
        f"static const Translation {name}_ENTRIES[] = {braces(entries)};\n"
        f"static const Expansion {name} = {braces(fields)};\n"
    )


def chebyshev_at_node(k: int, node: int) -> float:
    """T_k at a Chebyshev node, counted from the left."""
    return math.cos(math.pi * (k * (2 * (NODES - node) - 1) % (4 * NODES)) / (2 * NODES))


def subcells_to_cell() -> Matrix:
    """For each subcell and each power of the position in it, its part in each T_k of the cell."""
    shorter = decimals(economised(j, SUBCELL_TERMS, 0) for j in range(CELL_TERMS))
    series = decimals(map(Fraction, row) for row in chebyshev_to_powers(CELL_TERMS))
    rows = []
    for centre in range(1 - SUBCELLS, SUBCELLS, 2):
        moved = decimals(
            (
                Fraction(math.comb(n, j) * centre ** abs(n - j), SUBCELLS**n)
                for j in range(CELL_TERMS)
            )
            for n in range(CELL_TERMS)
        )
        rows += inner(shorter, inner(moved, [list(row) for row in zip(*series, strict=True)]))
    return rows


def edge_area(inner: int, outer: int) -> list[Fraction]:
    """The coefficients of s, s**2 ... in a compact kernel's area within s of its edge."""
    return [
        Fraction(
            sum(
                (-1) ** (i + k) * math.comb(outer, i) * math.comb(i * inner, k)
                for i in range(outer + 1)
            ),
            k + 1,
        )
        for k in range(EDGE_TERMS)
    ]


def mills(u: float) -> float:
    """The area of the normal density beyond u, times exp(u**2 / 2)."""
    if u < 2:
        return math.erfc(u / math.sqrt(2)) * math.exp(u * u / 2) / 2
    rest = 0.0
    for k in range(400, 0, -1):  # Laplace's continued fraction
        rest = k / (u + rest)
    return 1 / ((u + rest) * math.sqrt(2 * math.pi))


def mills_series() -> list[float]:
    """(u + shift) mills(u), as a polynomial in (u - shift) / (u + shift)."""
    angles = [math.pi * (i + 0.5) / 256 for i in range(256)]
    points = [MILLS_SHIFT / math.tan(angle / 2) ** 2 for angle in angles]
    values = [(u + MILLS_SHIFT) * mills(u) for u in points]
    series = [
        math.fsum(v * math.cos(k * a) for v, a in zip(values, angles, strict=True))
        / (128 if k else 256)
        for k in range(MILLS_TERMS)
    ]
    return [
        math.fsum(c * power for c, power in zip(series, column, strict=True))
        for column in zip(*chebyshev_to_powers(MILLS_TERMS), strict=True)
    ]


def legendre_point(index: int) -> tuple[float, float]:
    """A node of the Gauss-Legendre rule on -1 .. 1, by Newton's method, and its weight."""
    t = Decimal(math.cos(math.pi * (index + 0.75) / (LEGENDRE_NODES + 0.5)))
    for _ in range(6):
        lower, value = Decimal(1), t
        for k in range(1, LEGENDRE_NODES):
            lower, value = value, ((2 * k + 1) * t * value - k * lower) / (k + 1)
        slope = LEGENDRE_NODES * (t * value - lower) / (t * t - 1)
        t -= value / slope
    return float(t), float(2 / ((1 - t * t) * slope * slope))


def array(declaration: str, rows: Iterable[Iterable[Decimal | Fraction | float]]) -> str:
    values = braces(braces(map(float, row)) for row in rows)
    return f"static const double {declaration} = {values};\n"


def tile_steps() -> str:
    """The translations of the short expansion from 5 cells before to 5 after, a row to a moment."""
    source = decimals(power_to_chebyshev(k, CELL_TERMS) for k in range(TAYLOR_TERMS))
    target = decimals(economised(j, CELL_TERMS, 2) for j in range(TAYLOR_TERMS))
    padding = [Decimal(0)] * (STEP_ROW - CELL_TERMS)
    steps = (
        [
            value
            for row in zip(*translation(offset, source, target), strict=True)
            for value in (*row, *padding)
        ]
        for offset in range(-5, 6)
    )
    return f"enum {{ STEP_ROW = {STEP_ROW} }};\n" + array(
        "TILE_STEPS[][CELL_TERMS * STEP_ROW]", steps
    )


def peak_and_edge_mass(shape: Decaying | Polynomial) -> tuple[float, list[Fraction]]:
    """K(0) for an area of 1; and of a compact kernel, `edge_area` on that scale."""
    if isinstance(shape, Decaying):
        return 1 / math.sqrt(2 * math.pi) if shape.analytic else 0.5, [Fraction(0)]
    area = edge_area(shape.inner, shape.outer)
    return float(1 / (2 * sum(area))), [term / (2 * sum(area)) for term in area]


def canonical_bandwidth(shape: Decaying | Polynomial) -> float:
    """Marron and Nolan's (1988): kernels smooth alike at bandwidths in this ratio."""

    def area(order: int, power: int) -> float:
        terms = (order + 1) / shape.inner
        if isinstance(shape, Decaying):
            return math.gamma(terms) * math.pow(shape.inner / power, terms) / shape.inner
        rest = power * shape.outer + 1
        return math.gamma(terms) * math.gamma(rest) / math.gamma(terms + rest) / shape.inner

    return math.pow(area(0, 2) / area(2, 1) ** 2, 0.2)


def kernel_tables() -> str:
    numbers = [*(f"KERNEL_{name.upper()}" for name in SHAPES), "KERNEL_COUNT"]
    traits = (braces(int(getattr(shape, trait)) for trait in TRAITS) for shape in SHAPES.values())
    # A switch, and not an array, lets the compiler specialise loops by what it returns.
    cases = "".join(f"case {i}: return (Traits){each};\n" for i, each in enumerate(traits))
    peaks, masses = zip(*map(peak_and_edge_mass, SHAPES.values()), strict=True)
    ratios = (canonical_bandwidth(s) / canonical_bandwidth(Decaying(2)) for s in SHAPES.values())
    return (
        f"typedef enum {braces(numbers)} Kernel;\n"
        f"typedef struct {{ int {', '.join(TRAITS)}; }} Traits;\n"
        "static inline __attribute__((always_inline)) Traits traits(Kernel kernel) {\n"
        f"switch ((int)kernel) {{\n{cases}}}\n__builtin_unreachable();\n}}\n"
        f"static const char *const KERNEL_NAMES[] = {braces(map(json.dumps, SHAPES))};\n"
        f"static const double FROM_GAUSSIAN[] = {braces(ratios)};\n"
        f"static const double PEAK[] = {braces(peaks)};\n"
        f"enum {{ EDGE_TERMS = {EDGE_TERMS} }};\n" + array("EDGE_MASS[][EDGE_TERMS]", masses)
    )


def density_tables() -> str:
    rule = zip(*map(legendre_point, range(LEGENDRE_NODES)), strict=True)
    return (
        f"enum {{ SUBCELLS = {SUBCELLS}, SUBCELL_TERMS = {SUBCELL_TERMS},\n"
        f"       MILLS_TERMS = {MILLS_TERMS}, LEGENDRE_NODES = {LEGENDRE_NODES} }};\n"
        f"static const double MILLS_SHIFT = {MILLS_SHIFT}, MILLS[] = {braces(mills_series())};\n"
        + array("SUBCELLS_TO_CELL[][CELL_TERMS]", subcells_to_cell())
        + array("LEGENDRE[][LEGENDRE_NODES]", rule)
    )


def exp_series(terms: int, rate: float) -> list[float]:
    """Of exp(rate * r), where that is from 2**-0.5 to 2**0.5."""
    radius = Fraction(math.log(2) / 2)
    rows = [
        [c * radius**power / math.factorial(power) for c in economised(power, terms, 0)]
        for power in range(2 * terms)
    ]
    columns = enumerate(zip(*rows, strict=True))
    return [float(sum(column) * (Fraction(rate) / radius) ** j) for j, column in columns]


def exp_tables() -> str:
    return (
        f"enum {{ EXP_TERMS = {EXP_TERMS}, EXP2_TERMS = {EXP2_TERMS} }};\n"
        f"static const double EXP_SERIES[] = {braces(exp_series(EXP_TERMS, 1))};\n"
        f"static const double EXP2_SERIES[] = {braces(exp_series(EXP2_TERMS, math.log(2)))};\n"
    )


def square(name: str, rows: Iterable[Iterable[float]]) -> str:
    return array(f"{name}[NODES][NODES]", rows)


def header() -> str:
    index = range(NODES)
    cosines = [[chebyshev_at_node(k, i) * (2 if k else 1) / NODES for i in index] for k in index]
    return (
        f"enum {{ NODES = {NODES}, CELL_TERMS = {CELL_TERMS}, BLOCK_ROWS = {BLOCK_ROWS} }};\n"
        "typedef struct { int input; double rows[BLOCK_ROWS]; } Translation;\n"
        "typedef struct { int terms, reach, ends[6]; double growth, errors[7];\n"
        "                 const Translation *entries; } Expansion;\n"
        f"static const double NODE[NODES] = {braces(chebyshev_at_node(1, i) for i in index)};\n"
        + square("MOMENTS_TO_NODES", cosines)
        + square("NODES_TO_SERIES", zip(*cosines, strict=True))
        + square("SERIES_TO_POWERS", chebyshev_to_powers(NODES))
        + square("CHOOSE", ([math.comb(n, k) for k in index] for n in index))
        + "".join(expansion_tables(*item) for item in EXPANSIONS.items())
        + exp_tables()
        + tile_steps()
        + kernel_tables()
        + density_tables()
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(header())
