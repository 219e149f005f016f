"""Files of no other format: each camera at any depth, named by the keys that lead to it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

from ..._json import Json
from . import common_keys, matlab
from .entry import Entry
from .source import Source
from .values import dotted_groups, plain_keys


def read(source: Source) -> list[Entry]:
    return list(_cameras_in(source, source.tree, "", [], set()))


def _cameras_in(
    source: Source, content: Any, name: str, around: list[Json], seen: set[int]
) -> Iterator[Entry]:
    """A camera's size or distortion may be among the keys around it."""
    if not isinstance(content, (Mapping, list)) or id(content) in seen:  # YAML can repeat a node.
        return
    seen.add(id(content))
    items = dict(enumerate(content)) if isinstance(content, list) else content
    keys = matlab.as_common_keys(items) or plain_keys(items)
    if common_keys.has_camera(keys):
        yield common_keys.entry(source, name, ChainMap(keys, *around))
        return
    outer = [common_keys.shared(keys), *around]
    for key, value in items.items():
        yield from _cameras_in(source, value, f"{name}.{key}".lstrip("."), outer, seen)
    for group, members in dotted_groups(items).items():  # RealSense Viewer: "rectified.1.fx".
        if "fx" in members and "fy" in members:
            yield common_keys.entry(source, group, ChainMap(members, *around))
