"""Asking an importer which side files a model names. See `model.references` in docs/protocol.md."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import struct
import subprocess
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from .._errors import (
    BadModelError,
    Error,
    LaunchError,
    LimitExceededError,
    ProtocolError,
    UnsupportedVersionError,
)
from .._programs import find_server
from .._transport.connection import Connection
from .._transport.wire import Message, bytes_of

MOST_BYTES = 4 << 30
_MOST_REMEMBERED = 50_000

# JSON has no place for a byte that is not UTF-8, so as in the importer it stands for the character
# of that number.
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(128, 256)}

Key = tuple[str, bytes]


def name_of(path: Path) -> str:
    return path.name.translate(_STRAY_BYTES)


class File(NamedTuple):
    name: str
    content: bytes
    digest: bytes  # SHA-256.

    @staticmethod
    def read(path: Path) -> File:
        if path.stat().st_size > MOST_BYTES:
            raise LimitExceededError(f"{path} is more than 4 GiB")
        content = path.read_bytes()
        return File(name_of(path), content, hashlib.sha256(content).digest())

    @property
    def key(self) -> Key:
        """All that its references depend on."""
        return self.name, self.digest


class Reference(NamedTuple):
    role: str
    name: str
    places: list[str]
    package: str  # These two are a URDF's.
    line: int


Answers = dict[Key, list[Reference]]
Importer = Callable[[Sequence[File]], bytes]  # Returns JSON.

# What uploads have learnt, in any session. A wrong answer can cost them only a side file, which the
# importer then reports; a recipe's identity never rests on these.
REMEMBERED: Answers = {}


def references_of(files: Sequence[File], ask: Importer, known: Answers) -> list[list[Reference]]:
    answers = {file.key: known.get(file.key) for file in files}
    if new := list({file.key: file for file in files if answers[file.key] is None}.values()):
        fresh = dict(zip((file.key for file in new), _parse(ask(new), len(new))))
        if len(known) > _MOST_REMEMBERED:
            known.clear()
        known.update(fresh)
        answers.update(fresh)
    return [answers[file.key] or [] for file in files]


def _parse(answer: bytes, count: int) -> Iterable[list[Reference]]:
    by_referrer: dict[int, list[Reference]] = {index: [] for index in range(count)}
    try:
        for entry in json.loads(answer):
            places = [unquote(place, errors="surrogateescape") for place in entry["places"]]
            role, name, package = (str(entry.get(key) or "") for key in ("role", "name", "package"))
            reference = Reference(role, name, places, package, int(entry.get("line", 0)))
            by_referrer[entry["referrer"]].append(reference)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ProtocolError(f"the importer's list of side files is damaged: {error!r}") from None
    return by_referrer.values()


def ask_server(connection: Connection, files: Sequence[File], *, keep: bool = False) -> Message:
    listing = [{"name": file.name, "attachment": index} for index, file in enumerate(files)]
    contents = [bytes_of(file.content) for file in files]
    params = {"files": listing, "keep": keep}
    try:
        return connection.finish(connection.start("model.references", params, contents))
    except Error as error:
        if error.code != "unknown_method":
            raise
    raise UnsupportedVersionError("the server is too old to list a model's side files; upgrade it")


def answer_in(reply: Message) -> bytes:
    index: int = reply.header["result"]["references"]["attachment"]
    return reply.attachments[index].tobytes()


def ask_program(program: str, files: Sequence[File]) -> bytes:
    """Run `lenscast-import` here, which says nothing until it has read the whole bundle."""
    pipe = subprocess.PIPE
    with subprocess.Popen([program, "--references"], stdin=pipe, stdout=pipe, stderr=pipe) as child:
        assert child.stdin
        with suppress(BrokenPipeError):
            for file in files:
                name = file.name.encode() + b"\0"
                child.stdin.write(struct.pack("=QQ", len(name), len(file.content)) + name)
                child.stdin.write(file.content)
        answer, complaint = child.communicate()
    if child.returncode:
        cause = complaint.decode(errors="replace").strip() or f"status {child.returncode}"
        others = f" or one of {len(files) - 1} others" if len(files) > 1 else ""
        raise BadModelError(f"cannot list the side files of {files[0].name}{others}: {cause}")
    return answer


def local_importer() -> Importer | None:
    with suppress(LaunchError):
        folder = os.path.dirname(os.path.realpath(find_server()))
        if program := shutil.which("lenscast-import", path=folder):
            return partial(ask_program, program)
    return None
