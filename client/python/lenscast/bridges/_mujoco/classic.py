"""MuJoCo's own look, which is that of OpenGL's fixed-function pipeline."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._json import Json
from .assets import Assets
from .lights import Light, read_lights
from .look import Look
from .scene import FLAG, GEOM, Array
from .textures import Mapping

_MOST_LIGHTS = 8  # OpenGL's. MuJoCo draws no more.
_DRAWN = ("directional", "spot")
_UNLIT_AMBIENT = 0.3
_MOST_SHADOW_SIZE = 16384
_CUBE, _CAPSULE = 1, 2  # Among the choices of `texture_mapping`.


class ClassicLook(Look):
    def __init__(self, model: Any, assets: Assets) -> None:
        super().__init__(model, assets)
        vis = model.vis
        self._visual = vis.quality, vis.map, vis.rgba.fog, vis.rgba.haze, model.stat
        self._ground: list[int] = []  # The first infinite plane.
        self._settings: Json = {}

    def columns(self, geoms: Array, mapping: Mapping) -> dict[str, Array]:
        endless = (geoms["type"] == GEOM["plane"]) & ~geoms["size"][:, :2].any(axis=1)
        self._ground = np.flatnonzero(endless)[:1].tolist()
        around = np.where(geoms["type"] == GEOM["capsule"], _CAPSULE, _CUBE)
        return {
            **super().columns(geoms, mapping),
            "texture_mapping": around * mapping.cube,
            "texture_scale": mapping.scale,
            "texture_offset": mapping.offset,
            "texture_decode": mapping.decoded,
        }

    def settings(self, scene: Any, geoms: Array) -> Json:
        quality, sizes, fog_color, haze_color, stat = self._visual
        flags, extent = scene.flags.tolist(), stat.extent
        shadows = bool(flags[FLAG["shadow"]]) and quality.shadowsize > 0
        lights = read_lights(scene)[:_MOST_LIGHTS]
        classic: Json = {
            "lights": [_keys(each, shadows) for each in lights if each.kind in _DRAWN],
            "blending": "additive" if flags[FLAG["additive"]] else "twice",
            "reflections": bool(flags[FLAG["reflection"]]),
            "multisample": quality.offsamples > 0,
        }
        if not classic["lights"]:
            classic["ambient"] = _UNLIT_AMBIENT
        if shadows:
            classic["shadow_size"] = min(max(quality.shadowsize, 4), _MOST_SHADOW_SIZE)
            classic["shadow_reach"] = max(extent * sizes.shadowclip, 1e-9)
            classic["shadow_scale"] = max(sizes.shadowscale, 1e-6)
        if flags[FLAG["fog"]] and sizes.fogend > sizes.fogstart:
            start, end = extent * sizes.fogstart, extent * sizes.fogend
            classic["fog"] = {"start": start, "end": end, "color": _color(fog_color)}
        if (sky := self._sky(scene)) is not None:
            classic["sky"] = self._assets.texture(sky)
            if self._ground and flags[FLAG["haze"]] and (ground := _plane(geoms[self._ground[0]])):
                width = min(max(sizes.haze, 0), 1)
                classic["haze"] = {**ground, "width": width, "color": _color(haze_color)}
        if classic != self._settings.get("classic"):
            self._settings = {"classic": classic}
        return self._settings


def _keys(light: Light, shadows: bool) -> Json:
    keys: Json = {"ambient": light.ambient, "diffuse": light.diffuse, "specular": light.specular}
    casts = shadows and light.casts
    if light.headlight:
        keys["headlight"] = True
    else:
        keys["direction"] = light.direction
        if casts or light.kind == "spot":
            keys["position"] = light.position
    if casts:
        keys["shadows"] = True
    if light.kind == "spot":
        # OpenGL refuses other values, and keeps its defaults.
        keys["cutoff_deg"] = light.cutoff if 0 <= light.cutoff <= 90 else 180
        keys["exponent"] = light.exponent if 0 <= light.exponent <= 128 else 0
        keys["attenuation"] = light.attenuation
    return keys


def _plane(geom: Any) -> Json | None:
    """MuJoCo slides an infinite plane along with the camera, which must not count as a change."""
    normal = geom["mat"].ravel()[2::3].tolist()
    height = sum(n * p for n, p in zip(normal, geom["pos"].tolist()))
    if not (any(normal) and math.isfinite(height)):  # Its pose was never computed, or is lost.
        return None
    return {"position": [round(n * height, 5) for n in normal], "normal": normal}


def _color(rgba: Array) -> list[float]:
    return [min(max(value, 0), 1) for value in rgba[:3].tolist()]
