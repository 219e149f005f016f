"""`lenscast serve`."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click

from .._errors import ConnectionLostError, Error, LaunchError
from .._programs import find_server
from .._session.client import Client
from .._world.scene_file import Scene
from .common import FILE, load, read_scene_or_model, report, unit_option, up_axis_option
from .mjcf import Simulation


class _WithServerFlags(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with suppress(LaunchError):
            usage = subprocess.run([find_server(), "--help"], capture_output=True, text=True)
            formatter.write("\n" + usage.stdout)


@click.command(cls=_WithServerFlags, context_settings={"ignore_unknown_options": True})
@click.option(
    "--scene",
    type=FILE,
    metavar="FILE",
    help="Load this scene, saved world, model or MJCF file into the shared world `default` before "
    "clients are accepted.",
)
@unit_option
@up_axis_option
@click.argument("server_flags", nargs=-1, type=click.UNPROCESSED)
def serve(
    scene: Path | None, unit: str | None, up_axis: str | None, server_flags: tuple[str, ...]
) -> NoReturn:
    """Run a server until it is interrupted.

    SERVER_FLAGS are passed to the program `lenscast-server`, which takes over this process.
    """
    command = [find_server(), *server_flags]
    if scene:
        command += ["--setup-fd", str(_start_loader(read_scene_or_model(scene, unit, up_axis)))]
    elif unit or up_axis:
        raise click.UsageError("--unit and --up-axis are for the models of --scene")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(command[0], command)


def _start_loader(scene: Scene | Simulation) -> int:
    """Start a process that loads `scene` through a socket, and return the socket's other end."""
    ours, servers = socket.socketpair()
    # Forking twice leaves the server without a child that it does not know of.
    if (child := os.fork()) == 0:
        try:
            servers.close()
            if os.fork() == 0:
                _load(scene, ours)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    ours.close()
    servers.set_inheritable(True)
    return servers.detach()


def _load(scene: Scene | Simulation, sock: socket.socket) -> None:
    try:
        client = Client(sock, ("setup", 0), {"name": "setup"}, timeout=None)
        load(client.world("default"), scene)
        client._connection.call("setup.done", {})
    except ConnectionLostError:
        pass  # The server has said why.
    except Error as error:
        report(error)
