"""Derivatives of Riemann's ζ, which sympy can name but not evaluate."""

import math
from typing import Any

import sympy
from flint import arb, arb_series, ctx

from thresholds.special.arb import monotone
from thresholds.special.function import Special


class zeta_derivative(Special):
    """The n-th derivative of ζ at s > 1."""

    nargs = 2
    latex_name = r"\zeta"

    @classmethod
    def domain(cls, n: sympy.Expr, s: sympy.Expr) -> sympy.Basic:
        return s > 1

    def fdiff(self, argindex: int = 2) -> sympy.Expr:
        n, s = self.args
        return zeta_derivative(n + 1, s) if argindex == 2 else super().fdiff(argindex)

    @classmethod
    def floats(cls, xp: Any, n: Any, s: Any) -> Any:
        import numpy as np

        return np.vectorize(lambda n, s: float(cls.ball(arb(n), arb(s))))(n, s)[()]

    @classmethod
    def ball(cls, n: arb, s: arb) -> arb:
        order = int(n.unique_fmpz())
        if not (s > 1 and order < ctx.cap):
            return arb.nan()
        # Every term of the Dirichlet series is monotone in s, and all in the same direction.
        return monotone(lambda x: arb_series([x, 1], prec=order + 1).zeta()[order], s) * math.factorial(order)
