"""Checked numbers and rigid poses, in plain Python: NumPy is slower on so few values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .._errors import InvalidArgumentError

Vector = Sequence[float]
Matrix = Sequence[Vector]

_RIGID_TOLERANCE = 1e-3
_PARALLEL = 1e-9
_SURELY_FINITE = 1e300


def numbers(key: str, value: Any, count: int) -> tuple[float, ...]:
    try:
        result = () if isinstance(value, (str, bytes)) else tuple(map(float, value))
    except (TypeError, ValueError, OverflowError):
        result = ()
    if len(result) != count:
        wanted = f"{count} numbers, not {value!r}" if count > 1 else f"a number, not {value[0]!r}"
        raise InvalidArgumentError(f"{key} must be {wanted}")
    if not all(map(math.isfinite, result)):
        raise InvalidArgumentError(f"{key} must be finite, but holds NaN or infinity: {result}")
    return result


def number(key: str, value: Any) -> float:
    if type(value) in (float, int) and -_SURELY_FINITE < value < _SURELY_FINITE:
        return float(value)
    return numbers(key, (value,), 1)[0]


def square_matrix(key: str, value: Any, size: int) -> Matrix:
    rows = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(rows, (list, tuple, Sequence)) or len(rows) != size:
        raise InvalidArgumentError(f"{key} must be a {size}x{size} matrix")
    key = f"each row of {key}"
    return tuple([numbers(key, row, size) for row in rows])


def _cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _length(vector: Vector, complaint: str, least: float = 0.0) -> float:
    length = math.hypot(*vector)
    if length == 0 or length < least:
        raise InvalidArgumentError(complaint)
    return length


def _unit(vector: Vector, complaint: str, least: float = 0.0) -> Vector:
    length = _length(vector, complaint, least)
    return (vector[0] / length, vector[1] / length, vector[2] / length)


def compose(rotation: Matrix, position: Vector) -> Matrix:
    return (*((*row, offset) for row, offset in zip(rotation, position)), (0.0, 0.0, 0.0, 1.0))


def rigid_pose(value: Any) -> Matrix:
    pose = square_matrix("pose", value, 4)
    if math.dist(pose[3], (0, 0, 0, 1)) > _RIGID_TOLERANCE:
        raise InvalidArgumentError("the last row of pose must be 0, 0, 0, 1; is it transposed?")
    x, y, z = pose[:3]
    errors = (_dot(x, x) - 1, _dot(y, y) - 1, _dot(x, y), math.dist(_cross(x, y), z[:3]))
    if max(map(abs, errors)) > _RIGID_TOLERANCE:
        raise InvalidArgumentError("pose must be a rotation and a translation, without scale")
    return pose


def rotation_from_quaternion(key: str, xyzw: Vector) -> Matrix:
    length = _length(xyzw, f"{key} must not be all zeros")
    x, y, z, w = (value / length for value in xyzw)
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )


def rotation_from_rpy(degrees: Vector) -> Matrix:
    sr, sp, sy = (math.sin(math.radians(angle)) for angle in degrees)
    cr, cp, cy = (math.cos(math.radians(angle)) for angle in degrees)
    return (
        (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
        (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
        (-sp, cp * sr, cp * cr),
    )


def look_at(eye: Vector, target: Vector, up: Vector | None) -> Matrix:
    """The pose, in OpenCV's axes, of a camera at `eye` that looks at `target`."""
    sight = (target[0] - eye[0], target[1] - eye[1], target[2] - eye[2])
    forward = _unit(sight, "eye and target must differ")
    if up is None:
        up = (0.0, 0.0, 1.0) if math.hypot(forward[0], forward[1]) >= _PARALLEL else (0.0, 1.0, 0.0)
    else:
        up = _unit(up, "up must not be all zeros")
    right = _unit(_cross(forward, up), "up must not be along the line of sight", _PARALLEL)
    return (*zip(right, _cross(forward, right), forward, eye), (0.0, 0.0, 0.0, 1.0))


def in_opencv_axes(pose: Matrix, axes: str) -> Matrix:
    if axes == "opencv":
        return pose
    if axes == "opengl":
        return (*((x, -y, -z, offset) for x, y, z, offset in pose[:3]), pose[3])
    if axes == "ros":
        return (*((-y, -z, x, offset) for x, y, z, offset in pose[:3]), pose[3])
    raise InvalidArgumentError(f"axes must be 'opencv', 'opengl' or 'ros', not {axes!r}")
