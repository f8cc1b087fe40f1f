"""A user's own formula goes wherever a catalogue id does."""

import re
from collections.abc import Mapping
from typing import Any

import sympy

from thresholds.basics.kinds import of_kind
from thresholds.formulas.catalogue import get
from thresholds.formulas.threshold import Threshold

#: Words and hyphens alone are a misspelt id, never a product and a difference of symbols.
_LIKE_AN_ID = re.compile(r"(?!(?:delta|pi|log|ln|exp|sqrt)\b)[A-Za-z]{2,}(?:[-_ ][A-Za-z]{2,})*")


def resolve(threshold: str | Threshold, settings: Mapping[str, Any] | None = None) -> Threshold:
    """Return the threshold that an id or a formula stands for, with `settings` bound to its symbols."""
    record = threshold if isinstance(threshold, Threshold) else _read(threshold)
    return record.bind(**values) if (values := checked_settings(settings)) else record


def checked_settings(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return `settings` as a dictionary from names to values."""
    of_kind(settings, Mapping | None, "settings", "a dictionary such as {'n0': 5000}")
    return {str(name): value for name, value in (settings or {}).items()}


def _read(threshold: Any) -> Threshold:
    if isinstance(threshold, sympy.Expr):
        return Threshold.from_expression(threshold)
    if isinstance(threshold, str) and not _LIKE_AN_ID.fullmatch(threshold.strip()):
        from thresholds.formulas.parser import parse

        return parse(threshold)
    return get(threshold)
