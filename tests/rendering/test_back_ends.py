"""The CPU's back end and OpenGL ES draw the same scenes alike."""

import numpy as np
import pytest

import lenscast
from oracle.lenses import KINDS, LENSES, camera_with, each_lens
from support import DEMO, TABLETOP, needs_assets
from support.medley import QUALITIES, cameras, each_feature, scene_with

pytestmark = pytest.mark.own_devices


@pytest.fixture(scope="module")
def servers():
    with (
        lenscast.launch(device="cpu", workers=1, timeout=120) as cpu,
        lenscast.launch(device="cpu-as-gpu", workers=1, timeout=120) as gpu,
    ):
        yield cpu, gpu


def enlarged(lens, times, count):
    """On OpenGL ES a curved lens is resampled, which blurs a very small picture too much."""
    for small in cameras(np.random.default_rng(1), lens, count):
        keys = {"K": np.diag([times, times, 1]) @ small.K} if "K" in LENSES[lens] else {}
        size = {"width": times * small.width, "height": times * small.height}
        yield camera_with(lens, **size, **keys, pose=small.pose)


def assert_alike(servers, scene, views, quality=None):
    images = []
    for server in servers:
        world = server.world()
        world.load(scene)
        frames = world.capture(views, ["rgb", "instance", "depth"], quality=quality)
        images.append({name: np.stack([frame[name] for frame in frames]) for name in frames[0]})
    cpu, gpu = images
    same = cpu["instance"] == gpu["instance"]
    assert np.mean(cpu["instance"] > 0) > 0.1 and same.mean() >= 0.9995
    assert np.isclose(cpu["depth"], gpu["depth"], rtol=1e-4, atol=0).mean() >= 0.999
    assert np.abs(cpu["rgb"].astype(int) - gpu["rgb"]).mean() < 1.5


@each_feature
@pytest.mark.parametrize("quality", QUALITIES)
def test_every_feature(servers, tmp_path, feature, quality):
    views = list(enlarged("plain", 2, 2))
    assert_alike(servers, scene_with(feature, tmp_path), views, QUALITIES[quality])


@each_lens(*KINDS)
@pytest.mark.parametrize(
    "feature", ["maps", "blending", "environment", "photograph", "surfaces", "classic"]
)
def test_every_kind_of_lens(servers, tmp_path, feature, lens):
    views = list(enlarged(lens, 3, 1))
    assert_alike(servers, scene_with(feature, tmp_path), views, QUALITIES["msaa"])


@pytest.mark.once
@pytest.mark.parametrize(
    ("scene", "table"), [(DEMO, 0.8), pytest.param(TABLETOP, 0, marks=needs_assets)]
)
@pytest.mark.parametrize("quality", ["plain", "best"])
def test_real_scenes(servers, scene, table, quality):
    view = lenscast.Camera(320, 240, eye=(0.5, -0.9, table + 0.5), target=(0, 0, table))
    assert_alike(servers, scene, [view], quality)
