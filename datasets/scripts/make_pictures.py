"""Draws the demo scene's passes and lenses, and the mirror room's labels, for docs/."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

import lenscast

ROOT = Path(__file__).resolve().parents[2]
VIEW: dict[str, Any] = {"eye": (0.1, -0.95, 0.45), "target": (0, 0, 0.14)}
CLOSE: dict[str, Any] = {"eye": (0, -0.32, 0.2), "target": (0, 0.1, 0.14)}
PASSES = [
    *("rgb", "depth", "distance", "disparity", "instance", "instance_color", "semantic", "part"),
    *("normal", "object_coords", "flow", "flow_visible", "rgb_noisy", "depth_noisy"),
]
LENSES = {
    "pinhole, k1 = -0.25": lenscast.Camera(fov_x_deg=62, distortion=(-0.25, 0.06, 0, 0), **VIEW),
    "fisheye": lenscast.Camera(lens="fisheye", fov_x_deg=190, max_angle_deg=95, **CLOSE),
    "orthographic": lenscast.Camera(lens="orthographic", view_width=1.25, **VIEW),
    "equirectangular": lenscast.Camera(lens="equirectangular", **CLOSE),
}


def passes_sheet(world: lenscast.World) -> Image.Image:
    camera = lenscast.Camera(640, 400, fov_x_deg=64, baseline=0.1, **VIEW)
    with world.hold() as before:
        world.update({"mug": {"position": (-0.32, -0.17, 0)}, "globe": {"rpy_deg": (0, 0, 20)}})
        frame = world.capture(
            camera, PASSES, at=before, object_info="visible", noise={"shot": 0.05, "read": 0.01}
        )
    return frame.sheet()


def lenses_sheet(world: lenscast.World) -> Image.Image:
    sheet = Image.new("RGB", (1280, 960))
    for index, (title, camera) in enumerate(LENSES.items()):
        picture = Image.fromarray(world.capture(camera, "rgb")["rgb"])
        font = ImageFont.load_default(20)
        ImageDraw.Draw(picture).text((10, 8), title, "white", font, stroke_width=2, stroke_fill=0)
        sheet.paste(picture, (index % 2 * 640, index // 2 * 480))
    return sheet


def mirrors_sheet(world: lenscast.World) -> Image.Image:
    return world.capture("front", ["rgb", "instance", "seen_instance", "bounces"]).sheet()


def main() -> None:
    with lenscast.launch() as client:
        world = client.world()
        for name, scene, draw, scale in (
            ("lenses", "demo", lenses_sheet, 0.7),
            ("passes", "demo", passes_sheet, 0.7),
            ("mirrors", "mirror_room", mirrors_sheet, 1),
        ):
            world.load(ROOT / "datasets" / scene / "scene.json")
            sheet = draw(world)
            sheet.thumbnail((scale * sheet.width, sheet.height), Image.Resampling.LANCZOS)
            sheet.save(ROOT / "docs" / f"{name}.jpg", quality=80, optimize=True)


if __name__ == "__main__":
    main()
