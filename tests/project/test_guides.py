"""Each guide works from an empty folder, step by step, and prints what it says that it does."""

import importlib.util
import json
import math
import re

import numpy as np
import pytest
import yaml
from PIL import Image

from support.manual import guides

pytestmark = pytest.mark.once


@pytest.fixture
def follow(tmp_path):
    def follow(name, changes=(), offline=False):
        refusal = guides.NAMESPACES["ros_refusal" if name == "ros" else "refusal"]
        if offline and (reason := refusal()):
            pytest.skip(reason)
        printed = guides.follow(name, tmp_path, dict(changes), offline)
        for block in guides.blocks(guides.GUIDES / f"{name}.md"):
            assert block.language != "text" or block.text in printed
        return printed

    return follow


def numbers(pattern, printed):
    return [float(number) for number in re.search(pattern, printed).groups()]


def test_every_guide_is_followed():
    assert all(f"test_{page.stem}" in globals() for page in guides.GUIDES.glob("*.md"))


def test_calibration(follow, tmp_path):
    # OpenCV's rays put the ball's pixels on its mesh, which is within 0.25% of the sphere.
    assert numbers(r"Radius: (\S+) to (\S+)", follow("calibration")) == pytest.approx(
        [40, 40], abs=0.11
    )
    saved = tmp_path / "out" / "front"
    for name in ("preview.png", "rgb.png", "instance.png"):
        Image.open(saved / name).verify()
    millimetres = np.array(Image.open(saved / "depth.png"))
    assert np.abs(millimetres - 1000 * np.load(saved / "depth.npy")).max() < 0.501
    frame = json.loads((saved / "frame.json").read_text())
    assert frame["camera"]["K"] == [[420.5, 0, 324.2], [0, 421.1, 236.8], [0, 0, 1]]
    assert set(frame["ids"]) == {"floor", "carton", "can", "ball"}


FEW_IMAGES = {"--count 6": "--count 2", "--count 2000": "--count 6"}


def test_detector(follow, tmp_path):
    """All but the two blocks that need Ultralytics."""
    assert "set is sound" in follow("detector", {**FEW_IMAGES, "yolo detect": None})
    Image.open(tmp_path / "preview.png").verify()
    assert (tmp_path / "set" / "report.html").exists()
    yolo = tmp_path / "set" / "yolo"
    data = yaml.safe_load((yolo / "data.yaml").read_text())
    assert list(data["names"].values()) == ["bolt", "bracket", "nut", "washer"]
    assert all(any((yolo / data[split]).glob("*.png")) for split in ("train", "val", "test"))
    rows = np.array([line.split() for path in yolo.glob("labels/train/*") for line in path.open()])
    coco = json.loads((tmp_path / "set/coco/annotations/instances_train.json").read_text())
    assert set(rows[:, 0]) == set("0123") and len(rows) == len(coco["annotations"])


@pytest.mark.skipif(not importlib.util.find_spec("ultralytics"), reason="Ultralytics is absent")
def test_detector_with_training(follow, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    # There is no network, so it starts from random weights, as the guide then says to.
    brief = {"epochs=30 imgsz=640": "epochs=1 imgsz=64", "yolo26n.pt": "yolo26n.yaml"}
    printed = follow("detector", {**FEW_IMAGES, **brief}, offline=True)
    assert "1 epochs completed" in printed and "corrupt image" not in printed
    labels = tmp_path / "set" / "yolo" / "labels" / "test"
    boxes = [path.read_text().count("\n") for path in labels.glob("*.txt")]
    assert re.findall(r" all +(\d+) +(\d+)", printed)[-1] == (str(len(boxes)), str(sum(boxes)))
    assert len(list((tmp_path / "runs" / "found").glob("*.jpg"))) == len(boxes)


def test_mujoco(follow, tmp_path):
    printed = follow("mujoco", {"range(100)": "range(3)"})
    assert re.search(r"lenscast: \d+ steps(?s:.*)mujoco: \d+ steps", printed)
    assert 0 < numbers(r"Mean difference: (\S+)", printed)[0] < 1
    images = np.load(tmp_path / "lenscast.npy")
    assert images.shape == (4, 224, 224, 3) and (images[0] != images[-1]).any()


def test_ros(follow, tmp_path):
    printed = follow("ros", offline=True)
    # The crate's face is 0.8 m ahead of a camera that is pitched down by 15 degrees.
    ahead = 0.8 / math.cos(math.radians(15))
    assert numbers(r"ahead: (\S+)", printed) == pytest.approx([ahead], abs=0.006)
    red, _, blue = Image.open(tmp_path / "ahead.png").getpixel((320, 240))
    assert blue > 2 * red


def test_team(follow, tmp_path):
    printed = follow("team", offline=True)
    heavy, light = numbers(r"Weight 3: (\d+) frames\nWeight 1: (\d+)", printed)
    assert heavy == 120 and 0 < light < 90
    assert numbers(r"(\d+) captured", printed)[0] > heavy + light
    assert (tmp_path / "team.token").stat().st_mode & 0o777 == 0o600
    Image.open(tmp_path / "door.png").verify()
