"""Whether the files that an SQLite connection writes to are still those at its path.

SQLite goes on writing to a file that was moved or deleted, where nobody will look for it.
"""

import os
from pathlib import Path
from typing import NamedTuple

_CHECKPOINT_BYTES = 1000 * 4096  # SQLite copies a write-ahead log into its file once it is this long
_CHECKPOINT_SECONDS = 60  # and has finished so long after the last write


class Files(NamedTuple):
    """A database file and its write-ahead log at one moment; None for one that is not there."""

    main: os.stat_result | None
    log: os.stat_result | None

    @classmethod
    def at(cls, path: Path, log: Path) -> "Files":
        return cls(_status(path), _status(log))

    def has_lost_main(self, earlier: "Files") -> bool:
        return _is_other(earlier.main, self.main)

    def has_lost_log(self, earlier: "Files") -> bool:
        return _is_other(earlier.log, self.log)

    def was_overwritten(self, earlier: "Files") -> bool:
        """As by a copy onto it. While there is a log, only a checkpoint should write to the file."""
        if not (self.main and self.log and earlier.main and earlier.log):
            return False
        if (self.main.st_mtime_ns, self.main.st_size) == (earlier.main.st_mtime_ns, earlier.main.st_size):
            return False
        is_due = self.log.st_size >= _CHECKPOINT_BYTES
        follows_a_write = earlier.main.st_mtime <= self.main.st_mtime < self.log.st_mtime + _CHECKPOINT_SECONDS
        return not (is_due and follows_a_write)

    @property
    def is_log_taken(self) -> bool:
        """Whether the log was written since the file came here, so that it may be that file's own."""
        return bool(self.main and self.log and self.log.st_mtime_ns > self.main.st_ctime_ns)


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def _is_other(earlier: os.stat_result | None, now: os.stat_result | None) -> bool:
    return earlier is not None and (now is None or not os.path.samestat(earlier, now))
