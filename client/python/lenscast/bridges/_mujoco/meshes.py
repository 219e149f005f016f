"""A model's meshes and height fields as MuJoCo draws them, and the arrays that each is made of."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._json import Json
from .scene import Array
from .shapes import Patch, grid, joined, projected_uv, vertices_of

_SMOOTH_COSINE = 0.8  # MuJoCo shades a corner flat if its normal is further from the face's.


def _span(model: Any, array: str, index: int, counted: str = "") -> Array:
    """An asset's rows of an array, by the `adr` and `num` of `counted` or else the array's own."""
    start, count = (getattr(model, (counted or array) + end)[index] for end in ("adr", "num"))
    rows: Array = getattr(model, array)[max(start, 0) :][: count if start >= 0 else 0]
    return rows


def mesh_arrays(model: Any, mesh: int) -> list[Array]:
    points = [_span(model, f"mesh_{name}", mesh) for name in ("vert", "normal", "texcoord")]
    names = ("face", "facenormal", "facetexcoord")
    return points + [_span(model, f"mesh_{name}", mesh, "mesh_face") for name in names]


def hull_arrays(model: Any, mesh: int) -> list[Array]:
    graph = model.mesh_graph[model.mesh_graphadr[mesh] :]
    vertices, faces = map(int, graph[:2])
    corners = graph[2 + 3 * (vertices + faces) :][: 3 * faces].reshape(-1, 3)
    return [_span(model, "mesh_vert", mesh), _span(model, "mesh_texcoord", mesh), corners]


def field_arrays(model: Any, field: int) -> list[Array]:
    rows, columns = int(model.hfield_nrow[field]), int(model.hfield_ncol[field])
    heights = model.hfield_data[model.hfield_adr[field] :][: rows * columns]
    return [heights.reshape(rows, columns), model.hfield_size[field]]


def skin_arrays(model: Any, skin: int) -> list[Array]:
    start, count = model.skin_texcoordadr[skin], model.skin_vertnum[skin]
    uv = model.skin_texcoord[max(start, 0) :][: count if start >= 0 else 0]
    return [_span(model, "skin_face", skin), uv]


def _face_normals(corners: Array) -> Array:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None]
    unit: Array = np.where(
        lengths > 0, normals / np.maximum(lengths, 1e-30), np.array([0, 0, 1], "f4")
    )
    return unit


def _welded(members: dict[str, tuple[Array, Array]]) -> Json:
    """MuJoCo numbers positions, normals and texture coordinates apart, so they are joined here."""
    numbers: Array = np.zeros(1, np.int64)
    for values, corners in members.values():
        pairs = numbers * len(values) + corners.ravel()
        _, first, numbers = np.unique(pairs, return_index=True, return_inverse=True)
    mesh = {key: values[corners.ravel()[first]] for key, (values, corners) in members.items()}
    mesh.setdefault("uv", projected_uv(mesh["vertices"]))
    mesh = {key: np.nan_to_num(values, posinf=0, neginf=0) for key, values in mesh.items()}
    return {**mesh, "faces": numbers.reshape(-1, 3).astype("u4")}


def _own_faces(faces: Array) -> Array:
    return np.repeat(np.arange(len(faces)), 3).reshape(-1, 3)


def mesh(points: Array, normals: Array, uv: Array, *numbers: Array) -> Json:
    faces, normal_faces, uv_faces = numbers
    members = {"vertices": (points, faces), "normals": (normals, normal_faces)}
    if len(uv):
        return _welded({**members, "uv": (uv, uv_faces)})
    flat = _face_normals(points[faces])
    creased = np.einsum("ijk,ik->ij", normals[normal_faces], flat) < _SMOOTH_COSINE
    chosen = np.where(creased, len(normals) + _own_faces(faces), normal_faces)
    return _welded({**members, "normals": (np.concatenate([normals, flat]), chosen)})


def hull(points: Array, uv: Array, faces: Array) -> Json:
    normals = (_face_normals(points[faces]), _own_faces(faces))
    mapped = {"uv": (uv, np.minimum(faces, len(uv) - 1))} if len(uv) else {}
    return _welded({"vertices": (points, faces), "normals": normals, **mapped})


def field(heights: Array, size: Array, quads: int) -> Json:
    """The surface, shaded flat, and the walls and floor of the box below it."""
    half_x, half_y, rise, base = size
    rows, columns = heights.shape
    x, y = np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows))
    top = vertices_of(x, y, np.nan_to_num(heights) * rise, 0, 0, 0, 0, 0).astype(np.float32)
    cells = [top[1:, :-1], top[:-1, :-1], top[1:, 1:], top[:-1, :-1], top[:-1, 1:], top[1:, 1:]]
    corners = np.stack(cells, axis=2).reshape(-1, 3, 8)
    corners[..., 3:6] = _face_normals(corners[..., :3])[:, None]
    patches = [Patch(corners.reshape(-1, 8), np.arange(3 * len(corners)).reshape(-1, 3))]
    rims = top[0], top[:, -1], top[-1, ::-1], top[::-1, 0]  # Anticlockwise.
    for rim, outward in zip(rims, ((0, -1), (1, 0), (0, 1), (-1, 0))):
        wall = np.stack([rim, rim])
        wall[0, :, 2], wall[..., 3:5] = -base, outward
        patches.append(grid(wall))
    steps = np.linspace(-1, 1, quads + 1)
    floor = vertices_of(half_x * steps[:, None], half_y * steps, -base, 0, 0, -1, 0, 0)
    return joined(*patches, grid(floor), own_uv=False)
