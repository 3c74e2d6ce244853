"""Writing to the terminal. Users' names stay text: no markup, and no control codes."""

import codecs
import io
import json
import math
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sidebandit.messages import Front, Mention, spelled
from sidebandit.report.account import Account
from sidebandit.words import printable
from sidebandit.workflows.planning.options import advised_value

_IN_ASCII = str.maketrans(
    {"–": "-", "—": "-", "−": "-", "×": "x", "·": "*", "±": "+/-", "…": "...", "’": "'", "←": "<-", "\xa0": " "}
    | {"∞": "inf", "√": "sqrt", "²": "^2", "¼": "1/4", "⅓": "1/3", "⅔": "2/3", "θ": "theta", "δ": "delta"}
)


def as_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _as_typed(field: Mention) -> str:
    if field.value is None or field.value is True:
        return as_flag(field.name)
    return f"{as_flag(field.name)} {shlex.quote(str(advised_value(field)))}"


COMMAND = Front("command", _as_typed)


def fit_console() -> None:
    """Where a console lacks a character, it gets our own signs in ASCII, and any other as its code."""
    codecs.register_error("sidebandit", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="sidebandit")


def _in_ascii(error: Any) -> tuple[str, int]:
    lacking = error.object[error.start : error.end]
    return lacking.translate(_IN_ASCII).encode("ascii", "backslashreplace").decode(), error.end


def show(account: Account, as_json: bool) -> None:
    if as_json:
        show_json(account.document)
        return
    say(*account.answer)
    for section in account.sections:
        if section.text or section.table:
            _console().print(_for_terminal(section.title), style="bold underline")
            say(*section.text)
        if section.table:
            show_table(*section.table)


def say(*paragraphs: str) -> None:
    for paragraph in paragraphs:
        _console().print(_for_terminal(paragraph), end="\n\n")


def say_lines(*lines: str) -> None:
    """As `say`, for what is too short to need wrapping, without the time that Rich takes to load."""
    for line in lines:
        print(_for_terminal(line), end="\n\n")


def warn(message: str) -> None:
    print(_for_terminal(message), file=sys.stderr)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = (0,)) -> None:
    """The columns at the places in `left` hold words, and the others figures."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for place, title in enumerate(header):
        table.add_column(_for_terminal(title), justify="left" if place in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(_for_terminal(str(cell)) for cell in row))
    _console().print(table, "")


def show_json(document: object) -> None:
    print(json.dumps(_plain(spelled(document, COMMAND)), indent=2, allow_nan=False))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share that is done. The bar goes to standard error."""
    from rich.progress import Progress

    console = _console(stderr=True)
    bar = Progress(console=console, transient=console.is_terminal)
    task = bar.add_task(title, total=1)

    def update(done: float) -> None:
        bar.update(task, completed=done)
        bar.start()  # only now, so that notes and errors on the input come before it

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()


def _for_terminal(text: str) -> str:
    return printable(spelled(text, COMMAND))


def _console(stderr: bool = False) -> Any:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _plain(value: Any) -> Any:
    """JSON has no arrays, NaN or infinity: they become lists and null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
