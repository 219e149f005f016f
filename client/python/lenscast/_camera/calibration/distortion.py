"""The lens model and the coefficients among a camera's common keys."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..._errors import InvalidArgumentError
from ..lens import MODIFIED_BROWN_CONRADY
from .values import (
    first,
    fisheye_coefficients,
    flat,
    is_array,
    is_nested,
    name,
    pinhole_coefficients,
    plain,
    plain_keys,
)

_LIST_KEY = re.compile(
    r"d\d?|dist|kc|radial|tangential|coeffs|coefficients|.*distortion.*|.*dist.{0,20}(coef|param).*"
)
_UNCERTAINTY = re.compile("std|deviation|sigma|error|variance|uncertain")
_UNDISTORTED = "none"
_MODELS = {
    **dict.fromkeys(
        ("plumbbob", "rationalpolynomial", "brownconrady", "radtan", "radialtangential", "opencv"),
        "pinhole",
    ),
    **dict.fromkeys(("equidistant", "equi", "fisheye", "kannalabrandt4"), "fisheye"),
    # librealsense projects both alike. Its inverse model is only the one that it also deprojects.
    **dict.fromkeys(("modifiedbrownconrady", "inversebrownconrady"), MODIFIED_BROWN_CONRADY),
    "none": _UNDISTORTED,
}
_RS2_DISTORTION = (  # By their numbers in librealsense.
    "None",
    "Modified Brown Conrady",
    "Inverse Brown Conrady",
    "Ftheta",
    "Brown Conrady",
    "Kannala Brandt4",
)


def is_distortion_key(key: str) -> bool:
    return len(key) < 100 and bool(_LIST_KEY.fullmatch(key)) and not _UNCERTAINTY.search(key)


def model_of(keys: Mapping[str, Any]) -> str | None:
    """`pinhole`, `fisheye`, `modified_brown_conrady` or `none`; None if the keys name no model."""
    projection = first(keys, "cameramodel", "cameratype", "modeltype")
    if "xi" in keys and projection is None:
        projection = "omnidirectional (xi)"
    model = first(keys, "distortionmodel", "model")
    if projection is not None and plain(name("the lens model", projection)) != "pinhole":
        model = projection
    if model is None:
        if keys.get("lens") in ("fisheye", "orthographic", "equirectangular", "lidar"):
            model = keys["lens"]  # As Lenscast writes a camera.
        elif (flag := first(keys, "fisheyemodel")) is None:
            return None
        else:
            return "pinhole" if plain(name("the flag", flag)) in ("0", "false") else "fisheye"
    model = name("the lens model", model)
    if "ppx" in keys or "coeffs" in keys:
        model = dict(zip("012345", _RS2_DISTORTION)).get(model, model)
    known = _MODELS.get(re.sub(r"^(rs2?)?distortion", "", plain(model)))
    if known is None:
        raise InvalidArgumentError(
            f"its model is '{model}', which is none of the lens models plumb_bob (Brown-Conrady, "
            "also inverse or modified), rational_polynomial and equidistant (Kannala-Brandt)"
        )
    return known


def lens_keys(model: str | None, coefficients: tuple[float, ...]) -> dict[str, Any]:
    """`lens`, `distortion` and `distortion_model`, where there is something to say of them."""
    if model == _UNDISTORTED and any(coefficients):
        raise InvalidArgumentError("its model is 'none', but its coefficients are not all 0")
    if model == "fisheye" and not any(coefficients[4:]):  # RealSense and ROS pad to five.
        coefficients = coefficients[:4]
    keys = {"lens": model if model in (None, "fisheye") else "pinhole", "distortion": coefficients}
    if model == MODIFIED_BROWN_CONRADY and any(coefficients[2:4]):  # Or else it is OpenCV's.
        keys["distortion_model"] = model
    return {key: value for key, value in keys.items() if value}


def coefficients_in(keys: Mapping[str, Any], fisheye: bool | None) -> tuple[float, ...]:
    """Whatever looks like distortion is read or refused, and never passed over.

    `fisheye` is None if nothing says which lens it is.
    """
    found: dict[str, tuple[float, ...]] = {}
    if not {"k1", "p1"}.isdisjoint(keys) and not is_array(keys.get("k1", keys.get("p1"))):
        found["k1"] = _named(keys, bool(fisheye))
    for key, value in keys.items():
        if not is_distortion_key(key) or value in (None, "") or _is_a_name(key, value):
            continue
        if isinstance(value, str):
            value = re.findall(r"[^\s,;\[\]()]+", value)
        inner = plain_keys(value) if isinstance(value, Mapping) and "data" not in value else {}
        found[key] = coefficients_in(inner, fisheye) if inner else ()
        found[key] = found[key] or flat(f"distortion '{key}'", value)
    radial, tangential = ([k for k in found if k.startswith(kind)] for kind in ("radial", "tangen"))
    if len(radial) == 1 and len(tangential) <= 1:
        ks = found.pop(radial[0])
        ps = found.pop(tangential[0]) if tangential else (0.0, 0.0)
        if len(ps) != 2 or not 2 <= len(ks) <= 6:
            raise InvalidArgumentError("expected 2 to 6 radial and 2 tangential coefficients")
        padded = (*ks[:2], *ps, *ks[2:], 0.0, 0.0, 0.0, 0.0)[: 5 if len(ks) <= 3 else 8]
        found[radial[0]] = ks if fisheye and not any(ps) else padded
        if len(ks) == 4 and not tangential and any(ks) and fisheye is None:
            raise ambiguous("k1, k2, k3, k4")
    if len(set(filter(any, found.values()))) > 1:
        raise InvalidArgumentError(f"its distortion is given twice, as {' and '.join(found)}")
    return max(found.values(), key=any, default=())


def ambiguous(pinholes: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        "it has four distortion coefficients and no model for them, so they may be a fisheye's k1 "
        f"to k4 or a pinhole's {pinholes}; give lens as 'fisheye' or 'pinhole'"
    )


def _named(keys: Mapping[str, Any], fisheye: bool) -> tuple[float, ...]:
    if fisheye:
        return fisheye_coefficients(keys)
    if "p1" not in keys or "k1" not in keys:
        raise InvalidArgumentError(
            "k1 and p1 go together on a pinhole; for a fisheye's k1 to k4, give 'fisheye' as lens"
        )
    return pinhole_coefficients(keys)


def _is_a_name(key: str, value: Any) -> bool:
    """Such as `distortion_model`, or a flag like `fix_distortion`."""
    if is_nested(value):
        return False
    has_digits = len(re.findall(r"\d+(?:\.\d+)?", str(value))) > 1 or "." in str(value)
    return key.endswith(("model", "type")) or not has_digits
