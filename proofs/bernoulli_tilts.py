"""A law on one Bernoulli arm's tilts that fits its data and is well spread. Not peer-reviewed.

This is the one-arm lemma of `mixture_bernoulli.py`. A name in brackets is the function below that checks
the algebra or the constants of a step. Step 4 is in prose only.

Lemma
-----
Let 0 < p < m ≤ 1 and k ≥ 4. Put γ = 1/(k + 1) and β = (m − p)/(p (1 − p)), and for t > 0

    λ(t) = m ln(1 + 1/t) − ln(1 + p/t),        τ = t + p.

Then kl(m, p) ≤ β²/(2e), and there is a law on t > 0, with differential entropy H, under which

    (A)  E 1/τ = (1 − γ) β,
    (B)  E τ · E 1/τ ≤ k/(k − 1),
    (C)  E λ(t) ≥ (1 − γ) kl(m, p),
    (D)  H − ½ E ln(t τ) ≥ ½ ln(2πe/k) + 1/(6k + 1).

Cited facts
-----------
The moments and entropy of the Beta law, and that the Stirling series of ln Γ, ψ and ψ' bracket their
functions for x > 0, as the error has the sign of the first term left out. With D(x) = ln x − ψ(x),

    1/x + 1/(2x²) + 1/(6x³) − 1/(30x⁵) ≤ ψ'(x) ≤ 1/x + 1/(2x²) + 1/(6x³),
    D(x) ≥ 1/(2x) + 1/(12x²) − 1/(120x⁴),
    ln Γ(x) − (x − ½) ln x + x − ½ ln 2π ≥ 1/(12x) − 1/(360x³).

Also ψ'(x) < 1/(x − ½) for x > ½: each term of Σ 1/(x + j)² is below the integral of 1/y² over the unit
interval around x + j.

Proof
-----
0. The bound on kl. By Taylor's formula kl(m, p)/(m − p)² = ∫₀¹ (1 − u)/V(p + u (m − p)) du, where
   V(x) = x (1 − x). As 1/V is convex, this is convex in m, so largest at m = p or m = 1. Hence
   kl(m, p)/β² ≤ max(V(p)/2, p² ln(1/p)) ≤ max(1/8, 1/(2e)). [check_divergence_against_slope]

1. Coordinates. Put θ = t/τ ∈ (0, 1) and s = (1 − m)/(1 − p) ∈ [0, 1). Then 1/τ = (1 − θ)/p and
   β = (1 − s)/p. The tilt t moves the mean from p to x(θ) = 1 − (1 − p) θ, so x(s) = m and x(1) = p, and

       λ(t) = kl(m, p) − kl(m, x(θ)),        kl(m, x(θ)) = (1 − p) ∫_s^θ (v − s)/(v x(v)) dv.

   [check_coordinates]

2. The law. Put d = γ (1 − s), u = s + d and h = s + d/2. Let θ have the Beta(α, κ) law with

       α = h/d,        α + κ = α/u.

   Its mean is u, and 1 − u = (1 − γ)(1 − s), which is (A). Also α ≥ ½, u ≥ γ, and

       κ = k α/(α + ½) = k − (1 − u)/(2u),   so   2 ≤ k/2 ≤ κ < k.                       [check_law]

3. (B). As E 1/(1 − θ) = (α + κ − 1)/(κ − 1), the product in (B) is 1 + u/(κ − 1). It is at most
   1 + 1/(k − 1), since κ − 1 − u (k − 1) = (1 − u)(k − 1 − 1/(2u)) and 1/(2u) ≤ (k + 1)/2. [check_moments]

4. Comparison with a Poisson arm. Let P(θ) = ∫_s^θ (v − s)/v dv = θ − s − s ln(θ/s), read as θ if s = 0. Then

       kl(m, x(θ))/kl(m, p) ≤ P(θ)/P(1).

   Indeed the weight 1/x(v) of step 1 increases with v. So its average over the interval between s and θ,
   under |v − s|/v dv, is at most its average over [s, 1], both for θ < s and for s < θ < 1.

5. (C). By step 4 it is enough that E P(θ) ≤ γ P(1). For s = 0 both sides are γ. For s > 0, since
   E ln θ = ln u − D(α) + D(α/u), the claim is

       D(α) − D(α/u) ≤ ln u − (1 − γ) ln s.                                              [check_fit_reduction]

   On the left, −D' = ψ' − 1/x ≤ 1/(2x²) + 1/(6x³), which integrates to

       d (1 − u) [ 1/(2h) + (1 + u) d/(12h²) ].

   The right side is d (1 − u) ∫₀^∞ dz/((s + z)(u + z)(1 + z)). As (s + z)(u + z) ≤ (h + z)², that integral is
   at least (1/h) Σ_{j≥0} g^j/((j + 1)(j + 2)) ≥ (1/2 + g/6 + g²/12)/h, where g = 1 − h. [check_fit_integrals]
   So it is enough that

       (1 + u) d/h ≤ 2g + g².

   If h ≤ 1/10, use d ≤ 2h and u ≤ 2h: the left side is at most 2.4, and the right at least 2.61. If
   h ≥ 1/10, use d ≤ 2g/9, which follows from γ ≤ 1/5, and u = h + d/2. Divide by g and multiply by h:
   what remains is (2/81)(10 + 8h) ≤ h (3 − h), whose right side is concave, and which holds at h = 1/10 and
   at h = 1. [check_fit_cases]

6. (D). Since ln t = ln p + logit θ, the left side of (D) is the entropy of logit θ plus ½ E ln θ. With

       Q(x) = ln Γ(x) − (x − ½) ψ(x) + x − ½ ln 2π,        F(x) = ln Γ(x) − x ψ(x) + x − ½ ln(2π/x),

   and κ = k/(1 + 1/(2α)), it equals

       ½ ln(2π/k) + F(κ) + R(α) − Q(α + κ),        R(x) = Q(x) + ½ ln(1 + 1/(2x)).       [check_entropy]

   - Q(α + κ) ≤ ½, because Q' = 1 − (x − ½) ψ' > 0 and Q tends to ½.
   - R(x) ≥ ½ for x ≥ ½. For R(½) = ½; R' > 0 on [½, 0.9] and R > ½ on [0.9, 1.5], by ball arithmetic; and
     R' < 0 on [1.5, ∞), by the lower bound on ψ', while R tends to ½. [check_entropy_of_the_first_shape]
   - F(κ) ≥ ½ + 1/(6κ) − 1/(90κ³) ≥ ½ + 1/(6κ + 1) ≥ ½ + 1/(6k + 1). [check_entropy_of_the_second_shape]

   The three add up to (D). ∎
"""

import sympy
from flint import arb
from sympy import Rational, digamma, log, loggamma, pi

HALF = Rational(1, 2)
k, m, p, s, t, theta, x, z = sympy.symbols("k m p s t theta x z", positive=True)
gamma = 1 / (k + 1)
d = gamma * (1 - s)
u = s + d
h = s + d / 2
alpha = h / d
kappa = alpha / u - alpha


def vanishes(expr):
    """Whether `expr` is 0, where every factor inside a logarithm is positive."""
    split = expr.replace(log, lambda argument: sympy.expand_log(log(sympy.factor(argument)), force=True))
    return sympy.simplify(split) == 0


def positive_beyond(expr, symbol, start):
    """Whether the rational function `expr` is positive for `symbol` > `start`, by its coefficients' signs."""
    parts = sympy.fraction(sympy.cancel(expr.subs(symbol, start + z)))
    return all(c > 0 for part in parts for c in sympy.Poly(part, z).coeffs())


def pieces(low, high, count):
    """Return `count` balls that cover the interval between two decimal strings."""
    ends = [arb(low) + (arb(high) - arb(low)) * i / count for i in range(count + 1)]
    return [ends[i].union(ends[i + 1]) for i in range(count)]


def kl(a, b):
    return a * log(a / b) + (1 - a) * log((1 - a) / (1 - b))


def D(x):
    return log(x) - digamma(x)


def Q(x):
    return loggamma(x) - (x - HALF) * digamma(x) + x - log(2 * pi) / 2


def F(x):
    return loggamma(x) - x * digamma(x) + x - log(2 * pi / x) / 2


def R(x):
    return Q(x) + log(1 + 1 / (2 * x)) / 2


def check_divergence_against_slope():
    assert sympy.simplify(kl(m, p).diff(m, 2) - 1 / m - 1 / (1 - m)) == 0
    at_one = -(p**2) * log(p)
    (peak,) = sympy.solve(at_one.diff(p), p)
    assert at_one.subs(p, peak) == 1 / (2 * sympy.E)
    assert 1 / (2 * arb(1).exp()) > arb(1) / 8


def check_coordinates():
    mean, tilted = 1 - (1 - p) * s, 1 - (1 - p) * theta
    assert sympy.simplify((mean - p) / (p * (1 - p)) - (1 - s) / p) == 0
    assert sympy.simplify((1 - t / (t + p)) / p - 1 / (t + p)) == 0
    moved = tilted.subs(theta, t / (t + p))
    gain = m * log(moved / p) + (1 - m) * log((1 - moved) / (1 - p))
    assert vanishes(m * log(1 + 1 / t) - log(1 + p / t) - gain)
    assert sympy.simplify(kl(mean, tilted).diff(theta) - (1 - p) * (theta - s) / (theta * tilted)) == 0


def check_law():
    assert sympy.cancel(alpha / (alpha + kappa) - u) == 0
    assert sympy.cancel(1 - u - (1 - gamma) * (1 - s)) == 0
    assert sympy.cancel(alpha - HALF - s / d) == 0
    assert sympy.cancel(u - gamma - s * (1 - gamma)) == 0
    assert sympy.cancel(kappa - k * alpha / (alpha + HALF)) == 0
    assert sympy.cancel(kappa - k + (1 - u) / (2 * u)) == 0


def check_moments():
    assert sympy.cancel((1 - u) * (alpha + kappa - 1) / (kappa - 1) - 1 - u / (kappa - 1)) == 0
    assert sympy.cancel(kappa - 1 - u * (k - 1) - (1 - u) * (k - 1 - 1 / (2 * u))) == 0
    assert positive_beyond(k - 1 - (k + 1) / 2, k, 4)


def check_fit_reduction():
    mean, gap = sympy.symbols("mean gap", positive=True)
    poisson = theta - s - s * (log(theta) - log(s))
    assert poisson.subs(theta, s) == 0 and sympy.simplify(poisson.diff(theta) - (theta - s) / theta) == 0
    assert vanishes(digamma(x) - digamma(x / mean) - (log(mean) - D(x) + D(x / mean)))
    expected = d - s * (log(mean) - gap - log(s))
    slack = s * (log(mean) - (1 - gamma) * log(s) - gap)
    assert sympy.simplify(gamma * poisson.subs(theta, 1) - expected - slack) == 0


def check_fit_integrals():
    primitive = -1 / (2 * x) - 1 / (12 * x**2)
    assert primitive.diff(x) == 1 / (2 * x**2) + 1 / (6 * x**3)
    left = primitive.subs(x, alpha / u) - primitive.subs(x, alpha)
    assert sympy.cancel(left - d * (1 - u) * (1 / (2 * h) + (1 + u) * d / (12 * h**2))) == 0

    # Each primitive tends to 0 as z grows, since the weights of its logarithms sum to 0.
    primitive = (1 - gamma) * log(s + z) - log(u + z) + gamma * log(1 + z)
    assert sympy.cancel(primitive.diff(z) - d * (1 - u) / ((s + z) * (u + z) * (1 + z))) == 0
    primitive = (log(1 + z) - log(x + z)) / (1 - x) ** 2 - 1 / ((1 - x) * (x + z))
    assert sympy.cancel(primitive.diff(z) - 1 / ((x + z) ** 2 * (1 + z))) == 0
    scaled = 1 - x + x * log(x)
    assert sympy.simplify(-primitive.subs(z, 0) - scaled / (x * (1 - x) ** 2)) == 0
    # The series: as a function of g = 1 − x, `scaled` vanishes twice at 0 and has second derivative Σ g^j.
    assert (scaled.subs(x, 1), scaled.diff(x).subs(x, 1), scaled.diff(x, 2)) == (0, 0, 1 / x)


def check_fit_cases():
    g, spread, mean = sympy.symbols("g spread mean")
    slack = (HALF + g / 6 + g**2 / 12) / x - 1 / (2 * x) - (1 + mean) * spread / (12 * x**2)
    assert sympy.cancel(12 * x * slack - (2 * g + g**2 - (1 + mean) * spread / x)) == 0
    tenth = Rational(1, 10)
    assert (1 + 2 * tenth) * 2 < 2 * (1 - tenth) + (1 - tenth) ** 2
    assert sympy.cancel(Rational(2, 9) - d / (1 - h) - 4 * (k - 4) / (9 * (2 * k + 1))) == 0
    remainder = x * (3 - x) - Rational(2, 81) * (10 + 8 * x)
    worst = (2 * g + g**2 - (1 + x + g / 9) * (2 * g / 9) / x).subs(g, 1 - x)
    assert sympy.cancel(worst - (1 - x) * remainder / x) == 0
    assert remainder.diff(x, 2) < 0 and remainder.subs(x, tenth) > 0 and remainder.subs(x, 1) > 0


def check_entropy():
    a, b = sympy.symbols("a b", positive=True)
    log_theta, log_rest = digamma(a) - digamma(a + b), digamma(b) - digamma(a + b)
    # logit θ has density θ^a (1 − θ)^b / B(a, b).
    entropy = loggamma(a) + loggamma(b) - loggamma(a + b) - a * log_theta - b * log_rest
    claimed = log(2 * pi / (b * (1 + 1 / (2 * a)))) / 2 + F(b) + R(a) - Q(a + b)
    assert vanishes(entropy + log_theta / 2 - claimed)


def check_entropy_of_the_first_shape():
    trigamma = sympy.polygamma(1, x)
    slope = 1 - (x - HALF) * trigamma - 1 / (2 * x * (2 * x + 1))
    assert sympy.simplify(Q(x).diff(x) - 1 + (x - HALF) * trigamma) == 0
    assert sympy.simplify(R(x).diff(x) - slope) == 0
    assert vanishes(Q(x) - (loggamma(x) - (x - HALF) * log(x) + x - log(2 * pi) / 2) - (x - HALF) * D(x))
    assert vanishes(R(HALF) - HALF)
    for y in pieces("0.5", "0.9", 100):
        assert 1 - (y - 0.5) * arb(2).zeta(y.lower()) - 1 / (2 * y * (2 * y + 1)) > 0
    for y in pieces("0.9", "1.5", 100):
        rest = y - (2 * arb.pi()).log() / 2 + (1 / (2 * y)).log1p() / 2
        assert y.lgamma() - (y - 0.5) * y.digamma() + rest > 0.5
    below = 1 / x + 1 / (2 * x**2) + 1 / (6 * x**3) - 1 / (30 * x**5)
    assert positive_beyond(-slope.subs(trigamma, below), x, Rational(3, 2))


def check_entropy_of_the_second_shape():
    assert vanishes(F(x) - (loggamma(x) - (x - HALF) * log(x) + x - log(2 * pi) / 2) - x * D(x))
    series = 1 / (12 * x) - 1 / (360 * x**3) + x * (1 / (2 * x) + 1 / (12 * x**2) - 1 / (120 * x**4))
    assert sympy.expand(series - HALF - 1 / (6 * x) + 1 / (90 * x**3)) == 0
    assert positive_beyond(series - HALF - 1 / (6 * x + 1), x, 2)
