"""How a benchmark is described, and how it is timed.

A `bench_*.py` file lists its `CASES`. Each runs in a process of its own, which gives its peak memory.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

THRESHOLDS = str(Path(sys.executable).with_name("thresholds"))


@dataclass(frozen=True)
class Case:
    """One thing to time.

    `prepare` runs untimed in a scratch folder, and returns the function to time. If that function returns
    an `int`, it is the number of `unit`s that it did, and the time is reported for one, also in draws.
    `peer` is prepared and timed likewise, and the ratio of the two times is reported.
    """

    name: str
    prepare: Callable[[], Callable[[], object]]
    unit: str = ""
    goal: str = ""
    peer: Callable[[], Callable[[], object]] | None = None


def shell(*command, status=(0,)):
    """Return a function that runs `command`, for `prepare` or `peer` to return."""

    def run():
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if done.returncode not in status:
            raise RuntimeError(f"{command} exited with {done.returncode}: {done.stderr}")

    return run


def cli(name, *arguments, goal="", status=(0,), peer=None):
    """Return the case that times `thresholds ARGUMENTS` from the shell, with warm caches."""
    name = name if "shell" in name else f"shell: {name}"
    return Case(name, lambda: shell(THRESHOLDS, *arguments, status=status), goal=goal, peer=peer)


def best_time(function, budget=1.5):
    """Return the least wall time of `function`, per unit if it counts them, after one run to warm up."""
    function()
    times, started = [], time.perf_counter()
    while not times or (time.perf_counter() - started < budget and len(times) < 200):
        before = time.perf_counter()
        units = function()
        times.append((time.perf_counter() - before) / (units if type(units) is int else 1))
    return min(times)


def draw_time():
    """Return the yardstick: the time per value of numpy's `standard_normal` on a million values."""
    import numpy as np

    rng = np.random.default_rng(0)
    return best_time(lambda: rng.standard_normal(10**6).size, budget=0.2)


def measure(case):
    """Return the case's time, its peak memory in MB, and its peer's time."""
    from contextlib import chdir

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        seconds = best_time(case.prepare())
        peak = max(
            resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        return seconds, peak / 1024, case.peer and best_time(case.peer())
