"""USD's meshes as glTF's. The importer cuts their polygons into triangles."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pxr import Sdf, UsdGeom, UsdShade

from ..._errors import BadModelError
from ..._json import Json
from .glb import EXTENSION, Glb
from .job import Job
from .usd_materials import Materials, Tints, bound_material, shared_path
from .usd_shapes import Polygons, polygons_of


class _Values(NamedTuple):
    rows: NDArray[Any]
    numbers: NDArray[Any]  # The row of each corner.


class Meshes:
    def __init__(self, glb: Glb, materials: Materials, job: Job, time: float) -> None:
        self._glb, self._materials, self._job, self._time = glb, materials, job, time
        self._known: dict[object, int | None] = {}
        self._shapes: dict[object, dict[int, Json]] = {}

    def add(self, prim: Any, tints: Tints) -> int | None:
        """Instances share a mesh if they look alike. None if it has no faces."""
        subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()
        holders = (prim, *(subset.GetPrim() for subset in subsets))
        materials = [self._materials.add(bound_material(holder), prim, tints) for holder in holders]
        key = (path := shared_path(prim), *(material.number for material in materials))
        if key not in self._known:
            shape = (path, *((material.uv_sets, material.colors) for material in materials))
            if shape not in self._shapes:
                self._shapes[shape] = self._primitives(prim, subsets, materials)
            primitives = [
                {**primitive, "material": materials[group].number}
                for group, primitive in self._shapes[shape].items()
            ]
            mesh = self._glb.add("meshes", {"primitives": primitives}) if primitives else None
            self._known[key] = mesh
        return self._known[key]

    def _primitives(self, prim: Any, subsets: list[Any], materials: list[Any]) -> dict[int, Json]:
        """Of each group that has faces. Copies in other colours use the same arrays."""
        if (polygons := polygons_of(prim, self._time)) is None:
            self._job.warn(f"prims of the type {prim.GetTypeName()} are left out")
        if polygons is None or not (len(polygons.counts) and len(polygons.points)):
            return {}
        mesh = _Mesh(prim, polygons, self._job, self._time)
        groups = mesh.groups(subsets)
        return {
            group: self._primitive(mesh, groups == group, material)
            for group, material in enumerate(materials)
            if np.any(groups == group)
        }

    def _primitive(self, mesh: _Mesh, faces: NDArray[Any], material: Any) -> Json:
        found = {
            "NORMAL": mesh.normals(),
            "COLOR_0": mesh.primvar(material.colors, 3) if material.colors else None,
            **{f"TEXCOORD_{n}": mesh.uv(name) for n, name in enumerate(material.uv_sets)},
        }
        corners = mesh.corners_of(faces)
        columns = {key: one.rows[one.numbers[corners]] for key, one in found.items() if one}
        points = mesh.polygons.corners[corners]
        firsts, indices = _vertices(points, list(columns.values()))
        vertices = {key: column[firsts] for key, column in columns.items()}
        vertices["POSITION"] = mesh.polygons.points[points[firsts]]
        counts = self._glb.add_accessor(mesh.polygons.counts[faces], "<u4")
        return {
            "attributes": {key: self._glb.add_accessor(rows) for key, rows in vertices.items()},
            "indices": self._glb.add_accessor(indices, "<u4"),
            "extensions": {EXTENSION: {"cornerCounts": counts}},
        }


def _vertices(points: NDArray[Any], columns: list[NDArray[Any]]) -> tuple[Any, Any]:
    """A corner for each vertex, and each corner's vertex. It shares one unless it is on a seam."""
    own = np.arange(len(points))
    at_point = np.empty(points.max() + 1, int)
    at_point[points] = own
    shared = at_point[points]
    for column in columns:
        shared = np.where((column == column[shared]).all(axis=1), shared, own)
    is_first = shared == own
    return own[is_first], (np.cumsum(is_first) - 1)[shared]


class _Mesh:
    def __init__(self, prim: Any, polygons: Polygons, job: Job, time: float) -> None:
        self.polygons, self._prim, self._job, self._time = polygons, prim, job, time
        points, counts, corners = polygons
        if counts.min() < 0 or counts.sum() != len(corners):
            raise BadModelError(f"{prim.GetPath()}: faceVertexCounts does not fit its indices")
        if not _are_indices(corners, len(points)):
            raise BadModelError(f"{prim.GetPath()}: a face has a vertex beyond its {len(points)}")
        self._faces = np.repeat(np.arange(len(counts)), counts)  # Of each corner.
        self._primvars = UsdGeom.PrimvarsAPI(prim)

    def groups(self, subsets: list[Any]) -> NDArray[Any]:
        """For each face its subset from 1, or 0 for none, or -1 if it is not drawn."""
        groups = np.zeros(len(self.polygons.counts), int)
        listed = [(number, one.GetIndicesAttr()) for number, one in enumerate(subsets, 1)]
        for number, attribute in (*listed, (-1, self._prim.GetAttribute("holeIndices"))):
            faces = np.array((attribute and attribute.Get(self._time)) or [], int)
            groups[faces[(faces >= 0) & (faces < len(groups))]] = number
        return np.where(self.polygons.counts < 3, -1, groups)

    def corners_of(self, faces: NDArray[Any]) -> NDArray[Any]:
        """Anticlockwise."""
        corners = np.flatnonzero(faces[self._faces])
        if UsdGeom.Gprim(self._prim).GetOrientationAttr().Get() == UsdGeom.Tokens.leftHanded:
            counts = self.polygons.counts
            corners = (2 * np.cumsum(counts) - counts - 1)[self._faces[corners]] - corners
        return corners

    def normals(self) -> _Values | None:
        if (found := self.primvar("normals", 3)) or not (mesh := UsdGeom.Mesh(self._prim)):
            return found
        rows = mesh.GetNormalsAttr().Get(self._time)
        return self._spread("normals", rows, None, mesh.GetNormalsInterpolation(), 3)

    def uv(self, name: str) -> _Values | None:
        """Exporters often misname the only set. glTF's run downwards."""
        others = (
            primvar.GetPrimvarName()
            for primvar in self._primvars.GetPrimvarsWithValues()
            if primvar.GetTypeName()
            in (Sdf.ValueTypeNames.TexCoord2fArray, Sdf.ValueTypeNames.Float2Array)
        )
        found = self.primvar(name, 2) or self.primvar(next(others, name), 2)
        return found and found._replace(rows=found.rows * (1, -1) + (0, 1))

    def primvar(self, name: str, width: int) -> _Values | None:
        if not (primvar := self._primvars.FindPrimvarWithInheritance(name)):
            return None
        numbers = primvar.GetIndices(self._time) if primvar.IsIndexed() else None
        rows = primvar.Get(self._time)
        return self._spread(name, rows, numbers, primvar.GetInterpolation(), width)

    def _spread(
        self, name: str, given: Any, numbers: Any, interpolation: str, width: int
    ) -> _Values | None:
        if given is None or not (rows := np.array(given, np.float32, ndmin=2)).size:
            return None
        numbers = np.arange(len(rows)) if numbers is None else np.array(numbers, int)
        elements = {
            "constant": np.zeros_like(self._faces),
            "uniform": self._faces,
            "faceVarying": np.arange(len(self._faces)),
        }.get(interpolation, self.polygons.corners)
        if (
            rows.shape[1] >= width
            and _are_indices(elements, len(numbers))
            and _are_indices(numbers := numbers[elements], len(rows))
        ):
            return _Values(rows[:, :width], numbers)
        self._job.warn(f"{self._prim.GetPath()}: '{name}' does not fit the mesh, and is left out")
        return None


def _are_indices(numbers: NDArray[Any], count: int) -> bool:
    return bool(numbers.min(initial=0) >= 0 and numbers.max(initial=0) < count)
