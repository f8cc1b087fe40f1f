"""Simulated best-arm experiments: any rule, any family, any threshold."""

from thresholds.engines.simulation.api import compare, simulate
from thresholds.engines.simulation.results import Comparison, Simulation

__all__ = ["Comparison", "Simulation", "compare", "simulate"]
