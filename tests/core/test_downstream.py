"""Other packages build against the installed one, and call it without the GIL."""

import importlib
import os
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernsmooth_core as ks

SOURCES = Path(__file__).parent / "downstream"
RNG = np.random.default_rng(0)
X, Y = RNG.uniform(0, 100, 50_000), RNG.normal(size=50_000)

# The examples do not declare that they are safe without the GIL.
pytestmark = pytest.mark.filterwarnings("ignore:The global interpreter lock")


def build(name, folder):
    shutil.copytree(SOURCES / name, folder, dirs_exist_ok=True)
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def built_module(name, folder, monkeypatch):
    build(name, folder)
    monkeypatch.syspath_prepend(folder)
    return importlib.import_module(name)


def test_c_package(tmp_path, monkeypatch):
    in_c = built_module("in_c", tmp_path, monkeypatch)
    bandwidths, results = [0.001, 0.01, 1, 50], np.empty((4, len(X)))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda h, out: in_c.smooth(X, Y, h, out), bandwidths, results))
    assert_array_equal(results, [ks.smooth(X, Y, h) for h in bandwidths])
    with pytest.raises(ValueError, match="bandwidth"):
        in_c.smooth(X, Y, -1, results[0])


def test_cython_package(tmp_path, monkeypatch):
    curve = built_module("in_cython", tmp_path, monkeypatch).Curve(X, Y, 0.3)
    at = np.linspace(-0.5, 100.5, 400)
    with ThreadPoolExecutor(4) as pool:
        values, lines = list(pool.map(curve, at)), list(pool.map(curve.line, at))
    expected = [ks.smooth(X, Y, 0.3, at=at, derivative=order) for order in (0, 1)]
    assert_allclose(values, expected[0], rtol=0, atol=1e-10)
    assert_allclose(np.transpose(lines), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("ABI_VERSION 1", "ABI_VERSION 0"),
        ("} kernsmooth_api;", "void (*from_a_later_version)(void); } kernsmooth_api;"),
    ],
)
def test_module_built_for_another_interface_is_told_to_rebuild(old, new, tmp_path):
    header = (Path(ks.get_include()) / "kernsmooth.h").read_text()
    assert old in header
    (tmp_path / "kernsmooth.h").write_text(header.replace(old, new))
    build("in_c", tmp_path)
    command = [sys.executable, "-c", "import in_c"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "ImportError: This module was built for C interface" in done.stderr
    assert "Rebuild" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs cc")
@pytest.mark.parametrize("language", [["-xc", "-std=c99"], ["-xc++", "-std=c++11"]])
@pytest.mark.parametrize("before", ["", "#include <Python.h>\n"])
def test_header_is_clean(language, before):
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{ks.get_include()}"]
    flags += ["-isystem", sysconfig.get_path("include")]
    source = before + '#include "kernsmooth.h"\n'
    subprocess.run(["cc", *language, *flags, "-"], input=source, text=True, check=True)


def test_manual_shows_the_examples_as_they_are():
    manual = (SOURCES.parents[2] / "docs" / "c-api.md").read_text("utf-8")
    for name in ("in_c/in_c.c", "in_c/setup.py", "in_cython/in_cython.pyx"):
        assert (SOURCES / name).read_text() in manual
