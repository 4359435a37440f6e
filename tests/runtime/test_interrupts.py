"""Ctrl-C, and calls while Python exits."""

import itertools
import pickle
import signal
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from processes import posix, script

import kernsmooth_core as ks
from kernsmooth_core import _core
from kernsmooth_core._data import steps
from kernsmooth_core._data.coordinates import Coordinates


class Interrupt(BaseException):
    """As KeyboardInterrupt, but it does not end the tests."""


@contextmanager
def interrupted_within(function):
    """Interrupt a compiled call that this function makes, once that has looked for signals twice.

    Python itself runs a handler once after the call, so only the call's own looks get so far.
    """
    places = []

    def handle(_, frame):
        places.append((frame, frame.f_lasti))
        if frame.f_code.co_name == function and places[-3:] == places[-1:] * 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise Interrupt

    before = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    try:
        with pytest.raises(Interrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@posix
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(("shape", "queries"), [((100_000, 64), 1), ((10**6,), 9)])
def test_ctrl_c_stops_a_single_long_fit_and_spoils_nothing(shape, queries, workers):
    rng = np.random.default_rng(0)
    x = rng.random(shape) if shape[1:] else np.linspace(0, 1, *shape)
    y, at = rng.random(len(x)) < np.c_[x][:, 0] ** 4, x[len(x) // 2 :][:queries]
    options = {"family": "binomial", "method": "direct", "degree": 3 - x.ndim, "workers": workers}
    fit = ks.Regression(x, y, 9, **options)
    with interrupted_within("answer"):
        fit(at)
    if workers == 1:
        assert_array_equal(fit(at), ks.smooth(x, y, 9, at=at, **options))


@posix
def test_ctrl_c_stops_the_tilting_of_a_density():
    kde = ks.Density([0.1, 0.5], 1, bounds=(0, 1), boundary="likelihood", kernel="tricube")
    with interrupted_within("_tilted"):
        kde.pdf(np.linspace(0, 1, 10**6))


@posix
def test_ctrl_c_stops_a_sort_of_rows():
    x = np.random.default_rng(0).integers(2, size=(10**6, 16)).astype(float)
    with interrupted_within("order"):
        Coordinates(x).order(1)


@pytest.mark.parametrize("size", [1, 30, 5000, 300_000])
@pytest.mark.parametrize("axes", [2, 5])
def test_rows_are_ordered_as_numpy_orders_them(size, axes):
    hi, lo = np.random.default_rng(size).integers(-2, 3, (2, size, axes)) * 1.0
    assert_array_equal(Coordinates(hi).order(2), np.lexsort(hi.T[::-1]))
    keys = np.dstack([hi, lo]).reshape(size, -1)
    assert_array_equal(Coordinates(hi, lo).order(2), np.lexsort(keys.T[::-1]))


@posix
def test_no_thread_outlives_a_call_under_a_hail_of_ctrl_c():
    done = script("""
        import signal, time, numpy as np
        rng = np.random.default_rng(0)
        x, y = rng.random((2, 600_000))
        line, plane, out = np.sort(x), np.c_[x, y], np.empty(len(x))
        calls = [
            lambda: ks.lowess(x, y, iterations=1, workers=4),
            lambda: ks.smooth(line, y, 1e-5, degree=3, undefined="nan", out=out, workers=4),
            lambda: ks.smooth(plane, y, 0.01, at=plane[:9999], workers=4),
        ]
        expected, spared, stops = [call().copy() for call in calls], 0, 0

        def handle(_, frame):
            global spared
            spared -= 1
            while frame and spared < 0:
                if frame.f_globals["__name__"].startswith("kernsmooth_core"):
                    raise KeyboardInterrupt
                frame = frame.f_back

        signal.signal(signal.SIGALRM, handle)
        signal.setitimer(signal.ITIMER_REAL, 2e-4, 2e-4)
        for i in range(90):
            spared = i // 3 % 15
            try:
                calls[i % 3]()
            except KeyboardInterrupt:
                stops += 1
            out[:] = 0
            time.sleep(0.002)
            assert not out.any()
        signal.setitimer(signal.ITIMER_REAL, 0)
        for call, values in zip(calls, expected):
            np.testing.assert_array_equal(call(), values)
        print(stops > 0)
    """)
    assert (done.stdout, done.returncode) == ("True\n", 0), done.stderr


def test_a_stream_takes_all_of_an_interrupted_batch_or_none():
    y = np.random.default_rng(0).normal(size=(30, 3))
    expected = ks.Stream(4).update(None, y)

    def update(stream, rows, lines):
        def trace(frame, event, _):
            if event == "line" and next(steps) == lines:
                raise Interrupt
            return trace if frame.f_code.co_name in ("_append", "_settle") else None

        steps, before = itertools.count(), sys.gettrace()
        sys.settrace(trace)
        try:
            stream.update(None, rows)
        except Interrupt:
            return False
        finally:
            sys.settrace(before)
        return True

    for first, second in itertools.product(range(30), repeat=2):
        stream = ks.Stream(4)
        stream.update(None, y[:10])
        finished = update(stream, y[10:20], first)
        if not (finished or update(stream, y[10:20], second)):
            stream.update(None, y[10:20])
        for twin in (pickle.loads(pickle.dumps(stream)), stream):
            np.testing.assert_allclose(twin.update(None, y[20:]), expected[20:], atol=1e-12)
    assert finished


@pytest.mark.parametrize(
    "start",
    [
        "atexit.register(call)",
        "threading.Thread(target=lambda: (threading.main_thread().join(), call())).start()",
    ],
)
def test_a_threaded_call_works_while_python_exits(start):
    done = script(f"""
        import atexit, threading, numpy as np
        y = np.random.default_rng(0).normal(size=10**6)
        def call():
            print((ks.smooth(None, y, 30, workers=2) == ks.smooth(None, y, 30, workers=1)).all())
        {start}
    """)
    assert done.stdout == "True\n", done.stderr


def test_python_exits_cleanly_while_a_daemon_thread_is_in_a_call():
    done = script("""
        import threading, time, numpy as np
        y, smooth = np.zeros(10**6), ks.smooth
        options = {"method": "direct", "workers": 3}
        threading.Thread(target=smooth, args=(None, y, 1e6), kwargs=options, daemon=True).start()
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        slow = Slow()
        time.sleep(0.2)
    """)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_error_before_the_threads_start_reaches_the_caller():
    with pytest.raises(TypeError):
        _core.order(np.arange(1e6), None, np.empty(10**6, np.intp), axes=1, workers="two")


@pytest.mark.parametrize("shape", [(0,), (1,), (3, 4097)])
def test_steps_give_what_one_call_gives(shape):
    a, b = np.random.default_rng(0).random(shape), np.arange(shape[-1]) + 1.0
    assert_array_equal(steps.in_steps(np.clip, a * b, 2.0, b), np.clip(a * b, 2.0, b))


def test_a_tree_built_in_steps_keeps_neighbours_as_close(monkeypatch):
    points = np.random.default_rng(0).random((3000, 2))
    whole = steps.tree_order(points)
    monkeypatch.setattr(steps, "TREE_STEP", 500)
    stepped = steps.tree_order(points)
    assert_array_equal(np.sort(stepped), np.arange(3000))
    lengths = [np.abs(np.diff(points[rows], axis=0)).sum() for rows in (whole, stepped)]
    assert lengths[1] == pytest.approx(lengths[0], rel=0.05)
