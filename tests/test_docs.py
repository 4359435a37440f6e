"""The examples in the manual and the docstrings run, and print what they show."""

import doctest
import re
import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

import kernsmooth_core as ks
import kernsmooth_core.plotnine
import kernsmooth_core.polars
import kernsmooth_core.seaborn
import kernsmooth_core.xarray

ROOT = Path(__file__).parents[1]
PAGES = [p for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if ">>>" in p.read_text("utf-8")]
OBJECTS = [name for name in ks.__all__ if ">>>" in (getattr(ks, name).__doc__ or "")]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_page(page):
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert attempted > failed == 0


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*.md")), ids=lambda page: page.name)
def test_no_table_stands_twice(page):
    tables = [part for part in page.read_text("utf-8").split("\n\n") if part.startswith("|")]
    assert len(set(tables)) == len(tables)


def test_a_benchmark_writes_each_table_of_performance():
    page = (ROOT / "docs" / "performance.md").read_text("utf-8")
    block = re.compile(r"<!-- bench (\S+) ?(\w*).*? -->\n(.*?)<!-- end -->", re.DOTALL)
    assert "\n|" not in block.sub("", page)
    for script, section, table in block.findall(page):
        assert f"def {section}" in (ROOT / "bench" / f"{script}.py").read_text("utf-8")
        assert table.count("\n|") > 2


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example_draws_the_picture_that_the_manual_shows(script, monkeypatch):
    monkeypatch.chdir(ROOT)
    figure = runpy.run_path(str(script))["fig"]
    figure.canvas.draw()
    assert figure.axes[0].has_data()
    assert (ROOT / "docs" / "pictures" / f"{script.stem}.png").exists()
    assert f'--8<-- "examples/{script.name}"' in (ROOT / "docs" / "gallery.md").read_text("utf-8")
    pyplot.close(figure)


@pytest.mark.parametrize("module", [ks.plotnine, ks.polars, ks.seaborn, ks.xarray])
def test_adapter_docstring(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


@pytest.mark.parametrize("name", OBJECTS)
def test_docstring(name):
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(getattr(ks, name), name):
        runner.run(test)
    assert runner.tries > runner.failures == 0
