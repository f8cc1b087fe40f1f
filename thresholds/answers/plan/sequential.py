"""The sequential design, by simulation: its budget, and what other rules and thresholds would take."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from thresholds.answers.plan.results import Alternative, Sequential
from thresholds.answers.plan.scenario import Scenario
from thresholds.basics.errors import DomainError
from thresholds.basics.numbers import written
from thresholds.basics.progress import Progress
from thresholds.engines.simulation import simulate
from thresholds.engines.simulation.results import Simulation
from thresholds.formulas.catalogue import get
from thresholds.formulas.threshold import Threshold

COMPARISON_RUNS = 400
#: Up to this many draws in a run, the plan tests at every opportunity.
_DENSE = 3000
#: With many arms these rules need many looks, or the spacing would slow them badly.
_ONE_RIVAL_A_LOOK = frozenset({"top-two", "ucb", "lucb", "kl-lucb"})
_PUBLISHED = {
    "bernoulli": ("garivier-kaufmann", "kaufmann-koolen"),
    "bounded": ("kaufmann-koolen-gaussian", "hoeffding"),
    "gaussian": ("kaufmann-koolen-gaussian", "kaufmann-koolen"),
    "exponential": ("kaufmann-koolen-gamma", "kaufmann-koolen"),
    "unknown variances": ("student", "box"),
}


@dataclass(frozen=True)
class Procedure:
    """How the experiment is run, and how it is simulated.

    `rate` is the threshold of a rule that stops in its own way; any other rule takes the scenario's.
    """

    rule: str
    rate: Threshold | None
    power: Fraction
    per_day: int | None
    runs: int
    seed: int
    jobs: Any

    def spacing(self, scenario: Scenario) -> float:
        """Return by what share each simulated look is later than the last, or 0 to take every look.

        Fewer looks can only delay the stop, for the same samples.
        """
        arms = scenario.means.size
        draws = scenario.crossing * arms * min(1, arms / (self.per_day or 1))
        if draws <= _DENSE:
            return 0.0
        if self.rule in _ONE_RIVAL_A_LOOK:
            return min(max(0.02 / arms, 0.001), 0.003)
        return min(max(arms / (1500 if self.rule == "uniform" else 5000), 0.003), 0.02)

    def run(self, scenario: Scenario, progress: Progress | None = None, **changes: Any) -> Simulation:
        """Simulate the scenario. `changes` replace arguments of `simulate`."""
        criterion = scenario.criterion
        options: dict[str, Any] = {"rule": self.rule, "runs": self.runs, "growth": self.spacing(scenario)}
        options |= changes
        # Hardly a run ends this early. An adaptive rule must not have most of its samples spread for it.
        early = scenario.crossing * (criterion.K if options["rule"] == "uniform" else 1) // 16
        return simulate(
            criterion.scaled(scenario.means),
            family=criterion.family.name,
            sigma=None if scenario.spreads is None else scenario.spreads.tolist(),
            threshold=options.pop("threshold", self.rate or criterion.threshold),
            delta=criterion.delta,
            epsilon=criterion.epsilon / criterion.width,
            batch=self.per_day or 1,
            first_look=int(early) if options["growth"] and self.rate is None else 0,
            rng=self.seed,
            jobs=self.jobs,
            progress=progress,
            **options,
        )

    def budget(self, simulation: Simulation) -> float:
        """Return a 95% upper confidence bound on the samples within which a share `power` of runs end."""
        bound = simulation.quantile_interval(self.power, level="0.9")[1]
        unit = self.per_day or len(simulation.means)
        return bound if bound == math.inf else math.ceil(bound / unit) * unit

    def summarise(self, scenario: Scenario, simulation: Simulation) -> Sequential:
        budget, arms = self.budget(simulation), scenario.means.size
        if budget == math.inf:
            raise DomainError(
                f"Too few simulated runs finished within {simulation.horizon:,} samples for a budget at "
                f"power {written(self.power)}. Lower --power, or use the default rule and threshold."
            )
        return Sequential(
            threshold=simulation.threshold,
            rule=simulation.rule,
            caveat=simulation.caveat,
            power=self.power,
            budget=int(budget),
            budget_per_arm=math.ceil(budget / arms),
            days=self.per_day and math.ceil(budget / self.per_day),
            mean_samples=simulation.mean_samples,
            mean_samples_se=simulation.mean_samples_se,
            mean_per_arm=simulation.mean_samples / arms,
            quantiles=simulation.quantiles,
            quantile_intervals=simulation.quantile_intervals,
            quantiles_per_arm={q: math.ceil(total / arms) for q, total in simulation.quantiles.items()},
            shares=tuple(pulls / simulation.mean_samples for pulls in simulation.pulls),
            regret=simulation.regret * scenario.criterion.width,
            runs=simulation.runs,
            seed=simulation.seed,
            errors=simulation.errors,
            unfinished=simulation.unfinished,
            growth=simulation.growth,
            first_look=simulation.first_look,
            samples=np.sort(simulation.samples[simulation.answers >= 0]),
        )

    def variations(self, scenario: Scenario) -> list[tuple[str, dict[str, Any]]]:
        """Return each kind of change worth comparing, with the arguments of `simulate` that make it."""
        if self.rate is not None:
            return []
        criterion = scenario.criterion
        # Track-and-Stop starves an unlucky arm now and then, but top-two serves one rival between looks,
        # and neglects an arm whose variance is not yet known.
        adaptive = (
            "top-two" if 2 < criterion.K <= 20 and not criterion.estimates_variances else "track-and-stop"
        )
        rules = ["uniform", *["elimination"] * (criterion.K > 2), adaptive]
        published = _PUBLISHED.get(
            "unknown variances" if criterion.estimates_variances else criterion.family_name,
            ("kaufmann-koolen",),
        )
        changes: list[tuple[str, dict[str, Any]]] = [
            ("rule", {"rule": rule}) for rule in rules if rule != self.rule
        ]
        changes += [("threshold", {"threshold": get(id)}) for id in published if id != criterion.threshold.id]
        if criterion.K > 2 and "K" in criterion.threshold.variables:
            changes.append(("arms", {"threshold": _without_union(criterion.threshold)}))
        return changes

    def alternatives(
        self, scenario: Scenario, mean_samples: float, progress: Progress
    ) -> Iterator[Alternative]:
        """Yield the average cost of each variation, as a ratio from runs on the same seed."""
        changes = self.variations(scenario)
        if not changes:
            return
        quick: dict[str, Any] = {
            "runs": COMPARISON_RUNS,
            "growth": min(max(scenario.means.size / 1000, 0.01), 0.03),
        }
        reference = self.run(scenario, **quick)
        for done, (kind, change) in enumerate(changes, start=1):
            other = self.run(scenario, **quick, **change)
            ratio, error = other.ratio_to(reference)
            progress(done, len(changes))
            yield Alternative(
                change=kind,
                rule=other.rule,
                threshold=other.threshold,
                ratio=ratio,
                ratio_se=error or 0.0,
                mean_samples=ratio * mean_samples,
                runs=other.runs,
                unfinished=other.unfinished,
            )


def _without_union(threshold: Threshold) -> Threshold:
    """Return the threshold as it would be for two arms. With more it is not valid, only a yardstick."""
    return replace(threshold.bind(K=2), settings={}, planned_expr=None)
