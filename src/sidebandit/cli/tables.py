"""The options with which commands read a user's table and name a scenario."""

from __future__ import annotations

from typing import Annotated

from typer import Option

Kind = Annotated[str | None, Option("--scenario", metavar="KIND", help="stock, cap, bid or reserve.  [default: stock]")]
Levels = Annotated[
    str | None, Option(metavar="LIST", help="The levels to choose from: 4:48:4, or 10,20,50.  [default: from the data]")
]
Price = Annotated[float | None, Option(help="What a unit sells for, or what a job that fits its cap earns.")]
Cost = Annotated[float | None, Option(help="What a unit of stock or of cap costs.")]
Salvage = Annotated[float | None, Option(help="What a unit of stock that is left over is worth.  [default: 0]")]
Value = Annotated[float | None, Option(help="For a bid: what winning is worth.")]
Column = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The column of outcomes: demand, need, rival's price or highest bid.  [default: the only one]",
    ),
]
Stocked = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of the stock, cap, bid or reserve that was in force.")
]
Won = Annotated[str | None, Option(metavar="COLUMN", help="In an auction: the column of won or lost, or sold or not.")]
Second = Annotated[str | None, Option(metavar="COLUMN", help="For a reserve: the column of the second-highest bid.")]
FeedbackFile = Annotated[
    str | None,
    Option(
        "--feedback", metavar="FILE", help="In place of a scenario: a problem file, or full, bandit, lower or higher."
    ),
]
Minimize = Annotated[bool, Option("--minimize", help="The readings are costs: less is better.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook, if several fit.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="A text file's encoding, if names look wrong: cp1250.")]
Delimiter = Annotated[str | None, Option(metavar="CHAR", help="The character between the columns, if unclear.")]
DecimalMark = Annotated[str | None, Option("--decimal", metavar="CHAR", help="The decimal mark, if unclear: . or ,")]
