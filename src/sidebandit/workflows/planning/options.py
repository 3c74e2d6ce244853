"""A plan's options as the command line, the API and the page's form take them: as text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sidebandit.errors import InputError, refuse_unused
from sidebandit.messages import Mention, Message, mention
from sidebandit.planning.options import DEFAULTS, OPTIONS, Kind, PlanOptions

if TYPE_CHECKING:
    from sidebandit.planning.reader import SalesReader
    from sidebandit.scenarios import Stock

_TYPES: dict[Kind, Any] = {
    Kind.COLUMNS: list[str],
    Kind.VALUES_BY_COLUMN: list[str],
    Kind.FLAG: bool,
    Kind.COUNT: int,
    Kind.NUMBER: float,
    Kind.SHARE: float,
}
_COLUMN_AND_VALUES = re.compile(r'(?s)\s*(?:"(?P<quoted>(?:[^"]|"")+)"|(?P<bare>[^=]+?))\s*=(?P<values>.*)')
_LIKE_A_NUMBER = re.compile(r"[-+\d.,'\s$€£¥%]*([eE][-+]?\d+)?|(?i:nan|-?inf)")


def is_repeatable(name: str) -> bool:
    return bool(_TYPES.get(OPTIONS[name].kind) == list[str])


def type_and_default(name: str) -> tuple[Any, Any]:
    """Of an option's flag or field."""
    default = None if is_repeatable(name) else DEFAULTS[name]
    kind = _TYPES.get(OPTIONS[name].kind, str)
    return kind | None if default is None else kind, default


def parse_options(**given: Any) -> PlanOptions:
    """What is None was not given."""
    parsed = {name: _parsed(name, value) for name, value in given.items() if value is not None}
    return PlanOptions(**parsed)


def advised_value(field: Mention) -> Any:
    """The value that a message advises, as `parse_options` takes it.

    >>> advised_value(Mention("ignore", "item, size")), advised_value(Mention("exclude", {"Type": ["Tip", "Void"]}))
    ('"item, size"', 'Type=Tip,Void')
    """
    value = field.value
    if isinstance(value, Mapping):
        ((title, values),) = value.items()
        return f"{_as_row([title], '=')}={_as_row(values) if any(values) else ''}"
    if isinstance(value, list | tuple):
        return _as_row(value)
    return _as_row([value]) if _splits_at_commas(field.name) else value


def reader_of(options: PlanOptions) -> SalesReader:
    from sidebandit.planning.reader import SalesReader

    return SalesReader(stock_of(options), options)


def stock_of(options: PlanOptions) -> Stock:
    from sidebandit.files.numbers import parse_levels
    from sidebandit.scenarios import Stock

    share = options.service_level
    if share is not None and not 0 < share < 1:
        raise InputError(mention("service_level") + f" is {share:g}. Give a share between 0 and 1, such as 0.95.")
    if share is not None and options.price is None and options.cost is None:
        refuse_unused(Message("`service_level` alone"), salvage=options.salvage)
    elif options.price is None or options.cost is None:
        raise InputError(Message("Give `price` and `cost`, such as 1 and 0.4; or a `service_level`, such as 0.95."))
    levels = None if options.levels is None else parse_levels(options.levels)
    return Stock(levels, options.price, options.cost, options.salvage or 0.0, step=options.step, service_level=share)


def _parsed(name: str, value: Any) -> Any:
    kind = OPTIONS[name].kind
    if kind is Kind.AMOUNT:
        return _number_or_column(name, value)
    if not is_repeatable(name):
        return value
    texts = [value] if isinstance(value, str) else value
    if kind is Kind.VALUES_BY_COLUMN:
        return _values_by_column(name, texts)
    if _splits_at_commas(name):
        texts = [title for text in texts for title in _cells(text) if title]
    return list(dict.fromkeys(texts))


def _splits_at_commas(name: str) -> bool:
    """`column` is mostly one title, so that is taken whole."""
    return name in OPTIONS and OPTIONS[name].kind is Kind.COLUMNS and name != "column"


def _cells(text: str) -> list[str]:
    """As in a CSV file, one with a comma goes in double quotes."""
    rows = csv.reader(text.splitlines(keepends=True), skipinitialspace=True)
    return [cell.strip() for row in rows for cell in row]


def _as_row(cells: Iterable[object], delimiter: str = ",") -> str:
    row = io.StringIO()
    csv.writer(row, delimiter=delimiter, lineterminator="\n").writerow(cells)
    return row.getvalue().removesuffix("\n")


def _values_by_column(name: str, texts: Sequence[str]) -> dict[str, list[str]]:
    """From `Type=Tip,Deposit`. Nothing after the sign stands for an empty cell."""
    values: dict[str, list[str]] = {}
    for text in texts:
        found = _COLUMN_AND_VALUES.fullmatch(text)
        if not found:
            raise InputError(
                mention(name) + f" is {text!r:.60}. Give a column and its values, such as Type=Tip,Deposit."
            )
        title = found["bare"] or found["quoted"].replace('""', '"')
        values.setdefault(title, []).extend(_cells(found["values"]) or [""])
    return values


def _number_or_column(name: str, given: str | float) -> str | float:
    from sidebandit.files.numbers import parse_number

    is_number = isinstance(given, str) and _LIKE_A_NUMBER.fullmatch(given)
    return parse_number(str(given), mention(name)) if is_number else given
