"""Faults of the disk that holds uploads and downloads. They are the server's, and its paths are no client's affair."""

import errno
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def full_disk_behind(error: BaseException | None) -> OSError | None:
    """The cause, if it is a full disk. Readers, writers and the form's parser each wrap it in an error of their own."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in _FULL:
            return error
        error = error.__context__
    return None


def unavailable(error: OSError) -> HTTPException:
    logging.getLogger("sidebandit.server").error("Cannot use a file: %s", error)
    cause = os.strerror(error.errno or errno.EIO)
    if error.errno in _FULL:
        message = f"The server's disk is full ({cause}). Nothing was changed; free some space there and try again."
    else:
        message = f"The server cannot use its own files ({cause}). Check its temporary folder; its log has more."
    return HTTPException(503, message, {"Retry-After": "60"})


@contextmanager
def using_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unavailable(error) from None
