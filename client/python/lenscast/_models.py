"""Uploading models and meshes, each once in a session."""

from __future__ import annotations

import hashlib
import os
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._bundle import collect
from ._connection import Connection
from ._errors import BadModelError, Error, InvalidArgumentError, LimitExceededError, suggestion
from ._text import unreadable
from ._wire import Json, bytes_of

_MESH_COLUMNS = {"vertices": 3, "faces": 3, "normals": 3, "uv": 2}
_ATTEMPTS = 3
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
    """What a session has uploaded."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._by_digest: dict[bytes, _Upload] = {}
        self._by_path: dict[Path, tuple[list[_Stamp], str]] = {}

    def send(
        self, objects: Sequence[Any], folder: Path, request: Callable[[list[Any]], Json]
    ) -> Json:
        """Call `request` with `objects` whose files and meshes are replaced by uploaded models."""
        for _ in range(_ATTEMPTS - 1):
            try:
                return request(self._resolve(objects, folder))
            except Error as error:
                if error.code != "unknown_model":
                    raise
            # The server evicted one, and perhaps others.
            self._by_digest.clear()
            self._by_path.clear()
        return request(self._resolve(objects, folder))

    def _resolve(self, objects: Sequence[Any], folder: Path) -> list[Any]:
        known: dict[object, str] = {}
        resolved = list(objects)
        for index, entry in enumerate(objects):
            # Anything malformed goes as it is, for the server to describe.
            if isinstance(entry, Mapping) and ("model" in entry or "mesh" in entry):
                try:
                    resolved[index] = self._resolve_one(dict(entry), folder, known)
                except Error as error:
                    name = entry.get("name")
                    raise (error.within(f"object '{name}'") if name else error) from None
        return resolved

    def _resolve_one(self, entry: Json, folder: Path, known: dict[object, str]) -> Json:
        model, mesh = entry.pop("model", None), entry.pop("mesh", None)
        if model is not None and mesh is not None:
            raise InvalidArgumentError("give model or mesh, not both")
        if mesh is not None:
            if id(mesh) not in known:
                known[id(mesh)] = self._upload_mesh(mesh)
            entry["model"] = known[id(mesh)]
        elif model is not None:
            if not isinstance(model, (str, os.PathLike)):
                raise InvalidArgumentError(f"model must be a file's path, not {model!r}")
            if model not in known:
                known[model] = self._upload_file(_find_model(os.fspath(model), folder))
            entry["model"] = known[model]
        return entry

    def _upload_file(self, path: Path) -> str:
        if (cached := self._by_path.get(path)) and _unchanged(cached[0]):
            return cached[1]
        try:
            files = collect(path)
            settled_ns = time.time_ns() - _COARSEST_TIMESTAMP_NS
            stamps = [_Stamp.of(file) for _, file in files]
            if sum(stamp.size for stamp in stamps) > 1 << 30:
                raise LimitExceededError(f"{path} and its side files are more than 1 GiB")
            contents = [bytes_of(file.read_bytes()) for _, file in files]
        except OSError as error:
            raise unreadable(path, error).within("model") from None
        listing = [{"name": name, "attachment": index} for index, (name, _) in enumerate(files)]
        try:
            upload = self._upload({"files": listing}, contents, path)
        except (BadModelError, LimitExceededError) as error:
            raise error.within(f"model {path}") from None
        # A fresh file can change again within its timestamp, and a missing one can turn up.
        if not upload.had_warnings and all(stamp.changed_ns < settled_ns for stamp in stamps):
            self._by_path[path] = (stamps, upload.model)
        return upload.model

    def _upload_mesh(self, mesh: object) -> str:
        if not isinstance(mesh, Mapping):
            raise InvalidArgumentError("mesh must be a dict with vertices and faces")
        arrays = {key: _mesh_array(key, value) for key, value in mesh.items() if value is not None}
        described = {
            key: {"attachment": index, "dtype": array.dtype.name, "shape": array.shape}
            for index, (key, array) in enumerate(arrays.items())
        }
        contents = [bytes_of(array) for array in arrays.values()]
        return self._upload({"mesh": described}, contents, "mesh").model

    def _upload(self, params: Json, contents: list[memoryview], source: object) -> _Upload:
        hasher = hashlib.sha256(repr((params, [len(content) for content in contents])).encode())
        for content in contents:
            hasher.update(content)
        digest = hasher.digest()
        upload = self._by_digest.get(digest)
        if upload is None:
            result = self._connection.call("model.upload", params, contents)
            upload = self._by_digest[digest] = _Upload(result["model"], bool(result["warnings"]))
            for warning in result["warnings"]:
                warnings.warn(f"{source}: {warning}", ModelWarning, stacklevel=_callers_level())
        return upload


def _callers_level() -> int:
    """The `stacklevel` at which the function that calls this leaves the package."""
    level = 1
    while sys._getframe(level).f_globals.get("__package__") == __package__:
        level += 1
    return level


def _unchanged(stamps: list[_Stamp]) -> bool:
    try:
        return all(_Stamp.of(stamp.path) == stamp for stamp in stamps)
    except OSError:
        return False


def _find_model(written: str, folder: Path) -> Path:
    if "\0" in written or not os.path.exists(path := folder / os.path.expanduser(written)):
        if min(written, default=" ") < " ":
            raise InvalidArgumentError(
                f"model {written!r} holds a control character; write paths with / or with \\\\"
            )
        path = folder / os.path.expanduser(written.replace("\\", "/"))
    return path.absolute()


def _mesh_array(key: str, value: object) -> NDArray[Any]:
    if key not in _MESH_COLUMNS:
        raise InvalidArgumentError(f"mesh has no key '{key}'{suggestion(key, _MESH_COLUMNS)}")
    wanted = f"mesh.{key} must be rows of {_MESH_COLUMNS[key]} numbers"
    try:
        array = np.asarray(value)
    except ValueError:
        raise InvalidArgumentError(wanted) from None
    if array.dtype.kind not in "iuf" or array.shape[1:] != (_MESH_COLUMNS[key],):
        raise InvalidArgumentError(f"{wanted}, not {array.dtype} of shape {array.shape}")
    if not np.isfinite(array).all():
        raise InvalidArgumentError(f"mesh.{key} must be finite, but holds NaN or infinity")
    if key != "faces":
        return np.ascontiguousarray(array, "<f4" if array.dtype == np.float32 else "<f8")
    if array.dtype.kind == "f" and (array != np.rint(array)).any():
        raise InvalidArgumentError("mesh.faces must be whole numbers")
    fits = array.dtype in (np.dtype("<i4"), np.dtype("<u4"))
    return np.ascontiguousarray(array, array.dtype if fits else "<i8")
