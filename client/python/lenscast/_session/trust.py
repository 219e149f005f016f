"""Whether a server on this machine may have the token and the models; see docs/limits.md."""

from __future__ import annotations

import hashlib
import os
import secrets
import socket
from contextlib import suppress

from .._errors import Error, RequestTimeoutError, UnauthorizedError
from .._transport.connection import Connection
from .._transport.peer_user import endpoints, server_users

DEFAULT_PORT = 7700


def check_server(
    connection: Connection, sock: socket.socket, port: int, token: str | None, timeout: float
) -> None:
    """Any user can listen on a free port, so this comes before `hello`."""
    if not token and port != DEFAULT_PORT:
        return
    strangers = [uid for uid in server_users(sock) if not _is_trusted(uid)]
    if strangers and not (token and _knows_token(connection, sock, token, timeout)):
        doubt = "did not prove that it knows the token" if token else "no token was given"
        raise UnauthorizedError(
            f"port {port} of this machine belongs to another user (uid {strangers[0]}), and "
            f"{doubt}, so nothing was sent. If that is the server you mean, set "
            f"LENSCAST_SERVER_USER={strangers[0]}"
        )


def _is_trusted(uid: int) -> bool:
    import pwd  # Not on Windows, where no user is ever found.

    names = [str(uid)]
    with suppress(KeyError):
        names.append(pwd.getpwuid(uid).pw_name)
    return uid in (0, os.geteuid()) or os.environ.get("LENSCAST_SERVER_USER") in names


def _knows_token(connection: Connection, sock: socket.socket, token: str, timeout: float) -> bool:
    nonce, (far, _) = secrets.token_hex(16), endpoints(sock)
    line = token.removeprefix("\ufeff").encode(errors="replace").strip()
    key = hashlib.blake2b(line, digest_size=32).digest()
    message = far.host + far.port.to_bytes(2, "big") + nonce.encode()
    try:
        reply = connection.finish(connection.start("prove", {"nonce": nonce}), timeout)
    except RequestTimeoutError:
        raise
    except Error:
        return False
    proofs = reply.header["result"].get("proofs")
    expected = hashlib.blake2b(message, key=key, digest_size=32).hexdigest()
    return isinstance(proofs, list) and expected in proofs
