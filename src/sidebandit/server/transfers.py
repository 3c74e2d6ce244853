"""Downloads, and faults of the disk that holds them and the uploads. The server's paths are no client's affair."""

import errno
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from fastapi import HTTPException, Response

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_TYPES = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".parquet": "application/vnd.apache.parquet",
}


def download(content: bytes, filename: str) -> Response:
    """A user's words in `filename` stay text."""
    name = re.sub(r"[^\w .-]", "_", filename).strip(". ")
    plain = name.encode("ascii", "replace").decode().replace("?", "_")
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"
    kind = _TYPES.get(Path(name).suffix, "application/octet-stream")
    return Response(content, headers={"Content-Disposition": disposition}, media_type=kind)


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
