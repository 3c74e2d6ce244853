"""The options with which commands read a user's table and name a scenario."""

from __future__ import annotations

import math
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import sidebandit as sb
from sidebandit.errors import InputError, unknown

if TYPE_CHECKING:
    from sidebandit.model.arrays import Floats
    from sidebandit.scenarios.priced import Priced

_MOST_LEVELS, _USUAL_LEVELS = 1_000, 80

Kind = Annotated[str | None, Option("--scenario", metavar="KIND", help="stock or cap.  [default: stock]")]
Levels = Annotated[
    str | None, Option(metavar="LIST", help="The levels to choose from: 4:48:4, or 10,20,50.  [default: from the data]")
]
Price = Annotated[float | None, Option(help="What a unit sells for, or what a job that fits its cap earns.")]
Cost = Annotated[float | None, Option(help="What a unit of stock or of cap costs.")]
Salvage = Annotated[float | None, Option(help="What a unit of stock that is left over is worth.  [default: 0]")]
Column = Annotated[
    str | None, Option(metavar="NAME", help="The column of outcomes, such as demand.  [default: the only one]")
]
Stocked = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of each round's stock or cap, which cut the outcome off.")
]
FeedbackFile = Annotated[
    str | None,
    Option(
        "--feedback", metavar="FILE", help="In place of a scenario: a problem file, or full, bandit, lower or higher."
    ),
]
Minimize = Annotated[bool, Option("--minimize", help="The readings are costs: less is better.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook, if several fit.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="For a text file that is not Unicode or Western: cp1251.")]
Delimiter = Annotated[str | None, Option(metavar="CHAR", help="The character between the columns, if unclear.")]
DecimalMark = Annotated[str | None, Option("--decimal", metavar="CHAR", help="The decimal mark, if unclear: . or ,")]


def build_scenario(
    kind: str | None, levels: list[float], price: float | None, cost: float | None, salvage: float | None
) -> Priced:
    if (kind := kind or "stock") not in ("stock", "cap"):
        raise unknown("scenario", kind, ["stock", "cap"])
    if price is None or cost is None:
        raise InputError(f"The {kind} scenario needs --price and --cost, such as --price 1 --cost 0.4.")
    if kind == "stock":
        return sb.scenarios.Stock(levels, price, cost, salvage or 0.0)
    refuse_unused("the cap scenario", salvage=salvage)
    return sb.scenarios.Cap(levels, price, cost)


def build_feedback(text: str, actions: list[str]) -> sb.Feedback:
    """One of the named shapes, with noise to be learnt."""
    if text in ("lower", "higher"):
        return sb.Feedback.one_sided(actions, "learn", text)
    return getattr(sb.Feedback, text)(actions, "learn")  # type: ignore[no-any-return]


def is_shape(text: str) -> bool:
    return text in ("full", "bandit", "lower", "higher") and not Path(text).is_file()


def refuse_unused(where: str, **options: object) -> None:
    for name in (name for name, value in options.items() if value is not None and value is not False):
        raise InputError(f"--{name.replace('_', '-')} has no use with {where}. Leave it out.")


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
    import numpy as np

    low, high = np.quantile(outcomes, [0.01, 0.99])
    high, is_whole = 1.2 * high or 1.0, bool((outcomes % 1 == 0).all())
    least = max(float(is_whole), (high - low) / _USUAL_LEVELS)
    step = min(
        each for digit in (1, 2, 5, 10) if (each := Decimal(digit).scaleb(math.floor(math.log10(least)))) >= least
    )
    return f"{max(1, int(Decimal(low) / step)) * step:f}:{math.ceil(Decimal(high) / step) * step:f}:{step:f}"
