"""The one form in which state is stored: named arrays and plain values, with a version.

It is written as bytes for a database, and as JSON for a file or a pickle. It holds data, never code.
"""

import json
import math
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
_HEADER = struct.Struct("<8sHIIQI")  # the magic, the version, the sizes of layout, values and data, and their CRC
# Each array's name, type and shape, and whether it is in Fortran's order, on which the rounding of products depends.
_Layout = tuple[tuple[str, np.dtype[Any], tuple[int, ...], bool], ...]


class Container(NamedTuple):
    values: dict[str, Any]  # whatever JSON holds
    arrays: Arrays

    def to_bytes(self) -> bytes:
        layout = _packed(tuple([(name, each.dtype, each.shape, each.flags.fnc) for name, each in self.arrays.items()]))
        values = json.dumps(self.values).encode()
        body = b"".join([layout, values, *map(np.ndarray.tobytes, self.arrays.values())])
        sizes = len(layout), len(values), len(body) - len(layout) - len(values)
        return _HEADER.pack(MAGIC, VERSION, *sizes, zlib.crc32(body)) + body

    @classmethod
    def from_bytes(cls, content: bytes) -> "Container":
        """Raises ValueError if the bytes are damaged, or of another version."""
        if len(content) < _HEADER.size:
            raise ValueError("The container is cut short.")
        magic, version, layout_size, values_size, _, checksum = _HEADER.unpack_from(content)
        body = content[_HEADER.size :]
        if (magic, version, checksum) != (MAGIC, VERSION, zlib.crc32(body)):
            raise ValueError("The container is damaged, or of another version.")
        offset = layout_size + values_size
        values = json.loads(body[layout_size:offset])
        arrays = {}
        for name, dtype, shape, is_fortran in _unpacked(body[:layout_size]):
            arrays[name] = np.ndarray(shape, dtype, body, offset).copy("F" if is_fortran else "C")
            offset += math.prod(shape) * dtype.itemsize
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
    while content.startswith(MAGIC, start) and start + _HEADER.size <= len(content):
        _, _, *sizes, _ = _HEADER.unpack_from(content, start)
        end = start + _HEADER.size + sum(sizes)
        if end > len(content):
            return
        yield content[start:end]
        start = end


@lru_cache(maxsize=256)
def _packed(layout: _Layout) -> bytes:
    """Compressed, since an experiment writes it at every call, and the names may outweigh the numbers."""
    return zlib.compress(json.dumps([(name, dtype.str, *rest) for name, dtype, *rest in layout]).encode())


@lru_cache(maxsize=256)
def _unpacked(content: bytes) -> _Layout:
    entries = json.loads(zlib.decompress(content))
    return tuple((name, np.dtype(code), tuple(shape), is_fortran) for name, code, shape, is_fortran in entries)
