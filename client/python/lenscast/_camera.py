"""Pinhole cameras."""

from __future__ import annotations

import inspect
import math
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _poses
from ._errors import InvalidArgumentError, suggestion
from ._poses import Matrix, number, numbers
from ._wire import Json

_DEFAULT_FOV_X_DEG = 60.0


@dataclass(frozen=True, init=False, repr=False)
class Camera:
    """An immutable pinhole camera. Its axes are OpenCV's: x right, y down, z forward.

    Give the intrinsics as `K`, `fov_x_deg` or `fov_y_deg`. Give the placing as `eye` and `target`,
    as a camera-to-world `pose`, or as `position` with one rotation; `axes` says how the last two
    are meant.
    """

    width: int
    height: int
    near: float
    far: float
    _intrinsics: Matrix
    _pose: Matrix

    def __init__(
        self,
        width: int = 640,
        height: int = 480,
        *,
        K: ArrayLike | None = None,
        fov_x_deg: float | None = None,
        fov_y_deg: float | None = None,
        eye: ArrayLike | None = None,
        target: ArrayLike | None = None,
        up: ArrayLike | None = None,
        pose: ArrayLike | None = None,
        position: ArrayLike | None = None,
        quat_xyzw: ArrayLike | None = None,
        quat_wxyz: ArrayLike | None = None,
        rpy_deg: ArrayLike | None = None,
        axes: str = "opencv",
        near: float = 0.01,
        far: float = 10000.0,
        **unknown: NoReturn,
    ) -> None:
        for key in unknown:
            known = set(inspect.signature(Camera).parameters) - {"unknown"}
            raise InvalidArgumentError(f"a camera has no key '{key}'{suggestion(key, known)}")
        width, height = _side("width", width), _side("height", height)
        near, far = number("near", near), number("far", far)
        if not 0 < near < far:
            raise InvalidArgumentError(f"near ({near:g}) must be above 0 and below far ({far:g})")

        rotations = {"quat_xyzw": quat_xyzw, "quat_wxyz": quat_wxyz, "rpy_deg": rpy_deg}
        _at_most_one(eye=eye, pose=pose, position=position)
        _at_most_one(eye=eye, pose=pose, **rotations)
        if eye is not None or target is not None or up is not None:
            placed = _look_at(eye, target, up, axes)
        else:
            given = _place(position, **rotations) if pose is None else _poses.rigid_pose(pose)
            placed = _poses.in_opencv_axes(given, axes)

        intrinsics = _intrinsics(width, height, K, fov_x_deg, fov_y_deg)
        vars(self).update(
            width=width, height=height, near=near, far=far, _intrinsics=intrinsics, _pose=placed
        )

    @property
    def K(self) -> NDArray[np.float64]:
        """A copy of the 3x3 intrinsic matrix. Whole pixel coordinates are pixel centres."""
        return np.array(self._intrinsics)

    @property
    def pose(self) -> NDArray[np.float64]:
        """A copy of the 4x4 camera-to-world matrix, always in OpenCV's axes."""
        return np.array(self._pose)

    def to_dict(self) -> Json:
        """The camera as a scene file holds it. `Camera(**camera.to_dict())` is an equal one."""
        return {
            "width": self.width,
            "height": self.height,
            "K": self._intrinsics,
            "pose": self._pose,
            "near": self.near,
            "far": self.far,
        }

    def __repr__(self) -> str:
        keys = ", ".join(f"{key}={value}" for key, value in self.to_dict().items())
        return f"Camera({keys})"


def _at_most_one(**options: object) -> None:
    given = [key for key, value in options.items() if value is not None]
    if len(given) > 1:
        raise InvalidArgumentError(f"a camera takes {given[0]} or {given[1]}, not both")


def _side(key: str, value: Any) -> int:
    pixels = number(key, value)
    if pixels < 1 or not pixels.is_integer():
        raise InvalidArgumentError(f"{key} must be a whole number from 1, not {value!r}")
    return int(pixels)


def _intrinsics(width: int, height: int, K: Any, fov_x_deg: Any, fov_y_deg: Any) -> Matrix:
    _at_most_one(K=K, fov_x_deg=fov_x_deg, fov_y_deg=fov_y_deg)
    if K is not None:
        matrix = _poses.square_matrix("K", K, 3)
        if matrix[1][0] != 0 or matrix[2] != (0, 0, 1) or min(matrix[0][0], matrix[1][1]) <= 0:
            raise InvalidArgumentError(
                "K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0"
            )
        return matrix
    if fov_y_deg is not None:
        key, side, degrees = "fov_y_deg", height, fov_y_deg
    else:
        key, side = "fov_x_deg", width
        degrees = _DEFAULT_FOV_X_DEG if fov_x_deg is None else fov_x_deg
    degrees = number(key, degrees)
    if not 0 < degrees < 180:
        raise InvalidArgumentError(f"{key} must be between 0 and 180, not {degrees:g}")
    focal = side / 2 / math.tan(math.radians(degrees) / 2)
    return ((focal, 0.0, (width - 1) / 2), (0.0, focal, (height - 1) / 2), (0.0, 0.0, 1.0))


def _look_at(eye: Any, target: Any, up: Any, axes: str) -> Matrix:
    if eye is None or target is None:
        raise InvalidArgumentError("eye and target go together, and up needs both")
    if axes != "opencv":
        raise InvalidArgumentError("axes says how a pose is meant; eye and target need none")
    upward = None if up is None else numbers("up", up, 3)
    return _poses.look_at(numbers("eye", eye, 3), numbers("target", target, 3), upward)


def _place(position: Any, quat_xyzw: Any, quat_wxyz: Any, rpy_deg: Any) -> Matrix:
    rotation: Matrix = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    if quat_xyzw is not None:
        rotation = _poses.rotation_from_quaternion("quat_xyzw", numbers("quat_xyzw", quat_xyzw, 4))
    elif quat_wxyz is not None:
        w, x, y, z = numbers("quat_wxyz", quat_wxyz, 4)
        rotation = _poses.rotation_from_quaternion("quat_wxyz", (x, y, z, w))
    elif rpy_deg is not None:
        rotation = _poses.rotation_from_rpy(numbers("rpy_deg", rpy_deg, 3))
    origin = (0.0, 0.0, 0.0) if position is None else numbers("position", position, 3)
    return _poses.compose(rotation, origin)
