"""A connection that an event loop reads and writes, for code that runs within `drive`."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from .._errors import Error, InvalidArgumentError
from .._json import Json
from .connection import Call, Connection, Listener
from .coroutines import pause
from .wire import Message

T = TypeVar("T")

_MESSAGES_AT_ONCE = 16  # A stream's whole window, so that its newest frame is the one taken.


def _ring(bell: asyncio.Future[bool], in_time: bool = True) -> None:
    if not bell.done():
        bell.set_result(in_time)


class LoopConnection(Connection):
    def __init__(self, greeted: Connection) -> None:
        """Take over the socket of an idle, blocking connection."""
        self._descriptor = greeted._socket.detach()
        super().__init__(socket.socket(fileno=self._descriptor), greeted._peer, greeted.timeout)
        self._parser.shared, greeted._parser.shared = greeted._parser.shared, None
        self._loop = asyncio.get_running_loop()
        self._bells: dict[int, set[asyncio.Future[bool]]] = {}  # By `wait`'s `reply`.
        try:
            self._loop.add_reader(self._descriptor, self._read)
        except NotImplementedError:
            raise InvalidArgumentError("lenscast.aio needs a SelectorEventLoop") from None

    def alike(self, greeted: Connection) -> Connection:
        return LoopConnection(greeted)

    def aside(self, work: Callable[[], T]) -> T:
        return pause(asyncio.to_thread(work))

    def start(
        self,
        method: str,
        params: Json,
        attachments: Sequence[memoryview] = (),
        on_result: Listener | None = None,
    ) -> Call:
        self._check_loop()
        return super().start(method, params, attachments, on_result)

    def wait(self, ready: Callable[[], bool], timeout: float | None, reply: int = 0) -> bool:
        self._check_loop()
        loop = self._loop
        deadline = None if timeout is None else loop.time() + timeout
        while not ready():
            self._raise_if_failed()
            bell: asyncio.Future[bool] = loop.create_future()
            bells = self._bells.setdefault(reply, set())
            bells.add(bell)
            alarm = None if deadline is None else loop.call_at(deadline, _ring, bell, False)
            try:
                if not pause(bell):
                    return ready()
            finally:
                bells.discard(bell)
                if not bells:
                    del self._bells[reply]
                if alarm:
                    alarm.cancel()
        return True

    def wake(self) -> None:
        self._soon(self._ring_all)

    def listen(self, key: int | str, listener: Listener) -> None:
        self._listeners[key] = listener

    def _check_loop(self) -> None:
        if asyncio.get_running_loop() is not self._loop:
            self._raise_if_failed()
            raise InvalidArgumentError("this client belongs to another event loop")

    def _soon(self, action: Callable[[], None]) -> None:
        """Finalisers run on any thread, and even after the loop has closed."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(action)

    def _ring_all(self) -> None:
        for bells in self._bells.values():
            for bell in bells:
                _ring(bell)

    def _read(self) -> None:
        for _ in range(_MESSAGES_AT_ONCE):
            if self._failure is not None or not self._receive():
                return

    def _dispatch(self, message: Message) -> None:
        super()._dispatch(message)
        reply = message.header.get("id")
        if reply is None and "error" in message.header:
            self._ring_all()
        for bell in self._bells.get(reply or 0, ()):
            _ring(bell)

    def _flush(self) -> None:
        super()._flush()
        if self._outbox:
            self._soon(self._write_rest)

    def _write_rest(self) -> None:
        if self._failure is None:
            super()._flush()
            if self._outbox:
                self._loop.add_writer(self._descriptor, self._write_rest)
            else:
                self._loop.remove_writer(self._descriptor)

    def _fail(self, error: Error) -> None:
        if self._failure is None and not self._loop.is_closed():
            self._loop.remove_reader(self._descriptor)
            self._loop.remove_writer(self._descriptor)
        super()._fail(error)
