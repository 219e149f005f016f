"""The window of ROS's CameraInfo. It calibrates the whole sensor, then publishes a binned part."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._json import Json
from .values import scalar


def windowed_size(keys: Mapping[str, Any], whole: Json) -> Json:
    size = dict(whole)
    for axis, side in ("x", "width"), ("y", "height"):
        binning = _binning(keys, axis)
        if (extent := _roi(keys, side) or whole.get(side)) is not None:
            size[side] = extent // binning if binning > 1 else extent
    return size


def windowed_matrix(keys: Mapping[str, Any], whole: list[list[float]]) -> list[list[float]]:
    rows = list(whole)
    for row, axis in enumerate("xy"):
        (a, b, centre), binning, offset = (
            rows[row],
            _binning(keys, axis),
            _roi(keys, f"{axis}_offset"),
        )
        if offset or binning > 1:
            rows[row] = [a / binning, b / binning, (centre - offset + 0.5) / binning - 0.5]
    return rows


def _binning(keys: Mapping[str, Any], axis: str) -> float:
    return max(1, scalar(f"binning_{axis}", keys.get(f"binning{axis}", 1)))


def _roi(keys: Mapping[str, Any], key: str) -> float:
    roi = keys.get("roi")
    return scalar(f"roi {key}", roi.get(key, 0)) if isinstance(roi, Mapping) else 0
