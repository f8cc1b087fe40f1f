"""Print the measured tables of docs/simulation.md. It takes about a minute."""

import thresholds as th

FIRST, SECOND = [0.5, 0.45, 0.43, 0.4], [0.3, 0.21, 0.2, 0.19, 0.18]


def mean(means, **options):
    result = th.simulate(means, runs=10_000, rng=1, **options)
    return f"{result.mean_samples:,.0f} ± {result.mean_samples_se:.0f}"


for means in (FIRST, SECOND):
    for rule in ("track-and-stop", "kl-lucb", "elimination", "uniform"):
        print(means, rule, mean(means, rule=rule, threshold="heuristic", delta=0.1))
in_rounds = {"threshold": "log((1+log(N_a))/delta)", "first_look": 10}
print(SECOND, "elimination, in rounds", mean(SECOND, rule="elimination", delta=0.1, **in_rounds))
