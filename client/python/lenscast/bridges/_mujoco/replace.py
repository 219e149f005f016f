"""Putting Lenscast in the place of MuJoCo's renderer, in this process and its children."""

from __future__ import annotations

import multiprocessing
import sys
from functools import cache
from typing import Any

from ..._session.client import Client
from ..._session.launch import launch
from .. import _servers
from .._servers import Dial, Server
from . import no_opengl


def replace_mujoco_renderer(client: Client | None = None) -> None:
    """Make whatever draws off screen with MuJoCo's `mjr_` functions draw through Lenscast.

    Call it before the first picture is drawn. It also holds in the processes that this one forks,
    or starts with `multiprocessing`, and they all use one server.

    Args:
        client: A session on the server that draws. Without one, the server of an earlier call is
            kept, or else one is launched that stops when this process ends.
    """
    _install()
    # A spawned child runs its parent's script before it is told of the parent's server.
    starting = getattr(multiprocessing.current_process(), "_inheriting", False)
    if client is not None:
        _choose(Server.of(client))
    elif not starting and (_servers.chosen is None or _servers.chosen.closed):
        _choose(Server.of(launch()))


@cache
def _install() -> None:
    no_opengl.install()
    from . import context  # Only now can MuJoCo be imported without a driver.

    swaps = [(name, native, context.stand_in(name)) for name, native in context.NATIVE.items()]
    swaps.append(("MjrContext", context.NativeContext, context.Context))
    for module in list(sys.modules.values()):  # Any of them may have imported these names.
        names = object.__getattribute__(module, "__dict__") if isinstance(module, type(sys)) else {}
        names.update({name: own for name, native, own in swaps if names.get(name) is native})


def _choose(server: Server) -> _Bequest:
    _servers.chosen = server
    process: Any = multiprocessing.current_process()
    bequest = process._config["lenscast"] = _Bequest(server.dial)
    return bequest


class _Bequest:
    """A spawned child unpickles its parent's configuration, and so this, before its target."""

    def __init__(self, dial: Dial) -> None:
        self._dial = dial

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherit, (self._dial,)


def _inherit(dial: Dial) -> _Bequest:
    _install()
    return _choose(Server(dial))
