"""A frame as the page needs it: files to draw, and the truth at one pixel."""

from __future__ import annotations

import io
import json
import struct

import numpy as np
from PIL import Image

from .._errors import InvalidArgumentError
from .._frame.false_color import false_color
from .._frame.frame import Frame
from .._json import Json


def passes_for(shown_pass: str) -> list[str]:
    return list(dict.fromkeys(["rgb", "depth", "instance", "semantic", shown_pass]))


def packet(frame: Frame, shown_pass: str, notes: Json) -> bytes:
    """The length of a JSON header, the header, the picture, and any other pass as a PNG."""
    files, legend = [frame.encoded("rgb")], ""
    if shown_pass != "rgb":
        legend, colors = false_color(shown_pass, frame[shown_pass])
        file = io.BytesIO()
        Image.fromarray(colors).save(file, "PNG", compress_level=1)
        files.append(file.getvalue())
    described = {"camera": frame.camera.to_dict(), "revision": frame.revision, "tier": frame.tier}
    sizes = [len(content) for content in files]
    header = json.dumps({**notes, **described, "legend": legend, "sizes": sizes}).encode()
    return b"".join([struct.pack("<I", len(header)), header, *files])


def probe(frame: Frame, shown_pass: str, x: int, y: int) -> Json:
    """What one pixel shows. Names and labels are those of the frame's own revision."""
    camera = frame.camera
    if not (0 <= x < camera.width and 0 <= y < camera.height):
        raise InvalidArgumentError(f"pixel ({x}, {y}) is outside the frame")
    number, place = int(frame["instance"][y, x]), int(frame["semantic"][y, x])
    if not number:
        return {"id": 0}
    found = {
        "id": number,
        "name": frame._name_table.names_of([number])[0],
        "label": frame.labels[place - 1] if place else None,
        "depth": float(frame["depth"][y, x]),
    }
    if camera.lens == "pinhole" and not any(camera.distortion):
        in_camera = np.linalg.solve(camera.K, (x, y, 1)) * frame["depth"][y, x]
        found["point"] = (camera.pose @ (*in_camera, 1))[:3].tolist()
    if shown_pass not in passes_for("rgb"):
        value = frame[shown_pass][y, x].tolist()
        if shown_pass == "seen_instance" and value:
            value = f"{value} ({frame._name_table.names_of([value])[0]})"
        found["other"] = [shown_pass, value]
    return found
