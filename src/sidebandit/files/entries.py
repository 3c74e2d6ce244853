"""The policies and environments of a sweep file: a name, with parameters of which some are lists to try in turn."""

import hashlib
import inspect
import io
import math
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from sidebandit.environments.catalog import BUILT_IN, Modifiers, combined
from sidebandit.environments.contract import Environment
from sidebandit.errors import InputError, shown, unknown
from sidebandit.files.documents import MOST_DOCUMENT_BYTES, naming, read_bytes
from sidebandit.files.own_code import OwnCode
from sidebandit.files.text import decode
from sidebandit.messages import Message
from sidebandit.policies.catalog import built_in
from sidebandit.policies.contract import Policy

Entry = str | dict[str, Any]
_CODE = re.compile(r"[\w.]+:\w+")


def count_variants(entry: Entry) -> float:
    values = () if isinstance(entry, str) else entry.values()
    return math.prod(float(len(value) or 1) for value in values if isinstance(value, list))


class EntryReader:
    """Builds what one file names, and notes the digest of each file that it read for that."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.code = OwnCode(folder)
        self.array_digests: dict[str, str] = {}

    def policies(self, entry: Entry) -> dict[str, Policy]:
        return {
            label: self._own(name, Policy, parameters) if ":" in name else built_in(name, parameters)
            for label, name, parameters in _variants(entry, "policy", '{name = "ids", anytime = [true]}')
        }

    def environments(self, entries: list[Entry]) -> dict[str, Modifiers]:
        """All the entries together, once for each choice of their parameters. No entries give the plain model."""
        example = '{name = "lossy-edges", chance = [0.5]}'
        choices = [
            {label: self._environment(name, given) for label, name, given in _variants(entry, "environment", example)}
            for entry in entries
        ]
        return {
            "+".join(labels): combined([each[label] for each, label in zip(choices, labels, strict=True)])
            for labels in product(*choices)
        }

    def _environment(self, name: str, parameters: dict[str, Any]) -> Any:
        if ":" in name:
            return self._own(name, Environment, parameters)
        if name not in BUILT_IN:
            raise unknown("environment", name, BUILT_IN)
        kind = BUILT_IN[name]
        loaded = {}
        for key, text in parameters.items():
            if not isinstance(text, str):
                continue
            if key in kind.functions and (key not in kind.arrays or _CODE.fullmatch(text)):
                loaded[key] = self.code.find(text)
            elif key in kind.arrays:
                loaded[key] = self._array(text)
        return _built(name, kind, parameters | loaded)

    def _own(self, name: str, base: type, parameters: dict[str, Any]) -> Any:
        found = self.code.find(name)
        if not (isinstance(found, type) and issubclass(found, base)):
            raise InputError(f"{name} is {shown(found)}. Name a subclass of {base.__name__}.")
        return _built(name, found, parameters)

    def _array(self, name: str) -> Any:
        path = self._folder / name
        with naming(path):
            content = read_bytes(path, MOST_DOCUMENT_BYTES)
            self.array_digests[name] = hashlib.sha256(content).hexdigest()
            try:
                if path.suffix.lower() == ".npy":
                    return np.load(io.BytesIO(content))
                return np.loadtxt(io.StringIO(decode(content)), delimiter=",", ndmin=2)
            except (ValueError, EOFError, MemoryError) as error:
                raise InputError(
                    f"It holds no array ({error!s:.200}). Give a .npy file, or numbers between commas with no header."
                ) from None


def parse_environments(texts: list[str]) -> tuple[str, Modifiers]:
    """Each of `name` or `name:key=value,key=value`, all together, and their label."""
    [(label, modifiers)] = EntryReader(Path()).environments([_as_entry(text) for text in texts]).items()
    return label, modifiers


def _as_entry(text: str) -> Entry:
    name, _, settings = text.partition(":")
    pairs = [setting.partition("=") for setting in settings.split(",")] if settings else []
    if not all(key and value for key, _, value in pairs):
        raise InputError(
            Message("`environment` {text}: write it like jumping-means:every=1000,at_random=true.", text=shown(text))
        )
    return {key.strip().replace("-", "_"): _as_value(value.strip()) for key, _, value in pairs} | {"name": name}


def _as_value(text: str) -> object:
    """A number, true or false; anything else, such as a file's name, stays text."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)


def _variants(entry: Entry, kind: str, example: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The label, the name and the parameters for each combination of those that are given as lists."""
    settings = {"name": entry} if isinstance(entry, str) else dict(entry)
    name = settings.pop("name", None)
    choices = [value if isinstance(value, list) else [value] for value in settings.values()]
    if not isinstance(name, str) or not all(choices):
        raise InputError(f"The {kind} {shown(entry)} needs a name and no empty list, as in {example}.")
    for values in product(*choices):
        parameters = dict(zip(settings, values, strict=True))
        text = ",".join(f"{key}={v if isinstance(v, str) else str(v).lower()}" for key, v in parameters.items())
        yield f"{name}:{text}" if text else name, name, parameters


def _built(name: str, kind: type, parameters: dict[str, Any]) -> Any:
    signature = inspect.signature(kind)
    try:
        signature.bind(**parameters)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "no parameters"
        raise InputError(f"The parameters of {name} do not fit ({error}). It takes: {takes}.") from None
    return kind(**parameters)
