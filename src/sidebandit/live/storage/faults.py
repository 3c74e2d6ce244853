"""A database driver's errors in plain words."""

from sidebandit.errors import InputError, StorageError
from sidebandit.live.storage.address import Address

FOREIGN = "This is no database of sidebandit's. Check the path, or create an experiment in a new file."
_DAMAGED = "The file is damaged or cut short. Restore it from a backup."
_LOCKED = "The database stayed locked by another program. Nothing was changed; try again, or raise the timeout."
_FULL = "The disk is full or failing. Nothing was changed; free some space and try again."
_READ_ONLY = "The database is read-only. Nothing was changed; check the permissions of it and of its folder."
_LOST = "The call may or may not have been stored. Repeat it, with the same key or id, when the server is back."
_FAULTS: dict[str, tuple[type[Exception], str]] = {  # by SQLite's error name or PostgreSQL's SQLSTATE
    **dict.fromkeys(["BUSY", "LOCKED", "55P03", "40P01"], (StorageError, _LOCKED)),
    **dict.fromkeys(["FULL", "IOERR", "53100"], (StorageError, _FULL)),
    **dict.fromkeys(["READONLY", "CANTOPEN", "PERM", "25006", "42501"], (StorageError, _READ_ONLY)),
    "CORRUPT": (InputError, _DAMAGED),
    "NOTADB": (InputError, FOREIGN),
}


def explained(error: Exception, address: Address, is_lost: bool) -> Exception:
    code = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", "_").split("_")[1]
    detail = address.scrubbed(str(error)).strip().partition("\n")[0]
    if is_lost:
        return StorageError(f"{address.label}: The connection was lost ({detail}). {_LOST}")
    usual = f"The database cannot be used ({detail}). Nothing was changed; check that it runs, and the address."
    kind, message = _FAULTS.get(code, (StorageError, usual))
    return kind(f"{address.label}: {message}")
