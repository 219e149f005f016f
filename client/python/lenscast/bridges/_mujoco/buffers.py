"""What `mjr_render` would leave in OpenGL's buffers of colour and depth."""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from ..._errors import InvalidArgumentError
from .._bridge import warn
from .mirror import Mirror

_FLAG = {name: int(flag) for name, flag in mujoco.mjtRndFlag.__members__.items()}
_SKY_RADIUS = 0.7  # Of the far plane's distance.


class Drawing:
    """A scene as it was when this was made. Only the buffers that are read are drawn."""

    def __init__(
        self, mirror: Mirror, scene: Any, width: int, height: int, has_sky: bool = False
    ) -> None:
        flags = scene.flags.tolist()
        _check(scene, flags)
        self._mirror: Mirror | None = mirror
        self._view = mirror.read(scene, width, height)
        self._size = width, height
        self._eye = mujoco.mjv_averageCamera(*scene.camera)
        self._segmented = flags[_FLAG["mjRND_SEGMENT"]]
        self._id_colors = flags[_FLAG["mjRND_IDCOLOR"]]
        self._has_sky = has_sky and flags[_FLAG["mjRND_SKYBOX"]] and not self._segmented
        self._buffers: dict[str, NDArray[Any]] = {}

    @property
    def was_read(self) -> bool:
        return bool(self._buffers)

    def detach(self) -> None:
        """The mirror is moving on to another scene."""
        self._mirror = None

    def read(self, wanted: Collection[str]) -> dict[str, NDArray[Any]]:
        """`rgb`, and `depth` from 1 at the near plane to 0 at the far one. The top row is first."""
        if missing := [name for name in wanted if name not in self._buffers]:
            if self._mirror is None:
                raise InvalidArgumentError(
                    f"the {missing[0]} of a viewport must be read before the next mjr_render, "
                    "or else none of its pixels"
                )
            color = "instance" if self._segmented else "rgb"
            frame = self._mirror.draw(self._view, [color if n == "rgb" else n for n in missing])
            if "depth" in missing:
                self._buffers["depth"] = self._reversed_z(frame["depth"])
            if "rgb" in missing:
                image = frame[color]
                if self._segmented:
                    image = _segment_colors(self._mirror.segids(image), self._id_colors)
                self._buffers["rgb"] = image
        return self._buffers

    def _reversed_z(self, metres: NDArray[np.float32]) -> NDArray[np.float32]:
        eye = self._eye
        near, far = eye.frustum_near, eye.frustum_far
        if eye.orthographic:
            return np.where(metres > 0, (far - metres) / (far - near), np.float32(0))
        inverse = np.reciprocal(metres, out=np.zeros_like(metres), where=metres > 0)
        behind: Any = 1 / far
        if self._has_sky:
            sides = eye.frustum_center, eye.frustum_width, eye.frustum_bottom, eye.frustum_top
            behind = _sky(self._size, (*eye.forward, *eye.up), sides, near, far)
        np.maximum(inverse, behind, out=inverse)
        inverse -= 1 / far
        inverse *= near * far / (far - near)
        return inverse


def _check(scene: Any, flags: list[int]) -> None:
    if scene.stereo:
        raise InvalidArgumentError("Lenscast draws no stereo scene; render once for each eye")
    if "mjRND_DEPTH" in _FLAG and flags[_FLAG["mjRND_DEPTH"]]:
        raise InvalidArgumentError("Lenscast does not draw mjRND_DEPTH; read the depth instead")
    if scene.framewidth:
        warn("the frame around a scene is not drawn")


def _segment_colors(segids: NDArray[Any], id_colors: bool) -> NDArray[np.uint8]:
    numbers = np.arange(segids.max() + 2)
    if id_colors:
        table = numbers[:, None] >> (0, 8, 16) & 255
    else:
        halton = [[mujoco.mju_Halton(n + 9, base) for base in (2, 3, 5)] for n in numbers]
        table = np.rint(255 * (0.1 + 0.8 * np.array(halton))) * (numbers > 0)[:, None]
    colors: NDArray[np.uint8] = table.astype(np.uint8).take(segids + 1, axis=0)
    return colors


@lru_cache(maxsize=4)
def _sky(
    size: tuple[int, int],
    axes: tuple[float, ...],
    sides: tuple[float, ...],
    near: float,
    far: float,
) -> NDArray[np.float32]:
    """The inverse depth of the sky box, which is an upright cylinder about the eye."""
    (width, height), (center, half_width, bottom, top) = size, sides
    half_width = half_width or (top - bottom) / 2 * width / height
    forward, up = np.reshape(axes, (2, 3))
    across = center + half_width * ((2 * np.arange(width) + 1) / width - 1)
    upward = top - (top - bottom) * (np.arange(height) + 0.5) / height
    scale = 1 / (near * far * _SKY_RADIUS)
    columns = np.outer(scale * np.cross(forward, up), across).astype(np.float32)
    rows = (scale * (np.outer(up, upward) + near * forward[:, None])).astype(np.float32)
    x, y, z = columns[:, None, :] + rows[:, :, None]
    inverse: NDArray[np.float32] = np.sqrt(np.maximum(x * x + y * y, z * z))
    return inverse
