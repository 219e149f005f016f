"""Recording frames to a ROS 2 bag, through the rosbags library. ROS itself is not needed.

with lenscast.ros.Recorder("drive") as bag:
    bag.write("front", world.capture(camera))
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._camera.poses import number, rigid_pose
from .._errors import ClosedError, InvalidArgumentError
from .._frame.frame import Frame
from .._frame.point_cloud import source_in
from .._ros.messages import TF, Messages, usable_stamp
from .._ros.mounts import OPTICAL_IN_LINK, baseline_between, projected_from
from .._ros.tf_names import GIVEN, TfFrame, TfNames, checked_name, link_of, optical_of
from .._text import PathLike

try:
    from rosbags import interfaces, rosbag2, typesys
except ImportError as error:
    raise ImportError(
        "lenscast.ros needs the rosbags library: pip install 'rosbags>=0.11'", name="rosbags"
    ) from error

_STATIC = "/tf_static"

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
        compressed: Colour and depth are also written as JPEG and PNG.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        depth_encoding: str = "32FC1",
        world_frame: str = "world",
        storage: str = "sqlite3",
        compressed: bool = False,
    ) -> None:
        self._messages = Messages(self._make, depth_encoding)
        if storage not in ("sqlite3", "mcap"):
            raise InvalidArgumentError(f"storage must be 'sqlite3' or 'mcap', not {storage!r}")
        self.path = Path(path).expanduser()
        self._compressed = compressed
        self._names = TfNames(checked_name("world_frame", world_frame))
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

    def write(
        self, name: str, frame: Frame, *, objects: bool = False, points: bool | str = False
    ) -> None:
        """Record each pass, the calibration and the pose of the camera called `name`.

        With `objects`, TF also gets each of `frame.objects` as `objects/NAME`. `points` adds a
        point cloud, which a lidar always has; it may name the pass to make it from.
        """
        self._write_cameras({name: _checked_frame(frame)}, objects, points)

    def write_stereo(
        self,
        name: str,
        left: Frame,
        right: Frame,
        *,
        objects: bool = False,
        points: bool | str = False,
    ) -> None:
        """Record the frames of a `Camera.stereo` pair as `NAME/left` and `NAME/right`."""
        baseline = baseline_between(_checked_frame(left).camera, _checked_frame(right).camera)
        if not baseline or left.time != right.time:
            raise InvalidArgumentError(
                "a stereo pair is two equal cameras at one time, the second straight to the right "
                "of the first, as from Camera.stereo; record other rigs with write"
            )
        self._write_cameras({f"{name}/left": left, f"{name}/right": right}, objects, points)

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

    def _write_cameras(self, frames: dict[str, Frame], objects: bool, points: bool | str) -> None:
        stamp = _nanoseconds(next(iter(frames.values())).time)
        cameras = {name: frame.camera for name, frame in frames.items()}
        messages: list[tuple[str, Any]] = []
        unnamed: _Unnamed = []
        poses = {}
        for name, frame in frames.items():
            if stamp <= self._camera_stamps.get(checked_name("a camera's name", name), -1):
                raise InvalidArgumentError(
                    f"the time of '{name}' must rise from frame to frame, but is {frame.time:g} s; "
                    "set it with world.step(time=) or world.configure(time=)"
                )
            scans = frame.camera.lens == "lidar"
            if not scans:
                origin, baseline = projected_from(name, cameras)
                header = self._header(stamp, optical_of(origin), unnamed)
                info = self._messages.camera_info(header, frame.camera, baseline)
                messages.append((f"/{name}/camera_info", info))
            chosen = points if isinstance(points, str) else None
            source = source_in(frame, chosen) if points or scans else None
            topics = self._messages.topics(frame.camera, frame, self._compressed, source)
            for key, topic in topics.items():
                place = link_of(name) if topic.in_link else optical_of(name)
                made = topic.build(frame, self._header(stamp, place, unnamed))
                messages.append((f"/{name}/{key}", made))
            pose = frame.camera.pose
            poses[link_of(name)] = pose @ OPTICAL_IN_LINK.T
            for key, truth in frame.objects.items() if objects else ():
                poses[TfFrame("object", f"objects/{key}")] = pose @ truth.pose_in_camera
        if frames.keys() - self._camera_stamps.keys():
            # A late subscriber gets only the last message, so each one has every camera.
            mounts = [
                self._transform(stamp, link_of(name), optical_of(name), OPTICAL_IN_LINK, unnamed)
                for name in {**self._camera_stamps, **frames}
            ]
            messages.insert(0, (_STATIC, self._make(TF, transforms=mounts)))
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
            self._waiting.append(("/tf", self._make(TF, transforms=moves)))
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

    def _transform(
        self, stamp: int, parent: TfFrame, child: TfFrame, pose: NDArray[Any], unnamed: _Unnamed
    ) -> Any:
        made = self._messages.transform(self._header(stamp, parent, unnamed), "", pose)
        unnamed.append((made, "child_frame_id", child))
        return made

    def _header(self, stamp: int, frame: TfFrame, unnamed: _Unnamed) -> Any:
        header = self._messages.header(stamp)
        unnamed.append((header, "frame_id", frame))
        return header

    def _make(self, kind: str, **fields: Any) -> Any:
        # Messages wait, and meanwhile the caller may draw on the frame.
        arrays = {key: one.copy() for key, one in fields.items() if isinstance(one, np.ndarray)}
        return self._store.types[kind](**{**fields, **arrays})


def _same_pose(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return np.allclose(first, second, rtol=0, atol=1e-6)


def _checked_frame(frame: Frame) -> Frame:
    if not isinstance(frame, Frame):
        raise InvalidArgumentError(f"a camera's frame is one Frame, not a {type(frame).__name__}")
    return frame


def _nanoseconds(time: float) -> int:
    seconds = number("time", time)
    if not 0 <= seconds < 2**31:
        raise InvalidArgumentError(f"a ROS stamp is 0 to 2^31 seconds, not {seconds:g}")
    return usable_stamp(round(seconds * 1e9))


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
