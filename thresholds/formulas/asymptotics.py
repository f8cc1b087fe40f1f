"""Asymptotic expansions in X, ln X, ln ln X and so on, as X → ∞.

sympy's `series` works in powers of one variable, and stalls on these nested logarithms. Here an expansion is
a few terms c · X^a (ln X)^b (ln ln X)^c ⋯ with a bound on the rest, and every operation keeps that bound.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from typing import TypeAlias

import sympy
from sympy import log

from thresholds.basics.errors import DomainError, InputError, quoted
from thresholds.formulas.algebra import expand_logs, rational, substitute
from thresholds.formulas.evaluation.balls import RELATIONS
from thresholds.formulas.symbols import K, delta, t
from thresholds.formulas.threshold import Threshold
from thresholds.special.function import Special

#: The exponents of X, ln X, ln ln X and so on. Tuples compare as the terms' orders of growth do.
Order: TypeAlias = tuple[Fraction, ...]

_DEPTH = 6
_TERMS = 10
_TAYLOR = 3
_ONE: Order = (Fraction(0),) * _DEPTH
_NEGLIGIBLE: Order = (Fraction(-1000), *_ONE[1:])


class _NoExpansion(Exception):
    pass


def _level(depth: int) -> Order:
    if depth >= _DEPTH:
        raise _NoExpansion
    return tuple(Fraction(i == depth) for i in range(_DEPTH))


def _times(a: Order, b: Order) -> Order:
    return tuple(x + y for x, y in zip(a, b, strict=True))


@dataclass(frozen=True)
class _Series:
    """The sum of `terms`, largest first, plus O(`rest`)."""

    terms: dict[Order, sympy.Expr]
    rest: Order = _NEGLIGIBLE

    @classmethod
    def of(cls, terms: Iterable[tuple[Order, sympy.Expr]], rest: Order = _NEGLIGIBLE) -> "_Series":
        groups: dict[Order, list[sympy.Expr]] = {}
        for order, coefficient in terms:
            if order > rest:
                groups.setdefault(order, []).append(coefficient)
        kept: dict[Order, sympy.Expr] = {}
        for order in sorted(groups, reverse=True):
            if len(kept) == _TERMS:
                return cls(kept, order)
            total = sympy.Add(*groups[order])
            if total != 0 and (len(groups[order]) == 1 or order < _ONE or sympy.expand_mul(total) != 0):
                kept[order] = total
        return cls(kept, rest)

    @property
    def order(self) -> Order:
        return next(iter(self.terms), self.rest)

    @property
    def lead(self) -> sympy.Expr:
        if not self.terms:
            raise _NoExpansion
        return self.terms[self.order]

    def __add__(self, other: "_Series") -> "_Series":
        return self.of([*self.terms.items(), *other.terms.items()], max(self.rest, other.rest))

    def __mul__(self, other: "_Series") -> "_Series":
        products = ((_times(a, b), x * y) for a, x in self.terms.items() for b, y in other.terms.items())
        return self.of(products, max(_times(self.order, other.rest), _times(other.order, self.rest)))

    def below(self, order: Order) -> "_Series":
        return _Series({o: c for o, c in self.terms.items() if o < order}, self.rest)

    def relative(self) -> "_Series":
        """Return ε, where the series is its leading term times 1 + ε."""
        return self.below(self.order) * _Series({tuple(-x for x in self.order): 1 / self.lead})


def _constant(value: sympy.Expr) -> _Series:
    return _Series.of([(_ONE, value)])


def _taylor(function: Callable[[sympy.Expr], sympy.Expr], centre: sympy.Expr, small: _Series) -> _Series:
    if small.order >= _ONE or function(centre).is_finite is False:
        raise _NoExpansion
    x = sympy.Dummy(real=True)
    total, power = _Series({}), _constant(sympy.S.One)
    for k in range(_TAYLOR):
        total += _constant(function(x).diff(x, k).xreplace({x: centre}) / sympy.factorial(k)) * power
        power *= small
    return total + _Series({}, power.order)


def _log(a: _Series) -> _Series:
    levels = [(_level(i + 1), rational(exponent)) for i, exponent in enumerate(a.order) if exponent]
    return _Series.of([*levels, (_ONE, log(a.lead))]) + _taylor(log, sympy.S.One, a.relative())


def _power(a: _Series, exponent: sympy.Rational) -> _Series:
    if exponent.is_Integer and 0 < exponent <= _TERMS:
        return reduce(_Series.__mul__, [a] * int(exponent))
    if not exponent.is_Integer and _sign(a.lead) == -1:
        raise _NoExpansion
    leading = _Series({tuple(x * Fraction(exponent.p, exponent.q) for x in a.order): a.lead**exponent})
    return leading * _taylor(lambda x: x**exponent, sympy.S.One, a.relative())


def _exp(a: _Series) -> _Series:
    if a.order > _level(1) and _sign(a.lead) == -1:
        return _Series({})
    exponents = [a.terms.get(_level(i), sympy.S.Zero) for i in range(1, _DEPTH)]
    growing = [order for order in a.terms if order > _ONE]
    if len(growing) != sum(e != 0 for e in exponents) or not all(e.is_Rational for e in exponents):
        raise _NoExpansion
    order = (*(Fraction(e.p, e.q) for e in exponents), Fraction(0))
    return _Series({order: sympy.S.One}) * _taylor(sympy.exp, a.terms.get(_ONE, sympy.S.Zero), a.below(_ONE))


def _sign(coefficient: sympy.Expr) -> int | None:
    rivals = sympy.exp(sympy.Dummy(nonnegative=True))
    known = coefficient.xreplace({K: 1 + rivals, delta: sympy.exp(-sympy.Dummy(positive=True))})
    return 1 if known.is_positive else -1 if known.is_negative else None


class _Expander:
    def __init__(self, variable: sympy.Symbol, exponent: int) -> None:
        self._variable = variable
        self._itself = _Series({(Fraction(exponent), *_ONE[1:]): sympy.S.One})
        self.series = cache(self._series)

    def _series(self, expr: sympy.Expr) -> _Series:
        if expr == self._variable:
            return self._itself
        if not expr.has(self._variable):
            return _constant(expr)
        if expr.is_Add or expr.is_Mul:
            return reduce(_Series.__add__ if expr.is_Add else _Series.__mul__, map(self.series, expr.args))
        if expr.is_Pow and expr.exp.is_Rational:
            return _power(self.series(expr.base), expr.exp)
        if expr.is_Pow:
            return _exp(self.series(expr.exp) * _log(self.series(expr.base)))
        if isinstance(expr, sympy.Piecewise):
            return self.series(next(branch for branch, condition in expr.args if self._eventually(condition)))
        if expr.func in (sympy.Max, sympy.Min):
            return reduce(lambda a, b: _extreme(expr.func, a, b), map(self.series, expr.args))
        if isinstance(expr, Special):
            return self._special(expr)
        if len(expr.args) != 1:
            raise _NoExpansion
        return self._function(expr.func, expr.args[0])

    def _function(self, function: type, argument: sympy.Expr) -> _Series:
        inner = self.series(argument)
        if function is log or function is sympy.exp:
            return _log(inner) if function is log else _exp(inner)
        if function in (sympy.floor, sympy.ceiling):
            return inner + _Series({}, _ONE)
        if function is sympy.Abs:
            return _extreme(sympy.Max, inner, self.series(-argument))
        if function is sympy.atan and inner.order > _ONE:
            return self.series(sympy.sign(inner.lead) * sympy.pi / 2 - sympy.atan(1 / argument))
        if inner.order > _ONE:
            raise _NoExpansion
        return _taylor(function, inner.terms.get(_ONE, sympy.S.Zero), inner.below(_ONE))

    def _special(self, expr: Special) -> _Series:
        large, leading = expr.args[-1], expr.expansion(*expr.args)
        if leading is not None and self.series(large).order > _ONE:
            return self.series(leading) + _Series({}, self.series(log(large) / large).order)
        inner = [self.series(arg) for arg in expr.args]
        if all(series.order <= _ONE and series.rest < _ONE for series in inner):
            limits = [series.terms.get(_ONE, sympy.S.Zero) for series in inner]
            if expr.domain(*limits) is not sympy.false:
                # The square root allows for a branch point.
                rest = max(series.below(_ONE).order for series in inner)
                return _Series.of([(_ONE, expr.func(*limits))], tuple(x / 2 for x in rest))
        plain = expr.definition(*expr.args) or expr.rewrite(log)
        if plain == expr:
            raise _NoExpansion
        return self.series(plain)

    def _eventually(self, condition: sympy.Basic) -> bool:
        if condition is sympy.true:
            return True
        if isinstance(condition, sympy.And | sympy.Or):
            return (all if isinstance(condition, sympy.And) else any)(map(self._eventually, condition.args))
        sign = _sign(self.series(condition.lhs - condition.rhs).lead) if condition.is_Relational else None
        if sign is None:
            raise _NoExpansion
        return RELATIONS[condition.rel_op](sign, 0)


def _extreme(function: type, a: _Series, b: _Series) -> _Series:
    gap = a + b * _constant(sympy.S.NegativeOne)
    sign = _sign(gap.lead) if gap.terms else None
    if sign is not None:
        return a if (sign > 0) == (function is sympy.Max) else b
    # Which is the larger depends on the other variables.
    shift = [(gap.order, function(gap.lead, 0))] if gap.terms else []
    return b + _Series.of(shift, gap.below(gap.order).order)


def _expand(threshold: Threshold, variable: str) -> tuple[_Series, list[sympy.Expr]]:
    """Return the expansion, with X, ln X and so on in terms of the variable."""
    limits = {"delta": (delta, -1), "t": (t, 1), "K": (K, 1)}
    if str(variable) not in limits:
        raise InputError(f"variable must be delta, t or K; got {quoted(variable)}. Pass one of those names.")
    symbol, exponent = limits[str(variable)]
    expr = threshold.expr
    if symbol is t:
        expr = substitute(expr, {"N_a": t / K, "N_b": t / K})
    try:
        series = _Expander(symbol, exponent).series(expand_logs(expr))
        if any(c.has(sympy.zoo, sympy.nan, sympy.I) for c in (series.lead, *series.terms.values())):
            raise _NoExpansion
    except (_NoExpansion, StopIteration):
        raise DomainError(
            f"No expansion in powers and logarithms of {symbol} was found for {quoted(threshold.id)}. "
            "If it has other symbols, give them values."
        ) from None
    levels = [symbol**exponent]
    while len(levels) < _DEPTH:
        levels.append(log(levels[-1]))
    return series, levels


def asymptotic(threshold: Threshold, variable: str) -> sympy.Expr:
    """Return the terms of `threshold` that do not vanish in the limit; if it vanishes, the leading one.

    If they cannot all be found, an O(...) stands for the rest. As t → ∞ a count form is taken at equal
    allocation.
    """
    series, levels = _expand(threshold, variable)

    def size(order: Order) -> sympy.Expr:
        return sympy.Mul(*(level ** rational(x) for level, x in zip(levels, order, strict=True)))

    terms = [expand_logs(c) * size(o) for o, c in series.terms.items() if o >= min(_ONE, series.order)]
    if series.rest < _ONE:
        return sympy.Add(*terms)
    rest = sympy.Order(size(series.rest), (delta, 0) if levels[0].has(delta) else (levels[0], sympy.oo))
    return sympy.Add(*terms, rest, evaluate=False)


def confidence_ratio(threshold: Threshold) -> sympy.Expr:
    """Return the limit of β/ln(1/δ) as δ → 0: 1 for a threshold that wastes nothing at first order."""
    series, _ = _expand(threshold, "delta")
    if series.order > _level(1):
        return series.lead * sympy.oo
    return series.terms.get(_level(1), sympy.S.Zero)
