"""How a world's requests are sent."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from .._assets.resolver import Resolver, send
from .._assets.uploads import Models
from .._json import Json
from .._transport.connection import Connection, Line
from .._transport.wire import Message
from .object import WorldObject


class Session(Protocol):
    """What a world needs of its client."""

    _models: Models
    _window: int
    device: Json


class WorldHandle:
    def __init__(self, client: Session, line: Line, number: int) -> None:
        self._client = client  # Also keeps a launched server alive.
        self._line = line
        self._number = number

    @property
    def _connection(self) -> Connection:
        return self._line.current()

    def _ask(self, method: str, params: Json, attachments: Sequence[memoryview] = ()) -> Message:
        connection, request = self._line.current(), {"world": self._number, **params}
        return connection.finish(connection.start(method, request, attachments))

    def _call(self, method: str, **params: object) -> Json:
        result: Json = self._ask(method, params).header["result"]
        return result

    def _edit(self, method: str, **params: object) -> int:
        return int(self._call(method, **params)["revision"])

    def _send(self, method: str, params: Callable[[Resolver], Json], folder: Path = Path()) -> Json:
        """A request whose parameters may hold files and arrays."""

        def request(resolve: Resolver) -> Json:
            result: Json = self._ask(method, params(resolve), resolve.attachments).header["result"]
            return result

        self._line.current()  # A stale handle uploads nothing.
        return send(self._client._models, folder, request)

    def _spawn(self, entry: Json) -> WorldObject:
        result = self._send("world.spawn", lambda resolve: {"object": resolve.entry(entry)})
        return WorldObject(result["object"])
