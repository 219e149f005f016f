"""Small models and sets for the tests of datasets. PYTEST_DONT_REWRITE"""

import hashlib
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from lenscast import dataset
from lenscast.dataset._sets.store import Store
from oracle.raycast import CUBE
from support import ROOT, write_card

EVERY_FORMAT = "coco,bop,yolo,yolo-seg,webdataset"
WIDTH, HEIGHT = 64, 48
CLASSES = ["frame", "ledge", "obj_000006"]

# Each is boxes, as (centre, size) in metres. None has its origin at its middle.
PARTS = {
    "ledge.obj": [((0.1, 0, 0.02), (0.12, 0.05, 0.04)), ((0.06, 0, 0.07), (0.04, 0.05, 0.06))],
    "frame.obj": [
        *(((x, 0.03, 0), (0.02, 0.1, 0.02)) for x in (-0.04, 0.04)),
        *(((0, y, 0), (0.06, 0.02, 0.02)) for y in (-0.01, 0.07)),
    ],
    "obj_000006.obj": [((0, 0.02, 0.05), (0.05, 0.07, 0.09))],
}


def corners_of(boxes):
    return np.concatenate([CUBE["vertices"] * size + centre for centre, size in boxes])


def write_boxes(path, boxes, factor=1):
    faces = np.concatenate([CUBE["faces"] + 8 * place + 1 for place in range(len(boxes))])
    lines = ["v {:.6g} {:.6g} {:.6g}".format(*corner) for corner in corners_of(boxes) * factor]
    path.write_text("\n".join([*lines, *("f {} {} {}".format(*face) for face in faces), ""]))


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    """Crowded and close, so that objects cover each other and leave the image."""
    folder = tmp_path_factory.mktemp("models")
    for name, boxes in PARTS.items():
        write_boxes(folder / name, boxes, 1000 if name.startswith("obj") else 1)
    return {
        "models": [str(folder), {"path": str(folder / "obj_000006.obj"), "unit": "mm"}],
        "objects": {"count": [5, 7]},
        "distractors": {"count": 0},
        "empty_share": 0.25,
        "camera": {"width": WIDTH, "height": HEIGHT, "elevation_deg": [5, 40], "framing": 0.6},
        "quality": "plain",
        "views": 2,
        "split": [60, 20, 20],
    }


@pytest.fixture(scope="session")
def make(recipe, server):
    def generate(out, count=16, changes=None, **options):
        defaults = {"format": EVERY_FORMAT, "seed": 7, "servers": [server.address]}
        content = {**recipe, **(changes or {})}
        dataset.generate(content, out=out, count=count, progress=False, **{**defaults, **options})
        return out

    return generate


@pytest.fixture(scope="session")
def reference(make, tmp_path_factory):
    """Made in one go. Tests that change it work on a copy."""
    return make(tmp_path_factory.mktemp("reference"))


def at_item(monkeypatch, number, action):
    """Run `action` just before the writer stores its `number`-th item."""
    put, left = Store.put, [number]

    def counting(store, finished):
        left[0] -= 1
        if not left[0]:
            action()
        put(store, finished)

    monkeypatch.setattr(Store, "put", counting)


def hashes(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {
        file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in files
    }


def read_json(path):
    return json.loads(path.read_bytes())


def make_models(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_card(folder / name)
    return folder


def make_project(folder):
    make_models(folder / "models", "die.obj", "card.obj")
    (folder / "pictures").mkdir()
    Image.new("RGB", (4, 4)).save(folder / "pictures" / "dark.png")
    return shutil.copy(ROOT / "tests" / "fixtures" / "recipe_1.json", folder)
