"""Recording frames to a ROS 2 bag, through the rosbags library. ROS itself is not needed.

with lenscast.ros.Recorder("drive") as bag:
    bag.write("front", world.capture(camera))
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._camera.camera import Camera
from .._camera.poses import in_opencv_axes, number, rigid_pose
from .._errors import ClosedError, InvalidArgumentError
from .._frame.frame import Frame
from .._frame.passes import ID_PASSES, LENGTH_PASSES
from .._text import PathLike
from ._tf_names import GIVEN, TfFrame, TfNames

try:
    from rosbags import interfaces, rosbag2, typesys
except ImportError as error:
    raise ImportError(
        "lenscast.ros needs the rosbags library: pip install 'rosbags>=0.11'", name="rosbags"
    ) from error

_NAME = re.compile(r"[A-Za-z](_?[A-Za-z0-9])*(/[A-Za-z](_?[A-Za-z0-9])*)*")
_CHANNELS = {"uint8": "8U", "uint16": "16U", "uint32": "32S", "float32": "32F"}
_OPTICAL_IN_LINK = np.array(in_opencv_axes(np.eye(4).tolist(), "ros"))
_STATIC = "/tf_static"

_Messages = Iterator[tuple[str, Any]]
_Poses = Mapping[TfFrame, NDArray[Any]]
_Unnamed = list[tuple[Any, str, TfFrame]]  # Parts of messages, and the fields that name a frame.


class Recorder:
    """A new ROS 2 bag. Its messages are stamped with the frames' `time`.

    A refused call writes nothing. The bag is complete after `close` or a `with` block.

    Args:
        path: The bag's folder, which must not exist.
        depth_encoding: `32FC1` for metres, or `16UC1` for millimetres.
        world_frame: The root of the TF tree.
        storage: `sqlite3` or `mcap`.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        depth_encoding: str = "32FC1",
        world_frame: str = "world",
        storage: str = "sqlite3",
    ) -> None:
        if depth_encoding not in ("32FC1", "16UC1"):
            raise InvalidArgumentError(
                f"depth_encoding must be '32FC1' or '16UC1', not {depth_encoding!r}"
            )
        if storage not in ("sqlite3", "mcap"):
            raise InvalidArgumentError(f"storage must be 'sqlite3' or 'mcap', not {storage!r}")
        self.path = Path(path).expanduser()
        self._in_millimetres = depth_encoding == "16UC1"
        self._names = TfNames(_checked_name("world_frame", world_frame))
        self._store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
        self._topics: dict[str, interfaces.Connection] = {}
        self._camera_stamps: dict[str, int] = {}
        self._last_poses: dict[TfFrame, tuple[int, NDArray[Any]]] = {}
        # One stamp's messages wait, with their frames unnamed, for the links of that stamp.
        self._stamp = 0
        self._waiting: list[tuple[str, Any]] = []
        self._unnamed: _Unnamed = []
        plugin = rosbag2.StoragePlugin[storage.upper()]
        try:
            # Humble and Iron cannot read the QoS profiles of version 9.
            writer = rosbag2.Writer(self.path, version=8, storage_plugin=plugin)
            writer.open()
        except rosbag2.WriterError:
            raise InvalidArgumentError(f"{self.path} exists; give the bag a new name") from None
        except OSError as error:
            raise InvalidArgumentError(f"cannot make {self.path}: {error.strerror}") from None
        self._writer: rosbag2.Writer | None = writer

    def write(self, name: str, frame: Frame, *, objects: bool = False) -> None:
        """Record each pass, the calibration and the pose of the camera called `name`.

        With `objects`, TF also gets each of `frame.objects` as `objects/NAME`.
        """
        self._write_cameras({name: _checked_frame(frame)}, objects)

    def write_stereo(self, name: str, left: Frame, right: Frame, *, objects: bool = False) -> None:
        """Record the frames of a `Camera.stereo` pair as `NAME/left` and `NAME/right`."""
        baseline = _baseline(_checked_frame(left), _checked_frame(right))
        self._write_cameras({f"{name}/left": left, f"{name}/right": right}, objects, baseline)

    def write_poses(self, poses: Mapping[str, ArrayLike], time: float, *, prefix: str = "") -> None:
        """Add frames to TF: `{name: 4x4 pose in the world}`, such as a robot's `links`.

        `prefix` goes before each name, to tell two robots' links apart.
        """
        stamp, frames = _nanoseconds(time), {}
        for name, pose in poses.items():
            if not isinstance(name, str) or not name or f"{prefix}{name}".startswith("/"):
                raise InvalidArgumentError(f"{name!r} cannot be a TF frame below the world's")
            frame, matrix = TfFrame(GIVEN, f"{prefix}{name}"), np.array(rigid_pose(pose))
            if frame.wanted == self._names.root.wanted:
                if frame not in self._last_poses and _same_pose(matrix, np.eye(4)):
                    continue  # It is the world's frame.
            elif self._owner_after(stamp, frame) != frame:
                raise InvalidArgumentError(
                    f"'{frame.wanted}' has been another TF frame since an earlier time; write "
                    "these poses from the first time on, or give them a prefix"
                )
            frames[frame] = matrix
        self._commit(stamp, [], frames, [])

    def close(self) -> None:
        if writer := self._writer:
            try:
                self._flush()
            finally:
                self._writer = None
                writer.close()

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _write_cameras(self, frames: dict[str, Frame], objects: bool, baseline: float = 0) -> None:
        first = next(iter(frames))
        stamp = _nanoseconds(frames[first].time)
        messages: list[tuple[str, Any]] = []
        unnamed: _Unnamed = []
        poses = {}
        for name, frame in frames.items():
            if stamp <= self._camera_stamps.get(_checked_name("a camera's name", name), -1):
                raise InvalidArgumentError(
                    f"the time of '{name}' must rise from frame to frame, but is {frame.time:g} s; "
                    "set it with world.step(time=) or world.configure(time=)"
                )
            # A stereo pair's P projects from the left camera's frame, so that is its frame_id.
            headers = self._header(stamp), self._header(stamp)
            unnamed += [(h, "frame_id", _optical(n)) for h, n in zip(headers, (first, name))]
            info = self._camera_info(headers[0], frame.camera, 0 if name == first else baseline)
            messages += [(f"/{name}/camera_info", info), *self._images(headers[1], name, frame)]
            pose = frame.camera.pose
            poses[_link(name)] = pose @ _OPTICAL_IN_LINK.T
            for key, truth in frame.objects.items() if objects else ():
                poses[TfFrame("object", f"objects/{key}")] = pose @ truth.pose_in_camera
        if frames.keys() - self._camera_stamps.keys():
            # A late subscriber gets only the last message, so each one has every camera.
            mounts = [
                self._transform(stamp, _link(name), _optical(name), _OPTICAL_IN_LINK, unnamed)
                for name in {**self._camera_stamps, **frames}
            ]
            messages.insert(0, (_STATIC, self._make("tf2_msgs/msg/TFMessage", mounts)))
        self._commit(stamp, messages, poses, unnamed)
        self._camera_stamps.update(dict.fromkeys(frames, stamp))

    def _owner_after(self, stamp: int, frame: TfFrame) -> TfFrame:
        """The frame that has its name, once the messages of other stamps are written."""
        if stamp != self._stamp:
            self._flush()
        return self._names.owner(frame.wanted) or frame

    def _commit(
        self, stamp: int, messages: list[tuple[str, Any]], poses: _Poses, unnamed: _Unnamed
    ) -> None:
        if not self._writer:
            raise ClosedError(f"the bag {self.path} is closed")
        fresh = {frame: pose for frame, pose in poses.items() if self._is_new(stamp, frame, pose)}
        if stamp != self._stamp:
            self._flush()
        if fresh:
            root = self._names.root
            moves = [self._transform(stamp, root, *move, unnamed) for move in fresh.items()]
            self._waiting.append(("/tf", self._make("tf2_msgs/msg/TFMessage", moves)))
        self._stamp = stamp
        self._waiting += messages
        self._unnamed += unnamed
        self._last_poses.update((frame, (stamp, pose)) for frame, pose in fresh.items())

    def _is_new(self, stamp: int, frame: TfFrame, pose: NDArray[Any]) -> bool:
        """TF complains of repeats, as when two cameras see one object."""
        last_stamp, last_pose = self._last_poses.get(frame, (None, pose))
        if last_stamp == stamp and not _same_pose(pose, last_pose):
            advice = "; give each robot's links a prefix" if frame.kind == GIVEN else ""
            raise InvalidArgumentError(f"'{frame.wanted}' has another pose at this time{advice}")
        return last_stamp != stamp

    def _flush(self) -> None:
        waiting, unnamed, self._waiting, self._unnamed = self._waiting, self._unnamed, [], []
        self._names.assign(frame for _, _, frame in unnamed)
        for part, field, frame in unnamed:
            setattr(part, field, self._names[frame])
        for topic, message in waiting:
            self._write_message(topic, message)

    def _write_message(self, topic: str, message: Any) -> None:
        assert self._writer
        kind = message.__msgtype__
        if topic not in self._topics:
            self._topics[topic] = self._writer.add_connection(
                topic,
                kind,
                typestore=self._store,
                offered_qos_profiles=[_latched()] if topic == _STATIC else [],
            )
        data = self._store.serialize_cdr(message, kind)
        self._writer.write(self._topics[topic], self._stamp, data)

    def _images(self, header: Any, name: str, frame: Frame) -> _Messages:
        for key in frame:
            pixels, encoding = _encode(frame, key, self._in_millimetres)
            data = np.frombuffer(pixels.tobytes(), np.uint8)  # A copy: the caller may draw on them.
            height, width = pixels.shape[:2]
            fields = (header, height, width, encoding, 0, data.size // height, data)
            topic = f"/{name}/{'image_raw' if key == 'rgb' else key}"
            yield topic, self._make("sensor_msgs/msg/Image", *fields)
        if passes := [key for key in ID_PASSES if key in frame]:
            ids = json.dumps(frame._ids_in_view(*passes))
            yield f"/{name}/ids", self._make("std_msgs/msg/String", ids)
        if "semantic" in frame:
            yield f"/{name}/labels", self._make("std_msgs/msg/String", json.dumps(frame.labels))

    def _camera_info(self, header: Any, camera: Camera, baseline: float) -> Any:
        model, coefficients = _distortion(camera)
        projection = camera.K @ np.column_stack([np.eye(3), (-baseline, 0, 0)])
        return self._make(
            "sensor_msgs/msg/CameraInfo",
            header=header,
            height=camera.height,
            width=camera.width,
            distortion_model=model,
            d=coefficients,
            k=camera.K.ravel(),
            r=np.eye(3).ravel(),
            p=projection.ravel(),
            binning_x=0,
            binning_y=0,
            roi=self._make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False),
        )

    def _transform(
        self, stamp: int, parent: TfFrame, child: TfFrame, pose: NDArray[Any], unnamed: _Unnamed
    ) -> Any:
        transform = self._make(
            "geometry_msgs/msg/Transform",
            self._make("geometry_msgs/msg/Vector3", *pose[:3, 3].tolist()),
            self._make("geometry_msgs/msg/Quaternion", *_quaternion_xyzw(pose[:3, :3])),
        )
        made = self._make("geometry_msgs/msg/TransformStamped", self._header(stamp), "", transform)
        unnamed += [(made.header, "frame_id", parent), (made, "child_frame_id", child)]
        return made

    def _header(self, stamp: int) -> Any:
        time = self._make("builtin_interfaces/msg/Time", *divmod(stamp, 10**9))
        return self._make("std_msgs/msg/Header", time, "")

    def _make(self, kind: str, *fields: Any, **named: Any) -> Any:
        return self._store.types[kind](*fields, **named)


def _link(camera: str) -> TfFrame:
    return TfFrame("link", f"{camera}_link")


def _optical(camera: str) -> TfFrame:
    return TfFrame("optical", f"{camera}_optical_frame")


def _same_pose(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return np.allclose(first, second, rtol=0, atol=1e-6)


def _checked_name(key: str, name: str) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InvalidArgumentError(
            f"{key} must be a ROS name such as 'front' or 'arm/wrist_2', not {name!r}"
        )
    return name


def _checked_frame(frame: Frame) -> Frame:
    if not isinstance(frame, Frame):
        raise InvalidArgumentError(f"a camera's frame is one Frame, not a {type(frame).__name__}")
    return frame


def _nanoseconds(time: float) -> int:
    seconds = number("time", time)
    if not 0 <= seconds < 2**31:
        raise InvalidArgumentError(f"a ROS stamp is 0 to 2^31 seconds, not {seconds:g}")
    return max(round(seconds * 1e9), 1)  # To tf2, a stamp of 0 means the latest.


def _baseline(left: Frame, right: Frame) -> float:
    offset = np.linalg.inv(left.camera.pose) @ right.camera.pose
    baseline, offset[0, 3] = float(offset[0, 3]), 0
    optics = [
        (frame.time, camera.width, camera.height, camera.lens, camera.K.tolist())
        for frame, camera in ((left, left.camera), (right, right.camera))
    ]
    if baseline <= 0 or not np.allclose(offset, np.eye(4), atol=1e-6) or optics[0] != optics[1]:
        raise InvalidArgumentError(
            "a stereo pair is two equal cameras at one time, the second straight to the right of "
            "the first, as from Camera.stereo; record other rigs with write"
        )
    return baseline


def _distortion(camera: Camera) -> tuple[str, NDArray[np.float64]]:
    """The model's name and coefficients."""
    coefficients = np.zeros(14)
    coefficients[: len(camera.distortion)] = camera.distortion
    if camera.lens not in ("pinhole", "fisheye"):
        raise InvalidArgumentError(f"ROS's CameraInfo cannot describe the {camera.lens} lens")
    if camera.K[0, 1]:
        raise InvalidArgumentError("ROS's CameraInfo cannot describe skew")
    if camera.distortion_model != "opencv" and coefficients[2:4].any():
        raise InvalidArgumentError(
            f"ROS's CameraInfo cannot describe {camera.distortion_model} distortion; a camera with "
            "the same coefficients and no distortion_model is a plumb_bob one close to it"
        )
    if coefficients[12:].any():
        raise InvalidArgumentError("ROS's CameraInfo cannot describe a tilted sensor")
    if coefficients[8:].any():
        raise InvalidArgumentError("ROS's CameraInfo cannot describe thin prism distortion")
    if camera.lens == "fisheye":
        return "equidistant", coefficients[:4]
    if coefficients[5:].any():
        return "rational_polynomial", coefficients[:8]
    return "plumb_bob", coefficients[:5]


def _encode(frame: Frame, key: str, in_millimetres: bool) -> tuple[NDArray[Any], str]:
    pixels = frame[key]
    if key in LENGTH_PASSES and in_millimetres:
        steps = np.rint(pixels * 1000.0)
        pixels = np.where((steps > 0) & (steps <= 0xFFFF), steps, 0).astype(np.uint16)
    elif key in LENGTH_PASSES:
        # REP 117: +Inf says that the ray is free, which a dropout or a blind pixel does not know.
        unsure = key == "depth_noisy" or frame.camera.max_angle_deg is not None
        missing = np.where((pixels < 0) | unsure, np.float32("nan"), np.float32("inf"))
        pixels = np.where(pixels > 0, pixels, missing)
    elif pixels.dtype == bool:
        return pixels * np.uint8(255), "mono8"
    elif pixels.dtype == np.uint8 and pixels.ndim == 3:
        return pixels, "rgb8"
    return pixels, f"{_CHANNELS[pixels.dtype.name]}C{np.atleast_3d(pixels).shape[2]}"


def _quaternion_xyzw(rotation: NDArray[Any]) -> list[float]:
    # This matrix is 4 q q^T. Its row with the largest diagonal is q, scaled and well conditioned.
    trace, skew = np.trace(rotation), rotation - rotation.T
    outer = np.empty((4, 4))
    outer[:3, :3] = rotation + rotation.T + (1 - trace) * np.eye(3)
    outer[3] = outer[:, 3] = (skew[2, 1], skew[0, 2], skew[1, 0], 1 + trace)
    row = outer[outer.diagonal().argmax()]
    return [float(value) for value in row / np.linalg.norm(row)]


def _latched() -> interfaces.Qos:
    unset = interfaces.QosTime(0, 0)
    return interfaces.Qos(
        history=interfaces.QosHistory.KEEP_LAST,
        depth=1,
        reliability=interfaces.QosReliability.RELIABLE,
        durability=interfaces.QosDurability.TRANSIENT_LOCAL,
        deadline=unset,
        lifespan=unset,
        liveliness=interfaces.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )
