"""Turns views into the edits that a world still needs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._json import Json
from ..._world.edits import Edits
from .assets import Source
from .pieces import PLACING, UNPLACED, VISIBLE
from .reader import Style, View
from .roster import Roster
from .scene import Array
from .shapes import projected_uv

_UNKNOWN = np.uint32(0xFFFFFFFF).view(np.float32)  # A NaN that no view holds.


class Writer:
    """Remembers, by slot, what it has written.

    Attributes:
        spawned: How many of the roster's objects the world has.
    """

    def __init__(self, roster: Roster) -> None:
        self.spawned = 0
        self._roster = roster
        self.forget()

    def forget(self) -> None:
        """The last edit may not have been applied, so the next one says everything."""
        self._style: Style | None = None
        self._placed = np.empty((0, 16), np.float32)
        self._columns: dict[str, Array] = {}
        self._assets = {key: np.empty(0, object) for key in ("model", "texture")}
        self._vertices: dict[int, tuple[Json, Array, Array]] = {}
        self._mounts = b""
        self.forget_settings()

    def forget_settings(self) -> None:
        self._settings: Json = {}

    def write(self, view: View, edits: Edits) -> Json:
        """It is empty if the world is up to date."""
        edit: Json = {}
        style, tables = view.style, []
        sources = {"model": self._deform(view, edits, edit)} if view.vertices else {}
        if style is not self._style or sources.get("model") is not None:
            tables = self._restyle(style, sources.get("model"), edits, edit)
        before = self._placed.take(style.slots, axis=0)
        if before.tobytes() != view.placed.tobytes():
            moved = _differing(before, view.placed)
            self._placed[style.slots] = view.placed
            tables.append(edits.table(_lines(style.names[moved]), PLACING, view.placed[moved]))
        if view.mounts is not None and view.mounts.tobytes() != self._mounts:
            self._mounts = view.mounts.tobytes()
            names = _lines(self._roster.names[self._roster.mounts])
            tables.append(edits.table(names, PLACING, view.mounts))
        if tables:
            edit["tables"] = tables
        if view.settings is not self._settings:
            self._settings = view.settings
            if view.settings:
                edit["settings"] = _with_hashes(view.settings, edits)
        return edit

    def _deform(self, view: View, edits: Edits, edit: Json) -> Array | None:
        """Returns the pieces' meshes if one of them is new."""
        style, sources = view.style, None
        for (piece, topology, *_), (positions, normals) in zip(
            style.pieces.deformables, view.vertices
        ):
            slot = int(style.slots[piece])
            old = self._vertices.get(slot)
            if old is None or old[0] is not topology:
                sources = style.meshes.copy() if sources is None else sources
                sources[piece] = _deformable(topology, positions, normals)
            elif old[1].tobytes() != positions.tobytes() or old[2].tobytes() != normals.tobytes():
                arrays = {"vertices": edits.array(positions), "normals": edits.array(normals)}
                edit.setdefault("deform", {})[style.names[piece].decode()] = arrays
            self._vertices[slot] = (topology, positions, normals)
        return sources

    def _restyle(self, style: Style, meshes: Array | None, edits: Edits, edit: Json) -> list[Json]:
        roster, slots, tables = self._roster, style.slots, []
        if self.spawned < len(roster.names):
            names = map(bytes.decode, roster.names[self.spawned :])
            edit["spawn"] = dict(zip(names, roster.labels[self.spawned :]))
            self.spawned = len(roster.names)
        if meshes is not None or not self._style or self._style.meshes is not style.meshes:
            self._placed = self._grown(self._placed, _UNKNOWN)
            gone = self._placed[:, VISIBLE] != 0
            gone[slots] = gone[roster.mounts] = False
            if gone.any():
                self._placed[gone] = UNPLACED
                tables.append(edits.table(_lines(roster.names[gone]), PLACING, self._placed[gone]))
            meshes = style.meshes if meshes is None else meshes
            for slot in slots[style.meshes.astype(bool)].tolist() if self._vertices else ():
                self._vertices.pop(slot, None)
            tables += self._asset_table("model", style, meshes, edits, edit)
        if not self._style or self._style.textures is not style.textures:
            tables += self._asset_table("texture", style, style.textures, edits, edit)
        self._style = style
        return tables + self._look_table(style, edits)

    def _asset_table(
        self, key: str, style: Style, sources: Array, edits: Edits, edit: Json
    ) -> list[Json]:
        written = self._assets[key] = self._grown(self._assets[key], False)
        changed = written[style.slots] != sources
        if key == "model":  # A deformable piece has a source only when its mesh is new.
            changed &= sources.astype(bool)
        if not changed.any():
            return []
        wanted = written[style.slots[changed]] = sources[changed]
        uploads, places = edit.setdefault("uploads", []), {None: -1}
        for source in dict.fromkeys(wanted):
            if source is not None:
                places[source] = len(uploads)
                uploads.append(source.upload(edits))
        values = np.array([[places[source]] for source in wanted], np.float32)
        return [edits.table(_lines(style.names[changed]), [key], values)]

    def _look_table(self, style: Style, edits: Edits) -> list[Json]:
        changed, columns = np.zeros(len(style.slots), bool), {}
        for key, column in style.columns.items() if len(changed) else ():
            values = np.ascontiguousarray(column, np.float32).reshape(len(changed), -1)
            written = self._columns[key] = self._grown(self._columns.get(key, values[:0]), _UNKNOWN)
            before = written.take(style.slots, axis=0)
            if before.tobytes() != values.tobytes():
                changed |= _differing(before, values)
                written[style.slots] = columns[key] = values
        if not columns:
            return []
        values = np.hstack(list(columns.values()))[changed]
        return [edits.table(_lines(style.names[changed]), list(columns), values)]

    def _grown(self, rows: Array, filler: Any) -> Array:
        if len(rows) == self.spawned:
            return rows
        more = np.full((self.spawned - len(rows), *rows.shape[1:]), filler, rows.dtype)
        return np.concatenate([rows, more])


def _lines(names: Iterable[bytes]) -> bytes:
    return b"\n".join(names)


def _differing(first: Array, second: Array) -> Array:
    """Rows, by their bits, so that NaN equals itself."""
    row = f"V{first[0].nbytes}"
    return (first.view(row) != second.view(row)).ravel()  # type: ignore[no-any-return]


def _deformable(topology: Json, positions: Array, normals: Array) -> Source:
    uv = projected_uv(positions) if topology["uv"] is None else topology["uv"]
    mesh = {"vertices": positions, "normals": normals, "uv": uv, "faces": topology["faces"]}
    return Source("deformable", list(mesh.values()), lambda: mesh, deformable=True)


def _with_hashes(value: Any, edits: Edits) -> Any:
    if isinstance(value, dict):
        return {key: _with_hashes(each, edits) for key, each in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [_with_hashes(each, edits) for each in value]
    return value.upload(edits) if isinstance(value, Source) else value
