"""PyBullet's `getCameraImage`, with the look of its software renderer."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pybullet
from numpy.typing import ArrayLike, NDArray

from .._assets.arrays import numbers
from .._camera.camera import Camera
from .._errors import ClosedError, InvalidArgumentError
from .._json import Json
from .._session.client import Client
from . import _servers
from ._bridge import warn
from ._private_world import PrivateWorld
from ._pybullet import PybulletBridge, Visual

Images = tuple[int, int, NDArray[np.uint8], NDArray[np.float32], NDArray[np.int32]]

_KNOWN_FLAGS = pybullet.ER_SEGMENTATION_MASK_OBJECT_AND_LINKINDEX | pybullet.ER_NO_SEGMENTATION_MASK
_RENDERERS = (-1, pybullet.ER_TINY_RENDERER, pybullet.ER_BULLET_HARDWARE_OPENGL)
_LINK_SHIFT = 24
_IN_SHADOW = 0.8  # Of the direct light.
_SQUARES = np.array([[(255,) * 3, (173, 199, 255)], [(173, 199, 255), (255,) * 3]], np.uint8)
_TO_CORNERS = np.array([[0, 0, 0.5], [0, 0, -0.5], [0, 0, 0]])


class _Light(NamedTuple):
    direction: tuple[float, ...] = (-50, 30, 100)  # Towards the light.
    color: tuple[float, ...] = (1, 1, 1)
    distance: float = 2
    shadow: float = 0
    ambient: float = 0.6
    diffuse: float = 0.35
    specular: float = 0.05

    def classic(self) -> Json:
        towards = np.divide(self.direction, np.linalg.norm(self.direction))
        # PyBullet's highlight is as seen from straight above, wherever the camera is. A light from
        # there gives the same on level and on upright faces.
        highlight = self.specular * max(towards[2], 0) ** 2
        beams = [(towards, self.diffuse), (np.array([0, 0, 1]), highlight)]
        lights = [
            {"direction": -way, "diffuse": np.multiply(self.color, strength), "shadows": False}
            for way, strength in beams
        ]
        if self.shadow:
            whole = lights[0]["diffuse"]
            blocked = {"diffuse": whole * (1 - _IN_SHADOW), "position": towards * self.distance}
            lights.append({**lights[0], **blocked, "shadows": True})
            lights[0]["diffuse"] = whole * _IN_SHADOW
        return {"lights": lights, "ambient": [self.ambient] * 3, "shadow_reach": 2 * self.distance}


class _Mirror(PybulletBridge):
    light: _Light | None = None

    def _describe(self, visual: Visual) -> Json:
        keys = super()._describe(visual)
        # PyBullet draws whatever has any alpha as solid.
        keys.update(color=None, opacity=1, diffuse=visual.rgba[:3], specular=0)
        if visual.type == pybullet.GEOM_PLANE:
            squares = _SQUARES.repeat(128, axis=0).repeat(128, axis=1)
            keys.update(texture=squares, texture_scale=[keys["size"][0] / 2] * 3)
        elif visual.texture >= 0 and "model" not in keys:
            warn(f"PyBullet does not hand back the texture of body {visual.body}")
        return keys


class PybulletRenderer:
    """Draws a PyBullet simulation as `pybullet.getCameraImage` does.

    Args:
        physics_client: What `pybullet.connect` returned, or a `BulletClient`.
        client: A session on the server that draws. Renderers that are given none share a server,
            which is launched for the first and stops with the last.
    """

    def __init__(self, physics_client: Any = 0, *, client: Client | None = None) -> None:
        self._number = getattr(physics_client, "_client", physics_client)
        self._light = _Light()
        fill = partial(_Mirror, client=physics_client)
        self._world: PrivateWorld[_Mirror] | None = PrivateWorld(_servers.find(client), fill)

    def getCameraImage(
        self,
        width: int,
        height: int,
        viewMatrix: ArrayLike | None = None,
        projectionMatrix: ArrayLike | None = None,
        lightDirection: ArrayLike | None = None,
        lightColor: ArrayLike | None = None,
        lightDistance: float = -1,
        shadow: int = -1,
        lightAmbientCoeff: float = -1,
        lightDiffuseCoeff: float = -1,
        lightSpecularCoeff: float = -1,
        renderer: int = -1,
        flags: int = -1,
        projectiveTextureView: None = None,
        projectiveTextureProj: None = None,
        physicsClientId: int | None = None,
    ) -> Images:
        """As in PyBullet, what is said of the light holds for later calls too.

        Returns:
            The width, the height, RGBA, the depth buffer from 0 at the near plane to 1 at the far
            one, and the segmentation mask.
        """
        if self._world is None:
            raise ClosedError("the renderer is closed")
        if physicsClientId not in (None, self._number):
            raise InvalidArgumentError(f"this renderer draws physicsClientId {self._number}")
        flags = max(flags, 0)
        projective = projectiveTextureView is not None or projectiveTextureProj is not None
        if projective or flags & ~_KNOWN_FLAGS:
            raise InvalidArgumentError("Lenscast takes the flags of masks, and projects no texture")
        if renderer not in _RENDERERS:
            raise InvalidArgumentError("renderer is ER_TINY_RENDERER or ER_BULLET_HARDWARE_OPENGL")
        amounts = lightDistance, shadow, lightAmbientCoeff, lightDiffuseCoeff, lightSpecularCoeff
        light = _changed(self._light, lightDirection, lightColor, amounts)

        mirror = self._world.mirror()
        camera = _camera(mirror, width, height, viewMatrix, projectionMatrix, renderer)
        if light != mirror.light:
            mirror.world.configure(classic=light.classic(), background=(1, 1, 1))
        self._light = mirror.light = light
        masked = not flags & pybullet.ER_NO_SEGMENTATION_MASK
        frame = mirror.step(camera, ["rgb", "depth", "instance"][: 2 + masked])

        rgba = np.full((camera.height, camera.width, 4), 255, np.uint8)
        for channel in range(3):  # Several times as fast as all three at once.
            rgba[..., channel] = frame["rgb"][..., channel]
        if masked:
            mask = _mask(mirror, frame["instance"], flags)
        else:
            mask = np.full(rgba.shape[:2], -1, np.int32)
        return camera.width, camera.height, rgba, _depth_buffer(frame["depth"], camera), mask

    def close(self) -> None:
        """Free the renderer's world on the server."""
        self._world = None

    def __enter__(self) -> PybulletRenderer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _changed(light: _Light, direction: Any, color: Any, amounts: tuple[float, ...]) -> _Light:
    """PyBullet takes a negative amount for none."""
    vectors = list(light[:2])
    for index, (key, value) in enumerate((("lightDirection", direction), ("lightColor", color))):
        if value is not None:
            wanted = f"{key} must be 3 numbers"
            if (vector := numbers(value, key, wanted)).shape != (3,):
                raise InvalidArgumentError(wanted)
            vectors[index] = tuple(vector.tolist())
    if not any(vectors[0]):
        raise InvalidArgumentError("lightDirection must not be 0")
    kept = (old if new < 0 else new for old, new in zip(light[2:], amounts))
    return _Light._make((*vectors, *kept))


def _camera(
    mirror: _Mirror, width: int, height: int, view: Any, projection: Any, renderer: int
) -> Camera:
    if (view is None) != (projection is None):
        raise InvalidArgumentError("viewMatrix and projectionMatrix go together")
    if view is None:
        window_width, _, view, projection = mirror._ask("getDebugVisualizerCamera")[:4]
        if not window_width:
            view = pybullet.computeViewMatrixFromYawPitchRoll((0, 0, 0), 1.5, -80, -10, 0, 2)
            projection = pybullet.computeProjectionMatrixFOV(90, 4 / 3, 0.01, 1000)
    camera = mirror.camera(width, height, view, projection)
    # Its software renderer, which alone works without a window, samples lower left corners.
    has_window = mirror._ask("getConnectionInfo")["connectionMethod"] != pybullet.DIRECT
    if has_window and renderer == pybullet.ER_BULLET_HARDWARE_OPENGL:
        return camera
    return Camera(**{**camera.to_dict(), "K": camera.K + _TO_CORNERS})


def _depth_buffer(metres: NDArray[np.float32], camera: Camera) -> NDArray[np.float32]:
    near, far = float(camera.near), float(camera.far)
    depth = np.where(metres > 0, metres, np.float32(np.inf))
    if camera.lens == "orthographic":
        return np.minimum((depth - near) / (far - near), np.float32(1))
    return np.minimum((1 - near / depth) * (far / (far - near)), np.float32(1))


def _mask(mirror: _Mirror, instance: NDArray[Any], flags: int) -> NDArray[np.int32]:
    ids = np.arange(instance.max() + 1)
    table = mirror.bodies(ids)
    if flags & pybullet.ER_SEGMENTATION_MASK_OBJECT_AND_LINKINDEX:
        table += mirror.links(ids) + 1 << _LINK_SHIFT
    return table.take(instance)
