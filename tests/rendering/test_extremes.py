"""Legal scenes at the edge of what the renderer's shortcuts assume."""

import numpy as np
import pytest

import lenscast
from lenscast import Camera
from support import FLAT_LIGHT, QUAD, TINY, assert_same_pixels, raises
from support.model_files import TRIANGLES, binary_stl
from support.stage import ABOVE, CARD, FLOOR, WHITE, at, enlarged, light

LOW_SUN = {"type": "sun", "direction": (1, 0, -1), "intensity": 3, "shadows": True}


@pytest.mark.parametrize("length", [0.6, 1, 1.5, 1.9, 2, 3])
def test_a_capsule_of_any_length_ends_where_it_should(launch, world, length):
    uncut = launch(culling="off").world()
    for each in (world, uncut):
        each.spawn("pill", shape="capsule", size=(1, 1, length))
    camera = Camera(65, 65, eye=(0, 0, 4), target=(0, 0, 0))
    assert world.capture(camera)["depth"][32, 32] == pytest.approx(4 - length / 2, rel=1e-4)
    aside = Camera(90, 90, eye=(2, 1, 1), target=(0, 0, 0))
    assert_same_pixels(world.capture(aside), uncut.capture(aside))


def test_hair_follows_a_capsule_that_is_shortened(world):
    world.spawn("pill", shape="capsule", size=(0.2, 0.2, 1), groom={"length": 0.01, "width": 0.01})
    world.update({"pill": {"size": (0.2, 0.2, 0.3)}})
    camera = Camera(100, 100, K=ABOVE.K, eye=(0, -2, 0), target=(0, 0, 0))
    assert 14 <= world.capture(camera).mask("pill").any(axis=1).sum() <= 18  # 2 cm a pixel.


def test_hair_is_as_transparent_as_its_owner(world):
    world.spawn("ball", shape="sphere", groom={"width": 0.02}, opacity=0.3, glass="through")
    assert not world.capture(ABOVE)["instance"].any()


def test_opacity_leaves_a_cut_out_as_it_is(world):
    world.configure(lights=FLAT_LIGHT)
    world.spawn("card", **CARD, texture=enlarged([[(255, 255, 255, 100), (255, 255, 255, 200)]]))
    before = world.capture(ABOVE).mask("card")
    world.update({"card": {"opacity": 0.4}})
    assert before.sum() == 25 * 50 and np.array_equal(world.capture(ABOVE).mask("card"), before)
    assert [at(light(world), x, 0)[0] for x in (-0.5, 0.5)] == pytest.approx([0, 0.4], abs=0.01)


@pytest.mark.parametrize("height", [30, 100, 5000])
def test_mist_seen_from_high_above_is_as_thick_as_its_integral(world, height):
    world.configure(lights=[])
    world.spawn("floor", shape="plane", size=(1e5, 1e5))
    fog = {"density": 5, "falloff": 10, "color": WHITE}
    camera = Camera(3, 3, fov_x_deg=1, eye=(0, 0, height), target=(0, 0, 0))
    assert light(world, camera, quality={"fog": fog})[1, 1, 0] == pytest.approx(0.393, abs=0.02)


def add_post(world, x=0, y=0, scale=1):
    size = np.multiply((0.1, 0.1, 0.4), scale)
    world.spawn(f"post {x} {y}", shape="box", size=size, position=(x, y, 0.2 * scale))


def shadow_of_post(world, distance, scale=1, x=0, y=0):
    """The light in the middle of the shadow that LOW_SUN gives the post."""
    target = (x + 0.25 * scale, y, 0)
    fov = np.degrees(2 * np.arctan(0.6 * scale / distance))
    eye = np.add(target, (0, 0, distance))
    return light(world, Camera(33, 33, fov_x_deg=fov, eye=eye, target=target, near=1e-4))[16, 16, 0]


@pytest.mark.parametrize(("scale", "distance"), [(1, 1.2), (1, 15), (0.01, 0.012)])
def test_a_small_shadow_survives_in_a_wide_scene(world, scale, distance):
    world.configure(lights=[LOW_SUN])
    world.spawn("floor", shape="plane", size=(500 * scale, 500 * scale), color=WHITE)
    for place in (0, -100 * scale, 100 * scale):
        add_post(world, place, place, scale)
    assert shadow_of_post(world, distance, scale) < 0.02


def test_a_shadow_survives_far_from_the_middle_of_one_large_mesh(world):
    card = np.array([(0, -0.05, 0), (0, 0.05, 0), (0, 0.05, 0.4), (0, -0.05, 0.4)])
    vertices = np.concatenate([card + np.array([x, x, 0]) for x in (-200, 190)])
    faces = np.concatenate([np.add(QUAD["faces"], first) for first in (0, 4)])
    world.configure(lights=[LOW_SUN])
    world.spawn("floor", shape="plane", size=(900, 900), color=WHITE)
    world.spawn("town", mesh={"vertices": vertices, "faces": faces})
    assert shadow_of_post(world, 2, x=190, y=190) < 0.02


def test_soft_shadows_draw_no_line_at_the_edge_of_their_map(world):
    world.configure(lights=[{**LOW_SUN, "softness": 16}])
    world.spawn("floor", **{**FLOOR, "size": (20, 20)})
    add_post(world, 0, -0.8)
    add_post(world, 0, 0.8)
    between = light(world, quality={"shadow_size": 256})[42:58, :, 0]
    np.testing.assert_allclose(between, 3 / np.pi / np.sqrt(2), atol=0.01)


def test_a_lamp_casts_shadows_at_the_scale_of_millimetres(world):
    lamp = {"type": "point", "position": (-0.004, 0, 0.008), "intensity": 1e-4, "shadows": True}
    world.configure(lights=[lamp])
    world.spawn("floor", **FLOOR)
    add_post(world, scale=0.01)
    assert shadow_of_post(world, 0.012, 0.01) < 0.02


def test_the_memory_of_effects_is_bounded(launch):
    client = launch(memory_mb=4096)
    world = client.world()
    world.configure(lights=[{"type": "point", "position": (0, i, 1)} for i in range(4)])
    world.capture(TINY, quality={"shadows": True, "shadow_size": 4096})  # 1.5 GB as asked.
    with open(f"/proc/{client.stats()['workers'][0]['pid']}/status") as status:
        peak_kb = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert peak_kb < 1_000_000
    with raises("limit_exceeded", "effects.*--memory-mb"):
        world.capture(Camera(8000, 8000), "rgb", quality="high")


def test_a_file_of_floats_in_map_coordinates_gets_a_warning(world, tmp_path):
    path = tmp_path / "survey.stl"
    path.write_bytes(binary_stl(TRIANGLES + np.float32([500000, 4000000, 0])))
    with pytest.warns(lenscast.ModelWarning, match="far from its origin"):
        world.spawn("site", model=path)


def test_the_stand_in_of_an_object_without_a_colour_hides_nothing(world):
    world.set_annotation_mode("proxy")
    world.spawn("floor", **FLOOR)
    world.spawn("speck", shape="box", size=(0.01, 0.01, 0.01), position=(9, 9, 1))
    world.deannotate()
    world.set_annotation_color("floor", (1, 2, 3))
    world.set_annotation_color("speck", (9, 9, 9), part=1)
    world.set_stand_in("speck", shape="box", position=(-9, -9, 0))
    assert (world.capture(ABOVE, "instance_color")["instance_color"] == (1, 2, 3)).all()
