"""The command line's messages in the page's words, each with the field that mends it."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from sidebandit.errors import shown
from sidebandit.workflows.planning.options import OPTIONS

LABELS = {name: option.label for name, option in OPTIONS.items()} | {"future": "Coming days"}
_REMEDIES = {"int_parsing": "Give a whole number", "float_parsing": "Give a plain number with a point, such as 0.5"}
_PHRASES = {
    r"--date-order dmy": "day first",
    r"--date-order mdy": "month first",
    r"--date-order ymd": "year first",
    r"--price 1 --cost 0\.4": "1 and 0.4",
    r"such as --by ": "such as ",
    r"--decimal \. or --decimal ,": "point or comma, under --decimal",
    r"add --delimiter ';'": "choose the semicolon under --delimiter",
    r"add --lines": "tick --lines",
    r"add (?=--stocked)": "choose ",
    r"add --ignore $": "ignore the column ",
    r"name the column with --ignore": "tick the column under --ignore",
    r"with --ignore and not": "under --ignore and not",
    r"give --last-day (\d\S+\d)": r"give \1 as the --last-day",
    r"--column names others": "Tick others under --column",
    r"Give its --timezone": "Give its time zone under --timezone",
    r"([Ll])eave out (--[a-z-]+(?:(?:,| and) --[a-z-]+)*)": r"\1eave \2 empty",
    r"^(price|cost|salvage|step) is ": r"--\1 is ",
    r"; --json has all": "",
    r"(column of|for the) outcomes": r"\1 units sold",
    r"with (?=--)": "under ",
    r"Give a longer history, or a shorter warm-up": "Come back with a longer history",
}
# A cell or a title is the user's own text, whatever it looks like.
_QUOTED = re.compile(r"""(?<!\w)(?!';')('[^']*'|"[^"]*")""")
_IGNORED = re.compile(r"""add --ignore ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?:\.| if they are sales\.)$""")
_OPTION = re.compile(rf"(?<![\w-])--({'|'.join(LABELS).replace('_', '-')})\b")
_FIELDS = {  # of the messages that name no option, or another one first
    r"^At a price|^price is|nothing pays": "price",
    r"^Any stock would pay|^cost is": "cost",
    r"^salvage is": "salvage",
    r"^step is|levels or a step": "step",
    r"^A level is|^The action name": "levels",
    r"^Unknown time zone": "timezone",
    r"^No holidays are known": "holidays",
    r"Plan fewer days": "days",
    r"^The future names|^A pre-order": "future",
    r"Unknown sheet": "sheet",
    r"Unknown encoding": "encoding",
    r"The features? .* the limit|too many for \d+ features": "features",
    r"holds the sales, so": "column",
}


def for_page(message: str) -> str:
    parts = _QUOTED.split(re.sub(r"(with --exclude) '(.*)='\.$", r"\1: choose '\2' and no value.", message))
    parts[::2] = map(_reworded, parts[::2])
    return "".join(parts)


def refusal(message: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """`fields` are the form's. What no option mends is for the file to mend.

    The message stands beside `field`, and the fields in `also` are brought into view. `ignore` is a column's title.
    """
    ours = _QUOTED.sub("''", message)
    given = ((name, each) for name in LABELS for each in _as_list(fields.get(name)))
    named = [name for name, value in given if f"Unknown column {value!r}" in message]
    named += [name for pattern, name in _FIELDS.items() if re.search(pattern, ours)]
    named += [option.replace("-", "_") for option in _OPTION.findall(ours)]
    if "future" in fields and message.startswith(f"{fields['future'].filename}: "):
        named.insert(0, "future")
    ignored = _IGNORED.search(message)
    return {
        "error": for_page(message),
        "field": named[0] if named else "file",
        "also": named[1:],
        "ignore": ignored and ast.literal_eval(ignored[1]),
    }


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def misfit(error: ValidationError) -> dict[str, str]:
    """The refusal of a field that is not of its type."""
    fault = error.errors()[0]
    field, remedy = str(fault["loc"][0]), _REMEDIES.get(fault["type"], fault["msg"])
    return {"error": f"“{LABELS.get(field, field)}” is {shown(fault['input'])}. {remedy}.", "field": field}


def _reworded(text: str) -> str:
    for phrase, words in _PHRASES.items():
        text = re.sub(phrase, words, text)
    return _OPTION.sub(lambda option: f"“{LABELS[option[1].replace('-', '_')]}”", text)
