"""Small pieces of sentences."""


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun.

    Examples
    --------
    >>> counted(1, "day"), counted(1200, "entry", "entries")
    ('1 day', '1,200 entries')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def shortened(text: str, width: int) -> str:
    """Return `text`, ending in dots if it had to be cut to `width` characters."""
    return text if len(text) <= width else text[: width - 3] + "..."
