"""The options with which `plan` and `backtest` read a sheet of sales."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from sidebandit.cli.options import count
from sidebandit.workflows.planning.options import OPTIONS, Option, PlanOptions

File = Annotated[Path, typer.Argument(metavar="SALES", help="A CSV, TSV, Excel or Parquet file of sales, with dates.")]
Command = Callable[..., None]


def with_plan_options(is_backtest: bool) -> Callable[[Command], Command]:
    """Replace a command's second parameter, which is a `PlanOptions`, by a flag for each option."""
    offered = {name: option for name, option in OPTIONS.items() if option.in_backtest or not is_backtest}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            options = PlanOptions(**{name: arguments.pop(name) for name in offered})
            command(options=options, **arguments)

        file, _, *own = inspect.signature(command).parameters.values()
        parameters = [file, *(_parameter(name, option) for name, option in offered.items()), *own]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _parameter(name: str, option: Option) -> inspect.Parameter:
    flag = typer.Option(
        f"--{name.replace('_', '-')}",
        metavar=option.placeholder or None,
        help=option.help,
        parser=count if option.kind is int else None,
    )
    kind = option.kind | None if option.default is None else option.kind
    return inspect.Parameter(
        name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=option.default, annotation=Annotated[kind, flag]
    )
