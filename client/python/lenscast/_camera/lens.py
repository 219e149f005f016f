"""A camera's lens keys, checked, and the intrinsics that follow from them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from .._errors import InvalidArgumentError, suggestion
from .poses import Matrix, number, numbers, square_matrix

# The widest field of view, across and down.
_WIDEST_DEG = {
    "pinhole": (180, 180),
    "fisheye": (360, 360),
    "orthographic": (0, 0),
    "equirectangular": (360, 180),
    "lidar": (360, 0),
}
_DEFAULT_FOV_X_DEG = {"pinhole": 60, "fisheye": 180, "lidar": 360}
_COEFFICIENT_COUNTS = {"pinhole": (4, 5, 8, 12, 14), "fisheye": (4,)}
_MOST_BEAMS = 512
_MOST_TILT = 1  # Radians.

MODIFIED_BROWN_CONRADY = "modified_brown_conrady"


class Lens(NamedTuple):
    """The fields are a camera's keys, with their defaults."""

    lens: str = "pinhole"
    distortion: tuple[float, ...] = ()
    distortion_model: str = "opencv"
    max_angle_deg: float | None = None
    elevations_deg: tuple[float, ...] = ()


PINHOLE = Lens()


def checked_lens(
    name: Any, distortion: Any, model: Any, max_angle_deg: Any, elevations_deg: Any
) -> Lens:
    if not isinstance(name, str) or name not in _WIDEST_DEG:
        hint = suggestion(str(name), _WIDEST_DEG)
        raise InvalidArgumentError(f"lens must be {', '.join(_WIDEST_DEG)}, not {name!r}{hint}")
    if name == "pinhole" and distortion is model is max_angle_deg is elevations_deg is None:
        return PINHOLE
    coefficients = _distortion(name, distortion)
    return Lens(
        name,
        coefficients,
        _distortion_model(model, coefficients),
        _max_angle(name, max_angle_deg),
        _elevations(name, elevations_deg),
    )


def fisheye_radius(angle: Any, distortion: tuple[float, ...]) -> Any:
    """How far from the centre a ray lands, before `K`. Takes a number or an array."""
    series = 0.0
    for coefficient in reversed(distortion):
        series = (series + coefficient) * angle * angle
    return angle * (1 + series)


def intrinsics(lens: Lens, width: int, height: int, **given: Any) -> Matrix:
    """`given` holds at most one of `K`, `fov_x_deg`, `fov_y_deg` and `view_width`."""
    if "K" in given:
        return _checked_matrix(lens, given["K"])
    if lens.lens == "orthographic" or "view_width" in given:
        if lens.lens != "orthographic":
            raise InvalidArgumentError("view_width needs the orthographic lens")
        if "view_width" not in given:
            raise InvalidArgumentError("an orthographic lens takes view_width, in metres, or K")
        across = down = width / positive("view_width", given["view_width"])
    elif lens.lens == "equirectangular" and not given:
        across, down = width / math.tau, height / math.pi
    elif "fov_y_deg" in given:
        across = down = _focal(lens, "fov_y_deg", given["fov_y_deg"], height)
    else:
        degrees = given.get("fov_x_deg", _DEFAULT_FOV_X_DEG.get(lens.lens))
        across = down = _focal(lens, "fov_x_deg", degrees, width)
    rows = (0.0, 1.0, 0.0) if lens.lens == "lidar" else (0.0, down, (height - 1) / 2)
    return ((across, 0.0, (width - 1) / 2), rows, (0.0, 0.0, 1.0))


def positive(key: str, value: Any) -> float:
    result = number(key, value)
    if result <= 0:
        raise InvalidArgumentError(f"{key} must be above 0, not {result:g}")
    return result


def _focal(lens: Lens, key: str, value: Any, side: int) -> float:
    degrees, widest = number(key, value), _WIDEST_DEG[lens.lens][key == "fov_y_deg"]
    if not widest:
        raise InvalidArgumentError(f"a lidar's rows are its elevations_deg, so it takes no {key}")
    if not 0 < degrees <= widest or (lens.lens == "pinhole" and degrees == widest):
        raise InvalidArgumentError(f"{key} must be between 0 and {widest}, not {degrees:g}")
    half = math.radians(degrees) / 2
    reach = math.tan(half) if lens.lens == "pinhole" else fisheye_radius(half, lens.distortion)
    if not reach > 0:
        raise InvalidArgumentError(f"distortion folds back before {key} = {degrees:g}")
    return float(side / 2 / reach)


def _checked_matrix(lens: Lens, K: Any) -> Matrix:
    matrix = square_matrix("K", K, 3)
    if matrix[1][0] != 0 or matrix[2] != (0, 0, 1) or min(matrix[0][0], matrix[1][1]) <= 0:
        raise InvalidArgumentError(
            "K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0"
        )
    if lens.lens == "lidar" and (matrix[0][1] or matrix[1] != (0, 1, 0)):
        raise InvalidArgumentError("a lidar's K must be [[fx, 0, cx], [0, 1, 0], [0, 0, 1]]")
    return matrix


def _list_of_numbers(key: str, value: Any) -> tuple[float, ...]:
    if value is None:
        return ()
    if hasattr(value, "ravel"):  # OpenCV hands out a row or a column.
        value = value.ravel()
    if isinstance(value, (str, bytes)) or not hasattr(value, "__len__"):
        raise InvalidArgumentError(f"{key} must be a list of numbers, not {value!r}")
    return numbers(key, list(value), len(value))


def _distortion(name: str, value: Any) -> tuple[float, ...]:
    coefficients = _list_of_numbers("distortion", value)
    if name == "pinhole" and len(coefficients) == 14:
        tilt = max(map(abs, coefficients[12:]))
        if tilt > _MOST_TILT:
            raise InvalidArgumentError(
                f"the tilt in distortion is at most {_MOST_TILT} radian each way, not {tilt:g}"
            )
        coefficients = coefficients if tilt else coefficients[:12]
    counts = _COEFFICIENT_COUNTS.get(name, ())
    if coefficients and len(coefficients) not in counts:
        wanted = " or ".join(map(str, counts)) or "no"
        raise InvalidArgumentError(
            f"the {name} lens takes {wanted} distortion coefficients, not {len(coefficients)}"
        )
    return coefficients


def _distortion_model(value: Any, coefficients: tuple[float, ...]) -> str:
    if not isinstance(value, (str, type(None))) or value not in (
        None,
        "opencv",
        MODIFIED_BROWN_CONRADY,
    ):
        raise InvalidArgumentError(
            f"distortion_model must be opencv or {MODIFIED_BROWN_CONRADY}, not {value!r}"
        )
    if value == MODIFIED_BROWN_CONRADY and len(coefficients) != 5:
        raise InvalidArgumentError(f"{value} needs a pinhole with 5 distortion coefficients")
    return value or "opencv"


def _max_angle(name: str, value: Any) -> float | None:
    if value is None:
        return None
    if name not in _COEFFICIENT_COUNTS:
        raise InvalidArgumentError("max_angle_deg needs a pinhole or fisheye lens")
    degrees, most = positive("max_angle_deg", value), 180 if name == "fisheye" else 89.9
    if degrees > most:
        raise InvalidArgumentError(f"max_angle_deg must be at most {most:g}, not {degrees:g}")
    return degrees


def _elevations(name: str, value: Any) -> tuple[float, ...]:
    beams = _list_of_numbers("elevations_deg", value)
    if name != "lidar":
        if beams:
            raise InvalidArgumentError("elevations_deg needs the lidar lens")
    elif not 0 < len(beams) <= _MOST_BEAMS or max(map(abs, beams)) > 90:
        raise InvalidArgumentError(
            f"a lidar takes elevations_deg: 1 to {_MOST_BEAMS} angles from -90 to 90"
        )
    return beams
