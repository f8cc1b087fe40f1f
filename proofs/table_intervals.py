"""The error bounds of the logarithm and exponential that certify lookup tables.

This argument is our own and is not peer-reviewed. It assumes IEEE 754 binary64 arithmetic, rounding to
nearest, and that Arb's balls hold what they say. Write u = 2⁻⁵³: one operation has relative error at most u.
The checks below cover the knots, the truncated series and the sums of the error terms. The list of terms is
read off the code in thresholds/answers/table/intervals.py, and is not machine-checked.

**Outward rounding.** If c is the float nearest to a real r, then r lies between c's two neighbours. The
computed e = 2⁻⁵²|c| + 2⁻¹⁰⁰⁰ is at least the gap to either, and rounding is monotone, so the computed c − e
and c + e enclose r. Sums, products, reciprocals and square roots are monotone in each argument on the
intervals admitted, so their ends come from the ends of the arguments.

**Logarithm.** Write x = m 2ⁿ with ½ ≤ m < 1, and let j be the whole number nearest to 512 m. Then
ln x = ln(j/512) + ln(1 + r) − n ln(½), with r = (512 m − j)/j and |r| ≤ 2⁻⁹. The numerator is exact. With y
the computed result, the errors are at most:

- u/2 for the knot ln(j/512), which is below 1 in size (checked, with room for Arb's radius);
- u/4 for the series: its truncation after r⁵ (checked), and the rounding of r and of Horner's rule, which is
  under 12 u |r|;
- u for adding the two;
- |n| u/2 for the knot ln ½, and u |n| ln 2 for the product, where |n| ln 2 ≤ |y| + 1;
- u |y| for the last subtraction, and 2u (1 + |y|) for adding the bound itself to y.

Their sum is below 8u (1 + |y|), the bound used, even if that is computed 3u too small in relative terms.

**Exponential.** Let j be the whole number nearest to 512 x, and j = 512 n + i with 0 ≤ i < 512. Then
exp x = exp(n) exp(i/512) exp(r), where r = (512 x − j)/512 is exact and |r| ≤ 2⁻¹⁰. For |x| ≤ 600 nothing
overflows or underflows but terms below 2⁻¹⁰⁰⁰ of the result. The relative errors are at most u for each knot
(checked), u/4 for truncating the series after r⁴ (checked), 2u for Horner's rule, and u for each of the two
products. Together they stay below 16u, the bound used, and its application is rounded outward.
"""

from flint import arb

from thresholds.answers.table import intervals
from thresholds.special.arb import precision

U = arb(2) ** -53
# Room for the radius of the ball that a knot was rounded from.
ROOM = arb("1.001")


def check_log_knots():
    knots = intervals.log_knots()
    with precision(200):
        for j in range(intervals.KNOTS // 2, intervals.KNOTS + 1):
            assert abs(arb(knots[j]) - (arb(j) / intervals.KNOTS).log()) < ROOM * U / 2


def check_exp_knots():
    coarse, fine = intervals.exp_knots()
    with precision(200):
        for index, knot in enumerate(coarse):
            assert abs(arb(knot) / arb(index - intervals.EXP_RANGE).exp() - 1) < ROOM * U
        for index, knot in enumerate(fine):
            assert abs(arb(knot) / (arb(index) / intervals.KNOTS).exp() - 1) < ROOM * U


def check_log_bound():
    r = arb(1) / intervals.KNOTS
    assert r**6 / 6 / (1 - r) + 12 * U * r < U / 4
    product = ROOM * U / 2 / arb(2).log() + U
    constant, slope = ROOM * U / 2 + U / 4 + U + product + 2 * U, product + U + 2 * U
    used = arb(intervals.LOG_ERROR) * (1 - 3 * U)
    assert constant < used and slope < used


def check_exp_bound():
    r = arb(1) / (2 * intervals.KNOTS)
    assert r**5 / 120 * (2 * r).exp() < U / 4
    with precision(200):
        worst = (1 + ROOM * U) ** 2 * (1 + U / 4) * (1 + 2 * U) * (1 + U) ** 2 - 1
        assert worst / (1 - worst) < arb(intervals.EXP_ERROR)
