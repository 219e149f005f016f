"""A scene's lights in plain numbers, on any version of MuJoCo."""

from __future__ import annotations

import math
import struct
from functools import cache
from typing import Any, NamedTuple

import mujoco

from .scene import lights_of, offset_of

Triple = tuple[float, ...]

_MOST = 1e6
_KINDS = {0: "spot", 1: "directional"}  # By `directional`, which `type` replaced.
if hasattr(mujoco, "mjtLightType"):
    _KINDS = {
        int(code): name.removeprefix("mjLIGHT_").lower()
        for name, code in mujoco.mjtLightType.__members__.items()
    }


class Light(NamedTuple):
    position: Triple
    direction: Triple
    attenuation: Triple
    ambient: Triple
    diffuse: Triple
    specular: Triple
    cutoff: float
    exponent: float
    headlight: bool
    casts: bool
    kind: str


_FIELDS = "pos dir attenuation ambient diffuse specular cutoff exponent headlight castshadow"


def read_lights(scene: Any) -> list[Light]:
    """One that a diverged simulation has lost, or that points nowhere, is of no `kind`."""
    array, lights = lights_of(scene), []
    layout, places = _unpacking(array.dtype)
    for values in layout.iter_unpack(array.tobytes()):
        position, direction, *amounts, cutoff, exponent, head, casts, code = map(
            values.__getitem__, places
        )
        sound = 1e-6 < math.hypot(*direction) < _MOST and math.hypot(*position) < 1e8
        if not all(0 <= value <= _MOST for triple in amounts for value in triple):
            amounts = [tuple(min(v, _MOST) if v > 0 else 0 for v in triple) for triple in amounts]
        kind = _KINDS.get(code, "") if sound else ""
        rest = cutoff, exponent, bool(head), bool(casts), kind
        lights.append(Light._make((position, direction, *amounts, *rest)))
    return lights


@cache
def _unpacking(layout: Any) -> tuple[struct.Struct, list[int | slice]]:
    """NumPy would take a call for each field, and lights are read for every frame."""
    names = [*_FIELDS.split(), "type" if "type" in layout.names else "directional"]
    codes, end, count = "=", 0, 0
    places: dict[str, int | slice] = {}
    for name in sorted(names, key=lambda name: offset_of(layout, name)):
        field, offset = layout[name], offset_of(layout, name)
        size = math.prod(field.shape)
        codes += f"{offset - end}x{size}{field.base.char}"
        places[name] = slice(count, count + size) if field.shape else count
        end, count = offset + field.itemsize, count + size
    return struct.Struct(f"{codes}{layout.itemsize - end}x"), [places[name] for name in names]
