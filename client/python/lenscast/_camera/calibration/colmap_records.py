"""The records of COLMAP's files. A binary one comes in the order of a text file's line."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from ..._errors import InvalidArgumentError
from ..._text import unreadable
from .source import Source

Row = Sequence[Any]

# In the order of their ids: the lens, and the parameters. Those in capitals are terms that the lens
# lacks, so they must be 0.
MODELS = {
    "SIMPLE_PINHOLE": ("pinhole", "f cx cy"),
    "PINHOLE": ("pinhole", "fx fy cx cy"),
    "SIMPLE_RADIAL": ("pinhole", "f cx cy k1"),
    "RADIAL": ("pinhole", "f cx cy k1 k2"),
    "OPENCV": ("pinhole", "fx fy cx cy k1 k2 p1 p2"),
    "OPENCV_FISHEYE": ("fisheye", "fx fy cx cy k1 k2 k3 k4"),
    "FULL_OPENCV": ("pinhole", "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6"),
    "FOV": ("pinhole", "fx fy cx cy OMEGA"),
    "SIMPLE_RADIAL_FISHEYE": ("fisheye", "f cx cy k1"),
    "RADIAL_FISHEYE": ("fisheye", "f cx cy k1 k2"),
    "THIN_PRISM_FISHEYE": ("fisheye", "fx fy cx cy k1 k2 P1 P2 k3 k4 SX1 SY1"),
    "RAD_TAN_THIN_PRISM_FISHEYE": ("fisheye", "fx fy cx cy k1 k2 k3 k4 K4 K5 P0 P1 S0 S1 S2 S3"),
    "SIMPLE_DIVISION": ("pinhole", "f cx cy K"),
    "DIVISION": ("pinhole", "fx fy cx cy K"),
    "SIMPLE_FISHEYE": ("fisheye", "f cx cy"),
    "FISHEYE": ("fisheye", "fx fy cx cy"),
    "EUCM": ("pinhole", "fx fy cx cy ALPHA beta"),
    "EQUIRECTANGULAR": ("equirectangular", "w h"),
}
_MOST_IMAGES = 100_000
_LONGEST_NAME = 4096
_POINT_BYTES = 24


def cameras(source: Source) -> list[Row]:
    """Each has its id, model, width, height and parameters."""
    if source.is_binary:
        return [_camera(stream) for stream in _records(io.BytesIO(source.data))]
    return list(_lines(source.text.split("\n"), 4))


def rigs(source: Source) -> list[Row]:
    """Each has its id, count and first sensor, then each other sensor with any pose from that."""
    if source.is_binary:
        return [_rig(stream) for stream in _records(io.BytesIO(source.data))]
    return list(_lines(source.text.split("\n"), 2))


def images(path: Path) -> list[Row]:
    """Each has its id, pose, camera and name. Their points, which may be gigabytes, are skipped."""
    try:
        if path.suffix == ".bin":
            with path.open("rb") as binary:
                return _limited(map(_image, _records(binary)))
        with path.open(encoding="utf-8-sig", errors="replace") as text:
            rows = _lines(text, 10, skipping=True)
            return _limited([*row[:9], " ".join(row[9:])] for row in rows)
    except OSError as error:
        raise unreadable(path, error) from None


def _limited(rows: Iterator[Row]) -> list[Row]:
    first = list(islice(rows, _MOST_IMAGES + 1))
    if len(first) > _MOST_IMAGES:
        raise InvalidArgumentError(f"it has over {_MOST_IMAGES:,} images, the limit")
    return first


def _lines(lines: Iterable[str], least: int, *, skipping: bool = False) -> Iterator[Row]:
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if (words := line.split()) and not words[0].startswith("#"):
            if len(words) < least or not words[0].isdecimal():
                raise _damaged(f"needs an id and {least - 1} more words on line {number}")
            yield words
            if skipping:
                next(numbered, None)


def _take(stream: BinaryIO, layout: str) -> tuple[Any, ...]:
    try:
        return struct.unpack(f"<{layout}", stream.read(struct.calcsize(f"<{layout}")))
    except struct.error:
        raise _damaged("ends too soon") from None


def _damaged(fault: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"as a file of COLMAP's, it {fault}")


def _records(stream: BinaryIO) -> Iterator[BinaryIO]:
    for _ in range(_take(stream, "Q")[0]):
        yield stream
    if stream.read(1):
        raise _damaged("goes on after its last record")


def _camera(stream: BinaryIO) -> Row:
    camera, number, width, height = _take(stream, "IiQQ")
    if not 0 <= number < len(MODELS):
        raise _damaged(f"has the unknown model {number}")
    model, (_, parameters) = list(MODELS.items())[number]
    return camera, model, width, height, *_take(stream, f"{len(parameters.split())}d")


def _rig(stream: BinaryIO) -> Row:
    row = list(_take(stream, "II"))
    for index in range(row[1]):
        kind, sensor = _take(stream, "iI")
        row += ["CAMERA" if kind == 0 else "OTHER", sensor]
        if index:
            (posed,) = _take(stream, "B")
            row += [posed, *_take(stream, "7d" if posed else "")]
    return row


def _image(stream: BinaryIO) -> Row:
    row, start = _take(stream, "I7dI"), stream.tell()
    name, ended, _ = stream.read(_LONGEST_NAME).partition(b"\0")
    stream.seek(start + len(name) + 1)
    end = _take(stream, "Q")[0] * _POINT_BYTES + stream.tell()
    if not ended or end > stream.seek(0, io.SEEK_END):
        raise _damaged("ends too soon")
    stream.seek(end)
    return *row, name.decode(errors="replace")
