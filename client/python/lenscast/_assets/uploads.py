"""Uploading models, meshes, images and grooms, each once in a session."""

from __future__ import annotations

import hashlib
import sys
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .._errors import BadModelError, InvalidArgumentError, LimitExceededError, error_for
from .._json import dumps
from .._text import unreadable
from .._transport.connection import Connection
from .._transport.wire import Json, attach, bytes_of
from .arrays import Arrays, groom_arrays, image_file, mesh_arrays
from .bundle import IMAGES
from .urdf import collect_any

_COARSEST_TIMESTAMP_NS = 2 * 10**9


class ModelWarning(UserWarning):
    """A model was imported, but not all of it: a texture is missing, for example."""


class _Stamp(NamedTuple):
    path: Path
    inode: int
    size: int
    changed_ns: int

    @staticmethod
    def of(path: Path) -> _Stamp:
        status = path.stat()
        changed = max(status.st_mtime_ns, status.st_ctime_ns)
        return _Stamp(path, status.st_ino, status.st_size, changed)


class _Upload(NamedTuple):
    model: str
    had_warnings: bool


class Models:
    """What a session has uploaded.

    Attributes:
        files_read: The files that went into it, side files included.
    """

    def __init__(self, connection: Connection, *, textures: bool = True) -> None:
        self.files_read: set[Path] = set()
        self._connection, self._textures = connection, textures
        self._by_digest: dict[bytes, _Upload] = {}
        self._by_path: dict[tuple[object, ...], tuple[list[_Stamp], str]] = {}

    def forget(self) -> None:
        """The server has evicted an upload, and perhaps others."""
        self._by_digest.clear()
        self._by_path.clear()

    def upload_file(
        self, key: str, path: Path, packages: tuple[Path, ...] = (), mesh_up_axis: str | None = None
    ) -> str:
        """The hash of a model or an image. Errors name `key`."""
        identity = (path, *packages, *filter(None, [mesh_up_axis]))
        if (cached := self._by_path.get(identity)) and _unchanged(cached[0]):
            return cached[1]

        def read() -> tuple[list[tuple[str, Path]], list[_Stamp], list[memoryview]]:
            files = collect_any(path, packages)
            if not self._textures:
                files[1:] = [pair for pair in files[1:] if pair[1].suffix.lower() not in IMAGES]
            stamps = [_Stamp.of(file) for _, file in files]
            if sum(stamp.size for stamp in stamps) > 1 << 30:
                raise LimitExceededError(f"{path} and its side files are more than 1 GiB")
            return files, stamps, [bytes_of(file.read_bytes()) for _, file in files]

        settled_ns = time.time_ns() - _COARSEST_TIMESTAMP_NS
        try:
            files, stamps, contents = self._connection.aside(read)
        except OSError as error:
            raise unreadable(path, error).within(key) from None
        self.files_read.update(stamp.path for stamp in stamps)
        listing = [{"name": name, "attachment": index} for index, (name, _) in enumerate(files)]
        params: Json = {"files": listing}
        if mesh_up_axis:
            params["mesh_up_axis"] = mesh_up_axis
        if not self._textures:
            params["textures"] = False
        try:
            upload = self._upload("model.upload", params, contents, path)
        except (BadModelError, LimitExceededError) as error:
            cause = str(error).removeprefix(f"{files[0][0]}: ")  # The path names the file already.
            raise error_for(error.code, f"{key} {path}: {cause}") from None
        # A fresh file can change again within its timestamp, and a missing one can turn up.
        if not upload.had_warnings and all(stamp.changed_ns < settled_ns for stamp in stamps):
            self._by_path[identity] = (stamps, upload.model)
        return upload.model

    def upload_mesh(self, mesh: object) -> str:
        described, contents = _attach(mesh_arrays(mesh))
        return self._upload("model.upload", {"mesh": described}, contents, "mesh").model

    def upload_pixels(self, key: str, pixels: object, *, radiance: bool) -> str:
        contents = [bytes_of(image_file(key, pixels, radiance=radiance))]
        params = {"files": [{"name": "image.npy", "attachment": 0}]}
        try:
            return self._upload("model.upload", params, contents, key).model
        except (BadModelError, LimitExceededError) as error:
            raise error.within(key) from None

    def make_groom(self, body: Json, groom: object) -> str:
        if not isinstance(groom, Mapping):
            raise InvalidArgumentError("groom must be a dict, with strands or a count to grow")
        described, contents = _attach(groom_arrays(groom))
        params = {"body": body, "groom": {**groom, **described}}
        return self._upload("groom.make", params, contents, "groom").model

    def _upload(
        self, method: str, params: Json, contents: list[memoryview], source: object
    ) -> _Upload:
        digest = self._connection.aside(lambda: _digest(params, contents))
        upload = self._by_digest.get(digest)
        if upload is None:
            result = self._connection.call(method, params, contents)
            upload = self._by_digest[digest] = _Upload(result["model"], bool(result["warnings"]))
            for warning in result["warnings"]:
                warnings.warn(f"{source}: {warning}", ModelWarning, stacklevel=_callers_level())
        return upload


def _digest(params: Json, contents: list[memoryview]) -> bytes:
    hasher = hashlib.sha256(dumps({**params, "sizes": [len(content) for content in contents]}))
    for content in contents:
        hasher.update(content)
    return hasher.digest()


def _attach(arrays: Arrays) -> tuple[Json, list[memoryview]]:
    contents: list[memoryview] = []
    return {key: attach(array, contents) for key, array in arrays.items()}, contents


def _callers_level() -> int:
    """The `stacklevel` at which the function that calls this leaves the package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__package__")).split(".")[0] == "lenscast":
        level, frame = level + 1, frame.f_back
    return level


def _unchanged(stamps: list[_Stamp]) -> bool:
    try:
        return all(_Stamp.of(stamp.path) == stamp for stamp in stamps)
    except OSError:
        return False
