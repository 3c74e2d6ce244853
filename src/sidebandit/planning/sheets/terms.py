"""Lead times, shelf lives and the other terms, as people type them in an option or a column."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from numbers import Real

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, shown
from sidebandit.files.numbers import parse_number
from sidebandit.messages import mention
from sidebandit.model.arrays import Floats
from sidebandit.planning.options import PlanOptions
from sidebandit.planning.sheets.rows import Named, Rows
from sidebandit.planning.sheets.weekdays import parse_weekdays
from sidebandit.planning.shelf.terms import USUAL, GivenTerms
from sidebandit.tables.table import Table

LONGEST_LEAD_TIME = 182  # days
_LARGEST = 1e12
_LIKE_A_NUMBER = re.compile(r"(?=.*\d)[-+\d.,'\s$€£¥]*([eE][-+]?\d+)?")
_DURATION = re.compile(r"([-+]?\d+(?:[.,]\d+)?|an?|one)[\s-]*([^\W\d]*)\.?")
_UNITS = {  # in days
    r"h|hrs?|hours?|std|stunden?|heures?|horas?|ore|uur": 1 / 24,
    r"d|days?|t|tage?|j|jours?|d[ií]as?|giorn[oi]|dag(en)?": 1,
    r"w|wks?|weeks?|wochen?|semaines?|semanas?|settiman[ae]|weken": 7,
    r"mos?|mths?|months?|monate?|mois|mes(es|e|i)?|maand(en)?": 30,
    r"y|yrs?|years?|jahre?|ans?|años?|ann[oi]|jaar": 365,
}
_KEEPS = re.compile(
    r"keeps?( for ?ever)?|for ?ever|\+?inf(inite|inity)?|∞|unlimited|indefinite(ly)?|never( expires)?"
    r"|no (limit|expiry)|(non[- ]?|im)perishable|unbegrenzt|haltbar|illimitée?|ilimitad[oa]|onbeperkt"
)
_NEXT_MORNING = re.compile(r"overnight|next (day|morning)|none")
_OLDEST = re.compile(r"(old(est)?)([- ]first)?|f[ie]fo|first[- ]in,?[- ]first[- ]out")
_FRESHEST = re.compile(r"(fresh(est)?|newest|youngest)([- ]first)?|l[ie]fo|last[- ]in,?[- ]first[- ]out")
_FORMS = {
    "lead_time": "Give a whole number, such as 2 or '2 days'; 0 if tonight's order comes tomorrow morning.",
    "shelf_life": "Give a whole number, such as 7 or '7 days', or 'keeps'.",
    "holding": "Give a cost, such as 0.01.",
    "picking": "Give 'oldest' (FIFO) or 'freshest' (LIFO).",
    "delivery_days": "Give weekdays, such as 'Tue,Fri' or 'Mon-Sat'.",
    "minimum_order": "Give an amount, such as 12.",
    "batch": "Give a whole number of units, such as 6.",
}


class _Unfit(Exception):
    """A value that is understood, but cannot be. The text gives the remedy."""


def given_terms(options: PlanOptions, period: int = 1, in_sheet: Collection[str] = ()) -> GivenTerms:
    """A text names a column if it is no value, or the term is among those `in_sheet`. A `period` is so many days."""
    numbers = dict(USUAL)
    columns = {}
    for name in USUAL:
        value = getattr(options, name)
        if value is None:
            continue
        try:
            number = None if name in in_sheet else _PARSERS[name](value, period)
        except _Unfit as remedy:
            raise InputError(mention(name) + f" is {shown(value)}. {remedy}") from None
        if number is not None:
            numbers[name] = number
        elif isinstance(value, str) and value.strip():
            columns[name] = value
        else:
            raise InputError(mention(name) + f" is {shown(value)}. {_FORMS[name]} Or name a column.")
    return GivenTerms(numbers, columns)


def may_keep(options: PlanOptions) -> bool:
    terms = given_terms(options)
    return "shelf_life" in terms.columns or terms.numbers["shelf_life"] > 1


def has_deliveries(options: PlanOptions) -> bool:
    """Whether they matter apart from the day's stock."""
    return bool(options.delivered) or not given_terms(options).is_usual


def form_of(name: str) -> str:
    """A sentence on how to write a term."""
    return _FORMS[name]


def read_terms(table: Table, columns: Mapping[str, str], period: int) -> Named:
    """Each term's column as numbers, with NaN for an empty cell."""
    return {name: _read_term(table, name, title, period) for name, title in columns.items()}


def from_first_rows(rows: Rows, names: Collection[str], known: int) -> None:
    """A term that is first written on a later row held before too. The first `known` series have earlier rows."""
    for name in names:
        values = rows.numbers[name]
        first = pd.Series(values).groupby(rows.series).transform("first").to_numpy()
        is_first = ~pd.Series(rows.series).duplicated().to_numpy()
        rows.numbers[name] = np.where(is_first & (rows.series >= known), first, values)


def _read_term(table: Table, name: str, title: str, period: int) -> Floats:
    if name in ("holding", "minimum_order"):
        amounts = table.numbers([title], may_be_blank=True)[:, 0]
        table.refuse((amounts < 0) | (amounts > _LARGEST), title, f". {_FORMS[name]}")
        return amounts
    texts, codes = table.labels(title)
    numbers = np.full(len(texts), np.nan)
    for code in np.unique(codes).tolist():
        if texts[code].strip(" -–—"):
            try:
                number = _PARSERS[name](texts[code], period)
                remedy = _FORMS[name]
            except _Unfit as fault:
                number = None
                remedy = str(fault)
            table.refuse((codes == code) & (number is None), title, f". {remedy}")
            numbers[code] = number
    return numbers[codes]


def _plain(value: object) -> str:
    return " ".join(value.casefold().split()) if isinstance(value, str) else ""


def _number(value: object) -> float | None:
    if isinstance(value, str):
        try:
            return parse_number(value, "As a number, that") if _LIKE_A_NUMBER.fullmatch(value) else None
        except InputError as error:
            raise _Unfit(str(error)) from None
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else None


def _periods(value: object, period: int) -> tuple[float, bool] | None:
    """A bare number, or one with its unit; and whether it had one."""
    if isinstance(value, timedelta):
        return value / timedelta(days=period), True
    found = _DURATION.fullmatch(_plain(value))
    if not found or not found[2]:
        number = _number(value)
        return None if number is None else (number, False)
    count = _number(found[1])
    days = next((days for unit, days in _UNITS.items() if re.fullmatch(unit, found[2])), None)
    return None if days is None else (round((1 if count is None else count) * days / period, 9), True)


def _lead_time(value: object, period: int) -> float | None:
    if _NEXT_MORNING.fullmatch(_plain(value)):
        return 0.0
    found = _periods(value, period)
    if found is None:
        return None
    periods, _ = found
    unit = "days" if period == 1 else "weeks, as the sheet has a row a week"
    if periods * period > LONGEST_LEAD_TIME:
        raise _Unfit(f"The limit is {LONGEST_LEAD_TIME // period} {unit}.")
    if not periods >= 0 or periods % 1:
        raise _Unfit(f"Give whole {unit}: how many pass between the evening of an order and the morning that it comes.")
    return periods


def _shelf_life(value: object, period: int) -> float | None:
    if _KEEPS.fullmatch(_plain(value)) or _number(value) == math.inf:
        return math.inf
    found = _periods(value, period)
    if found is None:
        return None
    periods, has_unit = found
    if has_unit and periods >= 1:
        return float(math.floor(periods))
    if not periods >= 1 or periods % 1:
        unit = "days" if period == 1 else "weeks"
        raise _Unfit(f"Give the whole {unit} in which a unit can be sold, the first included: 1 or more, or 'keeps'.")
    return periods


def _amount(value: object, period: int) -> float | None:
    number = _number(value)
    if number is not None and not 0 <= number <= _LARGEST:
        raise _Unfit("Give an amount of 0 or more.")
    return number


def _batch(value: object, period: int) -> float | None:
    number = _amount(value, period)
    if number is not None and number % 1:
        raise _Unfit(_FORMS["batch"])
    return number


def _picking(value: object, period: int) -> float | None:
    text = _plain(value)
    return 0.0 if _OLDEST.fullmatch(text) else 1.0 if _FRESHEST.fullmatch(text) else None


def _delivery_days(value: object, period: int) -> float | None:
    is_list = isinstance(value, list | tuple | set) and all(isinstance(each, str) for each in value)
    weekdays = parse_weekdays(",".join(value) if is_list else _plain(value))  # type: ignore[arg-type]
    if not weekdays:
        return None
    return float(sum(1 << weekday for weekday in weekdays)) if period == 1 else USUAL["delivery_days"]  # one a week


_PARSERS: dict[str, Callable[[object, int], float | None]] = {
    "lead_time": _lead_time,
    "shelf_life": _shelf_life,
    "holding": _amount,
    "picking": _picking,
    "delivery_days": _delivery_days,
    "minimum_order": _amount,
    "batch": _batch,
}
