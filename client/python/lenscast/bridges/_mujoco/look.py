"""The colours, textures and lights of a scene as a world's keys. A subclass chooses the shading."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import mujoco
import numpy as np

from ..._json import Json
from .assets import Assets
from .scene import FLAG, GEOM, Array
from .textures import Mapping

_SOLID = 0.995  # MuJoCo blends what has less alpha.
_BACK_OF_PLANE = 0.3
_SKYBOX = int(mujoco.mjtTexture.mjTEXTURE_SKYBOX)
_PLANES_CAST = mujoco.mj_version() >= 330  # Before that, only faces turned from a light did.
_LINES = [GEOM["line"], GEOM["linebox"]]


class Look(ABC):
    def __init__(self, model: Any, assets: Assets) -> None:
        self._model, self._assets = model, assets
        self._skies = np.flatnonzero(model.tex_type == _SKYBOX)[:1].tolist()

    def columns(self, geoms: Array, mapping: Mapping) -> dict[str, Array]:
        """The values of objects' keys, with a row for each geom. NaN is a key's default."""
        kinds, rgba = geoms["type"], _within(geoms["rgba"], 1e6)
        is_plane = kinds == GEOM["plane"]
        casts = (geoms["category"] != int(mujoco.mjtCatBit.mjCAT_DECOR)) & ~np.isin(kinds, _LINES)
        return {
            "color": np.minimum(rgba[:, :3], 1),
            "opacity": np.where(rgba[:, 3] < _SOLID, rgba[:, 3], np.nan),
            "casts_shadows": casts & (_PLANES_CAST | ~is_plane),
            "diffuse": rgba[:, :3],
            "specular": _within(geoms["specular"], 1e6),
            "shininess": 128 * _within(geoms["shininess"], 1),
            "emission": _within(geoms["emission"], 1e6),
            "lit": ~np.isin(kinds, _LINES),
            "reflectance": _within(geoms["reflectance"], 1e6) * (is_plane | (kinds == GEOM["box"])),
            "back_opacity": _BACK_OF_PLANE * is_plane,
        }

    def meshes(self, sources: Array, mapping: Mapping) -> Array:
        """Those that the objects get. Both arguments have a row for each piece."""
        return sources

    @abstractmethod
    def settings(self, scene: Any, geoms: Array) -> Json:
        """The world's. They are the same object for as long as they are equal."""

    def _sky(self, scene: Any) -> int | None:
        return self._skies[0] if self._skies and scene.flags[FLAG["skybox"]] else None


def _within(values: Array, most: float) -> Array:
    return np.nan_to_num(values).clip(0, most)
