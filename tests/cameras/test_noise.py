"""Sensor noise: its statistics, and its seeds."""

import numpy as np
import pytest

import lenscast
from lenscast import Camera
from oracle.lenses import camera_with, cluttered, rays
from support import FLAT_LIGHT, WALL, assert_same_pixels
from support.stage import to_linear

VIEW = Camera(200, 150, K=[[200, 0, 99.5], [0, 200, 74.5], [0, 0, 1]])
QUIET = {
    **{"shot": 0, "read": 0, "vignetting": 0},
    **{"disparity_step": 0, "grazing_deg": 90, "edge_dropout": 0},
}
BOTH = ("rgb", "depth", "rgb_noisy", "depth_noisy")


def sensed(world, camera=VIEW, **noise):
    return world.capture(camera, BOTH, noise={**QUIET, **noise})


@pytest.fixture
def ramp(world):
    """A floor 1 m under VIEW, out to the horizon."""
    world.spawn("floor", shape="plane", size=(900, 900), position=(0, 1, 0), rpy_deg=(90, 0, 0))
    return world


def test_with_everything_off_the_noisy_passes_are_the_clean_ones(world):
    for lens in ("plain", "wide fisheye", "orthographic"):
        frame = sensed(world, cluttered(world, lens)[1])
        assert np.array_equal(frame["rgb_noisy"], frame["rgb"])
        np.testing.assert_allclose(frame["depth_noisy"], frame["depth"], rtol=1e-6)


@pytest.mark.parametrize(
    ("shot", "read", "grey"), [(0.05, 0, 0.8), (0.05, 0, 0.4), (0.04, 0.03, 0.6)]
)
def test_shot_and_read_noise_are_gaussian_in_linear_light(world, shot, read, grey):
    world.configure(background=(grey,) * 3)
    frame = sensed(world, shot=shot, read=read)
    level = to_linear(frame["rgb"][0, 0, 0] / 255)
    errors = (to_linear(frame["rgb_noisy"] / 255) - level) / np.sqrt(shot**2 * level + read**2)
    assert abs(errors.mean()) < 0.02 and errors.std() == pytest.approx(1, abs=0.02)
    assert (np.abs(errors) > 2).mean() == pytest.approx(0.0455, abs=0.012)
    for axis in range(3):
        assert abs((errors * np.roll(errors, 1, axis)).mean()) < 0.02


def test_vignetting_takes_its_share_in_the_corners(world):
    world.configure(background=(1, 1, 1))
    left = to_linear(sensed(world, vignetting=0.4)["rgb_noisy"][..., 0] / 255)
    np.testing.assert_allclose(left[[0, 0, -1, -1], [0, -1, 0, -1]], 0.6, atol=0.015)
    assert left[75, 100] == 1 and (np.diff(left[75, 100:]) <= 0).all()


def test_depth_is_rounded_to_steps_of_disparity(ramp):
    frame = sensed(ramp, baseline=0.1371, disparity_step=0.25)
    hit = frame["depth"] > 0
    steps = np.rint(200 * 0.1371 / frame["depth"][hit] / 0.25)
    with np.errstate(divide="ignore"):
        expected = np.where(steps > 0, 200 * 0.1371 / (steps * 0.25), 0)
    np.testing.assert_allclose(frame["depth_noisy"][hit], expected, rtol=1e-6)
    assert not frame["depth_noisy"][~hit].any()


def test_depth_out_of_range_is_zero(ramp):
    frame = sensed(ramp, min_depth=4, max_depth=9)
    depth = frame["depth"]
    np.testing.assert_allclose(frame["depth_noisy"], depth * ((depth >= 4) & (depth <= 9)), 1e-6)

    camera = camera_with("panorama")
    frame = ramp.capture(camera, ["distance", *BOTH], noise={**QUIET, "max_depth": 3})
    np.testing.assert_allclose(
        frame["depth_noisy"], frame["depth"] * (frame["distance"] <= 3), 1e-6
    )


def test_grazing_surfaces_drop_out(ramp):
    kept = sensed(ramp, grazing_deg=80)["depth_noisy"] > 0
    angle = np.degrees(np.arccos(rays(VIEW)[1][..., 1]))
    assert kept[angle < 75].all() and not kept[angle > 80].any()
    shares = [kept[(angle > low) & (angle < low + 1)].mean() for low in range(75, 80)]
    assert shares == sorted(shares, reverse=True) and 0.3 < shares[2] < 0.7


def test_edges_drop_out(world):
    world.spawn("wall", **WALL)
    world.spawn("card", shape="plane", size=(2, 2), position=(0, 0, 3.6))
    frame = sensed(world, edge_dropout=1)
    card, edge = frame["depth"] < 3.8, np.zeros((150, 200), bool)
    for axis in (0, 1):
        edge |= (card != np.roll(card, 1, axis)) | (card != np.roll(card, -1, axis))
    assert np.array_equal(frame["depth_noisy"] == 0, edge)
    dropped = sensed(world, edge_dropout=0.3)["depth_noisy"] == 0
    assert dropped[edge].mean() == pytest.approx(0.3, abs=0.05) and not dropped[~edge].any()
    assert sensed(world, edge_dropout=1, edge_step=0.2)["depth_noisy"].all()


def test_one_seed_gives_one_result_and_each_picture_its_own(ramp):
    ramp.configure(lights=FLAT_LIGHT)
    first, again, other = (ramp.capture(VIEW, BOTH, noise={"seed": seed}) for seed in (7, 7, 8))
    assert_same_pixels(first, again)
    assert_same_pixels(first, ramp.capture(VIEW), ["rgb", "depth"])
    pair = ramp.capture([VIEW, VIEW], BOTH, noise={"seed": 7})
    many = list(ramp.capture_many([VIEW, VIEW], BOTH, noise={"seed": 7}))
    assert_same_pixels(many[1], other)
    for name in BOTH[2:]:
        assert_same_pixels(ramp.capture(VIEW, name, noise={"seed": 7}), first)
        for one, another in ((first, other), pair, many, (pair[1], other)):
            assert (one[name] != another[name]).mean() > 0.01


@pytest.mark.parametrize(
    "camera",
    [
        lenscast.lidar(np.linspace(-3, -40, 16), 400, axes="opencv"),
        Camera(160, 80, lens="equirectangular", far=50),
        Camera(80, 80, lens="orthographic", view_width=1, rpy_deg=(-8, 0, 0)),
    ],
)
def test_scanners_have_centimetres_of_range_noise_and_lose_no_returns(ramp, camera):
    def errors(**noise):
        frame = ramp.capture(camera, ["distance", "depth", "depth_noisy"], noise=noise)
        hit = frame["distance"] > 0
        assert hit.sum() > 5000
        return frame["distance"][hit] * (frame["depth_noisy"][hit] / frame["depth"][hit] - 1)

    usual = errors()
    assert usual.std() == pytest.approx(0.015, rel=0.05) and abs(usual.mean()) < 0.001
    assert errors(range_noise=0.05).std() == pytest.approx(0.05, rel=0.05)
    assert not errors(range_noise=0).any()
    assert np.abs(errors(baseline=0.05)).max() > 0.2


@pytest.mark.parametrize("options", [{}, {"time": 1}, {"noise": {"seed": 4}}])
def test_each_step_has_fresh_noise_that_a_program_repeats(server, options):
    options = {"cameras": [Camera(32, 32)] * 2, "passes": "rgb_noisy", **options}

    def program(intrusions):
        with lenscast.connect(*server.address) as own, lenscast.connect(*server.address) as other:
            worlds, pictures = [own.world("stepped"), own.world()], []
            for world in worlds:
                world.configure(background=(0.5, 0.5, 0.5))
            for _ in range(3):
                for _ in range(intrusions):
                    other.world("stepped").step(**options)
                pictures += [frame["rgb_noisy"] for frame in worlds[0].step(**options)]
                pictures += list(own.step(worlds, **options)["rgb_noisy"].reshape(4, 32, 32, 3))
            worlds[0].delete()
        return np.array(pictures)

    pictures = program(0)
    assert np.array_equal(pictures, program(2))
    differ = (pictures[:, None] != pictures).any(axis=-1).mean(axis=(2, 3))
    assert (differ + np.eye(len(pictures)) > 0.5).all()


@pytest.mark.parametrize(("noise", "kinds"), [(None, 4), ({"seed": 0}, 1)])
def test_worlds_that_are_stepped_apart_differ_unless_they_share_a_seed(client, noise, kinds):
    pictures = set()
    for name in (None, None, "left", "right"):
        world = client.world(name)
        world.configure(background=(0.5, 0.5, 0.5))
        frame = world.step(cameras=Camera(32, 32), passes="rgb_noisy", noise=noise)
        pictures.add(frame["rgb_noisy"].tobytes())
        world.delete()
    assert len(pictures) == kinds
