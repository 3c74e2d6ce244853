"""The options that several commands share, and the way from their text to values."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from stat import S_ISDIR
from typing import Annotated

from typer import Argument, BadParameter, Option


def count(text: str) -> int:
    """A whole number, also written as 1e6 or 1_000_000."""
    try:
        if (value := float(text)).is_integer():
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
