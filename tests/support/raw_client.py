"""A client written from docs/protocol.md alone, which can also say what the real one never does."""

import json
import socket
import struct


def frame(header, *attachments):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    sizes = b"".join(struct.pack("<Q", len(attachment)) for attachment in attachments)
    prefix = b"LENS" + struct.pack("<II", len(text), len(attachments))
    return prefix + sizes + text + b"".join(attachments)


def request(request_id, method, *attachments, **params):
    return frame({"id": request_id, "method": method, "params": params}, *attachments)


def read_frame(file):
    """A header with its attachments under "attachments", or None at the end of the connection."""
    try:
        prefix = file.read(12)
    except ConnectionResetError:
        return None
    if not prefix:
        return None
    magic, size, count = struct.unpack("<4sII", prefix)
    assert magic == b"LENS"
    sizes = struct.unpack(f"<{count}Q", file.read(8 * count))
    return {**json.loads(file.read(size)), "attachments": [file.read(size) for size in sizes]}


class RawClient:
    def __init__(self, address, hello=True, **params):
        self.socket = socket.create_connection(address, timeout=120)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = self.socket.makefile("rb")
        self.send = self.socket.sendall
        if hello:
            self.session = self.call("hello", protocol=1, **params)["session"]

    def read(self):
        return read_frame(self.file)

    def replies(self, count):
        return {reply["id"]: reply for reply in (self.read() for _ in range(count))}

    def outcomes(self, count):
        """The next replies, in the order they come, as {id: "ok" or the error's code}."""
        replies = self.replies(count).values()
        return {r["id"]: r["error"]["code"] if "error" in r else "ok" for r in replies}

    def ask(self, method, *attachments, **params):
        self.send(request(0, method, *attachments, **params))
        return self.read()

    def call(self, method, *attachments, **params):
        reply = self.ask(method, *attachments, **params)
        assert "result" in reply, reply
        return reply["result"]

    def refusal(self, method, *attachments, **params):
        return self.ask(method, *attachments, **params)["error"]["code"]

    def open_world(self, scene=None):
        world = self.call("world.open")["world"]
        self.call("world.load", world=world, scene=scene or {})
        return world

    def send_captures(self, ids, world, camera, **params):
        keys = {"world": world, "cameras": [camera.to_dict()], "passes": ["rgb"], **params}
        self.send(b"".join(request(number, "capture", **keys) for number in ids))

    def close(self):
        self.file.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()


def places(value):
    """Every (container, key) within a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from places(value[key])
