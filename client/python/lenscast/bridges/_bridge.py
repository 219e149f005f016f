"""What the bridges share: their objects in a world, and the way back from those objects' ids."""

from __future__ import annotations

import sys
import warnings
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._errors import ClosedError, Error, InvalidArgumentError
from .._json import Json
from .._world.world import World

_FIXED_KEYS = ("shape", "model", "mesh", "up_axis")  # `update` cannot change these.


class BridgeWarning(UserWarning):
    """Part of a simulation is not mirrored, so it is missing from every pass."""


def warn(message: str) -> None:
    level = 1
    while str(sys._getframe(level).f_globals.get("__package__")).startswith(__package__):
        level += 1
    warnings.warn(message, BridgeWarning, stacklevel=level + 1)


def paint(rgba: ArrayLike) -> Json:
    """An object's keys for a simulator's colour. Simulators do not draw what has no alpha."""
    *color, alpha = np.clip(rgba, 0, 1).tolist()
    return {"color": color, "opacity": alpha if alpha < 1 else None, "visible": alpha > 0}


class Bridge:
    """The objects that stand for a simulation.

    Attributes:
        world: Where they are. It may hold other objects too.
    """

    def __init__(self, world: World, prefix: str) -> None:
        self.world = world
        self._prefix = prefix
        self._closed = False
        self._keys: dict[str, Json] = {}
        # Rows of id, body and part of the body. Ids only rise, and old frames need the old rows.
        self._origins = array("q", (0, -1, -1))

    def bodies(self, instance: ArrayLike) -> NDArray[np.int32]:
        """The simulator's body for each id of an `instance` pass, or -1 if it is none of them."""
        return self._origin(instance, 1)

    def close(self) -> None:
        """Take the mirrored objects out of the world."""
        self._closed = True
        self._drop(self._keys)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with suppress(Error):
                self.close()
            raise

    def _check_open(self) -> None:
        if self._closed:
            raise ClosedError("the bridge is closed")

    def _origin(self, instance: ArrayLike, column: int) -> NDArray[np.int32]:
        ids = np.asarray(instance)
        if ids.dtype.kind not in "iu":
            raise InvalidArgumentError(f"give ids, such as frame['instance'], not {ids.dtype}")
        table = np.frombuffer(self._origins, np.int64).reshape(-1, 3)
        rows = np.searchsorted(table[:, 0], ids, "right") - 1
        return np.where(table[rows, 0] == ids, table[rows, column], -1).astype(np.int32)

    def _put(self, name: str, keys: Json, body: int = -1, part: int = -1) -> None:
        """Make an object have these keys. It keeps its id unless its geometry is another."""
        old = self._keys.get(name)
        if old is not None and all(_same(old.get(key), keys.get(key)) for key in _FIXED_KEYS):
            changes: Json = {**dict.fromkeys(old), **keys}
            self.world.update({name: {k: v for k, v in changes.items() if k not in _FIXED_KEYS}})
        else:
            self._drop([name])
            self._origins.extend((self.world.spawn(name, **keys).id, body, part))
        self._keys[name] = keys

    def _drop(self, names: Iterable[str]) -> None:
        if present := [name for name in names if name in self._keys]:
            self.world.remove(present)
        for name in present:
            del self._keys[name]


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        equal = (np.array_equal(first[key], second[key]) for key in first)
        return first.keys() == second.keys() and all(equal)
    return bool(first == second)
