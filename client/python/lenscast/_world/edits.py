"""The bulk edits of a step, and the uploads before it; see docs/protocol/robots.md."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from numpy.typing import NDArray

from .._assets.uploads import Models, Payload
from .._errors import Error
from .._json import Json
from .._transport.connection import Call
from .._transport.wire import bytes_of

T = TypeVar("T")


class Edits:
    """What the edits of one request share. Nothing here waits for the server before `send`.

    Attributes:
        attachments: The request's.
    """

    def __init__(self, models: Models) -> None:
        self.attachments: list[memoryview] = []
        self._models = models
        self._places: dict[bytes, int] = {}
        self._uploads: list[Call] = []

    def upload(self, digest: bytes, make: Callable[[], Payload]) -> str:
        """The hash of a mesh or an image. It is made and sent if its `digest` is new."""
        return self._models.upload_ahead(digest, make, self._uploads)

    def table(self, names: bytes, keys: Sequence[str], values: NDArray[Any]) -> Json:
        """`values` is float32, with a row for each line of `names`."""
        return {"names": self._attach(names), "keys": keys, "values": self.array(values)}

    def array(self, values: NDArray[Any]) -> Json:
        return {**self._attach(values.tobytes()), "dtype": "float32", "shape": values.shape}

    def send(self, step: Callable[[Edits, list[Json]], T], written: list[Json]) -> T:
        """Make the request. If an upload failed, that is the error."""
        try:
            return step(self, written)
        except Error as error:
            if error.code == "unknown_model":
                self._models.forget()
                self._models.finish_uploads(self._uploads)
            raise
        finally:
            self._models.abandon_uploads(self._uploads)

    def _attach(self, content: bytes) -> Json:
        """Worlds that are alike share theirs."""
        place = self._places.setdefault(content, len(self.attachments))
        if place == len(self.attachments):
            self.attachments.append(bytes_of(content))
        return {"attachment": place}
