"""One mesh, written in each format that both Lenscast and trimesh read."""

from __future__ import annotations

import io
import json
import struct
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Mesh(NamedTuple):
    vertices: NDArray[np.float32]
    normals: NDArray[np.float32]
    faces: NDArray[np.uint32]


def torus(triangles: int) -> Mesh:
    side = round((triangles / 2) ** 0.5)
    rows, columns = np.divmod(np.arange(side * side), side)
    around, across = 2 * np.pi * rows / side, 2 * np.pi * columns / side
    ring = np.stack([np.cos(around), np.sin(around), 0 * around], axis=1)
    normals = ring * np.cos(across)[:, None] + np.outer(np.sin(across), (0, 0, 1))
    steps = (0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)
    corners = [(rows + down) % side * side + (columns + right) % side for down, right in steps]
    faces = np.stack(corners, axis=1).reshape(-1, 3)
    return Mesh((ring + 0.4 * normals).astype("f4"), normals.astype("f4"), faces.astype("u4"))


def _rows(pattern: str, array: NDArray[Any]) -> str:
    return pattern * len(array) % tuple(array.ravel().tolist())


def _records(*columns: NDArray[Any]) -> bytes:
    return np.hstack([column.reshape(len(column), -1).view("u1") for column in columns]).tobytes()


def glb(mesh: Mesh) -> bytes:
    bounds = {"min": mesh.vertices.min(0).tolist(), "max": mesh.vertices.max(0).tolist()}
    vectors = {"componentType": 5126, "type": "VEC3", "count": len(mesh.vertices)}
    indices = {"componentType": 5125, "type": "SCALAR", "count": mesh.faces.size}
    binary = b"".join(array.tobytes() for array in mesh)
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": len(binary)}],
        "bufferViews": [
            {"buffer": 0, "byteOffset": i * mesh.vertices.nbytes, "byteLength": array.nbytes}
            for i, array in enumerate(mesh)
        ],
        "accessors": [
            {"bufferView": i, **keys} for i, keys in enumerate([vectors | bounds, vectors, indices])
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "NORMAL": 1}, "indices": 2}]}],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
    }
    text = json.dumps(document).encode()
    chunks = b"".join(
        struct.pack("<I4s", len(data), kind) + data
        for kind, data in ((b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", binary))
    )
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def obj(mesh: Mesh) -> bytes:
    text = _rows("v %f %f %f\n", mesh.vertices) + _rows("f %d %d %d\n", mesh.faces + 1)
    return text.encode()


def _ply_header(mesh: Mesh, encoding: str) -> bytes:
    return (
        f"ply\nformat {encoding} 1.0\nelement vertex {len(mesh.vertices)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(mesh.faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()


def text_ply(mesh: Mesh) -> bytes:
    text = _rows("%f %f %f\n", mesh.vertices) + _rows("3 %d %d %d\n", mesh.faces)
    return _ply_header(mesh, "ascii") + text.encode()


def binary_ply(mesh: Mesh) -> bytes:
    faces = _records(np.full(len(mesh.faces), 3, "u1"), mesh.faces)
    return _ply_header(mesh, "binary_little_endian") + mesh.vertices.tobytes() + faces


def _facets(mesh: Mesh) -> NDArray[np.float32]:
    return np.hstack([mesh.normals[mesh.faces[:, :1]], mesh.vertices[mesh.faces]])


def text_stl(mesh: Mesh) -> bytes:
    loop = "vertex %e %e %e\n" * 3
    facets = _rows(f"facet normal %e %e %e\nouter loop\n{loop}endloop\nendfacet\n", _facets(mesh))
    return f"solid torus\n{facets}endsolid torus\n".encode()


def binary_stl(mesh: Mesh) -> bytes:
    count = len(mesh.faces)
    return struct.pack("<80xI", count) + _records(_facets(mesh), np.zeros(count, "u2"))


def collada(mesh: Mesh) -> bytes:
    axes = "".join(f'<param name="{axis}" type="float"/>' for axis in "XYZ")
    sources = "".join(
        f'<source id="{name}"><float_array id="{name}-array" count="{array.size}">'
        f"{_rows('%f %f %f ', array)}</float_array><technique_common>"
        f'<accessor source="#{name}-array" count="{len(array)}" stride="3">{axes}</accessor>'
        "</technique_common></source>"
        for name, array in (("positions", mesh.vertices), ("normals", mesh.normals))
    )
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><up_axis>Z_UP</up_axis></asset>
<library_geometries><geometry id="torus"><mesh>{sources}
<vertices id="vertices"><input semantic="POSITION" source="#positions"/></vertices>
<triangles count="{len(mesh.faces)}"><input semantic="VERTEX" source="#vertices" offset="0"/>
<input semantic="NORMAL" source="#normals" offset="1"/>
<p>{_rows("%d %d ", mesh.faces.ravel().repeat(2).reshape(-1, 2))}</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="scene">
<node id="node"><instance_geometry url="#torus"/></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene>
</COLLADA>""".encode()


def three_mf(mesh: Mesh) -> bytes:
    vertices = _rows('<vertex x="%f" y="%f" z="%f"/>\n', mesh.vertices)
    triangles = _rows('<triangle v1="%d" v2="%d" v3="%d"/>\n', mesh.faces)
    schemas = "http://schemas.microsoft.com/3dmanufacturing"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "_rels/.rels",
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            f'<Relationship Id="a" Target="/3D/3dmodel.model" Type="{schemas}/2013/01/3dmodel"/>'
            "</Relationships>",
        )
        archive.writestr(
            "3D/3dmodel.model",
            f'<model unit="meter" xmlns="{schemas}/core/2015/02"><resources><object id="1"><mesh>'
            f"<vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh></object>"
            '</resources><build><item objectid="1"/></build></model>',
        )
    return file.getvalue()


WRITERS: dict[str, tuple[str, Callable[[Mesh], bytes]]] = {
    "GLB": (".glb", glb),
    "OBJ": (".obj", obj),
    "PLY text": (".ply", text_ply),
    "PLY binary": (".ply", binary_ply),
    "STL text": (".stl", text_stl),
    "STL binary": (".stl", binary_stl),
    "COLLADA": (".dae", collada),
    "3MF": (".3mf", three_mf),
}
