"""What a picture takes of --terrain-mb, and terrain seen in mirrors."""

import numpy as np
import pytest

from lenscast import Camera
from support import assert_same_pixels, raises

UPRIGHT = {"shape": "plane", "rpy_deg": (90, 0, 0), "surface": {}}


def plant(world, size=200, density=1):
    world.add_terrain("ground", heights=np.zeros((65, 65)), size=(size, size))
    post = {"shape": "box", "size": (0.3, 0.3, 2), "position": (0, 0, 1)}
    world.add_scatter("posts", terrain="ground", density=density, **post)
    return world


@pytest.fixture
def tight(launch):
    return launch(terrain_mb=4).world()


def test_a_picture_whose_shadows_do_not_fit_fails_every_time(tight):
    plant(tight)
    camera = Camera(32, 24, eye=(20, 20, 6), target=(22, 24, 0), far=30)
    assert tight.capture(camera, "instance")["instance"].any()
    for _ in range(3):
        with raises("limit_exceeded", "--terrain-mb"):
            tight.capture(camera, "rgb", quality={"shadows": True})


def test_motion_blur_counts_an_instance_once(tight, world):
    camera = Camera(32, 24, eye=(20, 20, 6), target=(22, 34, 0), far=50)
    frames = []
    for each in (tight, world):
        plant(each).spawn("cart", shape="box", velocity=(1, 0, 0))
        frames.append(each.capture(camera, quality={"motion_blur": True}))
    assert_same_pixels(*frames)


@pytest.mark.parametrize("width, lens", [(0.19, "pinhole"), (3, "pinhole"), (0.19, "fisheye")])
def test_a_hall_of_mirrors_takes_in_only_what_its_rays_can_reach(tight, world, width, lens):
    camera = Camera(64, 48, lens=lens, fov_x_deg=70, eye=(0, -1, 3), target=(0, 2, 2.5), far=15)
    frames = []
    for each in (tight, world):
        plant(each, size=400, density=0.5)
        for i in range(10):
            far, near = (-1 + i * 0.2, 2 + i / 99, 2.5), (-1 + i * 0.2, -2 - i / 99, 2.5)
            each.spawn(f"far{i}", **UPRIGHT, size=(width, 3), position=far)
            facing = {**UPRIGHT, "rpy_deg": (-90, 0, 0)}
            each.spawn(f"near{i}", **facing, size=(width, 3), position=near)
        frames.append(each.capture(camera, ["seen_instance", "seen_depth", "bounces"]))
    assert_same_pixels(*frames)
    assert frames[0]["bounces"].max() == 3


def test_a_reflected_terrain_has_its_own_label_whatever_its_layers(world):
    layers = [{"name": "a", "label": "road"}, {"name": "b"}]
    layer_map = np.tile(np.arange(9) > 3, (9, 1)).astype(np.uint8)
    keys = {"layers": layers, "layer_map": layer_map, "label": "soil"}
    world.add_terrain("ground", heights=np.zeros((9, 9)), size=(20, 20), **keys)
    world.spawn("glass", **UPRIGHT, size=(4, 2), position=(0, 0, 1))
    frame = world.capture(Camera(64, 48, eye=(0, -3, 2), target=(0, 0, 1)), object_info="visible")
    assert frame.objects["glass"].reflections["ground"].label == "soil"


def test_a_runtime_scatter_is_limited_by_the_sites_that_it_would_walk(world):
    world.add_terrain("ground", heights=np.zeros((2, 2)), size=(200, 200))
    with raises("limit_exceeded", "radius"):
        world.add_scatter("row", terrain="ground", shape="box", grid=(1e-5, 1e6), radius=100)


def test_a_terrains_arrays_keep_to_the_limit_of_a_capture(launch):
    world = launch(capture_mb=1).world()
    world.add_terrain("ground", heights=np.zeros((500, 500)), size=(5, 5))
    with raises("limit_exceeded", "--capture-mb"):
        world.terrain("ground", arrays=True)
