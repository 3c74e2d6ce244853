"""Reads the numbers typed in a page's form, so that the pages and the command read them alike."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from sidebandit.errors import InputError
from sidebandit.files.documents import Items
from sidebandit.files.numbers import NotANumberError, parse_count, parse_number, parse_share

router = APIRouter(include_in_schema=False)
_PARSERS = {"number": parse_number, "number-or-name": parse_number, "count": parse_count, "share": parse_share}


class TypedNumber(BaseModel):
    text: str
    kind: Literal["number", "number-or-name", "count", "share"]


class TypedNumbers(BaseModel):
    numbers: Items[TypedNumber]
    decimal_mark: Literal[".", ","]  # of the browser's language


@router.post("/numbers")
def read(body: TypedNumbers) -> list[dict[str, int | float | str]]:
    """For each, its `value` or an `error`."""
    return [_read(typed, body.decimal_mark) for typed in body.numbers]


def _read(typed: TypedNumber, decimal_mark: str) -> dict[str, int | float | str]:
    try:
        return {"value": _PARSERS[typed.kind](typed.text, "This", decimal_mark)}
    except InputError as error:
        is_name = isinstance(error, NotANumberError) and typed.kind == "number-or-name"
        return {"value": typed.text} if is_name else {"error": str(error)}
