"""JSON of any length, made a piece at a time."""

from __future__ import annotations

import json
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

from .folder import CHUNK, Folder

# ASCII, because pycocotools and bop_toolkit open files in the locale's encoding.
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def compact(value: object) -> bytes:
    return _encode(value).encode()


class Spool:
    """A list, or with keys an object, that grows on disk, a line for each item."""

    def __init__(self, folder: Folder, keyed: bool = False) -> None:
        self._file = SpooledTemporaryFile(CHUNK // 4, dir=str(folder.drafts))  # noqa: SIM115
        self._opening, self._closing = (b"{", b"\n}") if keyed else (b"[", b"\n]")
        self.count = 0

    def add(self, value: object, key: int | None = None) -> None:
        label = b"" if key is None else b'"%d":' % key
        self._file.write((b",\n" if self.count else b"\n") + label + compact(value))
        self.count += 1

    def drain(self) -> Iterator[bytes]:
        with self._file as file:
            file.seek(0)
            yield self._opening
            yield from iter(lambda: file.read(CHUNK), b"")
            yield self._closing
