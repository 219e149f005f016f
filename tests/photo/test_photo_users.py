"""Photo quality through the commands, datasets, MuJoCo and Open Image Denoise."""

import ctypes
import os

import numpy as np
import pytest
from PIL import Image

import lenscast
from support import DEMO, raises, run_command
from support.photos import GLASS, exact
from support.stage import ABOVE, FLOOR, SUN_OVERHEAD, at, light

MODEL = """<mujoco><asset>
<texture type="skybox" builtin="gradient" rgb1=".3 .5 .7" rgb2="0 0 0" width="32" height="192"/>
<texture name="flat" type="2d" builtin="checker" rgb1=".9 .2 .2" rgb2=".2 .9 .2"
 width="32" height="32"/>
<texture name="cube" type="cube" builtin="flat" mark="cross" rgb1=".2 .2 .9" markrgb="1 1 1"
 width="8" height="8"/>
<material name="flat" texture="flat" texrepeat="2 3" reflectance=".2"/>
<material name="cube" texture="cube"/>
</asset><worldbody><light pos="0 0 3" dir="0 0 -1"/>
<camera name="side" pos="0 -2.5 1.5" euler="62 0 0"/>
<geom type="plane" size="2 2 .1" material="flat"/>
<geom type="box" size=".3 .3 .3" pos="0 0 .4" material="cube"/>
<geom type="capsule" size=".1 .3" pos=".8 0 .5" rgba="1 .8 0 1"/></worldbody></mujoco>"""


@pytest.mark.parametrize("look", ["mujoco", "physical"])
def test_a_mujoco_bridge_takes_photos_that_look_like_its_pictures(world, look):
    mujoco = pytest.importorskip("mujoco")
    from lenscast.bridges import MujocoBridge

    model = mujoco.MjModel.from_xml_string(MODEL)
    bridge = MujocoBridge(world, model, mujoco.MjData(model), look=look, camera_size=(96, 72))
    plain, photo = (bridge.step("side", quality=quality) for quality in ("fast", "photo"))
    assert np.array_equal(plain["instance"], photo["instance"])
    assert np.corrcoef(plain["rgb"].ravel(), photo["rgb"].ravel())[0, 1] > 0.9
    assert photo["rgb"].mean() == pytest.approx(plain["rgb"].mean(), rel=0.25)


@pytest.mark.once
def test_a_set_of_photos_has_the_labels_of_any_other(tmp_path):
    for quality in ("fast", "photo"):
        done = run_command(
            "generate",
            "--out",
            tmp_path / quality,
            "--count",
            2,
            "--size",
            "96x72",
            "--format",
            "yolo-seg",
            "--quality",
            quality,
        )
        assert done.returncode == 0, done.stderr
    labels, pictures = (
        [sorted((tmp_path / quality).rglob(pattern)) for quality in ("fast", "photo")]
        for pattern in ("labels/*/*.txt", "images/*/*.png")
    )
    assert len(labels[0]) == len(pictures[0]) == 2
    assert [file.read_text() for file in labels[0]] == [file.read_text() for file in labels[1]]
    for pair in zip(*pictures):
        assert 0.7 < np.corrcoef([np.ravel(Image.open(file)) for file in pair])[0, 1] < 0.9999


@pytest.mark.once
def test_the_capture_command_takes_photos(tmp_path):
    words = ("--camera", "close", "--quality", "photo")
    assert run_command("capture", DEMO, "--out", tmp_path, *words).returncode == 0
    assert len(np.unique(Image.open(next(tmp_path.rglob("rgb.png"))))) > 100


def test_a_missing_denoiser_is_named_at_once_and_doctor_says_how_to_get_it(launch, monkeypatch):
    monkeypatch.setenv("LENSCAST_OIDN", "/nowhere/libOpenImageDenoise.so")
    with raises("invalid_argument", "Open Image Denoise.*/nowhere.*doctor"):
        launch().world().capture(lenscast.Camera(), quality=exact(65536, denoise="oidn"))
    done = run_command("doctor", "--device", "cpu")
    assert done.returncode == 0
    assert "Photo quality works" in done.stdout and "LENSCAST_OIDN=" in done.stdout


@pytest.mark.once
def test_open_image_denoise_removes_noise(world):
    try:
        ctypes.CDLL(os.environ.get("LENSCAST_OIDN", "libOpenImageDenoise.so.2"))
    except OSError:
        pytest.skip("Open Image Denoise is not installed")
    world.configure(lights=[{"type": "ambient", "intensity": 0.8}])
    world.spawn("floor", **FLOOR)
    world.spawn("roof", shape="box", size=(1, 3, 0.1), position=(0, 0, 0.8), color=(0.9, 0.4, 0.2))
    right, noisy, clean = (
        light(world, quality=q) for q in (exact(256), exact(4), exact(4, denoise="oidn"))
    )
    assert np.std(clean - right) < 0.5 * np.std(noisy - right)


def test_glass_is_blended_for_rasterisers_and_labels_may_pass_it(world):
    world.configure(lights=[SUN_OVERHEAD])
    world.spawn("floor", **FLOOR | {"color": (1, 0, 0)})
    world.spawn("pane", shape="plane", size=(1, 1), position=(1, 0, 1), **GLASS)
    assert at(light(world), 1.6, 0)[0] == pytest.approx(0.88 + 0.12 * 0.96, abs=0.02)
    assert at(light(world), 1.6, 0)[1] == pytest.approx(0.12 * 0.96, abs=0.02)
    assert at(world.capture(ABOVE).mask("pane"), 1.6, 0)
    world.update({"pane": {"glass": "through"}})
    assert world.capture(ABOVE, quality="photo").mask("floor").all()
