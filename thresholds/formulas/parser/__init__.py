"""Read a formula as it stands in a paper or a program, or refuse it and point at the place.

The text passes through `normalise`, `frame`, `lexer`, `syntax` (with `grammar.lark` and `neighbours`) and
`build`. No step evaluates it as code.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache

import sympy

from thresholds.basics.errors import ParseError, quoted
from thresholds.formulas.evaluation.balls import enclose
from thresholds.formulas.parser.build import Builder, requirements
from thresholds.formulas.parser.conditions import Conditions
from thresholds.formulas.parser.frame import sides, trimmed
from thresholds.formulas.parser.lemma import domain, lemma
from thresholds.formulas.parser.normalise import normalise
from thresholds.formulas.parser.source import Source, Unreadable, pointing
from thresholds.formulas.parser.syntax import Syntax
from thresholds.formulas.parser.tree import Node, written
from thresholds.formulas.symbols import variable
from thresholds.formulas.threshold import Threshold
from thresholds.special.arb import precision

__all__ = ["Conditions", "parse", "read_conditions", "read_lemma"]


def parse(text: str) -> Threshold:
    r"""Read a formula in LaTeX, in plain or Unicode text, or in one line of Python, R or Julia.

    Parameters
    ----------
    text : str
        It may have a left-hand side, delimiters and closing punctuation. ``log`` is natural.

    Returns
    -------
    Threshold
        With no guarantee. Its `reading` shows how the text was understood.

    Raises
    ------
    ParseError
        If the text cannot be read, or could be read in more than one way.

    Examples
    --------
    >>> parse(r"$\beta(t,\delta) = \log\frac{2t(K-1)}{\delta}.$").reading
    'log(2*t*(K - 1)/delta)'
    >>> parse("rate = np.log((1 + np.log(t)) / delta)")(t=100, delta=0.05)
    4.719421...
    """
    with _pointing_into(text):
        return _threshold(text)


def read_conditions(text: str) -> Conditions:
    """Read a domain: comparisons, intervals and ``n integer``, parted by commas or "and".

    Examples
    --------
    >>> found = read_conditions("0 < p < q, x in (0, 1], n integer and log(x)/n <= 1")
    >>> found.relations
    (0 < p, p < q, 0 < x, x <= 1, log(x)/n <= 1)
    >>> found.integers, found.requires
    (('n',), (x > 0, Ne(n, 0)))
    """
    with _pointing_into(text):
        return domain(_conditions(text)) if text.strip() else Conditions()


def read_lemma(text: str, where: str = "") -> tuple[Conditions, Conditions]:
    r"""Return what a lemma claims, and its domain: its premise and quantifiers, then the conditions `where`.

    Examples
    --------
    >>> claim, given = read_lemma(r"\forall a > 0, x \geq a \Rightarrow f(x) := x/a \geq 1", "a < 9")
    >>> claim.reading, given.reading
    ('x/a >= 1', 'a > 0, x >= a, a < 9')
    """
    outer = read_conditions(where)
    names = {symbol.name for relation in outer.relations for symbol in relation.free_symbols}
    with _pointing_into(text):
        claim, inner = lemma(_conditions(text), names) if text.strip() else (Conditions(), Conditions())
    return claim, Conditions(
        inner.relations + outer.relations,
        tuple(dict.fromkeys(inner.integers + outer.integers)),
        inner.requires + outer.requires,
        ", ".join(filter(None, (inner.reading, outer.reading))),
    )


def _conditions(text: str) -> Syntax:
    return Syntax(trimmed(normalise(text)), "conditions")


@contextmanager
def _pointing_into(text: str) -> Iterator[None]:
    if not isinstance(text, str):
        raise ParseError(f"A formula must be text; got {quoted(text)}. Put it in quotes.")
    try:
        yield
    except Unreadable as refusal:
        reason = refusal.reason + "." * (refusal.reason[-1] != "?")
        raise ParseError(f"Cannot read the text {pointing(text, refusal.at)}: {reason}") from None


@lru_cache(maxsize=256)
def _threshold(text: str) -> Threshold:
    first, *others = map(_formula, sides(normalise(text)))
    builder = Builder(variable)
    expr = builder.build(first)
    for other in others:
        if not _agree(expr, Builder(variable).build(other)):
            raise Unreadable("this side differs from the one before it; give only the one you mean", other.at)
    # Evaluation itself finds where `expr` is undefined. Only what sympy has cancelled needs a condition.
    kept = {
        condition
        for part in sympy.preorder_traversal(expr)
        if part.is_Pow or part.is_Function
        for condition in requirements(part.func, part.args)
    }
    cancelled = [condition for condition in builder.requires if condition not in kept]
    return Threshold.from_expression(expr, written(first), cancelled)


def _formula(source: Source) -> Node:
    syntax = Syntax(source, "formula")
    return syntax.expression(syntax.tree.children[0])


def _agree(first: sympy.Expr, second: sympy.Expr) -> bool:
    """Say whether two sides of an equation are equal at each of a few points, where both are real."""
    names = sorted(symbol.name for symbol in first.free_symbols | second.free_symbols)
    compared = False
    for scale in (Fraction(1, 97), Fraction(31, 17), Fraction(1009, 7)):
        point = {name: scale * (i + 7) / 7 for i, name in enumerate(names)}
        point |= {"delta": 1 / (scale + 19)}
        with precision(256):
            gap = enclose(first, point) - enclose(second, point)
        if gap.is_finite() and not gap.contains(0):
            return False
        compared = compared or gap.is_finite()
    return compared
