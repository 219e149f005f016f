"""One socket, shared by any number of threads.

A thread that waits for something becomes the leader if there is none: it reads the socket and hands
out what arrives, while the others follow. A lone caller therefore never waits for another thread.
A pump thread takes part only while something listens for pushed messages.
"""

from __future__ import annotations

import itertools
import math
import os
import socket
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from numbers import Real
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, TypeVar

from .._errors import (
    ClosedError,
    ConnectionLostError,
    Error,
    ForkedError,
    InvalidArgumentError,
    LimitExceededError,
    ProtocolError,
    RequestTimeoutError,
    StaleHandleError,
    error_for,
    error_from_json,
)
from .._json import Json
from .shared_buffers import SharedBuffers
from .sockets import wait_until_ready
from .wire import Buffers, FrameParser, Message, encode_request

Listener = Callable[[Message], None]  # Runs in the leader, so it must not wait.
EVENTS = "events"  # The listeners' key for events; a stream's key is its number.

T = TypeVar("T")

_NAP_S = 0.25  # No sleep is longer, so a wake-up lost to an interrupt costs no more than this.
_WRITER_NAP_S = 0.02


def _run_if_free(lock: threading.Lock, action: Callable[..., None], *arguments: Any) -> bool:
    won: list[bool] = []
    try:
        won.extend(map(lock.acquire, (False,)))  # Safe from interrupts; see wire.py.
        if won[0]:
            action(*arguments)
    finally:
        if won and won[0]:
            lock.release()
    return won[0]


def check_timeout(timeout: object) -> None:
    """Before a request is sent, since a step must not be applied and then refused."""
    if timeout is not None and not isinstance(timeout, Real):
        raise InvalidArgumentError(f"timeout must be a number of seconds, or None, not {timeout!r}")


class Call:
    """A request that has been sent."""

    __slots__ = ("id", "method", "on_result", "reply")

    def __init__(self, request_id: int, method: str, on_result: Listener | None) -> None:
        self.id = request_id
        self.method = method
        self.on_result = on_result
        self.reply: Message | None = None


class Connection:
    def __init__(self, sock: socket.socket, peer: str, timeout: float | None) -> None:
        sock.setblocking(False)
        self.timeout = timeout
        self.replaced = False  # By `Client.reconnect`.
        self.stopping = False  # The server has refused a request for that reason.
        self._socket = sock
        self._peer = peer
        self._parser = FrameParser()
        self._ids = itertools.count(1)
        self._calls: dict[int, Call] = {}
        self._listeners: dict[int | str, Listener] = {}
        self._outbox: deque[Buffers] = deque()
        self._reading = threading.Lock()
        self._writing = threading.Lock()
        self._pumping = threading.Lock()
        self._followers: set[SimpleQueue[None]] = set()
        self._failure: Error | None = None
        weakref.finalize(self, sock.close)
        _connections.add(self)

    def share_memory(self, timeout: float) -> None:
        """Have pixels come through shared memory, if the server's can be reached."""
        with suppress(LimitExceededError):
            offer = self.finish(self.start("memory.share", {}), timeout).header["result"]
            self._parser.shared = shared = SharedBuffers.open(offer)
            if shared:
                shared.release(0)

    @property
    def shares_memory(self) -> bool:
        return self._parser.shared is not None

    def alike(self, greeted: Connection) -> Connection:
        """An idle, blocking connection as one of this kind."""
        return greeted

    def aside(self, work: Callable[[], T]) -> T:
        """Do slow work that does not use this connection. An event loop must not wait for it."""
        return work()

    def check_current(self, handle: str) -> None:
        """Raise if `handle`, which the server frees with its session, is from an earlier one."""
        if self.replaced:
            raise StaleHandleError(
                f"{handle} ended with its connection; only shared worlds last through reconnect()"
            )

    def call(self, method: str, params: Json, attachments: Sequence[memoryview] = ()) -> Json:
        """Send a request and return its result."""
        result: Json = self.finish(self.start(method, params, attachments)).header["result"]
        return result

    def start(
        self,
        method: str,
        params: Json,
        attachments: Sequence[memoryview] = (),
        on_result: Listener | None = None,
    ) -> Call:
        """Send a request without waiting. What the socket does not take now goes during waits."""
        self._raise_if_failed()
        call = Call(next(self._ids), method, on_result)
        frame = encode_request(call.id, method, params, attachments)
        self._calls[call.id] = call
        self._outbox.append(frame)
        self._flush()
        return call

    def finish(self, call: Call, timeout: float | None = None) -> Message:
        """Wait for a call's reply, for the connection's timeout unless one is given."""
        timeout = self.timeout if timeout is None else timeout
        try:
            self.wait(lambda: call.reply is not None, timeout, call.id)
        finally:
            self.abandon(call)
        if call.reply is None:
            raise RequestTimeoutError(
                f"{self._peer} did not answer '{call.method}' within {timeout:g} s"
            )
        if "error" in call.reply.header:
            self.stopping |= call.reply.header["error"]["code"] == "shutting_down"
            raise error_from_json(call.reply.header["error"])
        return call.reply

    def abandon(self, call: Call) -> None:
        """Ignore a call's reply, and cancel its work if it has none yet."""
        if self._calls.pop(call.id, None) and call.reply is None:
            self.post("cancel", {"id": call.id})

    def post(self, method: str, params: Json) -> None:
        """Send a request that gets no reply. Never blocks or fails, so finalisers may use it."""
        if self._failure is None:
            self._outbox.append(encode_request(None, method, params))
            self._flush()

    def wait(self, ready: Callable[[], bool], timeout: float | None, reply: int = 0) -> bool:
        """Keep messages moving both ways until `ready()`. False means that time ran out.

        `reply` is the id of the call that `ready` is about, or 0 for pushed messages.
        """
        deadline = math.inf if timeout is None else monotonic() + timeout
        while not ready():
            self._raise_if_failed()
            left = deadline - monotonic()
            nap = min(max(left, 0), _NAP_S)
            if _run_if_free(self._reading, self._lead, ready, nap):
                self.wake()
            else:
                self._follow(ready, nap)
            if left <= 0:
                return ready()
        return True

    def wake(self) -> None:
        """Have waiting threads look again at what they are waiting for."""
        for bell in tuple(self._followers):
            bell.put(None)

    def listen(self, key: int | str, listener: Listener) -> None:
        """Pass a stream's messages, or `EVENTS`, to `listener` as soon as they arrive."""
        self._listeners[key] = listener
        if not self._pumping.locked():
            threading.Thread(target=self._pump, name="lenscast-pump", daemon=True).start()

    def stop_listening(self, key: int | str) -> None:
        self._listeners.pop(key, None)
        self.wake()

    def close(self) -> None:
        self._fail(ClosedError("this client is closed"))

    def give_up(self) -> None:
        self.replaced = True
        self._fail(ConnectionLostError(f"{self._peer} had stopped answering"))

    def _pump(self) -> None:
        def pump_while_needed() -> None:
            with suppress(Error):  # Those who wait for messages are told.
                self.wait(lambda: not self._listeners, None)

        # Looking again after the lock is released catches a listener that came at the last moment.
        while self._listeners and self._failure is None:
            if not _run_if_free(self._pumping, pump_while_needed):
                return

    def _lead(self, ready: Callable[[], bool], nap: float) -> None:
        if ready() or self._receive():
            return
        wait_until_ready(self._socket, nap, read=True, write=bool(self._outbox))
        self._flush()
        self._receive()

    def _follow(self, ready: Callable[[], bool], nap: float) -> None:
        if self._outbox:
            # The leader may have gone to sleep before there was anything to write.
            wait_until_ready(self._socket, min(nap, _WRITER_NAP_S), read=False, write=True)
            self._flush()
            return
        bell: SimpleQueue[None] = SimpleQueue()
        try:
            self._followers.add(bell)
            if self._reading.locked() and not ready():
                with suppress(Empty):
                    bell.get(timeout=nap)
        finally:
            self._followers.discard(bell)

    def _flush(self) -> None:
        try:
            while self._outbox and _run_if_free(self._writing, self._write_next):
                pass
        except BlockingIOError:
            pass
        except OSError as error:
            if error.errno is None:  # Not the socket's, but a signal handler's TimeoutError.
                raise
            # Reading finds the same end, after the server's last replies and its reason.
            self._outbox.clear()

    def _write_next(self) -> None:
        with suppress(IndexError):  # Another thread emptied the outbox.
            self._outbox[0].move(self._socket.send)
            self._outbox.popleft()

    def _receive(self) -> bool:
        """Handle the next message. False means that it has not all arrived yet."""
        try:
            self._dispatch(self._parser.read(self._socket.recv_into))
            self._parser.discard()
        except BlockingIOError:
            return False
        except ProtocolError as error:
            self._fail(error.within(self._peer))
        except EOFError:
            self._fail(ConnectionLostError(f"{self._peer} closed the connection"))
        except OSError as error:
            if error.errno is None:
                raise
            self._fail(ConnectionLostError(f"lost {self._peer}: {error.strerror}"))
        return True

    def _dispatch(self, message: Message) -> None:
        header = message.header
        if header.get("id") is not None:
            if call := self._calls.get(header["id"]):
                if call.on_result and "result" in header:
                    call.on_result(message)
                call.reply = message
        elif "event" in header:
            if listener := self._listeners.get(EVENTS):
                listener(message)
        elif "stream" in header:
            if listener := self._listeners.get(header["stream"]):
                listener(message)
            else:  # Whoever opened it gave up before the reply.
                self.post("stream.close", {"stream": header["stream"]})
        elif "error" in header:
            self._fail_unknown_request(message)

    def _fail_unknown_request(self, message: Message) -> None:
        if message.header.get("fatal"):
            self._fail(error_from_json(message.header["error"]))
            return
        # One of these will never be answered, and nothing tells which.
        for call in tuple(self._calls.values()):
            call.reply = call.reply or message

    def _fail(self, error: Error) -> None:
        if self._failure is None:
            self._failure = error
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)  # Wakes a sleeping leader.
            self._socket.close()
            self._outbox.clear()
            self._parser.shared = None
            self.wake()

    def _raise_if_failed(self) -> None:
        if self._failure is not None:
            raise error_for(self._failure.code, str(self._failure))

    def _disown(self) -> None:
        self._failure = ForkedError(
            "this client was made before a fork; call lenscast.connect() in each process"
        )
        self._socket.close()  # Without shutdown, which would end the parent's connection too.
        self._parser.shared = None


class Line:
    """The way to a world. `Client.reconnect` gives it a new connection if the world lasts."""

    def __init__(self, connection: Connection, *, shared: bool) -> None:
        self.connection = connection
        self._shared = shared

    def current(self) -> Connection:
        connection = self.connection
        if connection.replaced and connection is self.connection:
            if self._shared:
                raise StaleHandleError(
                    "this world is gone: the server was restarted. Open and fill it again"
                )
            connection.check_current("this private world")
        return connection


_connections: weakref.WeakSet[Connection] = weakref.WeakSet()


def _disown_connections() -> None:
    for connection in _connections:
        connection._disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_connections)
