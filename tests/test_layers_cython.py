"""The folders of src/ are layers. Includes share one namespace, so only this test keeps them so."""

import functools
import re
from pathlib import Path

import pytest
from Cython.Compiler.TreeFragment import parse_from_strings

SOURCE = Path(__file__).parents[1] / "src"

# For each folder, the others that it may use.
BELOW = {"shared": set()}
for folder, lower in [
    ("base", "shared"),
    ("index", "base"),
    ("common", "index"),
    ("direct", "common"),
    ("cells", "direct"),
    ("sliding", "direct"),
    ("prefix", "direct"),
    ("special", "direct"),
    ("kernels", "cells sliding prefix special"),
    ("nd", "base"),
    ("grid", "base"),
    ("extras", "index"),
    ("running", "prefix extras"),
    ("scores", "base"),
    ("driver", "shared"),
    ("space", "driver"),
    ("statistics", "driver"),
    ("series", "statistics"),
    ("noise", "driver"),
    ("chain", "noise"),
    ("density", "chain"),
    ("fit", "series density space"),
    ("bindings", "fit"),
]:
    BELOW[folder] = {name for each in lower.split() for name in (each, *BELOW[each])}


def included(module):
    return [SOURCE / name for name in re.findall('include "(.*)"', (SOURCE / module).read_text())]


def scan(node, declared, used, local=None):
    """Collect the names that a file declares at its top level, and those that it takes as given."""
    kind = type(node).__name__
    if kind in ("CNameDeclaratorNode", "CEnumDefItemNode"):
        (declared if local is None else local).add(node.name)
    elif kind in ("NameNode", "CSimpleBaseTypeNode") and node.name not in (local or ()):
        used.add(node.name)
    elif local is None and kind in ("CStructOrUnionDefNode", "DefNode", "CClassDefNode"):
        declared.add(getattr(node, "class_name", None) or node.name)
        local = set()
    elif local is None and kind in ("CFuncDefNode", "CFuncDeclaratorNode"):
        name = node.declarator if kind == "CFuncDefNode" else node
        while hasattr(name, "base"):
            name = name.base
        declared.add(name.name)
        local = set()
    for attribute in node.child_attrs or ():
        children = getattr(node, attribute, None)
        for child in children if isinstance(children, list) else filter(None, [children]):
            scan(child, declared, used, local)


@functools.cache
def names(path):
    declared, used = set(), set()
    scan(parse_from_strings(path.stem, path.read_text()), declared, used)
    return declared - {"", None}, used - declared


def dependencies(module):
    paths = included(module)
    return {p: [other for other in paths if names(p)[1] & names(other)[0]] for p in paths}


@pytest.mark.parametrize("module", ["kernels.pyx", "_core.pyx"])
def test_no_reference_points_up_the_layers_or_closes_a_cycle(module):
    order = included(module)
    wrong = [
        f"{path.relative_to(SOURCE)} uses {names(path)[1] & names(other)[0]} of {other.name}"
        for path, others in dependencies(module).items()
        for other in others
        if order.index(other) > order.index(path)
        or other.parent.name not in {path.parent.name, *BELOW[path.parent.name]}
    ]
    assert not wrong


def uses_lines(others):
    folders = {other.parent.name: [] for other in others}
    for other in others:
        folders[other.parent.name].append(other.stem)
    return [f"# Uses {folder}: {', '.join(stems)}" for folder, stems in folders.items()]


@pytest.mark.parametrize("module", ["kernels.pyx", "_core.pyx"])
def test_each_file_names_the_files_that_it_uses(module):
    for path, others in dependencies(module).items():
        assert re.findall("# Uses .*", path.read_text()) == uses_lines(others), path


def test_every_file_is_included_and_no_folder_is_crowded():
    assert set(SOURCE.rglob("*.pxi")) == {*included("kernels.pyx"), *included("_core.pyx")}
    for folder in {path.parent for path in SOURCE.rglob("*.px*")}:
        assert sum(path.is_file() for path in folder.iterdir()) <= 15, folder
