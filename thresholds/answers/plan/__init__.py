"""How many samples an experiment will need."""

from thresholds.answers.plan.planning import plan
from thresholds.answers.plan.results import Plan

__all__ = ["Plan", "plan"]
