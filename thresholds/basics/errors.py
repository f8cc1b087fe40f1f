"""The errors that bad input raises. Each message is one line, and ends with the remedy."""

from decimal import Decimal

from thresholds.basics.wording import shortened


class InputError(ValueError):
    """Input that cannot be used. The command line prints the message and exits with status 2."""


class DomainError(InputError):
    """A value outside the range where the result is defined or proved."""


class ParseError(InputError):
    """Text that cannot be read, or that can be read in more than one way."""


def quoted(value: object, width: int = 60) -> str:
    """Return `value` as it should stand in a message: on one line, and short."""
    # repr refuses an integer of over 4300 digits.
    if isinstance(value, int) and value.bit_length() > 200:
        return f"{Decimal(value):.6e}"
    text = value if isinstance(value, str) else repr(value)
    text = shortened(text, width)
    return repr(text) if isinstance(value, str) else " ".join(text.split())
