"""The commands that open an MJCF file."""

import json
import shutil
from contextlib import closing
from functools import partial

import cv2
import numpy as np
import pytest
from PIL import Image

import lenscast
from lenscast._cli.common import read_scene_or_model
from lenscast._viewer.source import SceneFile, Source
from support import ROOT, eventually, run_command

with pytest.MonkeyPatch.context() as patch:
    patch.setenv("MUJOCO_GL", "egl")
    mujoco = pytest.importorskip("mujoco")
pytestmark = pytest.mark.once

WORKBENCH = ROOT / "examples/workbench.xml"
FALLING = """<mujoco><worldbody><camera name="top" pos="0 0 3" resolution="33 33"/>
<body><freejoint/><geom name="box" type="box" size=".3 .3 .1"/></body></worldbody></mujoco>"""


def test_capture_shows_each_camera_as_mujoco_does(tmp_path):
    done = run_command("capture", WORKBENCH, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    model = mujoco.MjModel.from_xml_path(str(WORKBENCH))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    with mujoco.Renderer(model, 480, 640) as renderer:
        for name, camera in (("front", "front"), ("wrist", "wrist"), ("free", -1)):
            renderer.update_scene(data, camera)
            ours = np.asarray(Image.open(tmp_path / name / "rgb.png"), int)
            assert np.abs(ours - renderer.render()).mean() < 3, name
    assert "cube" in json.dumps(json.loads((tmp_path / "objects.json").read_text()))


def test_time_runs_the_simulation(tmp_path):
    (tmp_path / "fall.xml").write_text(FALLING)
    words = "--camera", "top", "--time", 0.5, "--flow-time", 0.6, "--passes", "depth,flow"
    done = run_command("capture", tmp_path / "fall.xml", "--out", tmp_path / "out", *words)
    assert done.returncode == 0, done.stderr
    assert np.load(tmp_path / "out/top/depth.npy")[16, 16] == pytest.approx(
        2.9 + 9.81 * 0.5**2 / 2, abs=0.01
    )
    assert cv2.readOpticalFlow(str(tmp_path / "out/top/flow.flo"))[16, 18, 0] < -0.1


@pytest.mark.parametrize(
    ("text", "words", "said"),
    [
        ("<mujoco><worldbody><geom type='egg'/></worldbody></mujoco>", (), "egg"),
        ("<mujoco", (), "bad.xml"),
        (FALLING, ("--unit", "mm"), "takes no --unit"),
        (FALLING, ("--time", "-1"), "cannot run"),
    ],
)
def test_mistakes_are_named(tmp_path, text, words, said):
    (tmp_path / "bad.xml").write_text(text)
    done = run_command("capture", tmp_path / "bad.xml", "--out", tmp_path / "out", *words)
    assert done.returncode and said in done.stderr and "Traceback" not in done.stderr


def test_the_viewer_follows_the_file_and_keeps_the_last_good_model(server, tmp_path):
    path = shutil.copy(WORKBENCH, tmp_path / "model.xml")
    file = SceneFile(path, partial(read_scene_or_model, unit=None, up_axis=None))
    with closing(Source(partial(lenscast.connect, *server.address), file)) as source:
        assert set(source.world(None).cameras()) == {"front", "wrist", "free"}
        for text in (FALLING, "<mujoco><egg/></mujoco>"):
            path.write_text(text)
            eventually(source.reload_if_changed)
            assert source.world(None).capture("top").mask("box").any()
            assert "cube" not in source.world(None).objects()
        assert "egg" in source.fault
