"""Saved worlds: the zip file of docs/protocol/saving.md."""

from __future__ import annotations

import json
import os
import re
import secrets
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._errors import Error, InvalidArgumentError, LimitExceededError, UnsupportedVersionError
from .._frame.folder import in_the_way
from .._json import Json, dumps
from .._text import PathLike, unreadable
from .._transport.wire import Message, bytes_of

if TYPE_CHECKING:
    from .._transport.connection import Connection

FORMAT = 1

_MANIFEST = "lenscast.json"
_FIRST_NAME_AT = 30  # In a zip file.
_MOST_BYTES = 4 << 30  # Of an asset, and of the scene with its arrays: what one request holds.
_MOST_JSON_BYTES = 128 << 20
_MOST_JSON_VALUES = 20_000_000
_MOST_ARRAYS = 4096
_PIECE_BYTES = 16 << 20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)


def is_saved_world(path: Path) -> bool:
    if path.suffix.lower() == ".lenscast":
        return True
    with suppress(OSError, ValueError):
        if path.is_file():  # Looking into a pipe would use it up.
            with path.open("rb") as file:
                start = file.read(_FIRST_NAME_AT + len(_MANIFEST))
            return start.startswith(b"PK") and start.endswith(_MANIFEST.encode())
    return False


def write_world(target: PathLike, exported: Message) -> None:
    """Write the reply to `world.export`. What was at `target` stays until the file is whole."""
    result, attachments = exported.header["result"], exported.attachments
    assets = {name: attachments[entry["attachment"]] for name, entry in result["assets"].items()}
    arrays = attachments[: len(attachments) - len(assets)]
    members = {
        _MANIFEST: dumps({"format": FORMAT, "arrays": len(arrays), "assets": list(assets)}),
        "scene.json": dumps(result["scene"]),
        **{f"arrays/{index}": array for index, array in enumerate(arrays)},
        **{f"assets/{name}": block for name, block in assets.items()},
    }
    with _replacing(target) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)  # Its date is fixed.
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, bytes_of(content), zipfile.ZIP_DEFLATED, compresslevel=1)


@contextmanager
def _replacing(target: PathLike) -> Iterator[Any]:
    try:
        path = Path(os.path.realpath(Path(target).expanduser()))
    except (TypeError, ValueError):
        raise InvalidArgumentError(f"a world is saved to a file's path, not {target!r}") from None
    draft = path.parent / f".lenscast-{secrets.token_hex(8)}.part"
    try:
        if path.exists() and not path.is_file():
            raise InvalidArgumentError(f"cannot write {target}: it is a folder or a device")
        if path.exists() and path.stat().st_size > 0 and not is_saved_world(path):
            raise in_the_way(path)
        with draft.open("xb") as file:
            yield file
            with suppress(OSError):
                os.chmod(draft, path.stat().st_mode)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise InvalidArgumentError(f"cannot write {target}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def check_world(path: Path) -> None:
    """Raise unless the file is a saved world of a format that this release reads."""
    with _opened(path) as archive:
        _read_manifest(archive)


def upload_world(path: Path, connection: Connection, attachments: list[memoryview]) -> Json:
    """Upload the file's assets, add its arrays to `attachments`, and return its scene."""
    with _opened(path) as archive:
        array_count, assets = _read_manifest(archive)
        arrays = [f"arrays/{index}" for index in range(array_count)]
        if sum(_entry(archive, name).file_size for name in ["scene.json", *arrays]) > _MOST_BYTES:
            raise LimitExceededError("its scene and arrays unpack to more than 4 GiB")
        scene = _read_json(archive, "scene.json")
        attachments.extend(memoryview(_read(archive, name, _MOST_BYTES)) for name in arrays)
        for name in assets:
            block = memoryview(_read(archive, f"assets/{name}", _MOST_BYTES))
            uploaded = connection.call("model.upload", {"baked": {"attachment": 0}}, [block])
            if uploaded["model"] != name:
                raise _damaged(f"assets/{name} does not match its name")
    return scene


def _damaged(cause: object) -> Error:
    return InvalidArgumentError(f"it is damaged, cut short or not a saved world: {cause}")


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            yield archive
    except Error as error:
        raise error.within(path) from None
    except (*_DAMAGE, OSError) as error:
        raise _damaged(str(error) or "it ends early").within(path) from None


def _entry(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    try:
        return archive.getinfo(name)
    except KeyError:
        raise _damaged(f"it has no {name}") from None


def _read(archive: zipfile.ZipFile, name: str, most: int) -> bytearray:
    entry = _entry(archive, name)
    if entry.file_size > most:
        raise LimitExceededError(f"{name} unpacks to more than {most >> 20} MiB")
    # zipfile unpacks the other methods, and whole members, without regard to the stated size.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _damaged(f"{name} is neither stored nor deflated")
    content = bytearray()
    with archive.open(entry) as member:
        while piece := member.read(_PIECE_BYTES):
            content += piece
    return content


def _read_json(archive: zipfile.ZipFile, name: str) -> Json:
    text = _read(archive, name, _MOST_JSON_BYTES)
    if sum(map(text.count, b",[{")) > _MOST_JSON_VALUES:
        raise LimitExceededError(f"{name} has more than {_MOST_JSON_VALUES} values")
    content = json.loads(text)
    if not isinstance(content, dict):
        raise _damaged(f"{name} is not a JSON object")
    return content


def _read_manifest(archive: zipfile.ZipFile) -> tuple[int, list[str]]:
    """How many arrays it has, and the names of its assets."""
    manifest = _read_json(archive, _MANIFEST)
    version, arrays, assets = (manifest.get(key) for key in ("format", "arrays", "assets"))
    if isinstance(version, int) and version > FORMAT:
        raise UnsupportedVersionError(
            f"it was saved in format {version}, by a later Lenscast; this one reads format {FORMAT}"
        )
    if not (
        version == FORMAT
        and isinstance(arrays, int)
        and 0 <= arrays <= _MOST_ARRAYS
        and isinstance(assets, list)
        and all(isinstance(name, str) and re.fullmatch("[0-9a-f]{64}", name) for name in assets)
    ):
        raise _damaged(f"{_MANIFEST} needs a format, a count of arrays and a list of assets")
    return arrays, list(dict.fromkeys(assets))
