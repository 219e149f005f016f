"""Opening and waiting on TCP sockets, on any system that a client may run on."""

from __future__ import annotations

import os
import select
import socket
from typing import NamedTuple, Union

from .._errors import ConnectionFailedError, InvalidArgumentError

# A server that vanishes without a word is noticed after half a minute.
_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPALIVE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


class Tls(NamedTuple):
    trusted: str  # A PEM file, or "system".
    check_name: bool = True


TlsLike = Union[bool, str, "os.PathLike[str]", Tls, None]


def read_tls(given: TlsLike) -> Tls | None:
    """What `connect`'s `tls` asks for."""
    if given is None:
        given = os.environ.get("LENSCAST_TLS", "").strip() or False
    if isinstance(given, bool):
        return Tls("system") if given else None
    if isinstance(given, Tls):
        return given
    if not isinstance(given, (str, os.PathLike)):
        raise InvalidArgumentError(f"tls must be True, False or a PEM file's path, not {given!r}")
    return Tls(given if given == "system" else os.path.abspath(os.path.expanduser(given)))


def open_socket(host: str, port: int, timeout: float, tls: Tls | None) -> socket.socket:
    if isinstance(host, str) and host.count(":") == 1:  # An IPv6 address has more.
        raise InvalidArgumentError(f"give the host and the port separately, not as '{host}'")
    if tls is None:
        return _open_tcp(host, port, timeout)
    from .tls import encrypt, make_context  # Loading `ssl` takes longer than connecting.

    context = make_context(tls.trusted, check_name=tls.check_name)
    return encrypt(_open_tcp(host, port, timeout), context, host, f"{host}:{port}")


def _open_tcp(host: str, port: int, timeout: float) -> socket.socket:
    try:
        sock = socket.create_connection((host, port), timeout)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ConnectionFailedError(
            f"cannot connect to {host}:{port}: {cause}; is `lenscast serve` running there?"
        ) from None
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        if hasattr(socket, name):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return sock


def wait_until_ready(sock: socket.socket, seconds: float, *, read: bool, write: bool) -> None:
    """Return when the socket can be read or written, as asked, or has failed, or time is up."""
    descriptor = sock.fileno()
    if descriptor < 0:
        return
    if hasattr(select, "poll"):  # select() fails on descriptors above 1023.
        poll = select.poll()
        poll.register(descriptor, read * select.POLLIN | write * select.POLLOUT)
        poll.poll(seconds * 1000)
    else:
        select.select([descriptor] * read, [descriptor] * write, [descriptor], seconds)
