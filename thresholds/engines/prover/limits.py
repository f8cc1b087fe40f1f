"""One-sided limits, by expansions with a little-o remainder.

The variable is written as y, -y, or an end plus or minus 1/y, and y tends to infinity. A scale is a
product of powers of E, y, ln y, ln ln y and ln ln ln y, held as its exponents, so that tuples compare as
scales do. E is exp(P) for one term P that grows like a power of y. Coefficients may hold other variables.
"""

from collections.abc import Callable
from typing import NamedTuple

from flint import fmpq

from thresholds.engines.prover import algebra
from thresholds.engines.prover import kernels as k
from thresholds.engines.prover.clock import Stuck
from thresholds.engines.prover.regions import Fact, Region
from thresholds.engines.prover.terms import ONE, ZERO, Atom, Term, term

Scale = tuple[int | fmpq, ...]

_LEVELS = 5
_KEPT = 8


def _scale(level: int, exponent: fmpq | int = 1) -> Scale:
    return tuple(_plain(exponent) if i == level else 0 for i in range(_LEVELS))


def _times(a: Scale, b: Scale, power: fmpq | int = 1) -> Scale:
    return tuple(_plain(m + n * power) for m, n in zip(a, b, strict=True))


def _plain(number: int | fmpq) -> int | fmpq:
    # An int hashes many times faster.
    return number if isinstance(number, int) or number.q > 1 else int(number.p)


_UNIT = _scale(0, 0)


class _Series(NamedTuple):
    """The sum of coefficient times scale, plus o(error) unless that is None."""

    terms: dict[Scale, Term]
    error: Scale | None = None

    @property
    def size(self) -> Scale | None:
        """A scale that it is big-O of, or None if it is exactly zero."""
        return max(self.terms, default=self.error)

    def plus(self, other: "_Series") -> "_Series":
        terms = dict(self.terms)
        for scale, c in other.terms.items():
            terms[scale] = terms.get(scale, ZERO) + c
        return _tidy(terms, [self.error, other.error])

    def times(self, other: "_Series") -> "_Series":
        if self.size is None or other.size is None:
            return _Series({})
        terms: dict[Scale, Term] = {}
        for a, c in self.terms.items():
            for b, d in other.terms.items():
                terms[_times(a, b)] = terms.get(_times(a, b), ZERO) + c * d
        pairs = ((self.error, other.size), (other.error, self.size))
        return _tidy(terms, [_times(error, size) for error, size in pairs if error])


def _tidy(terms: dict[Scale, Term], errors: list[Scale | None]) -> _Series:
    error = max((e for e in errors if e), default=None)
    scales = sorted(
        (s for s, c in terms.items() if not c.is_zero and (not error or s >= error)), reverse=True
    )
    return _Series({s: terms[s] for s in scales[:_KEPT]}, scales[_KEPT - 1] if len(scales) > _KEPT else error)


def _constant(c: Term | int | fmpq, scale: Scale = _UNIT) -> _Series:
    return _tidy({scale: term(c)}, [])


def _taylor(small: _Series, coefficients: list[fmpq]) -> _Series:
    """Sum a power series at an argument that tends to zero."""
    total, power = _Series({}), _constant(1)
    for n, c in enumerate(coefficients):
        power = power.times(small) if n else power
        total = total.plus(power.times(_constant(c)))
    return total.plus(_Series({}, power.size))


class Limit:
    """Finds the limit of a term as `name` tends to `end` (None: infinity) from above (side 1) or below.

    `guards` collects what the answer assumes about the other variables, and `guess` proposes signs.
    Each function is expanded to `order` terms, which may be too few to tell.
    """

    def __init__(
        self, name: str, end: Term | None, side: int, region: Region, guess: Callable[[Term], int], order: int
    ) -> None:
        self._name, self._region, self._guess = name, region, guess
        self._order = order
        self.guards: list[Fact | Term] = []
        self._exponent: Term | None = None
        start = _constant(-side, _scale(1))
        if end is not None:
            start = _constant(end).plus(_constant(side, _scale(1, -1)))
        self._atoms = {Atom(name): start}

    def of(self, f: Term) -> Term | None:
        """Return the limit, or None for plus infinity."""
        series = self._series(f)
        if series.terms and max(series.terms) > _UNIT:
            self.guards.append(Fact(series.terms[max(series.terms)], True))
            return None
        return self._finite(series)

    def _finite(self, series: _Series) -> Term:
        if (series.size or _UNIT) > _UNIT:
            raise Stuck("the limit is not known to be finite")
        return series.terms.get(_UNIT, ZERO)

    def _series(self, f: Term) -> _Series:
        if self._name not in f.variables:
            return _constant(f)
        total = _constant(f.factors[0])
        for factor, n in f.factors[1]:
            part = self._polynomial(factor)
            part = part if n > 0 else self._power(part, fmpq(-1))
            for _ in range(abs(n)):
                total = total.times(part)
        return total

    def _polynomial(self, f: Term) -> _Series:
        atom = next((atom for atom in reversed(f.atoms) if self._name in atom.variables), None)
        if atom is None:
            return _constant(f)
        if atom not in self._atoms:
            self._atoms[atom] = self._function(atom)
        by_power, total = f.coefficients(atom), _Series({})
        for n in range(max(by_power), -1, -1):
            total = total.times(self._atoms[atom]).plus(self._polynomial(by_power.get(n, ZERO)))
        return total

    def _leading(self, series: _Series, positive: bool) -> tuple[Term, Scale, _Series]:
        """Write a series as c m (1 + u), where u tends to zero."""
        if not series.terms:
            raise Stuck("the leading term is not known")
        scale = max(series.terms)
        c = series.terms[scale]
        self.guards.append(Fact(c, True) if positive else c)
        return c, scale, series.times(_constant(1 / c, _times(_UNIT, scale, -1))).plus(_constant(-1))

    def _power(self, series: _Series, r: fmpq) -> _Series:
        if r > 0 and not series.terms:
            return _Series({}, series.error and _times(_UNIT, series.error, r))
        c, scale, small = self._leading(series, positive=r.q > 1)
        binomials = [fmpq(1)]
        for n in range(self._order):
            binomials.append(binomials[-1] * (r - n) / (n + 1))
        return _taylor(small, binomials).times(
            _constant(algebra.power(c, r, self._region), _times(_UNIT, scale, r))
        )

    def _log(self, series: _Series) -> _Series:
        c, scale, small = self._leading(series, positive=True)
        total = _taylor(small, [fmpq(0), *(fmpq(-((-1) ** n), n) for n in range(1, self._order + 1))])
        if scale[-1]:
            raise Stuck("the logarithms nest too deeply")
        if scale[0] and self._exponent:
            total = total.plus(self._series(self._exponent).times(_constant(scale[0])))
        for level in range(1, _LEVELS - 1):
            total = total.plus(_constant(scale[level], _scale(level + 1)))
        return total.plus(_constant(algebra.log(c, self._region)))

    def _exp(self, g: Term, series: _Series) -> _Series:
        if series.terms and (top := max(series.terms))[:2] > _UNIT[:2]:
            return self._fast(g, series.terms[top], top)
        scale = _UNIT
        for level in range(2, _LEVELS):
            # exp(r ln y) is y to the r, and so on down.
            r = series.terms.get(_scale(level), ZERO).rational
            if r:
                scale = _times(scale, _scale(level - 1, r))
                series = series.plus(_constant(-r, _scale(level)))
        if series.terms and (top := max(series.terms)) > _UNIT:
            # Known only to tend to zero, if the exponent tends to minus infinity.
            self.guards.append(Fact(-series.terms[top], True))
            return _Series({}, scale)
        c = self._finite(series)
        coefficients = [fmpq(1)]
        for n in range(1, self._order + 1):
            coefficients.append(coefficients[-1] / n)
        rest = _taylor(series.plus(_constant(-c)), coefficients)
        return rest.times(_constant(algebra.exp(c, self._region), scale))

    def _fast(self, g: Term, lead: Term, top: Scale) -> _Series:
        """Expand exp(g) where g grows like a power of y."""
        if top[0]:
            raise Stuck("the exponentials nest too deeply")
        if self._exponent is None:
            side = self._guess(lead)
            self.guards.append(Fact(lead * side, True))
            self._exponent = g * side
        ratio = (g / self._exponent).rational
        if ratio is None:
            raise Stuck("two exponentials grow at unrelated rates")
        return _constant(1, _scale(0, ratio))

    def _function(self, atom: Atom) -> _Series:
        kernel, (g,) = atom.kernel, atom.args
        assert kernel is not None
        series = self._series(g)
        if kernel is k.LOG:
            return self._log(series)
        if kernel is k.EXP:
            return self._exp(g, series)
        if kernel.root:
            return self._power(series, fmpq(1, kernel.root))
        if (series.size or _UNIT) <= _UNIT:
            c = self._finite(series)
            if kernel.edge is not None:
                self.guards.append(Fact(c - kernel.edge, kernel.edge_open))
            return _tidy({_UNIT: algebra.apply(kernel, c, self._region)}, [_UNIT])
        return self._at_infinity(kernel, series)

    def _at_infinity(self, kernel: k.Kernel, series: _Series) -> _Series:
        _, scale, _ = self._leading(series, positive=True)
        if kernel is k.ERFC:
            # It falls faster than any power of its argument.
            return _Series({}, _times(_UNIT, scale, -20))
        if kernel is k.ATAN:
            return _Series({_UNIT: algebra.PI / 2}, _UNIT)
        if kernel is k.ZETA:
            return _Series({_UNIT: ONE}, _UNIT)
        if kernel not in (k.H_INVERSE, k.LAMBERT):
            raise Stuck(f"{kernel.name} has no expansion here")
        # u = g + ln u, and w = ln g - ln w. Each is its first summand times 1 + o(1), and improves in turn.
        first, side = (series, 1) if kernel is k.H_INVERSE else (self._log(series), -1)
        value = first.plus(_Series({}, first.size))
        for _ in range(min(self._order, 3)):
            value = first.plus(self._log(value).times(_constant(side)))
        return value
