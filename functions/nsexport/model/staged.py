"""Work files of rows and events. Each is checked against the checksum that was taken as it was written."""

import gzip
import hashlib
import io
import zlib
from collections import deque
from typing import cast

from nsexport.model import documents
from nsexport.model.errors import DamagedFileError, MissingFileError
from nsexport.model.ports import Blobs


def check_staged(blobs: Blobs, key: str, sha256: str) -> None:
    """The file is never held in memory, so many may be checked at once."""
    try:
        with blobs.open(key) as stream:
            digest = hashlib.file_digest(cast(io.BufferedIOBase, stream), "sha256")
    except FileNotFoundError as error:
        raise MissingFileError(key) from error
    if digest.hexdigest() != sha256:
        raise DamagedFileError(key)


def read_staged(blobs: Blobs, key: str, sha256: str | None) -> bytes:
    """The first release noted no checksum for some kinds of file. No staged file is empty."""
    content = documents.read(blobs, key)
    if not content or sha256 not in (None, hashlib.sha256(content).hexdigest()):
        raise DamagedFileError(key)
    return content


def read_staged_gzip(blobs: Blobs, key: str, sha256: str | None) -> gzip.GzipFile:
    content = read_staged(blobs, key, sha256)
    if sha256 is None:
        # gzip finds damage only at the end of a file, when its lines would already have been used.
        try:
            deque(gzip.GzipFile(fileobj=io.BytesIO(content)), maxlen=0)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise DamagedFileError(key) from None
    return gzip.GzipFile(fileobj=io.BytesIO(content))
