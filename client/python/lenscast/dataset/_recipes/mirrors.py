"""Where mirrors stand: behind the objects as the first camera sees them, and touching nothing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from ..._camera.poses import Vector, compose
from ..._json import Json
from .aim import dot
from .arrangement import Arrangement
from .draws import Draws, direction
from .views import Ball

FRAME = 0.04  # Its width and depth, over the glass's height.
_TRIES = 12


class Mirror(NamedTuple):
    centre: Vector
    axes: Sequence[Vector]  # Along its width, along its height, and out of its front.
    width: float
    height: float

    def pose(self, depth: float = 0) -> list[list[float]]:
        """Of the middle of the glass, or of a point this far behind it."""
        return [list(row) for row in compose(list(zip(*self.axes)), self._at(0, 0, -depth))]

    def corners(self) -> list[Vector]:
        """Of its frame."""
        rim = FRAME * self.height
        x, y = self.width / 2 + rim, self.height / 2 + rim
        return [self._at(*corner) for corner in product((-x, x), (-y, y), (-rim, 0))]

    def faces(self, point: Vector) -> bool:
        return dot(point, self.axes[2]) > dot(self.centre, self.axes[2])

    def _at(self, *along: float) -> Vector:
        return [at + dot(along, parts) for at, parts in zip(self.centre, zip(*self.axes))]


def stand_mirrors(
    arrangement: Arrangement,
    balls: Sequence[Ball],
    level: float,
    azimuth: float,
    keys: Json,
    draws: Draws,
) -> list[Mirror]:
    """As many as fit. Of the places tried, each takes the one that faces the most cameras."""
    eyes = [[row[3] for row in camera["pose"][:3]] for camera in arrangement.cameras]
    mirrors: list[Mirror] = []
    for _ in range(draws.whole(keys["count"])):
        tried = (_draw(arrangement, balls, level, azimuth, keys, draws) for _ in range(_TRIES))
        if free := [one for one in tried if all(_are_apart(one, other) for other in mirrors)]:
            mirrors.append(max(free, key=lambda one: sum(map(one.faces, eyes))))
    return mirrors


def _are_apart(a: Mirror, b: Mirror) -> bool:
    return all(map(a.faces, b.corners())) or all(map(b.faces, a.corners()))


def _draw(
    arrangement: Arrangement,
    balls: Sequence[Ball],
    level: float,
    azimuth: float,
    keys: Json,
    draws: Draws,
) -> Mirror:
    azimuth += draws.between(keys["azimuth_deg"])
    tilt = draws.between(keys["tilt_deg"])
    width, height = (2 * arrangement.radius * draws.between(keys[k]) for k in ("width", "height"))
    axes = [direction(azimuth - 90, 0), direction(azimuth, 90 + tilt), direction(azimuth, tilt, -1)]
    middle = [*arrangement.centre[:2], level + (0.5 + FRAME) * height * axes[1][2]]
    # It backs away along the ground until every ball is in front of it.
    nearest = min(dot(ball.centre, axes[2]) - ball.radius for ball in balls)
    away = direction(azimuth, 0, (dot(middle, axes[2]) - nearest) / math.cos(math.radians(tilt)))
    return Mirror([at + by for at, by in zip(middle, away)], axes, width, height)
