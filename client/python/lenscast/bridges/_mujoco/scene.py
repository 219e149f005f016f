"""An mjvScene's structs as NumPy arrays over its memory, on any version of MuJoCo."""

from __future__ import annotations

import ctypes
import math
import weakref
from functools import cache
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Codes by their names in lower case, such as GEOM["box"]. What this version lacks is absent.
GEOM, OBJECT, FLAG = (
    {name.partition("_")[2].lower(): int(code) for name, code in kind.__members__.items()}
    for kind in (mujoco.mjtGeom, mujoco.mjtObj, mujoco.mjtRndFlag)
)
_TEXTURE_FIELDS = [("texid", "i4"), ("texuniform", "i4"), ("texrepeat", "f4", (2,))]
_RGB_ROLE = int(mujoco.mjtTextureRole.mjTEXROLE_RGB) if hasattr(mujoco, "mjtTextureRole") else 0
_REPEATS = int if mujoco.mj_version() < 326 else float  # As its renderer stores them.
_known: dict[int, list[Array]] = {}


def memory_at(address: int, size: int) -> Array:
    """Bytes that belong to MuJoCo. The caller keeps their owner alive."""
    return np.frombuffer(memoryview((ctypes.c_uint8 * size).from_address(address)), np.uint8)


def offset_of(layout: Any, field: str) -> int:
    return int(layout.fields[field][1])


@cache
def _layout(member: str) -> np.dtype[Any]:
    """The bindings give no offsets, so each field of a spare scene is set and then looked for."""
    scene = mujoco.MjvScene(mujoco.MjModel.from_xml_string("<mujoco/>"), 3)
    first, second, *_ = getattr(scene, member)
    origin, size = first.pos.ctypes.data, second.pos.ctypes.data - first.pos.ctypes.data
    around = memory_at(origin, size)
    fields: dict[str, tuple[Any, int]] = {}
    # A spare geom's label is whatever its memory held, which need not be text.
    for name in (name for name in dir(first) if not name.startswith("_") and name != "label"):
        value = getattr(first, name)
        if isinstance(value, np.ndarray):
            fields[name] = ((value.dtype, value.shape), value.ctypes.data - origin)
        else:
            # What lies before `pos` in the second struct lies after it in the first.
            found = _set_bytes(first, name, around) or _set_bytes(second, name, around, size)
            kind = "f4" if isinstance(value, float) else "i4" if len(found) > 1 else "u1"
            fields[name] = (kind, found[0])
    start = min(offset for _, offset in fields.values())
    names = sorted(fields, key=lambda name: fields[name][1])
    formats, offsets = [fields[name][0] for name in names], [fields[n][1] - start for n in names]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def _set_bytes(struct: Any, name: str, memory: Array, shift: int = 0) -> list[int]:
    """The places in `memory` that hold a scalar field."""
    is_float = isinstance(getattr(struct, name), float)
    setattr(struct, name, 0)
    before = memory.copy()
    try:
        setattr(struct, name, 1 / 3 if is_float else -1)  # Neither has a byte of zero.
    except TypeError:
        setattr(struct, name, 1)
    return [int(place) - shift for place in np.flatnonzero(memory != before)]


def _structs(scene: Any, member: str) -> Array:
    structs, layout = getattr(scene, member), _layout(member)
    start = structs[0].pos.ctypes.data - offset_of(layout, "pos") if structs else 0
    return memory_at(start, len(structs) * layout.itemsize).view(layout)


def geoms_of(scene: Any) -> Array:
    """The geoms in use. Like the next two, it is valid while the scene lives."""
    return _arrays_of(scene)[0][: scene.ngeom]


def lights_of(scene: Any) -> Array:
    return _arrays_of(scene)[1][: scene.nlight]


def eyes_of(scene: Any) -> Array:
    """The left and the right camera."""
    return _arrays_of(scene)[2]


def _arrays_of(scene: Any) -> list[Array]:
    key = id(scene)
    if key not in _known:
        _known[key] = [_structs(scene, member) for member in ("geoms", "lights", "camera")]
        weakref.finalize(scene, _known.pop, key, None)
    return _known[key]


def is_blank(scene: Any) -> bool:
    """It was never filled, or its camera's pose was never computed or has diverged."""
    eye = eyes_of(scene)[0]
    if not eye["frustum_near"]:
        return not scene.ngeom
    forward = eye["forward"].tolist()
    return not (any(forward) and math.isfinite(sum(forward + eye["pos"].tolist())))


def describe(geoms: Array, model: Any) -> Array:
    """A copy in which `texid`, `texuniform` and `texrepeat` are those that MuJoCo draws with."""
    layout = geoms.dtype
    names = list(layout.names or ())
    missing = [] if "texid" in names else _TEXTURE_FIELDS
    copy = np.zeros(len(geoms), [(name, layout[name]) for name in names] + missing)
    copy[names] = geoms
    materials = copy["matid"]
    valid = (materials >= 0) & (materials < model.nmat)
    inherits = valid & (bool(missing) | (copy["texid"] < 0))
    copy["texid"][~valid] = -1
    own = materials[inherits]
    copy["texid"][inherits] = model.mat_texid[own, _RGB_ROLE]
    copy["texuniform"][inherits] = model.mat_texuniform[own]
    copy["texrepeat"][inherits] = model.mat_texrepeat[own].astype(_REPEATS)
    return copy


def texture_data(model: Any) -> Array:
    """All the textures' bytes."""
    data: Array = model.tex_data if hasattr(model, "tex_data") else model.tex_rgb
    return data


def pixels_of(model: Any, texture: int) -> Array:
    """(H, W, channels), over the model's memory."""
    channels = model.tex_nchannel[texture] if hasattr(model, "tex_nchannel") else 3
    height, width = int(model.tex_height[texture]), int(model.tex_width[texture])
    data = texture_data(model)[model.tex_adr[texture] :]
    return data[: height * width * int(channels)].reshape(height, width, channels)
