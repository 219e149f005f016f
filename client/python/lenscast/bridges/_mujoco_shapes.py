"""A MuJoCo geom or site as an object's keys."""

from __future__ import annotations

from typing import Any, NamedTuple

import mujoco
import numpy as np

from .._json import Json
from . import _mujoco_textures as textures
from ._bridge import paint
from ._mujoco_textures import Array

_TYPES = {
    int(value): name.removeprefix("mjGEOM_").lower()
    for name, value in mujoco.mjtGeom.__members__.items()
}
_DEFAULT_RGBA = (0.5, 0.5, 0.5, 1)
_ENDLESS = 1000.0  # Metres from an infinite plane's origin to its edge, at least.
_SMOOTH_COSINE = 0.8  # MuJoCo shades a corner flat if its normal is further from the face's.
_QUAD = np.array([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)], float)


class Shape(NamedTuple):
    """The columns that geoms and sites have in common."""

    type: int
    dataid: int
    matid: int
    size: Array
    rgba: Array


def describe(model: Any, shape: Shape) -> Json:
    kind, material, size = _TYPES[shape.type], shape.matid, shape.size
    own_color = material < 0 or (shape.rgba != _DEFAULT_RGBA).any()
    keys = paint(shape.rgba if own_color else model.mat_rgba[material])
    # Like MuJoCo's, a camera inside a geom sees out of it.
    keys["double_sided"] = kind == "plane"
    if kind in ("mesh", "sdf"):
        keys["mesh"] = _mesh(model, shape.dataid)
    elif kind == "hfield":
        keys["mesh"] = _height_field(model, shape.dataid)
    elif kind == "plane":
        reach = max(_ENDLESS, 2 * model.vis.map.zfar * model.stat.extent)
        keys.update(shape="plane", size=2 * np.where(size[:2] > 0, size[:2], reach))
    else:
        size = _half_extents(kind, size)
        keys.update(shape="sphere" if kind == "ellipsoid" else kind, size=2 * size)
    if material >= 0:
        keys.update(_finish(model, material, keys["color"]))
        if (texture := textures.texture_of(model, material)) >= 0:
            _add_texture(keys, model, material, texture, size)
    return keys


def _half_extents(kind: str, size: Array) -> Array:
    radius, half_length = size[:2]
    round_ones = {"sphere": radius, "cylinder": half_length, "capsule": half_length + radius}
    return np.array([radius, radius, round_ones[kind]]) if kind in round_ones else size


def _finish(model: Any, material: int, color: list[float]) -> Json:
    keys: Json = {}
    if model.mat_emission[material] > 0:
        keys["emissive"] = (np.array(color) * min(model.mat_emission[material], 1)) ** 2.2
    for key, values in (("roughness", model.mat_roughness), ("metalness", model.mat_metallic)):
        if values[material] >= 0:
            keys[key] = min(float(values[material]), 1)
    return keys


def _add_texture(keys: Json, model: Any, material: int, texture: int, size: Array) -> None:
    pixels = keys["texture"] = textures.pixels_of(model, texture)
    shape = keys.get("shape")
    sides = np.where(size[:2] > 0, size[:2], 1)
    repeat = model.mat_texrepeat[material] * (sides if model.mat_texuniform[material] else 1)
    repeat = np.where(repeat > 0, repeat, 1)
    is_cube = model.tex_type[texture] != mujoco.mjtTexture.mjTEXTURE_2D
    if shape == "box":
        del keys["shape"]
        corners = _unit_box()
        uv = textures.cube_uv(corners, pixels) if is_cube else textures.box_uv(corners) * repeat
        keys.update(mesh=_loose(corners, uv), scale=keys.pop("size") / 2)
    elif shape == "plane" and (size[:2] <= 0).any():
        del keys["shape"]
        corners = np.column_stack([_QUAD * keys.pop("size") / 2, np.zeros(6)])
        keys["mesh"] = _loose(corners, textures.projected_uv(corners, repeat / sides))
    elif shape == "plane" or (shape in ("cylinder", "capsule") and not is_cube):
        keys["texture_repeat"] = repeat
    elif shape and is_cube:
        keys["texture"] = textures.cube_on_round_shape(pixels, tube=shape != "sphere")
    elif shape:
        keys["texture"] = textures.rows_on_sphere(pixels, repeat[1])
        keys["texture_repeat"] = (repeat[0], 1)
    elif "uv" in (mesh := keys["mesh"]) and not is_cube:
        keys["texture_repeat"] = repeat
    elif not is_cube:
        mesh["uv"] = textures.projected_uv(mesh["vertices"], repeat / sides)
    else:
        corners = mesh["vertices"][mesh["faces"]]
        keys["mesh"] = _loose(corners, textures.cube_uv(corners, pixels))
        if "normals" in mesh:
            keys["mesh"]["normals"] = mesh["normals"][mesh["faces"].ravel()]


def _loose(corners: Array, uv: Array) -> Json:
    """A mesh whose triangles share no vertices."""
    vertices = corners.reshape(-1, 3)
    faces = np.arange(len(vertices)).reshape(-1, 3)
    return {"vertices": vertices, "faces": faces, "uv": uv.reshape(-1, 2)}


def _unit_box() -> Array:
    """(12, 3, 3), from -1 to 1."""
    top = np.column_stack([_QUAD, np.ones(6)])
    sides = [np.roll(side, turn, axis=1) for side in (top, top * (1, -1, -1)) for turn in range(3)]
    return np.reshape(sides, (12, 3, 3))


def _mesh(model: Any, mesh: int) -> Json:
    """MuJoCo numbers positions, normals and texture coordinates apart, so they are joined here."""
    span = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    corners = model.mesh_vert[model.mesh_face[span] + model.mesh_vertadr[mesh]]
    normals = model.mesh_normal[model.mesh_facenormal[span] + model.mesh_normaladr[mesh]]
    if (start := model.mesh_texcoordadr[mesh]) >= 0:
        columns = [corners, normals, model.mesh_texcoord[model.mesh_facetexcoord[span] + start]]
    else:
        flat = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, None]
        flat /= np.maximum(np.linalg.norm(flat, axis=2, keepdims=True), 1e-30)
        creased = ((normals * flat).sum(axis=2) < _SMOOTH_COSINE) & flat.any(axis=2)
        columns = [corners, np.where(creased[..., None], flat, normals)]
    rows = np.dstack(columns).reshape(3 * len(corners), -1)
    whole_rows = rows.view(f"V{rows[0].nbytes}").ravel()  # These sort faster than `axis=0`.
    _, first, faces = np.unique(whole_rows, return_index=True, return_inverse=True)
    parts = zip(("vertices", "normals", "uv"), np.hsplit(rows[first], [3, 6][: len(columns) - 1]))
    return {**dict(parts), "faces": faces.reshape(-1, 3)}


def _height_field(model: Any, field: int) -> Json:
    """The surface, and the walls and floor of the box below it."""
    rows, columns = model.hfield_nrow[field], model.hfield_ncol[field]
    half_x, half_y, rise, base = model.hfield_size[field]
    heights = model.hfield_data[model.hfield_adr[field] :][: rows * columns] * rise
    x, y = np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows))
    top = np.column_stack([x.ravel(), y.ravel(), heights])
    at = np.arange(len(top)).reshape(rows, columns)
    rim = np.concatenate([at[0, :-1], at[:-1, -1], at[-1, :0:-1], at[:0:-1, 0]])  # Anticlockwise.
    below = len(top) + np.arange(len(rim))
    floor = below[np.cumsum([0, columns - 1, rows - 1, columns - 1])]
    quads = np.concatenate(
        [
            np.dstack([at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]]).reshape(-1, 4),
            np.column_stack([below, np.roll(below, -1), np.roll(rim, -1), rim]),
            [floor[::-1]],
        ]
    )
    return {
        "vertices": np.concatenate([top, top[rim] * (1, 1, 0) - (0, 0, base)]),
        "faces": quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3),
    }
