"""Point clouds."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._camera.camera import Space
from .._camera.projection import CACHED_PIXELS, Floats
from .._errors import InvalidArgumentError, NotFoundError
from .._text import PathLike
from .folder import in_the_way
from .passes import FrameData

_SOURCES = ("distance", "depth", "depth_noisy")
_LEAST_COSINE = 1e-7  # What the server takes for a ray at right angles to the axis.
_LEAST_ROUNDED_COSINE = 0.05  # Rounding a depth moves its point by the inverse of the cosine.
_PLY_TYPES = {"<f4": "float", "<f8": "double", "|u1": "uchar", "<u2": "ushort", "<u4": "uint"}
_OWN_HEADER = re.compile(
    rb"ply\nformat binary_little_endian 1.0\nelement vertex \d+\n"
    rb"(property (float|double) [xyz]\n){3}"
    rb"(property (float n[xyz]|uchar (red|green|blue)|uint instance|ushort semantic)\n)*"
    rb"(property float intensity\n)?"
    rb"end_header\n"
)


@dataclass(frozen=True, eq=False, repr=False)
class PointCloud:
    """A point for each pixel that hit something, row by row. What the frame lacked is None.

    Attributes:
        points: (N, 3), in metres.
        pixels: (N, 2): the column and row that each came from.
        colors: (N, 3) of `uint8`, from `rgb`.
        normals: (N, 3), in the points' axes.
        ids: From `instance`.
        classes: From `semantic`.
        intensities: From `intensity`.
    """

    points: Floats
    pixels: NDArray[np.intp]
    colors: NDArray[np.uint8] | None
    normals: NDArray[np.float32] | None
    ids: NDArray[np.uint32] | None
    classes: NDArray[np.uint16] | None
    intensities: NDArray[np.float32] | None = None

    def save(self, path: PathLike) -> None:
        """Write a binary PLY file, with ids as `instance` and classes as `semantic`.

        It replaces a cloud that was saved in this way, and no other file.
        """
        file = Path(path).expanduser()
        if file.suffix.lower() != ".ply":
            raise InvalidArgumentError(f"a point cloud is saved as .ply, not as '{file.name}'")
        if file.exists() and file.stat().st_size > 0 and not is_saved_cloud(file):
            raise in_the_way(file)
        file.write_bytes(self._as_ply())

    def _as_ply(self) -> bytes:
        # More programs read floats, but those would blur a cloud that is far from the origin.
        far = len(self) and np.abs(self.points).max() > 16 * np.ptp(self.points, axis=0).max()
        groups: dict[str, NDArray[Any] | None] = {
            "x y z": self.points.astype("<f8" if far else "<f4"),
            "nx ny nz": self.normals,
            "red green blue": self.colors,
            "instance": self.ids,
            "semantic": self.classes,
            "intensity": self.intensities,
        }
        columns = {
            name: column
            for names, array in groups.items()
            if array is not None
            for name, column in zip(names.split(), np.atleast_2d(array.T))
        }
        rows = np.empty(len(self), [(name, column.dtype) for name, column in columns.items()])
        header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(self)}\n"
        for name, column in columns.items():
            rows[name] = column
            header += f"property {_PLY_TYPES[column.dtype.str]} {name}\n"
        return f"{header}end_header\n".encode() + rows.tobytes()

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<PointCloud of {len(self)} points>"


def is_saved_cloud(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_OWN_HEADER.match(file.read(1024)))


def source_in(frame: FrameData, source: str | None) -> str:
    """The pass that places the points: `source` if it can, or else the best that the frame has."""
    source = source or next((name for name in _SOURCES if name in frame), None)
    if source is None:
        raise NotFoundError("a point cloud needs the pass 'distance' or 'depth'")
    if source not in _SOURCES:
        raise InvalidArgumentError(f"source must be {', '.join(_SOURCES)}, not {source!r}")
    is_rounded = frame.depth_unit(source) and source != "distance"
    if is_rounded and (frame.camera._own_rays()[1][..., 2] < _LEAST_ROUNDED_COSINE).any():
        raise InvalidArgumentError(
            f"this lens sees sideways, where a PNG of '{source}' is too coarse to place a point; "
            "capture it raw, or capture 'distance'"
        )
    return source


def per_metre(directions: Floats, source: str) -> Floats:
    """How far along each ray a point moves for a metre of `source`."""
    if source == "distance":
        return directions
    cosines: Floats = np.abs(directions[..., 2:]).clip(_LEAST_COSINE)
    return directions / cosines


def cloud_of(frame: FrameData, space: Space, source: str | None) -> PointCloud:
    source = source_in(frame, source)
    pose = frame.camera._pose_in(space)
    origins, directions = frame.camera._own_rays()
    hits = np.flatnonzero(frame[source])

    def picked(image: NDArray[Any], places: NDArray[np.intp] = hits) -> NDArray[Any]:
        flat = image.reshape(-1, *image.shape[2:])
        # `take` is quicker, but would first spell out all of an array that is broadcast.
        return flat.take(places, axis=0) if flat.flags.c_contiguous else flat[places]

    def at_hits(*names: str) -> NDArray[Any] | None:
        return next((picked(frame[name]) for name in names if name in frame), None)

    lengths, normals, turn = (
        np.abs(picked(frame[source]))[:, None],
        at_hits("normal"),
        pose[:3, :3].T,
    )
    points, pixels = np.empty((len(hits), 3)), np.empty((len(hits), 2), np.intp)
    for first in range(0, len(hits), CACHED_PIXELS):
        part = slice(first, first + CACHED_PIXELS)
        own = per_metre(picked(directions, hits[part]), source) * lengths[part]
        own += picked(origins, hits[part])
        points[part] = own @ turn + pose[:3, 3]
        pixels[part, 1], pixels[part, 0] = np.divmod(hits[part], frame.camera.width)
        if normals is not None:
            normals[part] = normals[part] @ turn
    return PointCloud(
        points,
        pixels,
        at_hits("rgb_noisy", "rgb") if source == "depth_noisy" else at_hits("rgb", "rgb_noisy"),
        normals,
        at_hits("instance"),
        at_hits("semantic"),
        at_hits("intensity"),
    )
