"""Colour, light and textures in the rgb pass."""

import numpy as np
import pytest
from PIL import Image

from lenscast import Camera
from support import CAMERA, FLAT_LIGHT, QUAD, TINY, WALL, rectangle, write_halves
from support.stage import to_bytes, to_linear


def centre(world):
    return world.capture(TINY, "rgb")["rgb"][6, 8]


def write_textured_card(folder, texels):
    """A card the size of the square, with the texture's top left at -x, -y."""
    Image.fromarray(np.asarray(texels, np.uint8)).save(folder / "card.png")
    (folder / "card.mtl").write_text("newmtl paint\nmap_Kd card.png\n")
    (folder / "card.obj").write_text(
        "mtllib card.mtl\nusemtl paint\nv -.2 -.2 0\nv .2 -.2 0\nv .2 .2 0\nv -.2 .2 0\n"
        "vt 0 1\nvt 1 1\nvt 1 0\nvt 0 0\nf 1/1 2/2 3/3 4/4\n"
    )
    return folder / "card.obj"


def test_every_srgb_level_survives_flat_light(world):
    strips = [
        {
            "name": str(level),
            "shape": "plane",
            "size": (1, 1),
            "position": (level - 127.5, 0, 1),
            "color": np.array([level, 255 - level, level // 2]) / 255,
        }
        for level in range(256)
    ]
    world.load({"lights": FLAT_LIGHT, "objects": strips})
    row = world.capture(Camera(256, 1, K=[[1, 0, 127.5], [0, 1, 0], [0, 0, 1]]))["rgb"][0]
    assert row.tolist() == [[level, 255 - level, level // 2] for level in range(256)]


def test_the_background_is_srgb_and_only_in_rgb(world):
    assert not world.capture(TINY)["rgb"].any()
    world.configure(background=(0.2, 0.4, 0.6))
    frame = world.capture(TINY, ("rgb", "depth", "instance", "instance_color"))
    assert (frame["rgb"] == (51, 102, 153)).all()
    assert not any(frame[name].any() for name in ("depth", "instance", "instance_color"))


@pytest.mark.parametrize("angle_deg", [0, 40, 75, 120])
def test_light_adds_up_linearly(world, angle_deg):
    color, tint, angle = (0.8, 0.5, 0.3), (1, 0.9, 0.6), np.radians(angle_deg)
    sun = {"type": "sun", "direction": (np.sin(angle), 0, np.cos(angle)), "intensity": 2}
    world.configure(lights=[{**sun, "color": tint}, {"type": "ambient", "intensity": 0.2}])
    world.spawn("wall", **WALL, color=color)
    light = 0.2 + 2 / np.pi * max(np.cos(angle), 0) * to_linear(tint)
    np.testing.assert_allclose(centre(world), to_bytes(to_linear(color) * light), atol=1)


def test_a_world_is_lit_unless_it_says_otherwise(world):
    world.spawn("wall", **WALL, color=(1, 1, 1))
    assert centre(world).min() >= to_bytes(0.35) - 1
    world.configure(lights=[])
    assert not centre(world).any()


def test_shading_follows_given_normals_through_a_stretch(world):
    normals = np.tile((1, 0, 1) / np.sqrt(2), (4, 1))
    world.configure(lights=[{"type": "sun", "direction": (0, 0, 1), "intensity": np.pi}])
    mesh = {**QUAD, "normals": normals}
    world.spawn("quad", mesh=mesh, position=(0, 0, 2), scale=(2, 1, 1), color=(1, 1, 1))
    # Stretching x by 2 turns the normal to (1/2, 0, 1).
    np.testing.assert_allclose(centre(world), to_bytes(1 / np.hypot(0.5, 1)), atol=1)


def test_a_texture_is_upright_and_keeps_its_colours(world, tmp_path):
    quarters = np.array([[(200, 30, 60), (10, 128, 250)], [(5, 90, 17), (240, 240, 100)]])
    card = write_textured_card(tmp_path, quarters.repeat(16, axis=0).repeat(16, axis=1))
    world.configure(lights=FLAT_LIGHT)
    world.spawn("card", model=card, position=(0, 0, 2))
    seen = world.capture(CAMERA)["rgb"][np.ix_([215, 265], [295, 345])]
    np.testing.assert_allclose(seen, quarters, atol=1)


def test_a_distant_texture_is_averaged_in_linear_light(world, tmp_path):
    checks = np.indices((512, 512)).sum(axis=0) % 2 * 255
    world.configure(lights=FLAT_LIGHT)
    world.spawn("card", model=write_textured_card(tmp_path, checks), position=(0, 0, 2))
    np.testing.assert_allclose(world.capture(CAMERA)["rgb"][rectangle()], to_bytes(0.5), atol=2)


def test_color_replaces_textures_until_it_is_taken_away(world, tmp_path):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("halves", model=write_halves(tmp_path), position=(0, 0, 2), color=(0, 1, 0))
    assert (world.capture(CAMERA)["rgb"][rectangle()] == (0, 255, 0)).all()
    world.update({"halves": {"color": None}})
    assert (world.capture(CAMERA)["rgb"][rectangle(270, 319)] == (255, 0, 0)).all()
