"""Which user is at the other end of a TCP connection within this machine."""

from __future__ import annotations

import socket
import struct
from contextlib import suppress
from pathlib import Path

_MAPPED = bytes(10) + b"\xff\xff"


def peer_user(sock: socket.socket) -> int | None:
    """The peer's uid, or None where the system does not tell. Only Linux does."""
    with suppress(OSError):
        ends = [
            (socket.inet_pton(sock.family, host), port)
            for host, port, *_ in (sock.getpeername(), sock.getsockname())
        ]
        if sock.family == socket.AF_INET:
            if (uid := _search("tcp", ends)) is not None:
                return uid
            ends = [(_MAPPED + host, port) for host, port in ends]  # Its socket may be IPv6.
        return _search("tcp6", ends)
    return None


def _search(table: str, ends: list[tuple[bytes, int]]) -> int | None:
    wanted = [
        "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", host)) + f":{port:04X}"
        for host, port in ends
    ]
    with Path("/proc/net", table).open() as rows:
        for fields in map(str.split, rows):
            # A socket that has been closed has no inode, and passes for root's.
            if fields[1:3] == wanted and fields[9] != "0":
                return int(fields[7])
    return None
