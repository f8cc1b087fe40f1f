"""The verdict: the search for a proof and the hunt for a counterexample take turns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import sympy
from flint import fmpq

from thresholds.basics.errors import DomainError
from thresholds.basics.numbers import Number, real
from thresholds.engines.prover.claims import Domain, Part, with_requirements
from thresholds.engines.prover.clock import OutOfTime, Stuck, remaining, within
from thresholds.engines.prover.conditions import assume
from thresholds.engines.prover.guide import samples
from thresholds.engines.prover.hunt import Hunt, Witness
from thresholds.engines.prover.points import sides
from thresholds.engines.prover.ranges import failing_ranges
from thresholds.engines.prover.regions import Fact, Goal
from thresholds.engines.prover.search import Search
from thresholds.engines.prover.terms import ONE, variable
from thresholds.engines.prover.wording import argument, inequality, show
from thresholds.formulas.printing import text

DEFAULT_SECONDS = 20
MAX_SECONDS = 3600
MAX_VARIABLES = 12

#: Seconds for the search for a proof, after each ever wider hunt.
_TURNS = (0.2, 1.5, 4, 12, 40, MAX_SECONDS)

Verdict = Literal["proved", "refuted", "undefined", "undecided"]


@dataclass(frozen=True)
class Outcome:
    """What `prove` found.

    Attributes
    ----------
    verdict : str
        "proved", "refuted", "undefined" or "undecided".
    argument : tuple of str
        The proof, line by line and indented; or what fails at the witness; or what was proved in part.
    witness : dict or None
        Each variable's exact value, as text, at a point where the claim is false or not real.
    values : dict or None
        For a refutation: "left", "right" and their "difference" at the witness. The digits are certified.
    fails : dict or None
        For a refutation in one variable: its name, with the ranges found on which the claim fails.
    """

    verdict: Verdict
    argument: tuple[str, ...] = ()
    witness: dict[str, str] | None = None
    values: dict[str, str] | None = None
    fails: dict[str, list[tuple[str, str]]] | None = None


def seconds_allowed(time_limit: Number) -> float:
    seconds = real(time_limit, "time_limit")
    if not 0 < seconds <= MAX_SECONDS:
        raise DomainError(f"time_limit must lie in (0, {MAX_SECONDS}] seconds; got {seconds:g}. Try 20.")
    return seconds


def make_domain(
    statements: Iterable[sympy.Basic], conditions: Sequence[sympy.Basic], integers: Iterable[str]
) -> Domain:
    """Return the domain of all the variables, with what their symbols assume added to the conditions."""
    symbols = sorted({s for whole in (*statements, *conditions) for s in whole.free_symbols}, key=str)
    names = {symbol.name for symbol in symbols}
    if len(names) > MAX_VARIABLES:
        raise DomainError(f"A claim may have {MAX_VARIABLES} variables; got {len(names)}. Give some a value.")
    signs = {">": "positive", ">=": "nonnegative", "<": "negative", "<=": "nonpositive"}
    assumed = [
        sympy.Rel(symbol, 0, op, evaluate=False)
        for symbol in symbols
        for op, quality in signs.items()
        if symbol.assumptions0.get(quality)
    ]
    return Domain([*assumed, *conditions], {*integers, *(s.name for s in symbols if s.is_integer)}, names)


def prove(
    relation: sympy.Basic | Sequence[sympy.Basic],
    conditions: Sequence[sympy.Basic] = (),
    integers: Iterable[str] = (),
    requires: Sequence[sympy.Basic] = (),
    time_limit: Number = DEFAULT_SECONDS,
) -> Outcome:
    """Decide whether relations hold wherever `conditions` are real and true.

    Parameters
    ----------
    relation : sympy relational, or a sequence of them
        Build it with ``evaluate=False``. Symbols are told apart by name, and are real.
    conditions : sequence of sympy conditions
    integers : names of the variables that are whole numbers
    requires : sequence of sympy conditions
        What the claim needs to be real, beyond what its expression still shows.
    time_limit : seconds

    Examples
    --------
    >>> x = sympy.Symbol("x", real=True)
    >>> prove(sympy.log(x) <= x - 1, [x > 0]).verdict
    'proved'
    >>> prove(sympy.log(x) < x - 1, [x > 0]).witness
    {'x': '1'}
    """
    seconds = seconds_allowed(time_limit)
    claims = [relation] if isinstance(relation, sympy.Basic) else list(relation)
    trial = None
    with within(seconds), suppress(OutOfTime):
        trial = _Trial(make_domain([*claims, *requires], conditions, integers), claims, requires)
        with suppress(OutOfTime), within(0.9 * seconds):
            trial.run()
        with suppress(Stuck):
            trial.finish()
    return trial.outcome if trial else Outcome("undecided", ("Time ran out while the claim was read.",))


@dataclass(eq=False)
class _Task:
    """One statement to settle: a claim, or something that the claims need to be real."""

    statement: sympy.Basic
    is_claim: bool
    parts: list[Part] | None = None
    obstacle: str = ""
    exhausted: bool = False
    proved: bool = False
    witness: tuple[Hunt, Witness] | None = field(default=None, repr=False)


class _Trial:
    def __init__(self, domain: Domain, claims: list[sympy.Basic], requires: Sequence[sympy.Basic]) -> None:
        self._domain, self._search = domain, Search()
        self._needs = [c for c in with_requirements([*requires, *claims]) if c not in claims or c in requires]
        self._tasks = [_Task(need, False) for need in self._needs] + [_Task(claim, True) for claim in claims]
        self.outcome = Outcome("undecided", ("Time ran out before any part was proved.",))

    def run(self) -> None:
        with suppress(Stuck):
            if not self._domain.regions:
                raise _empty()
        for effort in range(len(_TURNS)):
            for task in self._tasks:
                if not task.proved and not task.witness:
                    self._attend(task, effort)
                # That a claim is not real somewhere is the first thing to say, so its needs get more turns.
                needs_met = effort >= 2 or all(t.proved for t in self._tasks if not t.is_claim)
                if task.witness and (not task.is_claim or needs_met):
                    return
            pending = [task for task in self._tasks if not task.proved]
            if not pending or (effort >= 3 and all(task.exhausted for task in pending)):
                return

    def _attend(self, task: _Task, effort: int) -> None:
        if task.parts is None and not task.obstacle:
            try:
                # The verdict waits for every task, so each may rely on the needs that come before it.
                earlier = self._tasks[: min(self._tasks.index(task), len(self._needs))]
                whole = [
                    p.goal for t in earlier for p in t.parts or () if not p.case.taken and not p.case.floors
                ]
                task.parts = self._domain.parts(task.statement, [Fact(g.term, g.strict) for g in whole])
            except Stuck as obstacle:
                task.obstacle, task.exhausted = str(obstacle), True
        if self._advance(task, 0):
            return
        hunt = Hunt(self._domain, task.statement, self._needs if task.is_claim else ())
        with suppress(Stuck):
            if witness := hunt.look(effort):
                task.witness = hunt, witness
                return
        if not any(other.witness for other in self._tasks) or not task.is_claim:
            self._advance(task, _TURNS[effort])

    def _advance(self, task: _Task, seconds: float) -> bool:
        """Work on the task's open goals for about so long, and say whether it is proved."""
        if task.parts is not None:
            pause, states = remaining() - seconds, []
            for part in task.parts:
                states.append(self._search.prove(part.goal, max(remaining() - pause, 0)))
            task.proved, task.exhausted = all(states), False in states
        return task.proved

    def finish(self) -> None:
        """Set `outcome`, and add to it for as long as there is time."""
        for task in self._tasks:
            if task.witness:
                return self._report(task, *task.witness)
        if all(task.proved for task in self._tasks):
            self.outcome = Outcome("proved", ("Time ran out before the proof was written down.",))
            self.outcome = Outcome("proved", tuple(self._proof()))
            regions = self._domain.regions
            unseen = not any(samples(region, self._domain.names).size for region in regions)
            if unseen and all(self._search.prove(Goal(-ONE, region), 0.5) for region in regions):
                raise _empty()
            return None
        lines: list[str] = []
        for line in self._progress():
            lines.append(line)
            self.outcome = Outcome("undecided", tuple(lines))
        return None

    def _report(self, task: _Task, hunt: Hunt, witness: Witness) -> None:
        statement = task.statement
        # The verdict is certain by now, and writing it down takes no search.
        with within(5, extend=True):
            point = {name: show(value) for name, value in witness.point.items()}
            if not task.is_claim:
                why = "It holds a number that is not real." if statement is sympy.false else ""
                self.outcome = Outcome("undefined", (why or f"It needs {_text(statement)}.",), point)
                return
            values = None
            if statement.is_Relational:
                values = dict(
                    zip(("left", "right", "difference"), sides(statement, witness.point), strict=True)
                )
        lines = (f"{_text(statement)} is false there.",)
        self.outcome = Outcome("refuted", lines, point, values)
        with within(3), suppress(Stuck):
            if found := failing_ranges(hunt, witness):
                self.outcome = Outcome("refuted", lines, point, values, {found[0]: found[1]})

    def _proof(self) -> Iterator[str]:
        claims = [task for task in self._tasks if task.is_claim]
        for task in claims:
            if len(claims) > 1:
                yield f"For {_text(task.statement)}:"
            for part in task.parts or ():
                yield from argument(self._search, part.goal, _case(part), int(len(claims) > 1), set())

    def _progress(self) -> Iterator[str]:
        """Say what stands in the way, and what was proved all the same."""
        doubts = [task for task in self._tasks if not task.proved and not task.is_claim]
        yield "No counterexample was found."
        for task in doubts[:3]:
            yield f"Not proved: that it is real throughout, which needs {_text(task.statement)}."
        if not doubts:
            yield "Proved: it is real throughout."
        for task in (task for task in self._tasks if task.is_claim):
            parts = task.parts or []
            left = [part for part in parts if not self._search.proof(part.goal)]
            for obstacle in dict.fromkeys(filter(None, (task.obstacle, *(part.obstacle for part in left)))):
                yield f"Out of reach: {obstacle}."
            if doubts:
                continue
            if task.proved:
                yield f"Proved: {_text(task.statement)}."
            elif task.statement.is_Relational and task.statement.rel_op != "==":
                yield from [f"Proved {_case(part)}." for part in parts if part not in left and _case(part)][
                    :6
                ]
                if len(left) == 1 and not left[0].obstacle:
                    yield from self._core(left[0])

    def _core(self, part: Part) -> Iterator[str]:
        """Prove the goal away from the ends of each range, where bisection works best."""
        for reach in (1000, 10):
            facts = []
            for name in sorted(part.goal.term.variables & self._domain.names):
                low, high, _, _ = part.goal.region.span(name)
                gap = fmpq(1, reach) if low is None or high is None else (high - low) / reach
                if gap:
                    gap = gap.floor() if name in self._domain.integers else gap
                    start = low + gap if low is not None else -reach * (1 + abs(high or 0))
                    end = high - gap if high is not None else reach * (1 + abs(low or 0))
                    facts += [Fact(variable(name) - start), Fact(end - variable(name))]
            with suppress(Stuck):
                goal = part.goal._replace(region=assume(part.goal.region, *facts))
                if facts and not goal.region.is_empty and self._search.prove(goal, min(remaining() / 2, 2)):
                    yield f"Proved where {', '.join(map(inequality, [*part.case.taken, *facts]))}."
                    return


def _empty() -> DomainError:
    return DomainError("No point meets all the conditions, so there is nothing to check. Correct the domain.")


def _case(part: Part) -> str:
    floors = [f"{name.replace('#', '')} = floor({show(g)})" for g, name in part.case.floors.items()]
    facts = [*floors, *map(inequality, part.case.taken)]
    return "where " + " and ".join(facts) if facts else ""


def _text(condition: sympy.Basic) -> str:
    if condition.is_Relational:
        return f"{text(condition.lhs)} {condition.rel_op.replace('==', '=')} {text(condition.rhs)}"
    if isinstance(condition, sympy.And | sympy.Or):
        return (
            "("
            + (" and " if isinstance(condition, sympy.And) else " or ").join(map(_text, condition.args))
            + ")"
        )
    return text(condition)
