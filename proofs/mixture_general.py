"""`mixture-general` is δ-correct for regular natural exponential families. Not peer-reviewed.

The setting, Lemmas 1 to 3 and the word *certified* are those of common_step.py. Steps marked with a name in
brackets are checked below. The facts on exponential families in step 1 are standard, and are cited.

The threshold
-------------
Each arm's law lies in a regular one-parameter exponential family whose statistic is the reward; regular means
that the natural parameters form an open interval. Bernoulli, Poisson, Gaussian with known variance and Gamma
with known shape are such families. The two arms' families may differ, as when their variances do. A constant
arm, such as a Bernoulli arm of mean 0 or 1, is covered too: in step 1 it has κ* = 0, R = 1 and Y = 0.

Log-normal, Pareto and Weibull rewards are not covered as they are, since their statistic is a function of the
reward. Transform them to that statistic first; the arms are then ranked by its mean.

Fix, before the data, a real y₀ and positive A, B, v and w. Put

    η = 2/(L + 8),      g = η exp(−v/2 − w/8),      α = g/(1 − η + g),
    x = (ln N_a + ln N_b)/2 − y₀,      ρ = ln(N_a/N_b),
    P = ln( πAB/(2e sqrt(2vw)) ) + ln(1 + (x² + 3v)²/A⁴) + ln(1 + (ρ² + w)/B²),
    c = (L − 2 ln α + P)/(1 − η).

Both η and α lie in (0, 1), and neither depends on the counts. The record is this c, with or without n0.
[check_record_is_this_threshold, check_constants_are_admissible]

Theorem
-------
c is certified. So the theorem of common_step.py applies: any sampling rule, any time, ties, ε and drops.

Proof. Let μ_a ≤ μ_b − ε. An error needs arm a high or arm b low. Let Y_a = N_a d(m_a, μ_a) if m_a > μ_a, and
Y_b = N_b d(m_b, μ_b) if m_b < μ_b; otherwise each is 0. The pair (min(m_a, μ_a), max(m_b, μ_b)) lies in the
set that defines Z^ε_ab, or is a limit of its points. (An empirical mean on the edge of the family is an atom,
where d(m, x) → 0 as x → m.) So

    Z^ε_ab ≤ Y_a + Y_b.

Steps 1 to 3 concern arm a, and omit its index. For arm b, negate the rewards.

1. *Index the alternatives by their divergence.* Let ψ(λ) = ln E exp(λX). Tilting by λ gives the law with mean
   ψ′(λ), at divergence κ(λ) = λψ′(λ) − ψ(λ) from the true one. On λ ≥ 0 both ψ′ and κ increase continuously,
   κ from 0 to some κ* ≤ ∞. In a regular family ψ′ sweeps the interior of the convex hull of the support. So
   an empirical mean m > μ is some ψ′(λ) or their upper limit, where d is defined as a limit; either way
   d(m, μ) ≤ κ*. For 0 < κ < κ* let R(κ) = exp(N(λm − ψ(λ))), at the λ > 0 with that divergence; for κ ≥ κ*
   let R(κ) = 1. Each R(κ) is a product of factors with mean 1. If Nκ < Y, then κ < κ* and m > ψ′(λ), so

       ln R(κ) = Nκ + Nλ (m − ψ′(λ)) ≥ Nκ.                  [check_likelihood_ratio, check_four_families]

2. *One arm's mixture.* For ν > 0, give weight α to no tilt, and spread the rest over κ with the density
   ν e^(−νκ). Keep only Nκ < Y, and put u = Nκ and r = ν/N:

       M(ν) = α + (1 − α) ∫ R(κ) ν e^(−νκ) dκ ≥ α + (1 − α) ∫_0^Y exp(ln r + (1 − r) u) du.
                                                                                     [check_substitution]

3. *Average over r.* The logarithm of the right side is convex in the pair (ln r, r), taken as two free
   variables: it is the logarithm of a sum of exponentials of affine functions (Hölder's inequality). So if
   r is random with E ln r = ln g and E r = η, Jensen's inequality gives

       E ln M(ν) ≥ ln( α + (1 − α) g (e^((1 − η)Y) − 1)/(1 − η) ) = ln α + (1 − η) Y.

   The equality is the reason for the choice of α. [check_atom_makes_the_bound_linear]

4. *The two arms.* Let M be the mean of M_a(ν_a) M_b(ν_b) under this prior: (ln ν_a + ln ν_b)/2 has the
   quartic density with centre y₀ + ln g and half-width A, and ln(ν_a/ν_b) is independent and Cauchy, with
   centre 0 and scale B. This is a mixture as in Lemma 1. Apply Lemma 2 in those two coordinates, with
   X = ln M_a + ln M_b and the law q under which

       ln ν_a = ln(g N_a) + U + W/2,        ln ν_b = ln(g N_b) + U − W/2,

   for independent centred normal U and W of variances v and w. Each arm's r is then as step 3 needs; it
   uses only their marginal laws, so their dependence does no harm. The two
   coordinates are independent and normal under q, with variances v and w, at distances |x| and |ρ| from the
   prior's centres. [check_law_of_rates] Lemma 3's two bounds sum to −P, so

       ln M ≥ 2 ln α + (1 − η)(Y_a + Y_b) − P ≥ L + (1 − η)(Z^ε_ab − c).                      [check_total]

   This holds however Y_a + Y_b is shared between the arms. So Z^ε_ab > c implies M > e^L. ∎

check_bound_against_quadrature integrates step 2's bound numerically and finds step 4 true, and nearly tight.
"""

import numpy as np
import pytest
import sympy
from scipy.special import exprel
from sympy import exp, log, pi, sqrt

import thresholds as th
from proofs.common_step import cauchy_bound, normal_mean, quartic_bound, same_logarithm
from thresholds.families.family import get_family
from thresholds.formulas.catalogue.mixture_general import PRIOR, Prior, planned_prior, threshold
from thresholds.formulas.symbols import L, N_a, N_b, n0

level, A, B, v, w, Y = sympy.symbols("level A B v w Y", positive=True)
y_0 = sympy.Symbol("y_0", real=True)
eta = 2 / (level + 8)
g = eta * exp(-v / 2 - w / 8)
alpha = g / (1 - eta + g)
x, rho = (log(N_a) + log(N_b)) / 2 - y_0, log(N_a) - log(N_b)


def penalty(x, rho):
    """Return P, as the docstring writes it."""
    constant = log(pi * A * B / (2 * sympy.E * sqrt(2 * v * w)))
    return constant + log(1 + (x**2 + 3 * v) ** 2 / A**4) + log(1 + (rho**2 + w) / B**2)


def check_record_is_this_threshold():
    c = threshold(N_a, N_b, level, Prior(y_0, A, v, B, w))
    assert sympy.cancel((level + 6) / (level + 8) - (1 - eta)) == 0
    assert same_logarithm(c * (level + 6) / (level + 8), level - 2 * log(alpha) + penalty(x, rho))

    record = th.get("mixture-general")
    assert record.expr.args == (N_a, N_b, L)
    assert record.planned_expr.args == (N_a, N_b, n0, L)
    assert record.expr.definition(N_a, N_b, level) == threshold(N_a, N_b, level, PRIOR)
    planned = record.planned_expr.definition(N_a, N_b, n0, level)
    assert planned == threshold(N_a, N_b, level, planned_prior(n0))


def check_constants_are_admissible():
    assert all(sympy.factor(value).is_positive for value in (eta, 1 - eta, g, 1 / alpha - 1))
    for centre, *positive in (PRIOR, planned_prior(n0)):
        assert centre.is_real and centre.free_symbols <= {n0}
        assert all(value.is_Rational and value > 0 for value in positive)


def check_likelihood_ratio():
    tilt, m, psi = sympy.Symbol("lambda", positive=True), sympy.Symbol("m", real=True), sympy.Function("psi")
    mean = psi(tilt).diff(tilt)
    kappa = tilt * mean - psi(tilt)
    assert sympy.expand(tilt * m - psi(tilt) - kappa - tilt * (m - mean)) == 0
    assert kappa.diff(tilt) == tilt * psi(tilt).diff(tilt, 2)


def check_four_families():
    """The usual divergences are step 1's κ, and the library's match them at a test point."""
    m, mu, shape = sympy.symbols("m mu shape", positive=True)
    families = [
        ((m - mu) / shape, lambda s: mu * s + shape * s**2 / 2, (m - mu) ** 2 / (2 * shape)),
        (log(m / mu), lambda s: mu * (exp(s) - 1), mu - m + m * log(m / mu)),
        (
            shape * (1 / mu - 1 / m),
            lambda s: -shape * log(1 - s * mu / shape),
            shape * (m / mu - 1 - log(m / mu)),
        ),
        (
            log(m * (1 - mu) / (mu * (1 - m))),
            lambda s: log(1 - mu + mu * exp(s)),
            m * log(m / mu) + (1 - m) * log((1 - m) / (1 - mu)),
        ),
    ]
    s = sympy.Symbol("s", real=True)
    names = ["gaussian", "poisson", "exponential", "bernoulli"]
    for name, (tilt, psi, divergence) in zip(names, families, strict=True):
        value = get_family(name, 1 if name == "gaussian" else None).divergence(0.7, 0.2)
        assert value == pytest.approx(float(divergence.subs({m: 0.7, mu: 0.2, shape: 1})), rel=1e-13, abs=0)
        assert sympy.simplify(psi(s).diff(s).subs(s, tilt) - m) == 0
        # κ and d both vanish at m = μ, and dκ/dm is the tilt.
        assert divergence.subs(m, mu) == 0 and tilt.subs(m, mu) == 0
        assert sympy.simplify(exp(sympy.simplify(divergence.diff(m) - tilt))) == 1


def check_substitution():
    nu, u, r = sympy.symbols("nu u r", positive=True)
    kappa = u / N_a
    integrand = exp(N_a * kappa) * nu * exp(-nu * kappa) * kappa.diff(u)
    assert sympy.simplify(integrand.subs(nu, r * N_a) / exp(log(r) + (1 - r) * u)) == 1


def check_atom_makes_the_bound_linear():
    u, slope, typical = sympy.symbols("u slope typical", positive=True)
    atom = typical / (slope + typical)
    bound = atom + (1 - atom) * typical * sympy.integrate(exp(slope * u), (u, 0, Y))
    assert sympy.simplify(bound - atom * exp(slope * Y)) == 0
    assert atom.subs({slope: 1 - eta, typical: g}) == alpha


def check_law_of_rates():
    U, W = sympy.symbols("U W", real=True)
    for sign in (1, -1):
        mean = g * normal_mean(exp, v) * normal_mean(lambda W, sign=sign: exp(sign * W / 2), w)
        assert sympy.simplify(mean - eta) == 0
    first, second = log(g) + log(N_a) + U + W / 2, log(g) + log(N_b) + U - W / 2
    assert sympy.expand((first + second) / 2 - (y_0 + log(g)) - (x + U)) == 0
    assert sympy.expand(first - second - (rho + W)) == 0


def check_total():
    size, ratio, log_atom, P, Z = sympy.symbols("size ratio log_atom P Z", real=True)
    assert same_logarithm(quartic_bound(size, v, A) + cauchy_bound(ratio, w, B), -penalty(size, ratio))
    c = (level - 2 * log_atom + P) / (1 - eta)
    assert sympy.cancel(2 * log_atom + (1 - eta) * Z - P - level - (1 - eta) * (Z - c)) == 0


@pytest.mark.parametrize("size", [None, 5000])
@pytest.mark.parametrize("counts", [(1, 1), (40, 30), (2500, 2500), (1e4, 1e3), (1e5, 100)])
def check_bound_against_quadrature(counts, size):
    """Not part of the proof: the mixture of step 2's bounds, at eleven ways to share c between the arms."""
    c = th.get("mixture-general")(counts=counts, delta=0.05, K=10, n0=size)
    centre, spread, size_variance, scale, ratio_variance = map(float, planned_prior(size) if size else PRIOR)
    at = {level: log(180), v: size_variance, w: ratio_variance}
    atom, typical = float(alpha.subs(at)), float(g.subs(at))
    grid, step = np.linspace(-25, 25, 501, retstep=True)
    first, second = grid[:, None], grid[None, :]
    quartic = (
        np.sqrt(2)
        / (np.pi * spread)
        / (1 + ((first + second) / 2 - centre - np.log(typical)) ** 4 / spread**4)
    )
    prior = quartic / (np.pi * scale) / (1 + (first - second) ** 2 / scale**2) * step**2

    def one_arm(count, deviation):
        r = np.exp(grid) / count
        return atom + (1 - atom) * r * deviation * exprel((1 - r) * deviation)

    least = min(one_arm(counts[0], y) @ prior @ one_arm(counts[1], c - y) for y in np.linspace(0, c, 11))
    assert 0 <= np.log(least / 180) < 1.5
