"""Noticing that a scene file, or a file that it names, has changed."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from .._assets.resolver import _find
from .._assets.uploads import Stamp
from .._errors import Error
from .._world.scene_file import Scene

_FILE_KEYS = frozenset(
    {
        "model",
        "texture",
        "image",
        "background",
        "sky",
        "heights",
        "layer_map",
        "calibration",
        "path",
    }
)


class Watch:
    """Polls, which also works on network shares and when an editor saves by renaming."""

    def __init__(self, path: Path) -> None:
        self._loaded = self._latest = {path: Stamp.of(path)}

    def add(self, scene: Scene) -> None:
        """Call this before loading, so that a change during the load is not missed."""
        for named in set(_named_files(scene.content)):
            with suppress(Error, OSError, ValueError):  # The load will say what is wrong.
                path = _find("file", named, scene.folder)
                self._loaded.setdefault(path, Stamp.of(path))

    def add_read(self, files: Mapping[Path, Stamp]) -> None:
        """What the load read, side files included."""
        self._loaded.update({**files, **self._loaded})

    def changed(self) -> bool:
        """True once a change has come to rest, so that half-written files are left alone."""
        previous, self._latest = self._latest, {path: Stamp.of(path) for path in self._loaded}
        return self._loaded != self._latest == previous


def _named_files(content: Mapping[str, object]) -> Iterator[str]:
    """Each path as it is written."""
    pending = [content]
    while pending:
        keys = pending.pop()
        for key, value in keys.items():
            if key in _FILE_KEYS and isinstance(value, (str, os.PathLike)):
                yield os.fspath(value)
            pending.extend(item for item in _listed(value) if isinstance(item, dict))


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
