from collections.abc import Iterable
from typing import Any, TypeAlias, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from ._data.arrays import Floats, Records, Rows

__version__: str
CHANGED: str
KERNELS: tuple[str, ...]
KERNEL_TRAITS: dict[str, dict[str, Any]]
PATHS: dict[str, int]
SHORTCUTS: dict[str, int]
FAMILIES: tuple[str, ...]
line_fields: tuple[str, ...]
cutoff_weight: float
largest_streamed_y: float
full_reach: list[float]
highest_degree: int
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

@type_check_only
class Survey(TypedDict):
    finite: bool
    ordered: bool
    x_min: float
    x_max: float
    step_min: float
    step_max: float
    y_min: float
    y_max: float
    w_min: float
    w_max: float

def low_parts(whole: NDArray[np.uint64], hi: Floats, lo: Floats) -> None: ...
def survey(hi: Floats, lo: Floats | None) -> tuple[bool, bool, float, float]: ...
def order(hi: Floats, lo: Floats | None, rows: Rows, *, axes: int, workers: int | None) -> None: ...
def thin_out(hi: Floats, lo: Floats | None, w: Floats, out: Floats, *, width: float) -> int: ...
def square_bends(x: Floats, y: Floats, sizes: Floats | None, out: Floats, *, lag: int) -> None: ...
def measure_spikes(y: Floats, out: Floats, *, shoulders: float) -> None: ...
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

class SmootherND:
    def __init__(
        self,
        x: Floats,
        y: Floats,
        w: Floats | None,
        *,
        kernel: str,
        widths: Floats,
        neighbors: int,
        degree: int,
        family: str,
        direct: bool,
        workers: int | None,
    ) -> None: ...
    def first_remote(self, at: Floats) -> int | None: ...
    def tiles_pay(self, count: int) -> bool: ...
    def evaluate(
        self,
        at: Floats,
        out: Floats,
        *,
        widths: Floats | None,
        quantity: str,
        gradient: bool,
        extrapolate: bool,
        gap: float,
        log_factor: float,
        shares: Floats | None = None,
    ) -> _Counts: ...

STORAGES: dict[str, int]
weighted_reach: float

class BoundTable:
    def __init__(
        self,
        x: NDArray[Any] | None,
        lo: Floats | None,
        y: NDArray[Any],
        weights: NDArray[Any] | None,
        widths: Floats | None,
        order: Rows | None,
        starts: Rows | None,
        *,
        omit: bool,
    ) -> None: ...
    def smooth(
        self,
        bound: BoundRequest | None,
        out: Floats,
        *,
        kernel: str,
        bandwidth: float,
        neighbors: int,
        fraction: float,
        past: bool,
        degree: int,
        family: str,
        direct: bool,
        quantity: str,
        level: float,
        derivative: int,
        extrapolate: bool,
        check_first: bool,
        workers: int | None,
    ) -> _Counts | str: ...

class Pasts:
    def __init__(
        self, *, kernel: str, bandwidth: float, neighbors: int, degree: int, workers: int | None
    ) -> None: ...
    def begin(self) -> None: ...
    def retract(self) -> None: ...
    def append(self, batch: BoundTable, numbers: Rows | None, out: Floats) -> _Counts | str: ...
    def state(self, number: int) -> bytes: ...
    def restore(self, number: int, state: Floats) -> None: ...

def number_bytes(labels: NDArray[np.uint8], numbers: Rows, firsts: Rows) -> int: ...
def sort_groups(numbers: Rows, starts: Rows, order: Rows) -> bool: ...
def group_medians(values: Floats, starts: Rows, out: Floats) -> None: ...

class BoundRequest:
    def __init__(
        self,
        hi: Floats,
        lo: Floats | None,
        *,
        widths: Floats | None,
        own: bool,
        visible: Floats | None,
        quantity: str,
        derivative: int,
        extrapolate: bool,
        gap: float,
        total: float,
    ) -> None: ...

class Smoother:
    def __init__(
        self,
        hi: Floats,
        lo: Floats | None,
        y: Floats | None,
        w: Floats | None,
        *,
        kernel: str,
        bandwidth: float,
        neighbors: int,
        past: bool,
        degree: int,
        family: str,
        direct: bool,
        reusable: bool,
        workers: int | None,
    ) -> None: ...
    @property
    def survey(self) -> Survey: ...
    def first_remote(
        self, hi: Floats, lo: Floats | None, *, ordered: bool, lowest: float, highest: float
    ) -> int | None: ...
    def evaluate(self, bound: BoundRequest, out: Floats, *, ordered: bool) -> _Counts: ...
    def estimate_at(self, a: float, derivative: int, extrapolate: bool) -> float: ...
    def line_sums(self, bound: BoundRequest, sums: Records) -> None: ...
    def equivalent_weights(self, bound: BoundRequest, out: Floats) -> _Counts: ...
    def estimate_columns(
        self,
        bound: BoundRequest,
        y: Floats,
        out: Floats,
        missed: NDArray[np.uint8],
        *,
        chunk: int,
    ) -> _Counts: ...
