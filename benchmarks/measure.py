"""Measuring a whole process, for the scripts in this folder. Needs a Unix system."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# A child starts with its parent's peak memory, so a small launcher stands between them.
_LAUNCHER = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
with open(sys.argv[1], "w") as file:
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float  # of the process and the children it waited for
    wall_seconds: float
    peak_mb: float  # of the largest of those processes
    output: str

    def __str__(self) -> str:
        return f"{self.cpu_seconds:7.2f} CPU s {self.wall_seconds:7.2f} wall s {self.peak_mb:6.0f} MB"


def measure(command: Sequence[object], env: Mapping[str, str] | None = None, repeats: int = 1) -> Cost:
    """The median cost of a command. ``env`` adds to this process's environment."""
    runs = [_run([str(word) for word in command], {**os.environ, **(env or {})}) for _ in range(repeats)]
    return Cost(
        statistics.median(run.cpu_seconds for run in runs),
        statistics.median(run.wall_seconds for run in runs),
        statistics.median(run.peak_mb for run in runs),
        runs[-1].output,
    )


def _run(command: list[str], env: Mapping[str, str]) -> Cost:
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, usage.name]
        done = subprocess.run(launcher + command, env=env, capture_output=True, text=True, check=False)
        wall = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-3000:]}")
        cpu, peak = map(float, usage.read().split())
    return Cost(cpu, wall, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10), done.stdout)
