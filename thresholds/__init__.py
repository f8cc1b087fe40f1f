"""Stopping thresholds for best-arm identification: symbolic, certified and simulated.

Each public name is imported on first use, so `import thresholds` is quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "basics.errors": ["DomainError", "InputError", "ParseError"],
    "special.lambert": ["h_inverse", "h_tilde"],
    "special.calibration": ["C_G", "C_Gamma", "C_exp"],
    "special.kl": ["kl"],
    "formulas.catalogue": ["catalogue", "get"],
    "formulas.crossover": ["crossover"],
    "formulas.parser": ["parse"],
    "formulas.split": ["split"],
    "formulas.threshold": ["Guarantee", "Threshold"],
    "engines.allocation": ["optimal_allocation"],
    "engines.exact": ["crossing_probability", "worst_case"],
    "engines.simulation": ["simulate"],
    "answers.audit": ["audit"],
    "answers.check": ["best_constant", "check"],
    "answers.decide": ["decide"],
    "answers.multiplicity": ["multiplicity"],
    "answers.plan": ["plan"],
    "answers.table": ["table", "verify_table"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'thresholds' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"thresholds.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
