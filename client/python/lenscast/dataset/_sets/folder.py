"""A folder whose files appear whole or not at all."""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ..._errors import InvalidArgumentError
from ..._json import Json

WORKSPACE = ".lenscast"
CHUNK = 1 << 20
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def fingerprint(chunks: Iterable[bytes]) -> Json:
    size, digest = 0, hashlib.sha256()
    for chunk in chunks:
        size += len(chunk)
        digest.update(chunk)
    return {"size": size, "sha256": digest.hexdigest()}


def chunks_of(path: Path | str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while chunk := file.read(CHUNK):
            yield chunk


class Folder:
    """Paths are relative to `root`, with forward slashes. Writing needs `opened`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.drafts = root / WORKSPACE / "drafts"

    def size_of(self, path: str) -> int | None:
        try:
            return os.stat(os.path.join(self.root, path)).st_size
        except (FileNotFoundError, NotADirectoryError):
            return None

    def names_in(self, path: str) -> list[str]:
        try:
            return os.listdir(self.root / path)
        except FileNotFoundError:
            return []

    @contextmanager
    def opened(self, shared: bool) -> Iterator[None]:
        """Keep other writers out, or if `shared` only those that need the folder to themselves."""
        self.drafts.parent.mkdir(parents=True, exist_ok=True)
        with (self.drafts.parent / "writing").open("a+b") as lock:
            alone = self._lock(lock, shared, wait=False) and not shared
            if alone:
                shutil.rmtree(self.drafts, ignore_errors=True)  # A killed run's.
            try:
                self.drafts.mkdir(exist_ok=True)
                yield
            except OSError as error:
                if error.errno not in _NO_ROOM:
                    raise
                cause = f"{error.strerror}. What is finished is kept; the same command carries on"
                raise OSError(error.errno, cause, error.filename or self.root) from None

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Make the writers that share the folder wait for each other."""
        with (self.drafts.parent / "turn").open("a+b") as lock:
            self._lock(lock, shared=False, wait=True)
            yield

    def write(self, path: str, chunks: Iterable[bytes], durable: bool = False) -> None:
        with self.draft(path) as draft:
            with open(draft, "wb") as file:
                file.writelines(chunks)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            self.place(draft, path)

    def link(self, source: Path, path: str) -> None:
        """Make `path` a hard link to `source`, or a copy where that fails."""
        with self.draft(path) as draft:
            try:
                os.link(source, draft)
            except OSError:
                shutil.copyfile(source, draft)
            self.place(draft, path)

    def can_link(self) -> bool:
        probe = self.drafts / uuid.uuid4().hex
        try:
            os.link(self.drafts.parent / "writing", probe)
        except OSError:
            return False
        probe.unlink()
        return True

    @contextmanager
    def draft(self, path: str) -> Iterator[str]:
        """A name under which to make what `place` may then move to `path`."""
        draft = os.path.join(self.drafts, uuid.uuid4().hex)
        try:
            yield draft
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.path.join(self.root, path)) from None
        finally:
            with suppress(FileNotFoundError):  # Renaming a link onto its twin leaves both.
                os.unlink(draft)

    def place(self, draft: str, path: str) -> None:
        target = os.path.join(self.root, path)
        try:
            os.replace(draft, target)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.replace(draft, target)

    def _lock(self, file: IO[bytes], shared: bool, wait: bool) -> bool:
        """False where there are no locks. Runs then write the same bytes over each other's."""
        if sys.platform == "win32":
            return False
        import fcntl

        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(file, kind if wait else kind | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InvalidArgumentError(f"another run is writing into {self.root}") from None
        except OSError:
            return False
        return True
