"""Calibration files of OpenCV, ROS, RealSense, Kalibr, Open3D and MATLAB, as a camera's keys."""

from __future__ import annotations

import json
import math
import re
import warnings
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from .._errors import InvalidArgumentError
from .._json import Json
from .._text import read_text
from .poses import number, numbers

Keys = ChainMap[str, Any]

_LARGEST_FILE = 16 << 20
_MOST_COEFFICIENTS = 64
_FROM_MATLAB = "from MATLAB"  # Marks a camera's keys, none of which has a space.
_FISHEYE_WORDS = re.compile(r"fish.?eye|equidistant|kannala|\bDIM\b", re.IGNORECASE)
_WIDEST_PLAIN_DEG = 120

# Keys and models are compared in lower case, without spaces or punctuation.
_MATRIX_KEYS = ("cameramatrix", "k", "intrinsicmatrix", "intrinsics", "mtx")
_DISTORTION_KEY = re.compile(
    r"d\d?|dist|kc|radial|tangential|.*(distortion|dist.*coef|dist.*param).*|coeffs|coefficients"
)
_COEFFICIENTS = (
    *("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"),
    *("s1", "s2", "s3", "s4", "taux", "tauy"),
)
_LENS_OF_MODEL = {
    **dict.fromkeys(
        ("plumbbob", "rationalpolynomial", "brownconrady", "radtan", "radialtangential"), "pinhole"
    ),
    **dict.fromkeys(("equidistant", "equi", "fisheye", "kannalabrandt4"), "fisheye"),
}
_PINHOLE_IF_ZERO = ("none", "modifiedbrownconrady", "inversebrownconrady")
_REALSENSE_MODELS = (  # By their number in rs2_distortion.
    "none",
    "Modified Brown Conrady",
    "Inverse Brown Conrady",
    "Ftheta",
    "Brown Conrady",
    "Kannala Brandt4",
)


def read_calibration(path: Path, entry: str | None, size: Json, lens: str | None) -> Json:
    """`K`, and those of `width`, `height`, `lens` and `distortion` that the file gives.

    `size` and `lens` are what the user says of the camera.
    """
    if path.is_file() and path.stat().st_size > _LARGEST_FILE:
        raise InvalidArgumentError(f"{path} is over 16 MiB, so it is no calibration file")
    text = read_text(path).strip().replace("\t", "  ").replace("\xa0", " ")
    try:
        camera = _only_camera(_parse(text), entry, size)
        keys = _camera_keys(camera, lens)
        if lens is None and not _names_a_lens(camera, keys):
            _check_coefficients(keys, f"{path.name} {text}")
        doubt = _check_size(keys, size)
        _apply_ros_window(camera, keys)
    except InvalidArgumentError as error:
        raise error.within(path) from None
    except RecursionError:
        raise InvalidArgumentError(f"{path} is nested too deeply") from None
    if doubt:
        warnings.warn(f"{path}: {doubt}", stacklevel=3)
    if "distortion" not in keys:
        for key in (key for key, value in camera.maps[0].items() if _may_distort(key, value)):
            warnings.warn(f"{path}: found no distortion, and left '{key}' unread", stacklevel=3)
    return keys


def _may_distort(key: str, value: Any) -> bool:
    """A list of 4, 5 or 8 numbers under a name that means nothing here."""
    listed = value.get("data") if isinstance(value, Mapping) else value
    is_known = key in _MATRIX_KEYS or re.search("quat|rot|orient|pose|roi|err", key)
    return isinstance(listed, list) and len(listed) in (4, 5, 8) and not is_known


def _parse(text: str) -> Any:
    try:
        if text.startswith("<"):
            return _from_xml(ElementTree.fromstring(text))
        text = re.sub(r'(?m)(^|(?<=[,\s]))//[^"\n]*$', "", text)  # OpenCV's JSON has comments.
        try:
            return json.loads(text)
        except ValueError:
            pass
        # OpenCV's header is not YAML's, and it writes `{ key:value }` without the space.
        text = re.sub(r"(?m)^%YAML.*(\n---)?", lambda header: "\n" * header[0].count("\n"), text)
        text = re.sub(r"(?m)^([ ]*\w+):(?=[^\s/\\])", r"\1: ", text)
        # The base loader ignores tags and runs nothing. A topic's echo has many documents.
        return next(yaml.load_all(text, yaml.BaseLoader), None)
    except ElementTree.ParseError as error:
        raise InvalidArgumentError(f"this is not valid XML: {error}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else error
        raise InvalidArgumentError(f"this is not valid YAML or JSON: {cause}") from None


def _from_xml(element: ElementTree.Element) -> Any:
    if len(element):
        return {child.tag: _from_xml(child) for child in element}
    text = (element.text or "").strip()
    words = text.split()
    return words if len(words) > 1 and not text.startswith('"') else text.strip('"')


def _plain(word: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(word).lower())


def _cameras_in(content: Any, name: str, seen: set[int]) -> Iterator[tuple[str, Keys]]:
    """Each camera's keys, backed by those around it, where its size or distortion may be."""
    if not isinstance(content, (Mapping, list)) or id(content) in seen:  # YAML can repeat a node.
        return
    seen.add(id(content))
    items = dict(enumerate(content)) if isinstance(content, list) else content
    keys = _plain_keys(items)
    if _is_from_matlab(items):
        keys[_FROM_MATLAB] = True
        if "FocalLength" in items and "PrincipalPoint" in items:
            keys["intrinsics"] = [items["FocalLength"], items["PrincipalPoint"]]
    if "fx" in keys or any(_is_array(keys.get(key)) for key in _MATRIX_KEYS):
        yield name, ChainMap(keys)
        return
    groups: dict[str, Json] = {}
    for key, value in items.items():
        for inner, found in _cameras_in(value, f"{name}.{key}".lstrip("."), seen):
            yield inner, ChainMap(*found.maps, keys)
        group, _, member = str(key).rpartition(".")  # RealSense Viewer: "rectified.1.fx".
        groups.setdefault(group, {})[_plain(member)] = value
    yield from ((group, ChainMap(members)) for group, members in groups.items() if "fx" in members)


def _is_from_matlab(items: Mapping[Any, Any]) -> bool:
    """Others use the same words, but spell them otherwise, or have a width and a height."""
    matrix = items.get("IntrinsicMatrix")
    if isinstance(matrix, list) and _is_by_columns(_flat("IntrinsicMatrix", matrix)):
        return True
    has_names = items.keys() >= {"FocalLength", "PrincipalPoint"} or (
        "RadialDistortion" in items and not items.keys().isdisjoint(("K", "IntrinsicMatrix"))
    )
    return has_names and _plain_keys(items).keys().isdisjoint(("width", "imagewidth", "resolution"))


def _is_by_columns(matrix: tuple[float, ...]) -> bool:
    return len(matrix) == 9 and matrix[2] == matrix[5] == 0


def _plain_keys(items: Mapping[Any, Any]) -> Json:
    return {_plain(key): value for key, value in items.items()}


def _is_array(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, Mapping) and "data" in value)


def _only_camera(content: Any, entry: str | None, size: Json) -> Keys:
    cameras = dict(_cameras_in(content, "", set()))
    if not cameras:
        raise InvalidArgumentError(
            "found no calibration: expected camera_matrix, K, or fx and fy with ppx and ppy"
        )
    chosen = [keys for name, keys in cameras.items() if entry in (None, name)]
    if len(chosen) > 1:
        chosen = [keys for keys in chosen if size.items() <= _size(keys).items()]
    if len(chosen) != 1:
        names = ", ".join(list(cameras)[:20]) or "one without a name"
        raise InvalidArgumentError(f"choose one of its cameras by entry or by size: {names}")
    return chosen[0]


def _first(keys: Keys, *names: str) -> Any:
    return next((keys[name] for name in names if keys.get(name) not in (None, "")), None)


def _flat(key: str, value: Any) -> tuple[float, ...]:
    value = value.get("data") if isinstance(value, Mapping) else value
    rows = value if isinstance(value, list) else [value]
    flat = [
        item
        for row in rows[:_MOST_COEFFICIENTS]
        for item in (row[:_MOST_COEFFICIENTS] if isinstance(row, list) else [row])
    ]
    if any(isinstance(item, (list, Mapping)) for item in flat):
        raise InvalidArgumentError(f"{key} must hold only numbers")
    return numbers(key, flat, len(flat))


def _scalar(key: str, value: Any) -> float:
    if isinstance(value, (list, Mapping)):
        raise InvalidArgumentError(f"{key} must be one number")
    return number(key, value)


def _named_coefficients(keys: Mapping[str, Any], fisheye: bool) -> tuple[float, ...]:
    if fisheye and "p1" not in keys:
        return _flat("the distortion", [keys.get(f"k{number}", 0) for number in range(1, 5)])
    if "p1" not in keys or "k1" not in keys:
        raise InvalidArgumentError(
            "k1 and p1 go together on a pinhole; for a fisheye's k1 to k4, give 'fisheye' as lens"
        )
    last = max(place for place, name in enumerate(_COEFFICIENTS) if name in keys)
    length = next(length for length in (5, 8, 12, 14) if last < length)
    return _flat("the distortion", [keys.get(name, 0) for name in _COEFFICIENTS[:length]])


def _coefficients(keys: Mapping[str, Any], fisheye: bool | None) -> tuple[float, ...]:
    """Whatever looks like distortion is read or refused, and never passed over.

    `fisheye` is None if nothing says which lens it is.
    """
    found: dict[str, tuple[float, ...]] = {}
    if not {"k1", "p1"}.isdisjoint(keys) and not _is_array(keys.get("k1", keys.get("p1"))):
        found["k1"] = _named_coefficients(keys, bool(fisheye))
    for key, value in keys.items():
        if not _DISTORTION_KEY.fullmatch(key) or value in (None, "") or _is_a_name(key, value):
            continue
        named = _plain_keys(value) if isinstance(value, Mapping) else {}
        if isinstance(value, str):
            value = re.findall(r"[^\s,;\[\]()]+", value)
        if named and "data" not in named:
            found[key] = _coefficients(named, fisheye) or _flat(f"distortion '{key}'", value)
        else:
            found[key] = _flat(f"distortion '{key}'", value)
    radial, tangential = ([k for k in found if k.startswith(kind)] for kind in ("radial", "tangen"))
    if len(radial) == 1 and len(tangential) <= 1:
        ks = found.pop(radial[0])
        ps = found.pop(tangential[0]) if tangential else (0.0, 0.0)
        if len(ps) != 2 or not 2 <= len(ks) <= 6:
            raise InvalidArgumentError("expected 2 to 6 radial and 2 tangential coefficients")
        padded = (*ks[:2], *ps, *ks[2:], 0.0, 0.0, 0.0, 0.0)[: 5 if len(ks) <= 3 else 8]
        found[radial[0]] = ks if fisheye and not any(ps) else padded
        if len(ks) == 4 and not tangential and any(ks) and fisheye is None:
            raise _ambiguous("k1, k2, k3, k4")
    if len(set(filter(any, found.values()))) > 1:
        raise InvalidArgumentError(f"its distortion is given twice, as {' and '.join(found)}")
    return max(found.values(), key=any, default=())


def _is_a_name(key: str, value: Any) -> bool:
    """Such as `distortion_model`, or a flag like `fix_distortion`."""
    if isinstance(value, (list, Mapping)):
        return False
    has_digits = len(re.findall(r"\d+(?:\.\d+)?", str(value))) > 1 or "." in str(value)
    return key.endswith(("model", "type")) or not has_digits


def _camera_keys(keys: Keys, given_lens: str | None) -> Json:
    known = _lens(keys, distorted=False) or given_lens
    fisheye = None if known is None else known == "fisheye"
    coefficients = next(filter(None, (_coefficients(one, fisheye) for one in keys.maps)), ())
    lens = _lens(keys, any(coefficients))
    if lens == "fisheye" and not any(coefficients[4:]):  # RealSense and ROS pad to five.
        coefficients = coefficients[:4]
    camera = {"K": _matrix(keys), "lens": lens, "distortion": coefficients or None, **_size(keys)}
    return {key: value for key, value in camera.items() if value is not None}


def _names_a_lens(keys: Keys, camera: Json) -> bool:
    """`camera_model` does not, since Kalibr writes `pinhole` there for a fisheye too."""
    return "lens" in camera or _first(keys, "cameratype", "modeltype") is not None


def _check_coefficients(camera: Json, text: str) -> None:
    """Four zeros are how many programs write a plain pinhole; no fisheye is calibrated to them."""
    coefficients = camera.get("distortion", ())
    if len(coefficients) != 4:
        return
    fx, _, cx = camera["K"][0]
    is_wide = math.degrees(2 * math.atan2(cx, fx)) > _WIDEST_PLAIN_DEG
    if any(coefficients) or is_wide or _FISHEYE_WORDS.search(text):
        raise _ambiguous("k1, k2, p1, p2")


def _ambiguous(pinholes: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        "it has four distortion coefficients and no model for them, so they may be a fisheye's k1 "
        f"to k4 or a pinhole's {pinholes}; give lens as 'fisheye' or 'pinhole'"
    )


def _check_size(camera: Json, given: Json) -> str | None:
    """Refuses a size whose sides are swapped. Returns any lesser doubt, which a crop explains."""
    sides = {**given, **camera}
    confirmed = len(given) == 2 and given.items() <= camera.items()
    if confirmed or not {"width", "height"} <= sides.keys():
        return None
    width, height = (number(side, sides[side]) for side in ("width", "height"))
    cx, cy = camera["K"][0][2], camera["K"][1][2]
    off = math.hypot(cx - width / 2, cy - height / 2)
    said = f"the size {width:g}x{height:g} does not suit the principal point ({cx:g}, {cy:g})"
    if off > max(3 * math.hypot(cx - height / 2, cy - width / 2), 0.05 * max(width, height)):
        raise InvalidArgumentError(
            f"{said}, which is the middle of {height:g}x{width:g}. Swap the sides; or if they are "
            "right, have them in the file and give them as width and height too"
        )
    if not (-1 <= cx <= width and -1 <= cy <= height):
        return f"{said}, which is outside it, unless the picture is a crop"
    return None


def _lens(keys: Keys, distorted: bool) -> str | None:
    projection = _first(keys, "cameramodel", "cameratype", "modeltype")
    if "xi" in keys and projection is None:
        projection = "omnidirectional (xi)"
    model = _first(keys, "distortionmodel", "model")
    if projection is not None and _plain(projection) != "pinhole":
        model = projection
    if model is None:
        flag = _first(keys, "fisheyemodel")
        return None if flag is None else "pinhole" if _plain(flag) in ("0", "false") else "fisheye"
    if not isinstance(model, (str, int)):
        raise InvalidArgumentError("the lens model must be a name")
    model = dict(zip("012345", _REALSENSE_MODELS)).get(str(model), model)
    name = re.sub(r"^(rs2?)?distortion", "", _plain(model))
    if name in _PINHOLE_IF_ZERO and not distorted:
        return "pinhole"
    if name not in _LENS_OF_MODEL:
        unless = " unless its coefficients are all 0" if name in _PINHOLE_IF_ZERO else ""
        raise InvalidArgumentError(
            f"the lens model '{model}' is not supported{unless}; those that are, are plumb_bob "
            "(Brown-Conrady), rational_polynomial and equidistant (Kannala-Brandt)"
        )
    return _LENS_OF_MODEL[name]


def _matrix(keys: Keys) -> list[list[float]]:
    matrix = _written_matrix(keys)
    if _FROM_MATLAB in keys:  # Its first pixel is (1, 1).
        matrix[0][2] -= 1
        matrix[1][2] -= 1
    return matrix


def _written_matrix(keys: Keys) -> list[list[float]]:
    listed = next((keys[key] for key in _MATRIX_KEYS if _is_array(keys.get(key))), None)
    if listed is None:
        listed = [keys["fx"], keys.get("fy"), _first(keys, "ppx", "cx"), _first(keys, "ppy", "cy")]
    values = _flat("the camera matrix (fx, fy and the centre)", listed)
    if len(values) == 4:
        fx, fy, cx, cy = values
        skew = _scalar("skew", keys.get("skew", 0)) + fx * _scalar("alpha_c", keys.get("alphac", 0))
        return [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]
    if len(values) != 9:
        raise InvalidArgumentError(f"the camera matrix has {len(values)} numbers, not 9")
    if not any(values):
        raise InvalidArgumentError("the camera matrix is all 0: this camera is not calibrated")
    # Open3D goes by columns, as does MATLAB in IntrinsicMatrix and in any flat list.
    if ("intrinsicmatrix" in keys or _FROM_MATLAB in keys) and _is_by_columns(values):
        return [list(values[row::3]) for row in range(3)]
    return [list(values[row : row + 3]) for row in (0, 3, 6)]


def _size(keys: Keys) -> Json:
    pair = _first(keys, "resolution", "imagesize", "cameraresolution")
    if not pair or "imagewidth" in keys or "width" in keys:
        sides = {side: _first(keys, f"image{side}", side) for side in ("width", "height")}
        return {side: _scalar(side, value) for side, value in sides.items() if value is not None}
    values = _flat("the size", pair)
    if _FROM_MATLAB in keys:  # Rows and columns, and perhaps channels.
        values = values[1::-1]
    return dict(zip(("width", "height"), numbers("the size", values, 2)))


def _apply_ros_window(keys: Keys, camera: Json) -> None:
    """ROS calibrates the whole sensor, then publishes a binned part of it."""
    roi = keys["roi"] if isinstance(keys.get("roi"), Mapping) else {}
    for row, axis, side in zip(camera["K"], "xy", ("width", "height")):
        offset = _scalar(f"roi {axis}_offset", roi.get(f"{axis}_offset", 0))
        binning = max(1, _scalar(f"binning_{axis}", keys.get(f"binning{axis}", 1)))
        if offset or binning > 1:
            row[:] = row[0] / binning, row[1] / binning, (row[2] - offset + 0.5) / binning - 0.5
        if extent := _scalar(f"roi {side}", roi.get(side, 0)) or camera.get(side):
            camera[side] = extent // binning if binning > 1 else extent
