"""MuJoCo's textures, laid onto meshes and shapes as its renderer does."""

from __future__ import annotations

import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# For each face of an OpenGL cube map (+X, -X, +Y, -Y, +Z, -Z), where its u and its v point.
_CUBE_AXES = np.array(
    [
        [(0, 0, -1), (0, -1, 0)],
        [(0, 0, 1), (0, -1, 0)],
        [(1, 0, 0), (0, 0, 1)],
        [(1, 0, 0), (0, 0, -1)],
        [(1, 0, 0), (0, -1, 0)],
        [(-1, 0, 0), (0, -1, 0)],
    ]
)
# The same for a 2D texture on a box, whose opposite faces mirror each other.
_BOX_AXES = np.repeat(
    [[(0, 1, 0), (0, 0, -1)], [(1, 0, 0), (0, 0, -1)], [(1, 0, 0), (0, -1, 0)]], 2, axis=0
)
_MOST_ROWS = 256  # Of a cube map that is unrolled.


def texture_of(model: Any, material: int) -> int:
    """The id of a material's colour texture, or -1."""
    roles = mujoco.mjtTextureRole
    ids = model.mat_texid[material, [int(roles.mjTEXROLE_RGB), int(roles.mjTEXROLE_RGBA)]]
    return int(ids.max())


def pixels_of(model: Any, texture: int) -> Array:
    """(H, W, 3), without alpha: it would cut holes into the labels, which MuJoCo's lack."""
    shape = (model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture])
    start = model.tex_adr[texture]
    pixels: Array = model.tex_data[start : start + math.prod(map(int, shape))].reshape(shape)
    return pixels[..., :3] if shape[2] >= 3 else pixels[..., [0, 0, 0]]


def projected_uv(points: Array, repeat: Array) -> Array:
    """Along Z, with a whole texture from -1 to 1 for each repeat."""
    uv: Array = points[..., :2] * repeat * (0.5, -0.5) - 0.5
    return uv


def box_uv(triangles: Array) -> Array:
    return _face_uv(triangles, _BOX_AXES)[1]


def cube_uv(triangles: Array, cube: Array) -> Array:
    """For corners (..., N, 3). Each group of N stays on the face that its middle lies on."""
    face, uv = _face_uv(triangles, _CUBE_AXES)
    height, width = cube.shape[:2]
    uv = np.clip(uv, 0.5 / width, 1 - 0.5 / width)
    if height > width:  # The six faces are stacked; otherwise they are all alike.
        uv[..., 1] = (uv[..., 1] + face[..., None]) / 6
    return uv


def cube_on_round_shape(cube: Array, *, tube: bool) -> Array:
    """A cube map as the texture of a sphere or a tube, whose v is linear in height."""
    around, down = _grid(cube)
    z = 1 - 2 * down
    radius = 1 if tube else np.sqrt(1 - z * z)
    return _sample(cube, radius * np.cos(around), radius * np.sin(around), z)


def cube_as_panorama(cube: Array) -> Array:
    """A skybox, whose Y is the world's Z, as an environment's image."""
    around, down = _grid(cube)
    radius = np.sin(np.pi * down)
    return _sample(cube, -radius * np.cos(around), np.cos(np.pi * down), -radius * np.sin(around))


def rows_on_sphere(pixels: Array, repeat: float) -> Array:
    """MuJoCo spaces a sphere's rows by latitude, and Lenscast by height."""
    count = min(2 * len(pixels) * max(math.ceil(repeat), 1), 4096)
    latitude = np.arccos(1 - (2 * np.arange(count) + 1) / count) / np.pi
    rows: Array = pixels[(latitude * repeat * len(pixels)).astype(int) % len(pixels)]
    return rows


def _face_uv(corners: Array, axes: Array) -> tuple[Array, Array]:
    middle = corners.sum(axis=-2)
    face = np.stack([middle, -middle], axis=-1).reshape(*middle.shape[:-1], 6).argmax(axis=-1)
    on_cube = corners / np.maximum(np.abs(corners).max(axis=-1, keepdims=True), 1e-30)
    return face, np.einsum("...nk,...jk->...nj", on_cube, axes[face]) / 2 + 0.5


def _grid(cube: Array) -> tuple[Array, Array]:
    """The angle around, and the way down in 0..1, of each pixel of an unrolled cube map."""
    rows = int(np.clip(2 * cube.shape[1], 32, _MOST_ROWS))
    around, down = np.meshgrid(np.arange(2 * rows) + 0.5, np.arange(rows) + 0.5)
    return around * np.pi / rows, down / rows


def _sample(cube: Array, *direction: Array) -> Array:
    uv = cube_uv(np.dstack(direction)[..., None, :], cube)[..., 0, :]
    column, row = np.moveaxis(uv * cube.shape[1::-1], -1, 0).astype(int)
    pixels: Array = cube[row, column]
    return pixels
