"""Compile a meson build's C again for other systems. .ci/cross runs this on its scratch folder."""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

scratch = Path(sys.argv[1])
build, windows = scratch / "build", scratch / "win-64"
entries = json.loads((build / "compile_commands.json").read_text())
entries = [entry for entry in entries if entry["file"].endswith(".pyx.c")]
subprocess.run(
    ["ninja", "--quiet", "src/tables.h", *(e["file"] for e in entries)], cwd=build, check=True
)

commands = []
for entry in entries:
    compiler, *words = shlex.split(entry["command"])
    module = Path(entry["output"]).parent.name.split(".")[0]
    flags = [word for word in words if word[:2] in "-I -D -O -f -m -s -W" and "python3" not in word]
    start = [compiler, entry["file"], *flags, "-shared"]
    # With a target, the compiler takes an instruction set as features of a processor.
    features = [word[2:] for word in flags if word.startswith("-m")]
    cpu = "+".join(["-mcpu=x86_64", *features])
    pyd = scratch / "site" / "kernsmooth_core" / f"{module}.pyd"
    paths = [f"-I{windows}/include", f"{windows}/libs/python3.lib", "-o", pyd]
    commands.append([*start, "-target", "x86_64-windows-gnu", "-DMS_WIN64", cpu, *paths])
    if not features:
        paths = [f"-I{scratch}/osx-arm64/include/python3.11", "-o", scratch / f"{module}.dylib"]
        commands.append(
            [*start, "-target", "aarch64-macos", "-undefined", "dynamic_lookup", *paths]
        )

with ThreadPoolExecutor(2) as pool:
    list(pool.map(lambda command: subprocess.run(command, cwd=build, check=True), commands))
print("Linked for Windows, and for macOS on Arm.")
