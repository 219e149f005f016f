"""Which user is at the other end of a TCP connection within this machine."""

from __future__ import annotations

import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_MAPPED = bytes(10) + b"\xff\xff"
_LISTENING = "0A"


class Endpoint(NamedTuple):
    host: bytes  # 16 bytes; IPv4 is mapped.
    port: int


class _Row(NamedTuple):
    own: Endpoint
    peer: Endpoint
    listens: bool
    uid: int


def endpoints(sock: socket.socket) -> tuple[Endpoint, Endpoint]:
    """The far end and the near one."""
    far, near = (
        Endpoint(_widened(socket.inet_pton(sock.family, host.partition("%")[0])), port)
        for host, port, *_ in (sock.getpeername(), sock.getsockname())
    )
    return far, near


def peer_user(sock: socket.socket) -> int | None:
    """The peer's uid, or None where the system does not tell. Only Linux does."""
    with suppress(OSError):
        far, near = endpoints(sock)
        return next((row.uid for row in _rows(far.port) if row[:2] == (far, near)), None)
    return None


def server_users(sock: socket.socket) -> set[int]:
    """Who may get what is sent to a server. Empty if it is elsewhere, or the system does not tell.

    A connection has no owner until it is accepted, so until then its listener stands for it.
    """
    with suppress(OSError):
        far, near = endpoints(sock)
        if far.host == near.host or far.host.startswith(_MAPPED + b"\x7f"):
            # In this order, a listener that accepts and closes meanwhile is not missed.
            hosts = (far.host, bytes(16), _MAPPED + bytes(4))
            listeners = {r.uid for r in _rows(far.port) if r.listens and r.own.host in hosts}
            return listeners if (uid := peer_user(sock)) is None else {uid}
    return set()


def _widened(host: bytes) -> bytes:
    return host if len(host) == 16 else _MAPPED + host


def _endpoint(text: str) -> Endpoint:
    host, port = text.split(":")
    words = (struct.pack("=I", int(host[at : at + 8], 16)) for at in range(0, len(host), 8))
    return Endpoint(_widened(b"".join(words)), int(port, 16))


def _rows(port: int) -> Iterator[_Row]:
    """The open sockets that have this port as their own."""
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), Path("/proc/net", table).open() as rows:
            for fields in map(str.split, rows):
                # A socket that has been closed has no inode, and passes for root's.
                if fields[1].endswith(f":{port:04X}") and fields[9] != "0":
                    own, peer = map(_endpoint, fields[1:3])
                    yield _Row(own, peer, fields[3] == _LISTENING, int(fields[7]))
