"""Errors and notes that name fields, which each front end spells its own way.

>>> advice = Message("{path} has no dates. Name their column with `date_column`.", path="`by`.csv")
>>> advice
'`by`.csv has no dates. Name their column with `date_column`.'
>>> spelled(advice, Front("command", lambda field: "--" + field.name.replace("_", "-")))
'`by`.csv has no dates. Name their column with --date-column.'
"""

import ast
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from string import Formatter
from typing import Any, Literal, NamedTuple, TypeVar, cast

Worded = TypeVar("Worded")
FrontName = Literal["python", "command", "api", "page"]


class Mention(NamedTuple):
    """A field that a message names, with the value that it advises, if any."""

    name: str
    value: Any = None
    is_shown: bool = True


class Front(NamedTuple):
    """A way to use the library, and how it spells a field."""

    name: FrontName
    spell: Callable[[Mention], str]


class _Wordings(NamedTuple):
    usual: str
    special: Mapping[str, str]


_Part = str | Mention | _Wordings


def _as_argument(field: Mention) -> str:
    return f"`{field.name}`" if field.value is None else f"`{field.name}={field.value!r}`"


PYTHON = Front("python", _as_argument)


class Message(str):
    """Text that knows the fields that it names. As a `str`, it reads as Python's users should see it.

    In the template, `name` or `name=value` between backticks is a field, and braces are filled as by `str.format`.
    The values are never parsed. `+`, `joined` and a template's braces keep the fields; an f-string loses them.
    """

    parts: tuple[_Part, ...]

    def __new__(cls, template: str, /, **values: object) -> "Message":
        parts: list[_Part] = []
        for place, piece in enumerate(template.split("`")):
            if place % 2:
                parts.append(_parse_field(piece, values))
            else:
                parts.extend(_fill(piece, values))
        return _assemble(parts)

    def __add__(self, other: str) -> "Message":
        return _assemble([self, other])

    def __radd__(self, other: str) -> "Message":
        return _assemble([other, self])

    def __str__(self) -> "Message":
        """Itself, so that `str(error)` keeps the fields of an error's message."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _assemble, (self.parts,)


def mention(name: str, value: object = None) -> Message:
    """A field alone, where its name is in a variable or an argument wants a subject."""
    return _assemble([Mention(name, value)])


def about(name: str, text: str) -> Message:
    """`text`, marked as mended by a field that it does not name. The page shows it beside that field."""
    return _assemble([Mention(name, is_shown=False), text])


def by_front(usual: str, **special: str) -> Message:
    """`usual`, but for the front ends given by name, where that advice would make no sense."""
    return _assemble([_Wordings(usual, special)])


def joined(texts: Iterable[str], separator: str = " ") -> Message:
    """`separator.join(texts)`, with the fields kept."""
    parts = [part for text in texts for part in (separator, text)]
    return _assemble(parts[1:])


def spelled(value: Worded, front: Front) -> Worded:
    """A copy for the users of `front`: each message, also within lists, tuples and dicts, becomes plain text."""
    copy: Any = value
    if isinstance(value, Message):
        copy = _spell(parts_of(value, front), front)
    elif isinstance(value, dict):
        copy = {key: spelled(item, front) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        rebuild = getattr(value, "_make", type(value))
        copy = rebuild(spelled(item, front) for item in value)
    return cast("Worded", copy)


def warn(text: str, stacklevel: int) -> None:
    """A `UserWarning` of plain text, since test runners and clusters send warnings between processes."""
    warnings.warn(spelled(text, PYTHON), stacklevel=stacklevel + 1)


def parts_of(text: str, front: Front) -> list[str | Mention]:
    """The plain text and the fields that the users of `front` get, in order."""
    return list(_flatten([text], front.name))


def mentions(text: str, front: Front) -> list[Mention]:
    return [part for part in parts_of(text, front) if isinstance(part, Mention)]


def _assemble(parts: Iterable[_Part]) -> Message:
    kept = tuple(parts)
    message = str.__new__(Message, _spell(_flatten(kept, PYTHON.name), PYTHON))
    message.parts = kept
    return message


def _flatten(parts: Iterable[_Part], front: FrontName) -> Iterator[str | Mention]:
    for part in parts:
        if isinstance(part, Message):
            yield from _flatten(part.parts, front)
        elif isinstance(part, _Wordings):
            yield from _flatten([part.special.get(front, part.usual)], front)
        else:
            yield part


def _spell(parts: Iterable[str | Mention], front: Front) -> str:
    shown = [part for part in parts if isinstance(part, str) or part.is_shown]
    return "".join(part if isinstance(part, str) else front.spell(part) for part in shown)


def _parse_field(piece: str, values: Mapping[str, object]) -> Mention:
    name, _, value = piece.partition("=")
    if value.startswith("{"):
        return Mention(name, values[value.strip("{}")])
    return Mention(name, ast.literal_eval(value) if value else None)


def _fill(piece: str, values: Mapping[str, object]) -> Iterator[str]:
    formatter = Formatter()
    for text, key, form, conversion in formatter.parse(piece):
        yield text
        if key is not None:
            value = formatter.convert_field(formatter.get_field(key, (), values)[0], conversion)
            yield format(value, form) if form else str(value)
