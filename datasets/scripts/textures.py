"""Procedural textures. Each is the same on every run."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from meshes import Array

Color = tuple[int, int, int]
CREAM, COBALT = (244, 238, 222), (28, 62, 150)


def _noise(seed: int, size: tuple[int, int], cells: tuple[int, int], octaves: int = 4) -> Array:
    random = np.random.default_rng(seed)
    total = np.zeros(size[::-1])
    for octave in range(octaves):
        coarse = random.random((cells[1] << octave, cells[0] << octave), np.float32)
        fine = Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)
        total += np.asarray(fine) / 2**octave
    return np.asarray((total - total.min()) / np.ptp(total))


def _shade(values: Array, stops: Sequence[tuple[float, Color]]) -> Image.Image:
    places, colors = zip(*stops)
    channels = [np.interp(values, places, channel) for channel in zip(*colors)]
    return Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8))


def planks() -> Image.Image:
    size, count = (1024, 96), 6
    boards = []
    for seed in range(count):
        rings = np.sin(_noise(seed, size, (3, 3), 2) * 38) / 2 + 0.5
        tone = 0.2 * rings + 0.45 * _noise(seed + 10, size, (4, 24)) + 0.08 * (seed * 3 % 4) + 0.15
        tone[:2] = 0
        boards.append(tone)
    stops = [(0, (84, 52, 32)), (0.35, (160, 110, 68)), (1, (214, 168, 116))]
    return _shade(np.concatenate(boards), stops)


def chessboard() -> Image.Image:
    square, border = 56, 32
    rows, columns = np.indices((8 * square, 8 * square)) // square
    tone = np.pad(np.where((rows + columns) % 2, 0.3, 0.85), 3, constant_values=0.7)
    tone = np.pad(tone, border - 3, constant_values=0.05)
    tone += 0.15 * _noise(20, (len(tone), len(tone)), (4, 40))
    return _shade(tone, [(0, (52, 30, 24)), (0.4, (122, 74, 48)), (1, (240, 220, 180))])


def porcelain() -> Image.Image:
    image = Image.new("RGB", (1536, 768), CREAM)
    draw = ImageDraw.Draw(image)
    for top, bottom in ((0, 150), (166, 174), (300, 308), (600, 608), (622, 768)):
        draw.rectangle((0, top, 1536, bottom), COBALT)
    for x in range(0, 1537, 96):
        draw.polygon([(x - 48, 296), (x, 200), (x + 48, 296), (x, 250)], COBALT)
    for x in range(0, 1537, 256):
        for angle in np.linspace(0, 2 * np.pi, 8, endpoint=False):
            petal = ((0, 14), (-0.3, 70), (0, 112), (0.3, 70))
            points = [(x + r * np.cos(angle + t), 454 + r * np.sin(angle + t)) for t, r in petal]
            draw.polygon(points, COBALT)
        for y in (360, 548):
            draw.ellipse((x + 112, y - 16, x + 144, y + 16), (214, 140, 50))
    return image.reduce(3)


def planet() -> Image.Image:
    size = (512, 256)
    land = _noise(33, size, (8, 4), 5)
    blend = np.linspace(0, 1, size[0]) ** 8  # Makes the two ends meet.
    land = land * (1 - blend) + land[:, ::-1] * blend
    sea = [(0, (24, 84, 132)), (0.53, (84, 168, 190))]
    image = _shade(
        land, [*sea, (0.54, (236, 216, 160)), (0.7, (132, 168, 92)), (1, (140, 104, 70))]
    )
    draw = ImageDraw.Draw(image, "RGBA")
    for step in range(0, size[0], 32):
        draw.line((step, 0, step, size[1]), (255, 255, 255, 50))
        draw.line((0, step, size[0], step), (255, 255, 255, 50))
    return image


def landscape() -> Image.Image:
    width, height = size = (1024, 640)
    sky = np.tile(np.linspace(0, 1, height)[:, None], width)
    image = _shade(sky, [(0, (236, 160, 130)), (0.55, (252, 226, 170))])
    draw = ImageDraw.Draw(image)
    draw.ellipse((620, 130, 790, 300), (255, 248, 224))
    for index, color in enumerate([(214, 140, 128), (160, 104, 124), (96, 78, 112), (44, 54, 84)]):
        ridge = 190 + 95 * index + 170 * _noise(40 + index, size, (5, 1))[0]
        draw.polygon([(0, height), *enumerate(ridge.tolist()), (width, height)], color)
    draw.rectangle((0, 0, width, height), outline=CREAM, width=36)
    return image.reduce(2)
