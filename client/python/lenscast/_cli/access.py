"""The flags by which a command gets into a running server."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import click

from .._errors import InvalidArgumentError
from .._session.client import Client, connect
from .._session.trust import DEFAULT_PORT
from .._text import read_token
from .common import FILE


class Access(NamedTuple):
    token_file: Path | None
    tls: str | None

    def check_is_for(self, server: object, device: str | None = None) -> None:
        """For a command that launches a server of its own unless it is given one."""
        if server and device:
            raise click.UsageError("--device is for a server that this command starts")
        if not server and any(self):
            raise click.UsageError(f"--{'tls' if self.tls else 'token-file'} needs --server")

    def connect(self, server: str, name: str) -> Client:
        try:
            parts = urlsplit(f"//{server}")
            host, port = parts.hostname or "127.0.0.1", parts.port or DEFAULT_PORT
            if parts.path:
                raise ValueError(server)
        except ValueError:
            raise InvalidArgumentError(f"--server takes HOST:PORT, not '{server}'") from None
        token = read_token(self.token_file) if self.token_file else None
        return connect(host, port, token=token, name=name, tls=self.tls)


def access_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command the argument `access`."""

    @click.option(
        "--token-file",
        type=FILE,
        metavar="FILE",
        show_default="$LENSCAST_TOKEN",
        help="A file that holds the running server's token.",
    )
    @click.option(
        "--tls",
        metavar="FILE",
        show_default="$LENSCAST_TLS",
        help="Connect with TLS, and trust this certificate. `system` trusts the system's "
        "certificate authorities.",
    )
    @functools.wraps(command)
    def with_access(token_file: Path | None, tls: str | None, **others: Any) -> None:
        command(access=Access(token_file, tls), **others)

    return with_access
