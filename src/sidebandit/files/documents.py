"""Reading JSON and TOML files against a schema, and writing any file atomically."""

import json
import os
import re
import shutil
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from sidebandit.errors import InputError, shown, unknown
from sidebandit.files.text import decode, other_kind

Schema = TypeVar("Schema", bound=BaseModel)
Item = TypeVar("Item")
Items = Annotated[list[Item], Field(fail_fast=True)]  # a report on each bad entry could fill the memory
PathLike = str | os.PathLike[str]
MOST_DOCUMENT_BYTES = 100_000_000
MOST_KEYS = 500_000  # five for each cell of the largest sweep
LONGEST_NUMBER = 1_000
_TOO_DEEP = "The file nests keys, lists or tables too deeply. No field needs more than three levels."

# Closing quotes are optional, so that an unclosed string is read once. JSON's strings are among TOML's.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^']++|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+""",
    re.DOTALL,
)
_DEEP_KEY = re.compile(r"\.(?:[ \t]*+[\w-]++[ \t]*+\.){2}")
_LONG_WORD = re.compile(rf"\b\w{{{LONGEST_NUMBER + 1}}}")
_TABLE_HEADER = re.compile(r"^[ \t]*+\[\[?+[^,\[\]\n]++\]", re.MULTILINE)


def as_path(path: Any) -> Path:
    """`path`, if the operating system could be asked for it."""
    try:
        checked = Path(path)
        if b"\0" not in os.fsencode(checked):
            return checked
    except TypeError:
        raise InputError(f"{shown(path)} is not a path. Give a file's name, as a string or a Path.") from None
    except UnicodeEncodeError:
        pass
    raise InputError(f"The path {shown(os.fspath(path))} has a character that no file's name can have. Remove it.")


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong with it."""
    as_path(path)
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: " + str(error)) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path and its permissions.") from None


def read_bytes(path: PathLike, most: int) -> bytes:
    with as_path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        content = b"" if size > most else file.read(size or most + 1)
    if max(size, len(content)) > most:
        raise InputError(f"The file is over {most // 10**6:,} MB, which is the limit. Use a smaller one.")
    if not content or content.isspace():
        raise InputError("The file is empty. Check that it was saved.")
    return content


def write_atomically(path: PathLike, content: bytes) -> None:
    with naming(path):
        target = Path(os.path.realpath(path))
        if os.path.lexists(target) and not target.is_file():
            raise InputError("That is a folder, a device or a broken link. Give the name of a file.")
        draft = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def read_document(
    path: PathLike, schema: type[Schema], version: int, most: int = MOST_DOCUMENT_BYTES, is_ours: bool = False
) -> Schema:
    """A `.toml` file that a user wrote as TOML, and any other as JSON."""
    content = read_bytes(path, most)
    remedy = "It was cut short, or sidebandit did not save it. Use an intact copy." if is_ours else "Correct it there."
    kind = "TOML" if not is_ours and Path(path).suffix.lower() == ".toml" else "JSON"
    other = other_kind(content)
    if other:
        raise InputError(f"The file is {other}, not {kind}. Check that it is the one you meant.")
    text = decode(content)
    try:
        if not is_ours:
            _screen(text, is_toml=kind == "TOML")
        document = tomllib.loads(text) if kind == "TOML" else json.loads(text, object_pairs_hook=no_repeats)
    except InputError:
        raise
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f"The file is not valid {kind}: {error}. {remedy}") from None
    if not isinstance(document, dict):
        raise InputError(f"The file must hold an object with keys such as: {', '.join(schema.model_fields)}.")
    found = document.get("version")
    if isinstance(found, int) and found > version:
        raise InputError(
            f"The file has format version {shown(found)}; this release reads up to {version}. Upgrade sidebandit."
        )
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        raise (InputError(f"The file lacks parts. {remedy}") if is_ours else _explained(error, schema)) from None


def _screen(text: str, is_toml: bool) -> None:
    """Refuse, in linear time, the JSON and TOML on which a parser would spend far more time or memory."""
    bare = _STRING_OR_COMMENT.sub("_", text)
    if is_toml and _DEEP_KEY.search(bare):
        raise InputError(_TOO_DEEP)
    found = _LONG_WORD.search(bare)
    if found:
        raise InputError(
            f"The number or key {found[0][:12]}… has over {LONGEST_NUMBER:,} characters, the limit. Shorten it."
        )
    headers = _TABLE_HEADER.subn("", bare)[1] if is_toml else 0
    if headers + sum(map(bare.count, "=:{")) > MOST_KEYS:
        raise InputError(f"The file has over {MOST_KEYS:,} keys and tables, which is the limit. Split it.")


def no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"the key {shown(key)} is given twice")
        document[key] = value
    return document


def _explained(error: ValidationError, schema: type[BaseModel]) -> InputError:
    faults = error.errors()
    for fault in faults:
        if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
            return unknown("key", fault["loc"][0], schema.model_fields)
    key, *inner = faults[0]["loc"] or ["A key"]
    place = f"{key}" + "".join(f"[{step}]" for step in inner if isinstance(step, int))
    if faults[0]["type"] == "missing":
        return InputError(f"{place} is missing. Add it.")
    return InputError(f"{place} is {shown(faults[0]['input'], 60)}. {faults[0]['msg']}.")
