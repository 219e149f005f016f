"""Cameras, and the rigs that are made of them."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._errors import InvalidArgumentError, suggestion
from .._json import Json
from .._text import PathLike
from . import poses, projection
from .lens import PINHOLE, Lens, checked_lens, intrinsics, positive
from .poses import Matrix, number, numbers
from .projection import Floats

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..keys import CameraOptions, LidarOptions
    from .calibration.file import CalibrationFile

Space = Literal["world", "camera"]

_PLAIN = (("lens", "pinhole"), ("distortion_model", "opencv"))
_PLACING = frozenset({"eye", "pose", "position", "quat_xyzw", "quat_wxyz", "rpy_deg", "axes"})
_CALIBRATION_KEYS = ("path", "entry", "relative_to", "unit")


@dataclass(frozen=True, init=False, repr=False)
class Camera:
    """An immutable camera. Its axes are OpenCV's: x right, y down, z forward.

    Give the intrinsics as `K`, `fov_x_deg` or `fov_y_deg`, or for an orthographic `lens` as
    `view_width`. Give the placing as `eye` and `target`, as a camera-to-world `pose`, or as
    `position` with one rotation; `axes` says how the last two are meant. With a `parent`, that
    object's frame stands for the world, or with a `link` too, that link's. The size is 640 by 480
    unless given.
    """

    width: int
    height: int
    near: float
    far: float
    parent: str | None
    link: str | None
    baseline: float | None
    _lens: Lens
    _intrinsics: Matrix
    _pose: Matrix

    def __init__(
        self,
        width: int = 640,
        height: int | None = None,
        *,
        K: ArrayLike | None = None,
        fov_x_deg: float | None = None,
        fov_y_deg: float | None = None,
        view_width: float | None = None,
        lens: str = "pinhole",
        distortion: ArrayLike | None = None,
        distortion_model: str | None = None,
        max_angle_deg: float | None = None,
        elevations_deg: ArrayLike | None = None,
        eye: ArrayLike | None = None,
        target: ArrayLike | None = None,
        up: ArrayLike | None = None,
        pose: ArrayLike | None = None,
        position: ArrayLike | None = None,
        quat_xyzw: ArrayLike | None = None,
        quat_wxyz: ArrayLike | None = None,
        rpy_deg: ArrayLike | None = None,
        axes: str = "opencv",
        parent: str | None = None,
        link: str | None = None,
        baseline: float | None = None,
        near: float = 0.01,
        far: float = 10000.0,
        **unknown: NoReturn,
    ) -> None:
        for key in unknown:
            known = set(inspect.signature(Camera).parameters) - {"unknown"}
            raise InvalidArgumentError(f"a camera has no key '{key}'{suggestion(key, known)}")
        optics = checked_lens(lens, distortion, distortion_model, max_angle_deg, elevations_deg)
        beams = len(optics.elevations_deg)
        width = _side("width", width)
        height = (beams or 480) if height is None else _side("height", height)
        if beams and height != beams:
            raise InvalidArgumentError(f"height is {height}, but elevations_deg has {beams} beams")
        if parent is not None and not (isinstance(parent, str) and parent):
            raise InvalidArgumentError(f"parent must be an object's name, not {parent!r}")
        if link is not None and not (parent and isinstance(link, str) and link):
            raise InvalidArgumentError(f"link ({link!r}) must name a link of the camera's parent")
        near, far = number("near", near), number("far", far)
        if not 0 < near < far:
            raise InvalidArgumentError(f"near ({near:g}) must be above 0 and below far ({far:g})")

        rotations = {"quat_xyzw": quat_xyzw, "quat_wxyz": quat_wxyz, "rpy_deg": rpy_deg}
        if not (
            position is quat_xyzw is quat_wxyz is rpy_deg is None and (eye is None or pose is None)
        ):
            _at_most_one(eye=eye, pose=pose, position=position)
            _at_most_one(eye=eye, pose=pose, **rotations)
        if eye is not None or target is not None or up is not None:
            placed = _look_at(eye, target, up, axes)
        else:
            given = _place(position, **rotations) if pose is None else poses.rigid_pose(pose)
            placed = poses.in_opencv_axes(given, axes)

        scale = _at_most_one(K=K, fov_x_deg=fov_x_deg, fov_y_deg=fov_y_deg, view_width=view_width)
        vars(self).update(
            width=width,
            height=height,
            near=near,
            far=far,
            parent=parent,
            link=link,
            baseline=None if baseline is None else positive("baseline", baseline),
            _lens=optics,
            _intrinsics=intrinsics(optics, width, height, **scale),
            _pose=placed,
        )

    @classmethod
    def from_file(
        cls, path: PathLike, *, entry: str | None = None, **given: Unpack[CameraOptions]
    ) -> Camera:
        """Read a camera from a calibration file; docs/calibration.md lists the formats.

        Other keys add what the file leaves out: the placing, `max_angle_deg`, the size, or
        `lens` where it names no model. One that contradicts the file is an error.
        Of several cameras in a file, `entry` names one, or `width` and `height` pick one.
        """
        return cls._of_file(_calibration_file(path, given), entry)

    @classmethod
    def rig_from_file(
        cls,
        path: PathLike,
        *,
        entries: Sequence[str] | None = None,
        unit: str | float | None = None,
        **given: Unpack[CameraOptions],
    ) -> dict[str, Camera]:
        """Read all the cameras of a calibration file, or its `entries`, with their poses.

        A placing is the first camera's, and the others keep their poses relative to it. Where the
        file does not say what its lengths are in, `unit` is "mm", "cm", "m" or the metres in one.
        Other keys are for every camera, as in `from_file`.
        """
        return cls._rig_of_file(_calibration_file(path, given), entries, unit)

    @classmethod
    def _of_file(cls, file: CalibrationFile, entry: object) -> Camera:
        with file.blamed():
            return cls(**file.keys(file.one(entry)))

    @classmethod
    def _rig_of_file(
        cls, file: CalibrationFile, names: Sequence[str] | None, unit: object
    ) -> dict[str, Camera]:
        with file.blamed():
            entries = file.several(names)
            keys = [file.keys(entry) for entry in entries]
            cameras = [cls(**one) for one in keys]
            origin = None if _PLACING.isdisjoint(keys[0]) else cameras[0].pose
            placed = zip(cameras, file.poses(entries, unit, origin))
            rig = [cls(**{**camera.to_dict(), "pose": pose}) for camera, pose in placed]
        return dict(zip(names or (entry.name for entry in entries), rig))

    @property
    def lens(self) -> str:
        return self._lens.lens

    @property
    def distortion(self) -> tuple[float, ...]:
        """The coefficients in OpenCV's order; empty if there are none."""
        return self._lens.distortion

    @property
    def distortion_model(self) -> str:
        """Whose formula the coefficients are for: `opencv` or `modified_brown_conrady`."""
        return self._lens.distortion_model

    @property
    def max_angle_deg(self) -> float | None:
        return self._lens.max_angle_deg

    @property
    def elevations_deg(self) -> tuple[float, ...]:
        """A lidar's beams, one for each row; otherwise empty."""
        return self._lens.elevations_deg

    @property
    def K(self) -> NDArray[np.float64]:
        """A copy of the 3x3 intrinsic matrix. Whole pixel coordinates are pixel centres."""
        return np.array(self._intrinsics)

    @property
    def pose(self) -> NDArray[np.float64]:
        """A copy of the 4x4 camera-to-world matrix, always in OpenCV's axes."""
        return np.array(self._pose)

    def stereo(self, baseline: float) -> tuple[Camera, Camera]:
        """This camera and one `baseline` metres to its right, both ready for `disparity`."""
        keys = {**self.to_dict(), "baseline": positive("baseline", baseline)}
        right = self.pose
        right[:3, 3] += keys["baseline"] * right[:3, 0]
        return Camera(**keys), Camera(**{**keys, "pose": right})

    def project(self, points: ArrayLike, space: Space = "world") -> Floats:
        """The pixels (..., 2) of points (..., 3); NaN where the lens cannot project one."""
        try:
            array = np.asarray(points, float)
        except (TypeError, ValueError):
            array = np.empty(0)
        if array.shape[-1:] != (3,):
            raise InvalidArgumentError("points must be rows of 3 numbers")
        pose = self._pose_in(space)
        return projection.project(
            self._lens, self._intrinsics, (array - pose[:3, 3]) @ pose[:3, :3]
        )

    def rays(self, space: Space = "world") -> tuple[Floats, Floats]:
        """Each pixel's origin and unit direction, both (H, W, 3); NaN where it sees nothing.

        What a pixel sees is at `origin + distance * direction`.
        """
        pose = self._pose_in(space)
        origins, directions = self._own_rays()
        return origins @ pose[:3, :3].T + pose[:3, 3], directions @ pose[:3, :3].T

    def to_dict(self) -> Json:
        """The camera as a scene file holds it. `Camera(**camera.to_dict())` is an equal one."""
        keys = {
            "width": self.width,
            "height": self.height,
            "K": self._intrinsics,
            "pose": self._pose,
            "near": self.near,
            "far": self.far,
        }
        if self._lens != PINHOLE or self.parent or self.baseline:
            mount = {"parent": self.parent, "link": self.link, "baseline": self.baseline}
            optional = {**self._lens._asdict(), **mount}
            keys.update(item for item in optional.items() if item[1] and item not in _PLAIN)
        return keys

    def __repr__(self) -> str:
        keys = ", ".join(f"{key}={value!r}" for key, value in self.to_dict().items())
        return f"Camera({keys})"

    def _own_rays(self) -> tuple[Floats, Floats]:
        return projection.rays(self._lens, self._intrinsics, self.width, self.height)

    def _pose_in(self, space: Space) -> Floats:
        if space not in ("world", "camera"):
            raise InvalidArgumentError(f"space must be 'world' or 'camera', not {space!r}")
        return self.pose if space == "world" else np.eye(4)


def lidar(elevations_deg: ArrayLike, steps: int = 1024, **keys: Unpack[LidarOptions]) -> Camera:
    """A spinning lidar: a row for each beam, and `steps` columns from left to right.

    `keys` are `Camera`'s. Unless `axes` is given, a pose is in ROS's: x forward and z up.
    """
    axes = "ros" if keys.get("eye") is None else "opencv"
    beams: Json = {"lens": "lidar", "elevations_deg": elevations_deg, "axes": axes}
    beams.update(keys)
    return Camera(_side("steps", steps), **beams)


def calibrated(
    keys: Mapping[str, Any], locate: Callable[[str], Path] = Path
) -> tuple[Json, list[Path]]:
    """The keys with their `calibration` read, and the files that it comes from."""
    given = dict(keys)
    chosen = given.pop("calibration")
    if chosen is None:
        return given, []
    chosen = chosen if isinstance(chosen, Mapping) else {"path": chosen}
    for key in chosen.keys() - _CALIBRATION_KEYS:
        hint = suggestion(str(key), _CALIBRATION_KEYS)
        raise InvalidArgumentError(f"calibration has no key '{key}'{hint}")
    path, entry, other, unit = map(chosen.get, _CALIBRATION_KEYS)
    if not isinstance(path, (str, os.PathLike)):
        raise InvalidArgumentError(f"calibration needs a file's path, not {path!r}")
    if other is None and unit is not None:
        raise InvalidArgumentError("a calibration's unit needs relative_to")
    if other is not None and entry is None:
        raise InvalidArgumentError("a calibration's relative_to needs entry")
    if other is not None and all(given.get(key) is None for key in _PLACING):
        given["position"] = (0, 0, 0)
    file = _calibration_file(locate(os.fspath(path)), given)
    if other is None:
        camera = Camera._of_file(file, entry)
    else:
        camera = Camera._rig_of_file(file, [str(other), str(entry)], unit)[str(entry)]
    return camera.to_dict(), file.files


def _calibration_file(path: PathLike, given: Mapping[str, Any]) -> CalibrationFile:
    from .calibration.file import CalibrationFile  # Importing YAML takes a while.

    keys = {key: value for key, value in given.items() if value is not None}
    return CalibrationFile(Path(path).expanduser(), keys)


def _at_most_one(**options: object) -> Json:
    given = {key: value for key, value in options.items() if value is not None}
    if len(given) > 1:
        raise InvalidArgumentError("a camera takes {} or {}, not both".format(*given))
    return given


def _side(key: str, value: Any) -> int:
    pixels = number(key, value)
    if pixels < 1 or not pixels.is_integer():
        raise InvalidArgumentError(f"{key} must be a whole number from 1, not {value!r}")
    return int(pixels)


def _look_at(eye: Any, target: Any, up: Any, axes: str) -> Matrix:
    if eye is None or target is None:
        raise InvalidArgumentError("eye and target go together, and up needs both")
    if axes != "opencv":
        raise InvalidArgumentError("axes says how a pose is meant; eye and target need none")
    upward = None if up is None else numbers("up", up, 3)
    return poses.look_at(numbers("eye", eye, 3), numbers("target", target, 3), upward)


def _place(position: Any, quat_xyzw: Any, quat_wxyz: Any, rpy_deg: Any) -> Matrix:
    rotation: Matrix = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    if quat_xyzw is not None:
        rotation = poses.rotation_from_quaternion("quat_xyzw", numbers("quat_xyzw", quat_xyzw, 4))
    elif quat_wxyz is not None:
        w, x, y, z = numbers("quat_wxyz", quat_wxyz, 4)
        rotation = poses.rotation_from_quaternion("quat_wxyz", (x, y, z, w))
    elif rpy_deg is not None:
        rotation = poses.rotation_from_rpy(numbers("rpy_deg", rpy_deg, 3))
    origin = (0.0, 0.0, 0.0) if position is None else numbers("position", position, 3)
    return poses.compose(rotation, origin)
