"""Run the benchmarks, and print Markdown tables: `python benchmarks/run.py [NAME [WORDS]]`.

NAME picks `bench_NAME.py`, and WORDS the cases whose names hold them.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import harness


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(module, index):
    return harness.measure(import_module(module).CASES[index])


def outline(module):
    return [(case.name, case.unit, case.goal) for case in import_module(module).CASES]


def duration(seconds):
    scale, unit = next(
        pair for pair in [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")] if seconds >= pair[0]
    )
    return f"{seconds / (scale or 1e-9):.3g} {unit}"


def main(name="*", words=""):
    draw = alone(harness.draw_time)
    print(f"One draw takes {duration(draw)}.")
    for path in sorted(Path(__file__).parent.glob(f"bench_{name}.py")):
        print(f"\n### {path.stem.removeprefix('bench_')}\n")
        print("| case | time | draws | time ÷ peer's | peak MB | goal |\n|---|---|---|---|---|---|")
        for index, (case, unit, goal) in enumerate(alone(outline, path.stem)):
            if words in case:
                seconds, peak, peer = alone(measure, path.stem, index)
                time = duration(seconds) + (f" per {unit}" if unit else "")
                draws = (
                    f"{seconds / draw:,.{1 if seconds < 100 * draw else 0}f}"
                    if unit and seconds < 1e-4
                    else ""
                )
                ratio = f"{seconds / peer:.2f}" if peer else ""
                print(f"| {case} | {time} | {draws} | {ratio} | {peak:.0f} | {goal} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
