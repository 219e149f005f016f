"""A calibration file as bytes, as text and as a tree of keys, whatever its syntax."""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from ..._errors import InvalidArgumentError
from ..._json import Json
from ..._text import unreadable
from . import npz

_LARGEST_FILE = 16 << 20
_HEAD_BYTES = 4096


class Source:
    """A file, and what the user says of its cameras.

    Attributes:
        size: Those of `width` and `height` that the user gives.
        lens: The lens that the user gives.
        files: It, and the files beside it that have been opened.
    """

    def __init__(self, path: Path, size: Json, lens: str | None) -> None:
        self.path, self.size, self.lens, self.files = path, size, lens, [path]
        try:
            with path.open("rb") as file:
                self._start = file.read(_LARGEST_FILE + 1)
        except OSError as error:
            raise unreadable(path, error) from None
        self.head = self._start[:_HEAD_BYTES]

    def beside(self, name: str) -> Source | None:
        path = self.path.with_name(name)
        if not path.is_file():
            return None
        self.files.append(path)
        return Source(path, self.size, self.lens)

    def warn(self, doubt: str) -> None:
        warnings.warn(f"{self.path}: {doubt}", stacklevel=2)

    @property
    def is_binary(self) -> bool:
        text = self.head.decode(json.detect_encoding(self.head), "replace")
        return bool(re.search("[\0-\x08]", text))

    @property
    def data(self) -> bytes:
        if len(self._start) > _LARGEST_FILE:
            raise InvalidArgumentError("it is over 16 MiB, the limit for a calibration file")
        return self._start

    @cached_property
    def text(self) -> str:
        """Empty for a binary file. Only comments and names can hold letters beyond ASCII."""
        if self.is_binary:
            return ""
        text = self.data.decode(json.detect_encoding(self.head), "replace")
        return re.sub(r"\r\n?", "\n", text).replace("\t", "  ").replace("\xa0", " ")

    @cached_property
    def tree(self) -> Any:
        """What its YAML, JSON, XML or `.npz` holds. None if it is none of those."""
        if self.head.startswith(b"PK\3\4"):
            return npz.arrays(self.path)
        if self.text.lstrip().startswith("<"):
            return _parse_xml(self.text)
        # OpenCV's JSON has comments.
        text = re.sub(r'(?m)(^|(?<=[,\s]))//[^"\n]*$', "", self.text)
        try:
            return json.loads(text)
        except ValueError:
            pass
        try:
            return _parse_yaml(text) if re.search(r"(?m)^[^#:\n]*:", text) else None
        except yaml.YAMLError as error:
            named = self.path.suffix.lower() in (".yml", ".yaml", ".json")
            if not (named or text.lstrip().startswith(("%YAML", "{"))):
                return None
            mark = getattr(error, "problem_mark", None)
            cause = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else error
            raise InvalidArgumentError(f"this is not valid YAML or JSON: {cause}") from None

    @property
    def top(self) -> Mapping[Any, Any]:
        """The outermost keys."""
        return self.tree if isinstance(self.tree, Mapping) else {}


def _parse_yaml(text: str) -> Any:
    # OpenCV's header is not YAML's, and it writes `{ key:value }` without the space.
    text = re.sub(r"(?m)^ *%YAML.*(\n---)?", lambda header: "\n" * header[0].count("\n"), text)
    text = re.sub(r"(?m)^( *[\w.]+):(?=[^\s/\\])", r"\1: ", text)
    try:
        # The base loader ignores tags and runs nothing. A topic's echo has many documents.
        return next(yaml.load_all(text, yaml.BaseLoader), None)
    except (ValueError, OverflowError) as error:  # An escape that is no character.
        raise yaml.YAMLError(error) from None


def _parse_xml(text: str) -> Any:
    try:
        return _from_xml(ElementTree.fromstring(text.strip()))
    except ElementTree.ParseError as error:
        raise InvalidArgumentError(f"this is not valid XML: {error}") from None


def _from_xml(element: ElementTree.Element) -> Any:
    if len(element):
        return {child.tag: _from_xml(child) for child in element}
    text = (element.text or "").strip()
    words = text.split()
    return words if len(words) > 1 and not text.startswith('"') else text.strip('"')
