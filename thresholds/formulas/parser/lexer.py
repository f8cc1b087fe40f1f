"""Tokens of a normalised text, with TeX's arguments made explicit and brackets balanced."""

import re
from dataclasses import dataclass

from thresholds.formulas.catalogue import find
from thresholds.formulas.parser import spellings as sp
from thresholds.formulas.parser.frame import LEFT_SIDE
from thresholds.formulas.parser.normalise import BRACED, NUMBER, SCRIPT
from thresholds.formulas.parser.source import (
    BLANK,
    END,
    JOINT,
    MARKED,
    MAX_DEPTH,
    MAX_TOKENS,
    START,
    THIN,
    WIDE,
    Source,
    Unreadable,
    word,
)

TOUCHING, SPACED, APART = range(3)
#: The values of a LINK, which joins the clauses of a lemma.
FOR, IF, WHERE, THEN, SO = "FIWTS"

_NAME = rf"[A-Za-z]|{MARKED}"
_OPENS = rf"{BLANK}*+(?:\{{?[(\[]|\\\{{)"
_TEX_SUBSCRIPT = rf"_(?!\{{?\+)({SCRIPT}|-1)"
_PLAIN_SUBSCRIPT = rf"_(?!\{{?\+)({BRACED}|{MARKED}|\\[A-Za-z]+|\d+|[A-Za-z]+|-1)"
_CLOSERS = {
    "(": ")",
    "[": "]",
    "{": "}",
    r"\{": r"\}",
    r"\lceil": r"\rceil",
    r"\lfloor": r"\rfloor",
    r"\lvert": r"\rvert",
    "|": "|",
}
_FENCES = {r"\lceil": "ceil", r"\lfloor": "floor", r"\lvert": "abs", "|": "abs"}
_SIMPLE = {
    **{sign: ("SIGN", sign) for sign in "+-"},
    **{relation: ("RELATION", relation) for relation in ("<", ">", "<=", ">=", "=", "!=")},
    "==": ("RELATION", "="),
    "*": ("OPERATOR", "*"),
    r"\cdot": ("OPERATOR", "·"),
    "/": ("OPERATOR", "/"),
    ",": ("_COMMA", ","),
    ";": ("_COMMA", ","),
    "&": ("_AND", "and"),
    "&&": ("_AND", "and"),
    "!": ("FACTORIAL", "!"),
    r"\vee": ("LATTICE", "max"),
    r"\wedge": ("LATTICE", "min"),
    r"\over": ("OVER", "/"),
    r"\infty": ("CONSTANT", "inf"),
    r"\surd": ("FUNCTION", "sqrt"),
}
_ENDS_OPERAND = {
    "NUMBER",
    "NAME",
    "CONSTANT",
    "THRESHOLD",
    "CLOSE",
    "_FENCE_END",
    "FACTORIAL",
    "POSITIVE_PART",
}
_KINDS_OF_NUMBER = {"integer": "Z", "integers": "Z", "real": "R", "reals": "R", "positive": "R>0"}
_WE_HAVE = rf"(?:we|{START}we{END}){BLANK}*+{word('have')}(?:{word('that')})?"
_COLON = rf"(?::|\\colon(?![A-Za-z]))(?!=){BLANK}*+"
_LINKS = {
    FOR: rf"\\forall(?![A-Za-z])|{word('for|For')}(?:{word('all|any|each|every')})?"
    rf"|{word('such')}{word('that')}",
    IF: rf"(?:{_COLON})?{word('if|If|when|whenever')}",
    WHERE: word("with|where"),
    THEN: rf"\\implies(?![A-Za-z])|==?>|{word('then|Then|implies')}(?:{_WE_HAVE}|{word('that')})?",
    SO: f"{_COLON}|{_WE_HAVE}",
}
_REFUSED_LINKS = {
    rf"\\iff(?![A-Za-z])|<==?>|{word('iff')}|{word('if')}{word('and')}{word('only')}": (
        "an equivalence is two claims; check each direction apart, as PREMISE => CLAIM"
    ),
    rf"\\exists(?![A-Za-z])|{word('some|exists')}": (
        "a claim is checked at every point of its domain; give the value that is said to exist"
    ),
}


@dataclass(frozen=True)
class Lexeme:
    """A token.

    Attributes
    ----------
    kind : str
        The grammar's terminal.
    value : str
    at : int
        Its index in the typed text.
    gap : int
        How far it stands from the token before: TOUCHING, SPACED or APART.
    variant : str
        What the name leaves out: a font, an owner such as ``self``, the time of a count.
    """

    kind: str
    value: str
    at: int
    gap: int = TOUCHING
    variant: str = ""


def is_word(name: str) -> bool:
    """Say whether `name` is a word, and not a letter with digits or subscripts."""
    stem = name.partition("_")[0].rstrip("0123456789")
    return len(stem) > 1 and stem not in sp.GREEK and stem != "eps"


def _flat(script: str) -> str:
    """Return a subscript or superscript without its markup."""
    script = re.sub(rf"\|[^{END}]*{END}|[{{}}(){START}{END}]|{BLANK}", "", script)
    return re.sub(r"\^?(?:\*|\\star)", "_star", script).replace(",", "_").replace("'", "_prime").lstrip("_")


class Lexer:
    """Scan `source`. `conditions` admits the words of a domain."""

    def __init__(self, source: Source, *, conditions: bool) -> None:
        self.source, self.conditions = source, conditions
        self.index = self.start = self.gap = self.depth = 0
        self.tokens: list[Lexeme] = []

    def scan(self) -> list[Lexeme]:
        """Return all the tokens."""
        while self._skip_blanks():
            self._token(closer="")
        return self.tokens

    def _fail(self, reason: str, index: int | None = None) -> Unreadable:
        return Unreadable(reason, self.source.places[self.start if index is None else index])

    def _peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern).match(self.source.text, self.index)

    def _take(self, pattern: str) -> re.Match[str] | None:
        if match := self._peek(pattern):
            self.index = match.end()
        return match

    def _emit(self, kind: str, value: str = "", variant: str = "") -> None:
        if len(self.tokens) == MAX_TOKENS:
            raise self._fail(f"the limit is {MAX_TOKENS} numbers, names, operators and brackets")
        self.tokens.append(Lexeme(kind, value, self.source.places[self.start], self.gap, variant))
        self.gap = TOUCHING

    def _skip_blanks(self) -> bool:
        """Move to the next token, and say whether there is one."""
        if blanks := self._take(f"{BLANK}+"):
            self.gap = APART if WIDE in blanks[0] else SPACED if blanks[0].strip(JOINT) else TOUCHING
        self.start = self.index
        return self.index < len(self.source.text)

    def _after_operand(self) -> bool:
        return bool(self.tokens) and self.tokens[-1].kind in _ENDS_OPERAND

    def _token(self, closer: str) -> None:
        if self.conditions and (self._link() or self._domain_words() or self._end_of_quantifier()):
            return
        if number := self._take(NUMBER):
            return self._number(number[0])
        if name := self._take(_NAME):
            return self._name(name[0])
        if self._take(r"[_^](?:\{\+\}|\+(?![\d(]))"):
            if not self.tokens or self.tokens[-1].kind != "CLOSE":
                raise self._fail("a positive part needs brackets: write (x)_+ or max(x, 0)")
            return self._emit("POSITIVE_PART")
        if self._take(r"\^"):
            return self._superscript()
        if closer in (")", "]") and self._in_divergence() and self._take(r"\\\||\|\|?"):
            return self._emit("_COMMA", ",")
        symbol = self._take(r"\\[A-Za-z]+|\\.|[<>=!]=|&&|//|!!|(?s:.)")
        assert symbol is not None
        return self._symbol(symbol[0])

    def _symbol(self, text: str) -> None:
        if text in _SIMPLE:
            self._emit(*_SIMPLE[text])
        elif text in _CLOSERS:
            self._bracket(text)
        elif text in _CLOSERS.values():
            raise self._fail("this bracket closes nothing, or a bracket of another kind")
        elif text in (r"\frac", r"\binom"):
            self._emit("FRACTION" if text == r"\frac" else "BINOMIAL", text)
            self._argument()
            self._argument()
        elif text == r"\sqrt":
            self._emit("ROOT", text)
            if self._peek(r"\["):
                self._emit("_INDEX")
                self._argument()
            self._argument()
        elif text[1:] in sp.REFUSED_COMMANDS:
            raise self._fail(sp.REFUSED_COMMANDS[text[1:]])
        elif text[0] == "\\" and text[1:].isalpha():
            raise self._fail(f"{text} is not known here; if it is the paper's own macro, write it out")
        elif text == "//":
            raise self._fail("// rounds down in Python and is exact in Julia; write floor(a/b) or a/b")
        elif text == "_":
            raise self._fail("a subscript belongs directly after a name, once")
        else:
            raise self._fail(f"{text!r} has no meaning in a formula")

    def _in_divergence(self) -> bool:
        """Say whether a bar here separates the two arguments of kl(p || q)."""
        depth = 0
        for before, token in zip(self.tokens[-2::-1], self.tokens[::-1], strict=False):
            depth += (token.kind == "CLOSE") - (token.kind == "OPEN")
            if depth < 0:
                return (before.kind, before.value) == ("FUNCTION", "kl") and self._after_operand()
        return False

    def _descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self._fail(f"the limit is {MAX_DEPTH} levels of nesting")

    def _bracket(self, opener: str) -> None:
        opened, closer = self.start, _CLOSERS[opener]
        interval = bool(self.tokens) and self.tokens[-1].kind == "_IN"
        closes = r"[])]" if interval else re.escape(closer) + ("(?![A-Za-z])" if closer[-1].isalpha() else "")
        self._descend()
        self._emit(*(("FENCE", _FENCES[opener]) if opener in _FENCES else ("OPEN", opener)))
        while self._skip_blanks():
            if (closer != "|" or self._after_operand()) and (end := self._take(closes)):
                self.depth -= 1
                return self._emit("_FENCE_END" if opener in _FENCES else "CLOSE", end[0])
            if self._peek(r"[])}]|\\\}|\\r(?:ceil|floor|vert)"):
                break
            self._token(closer)
        raise self._fail(f"this bracket is not closed by {closer}", opened)

    def _argument(self) -> None:
        """Scan what TeX takes as an argument: a group, or else one character or command."""
        self._skip_blanks()
        if opener := self._take(r"[{(\[]"):
            return self._bracket(opener[0])
        self._descend()
        self._emit("OPEN", "{")
        if digit := self._take(r"\d" if self.source.latex else r"\d+(?:\.\d+)?"):
            self._emit("NUMBER", digit[0])
        elif name := self._take(_NAME):
            self._variable(*self._split(name[0]))
        elif command := self._take(r"\\(?:frac|sqrt)(?![A-Za-z])"):
            self._symbol(command[0])
        else:
            raise self._fail("an argument in braces is missing here")
        self._emit("CLOSE", "}")
        self.depth -= 1

    def _script_argument(self) -> None:
        if self.source.latex and self._peek(r"\d\.?\d"):
            raise self._fail("TeX raises or lowers only the first digit; put the number in braces")
        self._argument()

    def _superscript(self) -> None:
        if self._peek(rf"\{{\((?:{_NAME}|\d+)\)\}}|\{{?{START}(?!(?:{'|'.join(sp.GREEK)})\b)\w\w+{END}\}}"):
            raise self._fail("this superscript is a label, not a power; give the quantity a plain name")
        if self._peek(r"\{") or (self.source.latex and not self._peek(r"[-(]")):
            self._emit("SUPERSCRIPT")
            self._script_argument()
        else:
            self._emit("CARET", "^")

    def _number(self, text: str) -> None:
        mantissa, _, exponent = text.lower().partition("e")
        if exponent and mantissa != "1" and not self.source.identifiers:
            if self.source.latex and exponent[0] == "+":
                self.index, text = self.start + len(mantissa), mantissa
            elif self.source.latex or re.fullmatch(r"\+\d", exponent):
                raise self._fail(f"{text} could hold Euler's e or a power of ten; write 10^{{...}} or *e")
        if re.match(r"0\d", text):
            raise self._fail("a number starts with 0; write it without separators")
        if self._peek(r"L(?!\w)" if self.source.latex else f"{START}L{END}") and self.source.code:
            self.index += 3  # R's mark of an integer
        if self.conditions and self._take(r"\\?%"):
            text += "e-2" if not exponent else "%"
        self._emit("NUMBER", text.replace("_", "").removesuffix("."))

    @staticmethod
    def _split(name: str) -> tuple[str, str]:
        base, _, variant = name.strip(START + END).partition("|")
        return base, variant

    def _name(self, text: str) -> None:
        base, variant = self._split(text)
        if variant == "quoted":
            return self._variable(base, variant)
        if base in sp.FUNCTIONS or (base == "h_tilde" and self._peek("_")):
            if base == "ln" and self._peek("_"):
                raise self._fail("ln with a subscript may be an iterate; write log_2 or log log")
            return self._function(sp.FUNCTIONS.get(base, base), variant)
        name = base
        for _ in range(3):  # a subscript, a star and a prime, in any order
            if mark := self._take(r"'|\^\{?\\prime\}|\^\\prime|\^(?:\*|\\star|\{\*\}|\{\\star\})"):
                name += "_prime" if "'" in mark[0] or "prime" in mark[0] else "_star"
            elif self.source.latex and self._peek(r"_\d\d"):
                raise self._fail("TeX lowers only the first digit; put the subscript in braces")
            elif script := self._take(_TEX_SUBSCRIPT if self.source.latex else _PLAIN_SUBSCRIPT):
                name += "_" + _flat(script[1])
        power = self._peek(rf"\^({SCRIPT}|-1|\(-1\))(?={_OPENS})")
        if power and (spelling := f"{name}^{_flat(power[1])}") in sp.CALLS:
            self.index = power.end()
            return self._emit("FUNCTION", sp.CALLS[spelling])
        if name in sp.CALLS and self._peek(rf"(?:\^{SCRIPT})?{_OPENS}"):
            return self._function(sp.CALLS[name], variant)
        return self._variable(name, variant + self._time_of_count(name))

    def _time_of_count(self, name: str) -> str:
        """Consume the (t) of N_a(t), which is one number of samples and no product."""
        if count := re.fullmatch(r"[NTn]_(?:([a-zA-Z]\w*)|[1-9])", name):
            earlier = "(?: ?- ?1)?" if count[1] else ""
            if time := self._take(rf"\(((?:[tns]|{START}(?:[tns]|tau){END}){earlier})\)"):
                return f"({_flat(time[1])})"
        return ""

    def _variable(self, name: str, variant: str) -> None:
        if is_word(name) and not variant and "_" not in name and (record := find(name)):
            return self._emit("THRESHOLD", record.id)
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
            raise self._fail("only letters and digits may make up a subscript; give this a plain name")
        if variant == "quoted":
            self._emit("NAME", name)
        elif name in ("e", "pi"):
            self._emit("CONSTANT", name)
        elif name in ("inf", "Inf", "oo", "infinity"):
            self._emit("CONSTANT", "inf")
        elif name in sp.PROSE or name in sp.FUNCTIONS:
            raise self._fail(f"the word {name!r} does not fit here; give the formula alone")
        else:
            self._emit("NAME", name, variant)

    def _function(self, name: str, variant: str) -> None:
        self._emit("FUNCTION", name, variant)
        if self._peek(r"[_^]\{?\+"):
            raise self._fail("authors differ on log₊; write max(log(x), 0) or max(log(x), 1)")
        if self._take("_"):
            if name not in ("log", "h_tilde"):
                raise self._fail(f"{name} over an index is not read; list its arguments in brackets")
            self._emit("_SUBSCRIPT")
            self._script_argument()
        if self._take(rf"{JOINT}?\^"):
            if self._peek(r"\{?[-(]"):
                raise self._fail("this could be a power, an inverse or an iterate; write (f(x))^p or f(f(x))")
            self._emit("SUPERSCRIPT")
            self._script_argument()

    def _link(self) -> bool:
        """Scan words such as ``for all`` and ``then``, or the ``A(x) :=`` that starts a comparison."""
        for pattern, reason in _REFUSED_LINKS.items():
            if self._peek(pattern):
                raise self._fail(reason)
        last = self.tokens[-1].kind if self.tokens else "LINK"
        for link, pattern in _LINKS.items():
            if self._take(pattern):
                if last in ("_COMMA", "_AND"):
                    self.tokens.pop()
                self._emit("LINK", link)
                return True
        if last in ("LINK", "_COMMA", "_AND") and (side := self._take(f"({LEFT_SIDE}):=")):
            self._emit("DEFINED", _flat(re.split(r"[(\[]", side[1])[0]))
            return True
        return False

    def _end_of_quantifier(self) -> bool:
        """Take the wide space after a lone ``for all x > 0`` for a colon."""
        if self.gap != APART or not self._after_operand() or not self._peek(rf"[\w({START}]|\\frac|\\sqrt"):
            return False
        joins = [token.value for token in self.tokens if token.kind in ("LINK", "_COMMA", "_AND")]
        if joins != [FOR] or self.tokens[0].kind != "LINK":
            return False
        self._emit("LINK", SO)
        return True

    def _domain_words(self) -> bool:
        """Scan ``and``, ``in``, ``integer`` and sets of numbers, if they come next."""
        if self._take(rf"(?:,{BLANK}*+)?{word('and')}"):
            self._emit("_AND", "and")
        elif kind := self._take(
            rf"(?:{word('is|are')})?(?:(?:an?|{START}an?{END}){BLANK}++)?({word('positive')})?"
            rf"{START}({'|'.join(_KINDS_OF_NUMBER)}){END}"
        ):
            self._emit("SET", _KINDS_OF_NUMBER[kind[2]][0] + ">0" if kind[1] else _KINDS_OF_NUMBER[kind[2]])
        elif self._take(rf"\\in(?![A-Za-z]){BLANK}*+|{word('in')}"):
            self._set()
        else:
            return False
        return True

    def _set(self) -> None:
        numbers = self._take(rf"(?:([NZR])|{START}([NZR])(?:\|\w+)?{END})((?:[_^]{SCRIPT})*+\*?)")
        if not numbers:
            return self._emit("_IN", "in")
        letter = numbers[1] or numbers[2]
        marks = re.sub(rf"[_^{{}}{THIN}{JOINT}]", "", numbers[3]).replace(r"\star", "*")
        if marks in ("+*", "*+", "++", ">0") or (letter == "N" and marks in ("*", "+")):
            bound = ">0"
        elif marks in ("+", ">=0") or (letter == "N" and marks in ("", "0")):
            bound = ">=0"
        elif not marks:
            bound = ""
        else:
            raise self._fail("this set is not known; write an inequality")
        return self._emit("SET", letter.replace("N", "Z") + bound)
