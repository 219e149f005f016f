"""Writes assets/: the models and pictures that recipes use when they name none of their own."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import default_rng
from numpy.typing import ArrayLike
from PIL import Image

import patterns
import textures
from meshes import Array, Mesh, Part, box, lathe, smooth, tube, write_glb

FOLDER = Path(__file__).resolve().parents[1] / "assets"
STEEL, BRASS, BLACK = (0.72, 0.74, 0.77), (0.85, 0.68, 0.34), (0.16, 0.16, 0.18)
METAL = {"roughness": 0.42, "metalness": 0.8}


# Lengths are in millimetres until the models are written.
def turned(profile: ArrayLike, segments: int = 28) -> Mesh:
    """A profile of (radius, height) on a lathe, with its corners bevelled."""
    points = np.asarray(profile, float)
    steps = np.diff(points, axis=0)
    bevels = 0.6 * steps / np.linalg.norm(steps, axis=1, keepdims=True)
    ends = np.stack([points[:-1] + bevels, points[1:] - bevels], axis=1).reshape(-1, 2)
    return lathe(np.concatenate([points[:1], ends[1:-1], points[-1:]]), segments)


def sleeve(radius: float, low: float, high: float) -> Mesh:
    return lathe([(radius, low), (radius, high)], 28)


def ring(radius: ArrayLike, count: int = 24, start: float = 0) -> Array:
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False) + start
    return np.column_stack([np.cos(angle) * radius, np.sin(angle) * radius])


def plate(outer: Array, inner: Array, low: float, high: float) -> Mesh:
    """The flat-shaded solid between two anticlockwise outlines of as many points."""
    levels = ((inner, low), (outer, low), (outer, high), (inner, high), (inner, low))
    grid = np.array([np.insert(points, 2, z, axis=1) for points, z in levels], float)
    after = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], after[:-1], after[1:], grid[1:]], axis=2).reshape(-1, 4, 3)
    normals = np.cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1])
    lengths = np.linalg.norm(normals, axis=1)
    quads, normals = quads[lengths > 0], normals[lengths > 0] / lengths[lengths > 0, None]
    vertices = quads.reshape(-1, 3)
    faces = 4 * np.arange(len(quads))[:, None] + np.array([0, 1, 2, 0, 2, 3])
    uv = (vertices[:, :2] + vertices[:, 2:] * (0.6, 0.8)) / 100
    return Mesh(vertices, uv, faces.reshape(-1, 3), np.repeat(normals, 4, axis=0))


def along_x(mesh: Mesh) -> Mesh:
    """Lays down what stood along Z."""
    return mesh._replace(vertices=mesh.vertices[:, [2, 0, 1]], normals=mesh.normals[:, [2, 0, 1]])


def household() -> dict[str, list[Part]]:
    random = default_rng(1)

    def printed(mesh: Mesh, word: str, paper: Any, ink: Any, repeats: int = 2) -> Part:
        return Part("label", mesh, patterns.label(random, word, paper, ink, repeats), 0.5)

    teal, red, white = (0.16, 0.52, 0.58), (0.78, 0.16, 0.14), (0.93, 0.92, 0.88)
    cup = [(0, 0), (38, 0), (41, 6), (41, 92), (37, 92), (37, 8), (0, 8)]
    bowl = smooth([(0, 0), (40, 0), (38, 6), (68, 18), (82, 60), (76, 62), (62, 22), (0, 8)])
    bottle = [(0, 0), (32, 0), (33, 8), (33, 118), (29, 134), (14, 158), (12, 178), (0, 178)]
    tin = [(0, 3), (34, 3), (35, 0), (38, 0), (37, 5), (37, 99), (38, 104), (35, 104), (0, 101)]
    pot = smooth([(0, 0), (48, 0), (50, 3), (72, 40), (58, 84), (30, 96), (0, 104)])
    spout = smooth([(56, 30), (92, 36), (96, 74), (116, 92)])
    grip = [(0, 0), (12, 0), (16, 10), (16, 64), (11, 76), (15, 90), (0, 94)]
    torch = [(0, 0), (17, 0), (17, 108), (28, 134), (28, 156), (24, 156), (24, 150), (0, 150)]
    head = [(0, -50), (15, -50), (15, -32), (11, -26), (14, -14), (14, 18), (3, 62), (0, 62)]
    oak = patterns.as_image(patterns.wood(default_rng(5))[4:44].swapaxes(0, 1))
    studs = [(x, y, 19) for x in (-36, -12, 12, 36) for y in (-12, 12)]
    return {
        "mug": [
            Part("cup", turned(cup), teal, 0.25),
            Part("handle", tube(smooth([(39, 76), (76, 80), (72, 26), (39, 20)]), 6), teal, 0.25),
        ],
        "bowl": [Part("bowl", lathe(bowl, 32), textures.porcelain(), 0.25)],
        "bottle": [
            Part("glass", turned(bottle), (0.2, 0.48, 0.22), 0.22),
            printed(sleeve(33.3, 24, 110), "LIME", (236, 226, 120), (24, 96, 48)),
            Part("cap", turned([(0, 172), (15, 172), (15, 190), (0, 190)]), white, 0.5),
        ],
        "can": [
            Part("tin", turned(tin), STEEL, **METAL),
            printed(sleeve(37.3, 6, 98), "BEANS", (196, 44, 36), (250, 236, 200)),
        ],
        "jar": [
            Part(
                "glass",
                turned([(0, 0), (41, 0), (44, 6), (44, 62), (38, 72), (0, 72)]),
                (0.36, 0.1, 0.26),
                0.2,
            ),
            printed(sleeve(44.3, 10, 58), "PLUM", (240, 232, 236), (104, 40, 112), 3),
            Part("lid", turned([(0, 70), (41, 70), (41, 84), (0, 84)]), BRASS, **METAL),
        ],
        "carton": [printed(box((120, 48, 170)), "OATS", (240, 176, 48), (32, 64, 140), 1)],
        "teapot": [
            Part("pot", lathe(pot, 32), white, 0.22),
            Part("spout", tube(spout, np.linspace(16, 6, len(spout))), white, 0.22),
            Part(
                "handle", tube(smooth([(-54, 76), (-110, 88), (-104, 30), (-58, 26)]), 7), red, 0.3
            ),
            Part("knob", lathe(smooth([(0, 100), (5, 104), (16, 118), (0, 124)]), 14), red, 0.3),
        ],
        "hammer": [
            Part(
                "shaft",
                along_x(turned([(0, -140), (14, -140), (10, 60), (10, 80), (0, 80)], 14)),
                oak,
            ),
            Part("head", along_x(along_x(turned(head, 12))).moved((72, 0, 0)), STEEL, **METAL),
        ],
        "screwdriver": [
            Part("grip", along_x(turned(grip, 12)), (0.95, 0.5, 0.08), 0.35),
            Part(
                "shank", along_x(turned([(0, 90), (4, 90), (4, 184), (0, 190)], 10)), STEEL, **METAL
            ),
            Part("blade", box((20, 11, 2.5)).moved((190, 0, 0)), BLACK, 0.4),
            Part("mark", box((40, 9, 4)).moved((38, 0, 15)), BLACK, 0.6),
        ],
        "torch": [
            Part("body", along_x(turned(torch, 24)), (0.14, 0.26, 0.66), 0.35),
            Part(
                "lens", along_x(turned([(0, 150), (24, 150), (24, 153), (0, 153)], 24)), white, 0.15
            ),
            Part("switch", box((24, 12, 8)).moved((84, 0, 17)), (0.95, 0.8, 0.1), 0.5),
        ],
        "brick": [
            Part("block", box((96, 48, 38)), red, 0.3),
            *(
                Part("stud", turned([(7.5, 0), (7.5, 7), (0, 7)], 14).moved(at), red, 0.3)
                for at in studs
            ),
            Part("sticker", box((30, 1, 20)).moved((22, -24, 0)), white, 0.5),
        ],
    }


def parts() -> dict[str, list[Part]]:
    steps = np.arange(64)
    teeth = ring(np.where(steps % 4 < 2, 30, 25), 64)
    bore = ring(np.where(steps < 5, 10, 7), 64)  # With a keyway.
    square = np.clip(ring(22), -15, 15)
    pulley = [(5, 0), (26, 0), (26, 3), (19, 8), (26, 13), (26, 16), (12, 16), (12, 27), (5, 27)]
    bend = smooth([(0, 0), (0, 18), (0, 34), (18, 34), (38, 34)])
    collar = [(8, 0), (14, 0), (14, 10), (8, 10), (8, 0)]
    thread = [(5 + step % 2, -2 - 2 * step) for step in range(20, -1, -1)]
    meshes = {
        "gear": ([plate(teeth, bore, 0, 9), plate(ring(14, 64), bore, 9, 16)], STEEL),
        "bracket": (
            [
                plate(square * (1.7, 1), ring(5) + np.array([8, 0]), 0, 4),
                along_x(plate(square, ring(7), 0, 4)).moved((-25.5, 0, 19)),
            ],
            (0.55, 0.6, 0.68),
        ),
        "pulley": ([turned([*pulley, pulley[0]])], (0.82, 0.82, 0.8)),
        "elbow": (
            [
                tube(bend, 10.5, 16),
                turned(collar, 20).moved((0, 0, -6)),
                along_x(plate(ring(18, 6), ring(8, 6), 32, 42)).moved((0, 0, 34)),
            ],
            BRASS,
        ),
        "wing_screw": (
            [
                lathe([(0, -43), *thread], 12),
                turned([(0, -2), (9, -2), (7, 12), (0, 12)], 16),
                *(
                    along_x(plate(ring(10, 14), ring(3, 14), -2, 2)).moved((0, y, 12))
                    for y in (-14, 14)
                ),
            ],
            (0.4, 0.4, 0.43),
        ),
    }
    return {
        name: [Part(name, mesh, paint, **METAL) for mesh in pieces]
        for name, (pieces, paint) in meshes.items()
    }


def distractors() -> dict[str, list[Part]]:
    """Abstract shapes, unlike anything that has a class."""
    arch = np.linspace(0, np.pi, 14)
    circle = np.concatenate([ring(1, 16), [(1, 0)]])
    ball = np.column_stack([np.sin(arch), -np.cos(arch)])
    star = ring(np.tile((50, 24), 5), 10)
    meshes = {
        "block": box((90, 70, 55)),
        "slab": box((120, 80, 14)),
        "rod": turned([(0, 0), (12, 0), (12, 130), (0, 130)], 16),
        "disc": turned([(0, 0), (50, 0), (50, 18), (0, 18)]),
        "cone": turned([(0, 0), (42, 0), (3, 95), (0, 95)]),
        "ball": lathe(50 * ball, 24),
        "egg": lathe(ball * (30, 55), 24),
        "peanut": lathe(
            smooth([(0, 0), (40, 5), (36, 45), (6, 60), (30, 80), (26, 115), (0, 118)]), 20
        ),
        "torus": lathe(14 * circle + (40, 0)),
        "wedge": plate(ring(50, 3), ring(0, 3), 0, 50),
        "star": plate(star, 0 * star, 0, 22),
        "frame": plate(ring(60, 4), ring(38, 4), 0, 26),
    }
    blank = Image.new("RGB", (8, 8), "silver")  # A mesh keeps its uv only if it has a texture.
    return {name: [Part(name, mesh, blank, 1)] for name, mesh in meshes.items()}


def asset_file(folder: str, name: str) -> Path:
    (FOLDER / folder).mkdir(parents=True, exist_ok=True)
    return FOLDER / folder / name


def main() -> None:
    for make in (household, parts, distractors):
        for name, pieces in make().items():
            in_metres = [
                p._replace(mesh=p.mesh._replace(vertices=p.mesh.vertices / 1000)) for p in pieces
            ]
            write_glb(asset_file(make.__name__, f"{name}.glb"), in_metres)
    random = default_rng(2)
    for surface in patterns.SURFACES:
        for number in range(1, 5):
            file = asset_file("surfaces", f"{surface.__name__}_{number}.jpg")
            patterns.as_image(surface(random)).save(file, quality=65, optimize=True)
    for number in range(1, 25):
        patterns.backdrop(random).save(
            asset_file("backdrops", f"{number}.jpg"), quality=70, optimize=True
        )
    for number in range(1, 7):
        asset_file("rooms", f"{number}.hdr").write_bytes(patterns.room(random))


if __name__ == "__main__":
    main()
