"""What is defined once, and what must agree with it."""

import re
from pathlib import Path

import cell_errors
import numpy as np
import pytest
from reference import KERNELS

import kernsmooth_core as ks
from kernel_shapes import Polynomial
from kernsmooth_core import _core
from tables import EXPANSIONS

pytestmark = pytest.mark.numerical


def test_the_c_header_numbers_the_kernels_as_the_core_does():
    header = Path(ks.get_include(), "kernsmooth.h").read_text()
    names = re.findall(r"KERNSMOOTH_(\w+)", re.search(r"kernsmooth_kernel \{[^}]*", header)[0])
    assert len(names) >= 7
    assert tuple(map(str.lower, names)) == _core.KERNELS[: len(names)]


def test_every_kernel_has_a_slow_twin():
    assert _core.KERNELS == KERNELS


@pytest.mark.parametrize("name", _core.KERNELS)
def test_the_core_weighs_as_ks_kernel_does(name):
    u, kernel, traits = np.linspace(-1.5, 1.5, 49), ks.kernel(name), _core.KERNEL_TRAITS[name]
    np.testing.assert_allclose(ks.Density([0], 1, kernel=name).pdf(u), kernel(u), 1e-12)
    assert traits["compact"] == (kernel(1.5) == 0)
    assert traits["closed"] == (traits["compact"] and kernel(1) > 0)


@pytest.mark.parametrize(("inner", "outer"), [(2, 4), (5, 2), (0, 1), (2, -1)])
def test_a_shape_that_the_methods_cannot_serve_stops_the_build(inner, outer):
    with pytest.raises(ValueError, match="Polynomial"):
        Polynomial(inner, outer)


@pytest.mark.parametrize("expansion", EXPANSIONS.values(), ids=EXPANSIONS)
def test_the_error_constants_of_cells_bound_their_errors(expansion):
    measured = np.array(list(cell_errors.errors(expansion, 9)))
    assert np.all(measured <= expansion.errors)
    assert measured[0] > expansion.errors[0] / 10
