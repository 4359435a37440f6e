"""A child that is forked while another thread is inside the library."""

import sys
import warnings

import numpy as np
import pytest
from processes import posix, script

import kernsmooth_core as ks

CALLS = {
    "density": "ks.Density([0.2, 0.4], 0.1, bounds=(0, 1), boundary='linear').ppf(0.5)",
    "cloud": "ks.smooth([[0, 0], [0, 1], [1, 0]], [1, 2, 3], 1)",
    "stream": "stream.update(None, [1, 2])",
}


def fork_at(module, function, call, child=None):
    """What the child says, if it is forked while another thread's call is in this function."""
    done = script(f"""
        import os, signal, sys, threading
        stream, inside, forked = ks.Stream(3), threading.Event(), threading.Event()

        def pause(frame, event, _):
            place = frame.f_globals.get("__name__"), frame.f_code.co_name
            if place == {(module, function)} and not inside.is_set():
                inside.set()
                forked.wait(60)

        def work():
            sys.setprofile(pause)
            {call}

        threading.Thread(target=work).start()
        assert inside.wait(60)
        if os.fork() == 0:
            signal.alarm(20)
            try:
                {child or call}
                thread = threading.Thread(target=__import__, args=["colorsys"])
                thread.start()
                thread.join()
                print("finished", flush=True)
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        forked.set()
        os.wait()
    """)
    return done.stdout or done.stderr


@posix
@pytest.mark.parametrize(
    ("module", "function", "call"),
    [
        ("kernsmooth_core._density.corrected", "_zones", "density"),
        ("kernsmooth_core._engine.fit", "_tally", "cloud"),
    ],
)
def test_child_finishes_the_call_that_another_thread_was_in(module, function, call):
    assert fork_at(module, function, CALLS[call]) == "finished\n"


@posix
def test_importing_the_package_hooks_no_fork():
    done = script("""
        import importlib, os, sys
        callers = []
        os.register_at_fork = lambda **_: callers.append(sys._getframe(1).f_globals["__name__"])
        for name in [name for name in sys.modules if name.startswith("kernsmooth_core")]:
            if "._core" not in name and "._kernels" not in name:
                del sys.modules[name]
        ks = importlib.import_module("kernsmooth_core")
        ks.smooth(None, [1, 2, 4], 1), ks.RBFNetwork(None, [1, 2, 4], 2)
        print([name for name in callers if name.startswith("kernsmooth_core")])
    """)
    assert done.stdout == "[]\n", done.stderr


@posix
def test_child_is_told_of_a_stream_that_was_half_updated():
    place = "kernsmooth_core._live.stream", "_numbered"
    assert "when the process forked" in fork_at(*place, CALLS["stream"])
    assert fork_at(*place, CALLS["stream"], "ks.Stream(3).update(0, 1)") == "finished\n"


@posix
def test_child_goes_on_with_a_stream_that_was_at_rest():
    call = f"{CALLS['stream']}, {CALLS['cloud']}"
    assert fork_at("kernsmooth_core._engine.fit", "_tally", call) == "finished\n"


@posix
def test_child_of_a_signal_handler_does_not_wait_for_its_parents_threads():
    done = script("""
        import os, signal, sys, numpy as np
        y, smooth = np.zeros(10**6), ks.smooth
        def handle(*_):
            if os.fork() == 0:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(20)
                sys.exit(7)
            print(os.waitstatus_to_exitcode(os.wait()[1]))
            sys.exit()
        signal.signal(signal.SIGALRM, handle)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        smooth(None, y, 1e6, method="direct", workers=2)
    """)
    assert done.stdout == "7\n", done.stderr


def test_fitting_a_network_leaves_the_filters_of_warnings_alone():
    x = np.linspace(0, 1, 50)
    ks.RBFNetwork(x, x, 5)  # an import may add filters
    filters, seen, before = warnings.filters, set(), sys.getprofile()
    sys.setprofile(lambda *_: seen.add(warnings.filters is filters))
    try:
        ks.RBFNetwork(x, x, 5)
    finally:
        sys.setprofile(before)
    assert seen == {True}
