"""Text files as editors and shells on any system save them."""

from __future__ import annotations

import json
import os
import string
from pathlib import Path
from typing import Union

from ._errors import Error, InvalidArgumentError, NotFoundError

PathLike = Union[str, "os.PathLike[str]"]


def unreadable(path: Path, error: OSError) -> Error:
    kind = NotFoundError if isinstance(error, FileNotFoundError) else InvalidArgumentError
    return kind(f"cannot read {error.filename or path}: {error.strerror or error}")


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None


def _decode(data: bytes, encoding: str, path: Path, errors: str = "strict") -> str:
    try:
        return data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidArgumentError(
            f"{path}, line {line}: byte 0x{error.object[error.start]:02x} is not "
            f"{error.encoding.upper()}; save the file as UTF-8"
        ) from None


def read_text(path: Path, *, errors: str = "strict") -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, without a byte-order mark or carriage returns."""
    data = _read_bytes(path)
    text = _decode(data, json.detect_encoding(data), path, errors)
    del data  # A scan can take gigabytes.
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_token(path: PathLike) -> str:
    """The token as the server reads it: UTF-8, without ASCII's white space around it."""
    file = Path(path).expanduser()
    token = _decode(_read_bytes(file), "utf-8-sig", file).strip(string.whitespace)
    if not token or min(token) < " ":
        raise InvalidArgumentError(f"{path} must hold a token on one line of UTF-8, and no more")
    return token
