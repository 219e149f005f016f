"""A camera in the keys that OpenCV, ROS, RealSense, Kalibr, Open3D and users' own files share.

The keys are plain, and the later of their maps are those around the camera in its file.
"""

from __future__ import annotations

import math
import re
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from ..._errors import InvalidArgumentError
from ..._json import Json
from . import distortion, ros
from .entry import Entry, check_size
from .source import Source
from .values import camera_matrix, first, flat, is_array, scalar

Keys = ChainMap[str, Any]

MATRIX_KEYS = (
    *("cameramatrix", "k", "intrinsicmatrix", "intrinsics", "mtx"),
    *("cammatrix", "cameramtx", "cammtx"),
)
_FISHEYE_WORDS = re.compile(r"fish.?eye|equidistant|kannala|\bDIM\b", re.IGNORECASE)
_WIDEST_PLAIN_DEG = 120


def has_camera(keys: Mapping[str, Any]) -> bool:
    return {"fx", "fy"} <= keys.keys() or any(is_array(keys.get(key)) for key in MATRIX_KEYS)


def shared(keys: Json) -> Json:
    """The keys without the cameras among them, which each camera would otherwise go through."""
    return {
        key: value
        for key, value in keys.items()
        if not isinstance(value, Mapping)
        or is_array(value)
        or key == "roi"
        or distortion.is_distortion_key(key)
    }


def entry(source: Source, name: str, keys: Keys) -> Entry:
    return Entry(name, lambda: ros.windowed_size(keys, _size(keys)), lambda: _optics(source, keys))


def _optics(source: Source, keys: Keys) -> Json:
    model = distortion.model_of(keys)
    known = model or source.lens
    fisheye = None if known is None else known == "fisheye"
    found = (distortion.coefficients_in(level, fisheye) for level in keys.maps)
    coefficients, K = next(filter(None, found), ()), _matrix(keys)
    # `camera_model` does not name the lens, since Kalibr writes `pinhole` there for a fisheye too.
    if known is None and first(keys, "cameratype", "modeltype") is None:
        _check_four(source, coefficients, K)
    check_size(source, K, _size(keys))
    for key, value in () if coefficients else keys.maps[0].items():
        if _may_distort(key, value):
            source.warn(f"found no distortion, and left '{key}' unread")
    return {"K": ros.windowed_matrix(keys, K), **distortion.lens_keys(model, coefficients)}


def _check_four(source: Source, coefficients: tuple[float, ...], K: list[list[float]]) -> None:
    """Four zeros are how many programs write a plain pinhole; no fisheye is calibrated to them."""
    is_wide = math.degrees(2 * math.atan2(K[0][2], K[0][0])) > _WIDEST_PLAIN_DEG
    if len(coefficients) == 4 and (
        any(coefficients) or is_wide or _FISHEYE_WORDS.search(f"{source.path.name} {source.text}")
    ):
        raise distortion.ambiguous("k1, k2, p1, p2")


def _may_distort(key: str, value: Any) -> bool:
    """A list of 4, 5 or 8 numbers under a name that means nothing here."""
    listed = value.get("data") if isinstance(value, Mapping) else value
    if not isinstance(listed, list) or len(listed) not in (4, 5, 8):
        return False
    is_known = key in MATRIX_KEYS or re.search("quat|rot|orient|pose|roi|err|std", key)
    return not is_known and not any(isinstance(row, list) and len(row) > 1 for row in listed)


def _matrix(keys: Keys) -> list[list[float]]:
    key = next((key for key in MATRIX_KEYS if is_array(keys.get(key))), None)
    if key is None:
        parts = {"fx": "fx", "fy": "fy", "cx or ppx": "ppx cx", "cy or ppy": "ppy cy"}
        values = tuple(scalar(part, first(keys, *names.split())) for part, names in parts.items())
    else:
        values = flat(f"the camera matrix '{key}'", keys[key], 9, 4, 0)
    if not any(values):
        raise InvalidArgumentError("the camera matrix is all 0: this camera is not calibrated")
    if len(values) == 4:
        fx, fy, cx, cy = values
        skew = scalar("skew", keys.get("skew", 0)) + fx * scalar("alpha_c", keys.get("alphac", 0))
        return camera_matrix(fx, fy, cx, cy, skew)
    if key == "intrinsicmatrix" and is_by_columns(values):  # As Open3D writes it.
        return [list(values[row::3]) for row in range(3)]
    return [list(values[row : row + 3]) for row in (0, 3, 6)]


def is_by_columns(matrix: tuple[float, ...]) -> bool:
    return len(matrix) == 9 and matrix[2] == matrix[5] == 0


def _size(keys: Keys) -> Json:
    pair = first(keys, "resolution", "imagesize", "cameraresolution")
    if not pair or "imagewidth" in keys or "width" in keys:
        sides = {side: first(keys, f"image{side}", side) for side in ("width", "height")}
        return {side: scalar(side, value) for side, value in sides.items() if value is not None}
    return dict(zip(("width", "height"), flat("the size", pair, 2)))
