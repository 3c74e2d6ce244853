"""Numbers as people read them."""

import math


def rounded(value: float, digits: int = 3) -> str:
    """To a few significant digits, with every digit before the point kept.

    >>> [rounded(value) for value in (1234.5, 9.8224, 0.00012345, 0.0, math.nan)]
    ['1,234', '9.82', '0.000123', '0', '?']
    """
    if math.isnan(value):
        return "?"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value + 0.0:.{digits}g}"
    places = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{places}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """With control codes spelt out."""
    return "".join(letter if letter.isprintable() or letter in "\n\xa0" else repr(letter)[1:-1] for letter in text)
