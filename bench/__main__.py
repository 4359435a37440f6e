"""Runs one benchmark: python bench speed/gaussian [arguments]

speed/ times the library beside its peers, quality/ scores its statistical choices, and internals/
measures what the design rests on. `python bench write` puts their tables in the manual.
"""

import runpy
import sys

import measure  # noqa: F401  It finds the simulated data.

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    name = sys.argv.pop(1).removesuffix(".py").replace("/", ".")
    runpy.run_module(name, run_name="__main__", alter_sys=True)
