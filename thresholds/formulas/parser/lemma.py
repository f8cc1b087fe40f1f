"""Which of a lemma's comparisons are claimed, and which are given.

To take a claim for a condition would prove what is false, so a sentence that leaves a doubt is refused.
"""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

import lark

from thresholds.formulas.parser.conditions import Chain, Conditions, conditions, distributed, read_chain
from thresholds.formulas.parser.lexer import FOR, IF, SO, THEN, WHERE
from thresholds.formulas.parser.source import Unreadable
from thresholds.formulas.parser.syntax import Syntax

_BARE = "-"  # the link of a first clause that has none
_GIVEN = f"[{FOR}{IF}{WHERE}]"
_OPENING = f"[{FOR}{IF}]{_GIVEN}*"
_PREMISE = f"(?:{FOR}[{FOR}{WHERE}]*)?[{_BARE}{SO}{IF}]?{WHERE}*"
_UNCLEAR = "it is unclear what is claimed and what is given; write CONDITIONS => CLAIM, one claim at a time"


@dataclass(frozen=True)
class _Clause:
    """The comparisons that follow one link, such as "for all" or "then"."""

    link: str
    at: int
    chains: list[Chain]


def domain(syntax: Syntax) -> Conditions:
    """Return the conditions that `syntax` has parsed, which are all to hold."""
    clauses = _clauses(syntax)
    for clause in clauses:
        if clause.link in (THEN, SO):
            raise Unreadable("a domain only lists conditions; put this in the claim", clause.at)
    _check_trailing(clauses)
    return _given(syntax, clauses)


def lemma(syntax: Syntax, elsewhere: set[str]) -> tuple[Conditions, Conditions]:
    """Return what is claimed and what is given. `elsewhere` holds the names in a separate domain."""
    before, claimed, after = _parted(_clauses(syntax))
    _check_trailing(after)
    if after and elsewhere:
        _check_ranges(after[-1])
    used = elsewhere | {token.value for token in syntax.tokens if token.kind == "NAME"}
    for chain in claimed:
        if chain.defines and chain.defines.value in used:
            raise Unreadable(f"{chain.defines.value} is used again; write it out there", chain.defines.at)
    return conditions(syntax, distributed(claimed)), _given(syntax, before + after)


def _clauses(syntax: Syntax) -> list[_Clause]:
    clauses = [_Clause(_BARE, 0, [])]
    for part in syntax.tree.children:
        if isinstance(part, lark.Token):
            clauses.append(_Clause(part.value.value, part.value.at, []))
        else:
            clauses[-1].chains.append(read_chain(syntax, part))
    return [clause for clause in clauses if clause.chains]


def _parted(clauses: list[_Clause]) -> tuple[list[_Clause], list[Chain], list[_Clause]]:
    """Return the clauses before the claim, the claim, and the clauses after it."""
    links = "".join(clause.link for clause in clauses)
    if links.count(THEN) > 1:
        second = clauses[links.rindex(THEN)]
        raise Unreadable("a chain of implications is not read; check each step apart", second.at)
    if match := re.fullmatch(f"(?:(?=.+{THEN}){_PREMISE}{THEN}|{_OPENING}{SO}|{_BARE})({_GIVEN}*)", links):
        place = match.start(1) - 1
        return clauses[:place], clauses[place].chains, clauses[place + 1 :]
    if match := re.fullmatch(f"[{FOR}{IF}]{FOR}*+({_GIVEN}*)", links):
        # Only a comma ends the conditions, so each must be a range, and the claim must not be one.
        place = match.start(1) - 1
        *ranges, claim = clauses[place].chains
        before, after = [*clauses[:place], replace(clauses[place], chains=ranges)], clauses[place + 1 :]
        if ranges and not _is_range(claim, ranges):
            for clause in before + after:
                _check_ranges(clause)
            return before, [claim], after
    raise Unreadable(_UNCLEAR, clauses[-1].at)


def _is_range(chain: Chain, earlier: list[Chain]) -> bool:
    """Say whether a chain only says where a name lies that the `earlier` ones do not mention."""
    known = {name for other in earlier for name in other.names}
    alone = {node.value for node in chain.operands if node.kind == "name"} - known
    return chain.member_of is not None or any(chain.names.count(name) == 1 for name in alone)


def _check_ranges(clause: _Clause) -> None:
    for place, chain in enumerate(clause.chains[1:], 1):
        if not _is_range(chain, clause.chains[:place]):
            raise Unreadable(_UNCLEAR, chain.operands[0].at)


def _check_trailing(clauses: list[_Clause]) -> None:
    """Refuse ``A for x > 0, B for y > 0``, where B is a second claim, and ``for x > 0 if y > 0``."""
    for clause, following in pairwise(clauses):
        if following.link == IF:
            raise Unreadable("a condition cannot have one of its own; check each case apart", following.at)
        if following.link == FOR:
            _check_ranges(clause)


def _given(syntax: Syntax, clauses: list[_Clause]) -> Conditions:
    chains = []
    for clause in clauses:
        for chain in clause.chains:
            if chain.defines:
                raise Unreadable("a condition gives a value with =, as in x = 2*a", chain.defines.at)
        chains += distributed(_declared(clause.chains) if clause.link == FOR else clause.chains)
    return conditions(syntax, chains)


def _declared(chains: list[Chain]) -> list[Chain]:
    """Make real the names of ``for all x, y``, unless the list goes on to a range, as ``x, y, z > 0``."""
    count = next((i for i, chain in enumerate(chains) if not chain.is_bare), len(chains))
    listed, rest = chains[:count], chains[count:]
    names = {name for chain in listed for name in chain.names}
    if rest and names.isdisjoint(rest[0].names):
        return chains
    return [replace(chain, member_of="R") for chain in listed] + rest
