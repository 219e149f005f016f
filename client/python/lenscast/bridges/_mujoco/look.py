"""The colours, textures and lights of a scene as a world's keys."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._json import Json
from .scene import Array, pixels_of


class Look:
    def __init__(self, model: Any, look: str) -> None:
        self._model = model

    def columns(self, geoms: Array) -> dict[str, Array]:
        rgba = np.clip(geoms["rgba"], 0, 1)
        opacity = np.where(rgba[:, 3] < 0.995, rgba[:, 3], np.nan)
        return {"color": rgba[:, :3], "opacity": opacity, "texture": geoms["texid"]}

    def image(self, texture: int) -> Array:
        return pixels_of(self._model, texture)[..., :3]

    def settings(self, scene: Any, geoms: Array, image: Callable[[int], object]) -> Json:
        return {}

    def quality(self, scene: Any) -> Json | str:
        return {}
