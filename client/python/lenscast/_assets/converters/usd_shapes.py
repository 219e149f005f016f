"""The polygons of USD's meshes and of its plain shapes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_SEGMENTS = 64
_CUBE = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
_CUBE_FACES = [0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3]


class Polygons(NamedTuple):
    points: NDArray[Any]
    counts: NDArray[Any]  # Of each face's corners.
    corners: NDArray[Any]


def polygons_of(prim: Any, time: float) -> Polygons | None:
    """None for curves, points and volumes."""

    def get(*names: str) -> Any:
        return next(filter(None, map(prim.GetAttribute, names))).Get(time)

    def array(name: str, dtype: type) -> NDArray[Any]:
        return np.array([] if (value := get(name)) is None else value, dtype)

    kind = prim.GetTypeName().removesuffix("_1")
    if kind == "Mesh":
        points = array("points", np.float32).reshape(-1, 3)
        return Polygons(points, array("faceVertexCounts", int), array("faceVertexIndices", int))
    if kind == "Cube":
        return _quads(np.multiply(_CUBE, get("size") / 2), _CUBE_FACES)
    if kind == "Sphere":
        return _lathe(_arc(-90, 90) * get("radius"), "Z")
    if kind == "Plane":
        square = np.multiply([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], 0.5)
        x, y = (get("length"), get("width"))[:: -1 if get("axis") == "Z" else 1]
        return _quads(_along(square * (x, y, 1), get("axis")), range(4))
    if kind not in ("Capsule", "Cone", "Cylinder"):
        return None
    low, high, half = get("radiusBottom", "radius"), get("radiusTop", "radius"), get("height") / 2
    if kind == "Capsule":
        profile = np.vstack([_arc(-90, 0) * low - (0, half), _arc(0, 90) * high + (0, half)])
    else:
        profile = np.array(
            [(0, -half), (low, -half), *[(high, half)] * (kind != "Cone"), (0, half)]
        )
    return _lathe(profile, get("axis"))


def _quads(points: NDArray[Any], corners: Any) -> Polygons:
    return Polygons(points.astype(np.float32), np.full(len(corners) // 4, 4), np.array(corners))


def _arc(first_deg: int, last_deg: int) -> NDArray[Any]:
    angles = np.radians(
        np.linspace(first_deg, last_deg, (last_deg - first_deg) * _SEGMENTS // 360 + 1)
    )
    return np.column_stack([np.cos(angles), np.sin(angles)]).round(12)


def _along(points: NDArray[Any], axis: str) -> NDArray[Any]:
    return np.roll(points, "ZXY".index(axis), axis=-1)


def _lathe(profile: NDArray[Any], axis: str) -> Polygons:
    """Turns rows of radius and height, whose first and last are on the axis, about it."""
    ring = np.column_stack([_arc(0, 360)[:-1], np.ones(_SEGMENTS)])
    points = _along(profile[:, None, [0, 0, 1]] * ring, axis).reshape(-1, 3)
    here = np.arange(len(points)).reshape(-1, _SEGMENTS)
    beside = np.roll(here, -1, axis=1)
    lower = np.stack([here[1:-1], beside[1:-1], beside[2:]], axis=-1)
    upper = np.stack([here[:-2], beside[1:-1], here[1:-1]], axis=-1)
    corners = np.concatenate([lower, upper], axis=None)
    return Polygons(points.astype(np.float32), np.full(len(corners) // 3, 3), corners)
