"""The balls that the library gives for C_G, C_Γ and their minimisers hold the true values. Not peer-reviewed.

Claim
-----
Let g(λ) = 2λ − 2λ ln 4λ + ln ζ(2λ) − c ln(1 − λ) on 1/2 < λ < 1, with c ≥ 1/2, and let C(x) be the minimum of
(g(λ) + x)/λ, attained at λ*. For any λ₀ in the interval put r = x + g(λ₀) − λ₀ g'(λ₀). Then

    C(x) − g'(λ₀) lies between r and 2r,        λ* − λ₀ lies between 0 and 2r.

Also C and λ* increase with x, and C' = 1/λ*. So no error in the search for λ₀ can make a ball wrong.

Proof
-----
1. g'' = −2/λ + 4 (ln ζ)''(2λ) + c/(1 − λ)². [check_curvature] The first term is at least −4, and the last at
   least 2. By Euler's product (cited), (ln ζ)''(s) = Σ Λ(n) ln n · n^(−s), which falls as s rises; at s = 2
   it exceeds 3/4. [check_curvature] So g'' ≥ 1.
2. g lies above its tangent at λ₀, so (g(λ) + x)/λ ≥ g'(λ₀) + r/λ for every λ, with equality at λ₀.
   [check_tangent] As 1 < 1/λ < 2, the minimum of the right side and the value at λ₀ both lie between
   g'(λ₀) + r and g'(λ₀) + 2r, and C(x) lies between those two.
3. As a function of λ₀, r has slope −λ₀ g''(λ₀) ≤ −1/2, and the objective has slope −r/λ₀². [check_tangent]
   g → ∞ at both ends, so r has exactly one zero, λ*, within 2|r| of λ₀ on the side of r's sign.
4. Raising x raises r, hence λ*; and C' = 1/λ* by the envelope theorem (cited).
"""

import sympy
from flint import arb, arb_series
from sympy import log

lam, lam0, c, x = sympy.symbols("lambda lambda_0 c x", positive=True)
ln_zeta = sympy.Function("ln_zeta")
g = 2 * lam - 2 * lam * log(4 * lam) + ln_zeta(2 * lam) - c * log(1 - lam)


def check_curvature():
    rest = g.diff(lam, 2) - ln_zeta(2 * lam).diff(lam, 2)
    assert sympy.simplify(rest - (-2 / lam + c / (1 - lam) ** 2)) == 0
    assert 2 * arb_series([2, 1], prec=3).zeta().log()[2] > arb(3) / 4


def check_tangent():
    value, slope = sympy.symbols("value slope")
    tangent = value + slope * (lam - lam0)
    assert sympy.simplify((tangent + x) / lam - slope - (x + value - lam0 * slope) / lam) == 0
    r = x + g - lam * g.diff(lam)
    assert sympy.simplify(r.diff(lam) + lam * g.diff(lam, 2)) == 0
    assert sympy.simplify(((g + x) / lam).diff(lam) + r / lam**2) == 0
