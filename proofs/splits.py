"""The five parts sum to the threshold, and have these closed forms. Not peer-reviewed.

Claim
-----
For any function β(t, K) that is finite at (t₀, 2), the parts

    ln(1/δ),   ln(K − 1),   β(t, K) − β(t, 2) − ln(K − 1),   β(t, 2) − β(t₀, 2),   β(t₀, 2) − ln(1/δ)

sum to β(t, K). With L = ln((K − 1)/δ) and ℓ = ln(1/δ), the last three are

                        interaction                                time                  calibration
    Hoeffding           0                                          3 ln(t/2)             ln 8
    Garivier-Kaufmann   0                                          ln(t/2)               ln 4
    Kaufmann-Koolen     2 C_exp(L/2) − 2 C_exp(ℓ/2) − ln(K − 1)    6 ln(1 + ln(t/2))     2 C_exp(ℓ/2) − ℓ

Kaufmann and Koolen's interaction is positive for K > 2: there the rivals cost more than ln(K − 1).

Proof
-----
The sum telescopes [check_any_function], also as the library computes it [check_catalogue]. The table is by
substitution [check_closed_forms]. By the chain rule C_exp'(x) = h̃'(·) h⁻¹'(1 + x). The first factor is
exp(1/u) or 3/2 (proofs/h_tilde.py) and the second u/(u − 1), each with u > 1. Both exceed 1 [check_slope], so
2 C_exp(L/2) − 2 C_exp(ℓ/2) > L − ℓ = ln(K − 1). Nothing is cited.
"""

import pytest
import sympy
from sympy import log

import thresholds as th
from thresholds.formulas.algebra import expand_logs
from thresholds.formulas.symbols import K, L, delta, t


def check_any_function():
    beta = sympy.Function("beta")(t, K, delta)
    assert sympy.expand(sum(th.Threshold.from_expression(beta).split().parts.values()) - beta) == 0


@pytest.mark.parametrize(
    "record", [r for r in th.catalogue() if not r.expr.has(sympy.oo)], ids=lambda r: r.id
)
def check_catalogue(record):
    split = record.split()
    assert sympy.expand_mul(sum(split.parts.values()) - split.value) == 0
    assert split.value == expand_logs(record.expr)


@pytest.mark.parametrize(
    ("id", "interaction", "time", "calibration"),
    [
        ("hoeffding", 0, 3 * log(t / 2), log(8)),
        ("gk", 0, log(t / 2), log(4)),
        (
            "kk",
            2 * th.C_exp(L / 2) - 2 * th.C_exp(-log(delta) / 2) - log(K - 1),
            6 * log(1 + log(t / 2)),
            2 * th.C_exp(-log(delta) / 2) + log(delta),
        ),
    ],
)
def check_closed_forms(id, interaction, time, calibration):
    parts = th.get(id).split().parts
    for name, claimed in {"interaction": interaction, "time": time, "calibration": calibration}.items():
        assert expand_logs(parts[name] - claimed) == 0


def check_slope():
    x, v = sympy.symbols("x v", positive=True)
    assert sympy.simplify(th.h_inverse(x).diff(x).subs(th.h_inverse(x), 1 + v) - 1).is_positive
    assert sympy.log(sympy.exp(1 / (1 + v))).is_positive
