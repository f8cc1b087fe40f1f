"""The four one-look critical values all hold their level, and the rank split is exact.

The arguments are standard; this write-up is not peer-reviewed.

Let m = K − 1, and let X, Y_1, …, Y_m be independent standard normals: the noise of the best arm's mean
and of its rivals'. With equal samples and equal true means, the z-scores are Z_j = (Y_j − X)/√2. A
better best arm only lowers them. Each value z below has P(max Z_j > z) ≤ δ.

Joint law. Given X the Z_j are independent, so P(max Z_j ≤ z) = E Φ(√2 z + X)^m. Setting this to 1 − δ
gives the least valid z.

Šidák. u ↦ u^m is convex, so by Jensen's inequality E Φ(√2 z + X)^m ≥ (E Φ(√2 z + X))^m = Φ(z)^m. So the
level 1 − (1 − δ)^(1/m) for each comparison suffices.

Bonferroni. (1 − δ/m)^m ≥ 1 − δ, so δ/m is at most Šidák's level.

Gaussian width. As a function of (X, Y), max Z_j is 1-Lipschitz, being a maximum of linear forms of
norm 1. By Gaussian concentration (Borell; Tsirelson, Ibragimov and Sudakov: cited, not checked) it
exceeds its mean by u with probability at most exp(−u²/2). Its mean is E max Y_j / √2. So
z = E max Y_j / √2 + sqrt(2 ln(1/δ)) is valid, and no union over the rivals was taken.

Samples. With n samples an arm and a lead of Δ, a rival comes out ahead only if Z_j > Δ sqrt(n/2)/σ. So
n = 2 (zσ/Δ)² suffices for a positive z.

Checked below: the convexity, the mean in Jensen's step (by Arb's certified quadrature, at three
points), Bonferroni against Šidák, the tail bound's level, and the identities of the rank split.
"""

import sympy
from flint import acb, arb

from thresholds.answers.multiplicity import rank_split
from thresholds.formulas.algebra import substitute
from thresholds.formulas.catalogue import get
from thresholds.formulas.symbols import K
from thresholds.special.arb import precision

u, extra = sympy.Symbol("u", positive=True), sympy.Symbol("extra", nonnegative=True)
m = 1 + extra


def check_the_power_is_convex():
    assert sympy.factor(sympy.simplify(sympy.diff(u**m, u, 2))).is_nonnegative


def check_the_mean_in_jensens_step():
    with precision(80):
        root = arb(2).sqrt()
        for z in (arb(0), arb(2), arb(-1) / 3):

            def integrand(x, analytic, z=z):
                return (-z - x / root).erfc() / 2 * (-x * x / 2).exp() / (2 * arb.pi()).sqrt()

            # The normal law has less than 1e-30 outside (−12, 12).
            mean = acb.integral(integrand, -12, 12).real + arb(0, 1e-30)
            assert mean.overlaps((-z / root).erfc() / 2) and mean.rad() < 1e-15


def check_bonferroni_is_below_sidak():
    # With u = 1 − δ/m: the gap u^m − (1 − δ) is convex in u, and it and its slope vanish at u = 1.
    gap = u**m - (1 - m * (1 - u))
    assert gap.subs(u, 1) == 0 and sympy.simplify(gap.diff(u).subs(u, 1)) == 0
    assert sympy.simplify(gap.diff(u, 2) - sympy.diff(u**m, u, 2)) == 0


def check_the_concentration_level():
    log_inverse_delta = u
    assert sympy.exp(-(sympy.sqrt(2 * log_inverse_delta) ** 2) / 2) == sympy.exp(-log_inverse_delta)


def check_rank_two_with_k_answers_is_the_best_arm_threshold():
    best_arm = substitute(get("kaufmann-koolen-rank").expr, {"R": sympy.Integer(2), "M": K})
    assert best_arm == get("kaufmann-koolen").expr


def check_the_rank_split_sums_to_the_threshold():
    split = rank_split()
    assert sympy.expand(sum(split.parts.values()) - get("kaufmann-koolen-rank").expr) == 0
    assert "M" not in {symbol.name for symbol in split.rank_cost.free_symbols}
