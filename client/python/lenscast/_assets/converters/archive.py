"""A ZIP archive that holds one model, as sites deliver them."""

from __future__ import annotations

import errno
import re
import shutil
import stat
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from ..._errors import BadModelError, LimitExceededError
from ..territory import ARCHIVES, COLLIDER, MESHES, USD
from .choice import best_export, root_layers, root_macros
from .job import Job

MOST_BYTES, MOST_FILES = 4 << 30, 65_536
_MOST_NAMED = 10
_ENCRYPTED, _UTF8 = 0x1, 0x800  # Flags.


def convert(job: Job) -> Path:
    unpacker = _Unpacker()
    files = unpacker.unpack(job.source, job.folder)
    if not _models(files):  # Sketchfab wraps the author's own archive.
        for inner in [file for file in files if file.suffix.lower() in ARCHIVES]:
            files += unpacker.unpack(inner, inner.parent)
    models = _models(files)
    if len(models) == 1:
        return models[0]
    names = [file.relative_to(job.folder).as_posix() for file in models or files]
    listed = ", ".join(names[:_MOST_NAMED]) + ", ..." * (len(names) > _MOST_NAMED)
    if models:
        raise BadModelError(f"it holds {len(models)} models; unpack it and name one: {listed}")
    raise BadModelError(f"it holds no model in a format that can be read: {listed or 'no files'}")


def _models(files: list[Path]) -> list[Path]:
    def having(*suffixes: str) -> list[Path]:
        return sorted({file for file in files if file.suffix.lower() in suffixes})

    if robots := having(".urdf") or root_macros(having(".xacro")):
        return robots
    meshes = [*having(*MESHES - USD), *root_layers(having(*USD))]
    drawn = [file for file in meshes if not _is_collider(file)] or meshes
    stems, suffixes = {f.stem.lower() for f in drawn}, {f.suffix.lower() for f in drawn}
    is_one = len(stems) == 1 and len(suffixes) == len(drawn)
    return [best_export(drawn)] if is_one else drawn


def _is_collider(file: Path) -> bool:
    return bool(COLLIDER.search(file.stem.lower()) or COLLIDER.fullmatch(file.parent.name.lower()))


class _Unpacker:
    """The limits hold for an archive together with those in it."""

    def __init__(self) -> None:
        self._bytes = self._files = 0

    def unpack(self, path: Path, folder: Path) -> list[Path]:
        try:
            with zipfile.ZipFile(path) as archive:
                self._count(archive.infolist())
                targets = {_target(entry, folder): entry for entry in archive.infolist()}
                for target, entry in targets.items():
                    if target:
                        _extract(archive, entry, target)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
            raise BadModelError(f"the archive is cut short or damaged: {error}") from None
        return [target for target in targets if target]

    def _count(self, entries: list[zipfile.ZipInfo]) -> None:
        """zipfile reads no more than the size that an entry declares."""
        self._files += len(entries)
        self._bytes += sum(entry.file_size for entry in entries)
        if self._files > MOST_FILES:
            raise LimitExceededError(f"an archive may hold {MOST_FILES} files")
        if self._bytes > MOST_BYTES:
            raise LimitExceededError(f"an archive may unpack to {MOST_BYTES} bytes")


def _target(entry: zipfile.ZipInfo, folder: Path) -> Path | None:
    """None for folders, links and litter."""
    name = entry.filename
    if not entry.flag_bits & _UTF8:  # macOS writes UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    if ".." in parts or not (target := folder.joinpath(*parts)).is_relative_to(folder):
        raise BadModelError(f"the name '{name}' leads out of the archive")
    is_litter = any(part.startswith(".") or part == "__MACOSX" for part in parts)
    is_file = parts and name[-1] not in "/\\" and not stat.S_ISLNK(entry.external_attr >> 16)
    return target if is_file and not is_litter else None


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, target: Path) -> None:
    if entry.flag_bits & _ENCRYPTED:
        raise BadModelError("the archive has a password; unpack it first")
    # zipfile cannot bound the memory that the other methods take.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadModelError("the archive is compressed other than by Deflate; unpack it first")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as packed, target.open("wb") as file:
            shutil.copyfileobj(packed, file, 1 << 20)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise BadModelError(f"cannot unpack '{entry.filename}': {error.strerror}") from None
