"""Cut-outs, glass and hidden objects, in every pass and in shadows."""

import itertools

import numpy as np
import pytest

from support import ALL_PASSES, CAMERA, FLAT_LIGHT, SQUARE, WALL, assert_same_pixels, rectangle
from support.stage import (
    ABOVE,
    CARD,
    FLOOR,
    LABELS,
    SHADE,
    SLANTED_SUN,
    Card,
    X,
    assert_outline,
    at,
    enlarged,
    light,
    outside,
    shadow,
)

LEFT_HALF_CLEAR = enlarged([[(255, 0, 0, 0), (255, 0, 0, 255)]], 64)
PANE = {"shape": "plane", "size": (0.4, 0.4), "position": (0, 0, 1), "opacity": 0.3}
MODES = pytest.mark.parametrize("mode", ["direct", "proxy"])


@MODES
def test_a_cut_out_is_a_hole_in_every_pass(world, mode):
    world.configure(lights=FLAT_LIGHT)
    world.set_annotation_mode(mode)
    world.spawn("square", **SQUARE, texture=LEFT_HALF_CLEAR)
    world.spawn("wall", **WALL, color=(0, 0, 1))
    frame, solid = world.capture(CAMERA, ALL_PASSES), rectangle(left=320)
    assert np.array_equal(frame["instance"], np.where(solid, 1, 2))
    np.testing.assert_allclose(frame["depth"], np.where(solid, 2, 4), rtol=1e-5)
    assert np.array_equal(frame["rgb"], np.where(solid[..., None], (255, 0, 0), (0, 0, 255)))
    colors = [world.annotation_color(name) for name in ("square", "wall")]
    assert np.array_equal(frame["instance_color"], np.where(solid[..., None], *colors))
    assert_same_pixels(frame, world.capture(CAMERA, LABELS), LABELS)
    assert_same_pixels(frame, world.capture(CAMERA, quality={"antialias": "msaa"}), ["instance"])


@pytest.mark.parametrize(("mode", "edge"), [("MASK", -0.5), ("OPAQUE", -1)])
def test_gltf_cuts_out_at_its_cutoff_and_only_if_it_asks(world, tmp_path, mode, edge):
    card = Card()
    card.material.update(alphaMode=mode, alphaCutoff=0.25)
    card.attributes["COLOR_0"] = card.accessor([(1, 1, 1, u) for u, _ in Card.UV])
    world.spawn("card", model=card.save(tmp_path))
    assert_outline(world.capture(ABOVE).mask("card"), np.maximum(outside((2, 2)), edge - X), 0.01)


def test_a_cut_out_is_a_hole_in_its_shadow(world):
    world.configure(lights=[SLANTED_SUN])
    world.spawn("floor", **FLOOR)
    world.spawn("shade", **SHADE, texture=LEFT_HALF_CLEAR)
    assert_outline(shadow(world), outside((1, 0.8), (0.5, -0.9)), 0.05)


def test_glass_casts_a_shadow_from_half_opacity(world):
    world.configure(lights=[SLANTED_SUN])
    world.spawn("floor", **FLOOR)
    world.spawn("shade", **SHADE, opacity=0.6)
    assert_outline(shadow(world), outside((2, 0.8), (0, -0.9)), 0.05)
    world.update({"shade": {"opacity": 0.4}})
    assert not shadow(world).any()


@MODES
def test_all_labels_stop_at_glass_or_all_pass_through(world, mode):
    world.set_annotation_mode(mode)
    world.spawn("square", **SQUARE)
    bare = world.capture(CAMERA, ALL_PASSES)
    pane = world.spawn("pane", **PANE, color=(1, 0, 0))
    stopped, covered = world.capture(CAMERA, ALL_PASSES), rectangle(220, 419, 140, 339)
    assert np.array_equal(stopped["instance"], covered * pane.id)
    np.testing.assert_allclose(stopped["depth"], covered, rtol=1e-5)
    color = world.annotation_color("pane")
    assert np.array_equal(stopped["instance_color"], covered[..., None] * color)
    assert_same_pixels(stopped, world.capture(CAMERA, LABELS), LABELS)

    world.update({"pane": {"glass": "through"}})
    through = world.capture(CAMERA, ALL_PASSES)
    assert_same_pixels(through, bare, LABELS)
    assert_same_pixels(through, stopped, ["rgb"])
    assert_same_pixels(through, world.capture(CAMERA, LABELS), LABELS)


def test_labels_do_not_stop_at_glass_that_cannot_be_seen(world):
    world.spawn("pane", **CARD, opacity=0.01)
    assert not world.capture(ABOVE)["instance"].any()


@pytest.mark.parametrize("glass", ["stop", "through"])
def test_glass_is_blended_far_to_near_in_linear_light(world, glass):
    panes = [
        {"name": str(z), **CARD, "position": (0, 0, z), "color": color, "opacity": 0.5}
        for z, color in enumerate(np.eye(3))
    ]
    for order in itertools.permutations(panes):
        world.load({"lights": FLAT_LIGHT, "objects": [{**pane, "glass": glass} for pane in order]})
        np.testing.assert_allclose(at(light(world), 0, 0), (0.125, 0.25, 0.5), atol=0.01)


@pytest.mark.parametrize("count", [20, 32, 33])
def test_many_panes_are_blended_in_order_however_they_were_spawned(world, count):
    colors = np.eye(3)[np.arange(count) % 3]
    panes = [
        {"name": str(i), **CARD, "position": (0, 0, i / 50), "color": colors[i], "opacity": 0.5}
        for i in range(count)
    ]
    expected = 0.5 ** np.arange(count, 0, -1) @ colors
    for order in (np.arange(count)[::-1], np.random.default_rng(count).permutation(count)):
        world.load({"lights": FLAT_LIGHT, "objects": [panes[i] for i in order]})
        np.testing.assert_allclose(at(light(world), 0, 0), expected, atol=0.01)


def test_glass_behind_a_solid_does_not_show(world):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("pane", **CARD, position=(0, 0, -1), color=(1, 0, 0), opacity=0.5)
    world.spawn("floor", **FLOOR)
    frame = world.capture(ABOVE)
    assert (frame["rgb"] == 255).all() and frame.mask("floor").all()


def test_a_hidden_object_leaves_no_trace_in_any_pass_or_shadow(world):
    world.configure(lights=[SLANTED_SUN, {"type": "ambient"}], quality="best")
    world.spawn("floor", **FLOOR)
    world.spawn("crate", shape="box", size=(0.4, 0.4, 0.4), position=(1.5, 0, 0.2))
    without = world.capture(ABOVE, ALL_PASSES)
    world.spawn("shade", **{**SHADE, "size": (9, 0.8)})
    assert at(light(world), 0, -0.9)[0] < 0.5 * at(without["rgb"], 0, -0.9)[0] / 255
    world.update({"shade": {"visible": False}})
    assert_same_pixels(without, world.capture(ABOVE, ALL_PASSES))
