"""MuJoCo's cameras in Lenscast's keys."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import mujoco
import numpy as np

from ..._errors import InvalidArgumentError
from ..._json import Json
from .scene import Array

_LENSES = ("pinhole", "orthographic", "fisheye")  # In the order of mjtProjection.


class Eye(NamedTuple):
    """What lines need of a camera, since their width is in pixels."""

    position: Array
    forward: Array
    pixel: float  # Its size at a depth of 1, or for an orthographic camera at any depth.
    orthographic: bool


def scene_camera(scene: Any, width: int, height: int) -> Json:
    """The camera that `mjr_render` takes, between the two eyes. It has no distortion."""
    eye = mujoco.mjv_averageCamera(*scene.camera)
    if not 0 < eye.frustum_near < eye.frustum_far or eye.frustum_top <= eye.frustum_bottom:
        raise InvalidArgumentError("the scene has no camera; fill it with mjv_updateScene")
    keys = _intrinsics(eye, width, height)
    position, forward, up = eye.pos.astype(float), eye.forward.astype(float), eye.up.astype(float)
    scale = scene_scale(scene)
    if scene.enabletransform:
        mujoco.mjv_cameraInModel(position, forward, up, scene)
    if eye.orthographic:
        keys[0][0] *= scale
        keys[1][1] *= scale
    return {
        "width": width,
        "height": height,
        "lens": _LENSES[bool(eye.orthographic)],
        "K": keys,
        "eye": position.tolist(),
        "target": (position + forward).tolist(),
        "up": up.tolist(),
        "near": eye.frustum_near / scale,
        "far": eye.frustum_far / scale,
    }


def scene_scale(scene: Any) -> float:
    """How long a metre of the model is to the camera."""
    return float(scene.scale) if scene.enabletransform else 1.0


def eye_of(camera: Json) -> Eye:
    position = np.array(camera["eye"])
    orthographic = camera["lens"] == "orthographic"
    return Eye(position, camera["target"] - position, 1 / camera["K"][1][1], orthographic)


def _intrinsics(eye: Any, width: int, height: int) -> list[list[float]]:
    top, tall = eye.frustum_top, eye.frustum_top - eye.frustum_bottom
    wide = 2 * eye.frustum_width or tall * width / height
    depth = 1 if eye.orthographic else eye.frustum_near
    return [
        [depth * width / wide, 0, (0.5 - eye.frustum_center / wide) * width - 0.5],
        [0, depth * height / tall, top / tall * height - 0.5],
        [0, 0, 1],
    ]


def lens_arrays(model: Any) -> list[Array]:
    """The model's arrays that `optics` reads."""
    names = "projection orthographic fovy sensorsize intrinsic resolution distortion"
    return [
        getattr(model, f"cam_{name}") for name in names.split() if hasattr(model, f"cam_{name}")
    ]


def optics(model: Any, data: Any, camera: int, width: int, height: int) -> Json:
    """The keys of one of a model's cameras, apart from its placing."""
    projections = getattr(model, "cam_projection", None)
    lens = _LENSES[int((model.cam_orthographic if projections is None else projections)[camera])]
    if lens != "orthographic" and model.cam_sensorsize[camera].all():
        # MuJoCo is asked, since its versions differ on the sign of `principal`.
        scene, view = mujoco.MjvScene(model, 0), mujoco.MjvCamera()
        view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera
        mujoco.mjv_updateCamera(model, data, view, scene)
        intrinsics = _intrinsics(scene.camera[0], width, height)
    else:
        fovy = model.cam_fovy[camera]
        focal = height / (fovy if lens == "orthographic" else 2 * math.tan(math.radians(fovy) / 2))
        intrinsics = [[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]
    keys = {
        "lens": lens,
        "K": intrinsics,
        "near": model.vis.map.znear * model.stat.extent,
        "far": model.vis.map.zfar * model.stat.extent,
    }
    if hasattr(model, "cam_distortion") and model.cam_distortion[camera].any():
        keys["distortion"] = model.cam_distortion[camera, : 4 if lens == "fisheye" else 8]
    return keys
