"""BOP's `scene_camera.json`, known by `cam_K` or `cam_model`. Its lengths are in millimetres.

Its `camera.json` has only common keys.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from functools import partial
from typing import Any

from ..._errors import InvalidArgumentError
from ..._json import Json
from . import common_keys
from .entry import WORLD, Entry, Mount, inverse, rigid
from .source import Source
from .values import camera_matrix, flat, mapping, name, plain, plain_keys, size_in


def read(source: Source) -> list[Entry]:
    images = {"": source.top} if _is_an_image(source.top) else source.top
    return [_entry(source, name, keys) for name, keys in images.items() if _is_an_image(keys)]


def _is_an_image(keys: Any) -> bool:
    return isinstance(keys, Mapping) and (
        "cam_K" in keys or isinstance(keys.get("cam_model"), Mapping)
    )


def _entry(source: Source, image: str, keys: Mapping[str, Any]) -> Entry:
    if "cam_K" in keys:
        common = ChainMap({**plain_keys(keys), "cameramatrix": {"data": keys["cam_K"]}})
        return common_keys.entry(source, image, common)._replace(mount=partial(_mount, keys))
    model = mapping("cam_model", keys["cam_model"])
    size = partial(size_in, model, "image_width", "image_height")
    return Entry(image, size, partial(_optics, model), partial(_mount, keys))


def _optics(model: Mapping[str, Any]) -> Json:
    kind = name("projection_model_type", model.get("projection_model_type"))
    if "pinhole" not in plain(kind):
        raise InvalidArgumentError(f"BOP's lens model '{kind}' is not supported, only its pinhole")
    return {
        "K": camera_matrix(*flat("projection_params", model.get("projection_params"), 4)),
        "lens": "pinhole",
    }


def _mount(keys: Mapping[str, Any]) -> Mount | None:
    if "cam_R_w2c" not in keys:
        return None
    return Mount(WORLD, inverse(rigid("w2c", keys["cam_R_w2c"], keys.get("cam_t_w2c"))), "mm")
