"""Makes the pictures of docs/guides, by following each guide. ROS's needs build/ros."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from guides import GUIDES, follow

# What each guide writes, to go side by side.
PICTURES = {
    "calibration": ["out/front/preview.png"],
    "detector": ["preview.png"],
    "mujoco": ["comparison.png"],
    "ros": ["left.png", "ahead.png", "right.png"],
    "team": ["door.png"],
}
LEFT_OUT = {"detector": ["lenscast generate", "yolo detect"]}


def main() -> None:
    for name, files in PICTURES.items():
        with tempfile.TemporaryDirectory() as folder:
            follow(name, Path(folder), dict.fromkeys(LEFT_OUT.get(name, [])), offline=True)
            parts = [np.array(Image.open(Path(folder, file)).convert("RGB")) for file in files]
        picture = Image.fromarray(np.hstack(parts))
        picture.thumbnail((1100, 660), Image.Resampling.LANCZOS)
        picture.save(GUIDES / f"{name}.jpg", quality=80, optimize=True)


if __name__ == "__main__":
    main()
