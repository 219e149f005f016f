"""The classic shading model, against the formulas of OpenGL's specification."""

import numpy as np
import pytest

from lenscast import Camera
from support import assert_same_pixels, raises
from support.stage import (
    ABOVE,
    CARD,
    LABELS,
    QUARTERS,
    SHADE,
    X,
    Y,
    assert_outline,
    at,
    enlarged,
    outside,
    picture,
    quarters_of,
    to_linear,
)

FLOOR = {"shape": "plane", "size": (5, 5), "diffuse": (1, 1, 1)}
FLAT = {"ambient": 1}


def fine_floor():
    """It has a vertex at each pixel of ABOVE."""
    number = np.arange(X.size).reshape(X.shape)
    corners = np.dstack([number[1:, :-1], number[1:, 1:], number[:-1, 1:], number[:-1, :-1]])
    vertices = np.dstack([X, Y, 0 * X]).reshape(-1, 3)
    return {"vertices": vertices, "faces": corners[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)}


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize("seed", range(3))
def test_a_spot_lights_each_vertex(world, seed):
    random = np.random.default_rng(seed)
    color, ambient, diffuse, specular = random.uniform(0, 0.7, (4, 3))
    position, axis = random.uniform((-1, -1, 2), (1, 1, 3)), unit(np.array([0.2, -0.1, -1]))
    spot = {"position": position, "direction": axis, "cutoff_deg": 40, "exponent": 3}
    spot.update(ambient=ambient, diffuse=diffuse, specular=specular, attenuation=(0.5, 0.1, 0.02))
    world.configure(classic={"lights": [spot], "ambient": 0.1})
    world.spawn("floor", mesh=fine_floor(), diffuse=color, specular=0.8, shininess=20, emission=0.2)

    points = np.dstack([X, Y, 0 * X])
    distance, to_light = np.linalg.norm(position - points, axis=2), unit(position - points)
    cosine, halfway = -to_light @ axis, unit(to_light + unit((0, 0, 4) - points))
    share = (cosine > np.cos(np.radians(40))) * cosine**3 / np.polyval([0.02, 0.1, 0.5], distance)
    light = (
        color * (ambient + diffuse * to_light[..., 2:]) + 0.8 * specular * halfway[..., 2:] ** 20
    )
    expected = 255 * np.minimum(0.3 * color + share[..., None] * light, 1)
    assert np.abs(picture(world) - expected)[1:-1, 1:-1].max() < 1.5


def test_a_headlight_goes_with_the_camera(world):
    world.configure(classic={"lights": [{"headlight": True, "diffuse": 0.8}]})
    world.spawn("floor", **FLOOR)
    slanted = Camera(9, 9, eye=(0, -4, 3), target=(0, 0, 0))
    seen = [picture(world, camera)[4, 4, 0] for camera in (ABOVE, slanted)]
    assert seen == pytest.approx([255 * 0.8, 255 * 0.8 * 0.6], abs=1)


def test_shadows_take_away_only_their_own_light(world):
    sun = {"direction": (0, -1.5, -1), "position": (0, 4.5, 3), "diffuse": 1, "shadows": True}
    world.configure(classic={"lights": [sun], "ambient": 0.2, "shadow_reach": 4})
    world.spawn("floor", **FLOOR)
    world.spawn("shade", **SHADE, opacity=0.01)
    dark = picture(world)[..., 0] < 100
    assert_outline(dark, outside((2, 0.8), (0, -0.9)), 0.05)
    assert at(picture(world), 0, -0.9).tolist() == [51] * 3
    assert picture(world, quality={"shadows": False}).min() > 150
    world.update({"shade": {"casts_shadows": False}})
    assert picture(world).min() > 150


@pytest.mark.parametrize(
    ("blending", "expected"),
    [("once", (0.5, 0, 0.5)), ("twice", (0.75, 0, 0.25)), ("additive", (0.5, 0, 1))],
)
def test_display_values_are_blended(world, blending, expected):
    world.configure(classic={**FLAT, "blending": blending})
    world.spawn("floor", **FLOOR | {"diffuse": (0, 0, 1)})
    world.spawn("pane", **CARD, position=(0, 0, 1), diffuse=(1, 0, 0), opacity=0.5)
    np.testing.assert_allclose(at(picture(world), 0, 0), 255 * np.array(expected), atol=1.5)


def test_textures_multiply_and_may_be_moved_or_decoded(world):
    world.configure(classic=FLAT)
    world.spawn("card", **CARD, texture=enlarged(QUARTERS), diffuse=(1, 0.5, 1))
    np.testing.assert_allclose(quarters_of(picture(world)), QUARTERS * (1, 0.5, 1), atol=1)
    keys = {"texture_scale": (1, -1, 1), "texture_offset": (0.5, 0), "texture_decode": True}
    world.update({"card": {**keys, "diffuse": (1, 1, 1)}})
    expected = 255 * to_linear(QUARTERS[::-1, ::-1] / 255)
    np.testing.assert_allclose(quarters_of(picture(world)), expected, atol=1.5)


def test_cube_maps_face_as_in_opengl(world):
    faces = np.random.default_rng(0).integers(0, 256, (6, 1, 3))
    world.configure(classic={**FLAT, "sky": enlarged(faces)})
    world.spawn("ball", shape="sphere", texture=enlarged(faces), texture_mapping="cube")
    sky_faces = (1, 0, 4, 5, 3, 2)  # Behind the ball. Its Y is up, and its Z is the world's -Y.
    for face, eye in enumerate(np.kron(np.eye(3), [[4], [-4]])):
        image = picture(world, Camera(21, 21, eye=eye + 1e-3, target=(0, 0, 0)))
        assert image[10, 10].tolist() == faces[face, 0].tolist()
        assert image[0, 0].tolist() == faces[sky_faces[face], 0].tolist()


def test_fog_grows_evenly_with_depth(world):
    world.configure(classic={**FLAT, "fog": {"start": 1, "end": 5, "color": (0, 0, 1)}})
    world.spawn("floor", **FLOOR)
    assert np.abs(picture(world) - 255 * np.array([0.25, 0.25, 1])).max() <= 1


def test_a_floor_adds_the_mirror_image_and_labels_stay(world):
    world.spawn("floor", **FLOOR | {"diffuse": (0, 0, 0.4)}, reflectance=0.5)
    world.spawn("card", **CARD | {"size": (1, 1)}, position=(1.5, 0, 1), diffuse=(1, 0, 0))
    labels = world.capture(ABOVE, LABELS)
    world.configure(classic=FLAT)
    frame = world.capture(ABOVE, ["rgb", *LABELS])
    assert_same_pixels(frame, labels, LABELS)
    # The image lies 5 m from the camera, and the floor 4.
    reflected = frame["rgb"][..., 0] > 60
    assert_outline(
        reflected & frame.mask("floor") | (X > 1.3),
        np.where(X > 1.3, -1, outside((0.8, 0.8), (1.2, 0))),
    )
    np.testing.assert_allclose(at(frame["rgb"], 1, 0), (127.5, 0, 102), atol=1)


def test_multisampling_is_only_a_default(world):
    world.configure(classic={**FLAT, "multisample": True})
    world.spawn("card", **CARD, rpy_deg=(0, 0, 30), diffuse=(1, 1, 1))
    assert len(np.unique(picture(world, quality={"shadows": False}))) == 5
    assert len(np.unique(picture(world, quality={"antialias": "none"}))) == 2


def test_physical_lights_end_it(world):
    world.spawn("floor", **FLOOR, color=(1, 0, 0))
    world.configure(classic=FLAT)
    assert at(picture(world), 0, 0).tolist() == [255] * 3
    world.configure(lights=[{"type": "ambient", "intensity": 1}])
    assert at(picture(world), 0, 0).tolist() == [255, 0, 0]


@pytest.mark.parametrize(
    ("classic", "cause"),
    [
        ({"lights": [{"direction": (0, 0, 0)}]}, r"lights\[0\].*'direction'"),
        ({"fog": {"start": 2, "end": 1}}, "'end'"),
        ({"haze": {}}, "'sky'"),
        ({"blend": "once"}, "blending"),
    ],
)
def test_bad_keys_change_nothing(world, classic, cause):
    revision = world.configure(classic=FLAT)
    with raises("invalid_argument", cause):
        world.configure(classic=classic)
    assert world.stats()["revision"] == revision
