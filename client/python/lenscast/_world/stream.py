"""Frames pushed at a rate."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress

from .._errors import ClosedError, Error, RequestTimeoutError, error_for, error_from_json
from .._frame.frame import Frame
from .._frame.name_table import NameTable
from .._json import Json
from .._transport.connection import Connection
from .._transport.wire import Message
from .captures import CameraLike, camera_param, without_none


class _Inbox:
    """A stream's newest message. The connection holds this, so a forgotten Stream is collected."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.id = 0
        self.tier: str | None = None
        self.newest: tuple[int, Message | None, NameTable] = (0, None, NameTable.empty())
        self.ending: Error | None = None

    def opened(self, message: Message) -> None:
        # Runs before the next message is read, which may be the first frame.
        self.id, self.tier = message.header["result"]["stream"], message.header["result"]["tier"]
        self.connection.listen(self.id, self.deliver)

    def deliver(self, message: Message) -> None:
        if "error" in message.header:
            self.ending = error_from_json(message.header["error"])
            self.connection.stop_listening(self.id)
            return
        received, previous, name_table = self.newest
        if message is not previous:
            self.tier = message.header["result"]["tier"]
            self.newest = (received + 1, message, name_table.after(message))
        self.connection.post("stream.ack", {"stream": self.id})

    def close(self) -> None:
        self.ending = ClosedError("this stream is closed")
        if self.id:
            self.connection.post("stream.close", {"stream": self.id})
            self.connection.stop_listening(self.id)


class Stream(Iterator[Frame]):
    """An iterator over a camera's newest frames. Made by `World.stream`; close it when done.

    A frame that is not taken before the next one arrives is dropped, and counted in `dropped`.
    """

    def __init__(self, connection: Connection, params: Json) -> None:
        self._connection = connection
        self._inbox = _Inbox(connection)
        self._close = weakref.finalize(self, self._inbox.close)
        self._taking = threading.Lock()
        self._taken = 0  # How many frames had been received when the last was taken.
        self._skipped = 0
        connection.finish(connection.start("stream.open", params, on_result=self._inbox.opened))
        self._interval = 1 / float(params["fps"])
        self._on_change = bool(params.get("on_change"))

    @property
    def id(self) -> int:
        """The number by which events name this stream."""
        return self._inbox.id

    @property
    def tier(self) -> str | None:
        """An adaptive stream's tier at its newest frame, or at first the tier it was given."""
        return self._inbox.tier

    def get(self, timeout: float | None = None) -> Frame:
        """The newest frame not yet taken, waiting for one if need be.

        `timeout` defaults to the client's, plus the time between two frames. An `on_change` stream
        may rightly be silent, so after its first frame the default is to wait without end.
        """
        if self._inbox.ending is None:
            self._connection.check_current("this stream")
        may_be_silent = self._on_change and self._taken > 0
        if timeout is None and self._connection.timeout is not None and not may_be_silent:
            timeout = self._connection.timeout + self._interval
        inbox = self._inbox
        while self._connection.wait(
            lambda: inbox.newest[0] > self._taken or inbox.ending is not None, timeout
        ):
            if inbox.ending is not None:
                raise error_for(inbox.ending.code, str(inbox.ending))
            with self._taking:
                received, message, name_table = inbox.newest
                if message is not None and received > self._taken:
                    self._skipped += received - self._taken - 1
                    self._taken = received
                    return Frame(message, 0, name_table, self._skipped)
        raise RequestTimeoutError(f"stream {self.id} sent no frame within {timeout:g} s")

    def update(
        self,
        camera: CameraLike | None = None,
        *,
        priority: float | None = None,
        coverage: float | None = None,
        facing: float | None = None,
        distance: float | None = None,
    ) -> None:
        """Move the camera, or change what an adaptive stream's score is made from."""
        self._connection.check_current("this stream")
        params = without_none(
            camera=None if camera is None else camera_param(camera),
            priority=priority,
            coverage=coverage,
            facing=facing,
            distance=distance,
        )
        self._connection.call("stream.update", {"stream": self.id, **params})

    def close(self) -> None:
        """End the stream. When this returns, the server has given its budget to others."""
        if self._inbox.ending is None:
            with suppress(Error):  # A stream cannot outlive its connection.
                self._connection.call("stream.close", {"stream": self.id})
        self._close()

    def __next__(self) -> Frame:
        try:
            return self.get()
        except ClosedError:
            raise StopIteration from None

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
