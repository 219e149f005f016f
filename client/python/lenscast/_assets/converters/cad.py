"""What STEP and IGES share: Open CASCADE meshes both, and writes a GLB."""

from __future__ import annotations

from pathlib import Path

from ..._errors import BadModelError
from .glb import Glb, plain_material
from .job import Job

DEFAULT_TOLERANCE = 1e-4
ANGLE = 0.5  # Radians between the normals of neighbouring triangles.
_ROUGHNESS = 0.6


def tolerance_mm(job: Job) -> float:
    return 1000 * (job.options.tolerance or DEFAULT_TOLERANCE)


def finish(job: Job, content: bytes, unit: float) -> Path:
    """`content` is in metres. It goes back into the file's `unit`, which a user may override."""
    glb = Glb.parse(content) if content else Glb()
    document = glb.document
    if not document.get("meshes"):
        raise BadModelError("it has no surfaces that can be meshed")
    colors = (
        material.get("pbrMetallicRoughness", {}).get("baseColorFactor", (1, 1, 1, 1))
        for material in document.get("materials", [])
    )
    document["materials"] = [plain_material(color[:3], color[3], _ROUGHNESS) for color in colors]
    grey = glb.add("materials", plain_material())
    for mesh in document["meshes"]:
        for primitive in mesh["primitives"]:
            primitive.setdefault("material", grey)
    for node in document["nodes"]:
        node.pop("name", None)  # That of a use, such as NAUO7. The mesh has the part's.
    scene = document["scenes"][0]
    scene["nodes"] = [glb.add("nodes", {"children": scene["nodes"], "scale": [1 / unit] * 3})]
    return glb.write(job.folder, unit, "z")
