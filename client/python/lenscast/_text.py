"""Text files as editors and shells on any system save them."""

from __future__ import annotations

import codecs
import json
import os
from pathlib import Path
from typing import Union

from ._errors import Error, InvalidArgumentError, NotFoundError

PathLike = Union[str, "os.PathLike[str]"]


def unreadable(path: Path, error: OSError) -> Error:
    kind = NotFoundError if isinstance(error, FileNotFoundError) else InvalidArgumentError
    return kind(f"cannot read {error.filename or path}: {error.strerror or error}")


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, without a byte-order mark or carriage returns."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidArgumentError(
            f"{path}, line {line}: byte 0x{data[error.start]:02x} is not "
            f"{error.encoding.upper()}; save the file as UTF-8"
        ) from None
    return text.lstrip(codecs.BOM_UTF8.decode()).replace("\r\n", "\n").replace("\r", "\n")


def read_token(path: PathLike) -> str:
    token = read_text(Path(path).expanduser()).strip()
    if not token or "\n" in token:
        raise InvalidArgumentError(f"{path} must hold a token on one line, and nothing else")
    return token
