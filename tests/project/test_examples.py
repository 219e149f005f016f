"""The programs in examples/."""

import re
import runpy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from support import ASSETS, ROOT, needs_assets

pytestmark = pytest.mark.once

PANDA = ASSETS / "robots" / "moveit_resources_panda_description" / "urdf" / "panda.urdf"
wrist = SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / "wrist_camera.py")))


def run(name, folder, *words):
    command = [sys.executable, ROOT / "examples" / name, *words]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_the_wrist_camera_example_runs_from_anywhere(tmp_path):
    assert float(re.search(r"([\d.]+) mm", run("wrist_camera.py", tmp_path))[1]) < 3


@pytest.mark.parametrize(
    ("urdf", "ball"),
    [
        (wrist.ARM, (0.5, -0.1, 0.018)),
        (wrist.ARM, (-0.15, 0.3, 0.1)),  # Out of sight at first.
        pytest.param(PANDA, (0.45, 0.2, 0.018), marks=needs_assets),
    ],
)
def test_the_arm_reaches_a_ball_that_is_moved_on_the_way(client, world, urdf, ball):
    wrist.build_scene(world, urdf, np.add(ball, (0.04, 0.04, 0)))
    controller = wrist.Controller(client, urdf)
    steer = controller.steer

    def steer_and_meddle(frame):
        if frame.mask("ball").sum() > 50:
            world.update({"ball": {"position": ball}})
        return steer(frame)

    controller.steer = steer_and_meddle
    assert wrist.reach(world, controller) is not None
    hand = world.robot("arm").links[controller.hand]
    grasp = hand[:3] @ (*wrist.GRASP, 1)
    assert np.linalg.norm(grasp - ball) < 0.003
    assert hand[2, 2] < -0.99


def test_the_mujoco_example_sees_the_egg_fall(tmp_path):
    pytest.importorskip("mujoco")
    printed = run("mujoco_bridge.py", tmp_path, "--picture", "last.png")
    depths = [float(depth) for depth in re.findall(r"([\d.]+) m away", printed)]
    # At rest below where it started, its middle is 1.41 m along the camera's axis.
    assert len(depths) == 4 and depths[0] < depths[-1] == pytest.approx(1.35, abs=0.08)
    assert Image.open(tmp_path / "last.png").width > 320
