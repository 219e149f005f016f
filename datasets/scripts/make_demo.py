"""Writes demo/: a still life, as a scene file and the models that it names."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

import textures
from meshes import Part, box, lathe, smooth, surface, tube, write_glb

FOLDER = Path(__file__).resolve().parents[1] / "demo"
IVORY, EBONY, BRASS = (0.96, 0.92, 0.8), (0.24, 0.2, 0.22), (0.98, 0.82, 0.48)
LEAF, TEAL = (0.36, 0.58, 0.3), (0.2, 0.56, 0.6)
GLAZED, VARNISHED = 0.18, 0.38  # Roughness.

# Profiles are (radius, height) in millimetres.
FOOT = [(0, 0), (15, 0), (16, 1), (16, 6), (11, 8), (7, 15)]
PIECES = {
    "pawn": [(4, 27), (11, 29), (3, 31), (10, 36), (9, 45), (0, 47)],
    "rook": [(8, 38), (13, 41), (13, 54), (12, 55), (9, 55), (9, 49), (0, 49)],
    "bishop": [(4, 38), (13, 41), (3, 44), (11, 52), (7, 62), (1, 66), (4, 69), (0, 71)],
    "queen": [(4, 48), (14, 52), (4, 55), (13, 74), (7, 72), (1, 77), (5, 81), (0, 83)],
}
VASE = [(0, 0), (45, 0), (42, 12), (84, 80), (82, 150), (24, 195), (28, 235), (44, 252), (20, 240)]
BOWL = [(0, 0), (55, 0), (52, 10), (110, 28), (136, 72), (128, 74), (100, 34), (0, 14)]
MUG = [(0, 0), (38, 0), (42, 6), (42, 88), (42, 94), (37, 94), (37, 84), (37, 74)]
STAND = [(0, 0), (58, 0), (58, 9), (20, 13), (6, 24), (10, 38), (0, 44)]
BLOOM = [(0, 0), (18, 2), (25, 24), (17, 52), (9, 54), (0, 30)]
# Each is (kind, is white, file, rank).
POSITION = [
    *(("pawn", True, file, rank) for file, rank in ((0, 1), (2, 2), (4, 3), (6, 1), (7, 1))),
    *(("pawn", False, file, rank) for file, rank in ((0, 5), (1, 6), (4, 4), (6, 5), (7, 6))),
    ("rook", True, 0, 0),
    ("bishop", True, 5, 2),
    ("queen", True, 3, 0),
    ("rook", False, 7, 7),
    ("bishop", False, 2, 4),
    ("queen", False, 3, 7),
]


def turned(
    name: str, profile: Any, paint: Any, segments: int = 40, rounds: int = 2, **finish: float
) -> Part:
    return Part(name, lathe(smooth(profile, rounds) / 1000, segments), paint, **finish)


def arc(radius: float, start_deg: float, end_deg: float, points: int = 25) -> Any:
    angle = np.radians(np.linspace(start_deg, end_deg, points))
    return radius * np.column_stack([np.cos(angle), np.sin(angle)])


def make_models() -> dict[str, list[Part]]:
    handle = smooth([(0.04, 0.078), (0.078, 0.082), (0.074, 0.028), (0.04, 0.02)])
    stem = smooth([(0, 0), (0, 0.1), (0.035, 0.2), (0.04, 0.24)])
    blade = smooth([(0, 0.04), (-0.005, 0.13), (-0.06, 0.17)], 3)
    blade_width = 0.001 + 0.009 * np.sin(np.linspace(0, np.pi, len(blade)))
    board_top = np.array([[(x, y, 0.01) for x in (-0.2, 0.2)] for y in (-0.2, 0.2)])
    brass = {"roughness": 0.32, "metalness": 1}
    models = {
        "table": [Part("top", box((2.2, 0.9, 0.04)), textures.planks(), VARNISHED)],
        "board": [
            Part("rim", box((0.404, 0.404, 0.0198)).moved((0, 0, -0.0001)), (0.3, 0.18, 0.13)),
            Part("squares", surface(board_top), textures.chessboard(), VARNISHED),
        ],
        "picture": [
            Part("frame", box((0.52, 0.02, 0.335)), EBONY),
            Part("print", box((0.49, 0.02, 0.305)).moved((0, -0.002, 0)), textures.landscape()),
        ],
        "vase": [turned("vase", VASE, textures.porcelain(), roughness=GLAZED)],
        "bowl": [turned("bowl", BOWL, TEAL, roughness=GLAZED)],
        "mug": [
            turned("cup", MUG, (0.95, 0.76, 0.26), 32, 1, roughness=GLAZED),
            Part("handle", tube(handle, 0.006), (0.95, 0.76, 0.26), GLAZED),
            turned("coffee", [(38, 78), (0, 78)], (0.26, 0.15, 0.1), 32, 0, roughness=0.1),
        ],
        "globe": [
            turned("stand", STAND, BRASS, 24, 1, **brass),
            Part("meridian", tube(arc(0.112, -90, 80), 0.005).moved((0, 0, 0.152)), BRASS, **brass),
            Part("ball", lathe(arc(0.1, -90, 90), 48).moved((0, 0, 0.152)), textures.planet(), 0.3),
        ],
    }
    for name, color in (("red", (0.92, 0.26, 0.24)), ("gold", (0.98, 0.76, 0.26))):
        bloom = turned("bloom", BLOOM, color, 14, 1)
        models[f"tulip_{name}"] = [
            Part("stem", tube(stem, 0.003, 6), LEAF),
            Part("leaf", tube(blade, blade_width, 6), LEAF),
            bloom._replace(mesh=bloom.mesh.moved((0.04, 0, 0.238))),
        ]
    for name, profile in PIECES.items():
        models[name] = [turned(name, [*FOOT, *profile], IVORY, 18, 1, roughness=0.3)]
    return models


def thing(name: str, position: Any, yaw: float = 0, **keys: Any) -> dict[str, Any]:
    """An object whose label, and model unless it is a shape, is its name without a number."""
    label = name.rstrip("_0123456789")
    geometry = {} if "shape" in keys else {"model": f"{keys.pop('model', label)}.glb"}
    placing = {"position": np.round(position, 4).tolist(), "rpy_deg": [0, keys.pop("tilt", 0), yaw]}
    if not any(placing["rpy_deg"]):
        del placing["rpy_deg"]
    return {"name": name, **geometry, **keys, **placing, "label": label}


def make_objects() -> list[dict[str, Any]]:
    objects = [
        thing("wall", (0, 0.47, 0.3), shape="box", size=[4, 0.04, 2.2], color=[0.26, 0.42, 0.46]),
        thing("floor", (0, -1.5, -0.75), shape="plane", size=[4, 4], color=[0.2, 0.18, 0.18]),
        thing("table", (0, 0, -0.02)),
        thing("picture", (0.03, 0.44, 0.3)),
        thing("vase", (-0.41, 0.2, 0)),
        thing("bowl", (0.37, -0.14, 0)),
        thing("mug", (-0.38, -0.17, 0), 200),
        thing("globe", (0.44, 0.24, 0.096), -20),
    ]
    for index, (yaw, tilt) in enumerate([(10, 12), (170, 14), (80, 3), (-70, 20), (235, 24)]):
        model = "tulip_gold" if index % 2 else "tulip_red"
        place = (-0.41, 0.2, 0.215 - 0.001 * tilt)
        objects.append(thing(f"tulip_{index + 1}", place, yaw, tilt=tilt, model=model))
    for index, color in enumerate([[0.66, 0.2, 0.2], [0.92, 0.86, 0.72], [0.2, 0.3, 0.52]]):
        size = [round(0.28 - 0.025 * index, 3), round(0.2 - 0.015 * index, 3), 0.032]
        place, yaw = (0.44, 0.24, 0.016 + 0.032 * index), (-8, 6, -14)[index]
        objects.append(thing(f"book_{index + 1}", place, yaw, shape="box", size=size, color=color))
    fruit = {"orange": [0.96, 0.54, 0.08], "apple": [0.58, 0.72, 0.2]}
    places = [(-0.052, -0.03, 0.066), (0.038, -0.045, 0.066), (0.05, 0.04, 0.066)]
    places += [(-0.035, 0.05, 0.066), (0, 0, 0.118), (-0.09, -0.17, 0.039)]
    for index, offset in enumerate(places):
        kind = "apple" if index in (1, 3) else "orange"
        keys: dict[str, Any] = {"shape": "sphere", "size": [0.082, 0.082, 0.078]}
        keys["roughness"] = 0.3 if kind == "apple" else 0.48
        centre = np.add((0.37, -0.14, 0), offset)
        objects.append(thing(f"{kind}_{index + 1}", centre, color=fruit[kind], **keys))

    board, turn = np.array([-0.03, -0.05, 0.01]), np.radians(18)
    objects.append(thing("board", board, 18))
    for index, (kind, white, file, rank) in enumerate(POSITION):
        spot = complex(file - 3.5, rank - 3.5) * 0.04375 * np.exp(1j * turn)
        centre = np.add(board, (spot.real, spot.imag, 0.01))
        objects.append(thing(f"{kind}_{index + 1}", centre, color=IVORY if white else EBONY))
    return objects


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for name, parts in make_models().items():
        write_glb(FOLDER / f"{name}.glb", parts)
    lamp = {"type": "spot", "position": [-1.25, -0.95, 1.45], "direction": [1.3, 1, -1.4]}
    beam = {"angle_deg": 30, "inner_angle_deg": 10, "softness": 4}
    lights = [
        {**lamp, **beam, "intensity": 19, "color": [1, 0.95, 0.86]},
        {"type": "sky", "intensity": 0.5, "haze": 0.7, "ground": [0.7, 0.56, 0.44]},
    ]
    quality = {"preset": "high", "shadow_size": 2048, "ambient_occlusion": {"radius": 0.1}}
    size = {"width": 1280, "height": 800}
    cameras = {
        "front": {**size, "fov_x_deg": 46, "eye": [0.1, -1.4, 0.62], "target": [0, 0, 0.175]},
        "close": {**size, "fov_x_deg": 50, "eye": [-0.42, -0.62, 0.26], "target": [0.08, 0, 0.09]},
    }
    sections = [
        '"format": 1',
        f'"quality": {json.dumps(quality)}',
        '"lights": [\n    ' + ",\n    ".join(map(json.dumps, lights)) + "\n  ]",
        '"objects": [\n    ' + ",\n    ".join(map(json.dumps, make_objects())) + "\n  ]",
        '"cameras": {\n    '
        + ",\n    ".join(f'"{name}": {json.dumps(keys)}' for name, keys in cameras.items())
        + "\n  }",
    ]
    (FOLDER / "scene.json").write_text("{\n  " + ",\n  ".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
