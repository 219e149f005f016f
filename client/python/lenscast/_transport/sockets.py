"""Opening and waiting on TCP sockets, on any system that a client may run on."""

from __future__ import annotations

import select
import socket

from .._errors import ConnectionFailedError

# A server that vanishes without a word is noticed after half a minute.
_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPALIVE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


def open_socket(host: str, port: int, timeout: float) -> socket.socket:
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
