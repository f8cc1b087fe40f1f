"""`mixture-bernoulli` is δ-correct for rewards in [0, 1]. Not peer-reviewed.

The method of mixtures is Robbins'. The setting, Ville's inequality and the union over rivals are in
`common_step.py`, and the one-arm lemma is in `bernoulli_tilts.py`. A name in brackets is the function below
that checks the algebra or the constants of a step. The arguments that join them (convexity, Jensen's
inequality, the comparisons in step 7 and the limit in step 10) are in prose only.

The idea: each arm is tilted only in the direction that an error needs, and the tilts are odds ratios. The
log of the mixture is then convex in the true means, and least where the statistic attains its infimum. There
the two best tilts are in the ratio of the counts, so the prior need cover little more than one dimension.

Theorem
-------
Let the rewards lie in [0, 1], let Z be the statistic with the Bernoulli divergence kl, and let 0 ≤ ε ≤ ½. Fix
ρ ≥ 50 (`reach`) and ν ≥ 1 (`tail`) before the data. With n = N_a + N_b and L = ln((K − 1)/δ) > 0, put

    I = n²/(4 N_a N_b) ≥ 1,      k = L + 4 + ln I,      Y = (k I − ½)/(k − 1),
    r = sqrt(9 n I/(2L + 2))/ρ,  W = 0.605 ln(1 + ρ) + 0.105 ν + 1.02,

    S(Y, r) = Y^(−3/2) e^(−r) + Y^(−1/4) v(r)/16,      v(r) = (1 + ln(1 + r)/ν)^(−2),

    c = (1 + 1/k) (L − 1 + ln((k − 0.3) W/S(Y, r))).

If μ_a ≤ μ_b − ε, there is a mixture M as in Lemma 1 of `common_step.py` such that Z^ε_ab > c implies
ln M ≥ L, at all counts N_a, N_b ≥ 1. That is, c is certified at every ε ≤ ½, and the theorem of that file
applies. The catalogue has ρ = 4000 and ν = 4, or with a planned size ρ = 50 + 20 sqrt(n0/(L + 1)) and
ν = 2. [check_the_record_is_this_formula]

Nothing is claimed for ε > ½.

Proof
-----
1. A symmetric form. Replace arm b's rewards X by 1 − X; as kl(1 − x, 1 − y) = kl(x, y), nothing else changes.
   Put w = 1 − ε ∈ [½, 1]. The true means now sum to at most w, and with m_a and m_b the empirical means,

       Z = min { N_a kl(m_a, p_a) + N_b kl(m_b, p_b) : p_a, p_b ≥ 0, p_a + p_b ≤ w }.

   Choose π_a and π_b, at least the true means, with π_a + π_b = w.

2. The mixture. For t > 0 and X in [0, 1], convexity gives (1 + 1/t)^X ≤ 1 + X/t. So the factor
   (1 + 1/t)^X/(1 + π_i/t) has mean at most 1 under arm i. Over both arms these factors multiply to e^Λ, where

       Λ(t; π) = Σ_i N_i [ m_i ln(1 + 1/t_i) − ln(1 + π_i/t_i) ],      t = (t_a, t_b).

   Let M = ∫ e^Λ f dt. With U = t_a + t_b + w and x = U/w ≥ 1, the prior's density is

       f = [ B e^(−x/ρ) + (4 t_a t_b/U²)^(−1/4) v(x/ρ)/16 ] / (π W U sqrt(t_a t_b)),
       B = 1 − (|t_a − t_b| − w)₊²/U².

   Here the π without an index is 3.14.... The density depends on ε, ρ and ν only.

3. The prior has mass at most 1. Write t_a, t_b = w (x − 1)(1 ± cos φ)/2 with 0 < φ < π. Then
   dt/(U sqrt(t_a t_b)) = dφ dx/x, and 4 t_a t_b/U² = (1 − 1/x)² sin² φ. [check_polar_coordinates]
   So W times the mass is the mean over φ of the integral of the bracket against dx/x.

   - First term. With y = |cos φ|, B = sin² φ + [y² − ((x − 1) y − 1)₊²/x²]. The last bracket is nonnegative
     and integrates to y² (3/2 + ln(1 + 1/y)). By Jensen's inequality under the weight 2y², the mean of that
     is at most 3/4 + ½ ln(1 + 4/π). The term sin² φ gives ½ E₁(1/ρ), and E₁(z) ≤ −ln z − γ_Euler + z (cited:
     its power series). As ln ρ + 1/ρ ≤ ln(1 + ρ) + 1/(2ρ²), the total is at most ½ ln(1 + ρ) + 7/8.
     [check_mass_of_the_matched_part]
   - Second term. The mean of (sin φ)^(−1/2) is B(¼, ½)/π. As v ≤ 1, the factor (1 − 1/x)^(−1/2) adds at most
     ln 4 to ∫ v dx/x. Split 1/x = 1/(x + ρ) + ρ/(x (x + ρ)): the two parts give at most ν and ln(1 + ρ).
     [check_mass_of_the_unmatched_part]

   The sum of the two, the second divided by 16, is at most W. [check_total_mass]

4. c ≥ L + 2, whatever the data. As L > 0, it is enough that ln((k − 0.3) W/S) ≥ 3 − 2/(k + 1). Now W ≥ 3.5
   and k ≥ 4, and Y ≥ (k − ½)/(k − 1) gives S ≤ ((k − 1)/(k − ½))^(3/2) + 1/16. Ball arithmetic settles k ≤ 7,
   and S ≤ 17/16 the rest. [check_least_value]

5. The least favourable means. Suppose from now on that Z > c, and until step 10 that m_a, m_b > 0. The
   objective in step 1 is infinite where a p_i is 0, so its minimiser has p_a, p_b > 0, and thus p_a, p_b < 1.
   As Z > 0, the minimiser is not (m_a, m_b). So p_a + p_b = w, and there is a Lagrange multiplier η > 0 with

       N_i β_i = η,      β_i = (m_i − p_i)/(p_i (1 − p_i)).                           [check_convexity]

   In particular p_i < m_i. Let q make t_a and t_b independent, each with the law that the one-arm lemma gives
   for (p_i, m_i, k). Below, E is the mean under q, τ_i = t_i + p_i, γ = 1/(k + 1), and (A) to (D) are the
   lemma's conclusions. Note that U = τ_a + τ_b. By Jensen's inequality,

       ln M ≥ E Λ(t; π) + E ln f + H(q),

   where H is the differential entropy. Every term is finite, since the lemma's κ ≥ 2 gives E t < ∞ and its
   α > 0 gives E |ln t| < ∞. Only q depends on the data; f does not.

6. The fit. E Λ(t; ·) is convex, and by (A) both its partial derivatives at p equal −(1 − γ) η. As p and π
   have the same sum, its tangent plane at p is level between them. So, with (C),

       E Λ(t; π) ≥ E Λ(t; p) ≥ (1 − γ) Z.

7. The prior, in terms of τ. Put A = 4 τ_a τ_b/U² = 1 − (τ_a − τ_b)²/U². Recall that U = τ_a + τ_b. Then
   B ≥ A, because |p_a − p_b| ≤ w gives |τ_a − τ_b| ≥ |t_a − t_b| − w;
   also 4 t_a t_b/U² ≤ A, and 1/U = sqrt(A)/(2 sqrt(τ_a τ_b)). Hence

       f ≥ S(1/A, x/ρ) / (2π W sqrt(t_a τ_a t_b τ_b)).                                [check_prior_in_tau]

   Each of the two terms of S is log-convex and decreasing in (Y, r), so their sum is too.
   [check_log_convexity] By Jensen's inequality, E ln S(1/A, x/ρ) ≥ ln S(E 1/A, E x/ρ).

8. The two means. By (A) and (B), E 1/τ_i = (1 − γ) η/N_i and E τ_i ≤ (N_i/η)(k + 1)/(k − 1). The arms are
   independent under q, so E(τ_a/τ_b) = E τ_a · E 1/τ_b, and

       E 1/A = ½ + ¼ E(τ_a/τ_b + τ_b/τ_a) ≤ ½ + (I − ½) k/(k − 1) = Y.

   The lemma's bound on kl gives Z ≤ η² (1/N_a + 1/N_b)/(2e). With w ≥ ½, Z > L + 2 and k ≥ L + 4,

       (E x)² ≤ (2n/η)² ((k + 1)/(k − 1))² ≤ (8/e) n I ((L + 5)/(L + 3))²/(L + 2) ≤ (12/e) n I/(L + 1),

   and 12/e < 9/2. So E x/ρ ≤ r. [check_means]

9. The sum. By steps 5 to 8, and (D) for each arm,

       ln M ≥ (1 − γ) Z + ln(2πe/k) + 2/(6k + 1) − ln(2πW) + ln S(Y, r).

   As ln k − 2/(6k + 1) ≤ ln(k − 0.3), the right side is at least L + (1 − γ)(Z − c) > L. [check_sum]

10. An empirical mean of 0. As Z > 0, m_a + m_b > w, so only one mean, m_i, can be 0, and the other has
    m_j > w ≥ ½. If π_j = 0, arm j's factor is at least t_j^(−½) for t_j < 1, where f is at least of order
    t_j^(−3/4); so M = ∞. Otherwise that factor is at most π_j^(−N_j). Raise m_i to ζ > 0. This does not lower
    Z: a feasible p stays feasible with p_i replaced by 0, which costs nothing at m_i = 0. So ln M > L at ζ.
    As ζ decreases to 0 the integrand decreases, so M converges to its value at 0, provided that it is finite
    for some ζ. Arm i's factor is at most (1 + 1/t_i)^(N_i ζ). On t_i ≥ 1 that is bounded, and f has mass at
    most 1. On t_i < 1, f ≤ const (t_a t_b)^(−3/4) U^(−1/2), whose integral over t_j is at most a constant
    times t_i^(−3/4). So any ζ < 1/(4 N_i) will do. ∎

Remark. c = L + ln L + O(1) as L grows, so c/ln(1/δ) → 1 as δ → 0. [check_first_order_optimality]
"""

import sympy
from flint import arb
from sympy import Rational, cos, exp, log, oo, pi, sin, sqrt

import thresholds as th
from proofs.bernoulli_tilts import HALF, kl, pieces, positive_beyond, vanishes
from thresholds.formulas import symbols
from thresholds.formulas.asymptotics import confidence_ratio
from thresholds.formulas.symbols import N_a, N_b, n0

L, Y, k, nu, phi, r, rho, w, x = sympy.symbols("L Y k nu phi r rho w x", positive=True)
t_a, t_b, tau_a, tau_b = sympy.symbols("t_a t_b tau_a tau_b", positive=True)

n = N_a + N_b
IMBALANCE = n**2 / (4 * N_a * N_b)
SHARE = Rational(1, 16)
TAIL = 1 / (1 + log(1 + r) / nu) ** 2
S = exp(-r) / Y ** Rational(3, 2) + SHARE * TAIL / Y ** Rational(1, 4)
W = Rational("0.605") * log(1 + rho) + Rational("0.105") * nu + Rational("1.02")
C = (1 + 1 / k) * (L - 1 + log((k - Rational(3, 10)) * W / S))


def check_the_record_is_this_formula():
    imbalance = (N_a / N_b + N_b / N_a + 2) / 4
    assert sympy.cancel(imbalance - IMBALANCE) == 0
    formula = C.xreplace({Y: (k * imbalance - HALF) / (k - 1)})
    formula = formula.xreplace({r: sqrt(n) * sqrt(9 * imbalance / (2 * L + 2)) / rho})
    formula = formula.xreplace({k: L + 4 + log(imbalance)})
    record = th.get("mixture-bernoulli")
    for expr, reach, tail in [(record.expr, 4000, 4), (record.planned_expr, 50 + 20 * sqrt(n0 / (L + 1)), 2)]:
        assert expr.xreplace({symbols.L: L}) == formula.xreplace({rho: reach, nu: tail})


def check_polar_coordinates():
    a, b = (w * (x - 1) * (1 + sign * cos(phi)) / 2 for sign in (1, -1))
    jacobian = sympy.Matrix([a, b]).jacobian([x, phi]).det()
    assert sympy.simplify(a + b + w - w * x) == 0
    assert sympy.simplify(a - b - w * (x - 1) * cos(phi)) == 0
    assert sympy.simplify(jacobian**2 / ((w * x) ** 2 * a * b) - 1 / x**2) == 0
    assert sympy.simplify(4 * a * b / (w * x) ** 2 - (1 - 1 / x) ** 2 * sin(phi) ** 2) == 0


def check_mass_of_the_matched_part():
    y = sympy.Symbol("y", positive=True)
    corner = 1 + 1 / y
    beyond = sympy.expand((y**2 - ((x - 1) * y - 1) ** 2 / x**2) / x)
    assert sympy.simplify(sympy.integrate(beyond, (x, corner, oo)) - 3 * y**2 / 2) == 0
    first, second = (sympy.integrate(cos(phi) ** j, (phi, 0, pi / 2)) / (pi / 2) for j in (1, 2))
    assert (second, first / second) == (HALF, 4 / pi)
    excess = arb(3) / 4 + (4 / arb.pi()).log1p() / 2
    assert excess - arb.const_euler() / 2 + 1 / (4 * arb(50) ** 2) < arb(7) / 8


def check_mass_of_the_unmatched_part():
    # With z = sqrt(1 − 1/x), the primitive runs from 0 at x = 1 to ln 4.
    z = sympy.Symbol("z", positive=True)
    at = 1 / (1 - z**2)
    assert sympy.cancel((1 / z - 1) * at.diff(z) / at - (2 * log(1 + z)).diff(z)) == 0
    assert sympy.cancel(1 / x - 1 / (x + rho) - rho / (x * (x + rho))) == 0
    assert sympy.simplify((-nu / (1 + log(1 + r) / nu)).diff(r) - TAIL / (1 + r)) == 0
    assert sympy.cancel((-log(1 + rho / x)).diff(x) - rho / (x * (x + rho))) == 0


def check_total_mass():
    def ball(number):
        return arb(number.p) / number.q

    quarter = arb(1) / 4
    weight = ball(SHARE) * quarter.gamma() * (2 * quarter).gamma() / (3 * quarter).gamma() / arb.pi()
    assert 0.5 + weight < ball(W.coeff(log(1 + rho)))
    assert weight < ball(W.coeff(nu))
    assert arb(7) / 8 + weight * arb(4).log() < ball(W.subs({rho: 0, nu: 0}))


def check_least_value():
    y = sympy.Symbol("y")
    assert sympy.cancel((1 + 1 / k) * (L - 1 + y) - L - 2 - (1 + 1 / k) * (y - 3 + (L + 2) / (k + 1))) == 0
    mass = arb("3.5")
    assert W.subs({rho: 50, nu: 1}) > Rational("3.5")
    for size in pieces("4", "7", 300):
        most = (1 - 1 / (2 * size - 1)) ** 1.5 + arb(1) / 16
        assert ((size - arb("0.3")) * mass / most).log() > 3 - 2 / (size + 1)
    assert (arb("6.7") * mass * 16 / 17).log() > 3


def check_convexity():
    m, p = sympy.symbols("m p", positive=True)
    assert sympy.simplify(kl(m, p).diff(p) + (m - p) / (p * (1 - p))) == 0
    term = m * log(1 + 1 / t_a) - log(1 + p / t_a)
    assert sympy.cancel(term.diff(p) + 1 / (t_a + p)) == 0
    assert sympy.cancel(term.diff(p, 2) - 1 / (t_a + p) ** 2) == 0


def check_prior_in_tau():
    total = tau_a + tau_b
    A = 4 * tau_a * tau_b / total**2
    assert sympy.cancel(A - 1 + (tau_a - tau_b) ** 2 / total**2) == 0
    assert sympy.simplify(sqrt(A) / (2 * sqrt(tau_a * tau_b)) - 1 / total) == 0
    assert sympy.cancel(1 / A - HALF - (tau_a / tau_b + tau_b / tau_a) / 4) == 0
    assert sympy.simplify((exp(-r) / Y + SHARE * Y ** Rational(1, 4) * TAIL) / sqrt(Y) - S) == 0


def check_log_convexity():
    for term in S.args:
        logarithm = sympy.expand_log(log(term))
        assert logarithm.diff(Y, r) == 0
        for variable in (Y, r):
            assert logarithm.diff(variable).is_negative
            assert logarithm.diff(variable, 2).is_nonnegative


def check_means():
    eta, Z = sympy.symbols("eta Z", positive=True)
    inverse = (1 - 1 / (k + 1)) * eta
    assert sympy.cancel(k / (k - 1) / inverse - (k + 1) / ((k - 1) * eta)) == 0
    mean = HALF + (N_a / N_b + N_b / N_a) * k / (4 * (k - 1))
    assert sympy.cancel(mean - (k * IMBALANCE - HALF) / (k - 1)) == 0
    least_square = 2 * sympy.E * Z / (1 / N_a + 1 / N_b)
    assert sympy.simplify(4 * n**2 / least_square - 8 * n * IMBALANCE / (sympy.E * Z)) == 0
    slack = Rational(3, 2) / (L + 1) - (L + 5) ** 2 / ((L + 3) ** 2 * (L + 2))
    assert sympy.cancel(slack - (L - 1) ** 2 * (L + 4) / (2 * (L + 1) * (L + 2) * (L + 3) ** 2)) == 0
    assert 12 / arb(1).exp() < 4.5


def check_sum():
    # ln k − ln(k − 0.3) is the integral of a convex function, so at most its trapezoid.
    shift = Rational(3, 10)
    assert positive_beyond(2 / (6 * k + 1) - shift * (1 / k + 1 / (k - shift)) / 2, k, 4)
    mass, density, less = sympy.symbols("mass density less", positive=True)
    c = (1 + 1 / k) * (L - 1 + log(less * mass / density))
    assert c.xreplace({mass: W, density: S, less: k - shift}) == C
    bound = k * c / (k + 1) + log(2 * pi * sympy.E / less) - log(2 * pi * mass) + log(density)
    assert vanishes(bound - L)


def check_first_order_optimality():
    assert confidence_ratio(th.get("mixture-bernoulli")) == 1
