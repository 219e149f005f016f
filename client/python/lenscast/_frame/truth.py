"""What a frame says about each object. docs/labels.md and surfaces.md define the attributes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._camera.projection import Floats
from .._json import Json

Box = tuple[int, int, int, int]

_CORNER_IS_HIGH = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(bool)
_NO_PIXEL = (np.nan, np.nan)


class Keypoint(NamedTuple):
    """`visibility` is COCO's: 0 outside the image, 1 covered, 2 seen."""

    position: Floats
    pixel: Floats
    visibility: int


@dataclass(frozen=True, eq=False)
class SurfaceView:
    """How one camera rates a surface. Only `Surface.view` fills the last two.

    Attributes:
        captured: Whether its picture was drawn for this frame, and not kept from an earlier one.
        camera_pose: The 4x4 from which its picture is taken. A mirror's is a reflection.
    """

    name: str
    id: int
    tier: str
    score: float
    coverage: float
    facing: float
    nearness: float
    priority: float
    captured: bool
    capturing: bool | None = None
    camera_pose: Floats | None = field(default=None, repr=False)


def read_view(entry: Json) -> SurfaceView:
    known: Json = {key.name: entry.get(key.name) for key in fields(SurfaceView)}
    if known["camera_pose"] is not None:
        known["camera_pose"] = np.array(known["camera_pose"], float)
    return SurfaceView(**known)


@dataclass(frozen=True, eq=False)
class _Region:
    name: str
    id: int
    label: str | None
    pixels: int
    box: Box

    def to_dict(self) -> Json:
        """What was asked for but the PNG files, as strict JSON: a pixel that is NaN is None."""
        return {
            key: _plain(value)
            for key, value in self._values().items()
            if key == "label" or not (value is None or isinstance(value, bytes))
        }

    def _values(self) -> Json:
        return {key.name: getattr(self, key.name) for key in fields(self)}


@dataclass(frozen=True, eq=False)
class Reflection(_Region):
    """The pixels of one surface through which one object is finally seen."""

    rle: Json = field(repr=False)
    png: bytes | None = field(default=None, repr=False)
    polygon: NDArray[np.int64] | None = field(default=None, repr=False)

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        return decode_rle(self.rle)


@dataclass(frozen=True, eq=False)
class ObjectTruth(_Region):
    """One object in one frame. What the capture did not ask for is None.

    Boxes are COCO's (x, y, w, h). A pixel is NaN where the lens cannot project the point. Only a
    mirror, portal or monitor has a `plane` and `reflections`.
    """

    pose_in_camera: Floats = field(repr=False)
    rle: Json = field(repr=False)
    bounds: Floats = field(repr=False)
    box_3d_pixels: Floats = field(repr=False)
    keypoints: dict[str, Keypoint] = field(repr=False)
    amodal_pixels: int | None = None
    amodal_box: Box | None = None
    visible_fraction: float | None = None
    truncation: float | None = None
    amodal_rle: Json | None = field(default=None, repr=False)
    canvas_pixels: int | None = field(default=None, repr=False)
    canvas_box: Box | None = field(default=None, repr=False)
    depth_pixels: int | None = field(default=None, repr=False)
    png: bytes | None = field(default=None, repr=False)
    amodal_png: bytes | None = field(default=None, repr=False)
    polygon: NDArray[np.int64] | None = field(default=None, repr=False)
    plane: Floats | None = field(default=None, repr=False)
    reflections: dict[str, Reflection] | None = field(default=None, repr=False)

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        return decode_rle(self.rle)

    @cached_property
    def amodal_mask(self) -> NDArray[np.bool_] | None:
        return None if self.amodal_rle is None else decode_rle(self.amodal_rle)

    @property
    def box_3d(self) -> Floats:
        """The 8 corners of `bounds` in camera axes. Bits 0, 1, 2 of an index mean high x, y, z."""
        corners = np.where(_CORNER_IS_HIGH, self.bounds[1], self.bounds[0])
        placed: Floats = corners @ self.pose_in_camera[:3, :3].T + self.pose_in_camera[:3, 3]
        return placed

    def _values(self) -> Json:
        return {**super()._values(), "box_3d": self.box_3d}


def _plain(value: Any) -> Any:
    if isinstance(value, Reflection):
        return value.to_dict()
    if isinstance(value, (dict, Keypoint)):
        members = value if isinstance(value, dict) else value._asdict()
        return {key: _plain(member) for key, member in members.items()}
    if isinstance(value, np.ndarray):
        if np.isfinite(value).all():
            return value.tolist()
        return [_plain(row) for row in value] if value.ndim > 1 else None
    return list(value) if isinstance(value, tuple) else value


def read_truth(
    entry: Json,
    names: Mapping[int, str],
    labels: Sequence[str],
    size: Sequence[int],
    files: NDArray[Any],
) -> ObjectTruth:
    """An entry of a frame's `objects`. `size` is the image's height and width."""

    def piece(place: Sequence[int]) -> bytes:
        return files[place[0] : place[0] + place[1]].tobytes()

    def rle(counts: str) -> Json:
        return {"size": list(size), "counts": counts}

    def region(seen: Json) -> tuple[str, int, str | None, int, Box]:
        label = labels[seen["label"] - 1] if seen["label"] else None
        return names[seen["id"]], seen["id"], label, seen["pixels"], tuple(seen["box"])

    def optional(seen: Json) -> Json:
        return {
            key: readers[key](seen[key]) for key in seen if key in readers and seen[key] is not None
        }

    def reflections(listed: list[Json]) -> dict[str, Reflection]:
        found = (Reflection(*region(seen), rle(seen["rle"]), **optional(seen)) for seen in listed)
        return {reflection.name: reflection for reflection in found}

    readers: Json = {
        "amodal_pixels": int,
        "amodal_box": tuple,
        "visible_fraction": float,
        "truncation": float,
        "amodal_rle": rle,
        "canvas_pixels": int,
        "canvas_box": tuple,
        "depth_pixels": int,
        "png": piece,
        "amodal_png": piece,
        "polygon": lambda flat: np.array(flat, np.int64).reshape(-1, 2),
        "plane": lambda plane: np.array(plane, float),
        "reflections": reflections,
    }
    return ObjectTruth(
        *region(entry),
        np.array(entry["pose_in_camera"], float),
        rle(entry["rle"]),
        np.array(entry["bounds"], float),
        np.array([pixel or _NO_PIXEL for pixel in entry["box_3d_pixels"]], float),
        {
            point["name"]: Keypoint(
                np.array(point["position"], float),
                np.array(point["pixel"] or _NO_PIXEL, float),
                point["visibility"],
            )
            for point in entry.get("keypoints", ())
        },
        **optional(entry),
    )


def rle_runs(rle: Json) -> NDArray[np.int64]:
    """The lengths of the gaps and runs in turn, down the columns."""
    # A run is groups of 5 bits, lowest first, of which all but the last have bit 5 set.
    groups = np.frombuffer(rle["counts"].encode(), np.uint8).astype(np.int64) - 48
    ends = np.flatnonzero(groups < 32)
    starts = np.append(0, ends[:-1] + 1)
    shifts = 5 * (np.arange(len(groups)) - np.repeat(starts, ends - starts + 1))
    groups[ends] -= 2 * (groups[ends] & 16)
    runs = np.add.reduceat(np.where(groups >= 32, groups - 32, groups) * (1 << shifts), starts)
    # From the fourth on, each is relative to the one two places before.
    runs[1::2], runs[2::2] = np.cumsum(runs[1::2]), np.cumsum(runs[2::2])
    return np.asarray(runs)


def decode_rle(rle: Json) -> NDArray[np.bool_]:
    runs = rle_runs(rle)
    by_columns = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    return np.ascontiguousarray(by_columns.reshape(rle["size"][::-1]).T)
