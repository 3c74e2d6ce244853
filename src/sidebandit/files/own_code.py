"""Users' classes and functions that a sweep file names as `module:name`. Loading one runs its module."""

import hashlib
import importlib
import sys
from contextlib import suppress
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from sidebandit.errors import InputError, shown

_digests: dict[str, str] = {}  # of each module's file, when it was last loaded


class OwnCode:
    """What one file has loaded. Modules are looked for in its folder first."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.digests: dict[str, str] = {}  # by module
        self.beside: list[ModuleType] = []  # those in the folder, which other machines do not have
        self._loaded: set[str] = set()

    def find(self, reference: str) -> Any:
        module_name, _, name = reference.partition(":")
        if not all(part.isidentifier() for part in (*module_name.split("."), name)):
            raise InputError(f'{shown(reference)} names no code. Write module:name, as in "mine:Rule" for mine.py.')
        if module_name not in self._loaded:
            self._load(module_name)
        module = sys.modules[module_name]
        if not hasattr(module, name):
            raise InputError(f"The module {module_name!r} has no {name!r}. Check the spelling.")
        return getattr(module, name)

    def _load(self, name: str) -> None:
        sys.path.insert(0, str(self.folder))
        importlib.invalidate_caches()
        try:
            module = importlib.import_module(name)
            digests = {name: _digest(_file_of(module))} | self._imported_by(name)
            if any(_digests.setdefault(each, digest) != digest for each, digest in digests.items()):
                for each in filter(sys.modules.__contains__, reversed(digests)):
                    importlib.reload(sys.modules[each])
        except Exception as error:
            raise InputError(
                f"The module {name!r} cannot be imported ({type(error).__name__}: {error}). "
                "It must lie beside the sweep file or be installed, and run without an error."
            ) from error
        finally:
            sys.path.remove(str(self.folder))
        file = _file_of(module)
        expected = self.folder.joinpath(*name.split(".")).with_suffix(".py")
        if expected.is_file() and file != expected.resolve():
            raise InputError(
                f"Another module is imported as {name!r} already: {file or 'a built-in one'}. Rename yours."
            )
        self.digests |= digests
        _digests.update(digests)
        self._loaded.add(name)
        if expected.is_file():
            self.beside.append(module)

    def _imported_by(self, name: str) -> dict[str, str]:
        """The digests of the folder's modules that this one imports, however indirectly. They decide results too."""
        finder = ModuleFinder([str(self.folder)])
        with suppress(ImportError):  # an installed module
            finder.import_hook(name)
        return {each: _digest(_file_of(found)) for each, found in finder.modules.items() if _file_of(found)}


def _file_of(module: object) -> Path | None:
    file = getattr(module, "__file__", None)
    return Path(file).resolve() if file else None


def _digest(file: Path | None) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file and file.is_file() else ""
