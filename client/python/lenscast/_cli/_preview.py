"""A frame's passes side by side, for a person to read."""

from __future__ import annotations

import colorsys
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .._frame import Frame

_PANEL_SIDE = 640
_CAPTION_HEIGHT = 28
_MOST_NAMES = 40
_INK, _PAPER = (235, 235, 235), (24, 24, 28)
_NEAR_TO_FAR = np.array(
    [(252, 240, 170), (245, 140, 60), (190, 55, 110), (85, 40, 140), (30, 40, 90)]
)


def draw_preview(frame: Frame) -> Image.Image:
    width, height = frame.camera.width, frame.camera.height
    zoom = _PANEL_SIDE / max(width, height)
    size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
    columns = 2 if len(frame) == 4 else len(frame)
    cell = (size[0], size[1] + _CAPTION_HEIGHT)
    sheet = Image.new("RGB", (cell[0] * columns, cell[1] * math.ceil(len(frame) / columns)), _PAPER)
    for index, name in enumerate(frame):
        caption, panel = _draw_pass(frame, name, size)
        left, top = index % columns * cell[0], index // columns * cell[1]
        sheet.paste(panel, (left, top + _CAPTION_HEIGHT))
        ImageDraw.Draw(sheet).text((left + 8, top + 5), caption, _INK, ImageFont.load_default(15))
    return sheet


def _draw_pass(frame: Frame, name: str, size: tuple[int, int]) -> tuple[str, Image.Image]:
    array = frame[name]
    if name == "rgb" and array.shape[1] > size[0]:
        return name, Image.fromarray(array).resize(size, Image.Resampling.LANCZOS)
    rows = ((np.arange(size[1]) + 0.5) * array.shape[0] / size[1]).astype(int)
    columns = ((np.arange(size[0]) + 0.5) * array.shape[1] / size[0]).astype(int)
    shown = array[np.ix_(rows, columns)]
    if name == "depth":
        hits = array[array > 0]
        if not hits.size:
            return "depth: nothing in view", Image.new("RGB", size)
        near, far = float(hits.min()), float(hits.max())
        return f"depth: {near:.4g} m (light) to {far:.4g} m (dark)", _draw_depth(shown)
    if name == "instance":
        count = np.count_nonzero(np.unique(array))
        caption = f"instance: {count} object{'' if count == 1 else 's'} in view"
        return caption, _draw_instances(shown, {i: name for name, i in frame.ids.items()})
    return name, Image.fromarray(shown)


def _draw_depth(depth: NDArray[Any]) -> Image.Image:
    # Colour follows rank, so that a floor running to the horizon leaves contrast for the rest.
    hit = depth > 0
    picture = np.zeros((*depth.shape, 3), np.uint8)
    if hit.any():
        rank = np.searchsorted(np.sort(depth[hit]), depth[hit]) / hit.sum()
        stops = np.linspace(0, 1, len(_NEAR_TO_FAR))
        picture[hit] = np.stack([np.interp(rank, stops, c) for c in _NEAR_TO_FAR.T], axis=-1)
    return Image.fromarray(picture)


def _draw_instances(instance: NDArray[Any], names: dict[int, str]) -> Image.Image:
    ids, places, counts = np.unique(instance.ravel(), return_inverse=True, return_counts=True)
    hues = [colorsys.hsv_to_rgb(i * 0.618034 % 1, 0.55, 0.9 - 0.15 * (i % 3)) for i in ids.tolist()]
    colors = (np.array(hues) * 255 * (ids > 0)[:, None]).astype(np.uint8)
    picture = Image.fromarray(colors[places].reshape(*instance.shape, 3))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(12)
    written: list[tuple[float, float, float, float]] = []
    for place in np.argsort(-counts)[:_MOST_NAMES]:
        if name := names.get(int(ids[place])):
            spot = _middle_of(instance == ids[place])
            left, top, right, bottom = box = draw.textbbox(spot, name, font, "mm", stroke_width=2)
            if not any(
                left < b[2] and b[0] < right and top < b[3] and b[1] < bottom for b in written
            ):
                draw.text(spot, name, _INK, font, "mm", stroke_width=2, stroke_fill=_PAPER)
                written.append(box)
    return picture


def _middle_of(mask: NDArray[np.bool_]) -> tuple[int, int]:
    """A pixel well inside the mask. The centroid of a ring, or of a laid table, is not in it."""
    step = 4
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
