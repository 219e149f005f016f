"""UnrealCV's framing and axes, written from its protocol alone."""

import io
import socket
import struct

import numpy as np
from PIL import Image

MAGIC = b"\xc1\x83\x2b\x9e"


def frame(payload):
    payload = payload if isinstance(payload, bytes) else payload.encode()
    return MAGIC + struct.pack("<I", len(payload)) + payload


def frames(commands):
    return b"".join(frame(f"{number}:{command}") for number, command in enumerate(commands))


class Wire:
    def __init__(self, owner, host="127.0.0.1"):
        self.socket = socket.create_connection((host, owner.stats()["unrealcv_port"]), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = self.socket.makefile("rb")
        self.send = self.socket.sendall
        self.greeting = self.read()

    def read(self):
        """The next payload, or None at the end of the connection."""
        if not (header := self.file.read(8)):
            return None
        assert header[:4] == MAGIC
        return self.file.read(int.from_bytes(header[4:], "little"))

    def replies(self, count):
        replies = [self.read().partition(b":") for _ in range(count)]
        assert [int(number) for number, _, _ in replies] == list(range(count))
        return [body for _, _, body in replies]

    def batch(self, *commands):
        self.send(frames(commands))
        return self.replies(len(commands))

    def ask(self, command):
        return self.batch(command)[0].decode()

    def do(self, *commands):
        assert self.batch(*commands) == [b"ok"] * len(commands)

    def numbers(self, command):
        return np.array(self.ask(command).split(), float)

    def picture(self, kind, camera=0):
        form = "npy" if "depth" in kind else "png"
        return decode(self.batch(f"vget /camera/{camera}/{kind} {form}")[0])

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.file.close()
        self.socket.close()


def decode(data):
    file = io.BytesIO(data)
    return np.load(file) if data[1:6] == b"NUMPY" else np.asarray(Image.open(file))[..., :3]


def axes(*degrees):
    """Forward, right and up in Unreal's world, for a pitch, a yaw and a roll."""
    (sp, sy, sr), (cp, cy, cr) = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    return np.array(
        [
            (cp * cy, cp * sy, sp),
            (sr * sp * cy - cr * sy, sr * sp * sy + cr * cy, -sr * cp),
            (-cr * sp * cy - sr * sy, sr * cy - cr * sp * sy, cr * cp),
        ]
    )
