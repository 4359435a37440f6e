from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._data.arrays import Floats, Records, Rows

Described: TypeAlias = tuple[tuple[float, float], bytearray, list[Any], bytearray]  # a blend

__version__: str
CHANGED: str
KERNEL_RATIOS: dict[str, float]
KERNELS: tuple[str, ...]
KERNEL_TRAITS: dict[str, dict[str, Any]]
PATHS: dict[str, int]
SHORTCUTS: dict[str, int]
CLOSED: tuple[str, ...]
FAMILIES: tuple[str, ...]
line_fields: tuple[str, ...]
cutoff_weight: float
largest_streamed_y: float
full_reach: list[float]
highest_degree: int
flat_gaussian: float
longest_period: float
widest_in_periods: dict[str, float]
most_robust_passes: int
lanes: int
band_rows: int
most_grid_axes: int
most_axes: int
most_curved_axes: int
available_isas: tuple[str, ...]
compiler: str
isa: str
limits: tuple[float, float]
_C_API: object

_Counts: TypeAlias = tuple[int, int, int]

_Outcome: TypeAlias = _Counts | str
_Positions: TypeAlias = tuple[Floats | None, ...]

def wrap(hi: Floats, lo: Floats | None, *, period: float) -> tuple[bytearray, bytearray | None]: ...
def images(
    hi: Floats, lo: Floats | None, *, period: float, reach: float
) -> tuple[bytearray, bytearray | None, bytearray, int]: ...
def bisquare(sizes: Floats, usual: float) -> None: ...
def low_parts(whole: NDArray[np.uint64], hi: Floats, lo: Floats) -> None: ...
def survey(hi: Floats, lo: Floats | None) -> tuple[bool, bool, float, float]: ...
def order(hi: Floats, lo: Floats | None, rows: Rows, *, axes: int, workers: int | None) -> None: ...
def thin_out(hi: Floats, lo: Floats | None, w: Floats, out: Floats, *, width: float) -> int: ...
def square_bends(x: Floats, y: Floats, sizes: Floats | None, out: Floats, *, lag: int) -> None: ...
def sum_pairs(
    hi: Floats,
    lo: Floats | None,
    w: Floats,
    totals: Floats,
    *,
    bandwidth: float,
    order: int,
    count: int,
    chunk: int,
    workers: int | None,
) -> None: ...
def apply_band(
    taps: Floats,
    starts: Rows,
    lengths: Rows,
    source: Floats,
    target: Floats,
    *,
    adds: bool,
    workers: int | None,
) -> None: ...
def weigh_cells(y: Floats, w: Floats | None, out: Floats) -> None: ...
def settle_rims(
    values: Floats,
    log_weights: Floats | None,
    present: Rows,
    starts: Rows,
    span: float,
    sides: list[tuple[Floats, slice, float, float, float]],
    out: Floats,
    extrapolated: Any,
    options: Any,
) -> None: ...
def solve_cells(
    sums: Floats,
    tails: Floats,
    cancelled: Floats,
    out: Floats,
    *,
    gradient: bool,
    extrapolate: bool,
) -> None: ...
def log_tilted_areas(
    lower: Floats, upper: Floats, means: Floats, *, kernel: str, workers: int | None
) -> None: ...
def radial_sums(
    points: Floats,
    centres: Floats,
    widths: Floats,
    coefficients: Floats | None,
    out: Floats,
    *,
    normalized: bool,
    workers: int | None,
) -> None: ...
def estimates_from_sums(
    sums: Records, out: Floats, *, degree: int, derivative: int, extrapolate: bool
) -> _Counts: ...

class PathRecord:
    def __init__(self, *, off: Iterable[str] = ()) -> None: ...
    def __enter__(self) -> PathRecord: ...
    def __exit__(self, *error: object) -> None: ...
    @property
    def counts(self) -> dict[str, int]: ...

STORAGES: dict[str, int]
weighted_reach: float

class BoundTable:
    def __init__(
        self,
        x: NDArray[Any] | None,
        lo: Floats | None,
        y: NDArray[Any] | None,
        z: NDArray[Any] | None,
        weights: NDArray[Any] | None,
        numbers: Rows | None,
        groups: int,
        omit: bool,
    ) -> None: ...

class BoundFit:
    def __init__(
        self,
        table: BoundTable,
        options: tuple[Any, ...],
        bandwidth: float,
        neighbors: int,
        fraction: float,
        period: float,
        lenient: bool,
        together: bool,
        space: object,
        blend: object,
        rule: object,
    ) -> None: ...
    def keep(self, *, reusable: bool) -> _Outcome: ...
    def answer(
        self,
        queries: _Positions | None,
        asked: tuple[Any, ...],
        out: Floats | None,
        number: int = -1,
        guarded: bool = False,
        groups: Rows | None = None,
    ) -> _Outcome: ...
    def estimate_at(self, a: float, derivative: int, extrapolate: bool) -> float: ...
    def weigh(self, query: _Positions | None, asked: tuple[Any, ...], out: Floats) -> _Outcome: ...
    @property
    def shape(self) -> tuple[int, int, float, int]: ...
    def blend(
        self,
    ) -> tuple[Described, float, float]: ...
    def weights(self, number: int, out: Floats) -> None: ...
    def visible(self, out: Floats) -> bool: ...
    def seen(self) -> tuple[bytearray, bytearray | None, bytearray | None]: ...
    def usual_size(self, sizes: Floats) -> float: ...

class Pasts:
    def __init__(
        self,
        *,
        kernel: str,
        bandwidth: float,
        neighbors: int,
        degree: int,
        quantity: str,
        derivative: int,
        rule: object,
        omit: bool,
        workers: int | None,
    ) -> None: ...
    @property
    def takes_weights(self) -> bool: ...
    def begin(self) -> None: ...
    def retract(self) -> None: ...
    def append(
        self, batch: BoundTable, numbers: Rows | None, out: Floats, peeks: bool
    ) -> _Outcome: ...
    def step(
        self, number: int, hi: float, lo: float, y: float, counted: bool, peeks: bool
    ) -> float | None: ...
    def state(self, number: int) -> tuple[bytes, bytes]: ...
    def restore(self, number: int, state: Floats, more: Floats) -> None: ...

def chain_shares(losses: Floats, steps: Floats, ratio: float, out: Floats) -> None: ...
def diagnose_noise(
    hi: Floats, lo: Floats | None, y: Floats, w: Floats | None, options: object
) -> tuple[float, float, float, float, float, tuple[int, float, float, float, float]]: ...
def single_scores(
    hi: Floats, lo: Floats | None, y: Floats, w: Floats | None, options: object, period: float
) -> tuple[bytearray, bytearray, float]: ...
def density_blend(
    x: Floats, w: Floats | None, support: tuple[float, float, float, str], period: float
) -> tuple[Described, float, float, bytearray]: ...
def inliers(hi: Floats, lo: Floats | None, y: Floats) -> bytearray: ...
def number_bytes(labels: NDArray[np.uint8], numbers: Rows, firsts: Rows) -> int: ...
def sort_groups(numbers: Rows, starts: Rows, order: Rows) -> bool: ...
