"""MuJoCo's cameras and lights in Lenscast's keys."""

from __future__ import annotations

import math
from typing import Any

import mujoco
import numpy as np

from .._json import Json
from . import _mujoco_textures as textures
from ._bridge import warn
from ._mujoco_textures import Array

_LENSES = ("pinhole", "orthographic", "fisheye")  # In the order of mjtProjection.
_MOST_LAMPS = 14  # A world has 16 lights; the ambient light and the skybox take two.
_WIDEST_SPOT_DEG = 80


def optics(model: Any, data: Any, camera: int, width: int, height: int) -> Json:
    """A camera's keys, apart from its placing."""
    projections = getattr(model, "cam_projection", None)
    lens = _LENSES[int((model.cam_orthographic if projections is None else projections)[camera])]
    size, fovy = np.array([width, height]), model.cam_fovy[camera]
    centre = (size - 1) / 2
    if lens == "orthographic":
        focal = np.full(2, height / fovy)
    elif model.cam_sensorsize[camera].all():
        corner, extent = _frustum(model, data, camera)
        focal, centre = size / extent, -corner * size / extent - 0.5
    else:
        focal = np.full(2, height / 2 / math.tan(math.radians(fovy) / 2))
    keys = {
        "lens": lens,
        "K": [[focal[0], 0, centre[0]], [0, focal[1], centre[1]], [0, 0, 1]],
        "near": model.vis.map.znear * model.stat.extent,
        "far": model.vis.map.zfar * model.stat.extent,
    }
    if hasattr(model, "cam_distortion") and model.cam_distortion[camera].any():
        keys["distortion"] = model.cam_distortion[camera, : 4 if lens == "fisheye" else 8]
    return keys


def _frustum(model: Any, data: Any, camera: int) -> tuple[Array, Array]:
    """The image's top left and size at depth 1. Versions differ on the sign of `principal`."""
    scene, view = mujoco.MjvScene(model, 0), mujoco.MjvCamera()
    view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera
    mujoco.mjv_updateCamera(model, data, view, scene)
    eye = scene.camera[0]
    corner = np.array([eye.frustum_center - eye.frustum_width, -eye.frustum_top])
    extent = np.array([2 * eye.frustum_width, eye.frustum_top - eye.frustum_bottom])
    return corner / eye.frustum_near, extent / eye.frustum_near


def lights(model: Any, data: Any) -> list[Json]:
    active = np.flatnonzero(model.light_active)
    if len(active) > _MOST_LAMPS:
        warn(f"only the first {_MOST_LAMPS} of the model's {len(active)} lights are mirrored")
    lamps = [_lamp(model, data, index) for index in active[:_MOST_LAMPS]]
    headlight = model.vis.headlight
    ambient, beam = np.maximum([headlight.ambient, headlight.diffuse], 0) * bool(headlight.active)
    ambient = np.maximum(ambient + model.light_ambient[active].sum(axis=0), 0)
    # MuJoCo adds light up in sRGB. A world's lights serve all its cameras, so the headlight becomes
    # its mean effect. Alone that would look flat, so then the rest shines from the free camera.
    shade = (ambient + 0.7 * beam) ** 2.2
    result = [{"type": "ambient", **_strength(shade)}, *lamps]
    if beam.any() and not lamps:
        turn, tilt = np.radians([model.vis.global_.azimuth, model.vis.global_.elevation])
        direction = (np.cos(turn), np.sin(turn), np.tan(tilt))
        rest = _strength(np.pi * ((ambient + beam) ** 2.2 - shade))
        result.append({"type": "sun", "direction": direction, "shadows": False, **rest})
    for texture in np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)[:1]:
        image = textures.cube_as_panorama(textures.pixels_of(model, texture))
        result.append({"type": "environment", "image": image})
    return result


def _lamp(model: Any, data: Any, index: int) -> Json:
    if hasattr(model, "light_type"):
        kind = mujoco.mjtLightType(model.light_type[index]).name.removeprefix("mjLIGHT_").lower()
    else:
        kind = "directional" if model.light_directional[index] else "spot"
    position, direction = data.light_xpos[index], data.light_xdir[index]
    light = np.pi * model.light_diffuse[index]
    keys: Json = {} if model.light_castshadow[index] else {"shadows": False}
    moves = model.light_mode[index] or model.body_weldid[model.light_bodyid[index]]
    if moves or kind not in ("spot", "point"):  # A sun keeps up with whatever the light follows.
        return {**keys, "type": "sun", "direction": direction, **_strength(light)}
    # Lenscast's lamps fall off with the square of the distance. They match at the model's centre.
    distance = max(math.dist(position, model.stat.center), model.stat.extent / 2)
    fading = max(model.light_attenuation[index] @ distance ** np.arange(3), 1e-6)
    keys.update(type=kind, position=position, **_strength(light * distance**2 / fading))
    if kind == "spot":
        angle = float(np.clip(model.light_cutoff[index], 1, _WIDEST_SPOT_DEG))
        keys.update(direction=direction, angle_deg=angle, inner_angle_deg=angle / 3)
    return keys


def _strength(linear: Array) -> Json:
    peak = max(float(linear.max()), 0)
    return {"intensity": peak, "color": np.clip(linear / (peak or 1), 0, 1) ** (1 / 2.2)}
