"""How well a detector that is trained on generated images does on real photographs."""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from lenscast import dataset
from workloads import ASSETS

PYTHON = Path(__file__).resolve().parents[1] / "build" / "detector" / "bin" / "python"
IMAGES = 400
# Each but the first two changes one thing in the default recipe.
RECIPES: dict[str, dict[str, Any]] = {
    "the default": {},
    "format 1": {"format": 1},
    "no room": {"room": False},
    "no props": {"distractors": {"prop_share": 0}},
    "no flaws": {"flaws": False},
    "only resting": {"placement": {"mode": "resting"}},
    "photo quality": {"quality": "photo"},
}


def score(keys: dict[str, Any], seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        recipe = {"models": ASSETS / "ycb", "split": [1], **keys}
        dataset.generate(recipe, out=out, count=IMAGES, seed=seed, progress=False)
        words = (Path(__file__).with_name("detector.py"), f"{out}/coco", ASSETS / "photographs")
        return dict(json.loads(subprocess.check_output([PYTHON, *words, str(seed)])))


def run(only: str, seeds: int) -> None:
    if not (ASSETS / "photographs").is_dir():
        sys.exit(f"this needs the scans and the photographs in {ASSETS}")
    print(f"{'':16}{'AP':>6}{'AP50':>6}{'false alarms':>14}  AP of each seed")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        started = {
            name: pool.map(partial(score, keys), range(seeds))
            for name, keys in RECIPES.items()
            if re.search(only, name)
        }
        for name, results in started.items():
            scores = list(results)
            ap, ap50, alarms = (statistics.mean(one[key] for one in scores) for key in scores[0])
            each = " ".join(f"{one['ap']:.1f}" for one in scores)
            print(f"{name:16}{ap:6.1f}{ap50:6.1f}{alarms:14.0f}  {each}", flush=True)
