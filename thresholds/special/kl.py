"""The Kullback-Leibler divergence between two Bernoulli laws, as a sympy function."""

from typing import Any

import sympy
from flint import arb
from sympy import log

from thresholds.special.arb import hull
from thresholds.special.function import Special


class kl(Special):
    """kl(p, q) = p ln(p/q) + (1 − p) ln((1 − p)/(1 − q)), for 0 ≤ p ≤ 1 and 0 < q < 1.

    `rewrite(log)` gives that formula, and with it series and limits.

    Examples
    --------
    >>> kl(0, sympy.Rational(1, 2))
    log(2)
    """

    nargs = 2
    latex_name = r"\mathrm{kl}"
    is_extended_nonnegative = True

    @classmethod
    def eval(cls, p: sympy.Expr, q: sympy.Expr) -> sympy.Expr | None:
        if p == q:
            return sympy.S.Zero
        if p is sympy.S.Zero or p is sympy.S.One:
            return -log(q if p else 1 - q)
        return None

    @classmethod
    def domain(cls, p: sympy.Expr, q: sympy.Expr) -> sympy.Basic:
        return sympy.And(p >= 0, p <= 1, q > 0, q < 1)

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        p, q = self.args
        return log(p / q) - log((1 - p) / (1 - q)) if argindex == 1 else (q - p) / (q * (1 - q))

    def _eval_rewrite_as_log(self, p: sympy.Expr, q: sympy.Expr, **hints: Any) -> sympy.Expr:
        return p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))

    _eval_rewrite_as_tractable = _eval_rewrite_as_log

    def _eval_nseries(self, x: sympy.Symbol, n: int, logx: Any, cdir: int = 0) -> sympy.Expr:
        return self.rewrite(log)._eval_nseries(x, n, logx, cdir)

    def _eval_as_leading_term(self, x: sympy.Symbol, logx: Any, cdir: int) -> sympy.Expr:
        return self.rewrite(log).as_leading_term(x, logx=logx, cdir=cdir)

    @classmethod
    def floats(cls, xp: Any, p: Any, q: Any) -> Any:
        total = _deviance(xp, p, q, p - q) + _deviance(xp, 1.0 - p, 1.0 - q, q - p)
        return xp.where((p >= 0) & (p <= 1) & (q > 0) & (q < 1), total, float("nan"))

    @classmethod
    def ball(cls, p: arb, q: arb) -> arb:
        if not (p >= 0 and p <= 1 and q > 0 and q < 1):
            return arb.nan()
        # kl is convex, and grows as p and q part: its extremes lie at corners, or on the diagonal.
        corners = [_at(a, b) for a in _ends(p) for b in _ends(q)]
        return hull(*corners, arb(0)) if p.overlaps(q) else hull(*corners)


def _deviance(xp: Any, x: Any, y: Any, gap: Any) -> Any:
    """Return x ln(x/y) − x + y ≥ 0, by a series in (x − y)/(x + y) where the terms would cancel."""
    v = gap / (x + y)
    square, tail = v * v, 0.0
    for odd in range(21, 1, -2):
        tail = (tail + 1.0 / odd) * square
    direct = x * xp.log(xp.maximum(x / y, 1e-300)) - gap
    return xp.where(square < 0.03, v * (gap + 2.0 * x * tail), direct)


def _ends(x: arb) -> list[arb]:
    return [x] if x.is_exact() else [x.lower(), x.upper()]


def _at(p: arb, q: arb) -> arb:
    return sum((x * (x / y).log() for x, y in ((p, q), (1 - p, 1 - q)) if not x.is_zero()), arb(0))
