"""One camera of a file, as every reader gives it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._errors import InvalidArgumentError
from ..._json import Json
from ..poses import number, rigid_pose
from ..projection import Floats
from .source import Source
from .values import flat

WORLD = "the file's world"


class Mount(NamedTuple):
    frame: str  # Another camera's name, WORLD, or any other name that its cameras share.
    pose: Floats  # From the camera to that frame, in OpenCV's axes.
    unit: str | None  # None if the file does not say.


class Entry(NamedTuple):
    """Its parts are read on demand, so that one camera's fault does not spoil another."""

    name: str
    size: Callable[[], Json]  # Those of `width` and `height` that the file gives.
    optics: Callable[[], Json]  # `K`, and any `lens`, `distortion` and `distortion_model`.
    mount: Callable[[], Mount | None] = lambda: None
    aliases: tuple[str, ...] = ()


def rigid(key: str, rotation: Any, translation: Any) -> Floats:
    """The rotation is a matrix by rows, or a Rodrigues vector."""
    pose, turn = np.eye(4), np.array(flat(f"the rotation of {key}", rotation, 9, 3))
    pose[:3, :3] = turn.reshape(3, 3) if len(turn) == 9 else _from_rodrigues(key, turn)
    pose[:3, 3] = flat(f"the translation of {key}", translation, 3)
    try:
        rigid_pose(pose)
    except InvalidArgumentError as error:
        raise error.within(key) from None
    left, _, right = np.linalg.svd(pose[:3, :3])  # Rounded digits would add up along a chain.
    pose[:3, :3] = left @ right
    return pose


def transform(key: str, value: Any) -> Floats:
    """From a 4x4 or a 3x4 matrix."""
    rows = np.reshape(flat(key, value, 16, 12), (-1, 4))
    if len(rows) == 4 and not np.allclose(rows[3], (0, 0, 0, 1), atol=1e-3):
        raise InvalidArgumentError(f"the last row of {key} must be 0, 0, 0, 1")
    return rigid(key, rows[:3, :3].tolist(), rows[:3, 3].tolist())


def inverse(pose: Floats) -> Floats:
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = pose[:3, :3].T, -pose[:3, 3] @ pose[:3, :3]
    return result


def _from_rodrigues(key: str, vector: Floats) -> Floats:
    angle = math.hypot(*vector)
    if angle > math.tau:
        raise InvalidArgumentError(f"the rotation of {key} is {angle:g} radians, over a full turn")
    cross = np.cross(np.eye(3), vector / (angle or 1))
    rotation: Floats = np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
    return rotation


def check_size(source: Source, K: list[list[float]], size: Json) -> None:
    """Refuses a size whose sides are swapped, and warns of a lesser doubt that a crop explains."""
    sides = {**source.size, **size}
    if len(sides) < 2 or source.size == size:
        return
    width, height = (number(side, sides[side]) for side in ("width", "height"))
    cx, cy = K[0][2], K[1][2]
    off = math.hypot(cx - width / 2, cy - height / 2)
    said = f"the size {width:g}x{height:g} does not suit the principal point ({cx:g}, {cy:g})"
    if off > max(3 * math.hypot(cx - height / 2, cy - width / 2), 0.05 * max(width, height)):
        raise InvalidArgumentError(
            f"{said}, which is the middle of {height:g}x{width:g}. Swap the sides; or if they are "
            "right, have them in the file and give them as width and height too"
        )
    if not (-1 <= cx <= width and -1 <= cy <= height):
        source.warn(f"{said}, which is outside it, unless the picture is a crop")
