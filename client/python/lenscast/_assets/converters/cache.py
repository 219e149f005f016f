"""Converted files, kept on disk so that each is converted once."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..._errors import LimitExceededError

MOST_BYTES = 2 << 30
_IN_USE_SECONDS = 3600  # Another process may still be reading such an entry.
_TRIM_SECONDS = 60
_RECORD, _FILES = "entry.json", "files"

_next_trim = 0.0


class Entry(NamedTuple):
    file: Path
    sources: list[Path]
    warnings: list[str]
    searched: Sequence[Path] = ()  # It is made again if they change too.


def digest_of(path: Path) -> str:
    """SHA-256."""
    hasher = hashlib.sha256()
    with path.open("rb") as opened:
        while block := opened.read(1 << 20):
            hasher.update(block)
    return hasher.hexdigest()


def is_cached(path: Path) -> bool:
    """Every model is asked this, so it makes no folder."""
    is_temporary = _temporary.cache_info().currsize > 0
    return path.is_relative_to(_usual_root()) or (is_temporary and path.is_relative_to(_root()))


def look_up(key: object) -> Entry | None:
    """The entry, unless one of its sources has changed."""
    folder = _folder(key)
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((folder / _RECORD).read_bytes())
        file = folder / _FILES / record["file"]
        if _size(folder / _FILES) == record["bytes"] and all(
            _state(Path(path)) == state for path, state in record["states"]
        ):
            os.utime(folder)
            return Entry(file, list(map(Path, record["sources"])), record["warnings"])
    return None


def store(key: Callable[[Path], object], make: Callable[[Path], Entry]) -> Entry:
    """`make` fills the folder that it is given, and `key` is then given its file."""
    with _draft() as draft:
        file, sources, warnings, searched = make(draft / _FILES)
        name, found = file.relative_to(draft / _FILES), key(file)
        if not look_up(found):  # Or another process was quicker.
            record = {
                "file": str(name),
                "bytes": _size(draft / _FILES),
                "sources": list(map(str, sources)),
                "states": [(str(path), _state(path)) for path in {*sources, *searched}],
                "warnings": warnings,
            }
            (draft / _RECORD).write_text(json.dumps(record))
            _publish(draft, found)
    _trim()
    return Entry(_folder(found) / _FILES / name, sources, warnings)


def _publish(draft: Path, key: object) -> None:
    try:
        draft.rename(_folder(key))
    except OSError:
        if not look_up(key):
            shutil.rmtree(_folder(key), ignore_errors=True)
            draft.rename(_folder(key))


@contextmanager
def _draft() -> Iterator[Path]:
    try:
        _root().mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="draft-", dir=_root()) as folder:
            (Path(folder) / _FILES).mkdir()
            yield Path(folder)
    except OSError as error:
        if error.filename and not is_cached(Path(error.filename)):
            raise
        raise LimitExceededError(
            f"cannot write its converted form into {_root()}: {error.strerror}; "
            "make room, or set $XDG_CACHE_HOME to another folder"
        ) from None


def _usual_root() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME", "")
    return _root_in(caches if os.path.isabs(caches) else os.path.expanduser("~/.cache"))


@cache
def _root_in(caches: str) -> Path:
    return Path(os.path.realpath(caches), "lenscast", "converted")


def _root() -> Path:
    return _usable(_usual_root())


@cache
def _usable(root: Path) -> Path:
    """A container's user often has no home."""
    with suppress(OSError):
        root.mkdir(0o700, parents=True, exist_ok=True)
    return root if os.access(root, os.W_OK) else Path(os.path.realpath(_temporary().name))


@cache
def _temporary() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="lenscast-")


def _folder(key: object) -> Path:
    return _root() / hashlib.sha256(ascii(key).encode()).hexdigest()[:32]


def _state(path: Path) -> str | None:
    if os.path.isfile(path):
        return digest_of(path)
    with suppress(OSError):
        return hashlib.sha256(ascii(sorted(os.listdir(path))).encode()).hexdigest()
    return None


def _size(folder: Path) -> int:
    walk = os.walk(folder)
    return sum(os.path.getsize(os.path.join(top, name)) for top, _, names in walk for name in names)


def _trim() -> None:
    global _next_trim
    if time.monotonic() < _next_trim:
        return
    _next_trim = time.monotonic() + _TRIM_SECONDS
    with suppress(OSError):  # Another process is trimming it.
        total = 0
        for used, folder in sorted((f.stat().st_mtime, f) for f in _root().iterdir())[::-1]:
            total += _size(folder)
            is_spare = total > MOST_BYTES or folder.name.startswith("draft-")
            if is_spare and time.time() - used > _IN_USE_SECONDS:
                shutil.rmtree(folder)
