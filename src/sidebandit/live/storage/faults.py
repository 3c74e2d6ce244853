"""A database driver's errors in plain words."""

from sidebandit.errors import InputError, StorageError
from sidebandit.live.storage.address import Address

FOREIGN = "This is no database of sidebandit's. Check the path, or create an experiment in a new file."
_DAMAGED = "The file is damaged or cut short. Restore it from a backup."
LOCKED = "The database stayed locked by another program or call. Nothing was changed; try again, or raise the timeout."
DISPLACED = (
    "The database's file was moved, replaced or deleted while it was open, so this call does not count. Put it back, "
    "or open the experiment again."
)
_FULL = "The disk is full or failing. Nothing was changed; free some space and try again."
_READ_ONLY = (
    "The database is read-only. Nothing was changed; check the permissions of it, of its folder, and of any -wal and "
    "-shm files beside it."
)
_STANDBY = "The database is read-only. Nothing was changed; connect to the primary server, as a user who may write."
_DENIED = (
    "The user lacks a privilege ({detail}). Nothing was changed. The first experiment needs GRANT CREATE ON SCHEMA "
    "public TO the user; after that, GRANT SELECT, INSERT, UPDATE on sidebandit's tables and USAGE on their sequences. "
    "To delete an experiment needs DELETE too. A new schema version needs the tables' owner to open an experiment "
    "once."
)
_ENCODING = "The database's encoding lacks a character ({detail}). Use another name or key, or a database in UTF8."
_LOST = "The call may or may not have been stored. Repeat it, with the same key or id, when the server is back."
_FAULTS: dict[str, tuple[type[Exception], str]] = {  # by SQLite's error name or PostgreSQL's SQLSTATE
    **dict.fromkeys(["BUSY", "LOCKED", "55P03", "40P01"], (StorageError, LOCKED)),
    **dict.fromkeys(["FULL", "IOERR", "53100"], (StorageError, _FULL)),
    **dict.fromkeys(["READONLY", "CANTOPEN", "PERM"], (StorageError, _READ_ONLY)),
    "25006": (StorageError, _STANDBY),
    "42501": (StorageError, _DENIED),
    "22P05": (InputError, _ENCODING),
    "CORRUPT": (InputError, _DAMAGED),
    "NOTADB": (InputError, FOREIGN),
}


def explained(error: Exception, address: Address, is_lost: bool) -> Exception:
    code = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", "_").split("_")[1]
    detail = address.scrubbed(str(error)).strip().partition("\n")[0]
    if is_lost:
        return StorageError(f"{address.label}: The connection was lost ({detail}). {_LOST}")
    usual = "The database cannot be used ({detail}). Nothing was changed; check that it runs, and the address."
    kind, message = _FAULTS.get(code, (StorageError, usual))
    return kind(f"{address.label}: {message.format(detail=detail)}")
