"""The examples of the README and the reference run, or at least name flags that exist."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

import lenscast
from lenscast._cli import lenscast as command_line
from support import ASSETS, DEMO, ROOT, write_card
from support.calibrations import KALIBR, RIGHT_FROM_LEFT
from support.manual import PAGES, guides

pytestmark = pytest.mark.once

# An example runs as it is printed, but for these: less of the same work, and the test's own port.
SHRUNK = {
    "count=1000": "count=2",
    "range(100)": "range(2)",
    "range(10)": "range(2)",
    "range(1, 241)": "range(1, 3)",
    "range(64)": "range(2)",
    "20000": "200",
    "# Never ends.": "\n    print(batch)",
    "UnrealCv_API(9000": "UnrealCv_API(port",
}
SMALL = {"format": 1, "camera": {"width": 32, "height": 24}, "objects": {"count": 1}}
SIMULATION = """<mujoco><worldbody><camera name="wrist" pos="0 0 1" resolution="32 24"/>
<body name="cube"><freejoint/><geom type="box" size=".1 .1 .1"/></body></worldbody></mujoco>"""


# A command that needs nothing but files, and ends by itself.
SELF_CONTAINED = re.compile(
    r"lenscast (capture|check|doctor|generate|merge|preview)\b(?!.*(--server|--dask|--bench|\$))"
)


def blocks(language, wanted=bool):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(
            block.text.replace("\\\n", " ") if language == "sh" else block.text
            for block in guides.blocks(page)
            if block.language == language
        )
        if wanted(text)
    ]


def self_contained_commands(text):
    return [line for line in text.splitlines() if SELF_CONTAINED.match(line)]


class Enough(Exception):
    """Ends an example that would print for ever."""


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """What the examples suppose that their reader has."""
    folder = tmp_path_factory.mktemp("reader")
    for name in ("datasets", "examples"):
        (folder / name).symlink_to(ROOT / name)
    for name in ("my_models", "parts", "real/images"):
        (folder / name).mkdir(parents=True)
    for name in ("tree.glb", "my_models/mug.glb", "parts/mug.glb"):
        shutil.copy(DEMO.with_name("mug.glb"), folder / name)
    shutil.copy(ROOT / "examples/arm.urdf", folder / "robot.urdf")
    shutil.copy(ROOT / "datasets/assets/rooms/1.hdr", folder / "room.hdr")
    write_card(folder / "brush.obj")
    for name in ("poster.png", "street.jpg"):
        Image.new("RGB", (4, 4)).save(folder / name)
    shutil.copy(ROOT / "datasets/assets/backdrops/1.jpg", folder / "real/images")
    (folder / "camera.yaml").write_text(
        "image_width: 64\nimage_height: 48\n"
        "camera_matrix: {rows: 3, cols: 3, data: [50, 0, 32, 0, 50, 24, 0, 0, 1]}\n"
    )
    beside = f"  T_cn_cnm1: {RIGHT_FROM_LEFT.tolist()}\n"
    lens = KALIBR.replace("-0.2", "0.2")
    (folder / "camchain.yaml").write_text(lens + lens.replace("cam0", "cam1") + beside)
    (folder / "recipe.json").write_text(json.dumps(SMALL))
    objects = [{"name": "arm", "model": "robot.urdf"}, {"name": "cube", "shape": "box"}]
    cameras = {name: {"width": 16, "height": 12} for name in ("wrist", "front")}
    (folder / "scene.json").write_text(json.dumps({"objects": objects, "cameras": cameras}))
    return folder


@pytest.fixture
def files(originals, tmp_path, monkeypatch):
    """A copy for one example to work in."""
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "reader", symlinks=True))
    return tmp_path / "reader"


@pytest.fixture
def reader(files, client, launch, monkeypatch):
    """Gives the names that an example uses without making them."""

    def names_for(text):
        camera = lenscast.Camera(32, 24, eye=(0, -2, 1), target=(0, 0, 0))
        own = (
            launch(unrealcv_port=0, unrealcv_dir=files, scene="scene.json")
            if "budget" in text or "_API" in text
            else client
        )
        names = {
            "lenscast": lenscast,
            "client": own,
            "world": client.world(),
            "elsewhere": client.world(),
            "port": own.stats().get("unrealcv_port"),
            **dict.fromkeys(["camera", "left_camera", "right_camera", "next_camera"], camera),
            "cameras": [camera],
            "K": camera.K,
            "T": camera.pose,
            "pixels": np.zeros((4, 4, 3), np.uint8),
            "points": np.arange(18.0).reshape(2, 3, 3),
            "names": ["cube"],
            "poses": np.tile(np.eye(4), (2, 1, 1, 1)),
            "angles": np.zeros(2),
        }
        for name in {"mug", "gripper", "rover"} - set(re.findall(r'spawn\("(\w+)', text)):
            names["world"].spawn(name, shape="box")
        if "Fox.glb" in text:
            if not ASSETS.is_dir():
                pytest.skip("../shared/assets is absent")
            shutil.copy(next(ASSETS.glob("gltf/Fox/**/Fox.glb")), files)
        if "reconnect" in text:
            client.world("lab").load("scene.json")
        if "merge(" in text:
            for index in range(2):
                lenscast.dataset.generate(
                    "recipe.json", out=f"part{index}", count=2, shard=(index, 2)
                )
            monkeypatch.setattr(Image.Image, "show", lambda _: None)
        if "mujoco" in text:
            import mujoco

            names["model"] = mujoco.MjModel.from_xml_string(SIMULATION)
            names["data"] = mujoco.MjData(names["model"])
        return names

    yield names_for
    if "lab" in client.worlds():
        client.world("lab").delete()


@pytest.mark.parametrize("text", blocks("python"))
def test_python_examples_run(reader, text):
    for package in {"torch", "pybullet", "rosbags", "gymnasium"} & {
        *re.findall(r"\w+", text.replace(".ros ", " rosbags "))
    }:
        pytest.importorskip(package)
    for printed, smaller in SHRUNK.items():
        text = text.replace(printed, smaller)
    if "replace_mujoco_renderer" in text:  # It cannot be undone.
        assert subprocess.check_output([sys.executable, "-c", text])
        return
    names, lines = reader(text), []

    def note(*values):
        lines.append(values)
        if len(lines) > 8:
            raise Enough

    with suppress(Enough):
        exec(text, names | {"print": note})
    assert lines or "print(" not in text
    if "pybullet" in text:
        import pybullet

        pybullet.disconnect()


@pytest.mark.parametrize("text", blocks("sh", self_contained_commands))
def test_commands_run(files, text):
    for line in self_contained_commands(text):
        words = shlex.split(line, comments=True)
        if words[1] in ("generate", "preview"):
            words += ["--count", "2"]  # The last one holds.
        assert guides.run(shlex.join(words))
        assert "--out" not in words or (files / words[words.index("--out") + 1]).exists()


@pytest.mark.parametrize("text", blocks("sh"))
def test_commands_and_their_options_exist(text):
    for line in re.findall(r"(?:^|\s)(?:\./run|lenscast) ([a-z][^\n]*)", text):
        name, *words = shlex.split(line, comments=True)
        options = {word for word in words if word.startswith("--")}
        if name in ("demo", "test", "setup", "bench", "fuzz", "wheel"):
            assert f"\n{name})" in (ROOT / "run").read_text()
        elif name == "serve":
            assert all(f"`{option}" in (ROOT / "docs/server.md").read_text() for option in options)
        else:
            assert options <= {
                o for each in command_line.commands[name].params for o in each.opts
            }, line
