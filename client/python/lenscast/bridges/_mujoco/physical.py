"""Physically based materials, under lights that are about as bright as MuJoCo's."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import mujoco
import numpy as np

from ..._json import Json
from .._bridge import warn
from .assets import Assets
from .lights import Light, read_lights
from .look import Look
from .scene import Array, pixels_of
from .textures import Mapping, cube_as_panorama

_MOST_LAMPS = 14  # A world has 16 lights; the ambient light and the sky box take two.
_WIDEST_SPOT_DEG = 80
_GAMMA = 2.2
_FINISH = {"roughness": "mat_roughness", "metalness": "mat_metallic"}


class PhysicalLook(Look):
    def __init__(self, model: Any, assets: Assets) -> None:
        super().__init__(model, assets)
        self._distances: dict[int, float] = {}
        self._read: object = None
        self._settings: Json = {}

    def columns(self, geoms: Array, mapping: Mapping) -> dict[str, Array]:
        columns = super().columns(geoms, mapping)
        glow = columns["color"] * np.minimum(columns["emission"], 1)[:, None]
        for row in np.flatnonzero((mapping.texture >= 0) & glow.any(axis=1)):
            # An object glows in one colour, so that is its texture's mean.
            pixels = pixels_of(self._model, mapping.texture[row])
            glow[row] *= pixels[::3, ::3, :3].mean(axis=(0, 1)) / 255
        columns["emissive"] = glow**_GAMMA
        known = (geoms["matid"] >= 0) & (geoms["matid"] < self._model.nmat)
        for key, field in _FINISH.items():
            own = getattr(self._model, field)[geoms["matid"][known]]
            columns[key] = np.full(len(geoms), np.nan)
            given = (own >= 0) & (own != getattr(_plain_material(), field)[0])
            columns[key][known] = np.where(given, np.minimum(own, 1), np.nan)
        columns["texture_repeat"] = np.where(mapping.cube[:, None], 1, mapping.scale[:, :2])
        return columns

    def meshes(self, sources: Array, mapping: Mapping) -> Array:
        """These materials have neither cube maps nor an offset, so the meshes' `uv` get them."""
        meshes = sources.copy()
        shifted = mapping.offset.any(axis=1) & mapping.scale[:, :2].all(axis=1)
        for row in np.flatnonzero((mapping.cube | shifted) & sources.astype(bool)):
            scale = mapping.scale[row]
            if mapping.cube[row]:
                shape = pixels_of(self._model, mapping.texture[row]).shape[:2]
                meshes[row] = self._assets.cube_mapped(sources[row], tuple(scale.tolist()), shape)
            else:
                shift = tuple((mapping.offset[row] / scale[:2]).tolist())
                meshes[row] = self._assets.shifted(sources[row], shift)
        return meshes

    def settings(self, scene: Any, geoms: Array) -> Json:
        sky = self._sky(scene)
        panorama = None if sky is None else self._assets.texture(sky, cube_as_panorama)
        lights = [
            light._replace(position=(), direction=()) if light.headlight else light
            for light in read_lights(scene)
            if light.kind
        ]
        if (lights, panorama) != self._read:
            self._read = lights, panorama
            around = [{"type": "environment", "image": panorama}] if panorama else []
            self._settings = {"lights": self._lights(lights) + around}
        return self._settings

    def _lights(self, lights: list[Light]) -> list[Json]:
        own = [light for light in lights if not light.headlight]
        if len(own) > _MOST_LAMPS:
            warn(f"only the first {_MOST_LAMPS} of the model's {len(own)} lights are mirrored")
        lamps = [self._lamp(number, light) for number, light in enumerate(own[:_MOST_LAMPS])]
        ambient = sum((np.array(light.ambient) for light in lights), np.zeros(3))
        beam = sum((np.array(light.diffuse) for light in lights if light.headlight), np.zeros(3))
        # MuJoCo adds light up in sRGB. A world's lights serve all its cameras, so the headlight
        # becomes its mean effect. Alone that would look flat, so then the rest shines from the
        # free camera.
        shade = (ambient + 0.7 * beam) ** _GAMMA
        result = [{"type": "ambient", **_strength(shade)}, *lamps]
        if beam.any() and not lamps:
            view = self._model.vis.global_
            turn, tilt = math.radians(view.azimuth), math.radians(view.elevation)
            direction = (math.cos(turn), math.sin(turn), math.tan(tilt))
            rest = _strength(np.pi * ((ambient + beam) ** _GAMMA - shade))
            result.append({"type": "sun", "direction": direction, "shadows": False, **rest})
        return result

    def _lamp(self, number: int, light: Light) -> Json:
        color = np.pi * np.array(light.diffuse)
        keys: Json = {} if light.casts else {"shadows": False}
        if light.kind not in ("spot", "point"):
            return {**keys, "type": "sun", "direction": light.direction, **_strength(color)}
        # These lamps fall off with the square of the distance. They match at the model's centre,
        # as it was at first: a lamp that follows a walker must not grow brighter on the way.
        stat = self._model.stat
        distance = max(math.dist(light.position, stat.center), stat.extent / 2)
        distance = self._distances.setdefault(number, distance)
        fading = max(float(np.dot(light.attenuation, distance ** np.arange(3))), 1e-6)
        keys.update(type=light.kind, position=light.position)
        keys.update(_strength(color * distance**2 / fading))
        if light.kind == "spot":
            angle = min(max(light.cutoff, 1), _WIDEST_SPOT_DEG)
            keys.update(direction=light.direction, angle_deg=angle, inner_angle_deg=angle / 3)
        return keys


@cache
def _plain_material() -> Any:
    """Its values mean that none was given. In old versions they are 1, which would be metal."""
    return mujoco.MjModel.from_xml_string('<mujoco><asset><material name="m"/></asset></mujoco>')


def _strength(linear: Array) -> Json:
    peak = max(float(linear.max()), 0)
    color = np.clip(linear / (peak or 1), 0, 1) ** (1 / _GAMMA)
    return {"intensity": peak, "color": color.tolist()}
