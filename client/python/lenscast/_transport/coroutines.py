"""Runs the blocking client's code as coroutines, so that each method is written once.

The code runs on the event loop's thread, in a greenlet: a stack of its own. Where it would block it
calls `pause`, and the coroutine awaits in its place. A cancellation is raised at that very spot,
so it is cleaned up as Ctrl-C is.
"""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import greenlet

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec

    P = ParamSpec("P")
    Result = TypeVar("Result", covariant=True)

    class _Method(Protocol[P, Result]):
        def __call__(_, self: Any, *arguments: P.args, **keys: P.kwargs) -> Result: ...


T = TypeVar("T")
U = TypeVar("U")
Closable = TypeVar("Closable", bound=AbstractAsyncContextManager[Any])


async def drive(work: Callable[[], T]) -> T:
    stack = greenlet.greenlet(work)
    stack.gr_context = greenlet.getcurrent().gr_context
    passed: Any = stack.switch()
    while not stack.dead:
        try:
            value = await passed
        except BaseException as error:
            stack.parent = greenlet.getcurrent()  # A collector may close this from elsewhere.
            passed = stack.throw(error)
        else:
            passed = stack.switch(value)
    result: T = passed
    return result


def pause(awaitable: Awaitable[T]) -> T:
    """Await, from within `drive`."""
    parent = greenlet.getcurrent().parent
    assert parent is not None
    result: T = parent.switch(awaitable)
    return result


class Wrapper(Generic[T]):
    """The asyncio face of a blocking object."""

    def __init__(self, blocking: T) -> None:
        self._blocking = blocking

    def __repr__(self) -> str:
        return f"<aio.{type(self).__name__} for {self._blocking!r}>"


def unwrapped(value: Any) -> Any:
    return value._blocking if isinstance(value, Wrapper) else value


def converted(
    method: _Method[P, T], convert: Callable[[T], U]
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, U]]:
    """A blocking method as a `Wrapper`'s coroutine, whose result passes through `convert`."""

    @functools.wraps(method)
    async def call(self: Wrapper[Any], /, *arguments: P.args, **keys: P.kwargs) -> U:
        return convert(await drive(lambda: method(self._blocking, *arguments, **keys)))

    return call


def coroutine(
    method: _Method[P, T],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    return converted(method, lambda result: result)


class Opening(Coroutine[Any, Any, Closable]):
    """A coroutine that `async with` takes too, without an `await`."""

    def __init__(self, opening: Coroutine[Any, Any, Closable]) -> None:
        self._opening = opening

    def send(self, value: Any) -> Any:
        return self._opening.send(value)

    def throw(self, *error: Any) -> Any:
        return self._opening.throw(*error)

    def close(self) -> None:
        self._opening.close()

    def __await__(self) -> Generator[Any, None, Closable]:
        return self._opening.__await__()

    async def __aenter__(self) -> Closable:
        self._opened = await self._opening
        return self._opened

    async def __aexit__(self, *exception: Any) -> None:
        await self._opened.__aexit__(*exception)


def opening(start: Callable[P, Coroutine[Any, Any, Closable]]) -> Callable[P, Opening[Closable]]:
    @functools.wraps(start)
    def call(*arguments: P.args, **keys: P.kwargs) -> Opening[Closable]:
        return Opening(start(*arguments, **keys))

    return call
