"""A formula as it was read, before any algebra, and the text that says so."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from thresholds.formulas.parser.lexer import Lexer
from thresholds.formulas.parser.normalise import normalise
from thresholds.formulas.parser.source import Unreadable


@dataclass(frozen=True)
class Node:
    """One operation, or one leaf.

    Attributes
    ----------
    kind : str
        number, name, constant, threshold, sum, negative, product, reciprocal, power or call.
        A reciprocal stands only in a product, and never first.
    at : int
        Its index in the typed text.
    value : str
        The text of a leaf, or the function that is called.
    args : tuple of Node
    """

    kind: str
    at: int
    value: str = ""
    args: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all below it."""
        yield self
        for arg in self.args:
            yield from arg.walk()


def call(name: str, at: int, *args: Node) -> Node:
    """Return the function `name` of `args`."""
    return Node("call", at, name, args)


def power(base: Node, exponent: Node) -> Node:
    """Return `base` to the power `exponent`."""
    return Node("power", exponent.at, args=(base, exponent))


def negative(node: Node) -> Node:
    """Return minus `node`."""
    return Node("negative", node.at, args=(node,))


def product(factors: Iterable[Node]) -> Node:
    """Return one flat product."""
    flat = [part for node in factors for part in (node.args if node.kind == "product" else [node])]
    return flat[0] if len(flat) == 1 else Node("product", flat[0].at, args=tuple(flat))


def quotient(top: Node, bottom: Node) -> Node:
    """Return `top` over `bottom`."""
    return product([top, Node("reciprocal", bottom.at, args=(bottom,))])


def is_label(base: Node, exponent: Node) -> bool:
    """Say whether a power looks like N_a^t, which is how some papers write a count."""
    return base.kind == exponent.kind == "name" and bool(
        re.fullmatch(r"[NTn]_[a-z]\w*\^[a-z]", f"{base.value}^{exponent.value}")
    )


def written(node: Node) -> str:
    """Return `node` as plain text with every operator shown. It reads back as the same node."""
    if node.kind == "name":
        return node.value if _reads_as_itself(node.value) else f"`{node.value}`"
    if node.kind == "call":
        return f"{node.value}({', '.join(map(written, node.args))})"
    if node.kind == "sum":
        first, *rest = (_within(term, "sum") for term in node.args)
        return first + "".join(f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in rest)
    if node.kind == "negative":
        return "-" + _within(node.args[0], "sum", "negative")
    if node.kind == "product":
        # (1/2)*t, since a reader may take 1/2*t either way.
        runs, divided = [""], False
        for factor in node.args:
            if divided and factor.kind != "reciprocal":
                runs[-1:] = [f"*({runs[-1][1:]})", ""]
            divided = factor.kind == "reciprocal"
            runs[-1] += "*" * (not divided) + _within(factor, "sum", "negative")
        return "".join(runs)[1:]
    if node.kind == "reciprocal":
        return "/" + _within(node.args[0], "sum", "negative", "product")
    if node.kind == "power":
        base, exponent = (_within(arg, "sum", "negative", "product", "power") for arg in node.args)
        exponent = "(1)" if exponent == "1" else exponent  # t^1/2 would be refused
        return f"({base})^{exponent}" if is_label(*node.args) else f"{base}^{exponent}"
    return node.value


def _within(node: Node, *bracketed: str) -> str:
    return f"({written(node)})" if node.kind in bracketed else written(node)


@lru_cache(maxsize=1024)
def _reads_as_itself(name: str) -> bool:
    if re.fullmatch("[A-Za-df-z]", name):
        return True
    try:
        tokens = Lexer(normalise(name), conditions=True).scan()
    except Unreadable:
        return False
    return [(token.kind, token.value) for token in tokens] == [("NAME", name)]
