"""The folder that `lenscast capture` writes, and may have written before."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from .._errors import InvalidArgumentError
from .._frame.folder import RECORD, check_room, own_files, remove_frame, write_frame
from .._frame.point_cloud import is_saved_cloud
from .._json import Json

PREVIEW, CLOUD = "preview.png", "points.ply"
CAMERAS, OBJECTS = "cameras.json", "objects.json"

_COLUMNS = {CAMERAS: {"name", "folder", "K", "pose"}, OBJECTS: {"id", "bounds", "instance_color"}}


class Output:
    """It replaces its own earlier files alone, and none of those that are among the `inputs`.

    Attributes:
        folders: Of each camera that is captured.
    """

    def __init__(
        self, root: Path, captured: Iterable[str], cameras: Collection[str], inputs: Iterable[Path]
    ) -> None:
        self._root = root
        self._inputs = {os.path.realpath(path) for path in inputs}
        self._tables = {name: _own_rows(root / name) for name in _COLUMNS}
        self.folders = _folder_names(captured)
        earlier = {str(row["folder"]): str(row["name"]) for row in self._tables[CAMERAS] or ()}
        # A camera that is only left out this time keeps its frame.
        self._stale = [
            folder
            for folder, name in earlier.items()
            if name not in cameras
            and folder == _stem(folder)
            and folder not in self.folders.values()
        ]

    def check(self, names: Collection[str]) -> None:
        """Raises unless every camera's folder can take files of these names."""
        own_tables = [name for name, rows in self._tables.items() if rows is not None]
        self._spare_inputs(self._root, _COLUMNS)
        check_room(self._root, _COLUMNS, own_tables)
        for folder in self.folders.values():
            own = self._own_files(folder)
            self._spare_inputs(self._root / folder, {*names, *own})
            check_room(self._root / folder, names, own)

    def write(self, camera: str, files: Mapping[str, bytes]) -> Path:
        folder = self.folders[camera]
        write_frame(self._root / folder, files, self._own_files(folder))
        return self._root / folder

    def finish(self, cameras: Iterable[Json], objects: Iterable[Json]) -> None:
        for folder in self._stale:
            own = self._own_files(folder)
            if own and not self._inputs_among(self._root / folder, own):
                remove_frame(self._root / folder, own)
                with suppress(OSError):  # The user has files there.
                    (self._root / folder).rmdir()
        for table, rows in ((CAMERAS, cameras), (OBJECTS, objects)):
            lines = ",\n".join("  " + json.dumps(row, ensure_ascii=False) for row in rows)
            (self._root / table).unlink(missing_ok=True)
            (self._root / table).write_text(f"[\n{lines}\n]\n", encoding="utf-8")

    def _own_files(self, folder: str) -> set[str]:
        path = self._root / folder
        own = own_files(path)
        # Version 0.1 did not list these two in the record.
        if (
            self._tables[CAMERAS]
            and RECORD in own
            and PREVIEW not in own
            and (path / PREVIEW).exists()
        ):
            own |= {PREVIEW, CLOUD} if is_saved_cloud(path / CLOUD) else {PREVIEW}
        return own

    def _inputs_among(self, folder: Path, names: Iterable[str]) -> list[Path]:
        return [folder / name for name in names if os.path.realpath(folder / name) in self._inputs]

    def _spare_inputs(self, folder: Path, names: Iterable[str]) -> None:
        for path in self._inputs_among(folder, names):
            raise InvalidArgumentError(
                f"{path} is an input of this capture, and would be overwritten; give another --out"
            )


def _own_rows(path: Path) -> list[Json] | None:
    """None unless it is a table that an earlier capture wrote."""
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        rows = json.loads(path.read_bytes()) if path.is_file() else None
        if isinstance(rows, list) and all(_COLUMNS[path.name] <= row.keys() for row in rows):
            return rows
    return None


def _stem(name: str) -> str:
    return re.sub(r"^\.+|\.+$|[^\w.-]", "_", name)


def _folder_names(names: Iterable[str]) -> dict[str, str]:
    """A folder for each name that is inside the output, and distinct even where case is ignored."""
    taken, folders = set(_COLUMNS), {}
    for name in names:
        folder = stem = _stem(name)[:60]
        copies = 1
        while folder.casefold() in taken:
            copies += 1
            folder = f"{stem}-{copies}"
        taken.add(folder.casefold())
        folders[name] = folder
    return folders
