"""Backward induction gives the largest error that any sampling rule can cause on two Bernoulli arms.

The argument is ours and is not peer-reviewed.

Fix the means and the horizon. The stopping rule reads only the state (N_a, S_a, N_b, S_b), and the next
reward's law depends only on the arm pulled. Give a stopped state the value 1 if it names the worse arm
and 0 otherwise, an unstopped state at the horizon 0, and any other state the larger of the two arms'
expected next values. Under any sampling rule, randomised or using the whole history, the value of the
current state is then a supermartingale, and under the rule that pulls the maximising arm a martingale.
So the value of the empty state bounds every rule's error, and one rule attains it.

Two facts make the computation quick.

1. With E(n, s) = n d(s/n, 1/2), the statistic is Z = E(N_a, S_a) + E(N_b, S_b) − E(N_a + N_b, S_a + S_b).
   So a table of O(T²) divergences serves all O(T⁴) states.
2. With m the pooled mean and θ the natural parameter, which increases, ∂Z/∂S_a = θ(m_a) − θ(m). This is
   positive while a leads and negative while b does, and likewise for S_b. The threshold depends only on
   the counts and on which arm leads. So at given counts and S_a, the states that go on are one range of
   S_b, and both of its ends rise with S_a.

Checked below, for the Bernoulli and the quadratic divergence: the identity and the derivative. The tests
compare the result with a plain recursion over every state.
"""

import sympy
from sympy import Rational, log

s_a, f_a, s_b, f_b = sympy.symbols("s_a f_a s_b f_b", positive=True)  # successes and failures
n_a, n_b = s_a + f_a, s_b + f_b
m_a, m_b, pooled = s_a / n_a, s_b / n_b, (s_a + s_b) / (n_a + n_b)


def _ln(x):
    return sympy.expand_log(log(sympy.factor(x)))


#: Each divergence, with its natural parameter.
FAMILIES = (
    (
        lambda x, y: x * (_ln(x) - _ln(y)) + (1 - x) * (_ln(1 - x) - _ln(1 - y)),
        lambda x: _ln(x) - _ln(1 - x),
    ),
    (lambda x, y: 2 * (x - y) ** 2, lambda x: 4 * x),
)


def _vanishes(expr):
    """Return whether `expr` is zero as a rational function of the counts and of the logarithms in it."""
    logs = {each: sympy.Dummy() for each in expr.atoms(log)}
    field = sympy.QQ.frac_field(s_a, f_a, s_b, f_b, *logs.values())
    return not field.from_sympy(expr.xreplace(logs))


def check_the_statistic_comes_from_the_table():
    half = Rational(1, 2)
    for d, _ in FAMILIES:
        statistic = n_a * d(m_a, pooled) + n_b * d(m_b, pooled)
        assert _vanishes(statistic - n_a * d(m_a, half) - n_b * d(m_b, half) + (n_a + n_b) * d(pooled, half))


def check_a_success_moves_the_statistic_towards_its_arm():
    for d, theta in FAMILIES:
        statistic = n_a * d(m_a, pooled) + n_b * d(m_b, pooled)
        # At a fixed count, one success more is one failure less.
        assert _vanishes(statistic.diff(s_a) - statistic.diff(f_a) - theta(m_a) + theta(pooled))
