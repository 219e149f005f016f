"""What mypy makes of a user's calls."""

import os
import re
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.once

HEAD = """
from pathlib import Path
from typing import Any
import numpy as np
from typing_extensions import assert_type
import lenscast
from lenscast import Camera, Frame, aio
from lenscast.keys import Change
async def use(
    client: lenscast.Client, world: lenscast.World, later: aio.World, loaded: dict[str, Any]
) -> None:
    camera, array = Camera(eye=(0, 1, 2), target=np.zeros(3)), np.eye(4)
"""
RIGHT = """
world.spawn("a", shape="box", size=(1, 1, 0.5), color=[1, 0, 0], pose=array, label=None)
world.spawn("a", model=Path("a.glb"), scale=np.float32(2), visible=np.True_, texture=array)
world.spawn("a", mesh={"vertices": array, "faces": [[0, 1, 2]]}, groom={"count": np.int64(9)})
world.spawn("a", keypoints={"a": (0, 0, 1), "b": {"link": "hand"}}, animation={"clip": 0})
world.spawn("a", particles={"type": "rain"}, surface={"profiles": {"low": {"effects": ["fog"]}}})
world.spawn("a", **loaded)
world.update({name: {"position": array[0], "texture": None} for name in "ab"})
world.update({"a": loaded})
changes: dict[str, Change] = {}; world.update(changes)
world.configure(lights=[{"type": "sun"}, {"type": "environment", "image": "a.hdr"}, loaded])
world.configure(background="a.jpg", cameras={"a": camera, "b": {"width": 64}}, labels=("a",))
world.add_terrain("a", size=(9, 9), noise={"height": 1}, layers=[{"name": "a"}], label="soil")
world.add_scatter("a", "b", model="a.glb", grid=2, position=(0, 0, 1), color=(1, 1, 1))
world.stream(camera, ["rgb"], fps=5, on_change=True, quality={"fog": {"density": 1}})
client.configure_budget(force=None, counts={"medium": 12})
assert_type(world.capture(camera, at=world.hold(), noise={"seed": 1}, timeout=5), Frame)
assert_type(world.capture(camera.stereo(0.1), encoding={"rgb": "jpeg"}), list[Frame])
assert_type(next(world.capture_many([camera], quality="fast")), Frame)
assert_type(world.step(["a"], array, cameras="front"), Frame)
assert_type(world.step(cameras=[camera, "front"], quality="fast"), list[Frame])
assert_type(world.step(time=1), list[Frame])
assert_type(await later.step(cameras=camera), Frame)
"""
WRONG = """
world.spawn("a", shap="box")
world.spawn("a", shape="box", roughness="matt")
world.spawn("a", particles={"type": "rain", "cuont": 1})
world.update({"a": {"colour": (1, 0, 0)}})
world.update({"a": {"shape": "box"}})
world.configure(light=[])
world.configure(lights=[{"type": "sun", "intensty": 1}])
world.capture(camera, qualty="fast")
world.capture(camera, quality={"shadow": True})
world.capture_many([camera], qualty="fast")
world.step(cameras=camera, qualty="fast")
world.stream(camera, at=world.hold())
world.add_terrain("a", size=9, nosie={})
world.add_scatter("a", "b", shape="box", jiter=1)
world.surface("a").update(tnit=1)
client.step([world], encoding="png")
client.configure_budget(cpa="low")
Camera(widht=64)
lenscast.lidar([0], fra=9)
await later.spawn("a", shap="box")
await later.update({"a": {"colour": (1, 0, 0)}})
await later.capture(camera, qualty="fast")
await later.step(cameras=camera, qualty="fast")
later.stream(camera, windw=1)
"""


def test_mypy_takes_the_right_calls_and_refuses_each_wrong_one(tmp_path):
    wrong = WRONG.strip().splitlines()
    lines = HEAD.splitlines() + ["    " + call for call in RIGHT.strip().splitlines() + wrong]
    (tmp_path / "use.py").write_text("\n".join(lines))
    said = subprocess.run(
        [sys.executable, "-m", "mypy", "--follow-imports=silent", "use.py"],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(ROOT / "client" / "python")},
        capture_output=True,
        text=True,
    ).stdout
    refused = sorted({int(line) for line in re.findall(r"^use.py:(\d+): error", said, re.M)})
    assert [lines[line - 1].strip() for line in refused] == wrong, said
