"""Rewrites the tables of docs/performance.md, with AVX2: python bench write [part of a name ...]

Each stands between a comment that names its benchmark and one that says "end".
"""

import os
import re
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).parent
PAGE = BENCH.parent / "docs" / "performance.md"
BLOCK = re.compile(r"<!-- bench (.*?) -->\n.*?<!-- end -->", re.DOTALL)


def splice(command: str, output: str) -> None:
    """Put the tables that a command printed in its place."""
    tables = "\n".join(re.findall(r"(?:^\|.*\n)+", output, re.MULTILINE))
    block = f"<!-- bench {command} -->\n\n{tables}\n<!-- end -->"
    page = PAGE.read_text("utf-8")
    PAGE.write_text(BLOCK.sub(lambda old: block if old[1] == command else old[0], page), "utf-8")


if __name__ == "__main__":
    environment = os.environ | {"KERNSMOOTH_ISA": "avx2", "OPENBLAS_NUM_THREADS": "1"}
    for command in BLOCK.findall(PAGE.read_text("utf-8")):
        if any(part in command for part in sys.argv[1:] or [""]):
            print(command, flush=True)
            run = [sys.executable, BENCH, *command.split()]
            splice(command, subprocess.check_output(run, env=environment, text=True))
