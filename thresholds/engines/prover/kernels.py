"""The functions that terms are built from.

Each is continuous on its domain, a half-line or the whole line, and smooth inside it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from flint import arb

from thresholds.engines.prover.intervals import EVERYTHING, INFINITY, NONNEGATIVE, POSITIVE, Interval
from thresholds.special.calibration import C_G, C_Gamma, lambda_G, lambda_Gamma
from thresholds.special.lambert import h_inverse


@dataclass(frozen=True, eq=False)
class Kernel:
    """A function of one argument, or a constant."""

    name: str
    ball: Callable[..., arb]
    #: Only guides the search.
    floats: Callable[..., Any]
    #: Holds all its values.
    values: Interval = EVERYTHING
    #: 1 if it strictly increases, -1 if it strictly decreases, else 0.
    slope: int = 0
    #: Where its domain begins, and whether that point is left out.
    edge: int | None = None
    edge_open: bool = False
    #: n, for the n-th root.
    root: int = 0


def in_doubles(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a function of doubles take the long doubles of the search."""
    return lambda *args: np.asarray(function(*(np.asarray(x, float) for x in args)), np.longdouble)


def from_scipy(name: str) -> Callable[..., Any]:
    """Return a function of scipy.special, which is imported on first use."""

    def function(*args: Any) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(*args)

    return in_doubles(function)


def lambert_floats(x: Any) -> Any:
    return in_doubles(lambda y: np.where(y >= -1 / np.e, _complex_lambert(y).real, np.nan))(x)


def _complex_lambert(x: Any) -> Any:
    from scipy.special import lambertw

    return lambertw(x)


@cache
def nth_root(n: int) -> Kernel:
    return Kernel(
        "sqrt" if n == 2 else f"root{n}",
        lambda x: x if x.is_zero() else x.root(n) if x > 0 else arb.nan(),
        np.sqrt if n == 2 else lambda x: x ** (1 / np.longdouble(n)),
        NONNEGATIVE,
        slope=1,
        edge=0,
        root=n,
    )


def _calibration(function: Any, values: Interval) -> Kernel:
    floats = in_doubles(lambda x: function.floats(np, x))
    return Kernel(function.__name__, function.ball, floats, values, slope=1, edge=0)


PI = Kernel("pi", arb.pi, lambda: 4 * np.arctan(np.longdouble(1)))
LOG = Kernel("ln", arb.log, np.log, slope=1, edge=0, edge_open=True)
EXP = Kernel("exp", arb.exp, np.exp, POSITIVE, slope=1)
H_INVERSE = Kernel(
    "h_inverse", h_inverse.ball, lambda x: h_inverse.floats(np, x), Interval(arb(1), INFINITY), 1, edge=1
)
#: The principal branch, on the half-line only.
LAMBERT = Kernel("W", arb.lambertw, lambert_floats, NONNEGATIVE, slope=1, edge=0)
ERFC = Kernel("erfc", arb.erfc, from_scipy("erfc"), Interval(arb(0), arb(2), True, True), slope=-1)
LOG_GAMMA = Kernel("lgamma", arb.lgamma, from_scipy("gammaln"), edge=0, edge_open=True)
DIGAMMA = Kernel("digamma", arb.digamma, from_scipy("digamma"), slope=1, edge=0, edge_open=True)
ZETA = Kernel("zeta", arb.zeta, from_scipy("zeta"), Interval(arb(1), INFINITY, True), -1, 1, edge_open=True)
SIN = Kernel("sin", arb.sin, np.sin, Interval(arb(-1), arb(1)))
COS = Kernel("cos", arb.cos, np.cos, Interval(arb(-1), arb(1)))
ATAN = Kernel("atan", arb.atan, np.arctan, Interval(arb(-2), arb(2)), slope=1)

_LAMBDA = Interval(arb(0.5), arb(1), True, True)
#: Each calibration function, with its minimiser and the weight of ln(1 - λ) in its definition.
CALIBRATIONS = {
    _calibration(function, POSITIVE): (_calibration(minimiser, _LAMBDA), function.weight)
    for function, minimiser in ((C_G, lambda_G), (C_Gamma, lambda_Gamma))
}
