"""`mixture-gaussian` is δ-correct, and gives a direct test of "arm i is best". Not peer-reviewed.

The setting, Lemmas 1 to 3 and the word *certified* are those of common_step.py. Steps marked with a name in
brackets are checked below; the others use only Jensen's inequality and Tonelli's theorem.

The threshold
-------------
Arm i is σ_i-sub-Gaussian: E exp(λ(X − μ_i)) ≤ exp(λ²σ_i²/2) for all real λ. Fix any σ > 0 beforehand, and let
N_i be arm i's count times σ²/σ_i². With a common σ these are the counts themselves; in general they are any
positive reals. For an arm a that claims the lead over an arm b, put

    n = N_a + N_b,    H = N_a N_b/n,    w₀ = N_a/n,    z = sqrt(H) (m_a − m_b + ε)/σ.

So z is the usual z-score, with its sign, and Z^ε_ab = max(z, 0)²/2. A *prior* is a finite list of components
(p_j, w_j, τ_j, y_j, A_j), fixed before the data, with p_j, τ_j, A_j > 0 and Σ p_j ≤ 1. For ℓ > 0 and
s = 2ℓ + 1, define

    x_j = ln(H/(2ℓ)) + 1/s + y_j
    Q_j = (4/(A_j sqrt(πs))) exp(−(w₀ − w_j)²/(2τ_j²)) / ( sqrt(1 + τ_j² s n/H) (1 + (x_j² + 12/s)²/A_j⁴) )
    c   = (L + ℓ − ln Σ p_j Q_j)² / (4ℓ).

The number ℓ enters only the bound, not the prior, so it may be any positive function of L and the counts. The
record is this c, with or without n0. [check_record_is_this_threshold, check_priors_are_admissible]

Theorem 1
---------
There is a mixture M, as in Lemma 1, such that whenever μ_a ≤ μ_b − ε, for all counts, rewards and ℓ > 0,

    ln M ≥ L + k (z − sqrt(2c)),        k = sqrt(2ℓ).                                              (∗)

So c is certified, and the theorem of common_step.py applies: any sampling rule, any time, ties, ε and drops.

Proof.

1. *The sums.* Let S_a = N_a (m_a − μ_a)/σ and S_b = N_b (μ_b − m_b)/σ. A reward of arm i adds σ²/σ_i² to N_i,
   and adds to S_i a sub-Gaussian term with that same variance proxy. So exp(λS_i − λ²N_i/2) is a product of
   factors with mean at most 1, for every real λ. Since μ_a − μ_b + ε ≤ 0,

       D := S_a/N_a + S_b/N_b ≥ z/sqrt(H).                     [check_scaled_counts, check_sums_cover_z]

2. *The mixture.* For Δ > 0 and any real w, tilt arm a by Δ(1 − w) and arm b by Δw. The exponent is

       X(Δ, w) = ΔHD − Δ²H/2 + Δ (w − w₀)(S_b − S_a) − Δ² n (w − w₀)²/2.               [check_exponent]

   Under component j, w is normal with mean w_j and standard deviation τ_j, and y = ln Δ² is independent, with
   the quartic density of centre y_j and half-width A_j. Let M_j be the mean of e^X, and M = Σ p_j M_j.

3. *The integral over w is exact.* Put u = w − w₀. The normal density of w is that of a centred normal at u,
   times exp(−(w₀ − w_j)²/(2τ_j²)), times the exponential of a multiple of u. For every real β, the mean of
   exp(βu − Δ²nu²/2) under the centred normal is at least its value at β = 0, which is (1 + τ_j²Δ²n)^(−1/2).
   So, however the deviation is shared between the two arms, the mean of e^X over w is at least e^Y, with

       Y(Δ) = ΔHD − Δ²H/2 − ½ ln(1 + τ_j²Δ²n) − (w₀ − w_j)²/(2τ_j²).            [check_integral_over_share]

4. *The integral over Δ.* Apply Lemma 2 with y normal under q, of mean ln(2ℓ/H) − 1/s and variance 4/s. Then
   E Δ = k/sqrt(H), and E Δ² = (2ℓ/H) e^(1/s) ≤ s/H because e^(−1/s) ≥ 1 − 1/s = 2ℓ/s. By step 1 and the
   concavity of the logarithm,

       E_q Y ≥ kz − s/2 − ½ ln(1 + τ_j² s n/H) − (w₀ − w_j)²/(2τ_j²).                  [check_moments_of_gap]

   The mean of q is at distance |x_j| from y_j. Adding Lemma 3's bound gives ln M_j ≥ kz − ℓ + ln Q_j.
   [check_one_component]

5. *The sum.* Hence ln M ≥ kz − ℓ + ln Σ p_j Q_j = L + k (z − z₀), where z₀ = (L + ℓ − ln Σ p_j Q_j)/k. As
   c = z₀²/2, we have z₀ ≤ sqrt(2c), which gives (∗). If Z^ε_ab > c then z > sqrt(2c), so M > e^L. ∎
   [check_root]

check_bound_against_quadrature integrates M numerically and finds (∗) true, and nearly tight.

Theorem 2 (the direct test)
---------------------------
Let z_ji, c_ji and k_ji be as above with a = j, b = i and ε = 0. Reject "arm i is best" as soon as

    T_i = Σ_j exp( k_ji (z_ji − sqrt(2 c_ji)) ) ≥ 1,

where j runs over any set of other arms that have a reward. If μ_i ≥ μ_j for all j, the chance of ever
rejecting is at most δ, under any sampling rule. The test rejects whenever some Z^0_ji > c_ji.

Proof. The average of the K − 1 mixtures of the pairs (j, i) is a nonnegative supermartingale that starts at
1 or below. By (∗) it is at least e^L T_i/(K − 1) = T_i/δ. Ville's inequality ends the proof. If
Z^0_ji > c_ji, that term alone exceeds 1. ∎ [check_average]

As an elimination rule: discard i when T_i ≥ 1, summing over the survivors; stop when one arm is left, or when
one has Z^ε > c against every other survivor. Fix a best arm ∗. Discarding ∗ lifts its average to 1/δ. So does
naming, while ∗ survives, an arm a more than ε below it, by (∗) for the pair (a, ∗): the mixture does not
depend on ε. One δ therefore covers both. The survivor with the largest empirical mean is never discarded: its
z_ji are at most 0, and with the record's priors Σ p_j Q_j < 1, so each term is below e^−L < 1/(K − 1).
[check_priors_are_admissible]

The factor K − 1 has not gone: it is the weight in the average. The z_ji must keep their signs, since clipping
one at 0 would raise T_i above what (∗) allows.
"""

import numpy as np
import pytest
import sympy
from flint import arb
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from sympy import exp, log, oo, pi, sqrt

import thresholds as th
from proofs.common_step import normal_mean, quartic_bound, same_logarithm
from thresholds.formulas.catalogue.mixture_gaussian import (
    PRIOR,
    Component,
    pilot,
    planned_prior,
    prior_mass,
    threshold,
)
from thresholds.formulas.symbols import K, L, N_a, N_b, delta, n0

level, guess, gap, tau, spread = sympy.symbols("level guess Delta tau A", positive=True)
S_a, S_b, w, w_j, y_j, z = sympy.symbols("S_a S_b w w_j y_j z", real=True)
n = N_a + N_b
H, w_0, s, k = N_a * N_b / n, N_a / n, 2 * guess + 1, sqrt(2 * guess)
x_j = log(H / (2 * guess)) + 1 / s + y_j


def mass(x):
    """Return Q_j, as the docstring writes it, at x_j = x."""
    share = exp(-((w_0 - w_j) ** 2) / (2 * tau**2)) / sqrt(1 + tau**2 * s * n / H)
    return 4 / (spread * sqrt(pi * s)) * share / (1 + (x**2 + 12 / s) ** 2 / spread**4)


def check_record_is_this_threshold():
    weight, other = sympy.symbols("p p_2", positive=True)
    part = Component(weight, w_j, tau, y_j, spread)
    ratio = prior_mass(N_a, N_b, guess, [part]) / (weight * mass(x_j))
    # Write the arguments of logarithms, exponentials and roots alike, so that they cancel.
    ratio = ratio.replace(log, lambda a: log(sympy.factor(a))).replace(exp, lambda a: exp(sympy.factor(a)))
    ratio = ratio.replace(
        lambda e: e.is_Pow and not e.exp.is_Integer, lambda e: sympy.factor(e.base) ** e.exp
    )
    assert sympy.factor_terms(ratio.xreplace({(x_j**2 + 12 / s) ** 2: z**2}).together()) == 1

    parts = [part, part._replace(weight=other, share=w)]
    both, first, second = (prior_mass(N_a, N_b, guess, chosen) for chosen in (parts, parts[:1], parts[1:]))
    assert sympy.expand_mul(both, deep=False) == first + second
    assert threshold(N_a, N_b, level, guess, parts) == (level + guess - log(both)) ** 2 / (4 * guess)

    record = th.get("mixture-gaussian")
    assert record.expr.args == (N_a, N_b, L)
    assert record.planned_expr.args == (N_a, N_b, n0, L)
    assert record.expr.definition(N_a, N_b, level) == threshold(
        N_a, N_b, level, pilot(N_a, N_b, level), PRIOR
    )
    assert record.planned_expr.definition(N_a, N_b, n0, level) == threshold(
        N_a, N_b, level, pilot(N_a, N_b, level, n0), planned_prior(level, n0)
    )


@pytest.mark.parametrize("prior", [PRIOR, planned_prior(level, n0)], ids=["untuned", "planned"])
def check_priors_are_admissible(prior):
    assert sum(part.weight for part in prior) == 1
    for part in prior:
        assert part.weight > 0 and part.share_width > 0 and part.spread >= sympy.Rational(5, 4)
        assert part.centre.is_real and sympy.Tuple(*part).free_symbols <= {level, n0}
    # So ℓ > ln 8, and Q_j ≤ 4/(A_j sqrt(πs)) < 1.
    assert (exp(pilot(N_a, N_b, level, n0) - level) - 8).is_positive
    assert 4 / (arb(5) / 4 * (arb.pi() * (2 * arb(8).log() + 1)).sqrt()) < 1


def check_scaled_counts():
    sigma, sigma_a, sigma_b, count_a, count_b = sympy.symbols("sigma sigma_a sigma_b n_a n_b", positive=True)
    # One reward X adds (σ/σ_a²)(X − μ_a) to S_a.
    assert (sigma / sigma_a**2) ** 2 * sigma_a**2 == sigma**2 / sigma_a**2
    scaled = H.subs({N_a: count_a * sigma**2 / sigma_a**2, N_b: count_b * sigma**2 / sigma_b**2})
    assert sympy.simplify(sigma**2 / scaled - sigma_a**2 / count_a - sigma_b**2 / count_b) == 0


def check_sums_cover_z():
    m_a, m_b, mu_b, epsilon = sympy.symbols("m_a m_b mu_b epsilon", real=True)
    sigma, slack = sympy.Symbol("sigma", positive=True), sympy.Symbol("slack", nonnegative=True)
    mu_a = mu_b - epsilon - slack
    excess = (m_a - mu_a) / sigma + (mu_b - m_b) / sigma - (m_a - m_b + epsilon) / sigma
    assert sympy.simplify(excess).is_nonnegative


def check_exponent():
    tilts = (gap * (1 - w), S_a, N_a), (gap * w, S_b, N_b)
    exponent = sum(tilt * total - tilt**2 * count / 2 for tilt, total, count in tilts)
    D, u = S_a / N_a + S_b / N_b, w - w_0
    claimed = gap * H * D - gap**2 * H / 2 + gap * u * (S_b - S_a) - gap**2 * n * u**2 / 2
    assert sympy.cancel(exponent - claimed) == 0


def check_integral_over_share():
    u, beta, offset = sympy.symbols("u beta offset", real=True)
    shift = -((u + offset) ** 2 - u**2 - offset**2) / (2 * tau**2)
    assert sympy.expand(shift) == -u * offset / tau**2

    curvature, precision = sympy.symbols("curvature precision", positive=True)
    square = -precision * (u - beta / precision) ** 2 / 2 + beta**2 / (2 * precision)
    assert sympy.expand(beta * u - precision * u**2 / 2 - square) == 0
    assert (beta**2 / (2 * precision)).is_nonnegative
    at_zero = sympy.integrate(exp(-precision * u**2 / 2), (u, -oo, oo)) / sqrt(2 * pi * tau**2)
    assert sympy.simplify(at_zero.subs(precision, curvature + tau**-2) ** -2) == 1 + tau**2 * curvature


def check_moments_of_gap():
    v = sympy.Symbol("v", positive=True)
    assert normal_mean(exp, v) == exp(v / 2)
    mean, variance = log(2 * guess / H) - 1 / s, 4 / s
    assert same_logarithm(mean / 2 + variance / 8, log(k / sqrt(H)))
    assert same_logarithm(mean + variance / 2, log(2 * guess / H) + 1 / s)
    assert sympy.cancel(1 - 1 / s - 2 * guess / s) == 0
    assert sympy.expand_log(y_j - mean - x_j) == 0


def check_one_component():
    x = sympy.Symbol("x", real=True)
    gain = k * z - s / 2 - log(1 + tau**2 * s * n / H) / 2 - (w_0 - w_j) ** 2 / (2 * tau**2)
    assert same_logarithm(gain + quartic_bound(x, 4 / s, spread), k * z - guess + log(mass(x)))


def check_root():
    log_mass = sympy.Symbol("log_mass", real=True)
    root = (level + guess - log_mass) / k
    assert sympy.expand(k * z - guess + log_mass - level - k * (z - root)) == 0
    assert sympy.expand(root**2 / 2 - (level + guess - log_mass) ** 2 / (4 * guess)) == 0


def check_average():
    assert sympy.simplify(exp(L) / (K - 1)) == 1 / delta


def log_mixture(prior, counts, sums):
    """Return ln M from its definition: the normal integral over w in full, and a fine grid in ln Δ²."""
    (n_a, n_b), (s_a, s_b) = counts, sums
    y, step = np.linspace(-40, 8, 2401, retstep=True)
    size, terms = np.exp(y / 2), []
    # The exponent is constant + slope·w − curvature·w²/2.
    constant = size * s_a - size**2 * n_a / 2
    slope, curvature = size * (s_b - s_a) + size**2 * n_a, size**2 * (n_a + n_b)
    for weight, mean, width, centre, half_width in (map(float, part) for part in prior):
        precision = curvature + width**-2
        over_share = (slope + mean / width**2) ** 2 / (2 * precision) - (mean / width) ** 2 / 2
        density = np.sqrt(2) / (np.pi * half_width) / (1 + ((y - centre) / half_width) ** 4)
        terms.append(constant + over_share + np.log(weight * density * step / (width * np.sqrt(precision))))
    return logsumexp(terms)


@pytest.mark.parametrize("size", [None, 5000])
@pytest.mark.parametrize("counts", [(1, 1), (40, 30), (2500, 2500), (1e4, 1e3), (1e5, 100), (100, 1e5)])
def check_bound_against_quadrature(counts, size):
    """Not part of the proof: the least M over all ways to share the deviation, at z above and below."""
    n_a, n_b, at = *counts, sympy.log(180)
    c = th.get("mixture-gaussian")(counts=counts, delta=0.05, K=10, n0=size)
    prior = planned_prior(at, size) if size else PRIOR
    slope = float(sqrt(2 * pilot(*map(sympy.Float, counts), at, size or 8000)))

    def least(score):
        total = score * np.sqrt(1 / n_a + 1 / n_b)

        def value(share):
            return log_mixture(prior, counts, (n_a * share * total, n_b * (1 - share) * total))

        # ln M is convex in the share.
        return minimize_scalar(value, bracket=(0, 1)).fun

    root = np.sqrt(2 * c)
    assert 0 <= least(root) - float(at) < 1.5
    for score in (-2, 1, root - 0.5, root + 0.5):
        assert least(score) >= float(at) + slope * (score - root)
