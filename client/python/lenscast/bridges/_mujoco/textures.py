"""Which texture MuJoCo's renderer lays on each geom, and how."""

from __future__ import annotations

from typing import Any, NamedTuple

import mujoco
import numpy as np

from ..._json import Json
from .scene import GEOM, Array
from .shapes import OWN_UV, has_uv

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
_MOST_ROWS = 256  # Of a cube map that is unrolled.
_FLAT = int(mujoco.mjtTexture.mjTEXTURE_2D)
_MOST_SCALE = 1e6


class Mapping(NamedTuple):
    """Each has a row for each geom. Coordinates are `uv`, or for a cube map the mesh's own."""

    texture: Array  # Or -1.
    cube: Array
    decoded: Array  # From sRGB, and never encoded again.
    scale: Array
    offset: Array

    def rows(self, rows: Array) -> Mapping:
        return Mapping._make(each[rows] for each in self)


def mapping_of(geoms: Array, model: Any) -> Mapping:
    """The geoms are as `describe` gives them."""
    texture = _bound_textures(geoms, model)
    textured = texture >= 0
    cube = textured & (np.append(model.tex_type, _FLAT)[texture] != _FLAT)
    decoded = np.zeros(len(geoms), bool)
    if hasattr(model, "tex_colorspace"):
        spaces = np.append(model.tex_colorspace, -1)[texture]
        decoded = (spaces == int(mujoco.mjtColorSpace.mjCOLORSPACE_SRGB)) & ~cube

    size, repeat, own_uv = geoms["size"], geoms["texrepeat"], has_uv(geoms)[:, None]
    sides = np.where(size[:, :2] > 0, size[:, :2], 1)
    uniform = geoms["texuniform"][:, None] != 0
    projected = np.where(geoms["dataid"][:, None] >= 0, repeat / sides, repeat)
    flat = np.where(own_uv, np.where(repeat > 0, repeat, 1), projected) * np.where(
        uniform, sides, 1
    )
    scale = np.ones((len(geoms), 3), np.float32)
    scale[:, :2] = np.where(textured[:, None] & (OWN_UV | ~own_uv), flat, 1)
    scale[cube] = np.where(uniform, size, 1)[cube]
    scale = np.clip(np.nan_to_num(scale), -_MOST_SCALE, _MOST_SCALE)
    endless = (geoms["type"] == GEOM["plane"]) & (size[:, :2] <= 0).any(axis=1)
    shifted = textured & ~cube & (endless | ~own_uv[:, 0])
    return Mapping(texture, cube, decoded, scale, np.outer(shifted, (-0.5, -0.5)))


def _bound_textures(geoms: Array, model: Any) -> Array:
    channels = getattr(model, "tex_nchannel", np.full(model.ntex, 3))
    usable = np.append(np.isin(channels, (3, 4)), False)
    texture: Array = np.clip(geoms["texid"], -1, model.ntex)
    texture[~usable[texture]] = -1
    is_flat = np.append(model.tex_type == _FLAT, False)
    # OpenGL refuses a cube map for a mesh with texture coordinates, and keeps the texture of the
    # geom before, or at first the last that was uploaded.
    refused = (texture >= 0) & ~is_flat[texture] & (geoms["texcoord"] != 0)
    if refused.any():
        rows = np.flatnonzero(is_flat[texture])
        earlier = texture[rows] if len(rows) else np.append(-1, np.flatnonzero(is_flat))
        texture[refused] = earlier[np.searchsorted(rows, np.flatnonzero(refused)) - 1]
    return texture


def shifted(mesh: Json, shift: tuple[float, ...]) -> Json:
    return {**mesh, "uv": mesh["uv"] + np.array(shift, np.float32)}


def cube_mapped(mesh: Json, scale: tuple[float, ...], shape: tuple[int, ...]) -> Json:
    """The mesh, with `uv` in a cube map of that shape. Each triangle keeps to one of its faces."""
    faces = mesh["faces"]
    uv = _cube_uv(mesh["vertices"][faces] * scale, shape).reshape(-1, 2).astype(np.float32)
    corners = {key: mesh[key][faces.ravel()] for key in ("vertices", "normals")}
    return {**corners, "uv": uv, "faces": np.arange(faces.size, dtype="u4").reshape(-1, 3)}


def cube_as_panorama(cube: Array) -> Array:
    """A sky box, whose Y is the world's Z, as an environment's image."""
    rows = int(np.clip(2 * cube.shape[1], 32, _MOST_ROWS))
    around, down = np.meshgrid(*((np.arange(n) + 0.5) * np.pi / rows for n in (2 * rows, rows)))
    radius = np.sin(down)
    directions = np.dstack([-radius * np.cos(around), np.cos(down), -radius * np.sin(around)])
    uv = _cube_uv(directions[..., None, :], cube.shape[:2])[..., 0, :]
    column, row = np.moveaxis(uv * cube.shape[1::-1], -1, 0).astype(int)
    pixels: Array = cube[row, column, :3]
    return pixels


def _cube_uv(corners: Array, shape: tuple[int, ...]) -> Array:
    """For corners (..., N, 3). Each group of N stays on the face that its middle lies on."""
    middle = corners.sum(axis=-2)
    face = np.stack([middle, -middle], axis=-1).reshape(*middle.shape[:-1], 6).argmax(axis=-1)
    on_cube = corners / np.maximum(np.abs(corners).max(axis=-1, keepdims=True), 1e-30)
    uv: Array = np.einsum("...nk,...jk->...nj", on_cube, _CUBE_AXES[face]) / 2 + 0.5
    height, width = shape
    uv = np.clip(uv, 0.5 / width, 1 - 0.5 / width)
    if height > width:  # The six faces are stacked; otherwise they are all alike.
        uv[..., 1] = (uv[..., 1] + face[..., None]) / 6
    return uv
