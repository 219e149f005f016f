"""The objects that stand for a model's geoms, sites, tendons and so on."""

from __future__ import annotations

from typing import Any

import mujoco
import numpy as np

from .scene import OBJECT, Array

_KINDS = {
    code: name
    for name, code in OBJECT.items()
    if name in ("geom", "site", "tendon", "skin", "flex")
}
_BITS = 24  # Of a key for each of MuJoCo's id and the piece's turn.


class Roster:
    """Each object has a slot, from 0. One that a scene lacks is hidden, and kept for later.

    Attributes:
        names: By slot, in UTF-8.
        mounts: The slots of the cameras' objects.
        labels: By slot.
        origins: By slot, MuJoCo's type and id of the thing that it is a piece of.
    """

    def __init__(self, model: Any, prefix: str, named: bool) -> None:
        self.names: Array = np.empty(0, object)
        self.mounts = slice(0)
        self.labels: list[str | None] = []
        self.origins: list[tuple[int, int]] = []
        self._model, self._prefix, self._named = model, prefix, named
        self._slots: dict[int, int] = {}

    def reserve(self, kind: str, indices: Array) -> None:
        """A `camera`'s object is one to hang on, and no scene has pieces for it."""
        first = len(self.names)
        self._add((((OBJECT[kind] << _BITS) + indices.astype(np.int64)) << _BITS).tolist())
        if kind == "camera":
            self.mounts = slice(first, len(self.names))

    def seat(self, types: Array, ids: Array) -> tuple[Array, Array]:
        """The slots and names for pieces of those things."""
        known = np.isin(types, list(_KINDS)) & (ids >= 0) & (ids < 1 << _BITS)
        things = np.where(known, (types.astype(np.int64) << _BITS) + ids, 0)
        order = np.argsort(things, kind="stable")
        turns = np.empty_like(order)
        turns[order] = np.arange(len(order)) - np.searchsorted(things[order], things[order])
        keys = ((things << _BITS) + turns).tolist()
        if new := [key for key in keys if key not in self._slots]:
            self._add(new)
        slots = np.array([self._slots[key] for key in keys], np.intp)
        return slots, self.names[slots]

    def name_of(self, kind: str, index: int) -> str:
        own = mujoco.mj_id2name(self._model, OBJECT[kind], index) if self._named else None
        return str(own or f"{kind}#{index}")

    def _add(self, keys: list[int]) -> None:
        names = [self._add_one(key).encode() for key in keys]
        self.names = np.concatenate([self.names, np.array(names, object)])

    def _add_one(self, key: int) -> str:
        thing, turn = divmod(key, 1 << _BITS)
        code, index = divmod(thing, 1 << _BITS)
        kind, label = _KINDS.get(code), None
        if kind is None:
            name = f"camera#{index}" if code == OBJECT["camera"] else f"decor#{turn}"
        else:
            name = self.name_of(kind, index) if kind == "geom" else f"{kind}#{index}"
            name += f"/{turn}" if turn else ""
            bodies = getattr(self._model, f"{kind}_bodyid", ()) if kind in ("geom", "site") else ()
            of_body = index < len(bodies)
            label = self.name_of("body", bodies[index]) if of_body else self.name_of(kind, index)
        self._slots[key] = len(self._slots)
        self.labels.append(label if self._named else None)
        self.origins.append((code, index))
        return self._prefix + name
