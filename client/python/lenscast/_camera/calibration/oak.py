"""A Luxonis OAK's EEPROM as JSON, known by `cameraData`. Its lengths are in centimetres."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from ..._errors import InvalidArgumentError
from ..._json import Json
from .entry import Entry, Mount, rigid
from .source import Source
from .values import flat, mapping, name, scalar, size_in

_SOCKETS = {str(index): f"CAM_{letter}" for index, letter in enumerate("ABCDEFGHIJ")}
_OLD_NAMES = {"CAM_A": ("rgb",), "CAM_B": ("left",), "CAM_C": ("right",)}
_TYPES = {"0": "pinhole", "1": "fisheye", "2": "Equirectangular", "3": "RadialDivision"}


def read(source: Source) -> list[Entry]:
    listed = source.top.get("cameraData")
    if not isinstance(listed, list) or not any(isinstance(pair, list) for pair in listed):
        return []
    return [_entry(pair) for pair in listed]


def _entry(pair: Any) -> Entry:
    if not isinstance(pair, list) or len(pair) != 2:
        raise InvalidArgumentError("cameraData must list pairs of a socket and its camera")
    socket = _socket(pair[0])
    keys = mapping(socket, pair[1])
    size, optics, mount = partial(size_in, keys), partial(_optics, keys), partial(_mount, keys)
    return Entry(socket, size, optics, mount, _OLD_NAMES.get(socket, ()))


def _socket(value: Any) -> str:
    number = name("a socket", value)
    return _SOCKETS.get(number, number)


def _optics(keys: Mapping[str, Any]) -> Json:
    kind = name("cameraType", keys.get("cameraType", 0))
    lens = _TYPES.get(kind, kind)
    if lens not in ("pinhole", "fisheye"):
        raise InvalidArgumentError(f"the cameraType {lens} is not Perspective or Fisheye")
    matrix = flat("intrinsicMatrix", keys.get("intrinsicMatrix"), 9, 0)
    if not any(matrix):
        raise InvalidArgumentError("its intrinsicMatrix is empty: this camera is not calibrated")
    coefficients = flat("distortionCoeff", keys.get("distortionCoeff"))
    return {
        "K": [matrix[:3], matrix[3:6], matrix[6:]],
        "lens": lens,
        "distortion": coefficients[:4] if lens == "fisheye" else coefficients,
    }


def _mount(keys: Mapping[str, Any]) -> Mount | None:
    """Extrinsics take a camera's points to the next in a chain, which ends in -1."""
    link = mapping("extrinsics", keys.get("extrinsics", {}))
    socket = _socket(link.get("toCameraSocket", -1))
    if socket == "-1":
        return None
    shift = mapping("translation", link.get("translation"))
    offsets = [scalar(f"translation {axis}", shift.get(axis)) for axis in "xyz"]
    return Mount(socket, rigid("extrinsics", link.get("rotationMatrix"), offsets), "cm")
