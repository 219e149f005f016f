"""The `transforms.json` of nerfstudio and instant-ngp, known by `frames` and a focal length.

Its pixels have their centres at halves, and its poses are in OpenGL's axes.
"""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..._errors import InvalidArgumentError
from ..._json import Json
from .entry import WORLD, Entry, Mount, check_size, transform
from .source import Source
from .values import (
    camera_matrix,
    fisheye_coefficients,
    flat,
    mapping,
    name,
    pinhole_coefficients,
    scalar,
    size_in,
)

_FOCAL_KEYS = ("fl_x", "fl_y", "camera_angle_x", "camera_angle_y", "x_fov", "y_fov")
_LENSES = {
    **dict.fromkeys(
        ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV"), "pinhole"
    ),
    **dict.fromkeys(("OPENCV_FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE"), "fisheye"),
    "EQUIRECTANGULAR": "equirectangular",
}
# instant-ngp's `equirectangular` is an equal-area map.
_OTHER_LENS_KEYS = ("ftheta_p0", "equirectangular", "orthographic", "latlong")


def read(source: Source) -> list[Entry]:
    top, frames = source.top, source.top.get("frames")
    frames = frames if isinstance(frames, list) else []
    known = _FOCAL_KEYS if "frames" in top else ("fl_x",)
    holders = [keys for keys in (top, *frames[:1]) if isinstance(keys, Mapping)]
    if not any(key in keys for keys in holders for key in known):
        return []
    entries = []
    for index, frame in enumerate(frames or [{"file_path": ""}]):
        keys = ChainMap(dict(mapping("each of frames", frame)), source.tree)
        entries.append(
            Entry(
                name("file_path", keys.get("file_path", index)),
                partial(size_in, keys, "w", "h"),
                partial(_optics, source, keys),
                partial(_mount, keys),
            )
        )
    return entries


def _optics(source: Source, keys: Mapping[str, Any]) -> Json:
    model = name("camera_model", keys.get("camera_model", "OPENCV"))
    model = next((key for key in _OTHER_LENS_KEYS if key in keys), model)
    if model not in _LENSES:
        raise InvalidArgumentError(
            f"the lens model '{model}' is not supported; those that are, are {', '.join(_LENSES)}"
        )
    lens = "fisheye" if keys.get("is_fisheye") in (True, "true") else _LENSES[model]
    own = size_in(keys, "w", "h")
    size = {**source.size, **own}
    if len(size) < 2:
        raise InvalidArgumentError("it has no image size; give width and height")
    width, height = (scalar(side, size[side]) for side in ("width", "height"))
    fx, fy = _focal(keys, "x", width), _focal(keys, "y", height)
    fx, fy = (other if one is None else one for one, other in ((fx, fy), (fy, fx)))
    fx, fy = scalar("fl_x", fx), scalar("fl_y", fy)
    cx, cy = scalar("cx", keys.get("cx", width / 2)), scalar("cy", keys.get("cy", height / 2))
    if lens == "equirectangular":  # Its focal length spans half a turn.
        return {"K": camera_matrix(fx / math.pi, fy / math.pi, cx - 0.5, cy - 0.5), "lens": lens}
    K = camera_matrix(fx, fy, cx - 0.5, cy - 0.5)
    if len(own) < 2:
        check_size(source, K, own)
    return {"K": K, "lens": lens, "distortion": _coefficients(keys, lens, model)}


def _focal(keys: Mapping[str, Any], axis: str, side: float) -> float | None:
    if f"fl_{axis}" in keys:
        return scalar(f"fl_{axis}", keys[f"fl_{axis}"])
    for key, half_turn in ((f"{axis}_fov", 180), (f"camera_angle_{axis}", math.pi)):
        if key in keys:
            share = scalar(key, keys[key]) / half_turn
            if not 0 < share < 1:
                raise InvalidArgumentError(f"{key} must be between 0 and {half_turn:g}")
            return side / 2 / math.tan(share * math.pi / 2)
    return None


def _coefficients(keys: Mapping[str, Any], lens: str, model: str) -> tuple[float, ...]:
    if "distortion_params" in keys:
        listed = flat("distortion_params", keys["distortion_params"], 6)
        keys = dict(zip(("k1", "k2", "k3", "k4", "p1", "p2"), listed))
    if lens == "fisheye":
        return fisheye_coefficients(keys)
    coefficients = pinhole_coefficients(keys)
    if model == "FULL_OPENCV":
        return coefficients
    if any(coefficients[5:]):
        raise InvalidArgumentError(
            "on a pinhole its k4 is for the eighth power of the radius, which is not supported"
        )
    return coefficients[:5]


def _mount(keys: Mapping[str, Any]) -> Mount | None:
    if "transform_matrix" not in keys:
        return None
    pose = transform("transform_matrix", keys["transform_matrix"])
    return Mount(WORLD, pose @ np.diag([1.0, -1, -1, 1]), None)
