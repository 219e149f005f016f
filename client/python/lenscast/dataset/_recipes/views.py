"""Cameras that frame an arrangement."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..._camera.poses import Vector
from ..._json import Json
from .aim import Aim, dot
from .arrangement import Arrangement
from .draws import Draws, direction

_SLIGHT_SHIFT = 0.1  # Up to this, `centre_shift` only varies where the objects are in the picture.
_FRAMED_SHARE = 0.7  # Objects seldom fill their balls.
_AIM_SHIFT = 0.15  # Of the arrangement's radius.
_CLEARANCE = 1.3  # Radii from the camera to any ball's centre, along the line of sight.


class Ball(NamedTuple):
    centre: Vector
    radius: float
    framed: bool  # Otherwise the camera only keeps out of it.


class Lenses:
    """The lenses that a recipe's `camera` allows."""

    def __init__(self, keys: Json) -> None:
        self.keys = keys
        self._fixed_aim = keys["calibration"] and Aim.at_middle(keys["calibration"])

    def draw(self, draws: Draws) -> tuple[Json, Aim]:
        keys = self.keys
        if self._fixed_aim:
            return dict(keys["calibration"]), self._fixed_aim
        width, height, shift = keys["width"], keys["height"], keys["centre_shift"]
        focal = width / 2 / math.tan(math.radians(draws.between(keys["fov_x_deg"])) / 2)
        x, y = ((side - 1) / 2 + side * draws.between((-shift, shift)) for side in (width, height))
        lens = {"width": width, "height": height, "K": [[focal, 0, x], [0, focal, y], [0, 0, 1]]}
        return lens, (Aim.along_axis if shift <= _SLIGHT_SHIFT else Aim.at_middle)(lens)


def camera_axes(azimuth: float, elevation: float, roll: float) -> list[Vector]:
    """Right, down and forward, for a camera that looks back along this direction."""
    right, down = direction(azimuth + 90, 0), direction(azimuth, elevation - 90)
    cosine, sine = math.cos(math.radians(roll)), math.sin(math.radians(roll))
    return [
        [cosine * r + sine * d for r, d in zip(right, down)],
        [cosine * d - sine * r for r, d in zip(right, down)],
        direction(azimuth, elevation, -1),
    ]


def _seen_from(axes: Sequence[Vector], target: Vector, ball: Ball) -> list[float]:
    offset = [at - origin for at, origin in zip(ball.centre, target)]
    return [dot(axis, offset) for axis in axes]


def _fitting_distance(
    aim: Aim, axes: Sequence[Vector], target: Vector, balls: Sequence[Ball]
) -> float:
    distance, across, upward = 0.0, aim.across, aim.upward
    for ball in (ball for ball in balls if ball.framed):
        (x, y, z), margin = _seen_from(axes, target, ball), _FRAMED_SHARE * ball.radius
        distance = max(distance, (abs(x) + margin) / across - z, (abs(y) + margin) / upward - z)
    return distance


def _clear_distance(axes: Sequence[Vector], target: Vector, balls: Sequence[Ball]) -> float:
    """From here on the camera is outside every ball."""
    distance = 0.0
    for ball in balls:
        (x, y, z), room = _seen_from(axes, target, ball), _CLEARANCE * ball.radius
        if (left := room * room - x * x - y * y) > 0:
            distance = max(distance, math.sqrt(left) - z)
    return distance


def add_cameras(
    arrangement: Arrangement,
    balls: Sequence[Ball],
    lenses: Lenses,
    orbit: Sequence[float],
    draws: Draws,
) -> float:
    """Adds one random camera, at each of these further azimuths. Returns the way that it faces."""
    keys, (lens, aim) = lenses.keys, lenses.draw(draws)
    azimuth, elevation, roll = (
        draws.between(keys[f"{k}_deg"]) for k in ("azimuth", "elevation", "roll")
    )
    shift = direction(draws.between((0, 360)), 0, _AIM_SHIFT * arrangement.radius * draws.random())
    target = [at + by for at, by in zip(arrangement.centre, shift)]
    turns = [camera_axes(azimuth + further, elevation, roll) for further in orbit]
    if keys["distance"]:
        distance = draws.between(keys["distance"])
    else:
        fitting = _fitting_distance(aim, turns[len(turns) // 2], target, balls)
        distance = fitting * draws.between(keys["framing"])
    distance = max(distance, *(_clear_distance(axes, target, balls) for axes in turns))
    for axes in turns:
        eye = [at - distance * part for at, part in zip(target, axes[2])]
        clipping = {"near": distance / 1000, "far": distance * 1000}
        arrangement.cameras.append({**clipping, **lens, "pose": aim.pose(axes, eye)})
    return math.degrees(math.atan2(turns[0][2][1], turns[0][2][0]))


def depth_margin(cameras: Sequence[Json], balls: Sequence[Ball]) -> float:
    """How far apart two surfaces among the balls must be for rounding never to swap them.

    Drivers move vertices by up to 1/512 pixel each way.
    """
    margin = 0.0
    for camera in cameras:
        eye, K = [row[3] for row in camera["pose"][:3]], camera["K"]
        distance = max(math.dist(eye, ball.centre) + ball.radius for ball in balls)
        pixel = (1 if camera.get("lens") == "orthographic" else distance) / min(K[0][0], K[1][1])
        margin = max(margin, min(pixel / 64, 1e-4 * distance), 1e-6 * distance)
    return margin
