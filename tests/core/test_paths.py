"""Each path is taken where it should be, and the answers do not depend on it."""

import threading

import numpy as np
import path_work
import pytest
import table
from numpy.testing import assert_allclose, assert_array_equal
from signals import series

import kernsmooth_core as ks
from kernsmooth_core import _core

pytestmark = [pytest.mark.lanes, pytest.mark.numerical]

FALLBACKS = {"direct_sums", "direct_sums_nd"}
WORK = {path: next(iter(works.values())) for path, works in path_work.workloads(60_000).items()}

X, Y = series(20_000)
EVEN, SHUFFLED = np.arange(20_000.0), np.random.default_rng(0).permutation(X)
PLANE = np.random.default_rng(0).uniform(0, 10, (20_000, 2))
SOLID = np.random.default_rng(0).uniform(0, 10, (500, 3))


def answered(record):
    return {path: count for path in _core.PATHS if (count := record.counts[path])}


@pytest.mark.parametrize(
    ("path", "x", "y", "bandwidth", "options"),
    [
        ("shared_weights", X, np.outer(Y, np.arange(20)), 3, {}),
        ("cell_grid", SHUFFLED, Y, 100, {}),
        ("cell_grid", X, Y, 100, {"at": SHUFFLED, "degree": 2}),
        ("two_stage_filter", EVEN, Y, 20, {}),
        ("even_filter", EVEN, Y, 20, {"kernel": "tricube"}),
        ("even_filter", EVEN, Y, 3, {"side": "past"}),
        ("single_query", X, Y, 100, {"at": 5000}),
        ("single_query", X, Y, 100, {"at": 5000, "kernel": "biweight", "degree": 0}),
        *(("sorted_cells", X, Y, 100, {"degree": degree}) for degree in range(4)),
        ("sorted_cells", X, Y, 100, {"derivative": 1, "weights": 1 + Y**2}),
        *(("sliding_sums", X, Y, 300, {"kernel": kernel}) for kernel in _core.KERNELS[1:6]),
        *(("cut_gaussian", X, Y, 300, {"side": "past", "degree": k}) for k in range(4)),
        *(
            (path, X, Y, 300, {"kernel": kernel, "side": side, "degree": degree})
            for path, kernel in (("recursions", "exponential"), ("box_sums", "uniform"))
            for side in ("both", "past")
            for degree in range(4)
        ),
        ("sliding_sums", X, Y, ks.Neighbors(500), {}),
        ("short_window", X, Y, 10, {"kernel": "epanechnikov"}),
        ("short_window", X, Y, ks.Neighbors(5), {"kernel": "gaussian", "degree": 0}),
        ("direct_sums", X, Y, 3, {"method": "direct"}),
        ("direct_sums", X, Y > 0, 300, {"family": "binomial"}),
        ("cells_2d", PLANE, Y, 1, {}),
        ("cells_2d", PLANE, Y, 1, {"degree": 0}),
        ("running_sums", SOLID, Y[:500], 2, {"degree": 0}),
        ("normal_equations", SOLID, Y[:500], 2, {}),
        ("direct_sums_nd", SOLID, Y[:500] > 0, 4, {"family": "binomial"}),
    ],
    ids=lambda value: str(value) if isinstance(value, str | int) else "",
)
def test_a_path_answers_most_of_its_own_work(path, x, y, bandwidth, options):
    with _core.PathRecord() as record:
        size = np.size(ks.smooth(x, y, bandwidth, undefined="nan", **options))
    counts = answered(record)
    assert sum(counts.values()) == size
    # Tiles prove about three planes in four here, and the other paths nearly all.
    assert counts.get(path, 0) > (0.6 if path == "cells_2d" else 0.9) * size, counts


def test_every_path_that_can_be_off_has_work_to_time():
    assert set(WORK) == {*_core.PATHS, *_core.SHORTCUTS} - FALLBACKS


@pytest.mark.parametrize("path", WORK)
def test_switching_a_path_off_changes_no_answer(path):
    with _core.PathRecord() as on:
        expected = WORK[path]()
    with _core.PathRecord(off=[path]) as off:
        result = WORK[path]()
    assert on.counts[path] > 0
    assert off.counts[path] == 0
    # Each is within 1e-10 of the spread of y, which is about 1 or more. A density's is relative.
    tolerances = (2e-10, 0) if path == "subcell_moments" else (0, 2e-10)
    assert_allclose(result, expected, *tolerances)


def test_the_direct_sums_answer_when_all_else_is_off():
    with _core.PathRecord(off=WORK) as record:
        ks.smooth(SHUFFLED, Y, 5)
        ks.smooth(SOLID, Y[:500], 2, undefined="nan")
    assert answered(record) == {"direct_sums": len(X), "direct_sums_nd": len(SOLID)}
    for path in FALLBACKS:
        with pytest.raises(ValueError, match="cannot be off"):
            _core.PathRecord(off=[path])


def test_counts_do_not_depend_on_the_workers():
    x, y = series(600_000)
    counts = []
    for workers in (1, 3):
        with _core.PathRecord() as record:
            ks.smooth(x, y, 3, workers=workers)
        counts.append(record.counts)
    assert counts[0] == counts[1]


def test_a_record_touches_neither_the_c_interface_nor_later_calls_nor_other_threads():
    expected, entered, results = ks.smooth(X, Y, 100), threading.Event(), []
    other = threading.Thread(target=lambda: entered.wait() and results.append(ks.smooth(X, Y, 100)))
    other.start()
    with _core.PathRecord(off=["sorted_cells"]) as record:
        entered.set()
        other.join()
        results.append(table.smooth(X, Y, 100, None)[1])
    results.append(ks.smooth(X, Y, 100))
    assert not answered(record)
    assert_array_equal(results, [expected] * 3)
