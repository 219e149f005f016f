"""Noticing that a scene file, or a file that it names, has changed."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from .._assets.resolver import _find
from .._assets.urdf import collect_any
from .._errors import Error
from .._world.scene_file import Scene

_FILE_KEYS = frozenset({"model", "texture", "image", "background", "heights", "layer_map"})


class Watch:
    """Polls, which also works on network shares and when an editor saves by renaming."""

    def __init__(self, path: Path) -> None:
        self._loaded = self._latest = {path: _stamp(path)}

    def add(self, scene: Scene) -> None:
        """Call this before loading, so that a change during the load is not missed."""
        for named in set(_named_files(scene.content)):
            with suppress(Error, OSError, ValueError):  # The load will say what is wrong.
                path, *packages = (_find("file", written, scene.folder) for written in named)
                self._loaded.setdefault(path, _stamp(path))
                for _, file in collect_any(path, packages):
                    self._loaded.setdefault(file, _stamp(file))

    def changed(self) -> bool:
        """True once a change has come to rest, so that half-written files are left alone."""
        previous, self._latest = self._latest, {path: _stamp(path) for path in self._loaded}
        return self._loaded != self._latest == previous


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _named_files(content: Mapping[str, object]) -> Iterator[tuple[str, ...]]:
    """Each path as it is written, followed by the folders of any packages that go with it."""
    pending = [content]
    while pending:
        keys = pending.pop()
        for key, value in keys.items():
            if key in _FILE_KEYS and isinstance(value, (str, os.PathLike)):
                yield os.fspath(value), *map(str, _listed(keys.get("package_paths") or []))
            pending.extend(item for item in _listed(value) if isinstance(item, dict))


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
