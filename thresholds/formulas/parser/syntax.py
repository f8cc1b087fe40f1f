"""From tokens to nodes: run the grammar, then decide what each run of neighbours means."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any, TypeAlias

import lark

from thresholds.formulas.parser.lexer import APART, TOUCHING, Lexeme, Lexer
from thresholds.formulas.parser.neighbours import Neighbours, Piece, ambiguous, unknown_function
from thresholds.formulas.parser.source import Source, Unreadable
from thresholds.formulas.parser.tree import Node, call, is_label, negative, power, product, quotient

#: A lark tree. Its children are trees or tokens, as the grammar says; a token's value is its `Lexeme`.
Branch: TypeAlias = Any

#: How many functions, powers or marks may follow one another with no bracket between.
_MAX_CHAIN = 4


class _Scanned(lark.lexer.Lexer):
    """Hands lark the tokens that `Lexer` has already found."""

    def __init__(self, configuration: Any) -> None:
        pass

    def lex(self, tokens: Sequence[Lexeme]) -> Iterator[lark.Token]:  # type: ignore[override]
        return (lark.Token(token.kind, token) for token in tokens)


@cache
def _grammar() -> lark.Lark:
    return lark.Lark.open(
        "grammar.lark", rel_to=__file__, parser="lalr", lexer=_Scanned, start=["formula", "conditions"]
    )


class Syntax:
    """The parse of one text, from the grammar's rule `start`."""

    def __init__(self, source: Source, start: str) -> None:
        self.source = source
        self.tokens = tokens = Lexer(source, conditions=start == "conditions").scan()
        _check_names(tokens)
        _check_chains(tokens)
        following = [*tokens[1:], Lexeme("", "", 0)]
        variables = {
            token.value
            for token, after in zip(tokens, following, strict=False)
            if token.kind == "NAME" and after.kind not in ("OPEN", "SUPERSCRIPT")
        }
        self.neighbours = Neighbours(source, variables)
        try:
            self.tree: Branch = _grammar().parse(tokens, start=start)
        except lark.UnexpectedToken as error:
            raise self._unexpected(error.token, start) from None

    def _unexpected(self, token: lark.Token, start: str) -> Unreadable:
        if token.type == "$END":
            reason = "the text ends where a number or a name should follow" if self.tokens else "it is empty"
            return Unreadable(reason, self.source.places[-1])
        if token.type == "RELATION" and start == "formula":
            return Unreadable("this is a comparison; give the formula on one side of it", token.value.at)
        if token.type == "_COMMA" and start == "formula":
            return Unreadable("give one formula, with no list or condition after it", token.value.at)
        return Unreadable("this is out of place; a number, a name or an operator is missing", token.value.at)

    def expression(self, tree: Branch) -> Node:
        """Return the node for any rule that stands for a value."""
        parts = tree.children
        if tree.data == "over":
            return quotient(self.expression(parts[0]), self.expression(parts[2]))
        if tree.data == "lattice":
            args, sign = [self.expression(part) for part in parts[::2]], parts[1].value
            if len({token.value.value for token in parts[1::2]}) > 1 or any(
                p.data == "sum" for p in parts[::2]
            ):
                raise Unreadable("the reach of this ∨ or ∧ is unclear; add brackets", sign.at)
            return call(sign.value, sign.at, *args)
        if tree.data == "sum":
            terms = [self.expression(parts[0])]
            for sign, part in zip(parts[1::2], parts[2::2], strict=True):
                term = self.expression(part)
                terms.append(negative(term) if sign.value.value == "-" else term)
            return Node("sum", terms[0].at, args=tuple(terms))
        return self._term(parts)

    def _run(self, tree: Branch) -> tuple[bool, list[Piece]]:
        """Return whether a run starts with a minus, and its factors."""
        parts = tree.children
        signed = isinstance(parts[0], lark.Token)
        for before, after in pairwise(parts):
            listed = (
                _is(after, "factor") and _is(after.children[0], "group") and after.children[0].children[3:]
            )
            if listed and _is(before, "factor") and (piece := self._piece(before)).form == "name":
                raise unknown_function(piece)
        pieces = [self._piece(part) for part in parts[signed:]]
        return signed and parts[0].value.value == "-", self.neighbours.factors(pieces)

    def _term(self, parts: list[Any]) -> Node:
        minus, factors = self._run(parts[0])
        done: list[Node] = []  # the factors before the latest run
        for token, run in zip(parts[1::2], parts[2::2], strict=True):
            operator, last = token.value, factors[-1]
            negated, following = self._run(run)
            right = product(piece.node for piece in following)
            right = negative(right) if negated else right
            if last.apply and last.argument and operator.value != "·":
                if operator.value == "*" and operator.gap == TOUCHING and not following[0].is_logarithm:
                    inside = last.apply(product([last.argument, right]))
                    raise ambiguous(operator.at, inside, product([last.node, right]))
                # Nobody writes log 1 for 0, so log 1/δ has one meaning.
                if (
                    operator.value == "/"
                    and last.is_logarithm
                    and last.argument.value == "1"
                    and len(following) == 1
                ):
                    argument = quotient(last.argument, right)
                    node = last.apply(argument)
                    factors[-1] = replace(last, node=node, core=node, argument=argument)
                    continue
            if operator.value == "/":
                self.neighbours.divide(factors, following, operator.at)
                right = Node("reciprocal", right.at, args=(right,))
            done += [piece.node for piece in factors]
            # The whole run is now one factor; what follows is judged by how the run ended.
            if operator.value == "/" or negated:
                following = [replace(following[-1], node=right, loose=False)]
            factors = following
        node = product([*done, *(piece.node for piece in factors)])
        return negative(node) if minus else node

    def _piece(self, tree: Branch) -> Piece:
        if tree.data == "head":
            token = tree.children[0].value
            node = Node("name", token.at, token.value)
            return Piece(node, token, node, "head", apply=lambda argument: self._call(tree, [argument]))
        primary, *marks = tree.children
        piece = self._primary(primary)
        if len(marks) > _MAX_CHAIN:
            raise Unreadable("too many marks follow this; add brackets", piece.first.at)
        node, raised, loose = piece.node, False, False
        for mark in sorted(marks, key=lambda mark: getattr(mark, "type", "") != "POSITIVE_PART"):
            if isinstance(mark, lark.Token):
                at, zero = mark.value.at, Node("number", mark.value.at, "0")
                node = (
                    call("factorial", at, node) if mark.type == "FACTORIAL" else call("max", at, node, zero)
                )
                continue
            if raised:
                raise Unreadable("a second superscript is unclear; add brackets", mark.children[0].value.at)
            raised, loose = True, mark.data == "caret"
            node = power(node, self._caret(mark) if loose else self._single(mark.children[1]))
            loose = loose and not _is(mark.children[-1].children[0], "group")
        if marks and piece.form == "call" and not _is_visible(primary.children[1]):
            raise Unreadable("this could belong to the function or to its argument; add brackets", node.at)
        if piece.form == "name" and node.kind == "power" and is_label(*node.args):
            raise Unreadable("a count's superscript may be a label; for a power write (N_a)^t", node.at)
        return replace(piece, node=node, loose=loose)

    def _caret(self, tree: Branch) -> Node:
        caret, *sign, factor = tree.children
        if any(not _is(mark, "caret") for mark in factor.children[1:]):
            raise Unreadable("the reach of this power is unclear; add brackets", caret.value.at)
        above = factor
        for _ in range(_MAX_CHAIN):
            above = above.children[-1].children[-1] if _is(above.children[-1], "caret") else above
        if _is(above.children[-1], "caret"):
            raise Unreadable("this tower of powers is too large", caret.value.at)
        exponent = self._piece(factor).node
        return negative(exponent) if sign and sign[0].value.value == "-" else exponent

    def _primary(self, tree: Any) -> Piece:
        if isinstance(tree, lark.Token):
            token = tree.value
            node = Node(token.kind.lower(), token.at, token.value)
            return Piece(node, token, node, "number" if token.kind == "NUMBER" else "name")
        form, (first, *parts) = str(tree.data), tree.children
        token = (first.children[0] if form == "call" else first).value
        if form == "group":
            node, form = self._single(tree), "brackets" if _is_visible(tree) else "braces"
        elif form == "call":
            node = self._call(first, self._arguments(parts[0], token.value))
        elif form == "fence":
            node = call(token.value, token.at, self.expression(parts[0]))
        elif form == "fraction":
            node = quotient(*map(self._single, parts))
        elif form == "binomial":
            node, form = call("binomial", token.at, *map(self._single, parts)), "root"
        elif len(parts) == 1:
            node = call("sqrt", token.at, self._single(parts[0]))
        else:
            index, radicand = map(self._single, parts)
            node = power(radicand, quotient(Node("number", token.at, "1"), index))
        return Piece(node, token, node, form)

    def _single(self, group: Branch) -> Node:
        opener, *inside, _ = group.children
        if len(inside) > 1:
            raise Unreadable("only a known function takes a list of arguments", opener.value.at)
        return self.expression(inside[0])

    def _arguments(self, group: Branch, function: str) -> list[Node]:
        inside = group.children[1:-1]
        if len(inside) == 1 and (inner := _only_group(inside[0], vector=function in ("max", "min"))):
            return self._arguments(inner, function)
        return [self.expression(part) for part in inside]

    def _call(self, head: Branch, args: list[Node]) -> Node:
        token, scripts = head.children[0].value, {part.data: part.children[-1] for part in head.children[1:]}
        name, at = token.value, token.at
        if "base" in scripts:
            base = self._single(scripts["base"])
            if len(args) > 1:
                raise Unreadable(f"{name} with a subscript takes one argument", at)
            node = call(name, at, base, *args) if name == "h_tilde" else _logarithm(args[0], base)
        elif name == "log" and len(args) == 2:
            # Python and R put the base last, and Julia first.
            last = args[1].value in ("2", "10") and args[0].kind != "number" and token.variant == ""
            if not (last or token.variant in ("math", "base")):
                raise Unreadable("languages differ on which argument is the base; write log(x)/log(b)", at)
            node = _logarithm(*args)
        elif name == "loglog":
            node = call("log", at, call("log", at, *args))
        else:
            node = call(name, at, *args)
        return power(node, self._single(scripts["script"])) if "script" in scripts else node


def _logarithm(argument: Node, base: Node) -> Node:
    if base.kind == "number" and base.value in ("2", "10"):
        return call("log" + base.value, argument.at, argument)
    return quotient(call("log", argument.at, argument), call("log", base.at, base))


def _is(part: Any, rule: str) -> bool:
    return isinstance(part, lark.Tree) and part.data == rule


def _only_group(tree: Branch, vector: bool = False) -> Branch | None:
    """Return the group that is all of an expression; with `vector`, also that of R's c(a, b)."""
    if not _is(tree, "term") or len(tree.children) > 1:
        return None
    pieces = tree.children[0].children
    if not all(_is(piece, "factor") and len(piece.children) == 1 for piece in pieces):
        return None
    *before, last = (piece.children[0] for piece in pieces)
    if not _is(last, "group"):
        return None
    named_c = len(before) == 1 and isinstance(before[0], lark.Token) and before[0].value.value == "c"
    return last if not before or (vector and named_c and len(last.children) > 3) else None


def _is_visible(group: Branch) -> bool:
    """Say whether a group is typeset in brackets: it has its own, or its braces hold nothing but some."""
    inner = _only_group(group.children[1])
    return group.children[0].value.value != "{" or (inner is not None and _is_visible(inner))


def _check_names(tokens: list[Lexeme]) -> None:
    """Refuse two different things that would get one name."""
    seen: dict[str, tuple[str, str]] = {}
    for token in tokens:
        if token.kind == "NAME" or (token.kind == "FUNCTION" and token.value in ("zeta", "Gamma", "Phi")):
            look = (token.kind, token.variant if token.kind == "NAME" else "")
            if seen.setdefault(token.value, look) != look:
                raise Unreadable(
                    f"two different things would both be called {token.value}; rename one", token.at
                )


def _check_chains(tokens: list[Lexeme]) -> None:
    """Refuse what nests too deeply without brackets, and a sign that is repeated across a line break."""
    functions = 0
    for before, token in pairwise(tokens):
        functions = functions + 1 if before.kind == token.kind == "FUNCTION" else 0
        if functions > _MAX_CHAIN:
            raise Unreadable("too many functions in a row; add brackets", token.at)
        if before.kind == token.kind == "SIGN" and (token.gap == APART or before.value == token.value == "-"):
            raise Unreadable(
                "this sign may only repeat the one before it; remove one or add brackets", token.at
            )
