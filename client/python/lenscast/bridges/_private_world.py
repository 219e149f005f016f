"""A renderer's mirror, in a world of its own."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

from .._world.world import World
from ._servers import Server

T = TypeVar("T")


class PrivateWorld(Generic[T]):
    """It starts anew after a fork or a reconnection, and is deleted when it is collected."""

    def __init__(self, server: Server, fill: Callable[[World], T]) -> None:
        self._server = server
        self._fill = fill
        self._open()

    def mirror(self) -> T:
        if self._server.client()._connection is not self._connection:
            self._open()
        return self._mirror

    def _open(self) -> None:
        world = self._server.client().world()
        connection = world._connection
        weakref.finalize(self, connection.post, "world.delete", {"world": world._number})
        self._mirror = self._fill(world)
        self._connection = connection
