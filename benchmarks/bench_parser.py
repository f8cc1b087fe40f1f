"""Reading formulas: each text is new to the parser's cache and to sympy's."""

from itertools import count

from harness import Case, cli

THRESHOLD = (
    r"$\beta(t,\delta) = 6\ln(1+\ln\frac t2)+2\mathcal{C}_{\exp}\left(\frac12\ln\frac{K-%d}{\delta}\right).$"
)
LONG = " + ".join(rf"\log\frac{{{i + 2}t}}{{\delta + %d}}" for i in range(40))


def reading(template):
    def prepare():
        from thresholds import parse

        numbers = count(1)
        return lambda: parse(template.replace("%d", str(next(numbers))))

    return prepare


CASES = [
    Case("parse a published threshold", reading(THRESHOLD)),
    Case("parse 40 terms, near the size limit", reading(LONG)),
    cli("eval a LaTeX formula", "eval", THRESHOLD % 1, "--t", "1000", "--delta", "0.05", "-K", "10"),
    cli("refuse 9^9^9^9", "eval", "9^9^9^9", status=(2,), goal="as quick as any eval"),
]
