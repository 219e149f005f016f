"""The way that GPUs are driven, on Mesa. Right pixels are those of the CPU's back end."""

import itertools
import os
import time
from contextlib import closing

import numpy as np
import pytest

import lenscast
from oracle.lenses import camera_with, each_lens
from support import (
    ALL_PASSES,
    CAMERA,
    SQUARE_AND_WALL,
    TINY,
    assert_same_pixels,
    bulky_mesh,
    eventually,
    frozen_workers,
    raises,
    rectangle,
    session_stats,
)
from support.gpus import driver, shim  # noqa: F401
from support.raw_client import RawClient, request

pytestmark = pytest.mark.own_devices


def orbit(count, width=48, height=36):
    turns = np.linspace(0, 6, count)
    eyes = [(4 * np.cos(turn), 4 * np.sin(turn), 2) for turn in turns]
    return [lenscast.Camera(width, height, eye=eye, target=(0, 0, 0)) for eye in eyes]


def changing(world, seed):
    """Cameras, between which objects come, move and go: what is read late must not notice."""
    random = np.random.default_rng(seed)
    world.spawn("scan", mesh=bulky_mesh(seed, 200))
    for step, camera in enumerate(orbit(8) + orbit(4, 33, 17)):
        shape = ["box", "sphere", "capsule"][step % 3]
        world.spawn(f"n{step}", shape=shape, position=random.uniform(-1.5, 1.5, 3))
        if step == 2:
            world.remove("n0", "scan")
        if step == 4:
            world.set_annotation_mode("proxy")
        if step == 6:
            snow = {"type": "snow", "count": 60, "width": 0.3, "labelled": True}
            world.spawn("snow", particles=snow)
        if step == 9:
            world.remove("snow")
            world.add_terrain("ground", heights=random.random((9, 9)) - 1, size=(6, 6))
            world.add_scatter("stones", "ground", shape="box", size=(0.3,) * 3, density=1, seed=1)
        world.configure(time=step / 10)
        yield camera


def test_two_devices_give_the_labels_of_the_cpu(launch):
    client = launch(device="cpu")
    gpus = launch(device="cpu-as-gpu,cpu-as-gpu", workers=None, model_cache_mb=0)
    eventually(lambda: all(w["gl_objects"] for w in gpus.stats()["workers"]))
    ways = [{}, {"encoding": "png"}, {"object_info": "visible"}]
    for seed, options in enumerate(ways):
        worlds = [gpus.world(), client.world()]
        got, wanted = (
            list(world.capture_many(changing(world, seed), ALL_PASSES, **options))
            for world in worlds
        )
        alike = []
        for frame, truth in zip(got, wanted):
            assert truth["instance"].any()
            same = (frame["instance_color"] == truth["instance_color"]).all(-1)
            same &= frame["instance"] == truth["instance"]
            alike += list((same & np.isclose(frame["depth"], truth["depth"], 1e-4, 0)).flat)
            assert np.abs(frame["rgb"].astype(int) - truth["rgb"]).mean() < 1.5
        assert np.mean(alike) >= 0.9995
    assert gpus.workers == 2
    assert all(worker["jobs"] and not worker["restarts"] for worker in gpus.stats()["workers"][:2])


def test_a_gpu_gets_one_upload_and_whole_instances_and_is_read_in_runs(driver):  # noqa: F811
    client = driver.launch("A")
    assert client.workers == 1 and not client.device["software"]
    world, mesh = client.world(), bulky_mesh(0, 100)
    for index in range(5):
        world.spawn(f"copy{index}", mesh=mesh, scale=0.3, position=(index / 4 - 0.5, 0, 0))
    driver.trace()
    world.capture(orbit(6), "normal")
    calls = driver.trace()
    assert [name for name, _ in calls].count("upload") == 1
    assert [number for name, number in calls if name == "triangles"] == [500] * 12  # Twice each.
    order = [name for name, _ in calls if name in ("fence", "map")]
    assert order.count("map") == order.count("fence") < 6


WAYS = [
    {"passes": ALL_PASSES},
    {"passes": ["normal", "part", "semantic", "intensity", "depth_noisy"], "noise": {"seed": 1}},
    {"passes": ["rgb", "instance"], "object_info": "amodal", "quality": {"flaws": True}},
]


@pytest.mark.parametrize("way", WAYS, ids=["plain", "derived", "truth"])
def test_a_frame_is_the_same_in_a_run_as_alone(gpu, way):
    first, second = gpu.world(), gpu.world()
    together = list(first.capture_many(changing(first, 5), **way))
    for index, (frame, camera) in enumerate(zip(together, changing(second, 5))):
        noise = {"noise": {"seed": 1 + index}} if "noise" in way else {}
        alone = second.capture(camera, **{**way, **noise})
        assert_same_pixels(frame, alone)
        if "object_info" in way:
            areas = [{n: o.amodal_pixels for n, o in f.objects.items()} for f in (frame, alone)]
            assert areas[0] == areas[1] != {}


@pytest.mark.parametrize(
    "lens",
    [
        {"fov_x_deg": 50},
        pytest.param({"lens": "orthographic", "view_width": 14}, marks=pytest.mark.once),
    ],
)
def test_a_crowd_of_dense_meshes_is_culled_and_no_pixel_changes(driver, lens):  # noqa: F811
    rows, columns = np.mgrid[:65, :65]
    heights = np.random.default_rng(0).random(rows.shape) / 40
    corners = (rows * 65 + columns)[:-1, :-1].reshape(-1, 1)
    mesh = {
        "vertices": np.dstack([rows / 64, columns / 64, heights]).reshape(-1, 3),
        "faces": np.add(corners[:, None], [(0, 65, 1), (1, 65, 66)]).reshape(-1, 3),
    }
    camera = lenscast.Camera(96, 72, eye=(-2, -3, 11), target=(5, 5, 0), **lens)
    frames, drawn = [], []
    for culling in ("auto", "off"):
        world = driver.launch("A", culling=culling).world()
        places = np.mgrid[0:10:24j, 0:10:24j, 0:1].reshape(3, -1).T
        keys = {"mesh": mesh, "scale": 0.5}
        world.load({"objects": [{"name": str(at), "position": at, **keys} for at in places]})
        driver.trace()
        frames.append(world.capture(camera, ["rgb", "depth", "instance", "normal"]))
        drawn.append(sum(number for name, number in driver.trace() if name == "triangles"))
    assert len(np.unique(frames[0]["instance"])) > 500 and drawn[0] < drawn[1] / 100
    assert_same_pixels(*frames)


def test_labels_that_need_two_words_or_come_in_four_channels(driver, launch):  # noqa: F811
    def labels(client):
        world = client.world()
        world.spawn("heap", mesh=bulky_mesh(0, 1 << 18), position=(0, 0, 60))
        world.spawn("ball", shape="sphere", position=(0, 0, 9))
        frames = [world.capture(lenscast.Camera(35, 20, fov_x_deg=20), ["instance", "depth"])]
        places = np.mgrid[-3:3:70j, -3:3:70j, 10:11].reshape(3, -1).T
        crowd = [{"name": str(n), "shape": "plane", "position": at} for n, at in enumerate(places)]
        heap = {"name": "heap", "mesh": bulky_mesh(0, 1 << 18), "position": (0, 0, 12)}
        world.load({"objects": [*crowd, heap]})
        return [*frames, world.capture(lenscast.Camera(35, 20), ["instance", "depth"])]

    wanted = labels(launch(device="cpu"))
    for wide in (False, True):
        if wide:
            driver.fail("wide", "always")
        for frame, truth in zip(labels(driver.launch("A")), wanted):
            assert (
                truth["instance"].any() and np.mean(frame["instance"] == truth["instance"]) > 0.99
            )


@pytest.mark.parametrize(
    ("choice", "indices"), [("all", [3, 2, 0]), ("3, 0", [3, 0]), ("cuda:0,cuda:1", [3, 2])]
)
def test_each_chosen_gpu_gets_a_worker(driver, choice, indices):  # noqa: F811
    client = driver.launch("ABAA", device=choice)
    assert client.device["index"] == indices[0]
    eventually(lambda: [worker["device"] for worker in client.stats()["workers"]] == indices)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"device": "0,1"}, r"one kind.*'1' \(Make B\).*Make A"),
        ({"device": "0,"}, "no working device ''"),
        ({"device": "0,2", "workers": 1}, "2 devices need at least 2 workers"),
    ],
)
def test_a_bad_list_of_devices_is_refused(driver, flags, said):  # noqa: F811
    with raises("launch_failed", said):
        driver.launch("ABA", **flags)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a helper needs a core")
def test_a_gpus_own_memory_does_not_count_as_a_workers(driver, launch):  # noqa: F811
    """A worker holds the indices; the driver has them again, and the vertices."""
    triangles, kept = 50_000, []
    for client in (launch(device="cpu-as-gpu"), driver.launch("A")):
        world = client.world()
        world.spawn("heap", mesh=bulky_mesh(0, triangles), position=(0, 0, 2))
        world.capture(lenscast.Camera(4, 4), "depth")
        kept.append(client.stats()["worker_memory_mb"] * 2**20 / triangles)
    assert kept[0] > 36 and 12 <= kept[1] < 24


def test_a_gpu_gains_a_helper_for_jobs_that_need_a_core(launch):
    client = launch(device="cpu-as-gpu", workers=None, scene=SQUARE_AND_WALL)
    world = client.world("default")
    frames = world.capture_many(itertools.repeat(CAMERA), "instance", object_info="visible")
    with closing(frames):
        for frame in itertools.islice(frames, 5000):
            assert np.array_equal(frame.mask("square"), rectangle())
            if any(worker["jobs"] for worker in client.stats()["workers"][1:]):
                return
    pytest.fail("no helper came")


def test_a_run_that_is_lost_is_paid_for_once(launch):
    client = launch(device="cpu-as-gpu", workers=1, log_level="error")
    start = time.monotonic()
    with RawClient(client.address) as raw:
        world = raw.open_world()
        for _ in range(3):
            raw.send_captures(range(1, 21), world, TINY)
            raw.outcomes(20)
        with frozen_workers(client):
            raw.send_captures(range(1, 21), world, TINY)
            for number in range(20, 0, -1):
                raw.send(request(100 + number, "cancel", id=number))
            raw.replies(40)
            eventually(lambda: client.stats()["workers"][0]["restarts"])
        assert session_stats(client, raw.session)["render_s"] < time.monotonic() - start


def test_one_short_job_is_sent_ahead_and_can_still_be_cancelled(launch):
    client = launch(device="cpu")
    with RawClient(client.address) as raw:
        world = raw.open_world()
        with frozen_workers(client):
            raw.send_captures(range(1, 6), world, TINY)
            raw.call("world.stats", world=world)
            assert session_stats(client, raw.session)["queue"] == 3
            raw.send(request(9, "cancel", id=2))
            replies = raw.replies(2)
            assert replies[2]["error"]["code"] == "cancelled"
        assert raw.outcomes(4) == dict.fromkeys([1, 3, 4, 5], "ok")


def test_no_uniform_is_set_that_the_driver_has_dropped(driver):  # noqa: F811
    world = driver.launch("A").world()
    world.spawn("floor", shape="box", size=(50, 50, 0.1), position=(0, 0, -1))  # It is clipped.
    world.spawn("ball", shape="sphere", metalness=1)
    driver.trace()
    world.capture(orbit(1), quality={"shadows": True, "motion_blur": {"samples": 2}})
    assert [number for name, number in driver.trace() if name == "dropped"] == []


@pytest.fixture(scope="module")
def gpu():
    with lenscast.launch(device="cpu-as-gpu", workers=1) as client:
        yield client


@each_lens("plain", "prism", "fisheye", "wide fisheye", "orthographic", "panorama", "lidar")
def test_a_background_photograph_fills_the_frame_once(gpu, lens):
    beams = {"elevations_deg": range(20, -30, -2)} if lens == "lidar" else {}
    camera = camera_with(lens, eye=(1, 2, 3), target=(0, 0, 0), **beams)
    rows, columns = np.indices((camera.height, camera.width))
    waves = 128 + 60 * np.sin(columns / camera.width * 6 * np.pi) * np.sin(rows / 5)
    photo = np.stack([255 * columns / camera.width, 255 * rows / camera.height, waves], -1)
    world = gpu.world()
    world.configure(background={"image": photo.round().astype(np.uint8)})
    errors = abs(world.capture(camera, "rgb")["rgb"] - photo).max(-1)
    errors = errors[np.isfinite(camera.rays()[1][..., 0])]
    # A panorama's poles and seam have too few pixels in the faces.
    assert np.percentile(errors, 90 if lens == "panorama" else 99) < 4
