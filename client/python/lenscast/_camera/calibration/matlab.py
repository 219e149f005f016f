"""MATLAB's camera objects as JSON. Its pixels count from 1, and a size is (rows, columns)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._json import Json
from .common_keys import is_by_columns
from .values import camera_matrix, flat, plain_keys, scalar


def as_common_keys(items: Mapping[Any, Any]) -> Json | None:
    """None unless MATLAB wrote these."""
    if not _is_from_matlab(items):
        return None
    keys = plain_keys(items)
    if key := next((key for key in ("K", "IntrinsicMatrix") if key in items), None):
        values = flat(key, items[key], 9)
        # `IntrinsicMatrix` is transposed, and so is any flat list.
        by_rows = [list(values[row : row + 3]) for row in (0, 3, 6)]
        K = [list(values[row::3]) for row in range(3)] if is_by_columns(values) else by_rows
    else:
        fx, fy, cx, cy = (
            n for k in ("FocalLength", "PrincipalPoint") for n in flat(k, items[k], 2)
        )
        K = camera_matrix(fx, fy, cx, cy, scalar("Skew", items.get("Skew", 0)))
    K[0][2] -= 1
    K[1][2] -= 1
    size = flat("ImageSize", keys.get("imagesize") or [])  # It may have channels too.
    return {**keys, "cameramatrix": K, "imagesize": list(size[1::-1])}


def _is_from_matlab(items: Mapping[Any, Any]) -> bool:
    """Others use the same words, but spell them otherwise, or have a width and a height."""
    matrix = items.get("IntrinsicMatrix")
    if isinstance(matrix, list) and is_by_columns(flat("IntrinsicMatrix", matrix)):
        return True
    has_names = items.keys() >= {"FocalLength", "PrincipalPoint"} or (
        "RadialDistortion" in items and not items.keys().isdisjoint(("K", "IntrinsicMatrix"))
    )
    return has_names and plain_keys(items).keys().isdisjoint(("width", "imagewidth", "resolution"))
