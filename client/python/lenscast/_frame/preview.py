"""Pictures of a frame, for a person to read."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .false_color import false_color, id_colors
from .fonts import legible
from .passes import ID_PASSES, FrameData
from .runs import Runs
from .truth import rle_runs

Size = tuple[int, int]

_PANEL_SIDE = 640
_CAPTION_HEIGHT = 28
_MOST_NAMES = 40
_MOST_BOXES = 500
_TINT = 0.4
_INK, _PAPER = (235, 235, 235), (24, 24, 28)


def draw_overlay(frame: FrameData, size: Size | None = None) -> Image.Image:
    """Masks, boxes and names on the picture. A small one is enlarged a whole number of times."""
    width, height = frame.camera.width, frame.camera.height
    zoom = max(1, _PANEL_SIDE // max(width, height))
    size = size or (width * zoom, height * zoom)
    base = next((name for name in ("rgb", "rgb_noisy") if name in frame), None)
    ids, names = _objects_of(frame)
    if base is None and not names:
        base = next(iter(frame), None)
    image = _draw_pass(frame, base, size)[1] if base else Image.new("RGB", size)
    ids = _resized(ids, size)
    runs = Runs(ids)
    opacities = (runs.ids > 0) * np.uint8(255 * (_TINT if base else 1))
    tints = Image.fromarray(runs.painted(np.column_stack([id_colors(runs.ids), opacities])))
    image.paste(tints, mask=tints)

    draw, boxes = ImageDraw.Draw(image), runs.largest(_MOST_BOXES)
    for box, color in zip(boxes.values(), id_colors(np.array(list(boxes)), bright=True).tolist()):
        draw.rectangle(box, outline=tuple(color))
    _write_names(image, ids, names)
    return image


def draw_sheet(frame: FrameData) -> Image.Image:
    """Every pass under a caption, and the overlay if the frame has per-object truth."""
    width, height = frame.camera.width, frame.camera.height
    zoom = _PANEL_SIDE / max(width, height)
    size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
    panels = [_draw_pass(frame, name, size) for name in frame]
    if frame._truth:
        panels.append((f"objects: {len(frame.objects)}", draw_overlay(frame, size)))
    columns = 1 if width > 3 * height else 2 if len(panels) == 4 else min(3, len(panels))
    cell = (max(size[0], _PANEL_SIDE // 2), size[1] + _CAPTION_HEIGHT)
    rows = math.ceil(len(panels) / columns)
    sheet = Image.new("RGB", (cell[0] * columns, cell[1] * rows), _PAPER)
    for index, (caption, panel) in enumerate(panels):
        left, top = index % columns * cell[0], index // columns * cell[1]
        sheet.paste(panel, (left, top + _CAPTION_HEIGHT))
        ImageDraw.Draw(sheet).text((left + 8, top + 5), caption, _INK, ImageFont.load_default(15))
    return sheet


def _objects_of(frame: FrameData) -> tuple[NDArray[Any], dict[int, str]]:
    """An image of ids, and their names: the listed objects if there are any, or else all."""
    names = {truth.id: name for name, truth in frame.objects.items()} if frame._truth else None
    if "instance" not in frame:
        # Whole masks would cost an image for each of thousands of objects.
        steps = np.zeros(frame.camera.height * frame.camera.width + 1, np.int64)
        for truth in frame.objects.values() if names else ():
            edges = np.cumsum(rle_runs(truth.rle))
            np.add.at(steps, edges[:-1:2], truth.id)
            np.add.at(steps, edges[1::2], -truth.id)
        return np.cumsum(steps[:-1]).reshape(frame.camera.width, -1).T, names or {}
    if names is None:
        return frame["instance"], _names_in_view(frame, "instance")
    return frame["instance"] * np.isin(frame["instance"], list(names)), names


def _names_in_view(frame: FrameData, ids_pass: str) -> dict[int, str]:
    return {number: name for name, number in frame._ids_in_view(ids_pass).items()}


def _resized(array: NDArray[Any], size: Size) -> NDArray[Any]:
    if array.shape[1::-1] == size:
        return array
    rows = ((np.arange(size[1]) + 0.5) * array.shape[0] / size[1]).astype(int)
    columns = ((np.arange(size[0]) + 0.5) * array.shape[1] / size[0]).astype(int)
    return np.asarray(array.take(rows, 0).take(columns, 1))


def _draw_pass(frame: FrameData, name: str, size: Size) -> tuple[str, Image.Image]:
    array = frame[name]
    if name == "rgb" and array.shape[1] > size[0]:
        return name, Image.fromarray(array).resize(size, Image.Resampling.LANCZOS)
    legend, colors = false_color(name, array)
    image = Image.fromarray(_resized(colors, size))
    if name in ID_PASSES:
        _write_names(image, _resized(array, size), _names_in_view(frame, name))
    elif name == "semantic":
        _write_names(image, _resized(array, size), dict(enumerate(frame.labels, 1)))
    return f"{name}: {legend}" if legend else name, image


def _write_names(image: Image.Image, ids: NDArray[Any], names: Mapping[int, str]) -> None:
    draw = ImageDraw.Draw(image)
    written: list[tuple[float, float, float, float]] = []
    for number, (x, y, last_x, last_y) in Runs(ids).largest(_MOST_NAMES).items():
        if name := names.get(number):
            name, font = legible(name, 12)
            across, down = _middle_of(ids[y : last_y + 1, x : last_x + 1] == number)
            spot = (x + across, y + down)
            left, top, right, bottom = box = draw.textbbox(spot, name, font, "mm", stroke_width=2)
            if not any(
                left < b[2] and b[0] < right and top < b[3] and b[1] < bottom for b in written
            ):
                draw.text(spot, name, _INK, font, "mm", stroke_width=2, stroke_fill=_PAPER)
                written.append(box)


def _middle_of(mask: NDArray[np.bool_]) -> tuple[int, int]:
    """A pixel well inside the mask. The centroid of a ring, or of a laid table, is not in it."""
    step = 1 + min(mask.shape) // 64
    inner = mask[::step, ::step]
    if not inner.any():
        step, inner = 1, mask
    while True:
        padded = np.pad(inner, 1)
        eroded = inner & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
        if not eroded.any():
            rows, columns = np.nonzero(inner)
            return int(columns[len(rows) // 2]) * step, int(rows[len(rows) // 2]) * step
        inner = eroded
