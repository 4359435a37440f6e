"""Run the scripts in examples/, and save their figures for the manual."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).parent

plt.rcParams["figure.figsize"] = 7, 4
for script in sorted(HERE.parent.glob("examples/*.py")):
    runpy.run_path(str(script))["fig"].savefig(HERE / "pictures" / f"{script.stem}.png", dpi=90)
