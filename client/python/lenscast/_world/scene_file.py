"""Scene files: reading them, and finding the line that an error is about."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

from .._errors import Error, InvalidArgumentError
from .._json import Json, KeyPath, spell
from .._text import PathLike, read_text
from .saved_world import check_world, is_saved_world

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\],:]|[^\s"{}\[\],:]+')
_HINTS = {
    "/": "JSON has no comments",
    "#": "JSON has no comments",
    "'": "JSON text goes in double quotes",
    "\u201c": "use straight double quotes",
    "\\": "write paths with / or with \\\\",
}


@dataclass(frozen=True)
class Scene:
    """A scene's keys, and the file that they came from if there is one."""

    content: Mapping[str, Any]
    path: Path | None = None
    text: str = ""
    saved: bool = False  # A saved world, whose content stays in its file until it is loaded.

    def __post_init__(self) -> None:
        if isinstance(self.content.get("$schema"), str):  # It is for editors.
            content = {key: value for key, value in self.content.items() if key != "$schema"}
            object.__setattr__(self, "content", content)

    @property
    def folder(self) -> Path:
        """What the scene's paths are relative to."""
        return self.path.parent if self.path else Path()

    def blame(self, error: Error) -> Error:
        """`error`, with the file and the line that its message is about in front."""
        if self.path is None or (self.saved and str(self.path) in str(error)):
            return error
        line = self._line_about(str(error))
        return error.within(f"{self.path}, line {line}" if line else self.path)

    def _line_about(self, message: str) -> int | None:
        section = self._section_named_in(message)
        words = re.findall(r"[\w-]+", message.split(";")[0])
        # The section's key that the message mentions first, or else the section itself.
        best = (len(words) + 1, -1)
        for path, offset, _ in _walk(self.text):
            if path == section and section:
                best = min(best, (len(words), offset))
            elif path[:-1] == section and path and path[-1] in words:
                best = min(best, (words.index(str(path[-1])), offset))
        return _line_at(self.text, best[1]) if best[1] >= 0 else None

    def _section_named_in(self, message: str) -> KeyPath:
        if match := re.search(r"\b(objects|lights)\[(\d+)\]", message):
            return (match[1], int(match[2]))
        if match := re.search(r"\bcamera '(.*?)'", message):
            return ("cameras", match[1])
        objects = self.content.get("objects")
        if (match := re.search(r"\bobject '(.*?)'", message)) and isinstance(objects, list):
            for index in reversed(range(len(objects))):
                if isinstance(objects[index], dict) and objects[index].get("name") == match[1]:
                    return ("objects", index)
        return ()


SceneLike = Union[PathLike, Mapping[str, Any], Scene]


def as_scene(scene: SceneLike) -> Scene:
    if isinstance(scene, Scene):
        return scene
    if isinstance(scene, Mapping):
        return Scene(scene)
    try:
        path = Path(scene).expanduser()
    except TypeError:
        kind = type(scene).__name__
        raise InvalidArgumentError(f"a scene is a file's path or a dict, not a {kind}") from None
    return read_scene(path)


class _NotStrictError(Exception):
    """The text has a repeated key, NaN or Infinity. Python's parser does not say where."""


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _NotStrictError
    return members


def _refuse_constant(_: str) -> None:
    raise _NotStrictError


def read_scene(path: Path) -> Scene:
    if is_saved_world(path):
        check_world(path)
        return Scene({}, path, saved=True)
    text = read_text(path)
    if not text.strip():
        raise InvalidArgumentError(f"{path} is empty")
    try:
        content = json.loads(
            text, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant
        )
    except json.JSONDecodeError as error:
        where = f"{path}, line {error.lineno}, column {error.colno}"
        raise InvalidArgumentError(f"{where}: {_syntax_fault(error)}") from None
    except _NotStrictError:
        offset, fault = next(_strictness_faults(text))
        raise InvalidArgumentError(f"{path}, line {_line_at(text, offset)}: {fault}") from None
    except (RecursionError, ValueError):
        raise InvalidArgumentError(f"{path} is nested too deeply or has a huge number") from None
    if not isinstance(content, dict):
        raise InvalidArgumentError(f'{path}, line 1: a scene is one object: {{"objects": [...]}}')
    return Scene(content, path, text)


def _syntax_fault(error: json.JSONDecodeError) -> str:
    found, before = error.doc[error.pos : error.pos + 1], error.doc[: error.pos].rstrip()
    if found in ("]", "}") and before.endswith(","):
        return f"JSON allows no comma before '{found}'"
    if not found:
        return "the file ends before its JSON does"
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    hint = _HINTS.get("\\" if "escape" in cause else found)
    return f"{cause[0].lower()}{cause[1:]}" + (f"; {hint}" if hint else "")


def _strictness_faults(text: str) -> Iterator[tuple[int, str]]:
    seen: set[KeyPath] = set()
    for path, offset, token in _walk(text):
        if path in seen:
            yield offset, f"the key '{path[-1]}' is given twice"
        elif token.endswith(("NaN", "Infinity")) and not math.isfinite(float(token)):
            yield offset, f"{spell(path)} is {token}; numbers must be finite"
        seen.add(path)


def _walk(text: str) -> Iterator[tuple[KeyPath, int, str]]:
    """The path, offset and first token of every value in a JSON text."""
    path: list[str | int] = []
    expect_key = False
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in ("}", "]"):
            path.pop()
            expect_key = False
        elif token == ",":
            if isinstance(path[-1], int):
                path[-1] += 1
            else:
                expect_key = True
        elif expect_key:
            path[-1], expect_key = json.loads(token), False
        elif token != ":":
            yield tuple(path), match.start(), token
            if token in ("{", "["):
                expect_key = token == "{"
                path.append("" if expect_key else 0)


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
