"""Levels of detail stay within the error that was asked for, and are never drawn unasked."""

import cv2
import numpy as np
import pytest

import lenscast
from oracle.raycast import random_rotation, rigid
from support import assert_same_pixels, lumpy_ball, raises

CAMERA = lenscast.Camera(120, 90, fov_x_deg=80)
PASSES = ["rgb", "depth", "instance", "part"]


def distances_to(mask):
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


@pytest.mark.parametrize("error", [2, 6])
def test_outlines_stay_within_the_error(world, error):
    random = np.random.default_rng(error)
    ball = lumpy_ball(random, 100)
    for index, place in enumerate([(-1.2, 0.7, 2), (0, 0, 1.5), (2, -1.4, 4)]):
        pose, scale = rigid(random_rotation(random), place), random.uniform(0.6, 1.4, 3)
        world.spawn(str(index), mesh=ball, pose=pose, scale=scale)
    exact = world.capture(CAMERA, PASSES)
    coarse = world.capture(CAMERA, PASSES, simplify_px=error)
    assert np.count_nonzero(coarse["depth"] != exact["depth"]) > 100
    assert np.array_equal(coarse["part"] > 0, coarse["instance"] > 0)
    for name in "012":
        ours, true = coarse.mask(name), exact.mask(name)
        assert max(distances_to(ours)[true].max(), distances_to(true)[ours].max()) <= error
    assert_same_pixels(world.capture(CAMERA, PASSES), exact)
    with world.stream(CAMERA, PASSES, simplify_px=error) as frames:
        assert_same_pixels(frames.get(60), coarse)


def test_what_needs_the_whole_mesh_is_refused(world):
    for keys in ({"passes": "normal"}, {"object_info": "visible"}):
        with raises("invalid_argument", "with 'simplify_px'"):
            world.capture(CAMERA, simplify_px=1, **keys)
    with raises("invalid_argument", "no distortion"):
        world.capture(lenscast.Camera(16, 12, lens="fisheye"), simplify_px=1)
