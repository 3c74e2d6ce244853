"""Numbers and lists of levels as people type them, in an option, a form or a problem file."""

import math
import re
import unicodedata
from decimal import Decimal, InvalidOperation
from itertools import pairwise

from sidebandit.errors import InputError, shown
from sidebandit.messages import Message, mention
from sidebandit.scenarios.scenario import MOST_LEVELS

_PLAIN = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,'’_\s])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d*)?")
# What could be a whole number or a fraction, by the user's decimal mark if that is known. Few write 1.200 for 1.2.
_UNCLEAR = {
    "": re.compile(r"[-+]?[1-9]\d{0,2},\d{3}"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3}|\.\d\d0)"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}"),
}
_IN_LEVELS = Message("A number in `levels`")


class NotANumberError(InputError):
    """The text is no number in any reading, so it may be a name."""


def parse_number(text: str, what: str, usual_mark: str = "") -> float:
    """With a decimal point or comma, marks between thousands, or a currency's sign.

    >>> [parse_number(text, "The price") for text in ("0,45", "1.200,50", "$ 1,200.50")]
    [0.45, 1200.5, 1200.5]
    """
    try:
        number = float(_decimal(text, what, usual_mark))
    except InvalidOperation:
        number = math.nan
    if not math.isfinite(number):
        raise NotANumberError(what + f" is {shown(text)}. Give a number, such as 12 or 0.4.")
    return number


def parse_count(text: str, what: str, usual_mark: str = "") -> int:
    number = parse_number(text, what, usual_mark)
    if not number.is_integer():
        raise InputError(what + f" is {shown(text)}. Give a whole number.")
    return int(number)


def parse_share(text: str, what: str, usual_mark: str = "") -> float:
    """From 0 to below 1.

    >>> [parse_share(text, "The share") for text in ("0,05", "2,5 %")]
    [0.05, 0.025]
    """
    bare = text.strip()
    is_percentage = bare.endswith("%")
    number = parse_number(bare.removesuffix("%"), what, usual_mark)
    share = float(f"{number / 100:.12g}") if is_percentage else number
    if 0 <= share < 1:
        return share
    meant = number if not is_percentage and 1 < number < 100 else 95
    remedy = f"Give a share between 0 and 1, such as {meant / 100:.12g}, or a percentage, such as {meant:g}%."
    raise InputError(what + f" is {shown(text)}. {remedy}")


def parse_levels(text: str) -> list[float]:
    """`4:48:4` for 4, 8, ..., 48, or a list such as `10,20,50` or `0,5; 1; 2`."""
    is_range = ":" in text
    try:
        parts = text.split(":") if is_range else _listed(text)
        _refuse_points_of_thousands(parts)
        numbers = [_decimal(part, _IN_LEVELS) for part in parts]
        levels = [plain_level(float(value)) for value in (_range(*numbers) if is_range else numbers)]
    except (ArithmeticError, TypeError):
        remedy = "Write FIRST:LAST:STEP, such as 4:48:4, or a list, such as 10,20,50."
        raise InputError(mention("levels") + f" is {text!r:.60}. {remedy}") from None
    if len(levels) > MOST_LEVELS:
        fault = f" is {text!r:.60}, which gives over {MOST_LEVELS:,} levels, the limit. Use a larger step."
        raise InputError(mention("levels") + fault)
    return levels


def plain_level(value: float) -> float:
    """A whole level is an int, since it is also an action's name."""
    return int(value) if value.is_integer() and abs(value) < 2**53 else float(value)


def _decimal(text: str, what: str, usual_mark: str = "") -> Decimal:
    padding = "".join({letter for letter in text if letter.isspace() or unicodedata.category(letter) == "Sc"})
    bare = text.strip(padding).replace("\N{MINUS SIGN}", "-")
    if _UNCLEAR[usual_mark].fullmatch(bare):
        raise _two_readings(what, bare, usual_mark)
    grouped = _GROUPED.fullmatch(bare)
    if grouped and not _PLAIN.fullmatch(bare):
        bare = bare.replace(grouped["mark"], "")
    if not _PLAIN.fullmatch(bare):
        raise InvalidOperation
    return Decimal(bare.replace(",", "."))


def _refuse_points_of_thousands(parts: list[str]) -> None:
    """In a list, 1.200 may stand for 1.2 to line it up with a number such as 0.125."""
    pointed = [part.strip() for part in parts if "." in part]
    if pointed and all(re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", part) for part in pointed):
        raise _two_readings(_IN_LEVELS, pointed[0])


def _two_readings(what: str, text: str, usual_mark: str = "") -> InputError:
    whole = re.sub("[.,]", "", text)
    fraction = f"{float(text.replace(',', '.')):g}"
    if _UNCLEAR[usual_mark].fullmatch(fraction):
        fraction += "0"
    return InputError(what + f" is {text}, which could be {whole} or {fraction}. Write it in one of these ways.")


def _range(first: Decimal, last: Decimal, step: Decimal = Decimal(1)) -> list[Decimal]:
    if step <= 0 or last < first:
        raise InvalidOperation
    steps = int(min((last - first) / step, Decimal(MOST_LEVELS)))
    return [first + step * k for k in range(steps + 1)]


def _listed(text: str) -> list[str]:
    """A comma may part two levels or stand inside one. Where both make sense, the list is refused."""
    text = text.strip(" ,;")
    if ";" in text:
        return text.split(";")
    if re.search(r"\d\s+\d", text) and not re.search(r",\s", text):
        raise InvalidOperation
    at_commas = [part.strip() for part in text.split(",")]
    at_spaces = re.split(r"\s*,\s+", text)
    has_inner_commas = 1 < len(at_spaces) < len(at_commas)
    if has_inner_commas and not _is_in_order(at_commas) and _is_in_order(at_spaces):
        return at_spaces
    is_cut_up = any(re.fullmatch(r"0\d+", part) for part in at_commas[1:])
    if not _is_in_order(at_commas):
        joined = re.findall(r"\b\d\d?(?:,\d{3}\b)+|\d+,(?:5|25|75)\b|[\d.]+", text)
        is_cut_up |= len(joined) > 1 and _is_in_order([re.sub(r",(?=\d{3})", "", part) for part in joined])
    if is_cut_up or (has_inner_commas and (_is_in_order(at_spaces) or not _is_in_order(at_commas))):
        raise InputError(
            mention("levels") + f" is {text!r:.60}. A comma could part two levels or belong to a number. Put "
            "semicolons between the levels, and no mark between thousands, such as 0.5; 10; 1200."
        )
    return at_commas


def _is_in_order(parts: list[str]) -> bool:
    """Whether these are numbers that rise or fall throughout."""
    if not all(_PLAIN.fullmatch(part) for part in parts):
        return False
    values = [float(part.replace(",", ".")) for part in parts]
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))
