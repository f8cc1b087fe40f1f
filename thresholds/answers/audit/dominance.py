"""Proofs that a threshold lies above one that is proved.

Each proven threshold bounds the chance that a worse arm ever passes it against the best arm. Whatever
passes a higher threshold passes that one, so the bound carries over at each K and δ. Floats only choose
which comparisons to attempt; the prover alone decides them.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

import numpy as np
import sympy

from thresholds.answers.audit.subject import VARIED, Scope, Subject
from thresholds.engines.prover import prove
from thresholds.engines.prover.cases import requirements
from thresholds.formulas.algebra import rational, substitute
from thresholds.formulas.domain import Range
from thresholds.formulas.evaluation.floats import compile_floats
from thresholds.formulas.symbols import K, N_a, N_b, delta, t
from thresholds.formulas.threshold import Threshold
from thresholds.special.function import Special

_COUNTS = (1, 2, 5, 30, 1e3, 1e6, 1e12, 1e30, 1e90)
_ARMS = (2, 3, 10, 1000, 10**9)
_DELTAS = ("0.999", "0.5", "0.05", "1e-6", "1e-30", "1e-300")


@dataclass(frozen=True)
class Proof:
    """That the threshold is at least `above` all through `range`."""

    above: str
    source: str
    range: str
    argument: tuple[str, ...]


def find_proof(subject: Subject, seconds: float) -> Proof | None:
    """Return a proof on the subject's whole scope, if one is found in time."""
    threshold = subject.threshold
    if subject.is_catalogued:
        return Proof(threshold.id, str(threshold.source), str(subject.scope), ())
    deadline = time.monotonic() + seconds
    hopeful = _hopeful(subject)
    for place, record in enumerate(hopeful):
        left = deadline - time.monotonic()
        if left <= 0:
            break
        if argument := _argument(threshold, record, subject.scope, left / min(len(hopeful) - place, 2)):
            return Proof(record.id, str(record.source), str(subject.scope), argument)
    return None


def find_partial_proof(subject: Subject, seconds: float) -> Proof | None:
    """Return a proof on the first of some narrower scopes that has one."""
    deadline = time.monotonic() + seconds
    for scope in dict.fromkeys(_narrower(subject.scope)):
        left = deadline - time.monotonic()
        if (
            left > 0
            and scope != subject.scope
            and (proof := find_proof(replace(subject, scope=scope), left / 2))
        ):
            return proof
    return None


def _narrower(scope: Scope) -> Iterator[Scope]:
    (cap,), (usual,), (arms,) = scope.deltas(["0.1"]), scope.deltas(["0.05"]), scope.arm_counts([10])
    modest = replace(scope, delta=replace(scope.delta, high=cap, open_high=False))
    few = replace(modest, K=replace(scope.K, high=scope.arm_counts([1000])[0]))
    single = replace(scope, K=Range(arms, arms), delta=Range(usual, usual))
    for narrow, most in product((scope, modest, few, single), (None, 10**15, 10**6)):
        shorter = most is not None and (scope.K.low or 2) <= most < (scope.max_t or float("inf"))
        yield replace(narrow, max_t=most) if shorter else narrow


def _hopeful(subject: Subject) -> list[Threshold]:
    """Return the proven thresholds that lie below the subject's at every point of a coarse grid."""
    scope = subject.scope
    most = float(min(scope.max_t or 10**300, 10**300))
    deltas = [max(float(value), 1e-300) for value in scope.deltas(_DELTAS)]
    rows = []
    for arms in (float(min(count, 10**300)) for count in scope.arm_counts(_ARMS)):
        room = most - (arms - 2)
        counts = sorted({*_COUNTS, *([room / 2, room - 1] if scope.max_t else [])})
        pairs = [(a, b) for a, b in product(counts, counts) if a + b <= room]
        rows += [(a + b + (arms - 2), level, arms, a, b) for (a, b), level in product(pairs, deltas)]
    points = np.array(rows).reshape(-1, len(VARIED)).T
    values = compile_floats(subject.threshold.expr, VARIED)(*points)

    def lies_below(record: Threshold) -> bool:
        return not np.any(values < compile_floats(record.expr, VARIED)(*points) * (1 - 1e-9))

    return [record for record in subject.proven() if lies_below(record)]


def _argument(threshold: Threshold, record: Threshold, scope: Scope, seconds: float) -> tuple[str, ...]:
    """Return the lines of a proof that `threshold` is real and at least `record`, or none."""
    ranges = {K: scope.K, delta: scope.delta}
    fixed = {s.name: rational(Fraction(r.low or 0)) for s, r in ranges.items() if r.low == r.high}
    ours, theirs = substitute(threshold.expr, fixed), substitute(record.expr, fixed)
    if ours.has(sympy.zoo, sympy.nan, sympy.I):
        return ()
    # Fixing K or δ can cancel a term that is not real, so its requirements are taken first.
    needs = (*threshold.conditions, *(requirements(threshold.expr) if fixed else ()), *record.conditions)
    requires = [substitute(condition, fixed) for condition in needs]
    with_counts = threshold.uses_counts or record.uses_counts
    plain = [substitute(condition, fixed) for condition in _conditions(scope, with_counts)]
    # No test is made before every arm has a sample.
    sampled = [t >= K, *([N_a + N_b + K - 2 <= t] if with_counts else [])]
    sampled = [substitute(condition, fixed) for condition in sampled]
    # Terms that cancel here are the proven threshold's own, so they are real.
    attempts = [*_term_by_term(ours, theirs), ((), [sympy.Ge(ours - theirs, 0, evaluate=False)])]
    for preamble, claims in attempts:
        # Most proofs are shorter without that fact, and without whole numbers.
        for extra, integers in (([], ()), (sampled, ("K", "t", "N_a", "N_b"))):
            conditions = [condition for condition in (*plain, *extra) if condition is not sympy.true]
            outcome = prove(claims, conditions, integers, requires, seconds / len(attempts) / 2)
            if outcome.verdict == "proved":
                return (*preamble, *outcome.argument) or ("The two are the same expression.",)
    return ()


def _conditions(scope: Scope, with_counts: bool) -> Iterator[sympy.Basic]:
    for symbol, allowed in ((K, scope.K), (delta, scope.delta)):
        low = rational(Fraction(allowed.low or 0))
        yield symbol > low if allowed.open_low else symbol >= low
        if allowed.high is not None:
            high = rational(Fraction(allowed.high))
            yield symbol < high if allowed.open_high else symbol <= high
    yield t >= rational(Fraction(scope.K.low or 2))
    if scope.max_t is not None:
        yield t <= scope.max_t
    if with_counts:
        yield from (N_a >= 1, N_b >= 1, N_a + N_b <= t)


def _term_by_term(
    ours: sympy.Expr, theirs: sympy.Expr
) -> Iterator[tuple[tuple[str, ...], list[sympy.Basic]]]:
    """Yield claims that imply ours ≥ theirs, if both add a multiple of the same increasing function."""
    for mine, other in product(sympy.Add.make_args(ours), sympy.Add.make_args(theirs)):
        (a, f), (b, g) = mine.as_coeff_Mul(), other.as_coeff_Mul()
        alike = isinstance(g, Special) and g.increasing and f.func is g.func and len(g.args) == 1
        if alike and f != g and a >= b > 0 and g.is_extended_positive:
            pairs = (f.args[0], g.args[0]), (ours - mine, theirs - other)
            inside = [part for call in (f, g) for part in sympy.And.make_args(call.domain(*call.args))]
            claims = [sympy.Ge(*pair, evaluate=False) for pair in pairs]
            why = f"{g.func.__name__} is positive and increasing, so compare its arguments, then the rest."
            yield (why,), [*claims, *(part for part in inside if part is not sympy.true)]
