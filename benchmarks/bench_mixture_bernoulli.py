"""Evaluating `mixture-bernoulli`, and simulating with it."""

import numpy as np
from harness import Case, cli

import thresholds as th

ID = "mixture-bernoulli"


def on_counts(size, **settings):
    def prepare():
        threshold, counts = th.get(ID), 10 ** np.random.default_rng(1).uniform(0, 9, (2, size))
        return lambda: threshold(counts=counts, delta=0.05, K=10, **settings).size

    return prepare


def scalar_calls():
    threshold = th.get(ID)
    return lambda: len([threshold(counts=(n, 500), delta=0.05, K=10) for n in range(1, 1001)])


def simulation(threshold, rule, runs):
    def run():
        result = th.simulate(
            means=[0.11, 0.1, 0.1, 0.1, 0.1],
            family="bernoulli",
            threshold=threshold,
            rule=rule,
            delta=0.05,
            runs=runs,
            rng=1,
            jobs=1,
        )
        return round(result.mean_samples * runs)

    return lambda: run


CASES = [
    Case(f"{ID}, a million pairs of counts", on_counts(10**6), "value", "≤ 300 draws"),
    Case(f"{ID}, planned, a million pairs", on_counts(10**6, n0=5000), "value", "≤ 300 draws"),
    Case(f"{ID}, scalar", scalar_calls, "call"),
    Case(
        f"{ID}, `evalf`, 1000 digits",
        lambda: lambda: th.get(ID).evalf(counts=(1e9, 7), delta="1e-5000", K="1e30", digits=1000),
    ),
    *(
        Case(
            f"{ID}, `simulate`, {rule}",
            simulation(ID, rule, runs),
            "pull",
            "≤ 1.5 of `gk`",
            simulation("gk", rule, runs),
        )
        for rule, runs in [("uniform", 200), ("top-two", 50)]
    ),
    cli(f"shell: `eval {ID}`", "eval", ID, "--counts", "1000,1000", "--delta", "0.05", "-K", "10"),
]
