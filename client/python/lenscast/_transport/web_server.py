"""A small web server that other sites' pages can neither reach nor embed."""

from __future__ import annotations

import ipaddress
import re
import socket
import sys
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

from .._errors import InvalidArgumentError
from .peer_user import peer_user

_MOST_BODY_BYTES = 1 << 20
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Reply(NamedTuple):
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK
    location: str | None = None


def refusal(status: HTTPStatus, reason: object) -> Reply:
    return Reply(f"{reason}\n".encode(errors="replace"), status=status)


class Request(NamedTuple):
    path: str
    body: bytes | None  # Of a POST.
    user: int | None  # The uid at the other end, where the system tells.


Responder = Callable[[Request], Reply]


class WebServer(ThreadingTCPServer):
    """Answers each connection on a thread of its own."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, host: str, port: int, respond: Responder) -> None:
        self.respond = respond
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            message = f"cannot listen on {host}:{port}: {error.strerror}"
            raise InvalidArgumentError(message) from None
        bound, port = self.socket.getsockname()[:2]
        self.on_loopback = ipaddress.ip_address(bound).is_loopback
        self.url = f"http://[{bound}]:{port}" if ":" in bound else f"http://{bound}:{port}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # A tab may close at any time.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: WebServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def setup(self) -> None:
        super().setup()
        self._user = peer_user(self.connection)

    def do_GET(self) -> None:
        self._send(self._refuse_stranger() or self._respond(None))

    def do_POST(self) -> None:
        refused = self._refuse_stranger() or self._refuse_body()
        self._send(refused or self._respond(self._body()))

    def _respond(self, body: bytes | None) -> Reply:
        return self.server.respond(Request(self.path.partition("?")[0], body, self._user))

    def _body(self) -> bytes:
        return self.rfile.read(int(self.headers["Content-Length"]))

    def _refuse_stranger(self) -> Reply | None:
        # Any name can be made to resolve to loopback. Any port is fine: a tunnel changes it.
        host = self.headers.get("Host", "")
        if self.server.on_loopback and not _LOOPBACK_HOST.fullmatch(host):
            return refusal(HTTPStatus.FORBIDDEN, "use 127.0.0.1 or localhost in the address")
        if self.headers.get("Origin") not in (None, f"http://{host}"):
            return refusal(HTTPStatus.FORBIDDEN, "other sites' pages are not served")
        return None

    def _refuse_body(self) -> Reply | None:
        # A form cannot send this type, and a script must ask first, which is never answered.
        if self.headers.get_content_type() != "application/json":
            return refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send application/json")
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > _MOST_BODY_BYTES:
            return refusal(HTTPStatus.BAD_REQUEST, "give a Content-Length of at most 1 MiB")
        return None

    def _send(self, reply: Reply) -> None:
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        if reply.location:
            self.send_header("Location", reply.location)
        if reply.status != HTTPStatus.OK:
            self.send_header("Connection", "close")  # The body may not have been read.
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """Paths may hold a secret, so nothing is logged."""
