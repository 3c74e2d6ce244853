"""The one form in which state is stored: named arrays and plain values, with a version.

It is written as bytes for a database, and as JSON for a file or a pickle. It holds data, never code.
"""

import json
import struct
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidebandit.model.arrays import from_text, to_text

Arrays = dict[str, NDArray[Any]]
VERSION = 5  # `upgrade.py` converts what was stored before it
MAGIC = b"\x93SBANDIT"
_HEADER = struct.Struct("<8sHIIQ")  # the magic, the version, and the sizes of the layout, the values and the data
# Each array's name, type and shape, and whether it is in Fortran's order, on which the rounding of products depends.
_Layout = tuple[tuple[str, np.dtype[Any], tuple[int, ...], bool], ...]


class Container(NamedTuple):
    values: dict[str, Any]  # whatever JSON holds
    arrays: Arrays

    def to_bytes(self) -> bytes:
        layout = _packed(tuple([(name, each.dtype, each.shape, each.flags.fnc) for name, each in self.arrays.items()]))
        values = json.dumps(self.values).encode()
        data = [*map(np.ndarray.tobytes, self.arrays.values())]
        header = _HEADER.pack(MAGIC, VERSION, len(layout), len(values), sum(map(len, data)))
        return b"".join([header, layout, values, *data])

    @classmethod
    def from_bytes(cls, content: bytes) -> "Container":
        """Raises ValueError unless the bytes are one whole container of this version."""
        if _size_at(content, 0) != len(content):
            raise ValueError("The container is cut short, or of another version.")
        _, _, layout_size, values_size, _ = _HEADER.unpack_from(content)
        layout_end = _HEADER.size + layout_size
        offset = layout_end + values_size
        values = json.loads(content[layout_end:offset])
        arrays = {}
        for name, dtype, shape, is_fortran in _unpacked(content[_HEADER.size : layout_end]):
            array = np.ndarray(shape, dtype, content, offset)
            arrays[name] = array.copy("F" if is_fortran else "C")
            offset += array.nbytes
        return cls(values, arrays)

    def to_document(self) -> dict[str, Any]:
        entries = {
            name: {
                "type": array.dtype.str[1:],  # without its byte order, since the text is always little-endian
                "shape": list(array.shape),
                "order": "F" if array.flags.fnc else "C",
                "values": to_text(array),
            }
            for name, array in self.arrays.items()
        }
        return {"version": VERSION, **self.values, "arrays": entries}

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Container":
        values = {name: value for name, value in document.items() if name not in ("version", "arrays")}
        return cls(values, {name: array_of(entry) for name, entry in document["arrays"].items()})


def array_of(entry: dict[str, Any]) -> NDArray[Any]:
    """From its entry in a document."""
    return np.asarray(from_text(entry["values"], entry["type"]).reshape(entry["shape"]), order=entry["order"])


def split(content: bytes) -> Iterator[bytes]:
    """Containers that were written one after another, up to the first that is not whole."""
    start = 0
    while size := _size_at(content, start):
        yield content[start : start + size]
        start += size


def _size_at(content: bytes, start: int) -> int | None:
    """None unless a whole container of this version begins there."""
    if start + _HEADER.size > len(content):
        return None
    magic, version, *sizes = _HEADER.unpack_from(content, start)
    size: int = _HEADER.size + sum(sizes)
    return size if (magic, version) == (MAGIC, VERSION) and start + size <= len(content) else None


@lru_cache(maxsize=256)
def _packed(layout: _Layout) -> bytes:
    """Compressed, since an experiment writes it at every call, and the names may outweigh the numbers."""
    return zlib.compress(json.dumps([(name, dtype.str, *rest) for name, dtype, *rest in layout]).encode())


@lru_cache(maxsize=256)
def _unpacked(content: bytes) -> _Layout:
    try:
        entries = json.loads(zlib.decompress(content))
    except zlib.error:
        raise ValueError("The container is damaged.") from None
    return tuple((name, np.dtype(code), tuple(shape), is_fortran) for name, code, shape, is_fortran in entries)
