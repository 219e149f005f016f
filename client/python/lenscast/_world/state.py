"""A state of a world, kept on the server."""

from __future__ import annotations

import weakref

from .._errors import InvalidArgumentError, NotFoundError
from .._json import Json
from .._transport.connection import Connection


class State:
    """The world as it was at `World.hold`, for a capture's `at` and `flow_to`.

    The server keeps it until `release`, the end of a `with` block, or its collection.

    Attributes:
        revision: The world's revision in this state.
        time: The world's time in this state, in seconds.
    """

    def __init__(self, connection: Connection, held: Json) -> None:
        self.revision: int = held["revision"]
        self.time = float(held["time"])
        self._connection = connection
        self._number: int = held["state"]
        self._release = weakref.finalize(
            self, connection.post, "world.release", {"state": self._number}
        )

    def release(self) -> None:
        """Let the server forget this state. Captures that were already sent still see it."""
        self._release()

    def __enter__(self) -> State:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return f"<State of revision {self.revision}>"


def state_param(key: str, state: object, connection: Connection) -> int:
    if not isinstance(state, State):
        raise InvalidArgumentError(f"{key} must be a state from world.hold(), not {state!r}")
    state._connection.check_current(f"the state in {key}")
    if state._connection is not connection:  # Its number would name another state here.
        raise InvalidArgumentError(f"{key} is a state that another client holds")
    if not state._release.alive:
        raise NotFoundError(f"{key} is a state that has been released")
    return state._number
