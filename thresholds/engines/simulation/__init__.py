"""Simulated best-arm experiments: any rule, any family, any threshold."""

from thresholds.engines.simulation.api import compare_thresholds, simulate
from thresholds.engines.simulation.results import Comparison, Simulation

__all__ = ["Comparison", "Simulation", "compare_thresholds", "simulate"]
