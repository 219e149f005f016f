"""Writes the plants, rocks and ground of orchard.json into assets/."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator, default_rng
from PIL import Image, ImageDraw

import patterns
from make_assets import asset_file
from meshes import Array, Mesh, Part, lathe, tube, write_glb
from textures import Color

BARK = (0.45, 0.37, 0.29)
LEAVES = 55  # In a clump.
UP = np.array([0, 0, 1])


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    moved = (mesh._replace(faces=mesh.faces + start) for mesh, start in zip(meshes, starts))
    return Mesh(*(np.concatenate(arrays) for arrays in zip(*moved)))


def spun(mesh: Mesh, angle: float) -> Mesh:
    cosine, sine = np.cos(angle), np.sin(angle)
    turn = np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
    return mesh._replace(vertices=mesh.vertices @ turn, normals=mesh.normals @ turn)


def ball(radius: float, rings: int, segments: int) -> Mesh:
    arch = np.linspace(0, np.pi, rings + 1)
    return lathe(radius * np.column_stack([np.sin(arch), -np.cos(arch)]), segments)


def ramp(dark: Color, light: Color) -> Image.Image:
    """A leaf's u picks its colour from this."""
    return patterns.as_image(np.tile(np.linspace(dark, light, 64), (8, 1, 1)))


def thicket(random: Generator, dark: Color, light: Color) -> Image.Image:
    """Leaves over leaves, the lighter in front."""
    image = Image.new("RGB", (256, 128), tuple(part // 2 for part in dark))
    draw = ImageDraw.Draw(image)
    for tone in np.linspace(-0.5, 0.9, 420):
        centre, turn = complex(*random.uniform(0, image.size)), np.exp(6.3j * random.random())
        corners = centre + turn * np.array([8, 4.5j, -8, -4.5j])
        paint = tuple(int(low + tone * (high - low)) for low, high in zip(dark, light))
        draw.polygon([(corner.real, corner.imag) for corner in corners], paint)
    return image


def leaves(bases: Array, along: Array, normals: Array, width: float, tones: Array) -> Mesh:
    """Diamonds from `bases` to `bases + along`, shaded by `normals` whichever way they lie."""
    side = width / 2 * unit(np.cross(along, normals))
    middle = bases + 0.45 * along
    corners = np.stack([bases, middle + side, bases + along, middle - side], axis=1)
    faces = 4 * np.arange(len(bases))[:, None] + np.array([0, 1, 2, 0, 2, 3])
    uv = np.column_stack([np.clip(tones, 0.03, 0.97), np.full(len(bases), 0.5)])
    return Mesh(
        corners.reshape(-1, 3), uv.repeat(4, 0), faces.reshape(-1, 3), unit(normals).repeat(4, 0)
    )


def tree(
    random: Generator, spread: float, tall: float, green: Color, fruit: tuple[float, float, float]
) -> list[Part]:
    """Clumps of leaves round painted cores, at the ends of branches."""
    wood = [
        tube(
            [(0, -0.3), (0, 0.1), (0.04, 0.6), (0, 1.1), (0, tall)],
            [0.15, 0.1, 0.08, 0.08, 0.02],
            6,
        )
    ]
    clumps = [(np.array([0, 0, tall]), 0.62)]
    for number in range(8):
        angle, low = 2.4 * number + random.normal(0, 0.2), number < 5
        out = spread * random.uniform(0.85, 1.1) * (1 if low else 0.55)
        high = (1.6 if low else (tall + 1.7) / 2) + random.normal(0, 0.13)
        limb = tube([(0, 0.8), (0.55 * out, 0.6 * high + 0.2), (out, high)], [0.055, 0.04, 0.02], 4)
        wood.append(spun(limb, angle))
        end = np.array([out * np.cos(angle), out * np.sin(angle), high])
        clumps.append((end, random.uniform(0.5, 0.68)))
    cores, foliage, fruits = [], [], []
    for centre, radius in clumps:
        cores.append(ball(0.8 * radius, 4, 6).moved(centre))
        outward = unit(random.normal(size=(LEAVES, 3)) + 0.3 * unit(centre - (0, 0, 1.5)))
        normals = unit(outward + 0.4 * UP + random.normal(0, 0.35, outward.shape))
        along = 0.22 * unit(np.cross(normals, random.normal(size=outward.shape)))
        bases = centre + outward * radius * random.uniform(0.8, 1.08, (LEAVES, 1)) - along / 2
        tones = 0.5 + 0.2 * outward[:, 2] + random.normal(0, 0.18, LEAVES)
        foliage.append(leaves(bases, along, normals, 0.13, tones))
        hanging = unit(unit(centre - (0, 0, 1.6)) + random.normal(0, 0.6, (3, 3)))
        fruits += [ball(0.055, 3, 5).moved(centre + 0.95 * radius * way) for way in hanging]
    dark = (green[0] // 2, green[1] * 3 // 5, green[2] * 2 // 3)
    return [
        Part("wood", joined(wood), BARK, 1),
        Part("leaves", joined(foliage), ramp(dark, green), 1),
        Part("cores", joined(cores), thicket(random, dark, green), 1),
        Part("fruit", joined(fruits), fruit, 1),
    ]


def rock(random: Generator) -> list[Part]:
    """A ball with slices cut off, flat-shaded."""
    mesh = ball(0.3, 6, 9)
    points = mesh.vertices
    for normal in unit(random.normal(size=(14, 3))):
        beyond = np.maximum(points @ normal - random.uniform(0.17, 0.26), 0)
        points = points - beyond[:, None] * normal
    corners = (points * (1.25, 1, 0.8) + (0, 0, 0.07))[mesh.faces]
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    vertices = corners.reshape(-1, 3)
    uv = vertices[:, :2] + vertices[:, 2:] * (0.6, 0.8)
    faces = np.arange(len(vertices)).reshape(-1, 3)
    tone = 0.5 + 0.15 * patterns.clouds(random, 1.1)
    paint = patterns.as_image(patterns.blend(tone, (84, 80, 74), (186, 180, 168))).reduce(4)
    return [Part("rock", Mesh(vertices, uv, faces, normals.repeat(3, 0)), paint, 1)]


def rosette(random: Generator, count: int, length: float, width: float, rise: float) -> Mesh:
    angles = 2.4 * np.arange(count) + random.normal(0, 0.2, count)
    outward = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(count)])
    along = unit(outward + UP * rise * random.uniform(0.3, 1.7, (count, 1)))
    along *= length * random.uniform(0.6, 1.1, (count, 1))
    bases = outward * random.uniform(0, 0.02 * rise, (count, 1))
    return leaves(bases, along, UP - 0.3 * outward, width, random.uniform(0.2, 1, count))


def weed(random: Generator, flower: tuple[float, float, float]) -> list[Part]:
    tips = [(random.uniform(0.04, 0.16), random.uniform(0.28, 0.45)) for _ in range(4)]
    stalks = [tube([(0, 0), (x / 4, z / 2), (x, z)], 0.006, 3) for x, z in tips]
    heads = [ball(0.035, 2, 5).moved((x, 0, z)) for x, z in tips]
    stalk, head = (joined([spun(m, 1.7 * n) for n, m in enumerate(ms)]) for ms in (stalks, heads))
    plant = joined([rosette(random, 18, 0.36, 0.1, 0.7), stalk])
    return [
        Part("leaves", plant, ramp((62, 118, 56), (126, 184, 88)), 1),
        Part("flowers", head, flower, 1),
    ]


def speckled(random: Generator, picture: Array, count: int, reach: Sequence[float]) -> Image.Image:
    """With short strokes of its own colours, lighter and darker. It still tiles."""
    image = patterns.as_image(picture)
    draw, side = ImageDraw.Draw(image), patterns.SIDE
    for x, y in random.integers(0, side, (count, 2)).tolist():
        paint = tuple(np.clip(picture[y, x] * random.uniform(0.62, 1.38), 0, 255).astype(int))
        right, down = random.normal(0, reach[0], 2)
        for left, top in ((0, 0), (side, 0), (0, side), (-side, 0), (0, -side)):
            draw.line((x + left, y + top, x + left + right, y + top + down), paint, int(reach[1]))
    return image


def grass(random: Generator) -> Image.Image:
    green = patterns.blend(0.5 + 0.16 * patterns.clouds(random, 0.9), (74, 102, 46), (122, 148, 72))
    dry = np.clip(0.22 * patterns.clouds(random, 1.15) + random.uniform(0, 0.2), 0, 0.7)[..., None]
    return speckled(random, green * (1 - dry) + dry * (150, 146, 84), 30000, (2.5, 1))


def soil(random: Generator) -> Image.Image:
    tone = 0.5 + 0.11 * patterns.clouds(random, 1.1) + 0.1 * patterns.clouds(random, 0.4)
    earth = random.uniform(0.85, 1.1) * patterns.blend(tone, (88, 74, 54), (158, 136, 104))
    return speckled(random, earth, 4000, (1.2, 2))


def main() -> None:
    random = default_rng(3)
    models = {
        "tuft": [
            Part(
                "tuft", rosette(random, 14, 0.2, 0.016, 2.5), ramp((96, 130, 56), (160, 180, 96)), 1
            )
        ]
    }
    for number, flower in ((1, (0.96, 0.82, 0.12)), (2, (0.66, 0.4, 0.8))):
        models[f"apple_{number}"] = tree(random, 1.0, 2.5, (128, 170, 66), (0.82, 0.14, 0.1))
        models[f"pear_{number}"] = tree(random, 0.7, 3.1, (104, 156, 84), (0.86, 0.78, 0.26))
        models[f"rock_{number}"] = rock(random)
        models[f"weed_{number}"] = weed(random, flower)
        for ground in (grass, soil):
            file = asset_file(ground.__name__, f"{number}.jpg")
            ground(random).save(file, quality=70, optimize=True)
    for name, parts in models.items():
        write_glb(asset_file("orchard", f"{name}.glb"), parts)


if __name__ == "__main__":
    main()
