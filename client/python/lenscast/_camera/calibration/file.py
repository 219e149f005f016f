"""A calibration file's cameras: finding its format, choosing among them, and placing a rig."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..._errors import Error, InvalidArgumentError
from ..._json import Json
from ..lens import positive
from ..projection import Floats
from . import bop, colmap, kalibr, nerf, nested, oak, opencv_stereo, orb_slam, zed
from .entry import WORLD, Entry, inverse
from .source import Source
from .values import Unread

# Each gives nothing for a file that is not its own. Those that need no tree of keys come first.
_READERS = (colmap, zed, oak, nerf, bop, orb_slam, kalibr, opencv_stereo, nested)
_IN_A_FOLDER = ("cameras.bin", "cameras.txt", "transforms.json")
_METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0}
_MOST_LISTED = 20


class CalibrationFile:
    """`given` has the user's keys for its cameras. Those may add to the file, not contradict it."""

    def __init__(self, path: Path, given: Json) -> None:
        self.path = next((path / name for name in _IN_A_FOLDER if (path / name).is_file()), path)
        self._given = given
        size: Json = {side: given[side] for side in ("width", "height") if side in given}
        self._source = Source(self.path, size, given.get("lens"))
        with self.blamed():
            found = (reader.read(self._source) for reader in _READERS)
            self._entries: list[Entry] = next(filter(None, found), [])
            if not self._entries:
                raise InvalidArgumentError(_why_unknown(self._source))

    @property
    def files(self) -> list[Path]:
        """Those that have been read so far."""
        return self._source.files

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Puts the path in front of errors."""
        try:
            with np.errstate(all="ignore"):  # What is not finite is refused later.
                yield
        except Error as error:
            raise error.within(self.path) from None
        except RecursionError:
            raise InvalidArgumentError(f"{self.path} is nested too deeply") from None

    def one(self, name: object) -> Entry:
        """The camera of that name and of the given size. Equal ones need no choosing."""
        named = self._entries
        if name is not None:
            word = str(name).lower()
            named = [entry for entry in named if entry.name == str(name)] or [
                entry for entry in named if word in map(str.lower, (entry.name, *entry.aliases))
            ]
            if not named:
                raise InvalidArgumentError(
                    f"it has no entry '{name}', but {_listed(self._entries)}"
                )
        chosen = self._of_given_size(named) if len(named) > 1 else named
        if not chosen or not _are_equal(chosen):
            raise InvalidArgumentError(
                f"choose one of its cameras by entry or by size: {_listed(chosen or named)}"
            )
        return chosen[0]

    def several(self, names: Sequence[object] | None) -> list[Entry]:
        """Those named, or else all. The given size chooses among those that share a name."""
        if names is not None:
            if isinstance(names, str) or not names:
                raise InvalidArgumentError(f"entries must be a list of names, not {names!r}")
            return [self.one(name) for name in names]
        counts = Counter(entry.name for entry in self._entries)
        entries = [entry for entry in self._entries if counts[entry.name] == 1]
        shared = [entry for entry in self._entries if counts[entry.name] > 1]
        sized = self._of_given_size(shared)
        if sorted(entry.name for entry in sized) != sorted({entry.name for entry in shared}):
            raise InvalidArgumentError(f"choose among its cameras by size: {_listed(shared)}")
        return entries + sized

    def keys(self, entry: Entry) -> Json:
        """For `Camera`."""
        read = {**entry.size(), **entry.optics()}
        for key in read.keys() & self._given.keys():
            if not np.array_equal(read[key], self._given[key]):
                raise InvalidArgumentError(f"it gives {key} as {read[key]}, not {self._given[key]}")
        if not {"width", "height"} <= read.keys() | self._given.keys():
            raise InvalidArgumentError("it has no image size; give width and height")
        return {**read, **self._given}

    def poses(self, entries: list[Entry], unit: Any, origin: Floats | None) -> list[Floats]:
        """With the first at `origin`. Without one, in the file's world, or else from the first."""
        by_name = {entry.name: entry for entry in (*self._entries, *entries)}
        placed: dict[str, tuple[str, Floats]] = {}
        for entry in entries:
            _place(entry.name, by_name, unit, placed)
        (frame, first), poses = placed[entries[0].name], []
        if origin is None:
            origin = first if frame == WORLD else np.eye(4)
        for entry in entries:
            if placed[entry.name][0] != frame:
                raise InvalidArgumentError(
                    f"found no pose of its camera '{entry.name}' relative to '{entries[0].name}'; "
                    "name a rig's cameras as entries, or read each by itself"
                )
            poses.append(origin @ inverse(first) @ placed[entry.name][1])
        return [origin, *poses[1:]]

    def _of_given_size(self, entries: list[Entry]) -> list[Entry]:
        """Or else, those that have no size of their own."""
        given = self._source.size.items()
        sized = [e for e in entries if not given or given <= e.size().items()]
        return sized or [entry for entry in entries if not entry.size()]


def _place(
    name: str, entries: dict[str, Entry], unit: Any, placed: dict[str, tuple[str, Floats]]
) -> None:
    """Adds the frame in which a camera's chain of mounts ends, and its pose there in metres."""
    chain = {}
    while name not in placed:
        if name in chain:
            raise InvalidArgumentError(f"its camera '{name}' is placed relative to itself")
        if mount := entries[name].mount() if name in entries else None:
            chain[name], name = mount, mount.frame
        else:
            placed[name] = name, np.eye(4)
    for name, mount in reversed(chain.items()):
        pose, (frame, parent) = mount.pose.copy(), placed[mount.frame]
        pose[:3, 3] *= _metres(mount.unit, unit)
        placed[name] = frame, parent @ pose


def _metres(stated: str | None, given: Any) -> float:
    if stated is None and given is None:
        raise InvalidArgumentError(
            "it does not say what unit its lengths are in; give unit as 'mm', 'cm', 'm', or the "
            "metres in one"
        )
    if isinstance(given, str) and given not in _METRES:
        raise InvalidArgumentError(f"unit must be mm, cm, m or a number, not {given!r}")
    given = stated if given is None else given
    metres = _METRES[given] if isinstance(given, str) else positive("unit", given)
    if stated and metres != _METRES[stated]:
        raise InvalidArgumentError(f"it gives unit as {stated}, not {given}")
    return metres


def _are_equal(entries: list[Entry]) -> bool:
    if len(entries) == 1:
        return True
    first, *others = entries
    if any(entry.size() != first.size() for entry in others):
        return False
    optics = first.optics()  # Its fault is worth more than the list of names.
    try:
        return all(entry.optics() == optics for entry in others)
    except InvalidArgumentError:
        return False


def _listed(entries: list[Entry]) -> str:
    counts, names = Counter(entry.name for entry in entries), []
    for entry in entries[:_MOST_LISTED]:
        size = "x".join(f"{side:g}" for side in entry.size().values())
        name = entry.name or "one without a name"
        names.append(f"{name} ({size})" if size and counts[entry.name] > 1 else name)
    more = len(entries) - len(names)
    return ", ".join(names) + (f" and {more} more" if more else "")


def _why_unknown(source: Source) -> str:
    if source.is_binary and source.head.startswith((b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5")):
        return "it begins as a pickle does, and those are never loaded; save it with numpy.savez"
    unread = [(key, one) for key, one in source.top.items() if isinstance(one, Unread)]
    return (
        "found no calibration in it. Those of OpenCV, ROS, RealSense, Kalibr, Open3D, MATLAB, "
        "COLMAP, nerfstudio, BOP, ORB-SLAM, OAK and ZED are read, and any YAML, JSON, XML or "
        ".npz with camera_matrix, K, or fx, fy, cx and cy"
    ) + "".join(f". '{key}' {one.reason}" for key, one in unread[:1] if "pickle" in one.reason)
