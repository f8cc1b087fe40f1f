"""The special functions' expansions, and β/ln(1/δ) → 1. Not peer-reviewed.

Claim
-----
As x → ∞, each up to O(ln(x)/x),

    h⁻¹(x) = x + ln x                        C_exp(x) = x + 3 ln x + 3 + ln(π²/12)
    h̃_z(x) = x + ln x + 1                    C(x) = x + c ln(x/c) + c + 2 + ln(π²/96)

where C is C_G for c = 1/2 and C_Γ for c = 1. Hence β/ln(1/δ) → 1 as δ → 0, at fixed t and K, for the
Hoeffding, Garivier-Kaufmann and Kaufmann-Koolen thresholds and the heuristic.

Proof
-----
Each function has a parametric form, in which the claim is a limit of elementary functions.

1. x = u − ln u and h⁻¹(x) = u; then x → ∞ with u. [check_h_inverse]
2. For large x the first branch of h̃ applies, which is u exp(1/u). [check_h_tilde]
3. C_exp(x) = 2 h̃(y) with y = (h⁻¹(1 + x) + ln(π²/3))/2. Put in 1 and 2; an error of O(ln(x)/x) in y moves
   y + ln y + 1 by as much. [check_c_exp]
4. Write g(λ) = −c ln w + p(w) with w = 1 − λ, where p is analytic at 0 and p(0) = 2 + ln(π²/96). At the
   minimiser, x = λ g' − g and C = g' (proofs/calibration.py), and x → ∞ as w → 0. Only p(0) survives in the
   limit, so two terms of p's Taylor series stand for all; p'(0) is positive. [check_c_gaussian_and_gamma]
5. In each threshold δ enters as ln(1/δ), or as 2 C(L/2) with L = ln((K − 1)/δ), and C(x)/x → 1.
   The library derives this limit for every record. [check_ratio]

The limits are sympy's. Nothing is cited.
"""

import pytest
import sympy
from flint import arb_series
from sympy import Rational, exp, log, oo

import thresholds as th
from thresholds.formulas.asymptotics import confidence_ratio
from thresholds.formulas.catalogue import published

u = sympy.Symbol("u", positive=True)


def assert_rest_is_small(rest):
    assert sympy.limit(rest * u / log(u), u, oo).is_finite


def check_h_inverse():
    assert_rest_is_small(u - th.h_inverse.expansion(u - log(u)))


def check_h_tilde():
    assert_rest_is_small(u * exp(1 / u) - th.h_tilde.expansion(Rational(3, 2), u - log(u)))


def check_c_exp():
    unfolded = th.C_exp.definition(u)
    expanded = unfolded.replace(th.h_inverse, th.h_inverse.expansion).replace(
        th.h_tilde, th.h_tilde.expansion
    )
    assert_rest_is_small(sympy.expand_log(expanded - th.C_exp.expansion(u), factor=True))


@pytest.mark.parametrize("function", [th.C_G, th.C_Gamma])
def check_c_gaussian_and_gamma(function):
    lam = arb_series([1, -1], prec=2)
    assert (2 * lam * (1 - (4 * lam).log()) + (2 * lam).zeta().log())[1] > 0
    w, slope = sympy.symbols("w slope", positive=True)
    at_one = 2 - 2 * log(4) + log(sympy.zeta(2))
    g = -function.weight * log(w) + at_one + slope * w
    minimum = -g.diff(w)
    x = (1 - w) * minimum - g
    assert_rest_is_small(sympy.expand_log((minimum - function.expansion(x)).subs(w, 1 / u), factor=True))


@pytest.mark.parametrize("record", published.RECORDS, ids=lambda record: record.id)
def check_ratio(record):
    assert confidence_ratio(record) == 1
