"""A ZED's `SN*.conf`, known by a section like `[LEFT_CAM_HD]`. Its lengths are in millimetres."""

from __future__ import annotations

import configparser
import re
from collections.abc import Mapping
from functools import partial

from ..._errors import InvalidArgumentError
from ..._json import Json
from .entry import Entry, Mount, inverse, rigid
from .source import Source
from .values import camera_matrix, fisheye_coefficients, pinhole_coefficients, scalar

Sections = Mapping[str, Mapping[str, str]]

_CAMERA = r"(LEFT_|RIGHT_|)CAM_(\w+)"  # The ZED X One has no sides.
_SIZES = {
    "4K": (3840, 2160),
    "QHDPLUS": (3200, 1800),
    "2K": (2208, 1242),
    "FHD1200": (1920, 1200),
    "FHD": (1920, 1080),
    "HD": (1280, 720),
    "SVGA": (960, 600),
    "VGA": (672, 376),
}


def read(source: Source) -> list[Entry]:
    if not re.search(rf"(?mi)^ *\[{_CAMERA}\]", source.text):
        return []
    sections = _sections(source.text)
    return [
        Entry(
            found[1].lower().rstrip("_") or "camera",
            partial(_size, found[2]),
            partial(_optics, sections, found[1], found[0]),
            partial(_mount, sections, found[1], found[2].lower()),
            (found[0],),
        )
        for found in (re.fullmatch(_CAMERA, section) for section in sections)
        if found
    ]


def _size(mode: str) -> Json:
    return dict(zip(("width", "height"), _SIZES.get(mode, ())))


def _sections(text: str) -> Sections:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        # To the parser, an indented line would go on with the one before it.
        parser.read_file(map(str.strip, text.split("\n")), "its text")
    except configparser.Error as error:
        cause = " ".join(error.message.split())[:300]
        raise InvalidArgumentError(f"this is not a valid ZED file: {cause}") from None
    return {section.upper(): dict(parser[section]) for section in parser.sections()}


def _optics(sections: Sections, side: str, section: str) -> Json:
    keys = sections[section]
    K = camera_matrix(*(scalar(f"{section} {k}", keys.get(k)) for k in ("fx", "fy", "cx", "cy")))
    named = sections.get(f"{side}DISTO", keys)  # The finer model, which the SDK prefers.
    for key in ("k1", "k2"):
        scalar(f"{section} {key}", named.get(key))
    coefficients = pinhole_coefficients(named)
    _, _, p1, p2, k3, k4, *rest = (*coefficients, 0)
    if k3 and k4 and not any((p1, p2, *rest)):  # Stereolabs' own tools tell a fisheye so.
        return {"K": K, "lens": "fisheye", "distortion": fisheye_coefficients(named)}
    return {"K": K, "lens": "pinhole", "distortion": coefficients}


def _mount(sections: Sections, side: str, mode: str) -> Mount | None:
    """These are OpenCV's R and T from the left camera to the right, but for the baseline's sign."""
    if side != "RIGHT_" or "STEREO" not in sections:
        return None
    keys = sections["STEREO"]

    def value(key: str) -> float:
        return scalar(key.upper(), keys.get(f"{key}_{mode}", keys.get(key, 0)))

    shift = [-scalar("Baseline", keys.get("baseline")), value("ty"), value("tz")]
    return Mount("left", inverse(rigid("STEREO", [*map(value, ("rx", "cv", "rz"))], shift)), "mm")
