"""Pickles refer to classes and functions by their public names, so that modules may move.

A class keeps its true `__module__`, which `inspect.getsource` needs. So it is pickled as a call
that looks it up. A function finds its source without its module, and takes the public one.
"""

import copyreg
import sys
from abc import ABCMeta
from collections.abc import Callable
from typing import Any, TypeVar

PACKAGE = "kernsmooth_core"

Function = TypeVar("Function", bound=Callable[..., Any])

# Pickles of format 1 may find a public name in one of these modules.
FORMAT_1_MODULES = ("_band", "_bandwidth.choice", "_kernel", "_smooth", "_undefined", "_window")


class Public(ABCMeta):
    """The metaclass of the public classes."""


def public(function: Function) -> Function:
    function.__module__ = PACKAGE
    return function


@public
def public_class(name: str) -> Any:
    return getattr(sys.modules[PACKAGE], name)


def _reduce(kind: type) -> Any:
    """A user's subclass is pickled as usual."""
    own = kind.__module__.startswith(f"{PACKAGE}._")
    return (public_class, (kind.__name__,)) if own else kind.__qualname__


copyreg.pickle(Public, _reduce)
sys.modules.update({f"{PACKAGE}.{name}": sys.modules[PACKAGE] for name in FORMAT_1_MODULES})
