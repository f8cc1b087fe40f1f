"""Where the factor K − 1 enters, what it costs, and the multiple-testing procedures around it."""

from thresholds.answers.multiplicity.comparison import compare
from thresholds.answers.multiplicity.critical import critical_values
from thresholds.answers.multiplicity.intervals import dunnett, hsu
from thresholds.answers.multiplicity.logic import LogicalFamily
from thresholds.answers.multiplicity.nulls import orientations
from thresholds.answers.multiplicity.overview import multiplicity
from thresholds.answers.multiplicity.rank import rank_split
from thresholds.answers.multiplicity.shares import lower_order
from thresholds.answers.multiplicity.stepwise import (
    closed_testing,
    holm,
    holm_levels,
    partitioning,
    shaffer,
    shaffer_counts,
    shaffer_levels,
)

__all__ = [
    "LogicalFamily",
    "closed_testing",
    "compare",
    "critical_values",
    "dunnett",
    "holm",
    "holm_levels",
    "hsu",
    "lower_order",
    "multiplicity",
    "orientations",
    "partitioning",
    "rank_split",
    "shaffer",
    "shaffer_counts",
    "shaffer_levels",
]
