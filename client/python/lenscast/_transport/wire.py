"""The frames of docs/protocol.md, written and parsed without any I/O.

A KeyboardInterrupt can strike between any two Python statements, even between a system call and
the assignment of its result. So progress is recorded by `list.extend(map(call, ...))`, in which
no Python code runs, and each change of state is a single assignment that may be repeated.
"""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import LimitExceededError, ProtocolError
from .._json import Json, dumps
from .shared_buffers import SharedBuffers

PROTOCOL_VERSION = 1

Transfer = Callable[[memoryview], int]  # Moves some bytes of a buffer and says how many.

_MAGIC = b"LENS"
_PREFIX = struct.Struct("<4sII")
_SIZE = struct.Struct("<Q")
_MAX_HEADER_BYTES = 128 << 20
_MAX_REQUEST_BYTES = 4 << 30
_MAX_ATTACHMENTS = 4096
_MOST_JOINED_BYTES = 256 << 10  # Copying less is quicker than a send for each attachment.
_decode = json.JSONDecoder().decode

# Once a large block has been freed, glibc reuses the memory of smaller ones. Until then it hands
# each frame's arrays back to the system, and faulting them in again doubles the client's cost.
np.empty(31 << 20, np.uint8)  # It heeds none above 32 MiB.


class Message(NamedTuple):
    header: Json
    attachments: list[NDArray[Any]]


class Buffers:
    """Buffers that are filled or emptied in order, a few bytes at a time if need be."""

    __slots__ = ("_progress", "_views")

    def __init__(self, views: Sequence[memoryview]) -> None:
        self._views = views
        self._progress = [0, 0]  # The current buffer, then counts of its bytes that are done.

    def move(self, transfer: Transfer) -> None:
        """Call `transfer` until all is moved. If it raises, a later call carries on from there."""
        while (index := self._progress[0]) < len(self._views):
            view, done = self._views[index], sum(self._progress) - index
            if done < len(view):
                self._progress = progress = [index, done]
                progress.extend(map(transfer, (view[done:],)))
                if progress[-1] == 0:
                    raise EOFError
                done += progress[-1]
            if done == len(view):
                self._progress = [index + 1, 0]


def bytes_of(data: bytes | NDArray[Any]) -> memoryview:
    return memoryview(data if isinstance(data, bytes) else data.reshape(-1).view(np.uint8).data)


def attach(array: NDArray[Any], attachments: list[memoryview]) -> Json:
    """Add a contiguous array to a request's attachments, and return what stands for it."""
    attachments.append(bytes_of(array))
    return {"attachment": len(attachments) - 1, "dtype": array.dtype.name, "shape": array.shape}


def arrays_of(message: Message) -> dict[str, NDArray[Any]]:
    """The members of a reply's result that are arrays."""
    return {
        key: message.attachments[value["attachment"]].view(value["dtype"]).reshape(value["shape"])
        for key, value in message.header["result"].items()
        if isinstance(value, dict) and "dtype" in value
    }


def encode_request(
    request_id: int | None, method: str, params: Json, attachments: Sequence[memoryview] = ()
) -> Buffers:
    """A request's frame. Without an id it gets no reply."""
    numbered = b"" if request_id is None else b'"id":%d,' % request_id
    header = b'{%b"method":"%b","params":%b}' % (numbered, method.encode(), dumps(params))
    sizes = list(map(len, attachments))
    start = _PREFIX.pack(_MAGIC, len(header), len(sizes)) + b"".join(map(_SIZE.pack, sizes))
    total = len(start) + len(header) + sum(sizes)
    # The server would close the connection over these.
    if len(header) > _MAX_HEADER_BYTES or total > _MAX_REQUEST_BYTES:
        raise LimitExceededError(
            f"the request is {total >> 20} MiB; the limit is 4 GiB, of which 128 MiB may be JSON"
        )
    if len(sizes) > _MAX_ATTACHMENTS:
        raise LimitExceededError(f"{len(sizes)} files are too many; the limit is 4,096")
    if total <= _MOST_JOINED_BYTES:
        return Buffers([memoryview(b"".join((start, header, *attachments)))])
    return Buffers([memoryview(start + header), *attachments])


def _allocate(frames: Sequence[Json], sizes: Sequence[int]) -> list[NDArray[Any]]:
    """An array for each attachment: a raw pass gets its final type and shape, the rest bytes."""
    passes = {
        described["attachment"]: described
        for frame in frames
        for described in frame["passes"].values()
        if described["encoding"] == "raw"
    }
    arrays: list[NDArray[Any]] = []
    for index, size in enumerate(sizes):
        raw = passes.get(index)
        array = np.empty(raw["shape"], raw["dtype"]) if raw else np.empty(size, np.uint8)
        if array.nbytes != size or array.dtype.hasobject:
            raise ValueError("a pass does not match its attachment")
        arrays.append(array)
    return arrays


def _borrow(result: Json, shared: SharedBuffers, attachments: list[NDArray[Any]]) -> None:
    """Take the passes that are in shared memory, as if they had been further attachments."""
    frames = result.get("frames", (result,))
    passes = [described for frame in frames for described in frame["passes"].values()]
    for index, described in enumerate(passes, len(attachments)):
        described["attachment"] = index
    attachments += shared.take(passes, result["loan"] if result.get("may_keep") else 0)


class FrameParser:
    """Parses incoming frames, having attachments written straight into their arrays."""

    def __init__(self) -> None:
        self.shared: SharedBuffers | None = None
        self.discard()

    def discard(self) -> None:
        """Let go of the message that `read` returned, and expect the next."""
        self._expect(bytearray(_PREFIX.size), self._after_prefix)

    def read(self, read_into: Transfer) -> Message:
        """The current message, which stays current until `discard`.

        Whatever `read_into` raises when it has no bytes passes through, and loses nothing.
        """
        while True:
            buffers, content, then = self._state
            buffers.move(read_into)
            if then is None:
                message: Message = content
                if self._shared_serial and (shared := self.shared):
                    shared.release(self._shared_serial)
                return message
            then(content)

    def _expect(self, content: bytearray, then: Callable[[bytearray], None]) -> None:
        self._state: tuple[Buffers, Any, Callable[[bytearray], None] | None]
        self._state = (Buffers([memoryview(content)]), content, then)

    def _after_prefix(self, prefix: bytearray) -> None:
        magic, header_size, count = _PREFIX.unpack(prefix)
        if magic != _MAGIC:
            raise ProtocolError(f"this is not a Lenscast server: it sent {bytes(prefix)!r}")
        self._count = count
        self._expect(bytearray(8 * count + header_size), self._after_header)

    def _after_header(self, content: bytearray) -> None:
        sizes = struct.unpack_from(f"<{self._count}Q", content)
        try:
            header = _decode(content[8 * self._count :].decode())
            result = header.get("result", {})
            self._shared_serial = int(result.get("loan", 0))
            arrays = _allocate(() if self._shared_serial else result.get("frames", ()), sizes)
            buffers = Buffers([bytes_of(array) for array in arrays if array.size])
            if self._shared_serial:
                if not (shared := self.shared):
                    raise ValueError("its passes are in memory that is not shared")
                _borrow(result, shared, arrays)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ProtocolError(f"the server sent a damaged frame: {error}") from None
        self._state = (buffers, Message(header, arrays), None)
