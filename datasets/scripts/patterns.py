"""Random pictures for datasets: surfaces that tile, backdrops, printed labels and room light."""

from __future__ import annotations

import colorsys
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from meshes import Array
from textures import Color

SIDE = 512  # A power of two is sampled faster, and by the same shader as most other textures.
X, Y = np.meshgrid(np.arange(SIDE) / SIDE, np.arange(SIDE) / SIDE)


def clouds(random: Generator, falloff: float, stretch: float = 1) -> Array:
    """Noise that tiles, with a deviation of 1. It is the smoother the higher `falloff` is."""
    frequencies = np.fft.fftfreq(SIDE) * SIDE
    strength = np.hypot(1, np.hypot(frequencies * stretch, frequencies[:, None])) ** -falloff
    noise = np.fft.ifft2(np.fft.fft2(random.normal(size=(SIDE, SIDE))) * strength).real
    return np.asarray((noise - noise.mean()) / noise.std())


def color(random: Generator, saturation: float = 0.7, darkest: float = 0.2) -> Color:
    hsv = random.uniform((0, 0, darkest), (1, saturation, 1))
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(*hsv))
    return red, green, blue


def blend(tone: Array, low: Color, high: Color) -> Array:
    return np.asarray(low + np.clip(tone, 0, 1)[..., None] * np.subtract(high, low))


def wood(random: Generator) -> Array:
    count = random.integers(3, 8)
    board = (Y * count).astype(int)
    rings = np.sin(7 * clouds(random, 2.4, 5) + 9 * board)
    tone = (
        0.5 + 0.12 * rings + 0.12 * clouds(random, 0.8, 14) + random.normal(0, 0.13, count)[board]
    )
    tone[Y * count % 1 < 0.02] = 0
    shade = random.uniform(0.5, 1.05)
    return shade * blend(tone, (112, 70, 40), (232, 190, 138))


def stone(random: Generator) -> Array:
    veins = np.abs(np.sin(2 * np.pi * (X + Y) + 2.5 * clouds(random, 1.9))) ** 0.35
    return blend(veins + 0.1 * clouds(random, 0.7), color(random, 0.4), color(random, 0.2, 0.5))


def concrete(random: Generator) -> Array:
    tone = 0.5 + 0.14 * clouds(random, 1.3) + 0.12 * clouds(random, 0.3)
    return random.uniform(0.4, 1) * blend(tone, (90, 88, 84), color(random, 0.25, 0.9))


def tiles(random: Generator) -> Array:
    rows = 2 * random.integers(2, 6)
    columns = rows // random.integers(1, 3)
    across = X * columns + (rows > columns) * 0.5 * (Y * rows // 1)
    tone = random.random((rows, columns))[(Y * rows).astype(int), across.astype(int) % columns]
    picture = blend(tone + 0.1 * clouds(random, 1), color(random, 0.6), color(random, 0.4, 0.6))
    picture[(across % 1 < 0.008 * columns) | (Y * rows % 1 < 0.008 * rows)] = color(random, 0.1)
    return picture


def cloth(random: Generator) -> Array:
    bands = np.array([color(random, 0.8) for _ in range(3)])[random.integers(0, 3, 8)]
    count = 8 * random.integers(1, 4)
    threads = bands[(X * count).astype(int) % 8] / 2 + bands[(Y * count).astype(int) % 8] / 2
    weave = clouds(random, 0.4, 12) + clouds(random, 0.4, 12).T
    return np.asarray(threads * (1 + 0.06 * weave[..., None]))


def blotches(random: Generator) -> Array:
    layers = np.stack([clouds(random, random.uniform(1.2, 2.2)) for _ in range(4)])
    paints = np.array([color(random) for _ in layers])
    return np.asarray(paints[layers.argmax(axis=0)] * (1 + 0.06 * clouds(random, 0.6)[..., None]))


def _strew(random: Generator, size: tuple[int, int], count: int, largest: float) -> Image.Image:
    """Shapes of all sizes that cover each other, as things do in photographs. It tiles."""
    image = Image.new("RGB", size, color(random))
    draw = ImageDraw.Draw(image)
    paints = [color(random, 0.65, 0.08) for _ in range(9)]
    for radius in largest * np.sort(random.uniform(0.02, 1, count) ** 3)[::-1] + 2:
        sides, turn = int(random.choice((3, 4, 4, 4, 24))), random.uniform(0, 2 * np.pi)
        angles = np.linspace(0, 2 * np.pi, sides, endpoint=False) + np.pi / 4
        outline = (np.cos(angles) + 1j * random.uniform(0.1, 1) * np.sin(angles)) * np.exp(
            1j * turn
        )
        outline = radius * outline + complex(*random.uniform((0, 0), size))
        paint = tuple(int(random.uniform(0.85, 1) * part) for part in random.choice(paints))
        for right, down in np.ndindex(3, 3):
            moved = outline + complex((right - 1) * size[0], (down - 1) * size[1])
            draw.polygon([(point.real, point.imag) for point in moved], paint)
    return image


def litter(random: Generator) -> Array:
    picture = np.asarray(_strew(random, (2 * SIDE, 2 * SIDE), 500, 150).reduce(2))
    return np.asarray(picture * (1 + 0.07 * clouds(random, 1)[..., None]))


SURFACES: list[Callable[[Generator], Array]] = [
    wood,
    stone,
    concrete,
    tiles,
    cloth,
    blotches,
    litter,
]


def as_image(picture: Array) -> Image.Image:
    return Image.fromarray(np.clip(picture, 0, 255).astype(np.uint8))


def backdrop(random: Generator) -> Image.Image:
    """Upright panels of all sizes, like a room's walls and furniture, and perhaps some clutter."""
    size = (640, 480)
    image = Image.new("RGB", size, color(random, 0.25, 0.5))
    for share in np.sort(random.uniform(0.05, 0.9, random.integers(4, 30)) ** 1.5)[::-1]:
        width, height = (share * random.uniform(0.3, 1.2, 2) * size + 4).astype(int).tolist()
        panel = Image.new("RGB", (width, height), color(random, 0.4, 0.1))
        if random.random() < 0.45:
            panel = as_image(SURFACES[random.integers(len(SURFACES))](random)).resize(panel.size)
        left, top = random.integers(0, size).tolist()
        image.paste(panel, (left - width // 2, top - height // 2))
    if random.random() < 0.5:
        gaps = Image.fromarray(clouds(random, 2) > 0.4).resize(size)
        image.paste(_strew(random, size, 200, 160), mask=gaps)
    light = Image.fromarray(clouds(random, 2).astype(np.float32)).resize(size)
    lit = as_image(np.asarray(image) * (0.85 + 0.13 * np.asarray(light)[..., None]))
    return lit.filter(ImageFilter.GaussianBlur(random.uniform(0.6, 3)))


def label(random: Generator, word: str, paper: Color, ink: Color, repeats: int = 1) -> Image.Image:
    """Packaging: a word, an emblem, small print and a bar code, side by side `repeats` times."""
    image = Image.new("RGB", (512 * repeats, 512), paper)
    draw = ImageDraw.Draw(image)
    for left in range(0, image.width, 512):
        draw.rectangle((left, 60, left + 512, 190), ink)
        draw.text((left + 256, 125), word, paper, ImageFont.load_default(110), "mm", stroke_width=2)
        draw.ellipse((left + 50, 225, left + 260, 435), (245, 240, 225), ink, 8)
        draw.regular_polygon((left + 155, 330, 75), int(random.integers(3, 7)), 0, color(random, 1))
        for top in range(235, 350, 22):
            draw.rectangle((left + 295, top, left + int(random.integers(390, 480)), top + 8), ink)
        draw.rectangle((left + 300, 370, left + 470, 450), (250, 250, 250))
        for x in range(left + 312, left + 456, 9):
            draw.rectangle((x, 380, x + int(random.integers(1, 7)), 440), (20, 20, 20))
    return image.reduce(2)


def room(random: Generator) -> bytes:
    """A Radiance panorama of walls, windows and lamps, whose mean light is 1."""
    walls = np.asarray(_strew(random, (128, 64), 40, 40), float) / 255
    light = 0.25 + 0.75 * walls**2
    light[32:] *= 0.6
    for _ in range(random.integers(3, 6)):
        top, left, height, width = random.integers((2, 0, 4, 6), (24, 110, 10, 18))
        light[top : top + height, left : left + width] = random.uniform(3, 8) * random.uniform(
            0.85, 1, 3
        )
    weights = np.sin(np.linspace(0, np.pi, 64))
    light /= np.average(light.mean(axis=(1, 2)), weights=weights)
    exponent = np.frexp(light.max(axis=-1, keepdims=True))[1]
    pixels = np.concatenate([np.ldexp(light, 8 - exponent), exponent + 128], axis=-1)
    return (
        b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 64 +X 128\n" + pixels.astype(np.uint8).tobytes()
    )
