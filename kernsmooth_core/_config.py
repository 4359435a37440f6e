"""What was built, where it is, and what is in use."""

import os

import numpy as np

from . import _core
from ._runtime.names import public
from ._runtime.threads import default_workers


@public
def show_config() -> None:
    """Print the version, the compiler, the instruction set in use and the default workers."""
    print(f"kernsmooth-core  {_core.__version__}")
    print(f"compiler         {_core.compiler}")
    print(f"instruction set  {_core.isa}")
    print(f"workers          {default_workers()}")
    print(f"NumPy            {np.__version__}")


@public
def get_include() -> str:
    """The folder that holds kernsmooth.h, for the include path of a C or Cython extension."""
    return os.path.join(os.path.dirname(__file__), "include")
