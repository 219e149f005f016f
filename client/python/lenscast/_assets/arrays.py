"""Checking the arrays of meshes, images and grooms, and putting them into the server's types."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import InvalidArgumentError, suggestion

Arrays = dict[str, NDArray[Any]]

_MESH_COLUMNS = {"vertices": 3, "faces": 3, "normals": 3, "uv": 2}


def mesh_arrays(mesh: object) -> Arrays:
    if not isinstance(mesh, Mapping):
        raise InvalidArgumentError("mesh must be a dict with vertices and faces")
    return {key: _mesh_array(key, value) for key, value in mesh.items() if value is not None}


def groom_arrays(groom: Mapping[str, Any]) -> Arrays:
    """Those of a groom's keys that travel as attachments."""
    arrays = {}
    if groom.get("strands") is not None:
        wanted = "groom.strands must be an array (strands, points, 3)"
        strands = arrays["strands"] = numbers(groom["strands"], "groom.strands", wanted)
        if strands.ndim != 3 or strands.shape[2] != 3:
            raise mismatch(wanted, strands)
    if groom.get("width") is not None:
        wanted = "groom.width must be a number, or with strands an array (strands, points)"
        width = numbers(groom["width"], "groom.width", wanted)
        if width.ndim:
            if "strands" not in arrays or width.shape != arrays["strands"].shape[:2]:
                raise mismatch(wanted, width)
            arrays["width"] = width
    return {key: np.ascontiguousarray(array, "<f4") for key, array in arrays.items()}


def image_file(key: str, value: object, *, radiance: bool) -> bytes:
    """An image array as a .npy file. Only where `radiance` is true may it hold floats."""
    wanted = f"{key} must be a file's path, or a uint8 array (H,W), (H,W,3) or (H,W,4)"
    if radiance:
        wanted += ", or a float array (H,W,3)"
    if not (hasattr(value, "__array__") or isinstance(value, (list, tuple))):
        raise InvalidArgumentError(f"{wanted}, not a {type(value).__name__}")
    array = numbers(value, key, wanted)
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or not array.size:
        raise mismatch(wanted, array)
    if array.dtype.kind == "f" and radiance and array.shape[2:] == (3,):
        array = np.ascontiguousarray(array, "<f4")
    elif array.dtype.kind != "f" and array.min() >= 0 and array.max() <= 255:
        array = np.ascontiguousarray(array, np.uint8)
    else:
        raise mismatch(wanted, array)
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def _mesh_array(key: str, value: object) -> NDArray[Any]:
    if key not in _MESH_COLUMNS:
        raise InvalidArgumentError(f"mesh has no key '{key}'{suggestion(key, _MESH_COLUMNS)}")
    wanted = f"mesh.{key} must be rows of {_MESH_COLUMNS[key]} numbers"
    array = numbers(value, f"mesh.{key}", wanted)
    if array.shape[1:] != (_MESH_COLUMNS[key],):
        raise mismatch(wanted, array)
    if key != "faces":
        return np.ascontiguousarray(array, "<f4" if array.dtype == np.float32 else "<f8")
    if array.dtype.kind == "f" and (array != np.rint(array)).any():
        raise InvalidArgumentError("mesh.faces must be whole numbers")
    fits = array.dtype in (np.dtype("<i4"), np.dtype("<u4"))
    return np.ascontiguousarray(array, array.dtype if fits else "<i8")


def numbers(value: object, key: str, wanted: str) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except ValueError:
        raise InvalidArgumentError(wanted) from None
    if array.dtype.kind not in "iuf":
        raise mismatch(wanted, array)
    if not np.isfinite(array).all():
        raise InvalidArgumentError(f"{key} must be finite, but holds NaN or infinity")
    return array


def mismatch(wanted: str, array: NDArray[Any]) -> InvalidArgumentError:
    return InvalidArgumentError(f"{wanted}, not {array.dtype} of shape {array.shape}")
