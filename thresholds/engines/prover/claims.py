"""A domain, and the goals that together prove a statement on it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

import sympy

from thresholds.engines.prover.cases import Case, each_case, requirements, simplest_first
from thresholds.engines.prover.clock import Stuck
from thresholds.engines.prover.guide import changes_sign, guess, samples
from thresholds.engines.prover.regions import Fact, Goal, Region
from thresholds.engines.prover.terms import ONE


def with_requirements(conditions: Iterable[sympy.Basic]) -> list[sympy.Basic]:
    """Return the conditions, each after those that make it defined."""
    return list(dict.fromkeys(part for whole in conditions for part in (*requirements(whole), whole)))


class Part(NamedTuple):
    """One goal of a statement, with the case that it covers."""

    goal: Goal
    case: Case
    #: Why the statement could not be read in this case, whose goal is then that it has no point.
    obstacle: str = ""


class Domain:
    """The values of `names` at which every condition is defined and true, and `integers` are whole."""

    def __init__(
        self, conditions: Sequence[sympy.Basic], integers: Iterable[str], names: Iterable[str]
    ) -> None:
        self.conditions = with_requirements(conditions)
        self.names = frozenset(names)
        self.integers = frozenset(integers) & self.names

    @cached_property
    def regions(self) -> list[Region]:
        """Regions that together hold the domain."""
        conditions = simplest_first(self.conditions)
        return [
            case.region for case, _ in each_case(Region({}, (), self.integers), partial(_enter, conditions))
        ]

    @cached_property
    def _definitions(self) -> tuple[dict[str, sympy.Expr], list[sympy.Basic]]:
        """The equations that define variables, none in a circle; and the other conditions."""
        given: dict[str, sympy.Expr] = {}
        others = []
        for condition in reversed(self.conditions):
            if isinstance(condition, sympy.Eq) and condition.lhs.is_Symbol:
                name, inside = condition.lhs.name, _names(condition.rhs)
                # Each may use only those that are added after it.
                if name not in {*given, *inside} and not inside & set(given) and name not in self.integers:
                    given[name] = condition.rhs
                    continue
            others.append(condition)
        long = {name for name, value in given.items() if value.free_symbols}
        return given, sorted(simplest_first(reversed(others)), key=lambda c: bool(_names(c) & long))

    def parts(self, statement: sympy.Basic, known: Iterable[Fact] = ()) -> list[Part]:
        """Return goals that prove `statement` at each point of the domain where it is defined.

        They may rely on `known`, facts that are shown elsewhere to hold on the whole domain.
        """

        def work(case: Case) -> list[Part]:
            case.definitions, conditions = self._definitions
            _enter(conditions, case)
            case.known = set(known)
            try:
                facts = _sufficient(case, statement)
            except Stuck as obstacle:
                return [Part(Goal(-ONE, case.region), case, str(obstacle))]
            return [Part(Goal(fact.term, case.region, fact.strict), case) for fact in facts]

        return [part for _, parts in each_case(Region({}, (), self.integers), work) for part in parts]


def _names(expr: sympy.Basic) -> set[str]:
    return {symbol.name for symbol in expr.free_symbols}


def _enter(conditions: Sequence[sympy.Basic], case: Case) -> None:
    for condition in conditions:
        # Leaving a condition out only makes the region larger. The parts of an Or need not all be defined.
        with suppress(Stuck):
            if not isinstance(condition, sympy.Or):
                case.impose(condition)


def _sufficient(case: Case, statement: sympy.Basic) -> list[Fact]:
    """Return facts that imply the statement in this case."""
    if isinstance(statement, sympy.And):
        return [fact for part in statement.args for fact in _sufficient(case, part)]
    if isinstance(statement, sympy.Or):
        first, *others = simplest_first(statement.args)
        facts = _sufficient(case, first)
        if not any(_doubtful(fact, case.region) for fact in facts):
            return facts
        return [] if any(case.truth(part) for part in (first, *others)) else [Fact(-ONE)]
    if isinstance(statement, sympy.Ne):
        difference = case.read(statement.lhs) - case.read(statement.rhs)
        if not changes_sign(difference, case.region):
            return [Fact(difference * guess(difference, case.region), True)]
    elif statement.is_Relational:
        return case.facts(statement)
    return [] if case.truth(statement) else [Fact(-ONE)]


def _doubtful(fact: Fact, region: Region) -> bool:
    return bool((samples(region, fact.term.variables).of(fact.term).signs <= 0).any())
