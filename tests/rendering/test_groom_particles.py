"""Hair, fur, rain, snow and dust."""

import json

import numpy as np
import pytest

from support import ALL_PASSES, FLAT_LIGHT, assert_same_pixels
from support.stage import (
    ABOVE,
    CARD,
    FLOOR,
    LABELS,
    SUN_OVERHEAD,
    WHITE,
    Card,
    X,
    Y,
    assert_outline,
    at,
    light,
    outside,
    picture,
    y_up,
)

SPECK = {"shape": "box", "size": (0.01, 0.01, 0.01)}  # It falls between the pixels' centres.
STRAND = np.array([[(-1, 1, 0), (0, 1, 0), (1, 1, 0)]], float)
FUR = {"count": 4000, "length": 0.4, "width": 0.02, "tip_width": 0.02, "droop": 0, "frizz": 0}
FLAKES = {
    "type": "snow",
    "size": (2, 2, 0.001),
    "count": 40,
    "width": 0.12,
    "length": 0.12,
    "sway": 0,
    "velocity": (0.5, 0, 0),
    "labelled": True,
}


def mask_at(world, name, time=0):
    world.configure(time=time)
    return world.capture(ABOVE, "instance").mask(name)


def assert_strand(mask, centre, width):
    # However a three-sided tube is turned, it reaches at least half its radius to each side.
    assert mask[outside((1.9, width / 2), centre) < 0].all()
    assert not mask[outside((2.2, 1.4 * width), centre) > 0].any()


@pytest.mark.parametrize("mode", ["direct", "proxy"])
def test_a_strand_is_drawn_in_place_and_labelled_as_its_owner(world, mode):
    world.configure(lights=FLAT_LIGHT)
    world.set_annotation_mode(mode)
    groom = {"strands": STRAND, "width": 0.2, "tip_width": 0.2, "color": (0, 1, 0)}
    world.spawn("head", **SPECK, position=(0.3, -1, 0), color=(1, 0, 0), groom=groom)
    frame = world.capture(ABOVE, ALL_PASSES)
    mask = frame.mask("head")
    assert_strand(mask, (0.3, 0), 0.2)
    np.testing.assert_allclose(frame["depth"][mask], 4, atol=0.12)
    assert np.array_equal(frame["instance_color"], mask[..., None] * world.annotation_color("head"))
    assert (frame["rgb"][mask, 1] > 200).all() and (frame["rgb"][mask, 0] < 80).all()
    world.update({"head": {"visible": False}})
    assert not any(array.any() for array in world.capture(ABOVE, ALL_PASSES).values())


def test_a_scene_file_gives_strands_and_their_widths_as_lists(world, tmp_path):
    groom = {"strands": (STRAND * (1, 0, 1)).tolist(), "width": [[0.1, 0.6, 0.1]]}
    scene = {"objects": [{"name": "head", **SPECK, "groom": groom}]}
    (tmp_path / "scene.json").write_text(json.dumps(scene))
    world.load(tmp_path / "scene.json")
    widths = 0.04 * mask_at(world, "head").sum(axis=0)
    assert 0.4 < widths[50] < 0.72 and 0 < widths[26] < 0.2 and 0 < widths[73] < 0.2


def test_strands_are_in_metres_whatever_the_scale_and_stretch_with_later_changes(world):
    groom = {"strands": STRAND * (1, 0, 1), "width": 0.2, "tip_width": 0.2}
    world.spawn("head", **SPECK, scale=2, groom=groom)
    assert_strand(mask_at(world, "head"), (0, 0), 0.2)
    world.update({"head": {"scale": 1}})
    assert X[mask_at(world, "head")].max() == pytest.approx(0.5, abs=0.06)


def test_strands_cast_shadows(world):
    world.configure(lights=[{**SUN_OVERHEAD, "direction": (0, -1, -1), "shadows": True}])
    world.spawn("floor", **FLOOR)
    groom = {"strands": STRAND, "width": 0.2, "tip_width": 0.2}
    world.spawn("head", **SPECK, position=(0, -1, 1), groom=groom)
    seen = light(world)[..., 0]
    assert at(seen, 0, -1) < 0.05 and at(seen, 0, -1.4) > 0.65


def test_fur_grows_evenly_to_its_length_and_repeats_by_seed(world):
    masks = []
    for seed in (1, 2, 1):
        world.load(
            {"objects": [{"name": "ball", "shape": "sphere", "groom": {**FUR, "seed": seed}}]}
        )
        masks.append(mask_at(world, "ball"))
    assert np.array_equal(masks[0], masks[2]) and not np.array_equal(masks[0], masks[1])
    radius, rim = np.hypot(X, Y), 4 * np.tan(np.arcsin(0.9 / 4))
    assert rim - 0.05 < radius[masks[0]].max() < rim + 0.02
    for quarter in (np.minimum(X * x, Y * y) > 0 for x in (-1, 1) for y in (-1, 1)):
        assert masks[0][quarter & (radius < 0.7)].mean() > 0.9


def test_fur_droops_towards_its_objects_minus_z(world):
    # Turned so, the object's -Z is the world's +Y.
    world.spawn("ball", shape="sphere", rpy_deg=(90, 0, 0), groom={**FUR, "droop": 1})
    assert Y[mask_at(world, "ball")].mean() > 0.05


def test_grown_fur_follows_animation(world, tmp_path):
    card = Card()
    card.animate("translation", [0, 2], y_up([(0, 0, 0), (4, 0, 0)]))
    groom = {**FUR, "length": 0.05}
    world.spawn("rug", model=card.save(tmp_path), scale=0.5, animation=0, groom=groom)
    assert_outline(mask_at(world, "rug", 1), outside((1, 1), (1, 0)), 0.05)
    assert world.capture(ABOVE)["depth"][outside((1, 1), (1, 0)) < 0].min() < 3.97


@pytest.mark.parametrize("kind", ["rain", "snow", "dust"])
def test_particles_show_in_rgb_only_and_cast_no_shadows(world, kind):
    world.configure(lights=[{**SUN_OVERHEAD, "shadows": True}, {"type": "ambient"}])
    world.spawn("floor", **{**FLOOR, "color": (0, 0.5, 0)})
    clear = world.capture(ABOVE, ALL_PASSES)
    world.spawn("weather", particles={"type": kind, "size": (3, 3, 3)}, position=(0, 0, 2))
    frame = world.capture(ABOVE, ALL_PASSES)
    assert_same_pixels(frame, clear, LABELS)
    specks = frame["rgb"][..., 0] > 0
    assert specks.sum() > 10
    assert np.array_equal(frame["rgb"][~specks], clear["rgb"][~specks])


def test_particles_are_a_function_of_seed_and_time(world):
    def snow(seed, time):
        snow = {"name": "snow", "particles": {"type": "snow", "seed": seed}}
        world.load({"time": time, "objects": [snow]})
        return picture(world)

    first = snow(1, 2.5)
    assert not np.array_equal(snow(2, 2.5), first)
    assert not np.array_equal(snow(1, 7), first)
    world.configure(time=2.5)
    assert np.array_equal(picture(world), first)


@pytest.mark.parametrize("mode", ["direct", "proxy"])
def test_labelled_particles_have_their_objects_id_and_colour(world, mode):
    world.configure(lights=FLAT_LIGHT)
    world.set_annotation_mode(mode)
    world.spawn("snow", particles=FLAKES, color=(1, 0, 0))
    frame = world.capture(ABOVE, ALL_PASSES)
    mask = frame.mask("snow")
    assert 40 < mask.sum() < 40 * 10 and not mask[outside((2, 2)) > 0.12].any()
    assert np.array_equal(frame["rgb"], mask[..., None] * (255, 0, 0))
    assert np.array_equal(frame["instance_color"], mask[..., None] * world.annotation_color("snow"))
    np.testing.assert_allclose(frame["depth"], 4 * mask, atol=0.1)


@pytest.mark.parametrize("start", [0, 400_000])
def test_a_speck_moves_at_its_velocity_and_comes_back_on_the_other_side(world, start):
    world.spawn("snow", particles={**FLAKES, "count": 1})
    masks = [mask_at(world, "snow", start + second) for second in range(6)]
    x, y = np.array([(X[mask].mean(), Y[mask].mean()) for mask in masks]).T
    assert np.abs(x).max() < 1.04 and np.diff(x).min() < -1 and np.ptp(y) < 0.05
    # Each speck has a pace of its own, within 15% of the velocity.
    steps = np.diff(x) % 2
    assert steps.mean() == pytest.approx(0.5, rel=0.16) and np.ptp(steps) < 0.08


def test_particles_are_hidden_by_what_is_before_them(world):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("card", **CARD, color=(0, 0, 1))
    world.spawn("snow", particles={"type": "snow"}, position=(0, 0, -2.5), color=WHITE)
    seen, covered = picture(world), outside((2, 2)) < 0
    assert (seen[covered] == (0, 0, 255)).all() and seen[~covered].any()
