"""Writing the GLB files that converters make. See "Converted models" in docs/protocol.md."""

from __future__ import annotations

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._errors import LimitExceededError
from ..._json import Json

CONVERTED, EXTENSION = "converted.glb", "LENSCAST_converted"
GREY = (0.5, 0.5, 0.5)  # The importer's, for a mesh without a colour.
_HEADER, _CHUNK = struct.Struct("<4sII"), struct.Struct("<I4s")
_COMPONENTS = {"<f4": 5126, "<u4": 5125}


class Glb:
    def __init__(self) -> None:
        self.document: Json = {"asset": {"version": "2.0"}}
        self._binary = bytearray()

    @staticmethod
    def parse(content: bytes) -> Glb:
        glb, start = Glb(), _HEADER.size + _CHUNK.size
        end = start + _CHUNK.unpack_from(content, _HEADER.size)[0]
        glb.document = json.loads(content[start:end].decode(errors="replace"), strict=False)
        glb._binary += memoryview(content)[end + _CHUNK.size :]
        return glb

    def add(self, table: str, item: Json) -> int:
        self.document.setdefault(table, []).append(item)
        return len(self.document[table]) - 1

    def add_view(self, content: bytes) -> int:
        view = {"buffer": 0, "byteOffset": len(self._binary), "byteLength": len(content)}
        self._binary += content
        self._binary += bytes(-len(content) % 4)
        return self.add("bufferViews", view)

    def add_accessor(self, values: ArrayLike, dtype: str = "<f4") -> int:
        array = np.asarray(values, dtype)
        accessor = {
            "bufferView": self.add_view(array.tobytes()),
            "componentType": _COMPONENTS[dtype],
            "count": len(array),
            "type": "SCALAR" if array.ndim == 1 else f"VEC{array.shape[1]}",
        }
        return self.add("accessors", accessor)

    def write(self, folder: Path, unit: float, up_axis: str) -> Path:
        """`unit` is in metres."""
        self.document["buffers"] = [{"byteLength": len(self._binary)}]
        self.document["extensions"] = {EXTENSION: {"unit": unit, "upAxis": up_axis}}
        self.document["extensionsRequired"] = [EXTENSION]
        self.document.setdefault("extensionsUsed", []).append(EXTENSION)
        text = json.dumps(self.document, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        size = _HEADER.size + 2 * _CHUNK.size + len(text) + len(self._binary)
        if size >> 32:
            raise LimitExceededError("its meshes and textures are more than 4 GiB")
        with (file := folder / CONVERTED).open("wb") as opened:
            opened.write(_HEADER.pack(b"glTF", 2, size) + _CHUNK.pack(len(text), b"JSON") + text)
            opened.write(_CHUNK.pack(len(self._binary), b"BIN\0"))
            opened.write(self._binary)
        return file


def plain_material(color: Any = GREY, opacity: float = 1, roughness: float = 1) -> Json:
    """Two-sided, as all formats but glTF are."""
    surface = {
        "baseColorFactor": [*map(float, color), float(opacity)],
        "metallicFactor": 0,
        "roughnessFactor": roughness,
    }
    mode = "BLEND" if opacity < 1 else "OPAQUE"
    return {"pbrMetallicRoughness": surface, "alphaMode": mode, "doubleSided": True}
