"""The two branches of h̃, and its form as a minimum, are one function. Not peer-reviewed.

Claim
-----
For 1 < z ≤ e and x ≥ 0, the minimum of f(y) = y (x − ln ln y) over 1 < y ≤ z is

    h⁻¹(x) exp(1/h⁻¹(x))    if x ≥ h(1/ln z),        z (x − ln ln z)    otherwise,

where h(u) = u − ln u. It is attained at ln y = min(ln z, 1/h⁻¹(max(x, 1))), which is what the kernels use.
The function is increasing, with a continuous slope. With the branch point miscopied as h⁻¹(1/ln z), it is not
even continuous. (The definition is cited: Kaufmann and Koolen 2021, Proposition 8 and Definition 29.)

Proof
-----
1. Put u = 1/ln y, so that u ≥ 1/ln z ≥ 1. Then f'(y) = x − h(u). [check_slope]
2. h increases on u ≥ 1 [check_slope] and u falls as y rises, so f' increases: f is convex, and f → ∞ at 1.
3. If x ≥ h(1/ln z), then f' vanishes at u = h⁻¹(x), inside the range, and f there is u exp(1/u).
   [check_value_at_the_stationary_point] Otherwise f' < 0 throughout, and the minimum is f(z).
4. In the first case 1/h⁻¹(x) ≤ ln z; in the second 1/h⁻¹(max(x, 1)) ≥ ln z. That gives the kernels' form.
5. The slopes in x are exp(1/h⁻¹(x)) and z. Both are positive, and at the branch point the values and the
   slopes agree. [check_branches_meet] At the miscopied point, for z = 3/2, the branches differ by more than
   0.45. [check_miscopied_branch_point]
"""

import sympy
from flint import arb
from sympy import exp, log

from thresholds import h_inverse, h_tilde

u, x, y, z = sympy.symbols("u x y z", positive=True)
f = y * (x - log(log(y)))
h = u - log(u)


def check_slope():
    assert sympy.simplify(f.diff(y).subs(y, exp(1 / u)) - (x - h)) == 0
    assert sympy.simplify(h.diff(u).subs(u, 1 + x)).is_positive


def check_value_at_the_stationary_point():
    assert sympy.simplify(f.subs({y: exp(1 / u), x: h}) - u * exp(1 / u)) == 0


def check_branches_meet():
    (upper, condition), (lower, _) = h_tilde(z, x).rewrite(sympy.Piecewise).args
    assert sympy.simplify(condition.gts - condition.lts).subs(z, exp(1 / u)).subs(x, h).expand() == 0
    assert sympy.simplify(upper.diff(x) - exp(1 / h_inverse(x))) == 0
    for gap in (upper - lower, (upper - lower).diff(x)):
        assert sympy.simplify(gap.subs(h_inverse(x), u).subs({x: h, z: exp(1 / u)})) == 0


def check_miscopied_branch_point():
    ln_z = arb("1.5").log()
    point = h_inverse.ball(1 / ln_z)
    root = h_inverse.ball(point)
    assert arb("1.5") * (point - ln_z.log()) - root * (1 / root).exp() > arb("0.45")
