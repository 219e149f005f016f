"""The triangles, normals and texture coordinates of MuJoCo's built-in shapes.

MuJoCo lights vertices and not pixels, so flat faces are divided just as it divides them. Until
`joined`, a vertex is a row of position, normal and texture coordinates.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from ..._json import Json
from .scene import GEOM, Array

OWN_UV = mujoco.mj_version() >= 3_012_000  # Before that, 2D textures were projected along Z.
_MAPPED = "plane sphere ellipsoid box cylinder capsule arrow arrow1 arrow2 triangle"
_PLANE_CELLS = 200  # Along an infinite side.
_ENDLESS = 1000.0  # Metres.
_DISC_SLICES = 64


class Patch(NamedTuple):
    vertices: Array
    faces: Array


class Detail(NamedTuple):
    """The members of a model's `vis.quality`."""

    slices: int
    stacks: int
    quads: int


def has_uv(geoms: Array) -> Array:
    """Whose `uv` is MuJoCo's own. That of the others is (x / 2, -y / 2) of the mesh."""
    kinds = [GEOM[name] for name in _MAPPED.split() if OWN_UV]
    mapped: Array = (geoms["texcoord"] != 0) | np.isin(geoms["type"], kinds)
    return mapped


def projected_uv(positions: Array) -> Array:
    return positions[:, :2] * np.array([0.5, -0.5], np.float32)


def joined(*patches: Patch, own_uv: bool = OWN_UV) -> Json:
    """A mesh's arrays."""
    starts = np.cumsum([0, *(len(patch.vertices) for patch in patches)])
    faces = np.concatenate([patch.faces + start for patch, start in zip(patches, starts)])
    rows = np.concatenate([patch.vertices for patch in patches]).astype(np.float32)
    uv = rows[:, 6:] if own_uv else projected_uv(rows)
    return {"vertices": rows[:, :3], "normals": rows[:, 3:6], "uv": uv, "faces": faces.astype("u4")}


def vertices_of(*members: ArrayLike) -> Array:
    return np.stack(np.broadcast_arrays(*members), axis=-1).astype(float)


def _quads(rows: int, columns: int) -> Array:
    """(rows - 1, columns - 1, 2, 3). The diagonals are those of Mesa's quads."""
    at = np.arange(rows * columns).reshape(rows, columns)
    corners = np.dstack([at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]])
    return corners[..., [[0, 1, 3], [1, 2, 3]]]


def grid(vertices: Array) -> Patch:
    """Seen from its front, columns go right and rows go up."""
    return Patch(vertices.reshape(-1, 8), _quads(*vertices.shape[:2]).reshape(-1, 3))


def _lathe(
    slices: int, radius: Array, z: ArrayLike, normal: tuple[ArrayLike, ArrayLike], v: Array | None
) -> Patch:
    """A profile, from below to above, turned about Z. Without `v` it is mapped as a disc."""
    turn = np.tile(np.arange(slices + 1.0), (len(radius), 1))
    faces = _quads(*turn.shape)
    kept = np.ones(faces.shape[:3], bool)
    for end, shift, collapsed in ((0, -0.5, 0), (-1, 0.5, 1)):
        if radius[end] == 0:  # A pole has a vertex in the middle of each slice.
            turn[end] += shift
            kept[end, :, collapsed] = False
    angle = 2 * np.pi * (turn % slices) / slices
    cos, sin = np.cos(angle), np.sin(angle)
    r, height, outward, upward = (np.reshape(each, (-1, 1)) for each in (radius, z, *normal))
    x, y = r * cos, r * sin
    uv = (0.5 + x / 2, 0.5 + y / 2) if v is None else (turn / slices, v[:, None])
    vertices = vertices_of(x, y, height, outward * cos, outward * sin, upward, *uv)
    return Patch(vertices.reshape(-1, 8), faces[kept])


def _band(detail: Detail, low: int, high: int, centre: float) -> Patch:
    """The unit sphere from latitude `low` to `high`, in quarter turns."""
    way = np.linspace(0, 1, (high - low) * max(detail.stacks // 2, 1) + 1)
    latitude = low + (high - low) * way
    radius = np.where(np.abs(latitude) == 1, 0, np.cos(latitude * np.pi / 2))
    z = np.sin(latitude * np.pi / 2)
    return _lathe(detail.slices, radius, centre + z, (radius, z), 1 - way)


def _tube(detail: Detail, middle: float = 0, half: float = 1) -> Patch:
    z = np.linspace(-1, 1, detail.stacks + 1)
    return _lathe(detail.slices, np.ones_like(z), middle + half * z, (1, 0), (1 - z) / 2)


def _lid(detail: Detail, rings: int, z: float, facing: int) -> Patch:
    radius = np.linspace(0, 1, max(rings, 1) + 1)[::-facing]
    return _lathe(detail.slices, radius, z, (0, facing), None)


def _cylinder(detail: Detail) -> list[Patch]:
    rings = detail.stacks // 2
    return [_lid(detail, rings, -1, -1), _tube(detail), _lid(detail, rings, 1, 1)]


def _cone(detail: Detail) -> list[Patch]:
    radius = np.linspace(1, 0, detail.stacks + 1)
    side = _lathe(detail.slices, radius, 1 - radius, (1, 1), radius)
    return [side, _lid(detail, detail.stacks, 0, -1)]


def _moved(patches: list[Patch], scale: tuple[float, float, float], z: float) -> list[Patch]:
    factors = np.array([*scale, *(1 / np.array(scale)), 1, 1])
    return [Patch(each * factors + (0, 0, z, 0, 0, 0, 0, 0), faces) for each, faces in patches]


def _arrow(detail: Detail, head: float) -> list[Patch]:
    shaft = _moved(_cylinder(detail), (1, 1, 1 / 6), 1 / 6)
    return shaft + _moved(_cone(detail), (head, head, 1 / 6), 1 / 3)


def _two_way_arrow(detail: Detail) -> list[Patch]:
    heads = (_moved(_cone(detail), (1.75, 1.75 * way, way / 6), way / 3) for way in (-1, 1))
    return [_tube(detail, half=1 / 3), *(patch for head in heads for patch in head)]


def _side(quads: int, axis: int, facing: int, offset: float) -> Patch:
    a, b = np.meshgrid(*[np.linspace(-1, 1, quads + 1)] * 2)
    position: list[ArrayLike] = [a, b]
    position.insert(axis, facing * offset)
    vertices = vertices_of(*position, *(facing * np.eye(3)[axis]), (1 + a) / 2, (1 - b) / 2)
    return grid(vertices[:: -facing if axis == 1 else facing])


def _triangle() -> Patch:
    x, y = np.array([(0, 1, 0), (0, 0, 1)])
    return Patch(vertices_of(x, y, 0, 0, 0, 1, x, 1 - y), np.array([[0, 1, 2]]))


def unit(kind: str, detail: Detail) -> Json:
    """A shape that a geom's `size` scales. `tube`, `top` and `bottom` are a capsule's pieces."""
    makers: dict[str, Callable[[], list[Patch]]] = {
        "sphere": lambda: [_band(detail, -1, 1, 0)],
        "cylinder": lambda: _cylinder(detail),
        "box": lambda: [_side(detail.quads, axis, way, 1) for axis in range(3) for way in (1, -1)],
        "plane": lambda: [_side(detail.quads, 2, 1, 0)],
        "tube": lambda: [_tube(detail)],
        "top": lambda: [_band(detail, 0, 1, 1)],
        "bottom": lambda: [_band(detail, -1, 0, -1)],
        "arrow": lambda: _arrow(detail, 1.75),
        "arrow1": lambda: _arrow(detail, 1),
        "arrow2": lambda: _two_way_arrow(detail),
        "triangle": lambda: [_triangle()],
        "line": lambda: [_tube(Detail(8, 1, 1))],
    }
    return joined(*makers[kind]())


def capsule(detail: Detail, half_length: float) -> Json:
    """Of radius 1."""
    ends = _band(detail, 0, 1, half_length), _band(detail, -1, 0, -half_length)
    return joined(_tube(detail, half=half_length), *ends)


def disc(inner: float) -> Json:
    """Of radius 1, with a hole."""
    return joined(_lathe(_DISC_SLICES, np.array([1, inner]), 0, (0, 1), None))


def plane(size: tuple[float, ...], reach: tuple[float, ...], endless: bool) -> Json:
    """One of a model's planes, whose third size is the half spacing of its grid.

    Args:
        reach: How far its sides go where they are infinite.
        endless: Those sides then go on, in ever larger cells.
    """
    lines, along = [], []
    for half, far in zip(size[:2], reach):
        if half > 0:
            step = max(size[2], half / (_PLANE_CELLS - 2))
            cells = int(half / step) // 2 * 2
            inner = np.clip(step * np.arange(-cells, cells + 1, 2), -half, half)
            lines.append(np.unique(np.array([-half, *inner, half], np.float32)))
            along.append(lines[-1] / (2 * half) + 0.5)
        else:
            rings = int(np.ceil(np.log2(max(_ENDLESS / far, 2)))) * endless
            beyond = 2.0 ** np.arange(1, rings + 1)
            lines.append(far * np.r_[-beyond[::-1], np.linspace(-1, 1, _PLANE_CELLS + 1), beyond])
            along.append(lines[-1] / 2)
    v = (size[1] > 0) - along[1]
    return joined(grid(vertices_of(lines[0], lines[1][:, None], 0, 0, 0, 1, along[0], v[:, None])))


def plane_reach(far: float, repeat: float) -> float:
    """Beyond the far plane, by as much as MuJoCo may leave a plane off the camera's centre."""
    slack = 2 / repeat if repeat > 0 else 2.1 * far / (_PLANE_CELLS - 2)
    return 1.05 * far + slack
