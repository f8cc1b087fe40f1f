"""Error probabilities computed without sampling."""

from thresholds.engines.exact.bernoulli import WorstCase, worst_case
from thresholds.engines.exact.crossing import Crossing, crossing_probability

__all__ = ["Crossing", "WorstCase", "crossing_probability", "worst_case"]
