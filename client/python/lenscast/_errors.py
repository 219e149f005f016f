"""The exception tree. Each class stands for one stable code."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class Error(Exception):
    """The base of everything that Lenscast raises. Programs branch on `code` or on the class."""

    code = "error"

    def within(self, context: object) -> Error:
        """The same error, with `context` in front of its message."""
        return error_for(self.code, f"{context}: {self}")


class ProtocolError(Error):
    """The peer does not speak this protocol."""

    code = "bad_frame"


class UnsupportedVersionError(Error):
    """The protocol's version, or a scene's `format`, is one that the server does not know."""

    code = "unsupported_version"


class UnauthorizedError(Error):
    """The token is missing or wrong, or the server is not shared with this user or not trusted."""

    code = "unauthorized"


class ForbiddenError(Error):
    """The request needs the operator's token."""

    code = "forbidden"


class InvalidArgumentError(Error, ValueError):
    """A value, a key or a scene file is wrong; the message says which and why."""

    code = "invalid_argument"


class NotFoundError(Error, KeyError):
    """There is no such world, object, camera, pass or file."""

    code = "not_found"

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError would put the message in quotes.


class NameTakenError(Error):
    """The world already has an object of that name."""

    code = "name_taken"


class WrongModeError(Error):
    """The request needs the proxy annotation mode."""

    code = "wrong_mode"


class BadModelError(Error):
    """A model cannot be read."""

    code = "bad_model"


class MissingExtraError(Error):
    """The file needs an optional library; the message gives the command that installs it."""

    code = "missing_extra"


class LimitExceededError(Error):
    """The request is beyond a stated limit."""

    code = "limit_exceeded"


class BudgetExceededError(Error):
    """There is no room for this stream at present, or for another running surface."""

    code = "budget_exceeded"


class InvalidSurfaceMeshError(Error):
    """A mirror, portal or monitor needs a flat, rigid mesh."""

    code = "invalid_surface_mesh"


class DeadlineExceededError(Error):
    """The server could not answer within the capture's `deadline_s`."""

    code = "deadline_exceeded"


class RenderFailedError(Error):
    """The driver refused the capture, or three workers died on it."""

    code = "render_failed"


class RequestTimeoutError(Error, TimeoutError):
    """The client gave up waiting. The connection stays usable."""

    code = "timeout"


class ConnectionFailedError(Error, ConnectionError):
    """The server cannot be reached."""

    code = "connection_failed"


class ConnectionLostError(Error, ConnectionError):
    """The server has gone. Every later request fails in the same way, until `reconnect`."""

    code = "connection_lost"


class ShuttingDownError(ConnectionLostError):
    """The server is stopping and takes no new work. What it had accepted is still answered."""

    code = "shutting_down"


class StaleHandleError(Error):
    """The world, state, stream or subscription did not outlive the connection that made it."""

    code = "stale_handle"


class ClosedError(Error):
    """The client, stream or subscription was closed."""

    code = "closed"


class ForkedError(Error):
    """The client belongs to the process that this one was forked from."""

    code = "forked"


class LaunchError(Error):
    """The server is not installed, or did not start."""

    code = "launch_failed"


_CLASSES = {kind.code: kind for kind in Error.__subclasses__()}
_CLASSES[ShuttingDownError.code] = ShuttingDownError


def error_for(code: str, message: str) -> Error:
    """An error of the class for `code`. Codes without a class of their own are a plain `Error`."""
    error = _CLASSES.get(code, Error)(message)
    error.code = code
    return error


def error_from_json(description: dict[str, Any]) -> Error:
    return error_for(description["code"], description["message"])


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """The end of a message that points from a misspelt word to the nearest known one."""
    nearest = get_close_matches(wrong, list(known), n=1, cutoff=0.4)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
