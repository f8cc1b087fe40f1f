"""Numbers as spreadsheets write them: either decimal mark, grouped thousands, percentages, yes and no."""

from __future__ import annotations

import re

import polars as pl

_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_GROUPING = {".": "[, '’_]", ",": "[. '’_]"}


def _pattern(mark: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({_GROUPING[mark]}[0-9]{{3}})+)"
    return rf"^[+-]?({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+| ?%)?$"


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}
_EITHER = re.compile("|".join(_PATTERNS.values()))


def looks_numeric(cell: str) -> bool:
    """Say whether one cell is a number under either decimal mark."""
    return cell.lower() in _TRUTH or bool(_EITHER.match(re.sub(r"\s", " ", cell).replace("−", "-")))


def tidy(cells: pl.Series) -> pl.Series:
    """Replace typographic spaces, digits and minus signs, and words for true and false."""
    return cells.str.normalize("NFKC").str.replace("−", "-", literal=True).str.to_lowercase().replace(_TRUTH)


def fits(cells: pl.Series, mark: str) -> pl.Series:
    """Say which of the tidy cells are numbers if `mark` is the decimal mark."""
    return cells.str.contains(_PATTERNS[mark])


def plain(cells: pl.Series, mark: str) -> pl.Series:
    """Rewrite tidy cells that fit `mark` as a programming language would, with every digit kept."""
    bare = cells.str.replace_all(_GROUPING[mark], "")
    return bare.str.replace(",", ".", literal=True).str.replace("%", "e-2", literal=True)
