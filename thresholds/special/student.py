"""The tails that bound a Gaussian sample whose variance is unknown: Student's, and the variance's own."""

from typing import Any

import sympy
from flint import arb, ctx
from sympy import exp, loggamma, sqrt

from thresholds.special.arb import hull, monotone, precision
from thresholds.special.function import SCALAR, Special

_NEWTON_STEPS = 100


class student_tail_point(Special):
    """The y that ln(1 + T²/ν) exceeds with probability exp(−x), for T Student with ν degrees of freedom.

    It is ln(1 + q²/ν) for the quantile q at level 1 − exp(−x)/2, and stays in range where q or the level
    would not.

    Examples
    --------
    >>> y = student_tail_point(10, sympy.log(20))
    >>> sqrt(10 * (exp(y) - 1)).evalf(7)
    2.228139
    """

    nargs = 2
    latex_name = r"y_{\mathrm{St}}"
    increasing = True
    is_extended_positive = True

    @classmethod
    def domain(cls, nu: sympy.Expr, x: sympy.Expr) -> sympy.Basic:
        return sympy.And(nu >= 1, x >= 1)

    def fdiff(self, argindex: int = 2) -> sympy.Expr:
        if argindex != 2:
            return super().fdiff(argindex)
        nu, x = self.args
        log_beta = loggamma(nu / 2) - loggamma((nu + 1) / 2) + sympy.log(sympy.pi) / 2
        return exp(log_beta + nu * self / 2 - x) * sqrt(1 - exp(-self))

    @classmethod
    def floats(cls, xp: Any, nu: Any, x: Any) -> Any:
        import numpy as np
        from scipy.special import stdtrit

        with np.errstate(all="ignore"):
            # Further out the quantile loses digits or overflows, and Arb takes over.
            y = np.log1p(stdtrit(nu, np.exp(-x) / 2) ** 2 / nu)
            y = np.where((nu >= 1) & (x >= 1) & (x <= 300), y, np.nan)
        return float(y) if xp is SCALAR else y

    @classmethod
    def ball(cls, nu: arb, x: arb) -> arb:
        if not (nu >= 1 and x >= 1 and nu.is_finite() and x.is_finite()):
            return arb.nan()
        # exp(−y) is a quantile of Beta(ν/2, 1/2), so y falls as ν rises.
        return hull(_tail_point_at(nu.upper(), x.lower()), _tail_point_at(nu.lower(), x.upper()))


def _tail_point_at(nu: arb, x: arb) -> arb:
    """Guess by Newton's method, then certify by a change of sign."""
    width = arb(2) ** -ctx.prec
    with precision(ctx.prec + 2 * int(float(nu.log())) + 40):
        a = nu / 2
        log_beta = a.lgamma() + arb(0.5).lgamma() - (a + 0.5).lgamma()
        y = (x / a).mid()
        for _ in range(_NEWTON_STEPS):
            log_tail = _log_tail(a, y, log_beta)
            step = (log_tail + x) * (log_tail + a * y + log_beta).exp() * (-(-y).expm1()).sqrt()
            y = (y + step).max(y / 4).mid()
            if not abs(step) > y * width / 4:
                break
        low, high = (y * (1 - width)).mid(), (y * (1 + width)).mid()
        certain = _log_tail(a, low, log_beta) > -x > _log_tail(a, high, log_beta)
    return hull(low, high) if certain else arb.nan()


def _log_tail(a: arb, y: arb, log_beta: arb) -> arb:
    """Enclose ln I(a, 1/2) at exp(−y), the regularised incomplete Beta function."""
    rest = -(-y).expm1()
    # The tail is a known factor times E[1/(1 + rU)], with U of law Beta(1/2, a + 1/2). Expanding in powers
    # of r errs by less than the first term left out, even where that series diverges.
    r = 1 / y.expm1()
    small = arb(2) ** -ctx.prec
    total, term = arb(0), arb(1)
    for k in range(2 * ctx.prec):
        total += term
        ratio = r * (k + 0.5) / (a + 1 + k)
        term *= -ratio
        if abs(term) < small:
            return (total + hull(-term, term)).log() - a * y - rest.log() / 2 - a.log() - log_beta
        if ratio > 1:
            break
    # Then the tail is not far below the precision, so it can be had from its complement.
    with precision(ctx.prec + int(1.5 * float(a * y)) + 16):
        series = (-(-y).expm1()).hypgeom([a + 0.5, 1, 1], [1.5, 1])
        factor = (-a * y + (a + 0.5).lgamma() - a.lgamma()).exp() * (-(-y).expm1() / arb.pi()).sqrt()
        return (1 - 2 * factor * series).log()


class variance_floor(Special):
    """The root u in (0, 1] of u − 1 − ln u = s, for s ≥ 0. It equals −W₀(−exp(−1 − s)).

    Examples
    --------
    >>> variance_floor(1).evalf(10)
    0.1585943396
    """

    nargs = 1
    latex_name = r"u_{-}"
    is_extended_positive = True

    @classmethod
    def domain(cls, s: sympy.Expr) -> sympy.Basic:
        return s >= 0

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return self / (self - 1)

    @classmethod
    def floats(cls, xp: Any, s: Any) -> Any:
        # Newton's method on v = ln u, from a start that is right at both ends.
        root = xp.sqrt(2 * s)
        v = -s - root / (1 + root) - 1e-150
        for _ in range(5):
            v = v - (xp.expm1(v) - v - s) / xp.expm1(v)
        return xp.exp(v)

    @classmethod
    def ball(cls, s: arb) -> arb:
        return monotone(_variance_floor_at, s)


def _variance_floor_at(s: arb) -> arb:
    if not s > 0:
        return arb(1) if s == 0 else arb.nan()
    if s < arb(4) ** -ctx.prec:
        return hull(1 - (2 * s).sqrt(), arb(1))
    with precision(3 * ctx.prec + 16):
        root = -(-(-1 - s).exp()).lambertw()
    return +root
