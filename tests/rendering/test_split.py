"""A large capture borrows the cores of idle workers, and its bytes do not depend on that."""

import os
from pathlib import Path

import pytest

import lenscast
from support import SQUARE_AND_WALL, assert_same_pixels, session_stats, worker_pids
from support.medley import QUALITIES, each_feature, scene_with

pytestmark = [
    pytest.mark.own_devices,
    pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it takes two cores"),
]

PLACE = {"eye": (1, -2.5, 1.5), "target": (0, 0, 0.4)}
PINHOLE = lenscast.Camera(448, 320, **PLACE)
FISHEYE = lenscast.Camera(448, 320, lens="fisheye", fov_x_deg=150, **PLACE)


@pytest.fixture(scope="module")
def servers():
    with (
        lenscast.launch(device="cpu", workers=1, timeout=120) as alone,
        lenscast.launch(device="cpu", workers=2, timeout=120) as helped,
    ):
        yield alone, helped


def threads(client):
    return [task for pid in worker_pids(client) for task in Path(f"/proc/{pid}/task").iterdir()]


@pytest.mark.threads
@each_feature
def test_the_bytes_are_those_of_one_thread(servers, feature, tmp_path):
    scene, frames = scene_with(feature, tmp_path), []
    for server in servers:
        world = server.world()
        world.load(scene)
        passes = ["rgb", "depth", "instance", "normal"]
        frames.append(
            [
                world.capture(PINHOLE, passes, quality=QUALITIES["msaa"]),
                world.capture(FISHEYE, passes[:3], quality=QUALITIES["fxaa"], compression="zstd"),
            ]
        )
    for alone, helped in zip(*frames):
        assert alone["instance"].any()
        assert_same_pixels(alone, helped)


def test_so_are_those_of_the_derived_passes(servers, tmp_path):
    passes = ["flow", "flow_visible", "rgb_noisy", "depth_noisy", "seen_instance", "object_coords"]
    there = lenscast.Camera(448, 320, eye=(0, -2.5, 1), target=(0, 0, 0.4))
    frames = []
    for server in servers:
        world = server.world()
        world.load(scene_with("surfaces", tmp_path))
        frames.append(world.capture(PINHOLE, passes, flow_camera=there, object_info="amodal"))
    assert frames[0]["flow_visible"].any()
    for name in passes:
        assert frames[0][name].tobytes() == frames[1][name].tobytes()


@pytest.mark.once
@pytest.mark.parametrize("workers", [1, 2])
def test_only_a_large_capture_beside_an_idle_worker_is_split(launch, workers):
    client = launch(device="cpu", workers=workers)
    world = client.world()
    world.load(SQUARE_AND_WALL)
    world.capture(lenscast.Camera(256, 256), quality="high")
    assert len(threads(client)) == len(worker_pids(client))
    world.capture(lenscast.Camera(1920, 1080), quality="high")
    assert len(threads(client)) - len(worker_pids(client)) == workers - 1


@pytest.mark.once
def test_the_session_pays_for_every_thread(launch):
    client = launch(device="cpu", workers=2)
    world = client.world()
    world.load(SQUARE_AND_WALL)
    for _ in range(3):
        world.capture(lenscast.Camera(1920, 1080), quality="best")
    used = sum(int((task / "schedstat").read_text().split()[0]) for task in threads(client)) / 1e9
    assert session_stats(client, client.session)["render_s"] > 0.8 * used
