"""A frame as the page needs it: files to draw, an object's mask, and the truth at a pixel."""

from __future__ import annotations

import io
import json
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray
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
        files.append(_png(colors))
    described = {key: getattr(frame, key) for key in ("revision", "time", "tier")}
    described["camera"] = frame.camera.to_dict()
    sizes = [len(content) for content in files]
    header = json.dumps({**notes, **described, "legend": legend, "sizes": sizes}).encode()
    return b"".join([struct.pack("<I", len(header)), header, *files])


def mask(frame: Frame, name: str) -> bytes:
    """A PNG that is opaque on the object. Empty if the frame's revision has no such object."""
    if not frame._name_table.id_of(name):
        return b""
    return _png(frame.mask(name), transparency=0)


def probe(frame: Frame, shown_pass: str, x: int, y: int) -> Json:
    """What one pixel shows. Names and labels are those of the frame's own revision."""
    camera = frame.camera
    if not (0 <= x < camera.width and 0 <= y < camera.height):
        raise InvalidArgumentError(f"pixel ({x}, {y}) is outside the frame")
    number, place = int(frame["instance"][y, x]), int(frame["semantic"][y, x])
    if not number:
        return {"id": 0}
    table = frame._name_table
    name, listed = table.names_of([number, table._owner_of(number) if table.scatters else number])
    found = {
        "id": number,
        "name": name,
        "object": listed,  # The list has a scatter, and not its instances.
        "label": frame.labels[place - 1] if place else None,
        "depth": float(frame["depth"][y, x]),
    }
    if camera.lens == "pinhole" and not any(camera.distortion):
        in_camera = np.linalg.solve(camera.K, (x, y, 1)) * frame["depth"][y, x]
        found["point"] = (camera.pose @ (*in_camera, 1))[:3].tolist()
    if shown_pass not in passes_for("rgb"):
        value = frame[shown_pass][y, x].tolist()
        if shown_pass == "seen_instance" and value:
            value = f"{value} ({table.names_of([value])[0]})"
        elif shown_pass == "flow" and not np.isfinite(value).all():
            value = "NaN"  # The other camera cannot project the point, and JSON has no such number.
        found["other"] = [shown_pass, value]
    return found


def _png(pixels: NDArray[Any], **options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1, **options)
    return file.getvalue()
