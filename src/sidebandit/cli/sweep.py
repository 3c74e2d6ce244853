from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import sidebandit as sb
from sidebandit.cli.options import AsJson, Jobs
from sidebandit.cli.output import progress_bar, say, show_json, warn
from sidebandit.messages import Message


def sweep(
    file: Annotated[Path, Argument(help="A sweep file, TOML or JSON.")],
    output: Annotated[Path | None, Option(metavar="FOLDER", help="For the results.  [default: FILE.parquet]")] = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a grid of problems, policies and horizons. Run it again to resume."""
    with progress_bar("Sweeping") as progress:
        done = sb.sweep(file, output, jobs, scheduler=scheduler, progress=progress)
    keys = ("problem", "policy", "horizon", "cause")
    failures = [dict(zip(keys, (*cell, cause), strict=True)) for cell, cause in done.failures.items()]
    if as_json:
        show_json({"output": str(done.output), "cells": done.cells, "resumed": done.resumed, "failures": failures})
    else:
        resumed = f" {done.resumed:,} runs were there already." if done.resumed else ""
        say(f"{done.cells - len(failures):,} of {done.cells:,} cells are done.{resumed} Results: {done.output}")
    for failure in failures:
        warn(Message("Failed: {policy} on {problem}, horizon {horizon:,}: {cause}", **failure))
    raise Exit(1 if failures else 0)
