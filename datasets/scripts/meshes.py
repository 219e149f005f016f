"""Procedural meshes, Z up and in metres, and a writer for them."""

from __future__ import annotations

import io
import json
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Array = NDArray[Any]


class Mesh(NamedTuple):
    vertices: Array
    uv: Array
    faces: Array
    normals: Array

    def moved(self, offset: ArrayLike) -> Mesh:
        return self._replace(vertices=self.vertices + np.asarray(offset))


class Part(NamedTuple):
    name: str
    mesh: Mesh
    paint: Image.Image | tuple[float, float, float]
    roughness: float = 0.6
    metalness: float = 0


def smooth(points: ArrayLike, rounds: int = 2) -> Array:
    """A curve through a polyline's corners, cut again and again. The ends stay in place."""
    curve = np.asarray(points, float)
    for _ in range(rounds):
        cuts = np.stack([3 * curve[:-1] + curve[1:], curve[:-1] + 3 * curve[1:]], axis=1) / 4
        curve = np.concatenate([curve[:1], cuts.reshape(-1, curve.shape[1])[1:-1], curve[-1:]])
    return curve


def surface(grid: Array, v: Array | None = None) -> Mesh:
    """A mesh over rows of points. It faces the side from which rows run right and stack upwards."""
    rows, columns, _ = grid.shape
    along, across = np.gradient(grid, axis=(0, 1))
    if np.allclose(grid[:, 0], grid[:, -1]):
        across[:, 0] = across[:, -1] = (grid[:, 1] - grid[:, -2]) / 2
    normals = np.cross(across, along)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    uv = np.meshgrid(np.linspace(0, 1, columns), np.linspace(1, 0, rows) if v is None else v)
    corners = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    faces = corners + np.array([0, 1, columns + 1, 0, columns + 1, columns])
    return Mesh(
        grid.reshape(-1, 3),
        np.stack(uv, axis=-1).reshape(-1, 2),
        faces.reshape(-1, 3),
        normals.reshape(-1, 3),
    )


def lathe(profile: ArrayLike, segments: int = 32) -> Mesh:
    """A profile of (radius, height), from the bottom up, turned about Z."""
    radius, height = np.asarray(profile, float).T[:, :, None]
    radius = np.maximum(radius, 1e-5)  # A point on the axis would have no normal.
    angle = np.linspace(0, 2 * np.pi, segments + 1) + np.pi / 2
    axes = np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height)
    length = np.cumsum(np.hypot(*np.diff(profile, axis=0).T))
    return surface(np.stack(axes, axis=-1), 1 - np.append(0, length) / length[-1])


def tube(path: ArrayLike, radius: ArrayLike, segments: int = 10) -> Mesh:
    """A tube along a path of (x, z) in the XZ plane, with one radius or one for each point."""
    centre = np.insert(np.asarray(path, float), 1, 0, axis=1)
    side = np.cross(np.gradient(centre, axis=0), (0, -1, 0))
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    angle = np.linspace(0, 2 * np.pi, segments + 1)[:, None]
    ring = side[:, None] * np.cos(angle) + np.array([0, 1, 0]) * np.sin(angle)
    return surface(centre[:, None] + ring * np.reshape(radius, (-1, 1, 1)))


def box(size: Sequence[float]) -> Mesh:
    """A box centred on the origin, with the whole texture on each face."""
    x, y, z = np.diag(size) / 2
    sides = [(z, x, y), (-z, x, -y), (-y, x, z), (y, -x, z), (x, y, z), (-x, -y, z)]
    faces = [
        surface(
            np.array([[out - right - up, out + right - up], [out - right + up, out + right + up]])
        )
        for out, right, up in sides
    ]
    faces = [face._replace(faces=face.faces + 4 * index) for index, face in enumerate(faces)]
    return Mesh(*(np.concatenate(arrays) for arrays in zip(*faces)))


def write_glb(path: Path, parts: Sequence[Part]) -> None:
    binary = bytearray()
    keys = ("bufferViews", "accessors", "images", "textures", "materials", "meshes", "nodes")
    lists: dict[str, list[Any]] = {key: [] for key in keys}

    def add(key: str, **entry: Any) -> int:
        lists[key].append(entry)
        return len(lists[key]) - 1

    def add_bytes(data: bytes) -> int:
        view = add("bufferViews", buffer=0, byteOffset=len(binary), byteLength=len(data))
        binary.extend(data + bytes(-len(data) % 4))
        return view

    def add_floats(array: Array) -> int:
        if array.shape[1] == 3:
            array = array[:, [0, 2, 1]] * (1, 1, -1)  # glTF is Y up.
        array = array.astype("<f4")
        return add(
            "accessors",
            bufferView=add_bytes(array.tobytes()),
            componentType=5126,
            count=len(array),
            type=f"VEC{array.shape[1]}",
            min=array.min(axis=0).tolist(),
            max=array.max(axis=0).tolist(),
        )

    for name, mesh, paint, roughness, metalness in parts:
        attributes = {"POSITION": add_floats(mesh.vertices), "NORMAL": add_floats(mesh.normals)}
        material: dict[str, Any] = {"metallicFactor": metalness, "roughnessFactor": roughness}
        if isinstance(paint, Image.Image):
            file = io.BytesIO()
            paint.save(file, "JPEG", quality=88, optimize=True)
            image = add("images", bufferView=add_bytes(file.getvalue()), mimeType="image/jpeg")
            material["baseColorTexture"] = {"index": add("textures", source=image)}
            attributes["TEXCOORD_0"] = add_floats(mesh.uv)
        else:
            material["baseColorFactor"] = [*(round(channel**2.2, 4) for channel in paint), 1]
        indices = add(
            "accessors",
            bufferView=add_bytes(mesh.faces.astype("<u2").tobytes()),
            componentType=5123,
            count=mesh.faces.size,
            type="SCALAR",
        )
        look = add("materials", pbrMetallicRoughness=material, doubleSided=True)
        primitive = {"attributes": attributes, "indices": indices, "material": look}
        add("nodes", name=name, mesh=add("meshes", name=name, primitives=[primitive]))

    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": list(range(len(parts)))}],
        "buffers": [{"byteLength": len(binary)}],
        **{key: entries for key, entries in lists.items() if entries},
    }
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(binary), b"BIN") + binary
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
