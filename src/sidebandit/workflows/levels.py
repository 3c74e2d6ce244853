"""The levels to choose from: as a user writes them, or from the data."""

import math
from decimal import Decimal, InvalidOperation

import numpy as np

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats

_MOST_LEVELS, _USUAL_LEVELS = 1_000, 80


def parse_levels(text: str) -> list[float]:
    """`4:48:4` for 4, 8, ..., 48, or a list such as `10,20,50`."""
    is_range = ":" in text
    try:
        numbers = [Decimal(part) for part in text.split(":" if is_range else ",")]
        if is_range:
            first, last, step = numbers if len(numbers) != 2 else [*numbers, Decimal(1)]
            if step <= 0 or last < first:
                raise ValueError
            numbers = [first + step * k for k in range(int(min((last - first) / step, Decimal(_MOST_LEVELS))) + 1)]
        levels = [int(value) if value.is_integer() else value for value in map(float, numbers)]
    except (InvalidOperation, ArithmeticError, ValueError):
        raise InputError(
            f"--levels {text}: write FIRST:LAST:STEP, such as 4:48:4, or a list, such as 10,20,50."
        ) from None
    if len(levels) > _MOST_LEVELS:
        raise InputError(f"--levels {text} gives over {_MOST_LEVELS:,} levels, which is the limit. Use a larger step.")
    return levels


def levels_for(outcomes: Floats) -> str:
    """A range of round levels over nearly all the outcomes, and a little beyond them."""
    low, high = np.quantile(outcomes, [0.01, 0.99])
    high, is_whole = 1.2 * high or 1.0, bool((outcomes % 1 == 0).all())
    least = max(float(is_whole), (high - low) / _USUAL_LEVELS)
    step = min(
        each for digit in (1, 2, 5, 10) if (each := Decimal(digit).scaleb(math.floor(math.log10(least)))) >= least
    )
    return f"{max(1, int(Decimal(low) / step)) * step:f}:{math.ceil(Decimal(high) / step) * step:f}:{step:f}"
