"""Runs Python in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]


posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def python(*arguments, cwd=TESTS, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )


def script(code, **environment):
    return python("-c", "import kernsmooth_core as ks\n" + textwrap.dedent(code), **environment)
