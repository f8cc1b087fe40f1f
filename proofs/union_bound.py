"""Best-arm identification as familywise error control: Facts 1 and 2.

The statements are those of R. de Heide, "Where Does the Union Bound Go? Best-Arm Identification and
Strong FWER Control" (arXiv:2608.19903), for one best arm. The proofs here, and the extension to ties,
are ours and are not peer-reviewed.

Fix the true means, and let B be the set of best arms, which is not empty. A run either never stops or
names one arm. It is *wrong* if it names an arm outside B.

Fact 1. Let H_i be "arm i is not best", and let a run reject H_i exactly when it names i. Then a run is
wrong exactly when it rejects a true null.

    The true nulls are the H_i with i outside B: K − 1 of them, if B is one arm. A run that never stops
    rejects nothing and is not wrong. A run that names i rejects H_i alone, and H_i is true exactly when
    i is outside B. The two events are equal run by run, so δ-correctness and strong familywise error
    control at level δ are the same property.

Fact 2. Let G_i be "no arm has a larger mean than i". Suppose that, whenever G_i is true, its test ever
rejects it with probability at most δ, under the sampling rule in use. An elimination procedure names
arm i only once every other G_j is rejected. Then it is δ-correct, with no correction across the K tests.

    Fix any b in B. A wrong run names some i other than b, so it has rejected G_b. As G_b is true, that
    has probability at most δ. If B is one arm, G_b is the only true null, so the familywise error is at
    most δ too. With ties it need not be: each of the |B| true nulls may fall with probability δ, but a
    wrong run has to reject them all.

Where K − 1 goes. A pairwise rule rejects G_b when any rival j wins its comparison with b, an event R_j.
So "G_b is rejected" is the union of K − 1 events, and giving each the level δ/(K − 1) makes a level-δ
test. If the R_j are independent with probability p each, the union has probability 1 − (1 − p)^(K−1),
which is (K − 1)p to first order. An adaptive rule can come close to that: once b has been sampled so
often that its mean is as good as known, the comparisons share no noise.

Checked below: the implications between events, as propositional tautologies for K = 2 to 6 (the
arguments above do not depend on K), and the first-order term. Nothing is cited. The tests check both
facts run by run in simulation.
"""

from itertools import combinations

import sympy
from sympy import And, Equivalent, Implies, Not, Or
from sympy.logic.inference import satisfiable

SIZES = range(2, 7)


def _follows(premises, conclusion):
    assert satisfiable(premises), "contradictory premises would prove anything"
    return not satisfiable(And(premises, Not(conclusion)))


def _at_most_one(events):
    return And(*(Not(a & b) for a, b in combinations(events, 2)))


def _run(K):
    """Return the events "i is best" and "i is named", what is known of them, and "the run is wrong"."""
    best, named = sympy.symbols(f"best:{K}"), sympy.symbols(f"named:{K}")
    wrong = Or(*named) & Not(Or(*(n & b for n, b in zip(named, best, strict=True))))
    return best, named, Or(*best) & _at_most_one(named), wrong


def _elimination(K):
    best, named, known, wrong = _run(K)
    rejected = sympy.symbols(f"rejected:{K}")
    rule = And(*(Implies(named[i], rejected[j]) for i in range(K) for j in range(K) if i != j))
    return best, rejected, known & rule, wrong


def check_fact_1_a_wrong_answer_is_a_false_rejection():
    for K in SIZES:
        best, named, known, wrong = _run(K)
        false_rejection = Or(*(n & ~b for n, b in zip(named, best, strict=True)))
        assert _follows(known, Equivalent(wrong, false_rejection))


def check_fact_2_a_wrong_answer_rejects_every_true_null():
    for K in SIZES:
        best, rejected, known, wrong = _elimination(K)
        assert _follows(known & wrong, And(*map(Implies, best, rejected)))


def check_with_ties_a_true_null_can_fall_in_a_right_run():
    best, rejected, known, wrong = _elimination(3)
    assert not _follows(known & best[0] & best[1] & rejected[0], wrong)


def check_independent_comparisons_make_the_union_bound_tight():
    p, K = sympy.symbols("p K", positive=True)
    assert sympy.simplify(sympy.diff(1 - (1 - p) ** (K - 1), p).subs(p, 0)) == K - 1
