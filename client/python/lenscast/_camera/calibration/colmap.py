"""COLMAP's models: the cameras, with the poses of any rigs, or the images, with their own.

Its pixels have their centres at halves, and its lengths have no unit.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import cache, partial

from ..._errors import InvalidArgumentError
from ..._json import Json
from ..poses import rotation_from_quaternion
from . import colmap_records as records
from .colmap_records import MODELS, Row
from .entry import WORLD, Entry, Mount, inverse, rigid
from .source import Source
from .values import camera_matrix, fisheye_coefficients, flat, pinhole_coefficients, size_in

_CAMERA_LINE = re.compile(r"(?m)^ *\d+ +[A-Z_]{3,} +\d+ +\d+ +[-+.\d]")
_OTHER_FILES = ("images", "points3D", "rigs", "frames")


def read(source: Source) -> list[Entry]:
    stem, suffix = source.path.stem, source.path.suffix
    is_other = stem in _OTHER_FILES and suffix in (".txt", ".bin")
    if is_other and (cameras := source.beside(f"cameras{suffix}")):
        if stem != "images":
            raise InvalidArgumentError(f"COLMAP's calibrations are in cameras{suffix}, beside it")
        return _images(source, cameras)
    if (source.is_binary and source.path.match("*camera*.bin")) or _CAMERA_LINE.search(source.text):
        return _cameras(source)
    return []


def _cameras(source: Source) -> list[Entry]:
    mounts = cache(partial(_mounts, source))
    return [
        Entry(
            str(row[0]),
            partial(size_in, dict(zip(("width", "height"), row[2:]))),
            partial(_optics, row),
            partial(lambda camera: mounts().get(camera), str(row[0])),
        )
        for row in records.cameras(source)
    ]


def _images(source: Source, cameras_file: Source) -> list[Entry]:
    try:
        cameras = {entry.name: entry for entry in _cameras(cameras_file)}
    except InvalidArgumentError as error:
        raise error.within(cameras_file.path.name) from None
    entries = []
    for _, *pose, camera, name in records.images(source.path):
        if str(camera) not in cameras:
            raise InvalidArgumentError(f"{name} has the camera {camera}, which its model lacks")
        entries.append(cameras[str(camera)]._replace(name=name, mount=partial(_mount, WORLD, pose)))
    return entries


def _optics(row: Row) -> Json:
    model = row[1]
    if model not in MODELS:
        raise InvalidArgumentError(f"'{model}' is none of COLMAP's models {', '.join(MODELS)}")
    lens, names = MODELS[model][0], MODELS[model][1].split()
    named = dict(zip(names, flat(f"its {model} camera", list(row[4:]), len(names))))
    if lacking := [key.lower() for key, value in named.items() if key.isupper() and value]:
        raise InvalidArgumentError(
            f"COLMAP's lens model {model} can be drawn only with 0 for {', '.join(lacking)}"
        )
    if lens == "equirectangular":
        w, h = named.values()
        return {
            "K": camera_matrix(w / math.tau, h / math.pi, w / 2 - 0.5, h / 2 - 0.5),
            "lens": lens,
        }
    fx, fy = (named[key if key in named else "f"] for key in ("fx", "fy"))
    return {
        "K": camera_matrix(fx, fy, named["cx"] - 0.5, named["cy"] - 0.5),
        "lens": lens,
        "distortion": (fisheye_coefficients if lens == "fisheye" else pinhole_coefficients)(named),
    }


def _mount(frame: str, pose: Row) -> Mount:
    """A quaternion and a translation take the frame's points to the camera."""
    w, x, y, z, *shift = flat("a pose", list(pose), 7)
    turn = [list(row) for row in rotation_from_quaternion("a rotation", (x, y, z, w))]
    return Mount(frame, inverse(rigid("a pose", turn, shift)), None)


def _mounts(source: Source) -> dict[str, Mount]:
    """Only the cameras of a model, under COLMAP's own name, have its rigs."""
    suffix = source.path.suffix
    if source.path.stem != "cameras" or (rigs := source.beside(f"rigs{suffix}")) is None:
        return {}
    try:
        return dict(mount for row in records.rigs(rigs) for mount in _rig(row))
    except InvalidArgumentError as error:
        raise error.within(rigs.path.name) from None


def _rig(row: Row) -> Iterator[tuple[str, Mount]]:
    at = 4
    while at < len(row):
        posed = [str(flag) for flag in row[at + 2 : at + 3]] != ["0"]
        if posed and row[at] == "CAMERA":
            mount = _mount(
                str(row[3]) if row[2] == "CAMERA" else f"rig {row[0]}", row[at + 3 : at + 10]
            )
            yield str(row[at + 1]), mount
        at += 10 if posed else 3
