"""What OpenCV's `stereoCalibrate` returns, known by two matrices such as `M1` and `M2`.

`R` and `T` take points from the first camera to the second, in the unit of the board's squares.
"""

from __future__ import annotations

import re
from collections import ChainMap
from functools import partial

from ..._errors import InvalidArgumentError
from ..._json import Json
from . import common_keys
from .entry import Entry, Mount, inverse, rigid
from .source import Source
from .values import is_array, plain, plain_keys

_PAIRS = (("1", "2"), ("0", "1"), ("left", "right"))
_SHORT = {"l": "left", "r": "right"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def read(source: Source) -> list[Entry]:
    for marks in _PAIRS:
        sides = [_side(source, mark) for mark in marks]
        if all(map(common_keys.has_camera, sides)):
            break
    else:
        if {"R", "T", "Q"} <= source.top.keys() and not common_keys.has_camera(
            plain_keys(source.top)
        ):
            raise InvalidArgumentError(
                "it has a stereo pair's R and T but no camera matrices; give the intrinsics file"
            )
        return []
    shared = {plain(k): v for k, v in source.top.items() if not any(_without(k, m) for m in marks)}
    if is_array(shared.get("size")):
        shared.setdefault("imagesize", shared["size"])
    one, other = (
        common_keys.entry(source, mark, ChainMap(side, shared))._replace(aliases=(alias,))
        for mark, side, alias in zip(marks, sides, _SHORT.values())
    )
    return [one, other._replace(mount=partial(_mount, source, one.name))]


def _without(key: object, mark: str) -> str | None:
    """The plain key less the mark of its camera. None if it has no such mark."""
    words = [word.lower() for word in _WORD.findall(str(key))]
    rest = [word for word in words if _SHORT.get(word, word) != mark]
    return "".join(rest) if rest and len(rest) == len(words) - 1 else None


def _side(source: Source, mark: str) -> Json:
    keys = {rest: value for key, value in source.top.items() if (rest := _without(key, mark))}
    if is_array(keys.get("m")):
        keys["mtx"] = keys.pop("m")
    if "dfe" in keys:  # Stereolabs' `D_LEFT_FE`.
        keys.update(d=keys.pop("dfe"), distortionmodel="fisheye")
    return keys


def _mount(source: Source, first: str) -> Mount | None:
    keys = source.top
    name = source.path.name.replace("intrinsic", "extrinsic")  # As OpenCV's sample saves them.
    if "T" not in keys and (other := source.beside(name)):
        keys = other.top
    if "R" not in keys or "T" not in keys:
        return None
    return Mount(first, inverse(rigid("R and T", keys["R"], keys["T"])), None)
