"""Imports run one way: a module uses only its own layer and those below."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "kernsmooth_core"
LAYERS = [
    {"_core"},
    {"_runtime"},
    {"_data", "_config"},
    {"_spec"},
    {"_fitted"},
    {"_engine", "theory"},
    {"_noise"},
    {"_bandwidth"},
    {"_density", "_rbf"},
    {"_centiles"},
    {"_regression", "_live"},
    {"_grid"},
    {"__init__", "_plots", "dask", "foreign", "plotnine", "polars", "seaborn", "sklearn", "xarray"},
]
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names}


def imported(node, package):
    """The parts of the package that the code uses. A `plot` method may import the plots."""
    if isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        names = [f"{module}.{alias.name}" for alias in node.names]
    else:
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
    found = {name.split(".")[1] for name in names if name.startswith("kernsmooth_core.")}
    found = found.union(*(imported(child, package) for child in ast.iter_child_nodes(node)))
    return found - {"_plots"} if getattr(node, "name", None) == "plot" else found


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: path.stem)
def test_no_import_points_up_or_sideways(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    used = imported(ast.parse(path.read_text("utf-8")), ".".join(parts[:-1])) - {parts[1]}
    assert not {name for name in used if HEIGHTS[name] >= HEIGHTS[parts[1]]}


def test_no_folder_holds_over_15_source_files():
    folders = {path.parent for top in (PACKAGE, ROOT / "tests") for path in top.rglob("*.py")}
    assert not [folder for folder in folders if len(list(folder.glob("*.py"))) > 15]


@pytest.mark.parametrize(
    ("files", "pattern"),
    [
        ("kernsmooth_core/**/*.py", r"^class (\w+)"),
        ("src/**/*.px*", r"^cdef (?:struct|class) (\w+)"),
    ],
)
def test_a_class_name_has_one_meaning(files, pattern):
    texts = (path.read_text("utf-8") for path in Path(__file__).parents[1].glob(files))
    names = [name for text in texts for name in re.findall(pattern, text, re.M)]
    assert len(names) > 50
    assert not {name for name in names if names.count(name) > 1}
