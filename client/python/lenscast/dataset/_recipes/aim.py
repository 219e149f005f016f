"""Where a camera's picture lies about its axis, which a cropped one may not even show."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._camera.camera import Camera
from ..._camera.poses import Vector, compose
from ..._errors import InvalidArgumentError
from ..._json import Json

_WIDEST = math.radians(60)  # On wider lenses the objects keep to the middle.
_GRID = 41
_DIGITS = 9  # Beyond these, NumPy's results depend on the processor.


class Aim(NamedTuple):
    """The line of sight through the middle of what a camera sees, in the camera's axes."""

    across: float  # Tangents of half the picture's width and height about that line.
    upward: float
    axes: Sequence[Vector] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))  # Right, down, and along it.
    origin: Vector = (0, 0, 0)

    @staticmethod
    def along_axis(lens: Json) -> Aim:
        (fx, _, _), (_, fy, _), _ = lens["K"]
        widest = math.tan(_WIDEST)
        return Aim(min(lens["width"] / 2 / fx, widest), min(lens["height"] / 2 / fy, widest))

    @staticmethod
    def at_middle(lens: Json) -> Aim:
        steps = [lens[side] / (_GRID - 1) for side in ("width", "height")]
        rays = _probe(lens, _GRID, (-0.5, -0.5), steps).rays("camera")[1]
        seeing = np.argwhere(np.isfinite(rays[..., 2]))
        if not len(seeing):
            raise InvalidArgumentError("the camera's picture lies wholly beyond its max_angle_deg")
        row, column = seeing.mean(axis=0)
        middle = (column * steps[0] - 0.5, row * steps[1] - 0.5)
        origin, (x, y, z) = (
            part[0, 0].round(_DIGITS).tolist() for part in _probe(lens, 1, middle).rays("camera")
        )
        yaw, pitch = math.atan2(x, z), math.atan2(y, math.hypot(x, z))
        axes = (
            (math.cos(yaw), 0, -math.sin(yaw)),
            (-math.sin(pitch) * math.sin(yaw), math.cos(pitch), -math.sin(pitch) * math.cos(yaw)),
            (math.cos(pitch) * math.sin(yaw), math.sin(pitch), math.cos(pitch) * math.cos(yaw)),
        )
        if lens.get("lens") == "orthographic":
            return Aim.along_axis(lens)._replace(origin=origin)
        halves = []
        for line, axis in ((rays[round(row)], axes[0]), (rays[:, round(column)], axes[1])):
            slopes = np.tan(np.arctan2(line @ axis, line @ axes[2]).clip(-_WIDEST, _WIDEST))
            half = round(float(np.nanmax(slopes) - np.nanmin(slopes)) / 2, _DIGITS)
            halves.append(half or math.tan(math.radians(lens["max_angle_deg"])))
        return Aim(halves[0], halves[1], axes)

    def pose(self, sight: Sequence[Vector], eye: Vector) -> list[list[float]]:
        """Of the camera whose line of sight starts at `eye` and has the axes `sight`."""
        rotation = [[dot(world, own) for own in zip(*self.axes)] for world in zip(*sight)]
        position = [at - dot(row, self.origin) for at, row in zip(eye, rotation)]
        return [list(row) for row in compose(rotation, position)]


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _probe(lens: Json, side: int, first: Vector, steps: Vector = (1, 1)) -> Camera:
    """A square camera whose pixels are the lens's from `first` on, `steps` apart."""
    (fx, skew, cx), (_, fy, cy), last = lens["K"]
    across = [part / steps[0] for part in (fx, skew, cx - first[0])]
    down = [part / steps[1] for part in (0, fy, cy - first[1])]
    return Camera(**{**lens, "width": side, "height": side, "K": [across, down, last]})
