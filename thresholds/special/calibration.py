"""Kaufmann and Koolen's calibration functions C_exp, C_G and C_Γ (2021, Theorems 7, 9 and 10).

C_G and C_Γ are the minimum over 1/2 < λ < 1 of (g(λ) + x)/λ, where

    g(λ) = 2λ − 2λ ln 4λ + ln ζ(2λ) − c ln(1 − λ),    c = 1/2 for C_G and 1 for C_Γ.

The enclosures rest on g'' ≥ 1, which proofs/calibration.py shows.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import sympy
from flint import arb, arb_series, ctx
from sympy import Rational, log, pi

from thresholds.special.arb import hull, monotone, precision
from thresholds.special.function import Special
from thresholds.special.lambert import h_inverse, h_tilde
from thresholds.special.zeta import zeta_derivative

_NEWTON_STEPS = 7
_SHIFT = 9.0
_DEGREE = 18


class _OnHalfLine(Special):
    nargs = 1
    increasing = True
    is_extended_positive = True

    @classmethod
    def domain(cls, x: sympy.Expr) -> sympy.Basic:
        return x >= 0


class C_exp(_OnHalfLine):
    """The calibration function for any one-parameter exponential family, for x ≥ 0.

    This is the exact function. The usual approximation x + 4 ln(1 + x + sqrt(2x)) is too small for
    x < 15.17, which takes in every ordinary δ and K.

    Examples
    --------
    >>> C_exp(1).evalf(10)
    9.104517026
    """

    latex_name = r"\mathcal{C}_{\exp}"

    @classmethod
    def definition(cls, x: sympy.Expr) -> sympy.Expr:
        return 2 * h_tilde(Rational(3, 2), (h_inverse(1 + x) + log(pi**2 / 3)) / 2)

    @classmethod
    def expansion(cls, x: sympy.Expr) -> sympy.Expr:
        return x + 3 * log(x) + 3 + log(pi**2 / 12)


def _tangent(c: arb, x: arb, u: arb) -> tuple[arb, arb, arb]:
    """Return g', x + g − λg' and g'' at λ = 1 − u. The second vanishes at the minimiser."""
    lam = arb_series([1 - u, 1], prec=3)
    g = 2 * lam * (1 - (4 * lam).log()) + (2 * lam).zeta().log() - c * arb_series([u, -1], prec=3).log()
    return g[1], x + g[0] - (1 - u) * g[1], 2 * g[2]


def _minimise(weight: sympy.Rational, x: arb) -> tuple[arb, arb]:
    """Enclose the minimum and its minimiser over the ball `x`: tightly, if that is narrow."""
    if not x >= 0:
        return arb.nan(), arb.nan()
    c = arb(weight.p) / weight.q
    # Newton's method in v = 1/(1 − λ), in which the equation is almost linear. It only guesses.
    v = (x + 6) / c
    ladder = [ctx.prec + 16]
    while ladder[-1] > 96:
        ladder.append(ladder[-1] // 2 + 16)
    for bits in [ladder[-1]] * _NEWTON_STEPS + ladder[-2::-1]:
        with precision(bits):
            u = (1 / v).mid()
            _, residual, curvature = _tangent(c, x, u)
            v = (v + residual.mid() / ((1 - u) * curvature * u * u)).mid()
    with precision(ladder[0]):
        u = (1 / v).mid()
        if not 0 < 2 * u < 1:
            return arb.nan(), arb.nan()
        slope, residual, _ = _tangent(c, x, u)
        # g lies above its tangent, so the minimum is slope + residual/λ for some λ in [1/2, 1].
        # The residual falls at the rate λg'' ≥ 1/2, which bounds the distance to the minimiser.
        minimum = slope + hull(residual, 2 * residual)
        minimiser = (1 - u + hull(arb(0), 2 * residual)).intersection(hull(arb(0.5), arb(1)))
    return +minimum, +minimiser


class _Minimisation(_OnHalfLine):
    #: The constant c in g.
    weight: ClassVar[sympy.Rational]
    growth: ClassVar[Callable[[], float]]

    @classmethod
    def _enclose(cls, x: arb, which: int) -> arb:
        if x.rel_accuracy_bits() > max(40, ctx.prec // 2):
            return _minimise(cls.weight, x)[which]
        return monotone(lambda point: _minimise(cls.weight, point)[which], x)

    @classmethod
    @cache
    def _polynomial(cls) -> list[float]:
        """Fit the smooth rest of the function as a polynomial in 1/H; see `floats`."""
        import numpy as np

        def rest(w: float) -> float:
            H = 1 / arb(w)
            x = (H - H.log() - _SHIFT) * cls.weight.p / cls.weight.q
            return float(cls.ball(x.mid()) - cls.growth() * H)

        with precision(96):
            end = float(1 / h_inverse.ball(arb(_SHIFT)))
            fit = np.polynomial.Chebyshev.interpolate(np.vectorize(rest), _DEGREE, domain=[0, end])
        return fit.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()

    @classmethod
    def floats(cls, xp: Any, x: Any) -> Any:
        # With H = h⁻¹(x/c + const), the minimum is cH plus an analytic function of 1/H, and the
        # minimiser is analytic in 1/H. One short polynomial therefore serves all x ≥ 0.
        H = h_inverse.floats(xp, x * (cls.weight.q / cls.weight.p) + _SHIFT)
        w = 1.0 / H
        total = 0.0
        for coefficient in cls._polynomial():
            total = total * w + coefficient
        return xp.where(x >= 0, total + cls.growth() * H, float("nan"))


class _Minimiser(_Minimisation):
    @classmethod
    def growth(cls) -> float:
        return 0.0

    @classmethod
    def ball(cls, x: arb) -> arb:
        return cls._enclose(x, 1)

    @classmethod
    def expansion(cls, x: sympy.Expr) -> sympy.Expr:
        return sympy.S.One

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        zeta, first, second = (zeta_derivative(n, 2 * self) for n in range(3))
        curvature = -2 / self + 4 * (second / zeta - (first / zeta) ** 2) + self.weight / (1 - self) ** 2
        return 1 / (self * curvature)


class _Minimum(_Minimisation):
    minimiser: ClassVar[type[_Minimiser]]

    @classmethod
    def growth(cls) -> float:
        return cls.weight.p / cls.weight.q

    @classmethod
    def ball(cls, x: arb) -> arb:
        return cls._enclose(x, 0)

    @classmethod
    def expansion(cls, x: sympy.Expr) -> sympy.Expr:
        return x + cls.weight * (log(x / cls.weight) + 1) + 2 + log(pi**2 / 96)

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return 1 / self.minimiser(*self.args)


class lambda_G(_Minimiser):
    """The λ at which C_G(x) is attained."""

    weight = Rational(1, 2)
    latex_name = r"\lambda_{G}"


class lambda_Gamma(_Minimiser):
    """The λ at which C_Γ(x) is attained."""

    weight = Rational(1)
    latex_name = r"\lambda_{\Gamma}"


class C_G(_Minimum):
    """The calibration function for Gaussian arms with known variance, for x ≥ 0.

    Examples
    --------
    >>> C_G(1).evalf(10)
    2.507094547
    """

    minimiser = lambda_G
    weight = lambda_G.weight
    latex_name = r"\mathcal{C}_{G}"


class C_Gamma(_Minimum):
    """The calibration function for Gamma arms with known shape, for x ≥ 0.

    Examples
    --------
    >>> C_Gamma(1).evalf(10)
    3.784256839
    """

    minimiser = lambda_Gamma
    weight = lambda_Gamma.weight
    latex_name = r"\mathcal{C}_{\Gamma}"
