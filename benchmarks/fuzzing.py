"""What the fuzz targets share: odd values, damaged bytes, and the way to run a target."""

import math
import warnings
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from random import Random

import numpy as np

import sidebandit as sb

Target = Callable[[Random, Path], object]
NUMBERS = [
    0,
    1,
    -1,
    2,
    0.5,
    -0.0,
    1e-300,
    5e-324,
    1e-100,
    1e15,
    1e100,
    -1e100,
    1e308,
    2**63,
    10**400,
    math.inf,
    math.nan,
]
TEXTS = ["", " ", "no", "1", "inf", "learn", "a", "é", "\ud800", "\0", "x" * 300, "*", "..", "\n"]
PLAIN = [*NUMBERS, *TEXTS, None, True, False, [], [[]], {}, {"a": 1}, [1, [2]], [[1, 2], [3, 4]]]
_OBJECTS = [
    *(10**5000, 1j, b"ab", object(), int, {1, 2}, Decimal("0.3"), Decimal("sNaN"), Fraction(1, 3), Fraction(10**400)),
    *(range(10**9), range(10**30), [range(2), range(10**9)], [[0.5] * 10**5] * 10**5),
    *(np.array(2), np.array([1, 2]), np.array([1j, 1]), np.array(["a", "b"]), np.zeros((0, 0)), np.ones((2, 2, 2))),
    *(np.float32("inf"), np.float16(3), np.int8(100), np.True_, np.broadcast_to(1.0, (10**5, 10**5))),
]
_PIECES = [*(bytes([byte]) for byte in b"[]{}\"'\\,.=:#\n\0\xff-e"), b'"""', b"a." * 50, b"9" * 5000, b"[" * 2000]


def all_targets() -> dict[str, Target]:
    modules = [import_module(path.stem) for path in sorted(Path(__file__).parent.glob("fuzz_*.py"))]
    return {target.__name__: target for module in modules for target in module.TARGETS}


def accepts(target: Target, seed: int, folder: Path) -> bool:
    """Whether this seed's input is accepted. A numerical warning is a fault, like any error but `InputError`."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            target(Random(seed), folder)
        except sb.InputError:
            return False
    return True


def spoilt(rng: Random, value, odd=(*PLAIN, *_OBJECTS)):
    """A copy of nested lists and dicts, with one part replaced, dropped or repeated."""
    if not isinstance(value, list | dict) or not value or rng.random() < 0.25:
        return rng.choice(odd)
    copy = value.copy()
    key, chance = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy))), rng.random()
    if chance < 0.1:
        del copy[key]
    elif chance < 0.2 and isinstance(copy, list):
        copy.append(copy[key])
    else:
        copy[key] = spoilt(rng, copy[key], odd)
    return copy


def call_spoilt(rng: Random, function, **arguments):
    """Call `function` with up to two of these good arguments spoilt."""
    for name in rng.sample(list(arguments), min(len(arguments), rng.choice([0, 1, 1, 1, 2]))):
        arguments[name] = spoilt(rng, arguments[name])
    return function(**arguments)


def damaged(rng: Random, content: bytes) -> bytes:
    """With a few short stretches cut or overwritten."""
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        content = content[:start] + rng.choice([b"", rng.randbytes(1), *_PIECES]) + content[start + rng.randrange(4) :]
    return content
