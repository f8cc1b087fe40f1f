"""The Hoeffding thresholds are δ-correct. Not peer-reviewed.

Claim
-----
Let arm i be σ_i-sub-Gaussian, ε ≥ 0, and for an arm b in the lead over an arm a let

    Z = (m_b − m_a + ε)₊² / (2 (σ_a²/N_a + σ_b²/N_b)).

Name b once Z exceeds the threshold against every other arm. The chance of naming an arm more than ε below
the best is at most δ

  (A) with `hoeffding-fixed`, ln((K − 1)/δ), for one look at counts that were fixed in advance;
  (B) with `hoeffding`, ln((K − 1) t³/δ), at any time and under any sampling rule.

Proof
-----
Fix one best arm a. An error needs one of at most K − 1 arms b with μ_b < μ_a − ε to beat a.

1. Give each arm a stack of independent rewards, drawn before the experiment; a pull takes the next one. This
   has the law of the experiment, whatever the sampling rule. (Cited: the reward-stack model, Lattimore and
   Szepesvári, Bandit Algorithms.)
2. Fix counts n_a and n_b, and put v = σ_a²/n_a + σ_b²/n_b. The centred difference D = (m_b − μ_b) −
   (m_a − μ_a) is a sum of independent terms, so E exp(λD) ≤ exp(λ²v/2). As m_b − m_a + ε ≤ D, the event
   Z > c > 0 implies D > sqrt(2cv). Markov's inequality bounds its chance by exp(λ²v/2 − λ sqrt(2cv)), which
   at λ = sqrt(2c/v) is exp(−c). [check_chernoff_exponent]
3. With c = ln((K − 1)/δ), a union over the rivals gives (A). [check_one_look]
4. For (B): if b beats a at time t, their counts sum to some s with 2 ≤ s ≤ t, and the threshold increases
   with t. So step 2's event occurs with c = ln((K − 1) s³/δ), for one of the s − 1 pairs of counts with that
   sum. The union over rivals, sums and pairs has chance at most δ Σ (s − 1)/s³ = δ (ζ(2) − ζ(3)) < 0.443 δ.
   [check_union_over_counts]
"""

import sympy
from flint import arb
from sympy import exp, oo, sqrt

import thresholds as th
from thresholds.formulas.symbols import K, delta, t


def check_chernoff_exponent():
    c, v = sympy.symbols("c v", positive=True)
    tilt = sqrt(2 * c / v)
    assert sympy.simplify(tilt**2 * v / 2 - tilt * sqrt(2 * c * v) + c) == 0


def check_one_look():
    assert sympy.simplify((K - 1) * exp(-th.get("hoeffding-fixed").expr)) == delta


def check_union_over_counts():
    beta = th.get("hoeffding").expr
    assert sympy.simplify(beta.diff(t)).is_positive
    s = sympy.Symbol("s", integer=True, positive=True)
    spent = sympy.simplify((K - 1) * (s - 1) * exp(-beta.subs(t, s)) / delta)
    total = sum(sympy.summation(term, (s, 2, oo)) for term in sympy.expand(spent).args)
    assert sympy.simplify(total - sympy.zeta(2) + sympy.zeta(3)) == 0
    assert arb(2).zeta() - arb(3).zeta() < arb("0.443")
