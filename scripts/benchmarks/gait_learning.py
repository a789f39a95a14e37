"""`undula learn` and `undula demo` with their defaults, as a user runs them.

Usage: gait_learning.py [SEED...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

UNDULA = str(Path(sys.executable).with_name("undula"))
RESISTANCE = "specific_resistance_electrical"


def undula(folder: str, *arguments: object, **environment: str) -> tuple[Any, float]:
    began = time.perf_counter()
    command = [UNDULA, *map(str, arguments), "--json"]
    output = subprocess.check_output(
        command, cwd=folder, env=os.environ | environment, stderr=subprocess.DEVNULL
    )
    return json.loads(output), time.perf_counter() - began


def learn(folder: str, label: str, *arguments: object) -> None:
    learned, seconds = undula(folder, "learn", *arguments)
    plain, _ = undula(folder, "run", learned["gait"], "--on", "mujoco")
    (trimmed,), _ = undula(folder, "compare", learned["gait"], "--repeats", 15, "--seed", 1000)
    figures = f"{plain[RESISTANCE]:7.3f} {trimmed[RESISTANCE]:9.3f} {plain['speed_m_s']:7.3f}"
    print(f"{label:16} {seconds:7.1f} {figures} {abs(plain['roll_turns']):6.1f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        _, seconds = undula(scratch, "demo", XDG_CACHE_HOME=scratch)  # an empty cache, on Linux
        print(f"undula demo, first compile included: {seconds:.0f} s (target 120 s)")
        undula(scratch, "run", "sidewinding", "--on", "fast")
        print("Electrical specific resistance in MuJoCo: plain (target 0.85, in 60 s), and the median")
        print("over 15 new robots with 1 degree trim errors.")
        print(f"{'':16} seconds   plain  with trims    m/s  rolls")
        for seed in sys.argv[1:] or range(5):
            learn(scratch, f"seed {seed}", "--seed", seed)
        learn(scratch, "--max-roll 0.5", "--max-roll", 0.5)
