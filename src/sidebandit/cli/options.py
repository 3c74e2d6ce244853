"""The options that several commands share, and the way from their text to values."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from stat import S_ISDIR
from typing import Annotated, Any

from typer import Argument, BadParameter, Option, Typer
from typer.core import TyperCommand
from typer.main import get_command


def count(text: str) -> int:
    """A whole number, also written as 1e6 or 1_000_000."""
    try:
        value = float(text)
        if value.is_integer():
            return int(value)
    except ValueError:
        pass
    raise BadParameter(f"{text!r} is not a whole number. Write it like 20000 or 2e4.")


def output_path(path: Path | None) -> Path | None:
    """Refuse a path that cannot be written before the work starts, not after."""
    if path is None:
        return None
    try:
        is_file = not S_ISDIR(path.stat().st_mode)
    except FileNotFoundError:
        is_file = path.parent.is_dir()
    except (OSError, ValueError) as error:
        raise BadParameter(
            f"{path} cannot be written: {getattr(error, 'strerror', error)}. Choose another path."
        ) from None
    if not is_file:
        raise BadParameter(f"{path} is not a file in an existing folder. Choose another path.")
    return path


def ending_in(*endings: str) -> Callable[[Path | None], Path | None]:
    def checked(path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in endings:
            raise BadParameter(f"{path} must end in {' or '.join(endings)}.")
        return output_path(path)

    return checked


class ScenarioCommand(TyperCommand):
    """A command with options for the catalogue's scenarios. It finds them as a `ScenarioChoice` in `context.obj`.

    They are made on first use, since the catalogue loads NumPy, for which `sidebandit --help` should not wait.
    """

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._own_options = vars(self).pop("params")

    @cached_property
    def params(self) -> list[Any]:  # type: ignore[override]
        return [*_scenario_options(), *self._own_options]

    def invoke(self, ctx: Any) -> Any:
        from sidebandit.scenarios.catalog import parameter_help
        from sidebandit.workflows.choices import ScenarioChoice

        parameters = {name: ctx.params.pop(name) for name in parameter_help()}
        ctx.obj = ScenarioChoice(ctx.params.pop("scenario"), ctx.params.pop("levels"), parameters)
        return super().invoke(ctx)


def _scenario_options() -> list[Any]:
    from sidebandit.scenarios.catalog import BUILT_IN, DEFAULT, parameter_help

    levels_help = "The levels to choose from: 4:48:4, or 10,20,50.  [default: from the data]"
    annotations: dict[str, Any] = {
        "scenario": Annotated[str | None, Option(metavar="KIND", help=f"{', '.join(BUILT_IN)}.  [default: {DEFAULT}]")],
        "levels": Annotated[str | None, Option(metavar="LIST", help=levels_help)],
    }
    for name, text in parameter_help().items():
        annotations[name] = Annotated[float | None, Option(metavar="X", help=text)]

    def declare() -> None:
        """Typer makes options only from a function's signature."""

    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
    declare.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    declare.__annotations__ = annotations
    app = Typer(add_completion=False)
    app.command()(declare)
    return list(get_command(app).params)


PolicyNames = Annotated[
    list[str] | None,
    Option(
        "--policy",
        metavar="NAME",
        help="A policy to run; repeat it for several. With parameters: lp-tracking:alpha=3.",
    ),
]
Runs = Annotated[int, Option(parser=count, metavar="N", help="Independent runs of each policy.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same results.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads.  [default: one per core]")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document instead of text.")]
Plot = Annotated[
    Path | None,
    Option(
        callback=ending_in(".png", ".pdf", ".svg"), metavar="FILE", help="Save the regret curves as PNG, PDF or SVG."
    ),
]
Report = Annotated[
    Path | None, Option(callback=ending_in(".html", ".htm"), metavar="FILE.html", help="Save a page to show people.")
]
Database = Annotated[str, Argument(help="An SQLite file, such as shop.db, or a PostgreSQL URL.")]
ExperimentName = Annotated[str | None, Argument(help="The experiment.  [default: the only one]")]

# For a table of past rounds.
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
