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

from sidebandit import environments
from sidebandit.environments.combination import Combination, combined
from sidebandit.errors import InputError, shown, unknown
from sidebandit.files.documents import MOST_DOCUMENT_BYTES, naming, read_bytes
from sidebandit.files.own_code import OwnCode
from sidebandit.files.text import decode
from sidebandit.policies.catalog import built_in
from sidebandit.policies.contract import Policy

Entry = str | dict[str, Any]
ENVIRONMENTS: dict[str, type] = {
    "bernoulli": environments.Bernoulli,
    "true-noise": environments.TrueNoise,
    "lossy-edges": environments.LossyEdges,
    "random-graphs": environments.RandomGraphs,
    "graph-sequence": environments.GraphSequence,
    "payoff-sequence": environments.PayoffSequence,
    "fresh-problem": environments.FreshProblem,
    "jumping-means": environments.JumpingMeans,
    "wandering-means": environments.WanderingMeans,
    "contextual-means": environments.ContextualMeans,
}
_ARRAYS = ("sigma", "chance", "graphs", "payoffs", "means", "contexts")  # for these a text is the name of a file
_FUNCTIONS = ("means", "contexts")  # or, written as module:name, of code
_CODE = re.compile(r"[\w.]+:\w+")


def count_variants(entry: Entry) -> float:
    values = () if isinstance(entry, str) else entry.values()
    return math.prod(float(len(value) or 1) for value in values if isinstance(value, list))


class Entries:
    """Builds what one file names, and notes the digest of each file that it read for that."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.code = folder, OwnCode(folder)
        self.array_digests: dict[str, str] = {}

    def policies(self, entry: Entry) -> dict[str, Policy]:
        return {
            label: self._own(name, Policy, parameters) if ":" in name else built_in(name, parameters)
            for label, name, parameters in _variants(entry, "policy", '{name = "ids", anytime = [true]}')
        }

    def environments(self, entries: list[Entry]) -> dict[str, Combination]:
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
            return self._own(name, environments.Environment, parameters)
        if name not in ENVIRONMENTS:
            raise unknown("environment", name, ENVIRONMENTS)
        texts = {key: value for key, value in parameters.items() if isinstance(value, str)}
        code = {key for key, text in texts.items() if key == "draw" or (key in _FUNCTIONS and _CODE.fullmatch(text))}
        loaded = {key: self._array(text) for key, text in texts.items() if key in _ARRAYS and key not in code}
        loaded |= {key: self.code.find(texts[key]) for key in code}
        return _built(name, ENVIRONMENTS[name], parameters | loaded)

    def _own(self, name: str, base: type, parameters: dict[str, Any]) -> Any:
        found = self.code.find(name)
        if not (isinstance(found, type) and issubclass(found, base)):
            raise InputError(f"{name} is {shown(found)}. Name a subclass of {base.__name__}.")
        return _built(name, found, parameters)

    def _array(self, name: str) -> Any:
        with naming(path := self._folder / name):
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
