"""A frame as files. docs/labels.md describes them."""

from __future__ import annotations

import io
import json
import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from .._json import Json
from .folder import FORMAT, RECORD
from .passes import ID_PASSES, LENGTH_PASSES, FrameData

_LARGEST_STEP = 65535
_FINEST_STEPS = {**dict.fromkeys(LENGTH_PASSES, 1000), "disparity": 256}  # In 1; KITTI has 256.
_UNKNOWN_FLOW = 1e10


def frame_files(
    frame: FrameData, depth_unit: float | None, extras: Mapping[str, bytes] | None = None
) -> dict[str, bytes]:
    """The contents by name. `extras` are further files that belong to this frame."""
    files = dict(extras or {})
    record: Json = {
        "format": FORMAT,
        "revision": frame.revision,
        "time": frame.time,
        "camera": frame.camera.to_dict(),
        **_names_and_truth(frame),
        "passes": {name: _add_pass(files, name, frame[name], depth_unit) for name in frame},
    }
    if extras:
        record["extras"] = list(extras)
    lines = (f' "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in record.items())
    return {**files, RECORD: ("{\n" + ",\n".join(lines) + "\n}\n").encode()}


def png_file(image: Image.Image, **texts: float) -> bytes:
    file, info = io.BytesIO(), PngInfo()
    for key, value in texts.items():
        info.add_text(key, str(value))
    image.save(file, "PNG", compress_level=3, pnginfo=info)
    return file.getvalue()


def flo_file(flow: NDArray[Any]) -> bytes:
    """In Middlebury's format."""
    known = np.where(np.isfinite(flow), flow, _UNKNOWN_FLOW).astype("<f4")
    return struct.pack("<4sii", b"PIEH", flow.shape[1], flow.shape[0]) + known.tobytes()


def _names_and_truth(frame: FrameData) -> Json:
    record: Json = {}
    if with_ids := [name for name in ID_PASSES if name in frame]:
        record["ids"] = frame._ids_in_view(*with_ids)
    if "semantic" in frame or frame._truth:
        record["labels"] = frame.labels
    if frame._truth:
        record["objects"] = [truth.to_dict() for truth in frame.objects.values()]
    if frame.surfaces:
        record["surfaces"] = frame._surfaces
    if frame.reflector:
        record["reflector"] = frame.reflector
    return record


def _add_pass(
    files: dict[str, bytes], name: str, array: NDArray[Any], depth_unit: float | None
) -> Json:
    def add(suffix: str, content: bytes) -> str:
        files[name + suffix] = content
        return name + suffix

    def add_png(pixels: NDArray[Any], **texts: float) -> str:
        return add(".png", png_file(Image.fromarray(pixels), **texts))

    if array.dtype == np.bool_:
        return {"file": add_png(array * np.uint8(255))}
    if array.dtype == np.uint8:
        return {"file": add_png(array)}
    if name == "flow":
        return {"file": add(".flo", flo_file(array))}

    exact = io.BytesIO()
    np.save(exact, array)
    saved: Json = {"file": add(".npy", exact.getvalue())}
    given = depth_unit if name in LENGTH_PASSES else None
    if name in _FINEST_STEPS and (given or array.min() >= 0):
        steps, unit = _in_steps(array, given, _FINEST_STEPS[name])
        saved["png"] = add_png(
            steps, **{f"{'depth' if name in LENGTH_PASSES else name}_unit": unit}
        )
        saved.update(png_unit=unit, png_lost_pixels=int(np.count_nonzero(array[steps == 0])))
    elif array.dtype.kind == "u" and array.max() <= _LARGEST_STEP:
        saved["png"] = add_png(array.astype(np.uint16))
    return saved


def _in_steps(
    values: NDArray[Any], given: float | None, finest: int
) -> tuple[NDArray[np.uint16], float]:
    """Without a `given` unit, it is the least multiple of 1 / `finest` that loses no value."""
    unit = (
        given or (math.floor(float(values.max()) * finest / (_LARGEST_STEP + 0.499)) + 1) / finest
    )
    steps = np.divide(values, unit, dtype=float)
    np.rint(steps, out=steps)
    if not given:
        np.maximum(steps, values > 0, out=steps)
    steps[~((steps > 0) & (steps <= _LARGEST_STEP))] = 0
    return steps.astype(np.uint16), unit
