"""Subscriptions to the budget's events."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from .._errors import ClosedError, RequestTimeoutError
from .._json import Json
from .._transport.connection import EVENTS, Connection
from .._transport.wire import Message

_KEPT = 10_000


class EventHub:
    """Serves any number of subscriptions from the one that a connection has."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._queues: dict[object, tuple[Sequence[str], deque[Json]]] = {}
        self._changing = threading.RLock()  # A finaliser may unsubscribe during a change.

    def subscribe(self, key: object, names: Sequence[str], queue: deque[Json]) -> None:
        with self._changing:
            self._queues[key] = (names, queue)
            self.connection.listen(EVENTS, self._deliver)
            call = self.connection.start("events.subscribe", self._wanted())
        self.connection.finish(call)

    def unsubscribe(self, key: object) -> None:
        with self._changing:
            self._queues.pop(key, None)
            self.connection.post("events.subscribe", self._wanted())
            if not self._queues:
                self.connection.stop_listening(EVENTS)
        self.connection.wake()

    def _wanted(self) -> Json:
        lists = [names for names, _ in tuple(self._queues.values())]
        return {"events": sorted(set().union(*lists))} if all(lists) else {}

    def _deliver(self, message: Message) -> None:
        event = message.header
        for names, queue in tuple(self._queues.values()):
            if not names or event["event"] in names:
                queue.append(dict(event))


class Events(Iterator[Json]):
    """An iterator over events, each a dict with its name in "event". Made by `Client.events`.

    One about a surface in an adaptive stream has that surface's name in "surface".
    The newest 10,000 are kept for a reader that falls behind.
    """

    def __init__(self, hub: EventHub, names: Sequence[str]) -> None:
        self._connection = hub.connection
        self._queue: deque[Json] = deque(maxlen=_KEPT)
        key = object()
        self._close = weakref.finalize(self, hub.unsubscribe, key)
        try:
            hub.subscribe(key, names, self._queue)
        except BaseException:
            self._close()
            raise

    def get(self, timeout: float | None = None) -> Json:
        """The next event. Events come when they come, so by default this waits without limit."""
        if self._close.alive and not self._queue:
            self._connection.check_current("this subscription")
        while self._connection.wait(lambda: bool(self._queue) or not self._close.alive, timeout):
            with suppress(IndexError):
                return self._queue.popleft()
            if not self._close.alive:
                raise ClosedError("this subscription is closed")
        raise RequestTimeoutError(f"no event came within {timeout:g} s")

    def close(self) -> None:
        """End the subscription. Events that have already arrived can still be read."""
        self._close()

    def __next__(self) -> Json:
        try:
            return self.get()
        except ClosedError:
            raise StopIteration from None

    def __enter__(self) -> Events:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
