"""World time, and node, skeletal and morph animation."""

import numpy as np
import pytest

from support import ALL_PASSES, ASSETS, FLAT_LIGHT, assert_same_pixels, needs_assets, raises
from support.jointed_arm import arm, outside_arm
from support.stage import (
    ABOVE,
    FLOOR,
    SUN_OVERHEAD,
    Card,
    X,
    Y,
    assert_outline,
    at,
    light,
    outside,
    y_up,
)

MODES = pytest.mark.parametrize("mode", ["direct", "proxy"])


def height(world, time):
    world.configure(time=time)
    return 4 - at(world.capture(ABOVE, "depth")["depth"], 0, 0)


def lift():
    """A card whose clip raises it by 1 m in 2 s."""
    card = Card()
    card.animate("translation", [0, 2], y_up([(0, 0, 0), (0, 0, 1)]), name="lift")
    return card


def test_frames_carry_the_worlds_time(world):
    assert world.capture(ABOVE).time == 0
    world.load({"time": 1.5})
    assert world.capture(ABOVE).time == 1.5

    def cameras():
        for time in (3, -1, 1e6 + 0.001):
            world.configure(time=time)
            yield ABOVE

    assert [frame.time for frame in world.capture_many(cameras())] == [3, -1, 1e6 + 0.001]
    with world.stream(ABOVE, fps=1) as frames:
        assert frames.get().time == 1e6 + 0.001


def test_clips_are_listed_by_name_or_else_by_index(world, tmp_path):
    card = lift()
    card.animate("translation", [0, 3], y_up([(0, 0, 2)] * 2))
    card.animate("translation", [0, 4], y_up([(0, 0, 3)] * 2), name="lift")
    assert world.spawn("box", shape="box", visible=False).clips == {}
    clips = world.spawn("card", model=card.save(tmp_path)).clips
    assert clips == world.objects()["card"].clips == {"lift": 2, 1: 3, 2: 4}
    for clip, expected in zip([*clips, None], (0.5, 2, 3, 0)):
        world.update({"card": {"animation": clip}})
        assert height(world, 1) == pytest.approx(expected, abs=1e-4)
    for unknown in ("lyft", 3):
        with raises("not_found", str(unknown)):
            world.update({"card": {"animation": unknown}})


@pytest.mark.parametrize(
    ("interpolation", "heights", "expected"),
    [
        ("STEP", [0, 1, 0], (0, 1)),
        ("LINEAR", [0, 1, 0], (0.25, 0.5)),
        # Each key is (slope in, value, slope out). Hermite's weights at 1/4 are 9/64 for the first
        # slope and 5/32 for the second value; slopes are per second, and keys 2 s apart.
        ("CUBICSPLINE", [0, 0, 1, 0, 1, 0, 0, 0, 0], (2 * 9 / 64 + 5 / 32, 0.5)),
    ],
)
def test_the_three_interpolations(world, tmp_path, interpolation, heights, expected):
    card = Card()
    card.animate("translation", [0, 2, 4], y_up(np.outer(heights, (0, 0, 1))), 0, interpolation)
    world.spawn("card", model=card.save(tmp_path), animation=0)
    np.testing.assert_allclose([height(world, 0.5), height(world, 3)], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("keys", "time", "expected"),
    [
        ({}, 2.5, 0.25),
        ({}, -0.5, 0.75),
        ({}, 1e6 + 0.5, 0.25),
        ({"loop": False}, 2.5, 1),
        ({"loop": False}, -0.5, 0),
        ({"speed": 2, "offset_s": 0.2}, 0.5, 0.6),
        ({"speed": 0, "offset_s": 1.5}, 7, 0.75),
    ],
)
def test_a_clip_is_sampled_at_offset_plus_speed_times_time(world, tmp_path, keys, time, expected):
    world.spawn("card", model=lift().save(tmp_path), animation={"clip": "lift", **keys})
    assert height(world, time) == pytest.approx(expected, abs=1e-4)


def test_all_plays_every_clip(world, tmp_path):
    card = lift()
    card.animate("scale", [0, 2], [(1, 1, 1), (0.4, 1, 0.4)])
    world.spawn("card", model=card.save(tmp_path), animation="all")
    assert height(world, 1) == pytest.approx(0.5, abs=1e-4)
    assert_outline(world.capture(ABOVE).mask("card"), outside([1.4 * 4 / 3.5] * 2))


@MODES
def test_every_pass_follows_a_bone(world, tmp_path, mode):
    world.configure(lights=FLAT_LIGHT)
    world.set_annotation_mode(mode)
    world.spawn("arm", model=arm().save(tmp_path), animation={"clip": "bend", "loop": False})
    for time in (0, 0.25, 1):
        world.configure(time=time)
        frame = world.capture(ABOVE, ALL_PASSES)
        mask = frame.mask("arm")
        assert_outline(mask, outside_arm(90 * time))
        np.testing.assert_allclose(frame["depth"], 4 * mask, rtol=1e-5)
        assert np.array_equal(frame["rgb"].any(axis=-1), mask)
        color = world.annotation_color("arm")
        assert np.array_equal(frame["instance_color"], mask[..., None] * color)


def test_two_objects_of_one_model_hold_their_own_poses(world, tmp_path):
    model = arm().save(tmp_path)
    for name, y, seconds in (("upper", 0.5, 0.75), ("lower", -1.2, 0.25)):
        held = {"clip": 0, "speed": 0, "offset_s": seconds}
        world.spawn(name, model=model, position=(0, y, 0), animation=held)
    frame = world.capture(ABOVE)
    assert_outline(frame.mask("upper"), outside_arm(67.5, y=Y - 0.5))
    assert_outline(frame.mask("lower"), outside_arm(22.5, y=Y + 1.2))


def test_a_shadow_follows_a_bone(world, tmp_path):
    world.configure(lights=[{**SUN_OVERHEAD, "direction": (0, -0.3, -1), "shadows": True}])
    world.spawn("floor", **FLOOR)
    # It is above the camera, so only its shadow shows.
    world.spawn("arm", model=arm().save(tmp_path), position=(0, 1.5, 5), animation="bend")
    for time in (0.1, 0.9):
        world.configure(time=time)
        assert_outline(light(world)[..., 0] < 0.5, outside_arm(90 * time), 0.04)


@MODES
def test_every_pass_follows_a_morph(world, tmp_path, mode):
    card = Card()
    stretch, rise = y_up([(0, 0, 0), (1, 0, 0), (1, 0, 0), (0, 0, 0)]), y_up([(0, 0, -2)] * 4)
    card.primitive["targets"] = [{"POSITION": card.accessor(t)} for t in (stretch, rise)]
    card["meshes"][0]["weights"] = [0.2, 0]
    card.animate("weights", [0, 1], [0, 0, 1, 1])
    world.set_annotation_mode(mode)
    world.spawn("card", model=card.save(tmp_path))
    assert_outline(world.capture(ABOVE).mask("card"), outside((2.2, 2), (0.1, 0)))
    world.update({"card": {"animation": 0}})
    world.configure(time=0.5)
    frame = world.capture(ABOVE, ALL_PASSES)
    mask = frame.mask("card")
    assert_outline(mask, outside((2.5, 2), (0.25, 0), x=X * 5 / 4, y=Y * 5 / 4))
    np.testing.assert_allclose(frame["depth"], 5 * mask, rtol=1e-5)
    assert np.array_equal(frame["instance_color"].any(axis=-1), mask)


def test_skinned_meshes_can_be_left_out_of_proxy_annotation(world, tmp_path):
    world.spawn("floor", **FLOOR, position=(0, 0, -0.5))
    world.spawn("arm", model=arm().save(tmp_path), animation="bend")
    world.configure(time=0.5)
    direct = world.capture(ABOVE, ALL_PASSES)
    world.set_annotation_mode("proxy", skinned=False)
    frame = world.capture(ABOVE, ALL_PASSES)
    assert_same_pixels(frame, direct, ("rgb", "depth", "instance"))
    floor = frame.mask("floor")[..., None] * world.annotation_color("floor")
    assert frame.mask("arm").any() and np.array_equal(frame["instance_color"], floor)
    world.set_annotation_mode("proxy", skinned=True)
    assert_same_pixels(direct, world.capture(ABOVE, ALL_PASSES))


def test_a_part_that_is_animated_into_view_is_drawn(world, tmp_path):
    card = Card()
    card.animate("translation", [0, 2], y_up([(0, 0, 0), (-100, 0, 0)]))
    world.spawn("card", model=card.save(tmp_path), position=(50, 0, 0), animation=0)
    world.configure(time=1)
    assert_outline(world.capture(ABOVE).mask("card"), outside((2, 2)))


def test_motion_blur_sees_animation(world, tmp_path):
    card = Card()
    card.animate("translation", [0, 2], y_up([(-8, 0, 0), (8, 0, 0)]))
    world.spawn("card", model=card.save(tmp_path), animation=0)
    world.configure(lights=FLAT_LIGHT, time=1)
    seen = light(world, quality={"motion_blur": {"shutter_s": 0.1, "samples": 20}})[..., 0]
    covered = np.clip((1.4 - np.abs(X)) / 0.8, 0, 1) * (np.abs(Y) < 1)
    np.testing.assert_allclose(seen, covered, atol=0.06)


@needs_assets
def test_the_fox_runs_alike_in_both_modes(world):
    model = next((ASSETS / "gltf" / "Fox").glob("*.glb"))
    fox = world.spawn("fox", model=model, scale=0.02, rpy_deg=(0, 90, 0), animation="Run")
    assert list(fox.clips) == ["Survey", "Walk", "Run"]
    start = world.capture(ABOVE)
    world.configure(time=fox.clips["Run"] / 3)
    later = world.capture(ABOVE, ALL_PASSES)
    assert np.count_nonzero(start["instance"] != later["instance"]) > 100
    world.set_annotation_mode("proxy")
    assert_same_pixels(later, world.capture(ABOVE, ALL_PASSES))
