"""From sympy to terms. Each max, min, abs, floor or branch is settled by taking cases.

Reading an expression assumes that it is defined. `requirements` lists what that takes, and those are
proved as claims of their own, innermost first.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from math import lcm
from typing import Any, TypeVar

import sympy
from flint import fmpq

from thresholds.engines.prover import algebra
from thresholds.engines.prover import kernels as k
from thresholds.engines.prover.clock import Stuck, tick
from thresholds.engines.prover.conditions import assume
from thresholds.engines.prover.regions import Fact, Region
from thresholds.engines.prover.signs import evident
from thresholds.engines.prover.terms import ONE, ZERO, Term, term, variable
from thresholds.special.function import Special
from thresholds.special.kl import kl

T = TypeVar("T")
Scope = Mapping[sympy.Basic, Term]

MAX_CASES = 512

_KERNELS = {
    kernel.name: kernel
    for kernel in (k.EXP, k.H_INVERSE, k.ERFC, k.DIGAMMA, k.SIN, k.COS, k.ATAN, k.C_EXP, *k.MINIMISERS)
} | {"log": k.LOG, "loggamma": k.LOG_GAMMA}
_X, _Y = sympy.Dummy("x", real=True), sympy.Dummy("y", real=True)


@cache
def _rewritten(function: Any, arity: int) -> tuple[tuple[sympy.Dummy, ...], sympy.Expr | None]:
    """Return a function of placeholders in simpler functions, if it is one that is handled so."""
    args = (_X, _Y)[:arity] if arity <= 2 else tuple(sympy.Dummy(real=True) for _ in range(arity))
    if function is kl:
        inner = _X * sympy.log(_X / _Y) + (1 - _X) * sympy.log((1 - _X) / (1 - _Y))
        return args, sympy.Piecewise((-sympy.log(1 - _Y), _X <= 0), (-sympy.log(_Y), _X >= 1), (inner, True))
    if issubclass(function, Special):
        if hasattr(function, "_eval_rewrite_as_Piecewise"):
            return args, function(*args).rewrite(sympy.Piecewise, deep=False)
        return args, function.definition(*args)
    if function in (sympy.sinh, sympy.cosh, sympy.tanh):
        return args, function(_X).rewrite(sympy.exp)
    lgamma = sympy.loggamma
    table = {
        (sympy.asinh, 1): lambda: sympy.log(_X + sympy.sqrt(_X**2 + 1)),
        (sympy.acosh, 1): lambda: sympy.log(_X + sympy.sqrt(_X**2 - 1)),
        (sympy.atanh, 1): lambda: sympy.log((1 + _X) / (1 - _X)) / 2,
        (sympy.tan, 1): lambda: sympy.Mul(sympy.sin(_X), 1 / sympy.cos(_X), evaluate=False),
        (sympy.erf, 1): lambda: 1 - sympy.erfc(_X),
        (sympy.log, 2): lambda: sympy.log(_X) / sympy.log(_Y),
        (sympy.gamma, 1): lambda: sympy.exp(lgamma(_X)),
        (sympy.factorial, 1): lambda: sympy.exp(lgamma(_X + 1)),
        (sympy.binomial, 2): lambda: sympy.exp(lgamma(_X + 1) - lgamma(_Y + 1) - lgamma(_X - _Y + 1)),
    }
    return args, table[function, arity]() if (function, arity) in table else None


def simplest_first(conditions: Iterable[sympy.Basic]) -> list[sympy.Basic]:
    return sorted(conditions, key=lambda condition: sum(1 for _ in sympy.preorder_traversal(condition)))


class _Empty(Exception):
    """The case at hand has no point."""


class Case:
    """One way through the branches. `region` holds every point that takes it."""

    def __init__(self, region: Region, choices: list[bool]) -> None:
        self.region, self.choices = region, choices
        #: What was chosen at each branch, in order.
        self.taken: list[Fact] = []
        #: The whole numbers that stand for floors, by argument.
        self.floors: dict[Term, str] = {}
        #: Variables that stand for expressions.
        self.definitions: Mapping[str, sympy.Expr] = {}
        #: Facts that hold, but that would only clutter the region.
        self.known: set[Fact] = set()

    def suppose(self, *facts: Fact) -> None:
        self.region = assume(self.region, *facts)
        if self.region.is_empty:
            raise _Empty

    def decide(self, fact: Fact) -> bool:
        """Say whether a fact holds in this case, which may make it one of two cases."""
        for answer, option in ((True, fact), (False, fact.negated())):
            if (
                option in self.taken
                or self.known & {option, Fact(option.term, True)}
                or evident(option.term, self.region, option.strict)
            ):
                return answer
        if len(self.taken) == len(self.choices):
            self.choices.append(True)
        answer = self.choices[len(self.taken)]
        self.taken.append(fact if answer else fact.negated())
        self.suppose(self.taken[-1])
        return answer

    def facts(self, relation: sympy.Basic, scope: Scope | None = None) -> list[Fact]:
        """Return facts that together say the same as an inequality or an equation."""
        difference = self.read(relation.lhs, scope) - self.read(relation.rhs, scope)
        if relation.rel_op == "==":
            return [Fact(difference), Fact(-difference)]
        return [Fact(difference if ">" in relation.rel_op else -difference, "=" not in relation.rel_op)]

    def truth(self, condition: sympy.Basic, scope: Scope | None = None) -> bool:
        if condition in (sympy.true, sympy.false):
            return bool(condition)
        if isinstance(condition, sympy.Ne):
            return not self.truth(sympy.Eq(*condition.args, evaluate=False), scope)
        if condition.is_Relational:
            return all(self.decide(fact) for fact in self.facts(condition, scope))
        if isinstance(condition, sympy.And | sympy.Or):
            combine = all if isinstance(condition, sympy.And) else any
            return combine(self.truth(part, scope) for part in simplest_first(condition.args))
        if isinstance(condition, sympy.Not):
            return not self.truth(condition.args[0], scope)
        raise Stuck(f"there are no rules for {type(condition).__name__}")

    def impose(self, condition: sympy.Basic) -> None:
        """Keep the points at which a condition holds."""
        if condition.is_Relational and condition.rel_op != "!=":
            self.suppose(*self.facts(condition))
        elif not self.truth(condition):
            raise _Empty

    def read(self, expr: sympy.Expr, scope: Scope | None = None) -> Term:
        """Return a term that equals `expr` wherever that is defined, in this case."""
        tick()
        if expr.is_Symbol:
            if scope:
                return scope[expr]
            return (
                self.read(self.definitions[expr.name])
                if expr.name in self.definitions
                else variable(expr.name)
            )
        if expr.is_Rational or expr.is_Float:
            number = sympy.Rational(expr)
            return term(fmpq(number.p, number.q))
        if expr in (sympy.pi, sympy.E):
            return algebra.PI if expr is sympy.pi else algebra.exp(ONE, self.region)
        if isinstance(expr, sympy.Piecewise):
            for branch, condition in expr.args:
                if self.truth(condition, scope):
                    return self.read(branch, scope)
            raise Stuck("no branch applies")
        if isinstance(expr, sympy.log) and len(expr.args) == 1 and expr.args[0].is_Pow:
            # The power itself may be too large to multiply out.
            base, exponent = (self.read(arg, scope) for arg in expr.args[0].args)
            if evident(base, self.region, True):
                return exponent * algebra.log(base, self.region)
        args = [self.read(arg, scope) for arg in expr.args]
        if expr.is_Add or expr.is_Mul:
            total = args[0]
            for arg in args[1:]:
                total = total + arg if expr.is_Add else total * arg
            return total
        return self._power(*args) if expr.is_Pow else self._function(expr, args)

    def _power(self, base: Term, exponent: Term) -> Term:
        r = exponent.rational
        if r is not None and (algebra.is_small(r) or (r.q == 1 and not base.atoms and abs(r) < 10_000)):
            return algebra.power(base, r, self.region)
        if self.decide(Fact(base, True)):
            return algebra.exp(exponent * algebra.log(base, self.region), self.region)
        if r is not None and r.q == 1 and self.decide(Fact(-base, True)):
            return algebra.exp(exponent * algebra.log(-base, self.region), self.region) * (
                -1 if r.p % 2 else 1
            )
        self._insist(Fact(base), "a negative number is raised to a power that is not fixed")
        return ZERO if self.decide(Fact(exponent, True)) else ONE

    def _insist(self, fact: Fact, otherwise: str) -> None:
        if not self.decide(fact):
            raise Stuck(otherwise)

    def _function(self, expr: sympy.Expr, args: list[Term]) -> Term:
        function = expr.func
        if function in (sympy.Max, sympy.Min):
            best, side = args[0], 1 if function is sympy.Max else -1
            for arg in args[1:]:
                best = best if self._at_least((best - arg) * side) else arg
            return best
        if function is sympy.Abs:
            return args[0] if self._at_least(args[0]) else -args[0]
        if function is sympy.sign:
            return term(self.decide(Fact(args[0], True)) - self.decide(Fact(-args[0], True)))
        if function in (sympy.floor, sympy.ceiling):
            return self._floor(args[0]) if function is sympy.floor else -self._floor(-args[0])
        if function is sympy.LambertW and args[1:] == [-ONE]:
            return -algebra.apply(k.H_INVERSE, -algebra.log(-args[0], self.region), self.region)
        if function is sympy.LambertW and args[1:] in ([], [ZERO]):
            if not self.decide(Fact(args[0])):
                return -algebra.apply(k.H_LOWER, -algebra.log(-args[0], self.region), self.region)
            return algebra.apply(k.LAMBERT, args[0], self.region)
        if function is sympy.zeta and len(args) == 1:
            self._insist(Fact(args[0] - 1, True), "there are no rules for zeta below 1")
            return algebra.apply(k.ZETA, args[0], self.region)
        if function.__name__ in _KERNELS and len(args) == 1:
            kernel = _KERNELS[function.__name__]
            if kernel in (k.LOG_GAMMA, k.DIGAMMA):
                self._insist(Fact(args[0], True), "there are no rules for the gamma function below zero")
            return algebra.apply(kernel, args[0], self.region)
        placeholders, simpler = _rewritten(function, len(args)) if args else ((), None)
        if simpler is None:
            raise Stuck(f"there are no rules for {function.__name__ if args else expr}")
        return self.read(simpler, dict(zip(placeholders, args, strict=True)))

    def _at_least(self, g: Term) -> bool:
        """Choose between g >= 0 and g <= 0, where g = 0 may go either way."""
        return not evident(-g, self.region) and self.decide(Fact(g))

    def _floor(self, g: Term) -> Term:
        if g.rational is not None:
            return term(g.rational.floor())
        whole = g.bottom.is_one() and all(
            a.kernel is None and a.name in self.region.integers for a in g.atoms
        )
        divisor = lcm(*(int(c.q) for c in g.top.coeffs())) if whole else 0
        if divisor == 1:
            return g
        if g not in self.floors:
            # No variable of a claim has a name like this.
            name = self.floors[g] = f"floor#{len(self.floors) + 1}"
            self.region = Region(self.region.box, self.region.facts, self.region.integers | {name})
            rest = g - variable(name)
            self.suppose(Fact(rest), Fact(1 - rest, True))
            # A small divisor leaves few remainders, and each is a case.
            any(self.decide(Fact(r - rest * divisor)) for r in range(divisor - 1 if divisor <= 3 else 0))
        return variable(self.floors[g])


def each_case(region: Region, work: Callable[[Case], T]) -> Iterator[tuple[Case, T]]:
    """Run `work` once for each way through the branches that it meets. The cases cover `region`."""
    choices: list[bool] = []
    for _ in range(MAX_CASES):
        case = Case(region, choices)
        try:
            result = work(case)
        except _Empty:
            pass
        else:
            yield case, result
        choices = case.choices[: len(case.taken)]
        while choices and not choices[-1]:
            choices.pop()
        if not choices:
            return
        choices[-1] = False
    raise Stuck(f"there are more than {MAX_CASES} cases")


def requirements(expr: sympy.Basic) -> list[sympy.Basic]:
    """Return conditions under which `expr` is real and finite, those of inner parts first."""
    found: dict[sympy.Basic, None] = {}
    seen: set[sympy.Basic] = set()

    def visit(node: sympy.Basic) -> None:
        tick()
        if node not in seen:
            seen.add(node)
            if isinstance(node, sympy.Piecewise):
                return found.update(dict.fromkeys(_of_branches(node)))
            for arg in node.args:
                visit(arg)
            found.update(dict.fromkeys(part for own in _own(node) for part in sympy.And.make_args(own)))

    visit(expr)
    return [condition for condition in found if condition is not sympy.true]


def _of_branches(node: sympy.Piecewise) -> Iterator[sympy.Basic]:
    earlier: list[sympy.Basic] = []
    for branch, condition in node.args:
        yield from (sympy.Or(*earlier, need) for need in requirements(condition))
        yield from (sympy.Or(*earlier, ~condition, need) for need in requirements(branch))
        earlier.append(condition)
    yield sympy.Or(*earlier)


def _is(left: Any, op: str, right: Any) -> sympy.Basic:
    return sympy.Rel(left, right, op, evaluate=False)


def _own(node: sympy.Basic) -> list[sympy.Basic]:
    function, args = node.func, node.args
    if node in (sympy.nan, sympy.zoo, sympy.I):
        return [sympy.false]
    if node.is_Pow:
        base, exponent = args
        if exponent.is_Integer:
            return [_is(base, "!=", 0)] if exponent < 0 else []
        if exponent.is_Rational:
            return [_is(base, ">" if exponent < 0 else ">=", 0)]
        whole = sympy.And(_is(base, "<", 0), _is(sympy.floor(exponent, evaluate=False), "==", exponent))
        return [sympy.Or(_is(base, ">", 0), sympy.And(_is(base, "==", 0), _is(exponent, ">=", 0)), whole)]
    if isinstance(node, Special):
        placeholders = [sympy.Dummy(real=True) for _ in args]
        domain = sympy.sympify(function.domain(*placeholders), strict=True)
        return [_filled(domain, dict(zip(placeholders, args, strict=True)))]
    if function is sympy.log:
        return [_is(arg, ">", 0) for arg in args] + [_is(base, "!=", 1) for base in args[1:]]
    if function is sympy.LambertW:
        return [_is(args[0], ">=", -sympy.exp(-1))] + [_is(args[0], "<", 0) for b in args[1:] if b != 0]
    if function is sympy.tan:
        return [_is(sympy.cos(args[0], evaluate=False), "!=", 0)]
    limits = {sympy.acosh: [(">=", 1)], sympy.atanh: [(">", -1), ("<", 1)], sympy.loggamma: [(">", 0)]}
    return [_is(args[0], op, end) for op, end in limits.get(function, [])]


def _filled(condition: sympy.Basic, values: Mapping[sympy.Basic, sympy.Basic]) -> sympy.Basic:
    if condition.is_Relational:
        return _is(condition.lhs.xreplace(values), condition.rel_op, condition.rhs.xreplace(values))
    return (
        condition.func(*(_filled(part, values) for part in condition.args)) if condition.args else condition
    )
