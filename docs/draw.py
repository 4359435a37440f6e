"""Run the scripts in examples/, and the tutorial, and save their figures for the manual. Run
it from the root of the clone."""

import doctest
import runpy
from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).parent

plt.rcParams["figure.figsize"] = 7, 4
for script in sorted(HERE.parent.glob("examples/*.py")):
    runpy.run_path(str(script))["fig"].savefig(HERE / "pictures" / f"{script.stem}.png", dpi=90)
plt.close("all")
doctest.testfile(str(HERE / "tutorial.md"), module_relative=False)
plt.figure(1).savefig(HERE / "pictures" / "lake.png", dpi=90)
