"""The rates of LUCB, Successive Elimination, phased Action Elimination and Paulson's procedure.

These arguments are written here and are not peer-reviewed. They are the usual union bounds, given because the
library applies each rule to more arms than its source does, or with a tolerance ε, or with fewer looks.

Give each arm its own stack of rewards, and fix one best arm *. "Wrong" means more than ε below it.

Cited, not checked: for the mean m of n rewards, P(m is on a given side of μ and n d(m, μ) ≥ β) ≤ e^−β. This
is Chernoff's inequality for an exponential family with its own divergence, and Hoeffding's for sub-Gaussian
arms with d(x, y) = (x − y)²/(2σ²). Also cited: Ville's inequality. The rate `kl-lucb` is Theorem 1 of
Kaufmann and Kalyanakrishnan (2013); only its condition on the constant is checked.

LUCB (`lucb`, `kl-lucb-general`). In round t no arm has more than t samples. So the chance that the upper
bound of * is ever below its mean, or that a given other arm's lower bound is ever above its mean, is at most
Σ_t t e^−β(t) < δ/K. Outside these K events a wrong leader a has L_a ≤ μ_a < μ_* − ε ≤ U_* − ε, and the rule
does not stop.

Successive Elimination. After t rounds the difference of two means is sub-Gaussian with variance 2σ²/t, so it
exceeds its expectation by 4σ sqrt(β/t) with probability at most e^−4β ≤ e^−β. Over the K − 1 rivals of * and
all rounds this sums to less than δ. Outside those events * is never dropped, and no wrong arm leads it by the
margin less ε.

Action Elimination. Phase t draws n ≥ 4σ² 4^t β fresh samples of each arm, so a rival's lead over * exceeds
its expectation by 2^−t with probability at most e^−β. These sum to δ. Outside those events * is never
dropped, and the leader of a phase with 2^−t ≤ ε is not wrong.

Paulson. Let a rival be at least Δ below *, and let D_t be its sum less that of * after t rounds. With
θ = (Δ − λ)/σ², exp(θ (D_t + λ t)) is a supermartingale that starts at 1, so it ever reaches e^β with
probability at most δ/(K − 1). Its logarithm is the statistic that must pass β for that rival to drop *.

With unequal σ, read σ² as the mean of the pair's two variances, or as the largest of all for Action
Elimination. Every bound covers all rounds, so it covers any subset of looks.

Checked: the exponents, the sums over rounds, and the supermartingale's rate.
"""

import sympy
from sympy import Rational, exp, oo, sqrt, summation

from thresholds.formulas.catalogue import radii
from thresholds.formulas.symbols import K, delta, t

beta, sigma, zone = sympy.symbols("beta sigma Delta", positive=True)
r = sympy.Symbol("r", positive=True, integer=True)


def spent(record, tests):
    """Return the sum over rounds of `tests` times e^−β."""
    return sympy.simplify(summation(sympy.simplify((tests * exp(-record.expr)).subs(t, r)), (r, 1, oo)))


def tail_exponent(deviation, samples):
    """Return x: a difference of two means exceeds its expectation by `deviation` with chance ≤ e^−x."""
    return sympy.simplify(deviation**2 / (2 * 2 * sigma**2 / samples))


def check_lucb_spends_less_than_delta():
    for record in (radii.LUCB, radii.KL_LUCB_GENERAL):
        share = spent(record, K * t) / delta
        assert share == 4 * sympy.zeta(3) / 5
        assert share < 1


def check_kl_lucb_meets_the_condition_of_its_theorem():
    alpha, e = Rational("1.1"), sympy.E
    level = sympy.log(Rational("405.5") * K * t**alpha / delta)
    assert radii.KL_LUCB.expr == level + sympy.log(level)
    assert Rational("405.5") > 2 * e + 1 + e / (alpha - 1) + (e + 1) / (alpha - 1) ** 2


def check_successive_elimination_spends_less_than_delta():
    assert tail_exponent(4 * sigma * sqrt(beta / t), t) == 4 * beta
    assert spent(radii.SUCCESSIVE_ELIMINATION, K) / delta < 1


def check_action_elimination_spends_delta():
    assert tail_exponent(2**-r, 4 * sigma**2 * 4**r * beta) == beta
    assert spent(radii.ACTION_ELIMINATION, K - 1) == delta


def check_paulsons_statistic_is_the_logarithm_of_a_supermartingale():
    drift = zone / 4
    theta = (zone - drift) / sigma**2
    # One round adds a variable of mean at most λ − Δ that is sub-Gaussian with variance 2σ².
    assert sympy.simplify(theta * (drift - zone) + theta**2 * sigma**2) == 0
    assert sympy.simplify((K - 1) * exp(-radii.PAULSON.expr.doit())) == delta
