"""Claims and domains: chains of comparisons, intervals, and which variables are integers."""

from dataclasses import dataclass
from itertools import pairwise

import lark
import sympy

from thresholds.formulas.parser.build import Builder
from thresholds.formulas.parser.lexer import Lexeme
from thresholds.formulas.parser.source import Unreadable
from thresholds.formulas.parser.syntax import Branch, Syntax
from thresholds.formulas.parser.tree import Node, written

_RELATIONS = {"<": sympy.Lt, "<=": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge, "=": sympy.Eq, "!=": sympy.Ne}


@dataclass(frozen=True)
class Conditions:
    """What a claim or a domain says. Every symbol is a plain ``Symbol(name, real=True)``.

    Attributes
    ----------
    relations : tuple of sympy relationals
        Unevaluated, and all meant to hold. A chain gives one for each link.
    integers : tuple of str
        The names declared to be integers.
    requires : tuple of sympy conditions
        Where the text as typed is real and finite, innermost first. sympy cancels x/x and exp(log(x)),
        so `relations` alone do not say. Each is a relational, but for a power with a variable exponent,
        which gives an ``Or``: the base is positive, or zero, or the exponent is whole.
    reading : str
        The text as it was understood.
    """

    relations: tuple[sympy.Basic, ...] = ()
    integers: tuple[str, ...] = ()
    requires: tuple[sympy.Basic, ...] = ()
    reading: str = ""


@dataclass
class Chain:
    """``a < b <= c``, perhaps with a set that its one variable belongs to."""

    operands: list[Node]
    signs: list[str]
    member_of: Branch | str | None
    #: The ``A`` of ``A := a < b``.
    defines: Lexeme | None = None

    @property
    def names(self) -> list[str]:
        return [name for node in self.operands for name in _names(node)]

    @property
    def is_bare(self) -> bool:
        return not self.signs and self.member_of is None


def conditions(syntax: Syntax, chains: list[Chain]) -> Conditions:
    """Return what some of the chains that `syntax` has parsed say."""
    builder = Builder(lambda name: sympy.Symbol(name, real=True), keeps_domain=True)
    relations: list[sympy.Basic] = []
    integers: dict[str, None] = {}
    reading = []
    for chain in chains:
        for operands, signs in _comparisons(syntax, chain):
            links = zip(signs, pairwise(operands), strict=True)
            relations += [
                _RELATIONS[sign](builder.build(left), builder.build(right), evaluate=False)
                for sign, (left, right) in links
                if not _is_vacuous(left, sign, right)
            ]
            links_text = (f" {sign} {written(node)}" for sign, node in zip(signs, operands[1:], strict=True))
            reading.append(written(operands[0]) + "".join(links_text))
        if isinstance(chain.member_of, str):
            name, integer = _subject(chain), chain.member_of[0] == "Z"
            integers |= {name.value: None} if integer else {}
            reading += [f"{written(name)} {'integer' if integer else 'real'}"]
    return Conditions(tuple(relations), tuple(integers), builder.requires, ", ".join(reading))


def read_chain(syntax: Syntax, tree: Branch) -> Chain:
    """Return the chain for one of the grammar's conditions."""
    chain = Chain([], [], None)
    for part in tree.children:
        if isinstance(part, lark.Token) and part.type == "RELATION":
            chain.signs.append(part.value.value)
        elif isinstance(part, lark.Token) and part.type == "DEFINED":
            chain.defines = part.value
        elif isinstance(part, lark.Token):
            chain.member_of = part.value.value
        elif part.data == "interval":
            chain.member_of = part.children[0]
        else:
            chain.operands.append(syntax.expression(part))
    if "!=" in chain.signs and len(chain.signs) > 1:
        raise Unreadable("a chain with != is unclear; write each condition apart", chain.operands[1].at)
    return chain


def distributed(chains: list[Chain]) -> list[Chain]:
    """Give each name of ``a, b > 0`` the condition that ends the list."""
    for first, second in pairwise(chains):
        if _may_share_bounds(first, second):
            raise Unreadable(
                "the bounds could hold for both names or for one each; give each name its own range",
                second.operands[0].at,
            )
    following: Chain | None = None
    for chain in reversed(chains):
        if chain.is_bare:
            first_name = chain.operands[0].kind == "name" and not chain.defines
            if following is None or not first_name or following.operands[0].kind != "name":
                raise Unreadable(
                    "this is no condition; compare it with <, <=, >, >= or =", chain.operands[0].at
                )
            chain.operands += following.operands[1:]
            chain.signs, chain.member_of = following.signs, following.member_of
        following = chain
    return chains


def _may_share_bounds(first: Chain, second: Chain) -> bool:
    """Say whether two conditions look like ``0 < p, q < 1``, which papers write for two ranges."""
    if len(first.signs) != 1 or first.signs[0][0] not in "<>" or second.member_of is not None:
        return False
    (low, one), (other, *high) = first.operands, second.operands
    names = one.kind == other.kind == "name" and one.value != other.value
    return (
        names and not any(map(_names, [low, *high])) and all(s[0] == first.signs[0][0] for s in second.signs)
    )


def _names(node: Node) -> list[str]:
    return [part.value for part in node.walk() if part.kind in ("name", "threshold")]


def _subject(chain: Chain) -> Node:
    """Return the name that a chain such as ``1 <= n <= 9 integer`` is about."""
    names = [node for node in chain.operands if node.kind == "name"]
    if len(names) != 1:
        raise Unreadable("say of one name at a time what kind of number it is", chain.operands[0].at)
    return names[0]


def _comparisons(syntax: Syntax, chain: Chain) -> list[tuple[list[Node], list[str]]]:
    """Return the chain's own comparisons, and those that its set implies."""
    found = [(chain.operands, chain.signs)] if chain.signs else []
    if isinstance(chain.member_of, str):
        name = _subject(chain)
        if sign := chain.member_of[1:-1]:
            found.append(([name, Node("number", name.at, "0")], [sign]))
    elif chain.member_of is not None:
        opener, *ends, closer = chain.member_of.children
        if len(ends) != 2 or opener.value.value not in ("(", "[") or chain.signs:
            raise Unreadable("write an interval such as x in (0, 1], or a comparison", opener.value.at)
        low, high = map(syntax.expression, ends)
        signs = ["<" if end.value.value in "()" else "<=" for end in (opener, closer)]
        found.append(([low, chain.operands[0], high], signs))
    return found


def _is_vacuous(left: Node, sign: str, right: Node) -> bool:
    """Say whether a comparison only puts a number below infinity, or above its negative."""

    def infinite(node: Node) -> bool:
        return (node.kind, node.value) == ("constant", "inf")

    low, high = (left, right) if sign[0] == "<" else (right, left)
    return sign[0] in "<>" and (infinite(high) or (low.kind == "negative" and infinite(low.args[0])))
