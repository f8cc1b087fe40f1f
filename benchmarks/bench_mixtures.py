"""Evaluating, and simulating with, the Gaussian and general mixture thresholds."""

import numpy as np
from harness import Case, cli

import thresholds as th
from thresholds.engines.simulation import simulate

GOALS = {"mixture-gaussian": "≤ 10 draws", "mixture-general": "≤ 300 draws"}


def on_counts(id, size, **more):
    def prepare():
        counts = 10 ** np.random.default_rng(1).uniform(0, 7, (2, size))
        return lambda: th.get(id)(counts=counts, delta=0.05, K=10, **more).size

    return prepare


def scalar_calls(id):
    def prepare():
        record = th.get(id)
        return lambda: len([record(counts=(n, 500), delta=0.05, K=10) for n in range(1, 1001)])

    return prepare


def pulls(id):
    def run():
        result = simulate([0.5, 0.45, 0.43, 0.4], threshold=id, rule="top-two", runs=1000, rng=1, jobs=1)
        return round(result.mean_samples * result.runs)

    return lambda: run


CASES = [
    case
    for id, goal in GOALS.items()
    for case in (
        Case(f"{id}, a million pairs of counts", on_counts(id, 10**6), "value", goal),
        Case(f"{id}, a million pairs, planned", on_counts(id, 10**6, n0=5000), "value", goal),
        Case(f"{id}, scalar", scalar_calls(id), "call"),
        Case(f"{id}, top-two on Bernoulli arms", pulls(id), "pull", "≤ 1.5 of gk", pulls("gk")),
        cli(f"shell: `eval {id}`", "eval", id, "--counts", "1000,1000", "--delta", "0.05", "-K", "10"),
    )
]
