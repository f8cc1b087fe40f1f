"""The inverse of h(u) = u − ln u, and Kaufmann and Koolen's h̃ (2021, eq. 9 and Proposition 8)."""

from typing import Any

import mpmath
import sympy
from flint import arb, ctx
from sympy import exp, log

from thresholds.special.arb import hull, monotone, precision
from thresholds.special.function import Special


class h_inverse(Special):
    """The root u ≥ 1 of u − ln u = x, for x ≥ 1. It equals −W₋₁(−exp(−x)).

    Examples
    --------
    >>> h_inverse(800).evalf()
    806.692943104048
    """

    nargs = 1
    latex_name = "h^{-1}"
    increasing = True
    is_extended_positive = True

    @classmethod
    def eval(cls, x: sympy.Expr) -> sympy.Expr | None:
        return x if x in (sympy.S.One, sympy.oo) else None

    @classmethod
    def domain(cls, x: sympy.Expr) -> sympy.Basic:
        return x >= 1

    @classmethod
    def expansion(cls, x: sympy.Expr) -> sympy.Expr:
        return x + log(x)

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return self / (self - 1)

    def _eval_rewrite_as_LambertW(self, x: sympy.Expr, **hints: Any) -> sympy.Expr:
        return -sympy.LambertW(-exp(-x), -1)

    @classmethod
    def floats(cls, xp: Any, x: Any) -> Any:
        return cls.floats_above_one(xp, x - 1.0)

    @staticmethod
    def floats_above_one(xp: Any, s: Any) -> Any:
        """Return h⁻¹(1 + s) without forming 1 + s, which would lose half the digits at small s."""
        # Start within 1% of the root, then take two Halley steps. The shift keeps u − 1 above zero.
        u, root = s + 1.0, xp.sqrt(s)
        u = u + xp.log(u + root * (0.7071067811865476 + 1.4142135623730951 / (root + 2.0)))
        for _ in range(2):
            v = u - 1.0
            residual = v - xp.log(u) - s
            v = v + 1e-100
            u = u - u * (residual / (v - 0.5 * residual / v))
        return u

    @classmethod
    def ball(cls, x: arb) -> arb:
        return monotone(_h_inverse_at, x)

    @classmethod
    def multiprecision(cls, x: mpmath.mpf) -> mpmath.mpf:
        if x <= 1:
            return x if x == 1 else mpmath.nan
        return -mpmath.re(mpmath.lambertw(-mpmath.exp(-x), -1))


def _h_inverse_at(x: arb) -> arb:
    if not x > 1:
        return x if x == 1 else arb.nan()
    if x > arb(2) ** ctx.prec:
        # exp(−x) is out of reach, and x ≤ h⁻¹(x) ≤ x + ln 2x is as narrow as the precision allows.
        return hull(x, x + (2 * x).log())
    # The guard bits pay for the branch point at one end, and for the exponential at the other.
    with precision(2 * max(ctx.prec, x.bits()) + 16):
        root = -(-(-x).exp()).lambertw(-1)
    return +root


class h_tilde(Special):
    """h̃_z(x), the minimum of y (x − ln ln y) over 1 < y ≤ z, for 1 < z ≤ e and x ≥ 0.

    It is h⁻¹(x) exp(1/h⁻¹(x)) where x ≥ h(1/ln z), and z (x − ln ln z) below. The branch point is
    h(1/ln z): copies that have h⁻¹(1/ln z) there are discontinuous.

    Examples
    --------
    >>> h_tilde(sympy.Rational(3, 2), 2).evalf(10)
    4.323380648
    """

    nargs = 2
    increasing = True
    is_extended_positive = True

    @classmethod
    def domain(cls, z: sympy.Expr, x: sympy.Expr) -> sympy.Basic:
        return sympy.And(z > 1, z <= sympy.E, x >= 0)

    @classmethod
    def expansion(cls, z: sympy.Expr, x: sympy.Expr) -> sympy.Expr:
        return x + log(x) + 1

    def _branches(self, upper: sympy.Expr, lower: sympy.Expr) -> sympy.Expr:
        z, x = self.args
        return sympy.Piecewise((upper, x >= 1 / log(z) + log(log(z))), (lower, True))

    def _eval_rewrite_as_Piecewise(self, z: sympy.Expr, x: sympy.Expr, **hints: Any) -> sympy.Expr:
        return self._branches(h_inverse(x) * exp(1 / h_inverse(x)), z * (x - log(log(z))))

    def fdiff(self, argindex: int = 2) -> sympy.Expr:
        z, x = self.args
        if argindex == 1:
            return self._branches(sympy.S.Zero, x - log(log(z)) - 1 / log(z))
        return self._branches(exp(1 / h_inverse(x)), z)

    # Each kernel finds the minimiser, ln y = min(ln z, 1/h⁻¹(x)), and so needs no branch.

    @classmethod
    def floats(cls, xp: Any, z: Any, x: Any) -> Any:
        ln_y = xp.minimum(xp.log(z), 1.0 / h_inverse.floats(xp, xp.maximum(x, 1.0)))
        return xp.where((x >= 0) & (z <= 2.718281828459045), xp.exp(ln_y) * (x - xp.log(ln_y)), float("nan"))

    @classmethod
    def ball(cls, z: arb, x: arb) -> arb:
        def at(point: arb) -> arb:
            ln_y = z.log().min(1 / _h_inverse_at(point if point > 1 else arb(1)))
            return ln_y.exp() * (point - ln_y.log())

        return monotone(at, x) if x >= 0 and z > 1 and not z > arb.const_e() else arb.nan()

    @classmethod
    def multiprecision(cls, z: mpmath.mpf, x: mpmath.mpf) -> mpmath.mpf:
        if not (x >= 0 and 1 < z <= mpmath.e):
            return mpmath.nan
        ln_y = min(mpmath.log(z), 1 / h_inverse.multiprecision(max(x, mpmath.mpf(1))))
        return mpmath.exp(ln_y) * (x - mpmath.log(ln_y))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        z, x = (printer._print(arg) for arg in self.args)
        call = rf"\tilde{{h}}_{{{z}}}\left({x}\right)"
        return call if exp is None else rf"\left({call}\right)^{{{exp}}}"
