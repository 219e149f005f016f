"""What surfaces show in `rgb`: lighting, monitors, controls and profiles."""

import numpy as np
import pytest

from lenscast import Camera
from oracle.bounces import (
    BEHIND,
    BLUE,
    CARD_AREA,
    EYE,
    GLASS_AREA,
    GREEN,
    GREY,
    HALF_TURN,
    LABELS,
    RED,
    area,
    card,
    facing,
    glass,
    inside,
    load,
    painted,
)
from oracle.raycast import rigid
from support import assert_same_pixels, raises
from support.stage import QUARTERS, enlarged, picture, to_bytes, to_linear

CONTROLS = ["reflectivity", "tint", "blur", "dirt", "steam", "cracks", "ripple", "darkness"]
CONTROLS += ["scan_lines", "static"]
FINE = Camera(128, 96, K=[[100, 0, 63.5], [0, 100, 47.5], [0, 0, 1]])
BACKDROP = card("backdrop", (0, 0, -3), (30, 30), BLUE)


def reflection(pose):
    return pose @ np.diag([1.0, 1, -1, 1]) @ np.linalg.inv(pose)


def still_life(carry=None):
    """Glossy, textured and one-sided things with their lights, or their image under `carry`."""
    carry = np.eye(4) if carry is None else carry
    flip = np.diag([np.linalg.det(carry).round(), 1, 1, 1])
    objects = [
        card("ball", (0.6, 0, 0), (1, 1, 1), (0.9, 0.5, 0.2), shape="sphere", roughness=0.3),
        card("box", facing(-0.5, 0.2, 0, 30), (0.7, 0.7, 0.7), (1, 1, 1), shape="box"),
        card("wall", (0, 0, -1), (6, 6), (0.8, 0.8, 0.8)),
        card("turned away", facing(0, 0, 0.7), (3, 3), GREEN),
    ]
    objects[1]["texture"] = enlarged(QUARTERS)
    for entry in objects:
        entry.update(pose=carry @ entry["pose"] @ flip, scale=np.diag(flip)[:3], double_sided=False)
    lights = [
        {"type": "sun", "direction": carry[:3, :3] @ (0.5, 0.3, -1), "intensity": 1.5},
        {"type": "point", "position": (carry @ (-1, -1, 1.2, 1))[:3], "intensity": 2},
    ]
    return objects, lights


EXIT = facing(0, 0, 2)
ROUTES = {
    "one mirror": ([glass(pose=facing(0, 0, 2, 8), size=(3, 3))], (0, 0, 0.9), 1),
    "two mirrors": (
        [
            glass("first", facing(4, 0, 3, 45), (5, 5)),
            glass("second", facing(0, 0, 3, -45), (4, 4)),
        ],
        (4, 0, 0.9),
        2,
    ),
    "a portal": (
        [
            glass(pose=facing(20, 0, 1), size=(3, 3), mode="portal", target="exit"),
            card("exit", EXIT, visible=False),
        ],
        (20, 0, 0),
        1,
    ),
}


@pytest.mark.parametrize("route", ROUTES)
def test_light_and_sides_are_those_of_the_mirrored_scene_drawn_directly(world, route):
    surfaces, eye, bounces = ROUTES[route]
    camera = Camera(128, 96, fov_x_deg=40, position=eye)
    carry = np.eye(4)
    for entry in surfaces[:bounces]:
        portal = "target" in entry["surface"]
        pose = entry["pose"]
        carry = carry @ (pose @ HALF_TURN @ np.linalg.inv(EXIT) if portal else reflection(pose))
    objects, lights = still_life()
    load(world, *objects, *surfaces, lights=lights)
    frame = world.capture(camera, ["rgb", *LABELS])
    objects, lights = still_life(carry)
    load(world, *objects, lights=lights)
    direct = world.capture(camera)
    compared = inside(frame["bounces"], direct["instance"]) & (frame["bounces"] == bounces)
    assert {1, 2, 3} <= set(np.unique(direct["instance"][compared])) <= {0, 1, 2, 3}
    assert np.array_equal(frame["seen_instance"][compared], direct["instance"][compared])
    assert np.allclose(frame["seen_depth"][compared], direct["depth"][compared], rtol=1e-4)
    errors = np.abs(frame["rgb"].astype(int) - direct["rgb"]).max(axis=-1)[compared]
    assert np.mean(errors > 2) < 0.005 and direct["rgb"][compared].std() > 15


def test_a_mirror_shows_the_sky_that_is_behind_the_camera(world):
    sky = np.random.default_rng(0).random((4, 8, 3), np.float32).repeat(8, 0).repeat(8, 1)
    load(world, glass(size=(9, 9)), lights=[{"type": "environment", "image": sky}])
    backwards = picture(world, Camera(64, 48, K=EYE.K, rpy_deg=(0, 180, 0)))
    assert np.abs(picture(world, EYE).astype(int) - backwards[:, ::-1]).max() <= 2


@pytest.mark.parametrize("quality", [{"exposure": -1}, {"exposure": 1, "tone_mapping": "reinhard"}])
def test_exposure_and_tone_mapping_apply_once(world, quality):
    lamp = {"color": (0, 0, 0), "emissive": (1.5, 0.5, 0.1)}
    load(world, glass(), BEHIND | lamp, card("direct", (1, 0, 1.9), (0.3, 0.3)) | lamp)
    image = picture(world, EYE, quality=quality).astype(int)
    assert np.abs(image[24, 36] - image[24, 58]).max() <= 1 and image[24, 58].max() < 255


def poster(pose):
    return card("poster", pose, (4, 3), (1, 1, 1), texture=enlarged(QUARTERS))


def quarters_on_the_glass(image):
    return image[np.ix_((16, 31), (22, 42))]


@pytest.mark.parametrize("lens", [{"fov_x_deg": 90}, {"lens": "orthographic", "view_width": 4}])
def test_a_monitor_shows_a_cameras_picture_upright_and_is_no_bounce(world, lens):
    cameras = {"spy": Camera(64, 48, position=(20, 0, 0), **lens)}
    load(world, glass(mode="monitor", camera="spy"), poster(facing(20)), cameras=cameras)
    frame = world.capture(EYE, ["rgb", *LABELS], object_info="visible")
    assert np.array_equal(quarters_on_the_glass(frame["rgb"]), QUARTERS)
    assert np.array_equal(frame["seen_instance"], GLASS_AREA) and not frame["bounces"].any()
    assert not frame.objects["glass"].reflections
    assert np.array_equal(world.surface("glass").picture(), picture(world, "spy"))
    assert np.allclose(world.surface("glass").view().camera_pose, rigid(None, (20, 0, 0)))


@pytest.mark.parametrize(("keys", "width"), [({}, 0.25), ({"fov_deg": 53.13}, 0.5)])
def test_a_monitor_without_a_camera_looks_out_of_its_front(world, keys, width):
    load(world, glass(mode="monitor", **keys), card("card", (0.75, -0.75, -1), (1.5, 1.5)))
    shown = world.surface("glass").picture()
    assert shown.shape == (384, 512, 3)
    rows, columns = np.nonzero(painted(shown, RED))
    # Unlike a mirror, it has on its left what is on the viewer's right.
    assert (columns.min(), columns.max(), rows.max()) == (256 - 512 * width, 255, 191)
    assert painted(picture(world, EYE), RED)[21, 29]


def test_a_monitor_looks_out_of_its_target_with_its_lists_and_distance(world):
    eye = card("eye", rigid(np.diag([-1, -1, 1]), (20, 0, 0)), color=GREEN)
    load(world, glass(mode="monitor", target="eye"), eye, poster(facing(20)))
    assert np.array_equal(quarters_on_the_glass(picture(world, EYE)), QUARTERS)
    for keys in ({"view_distance": 1.9}, {"view_distance": None, "hidden": ["poster"]}):
        world.surface("glass").update(**keys)
        assert not picture(world, EYE).any()


def test_a_monitor_that_films_itself_ends_and_shows_in_a_mirror(world):
    screen = glass("screen", facing(0, 0, -1, 180), (3, 3), mode="monitor", camera="spy")
    spy = Camera(32, 32, fov_x_deg=120, rpy_deg=(0, 180, 0), position=(0, 0, 1))
    load(world, glass(), screen, BACKDROP, cameras={"spy": spy})
    frame = world.capture(EYE, ["rgb", *LABELS])
    on_screen = frame.mask("screen", seen=True)
    assert (frame["bounces"][on_screen] == 1).all()
    assert painted(frame["rgb"], BLUE)[on_screen].any() and painted(frame["rgb"], GREY)[24, 32]


def test_a_mirrors_picture_and_camera(world):
    load(world, glass(), BEHIND)
    mirror = world.surface("glass")
    assert np.array_equal(painted(mirror.picture(EYE), RED), CARD_AREA)
    assert np.allclose(mirror.view(EYE).camera_pose, rigid(np.diag([1, 1, -1]), (0, 0, 4)))
    assert mirror.picture(Camera(600, 300), quality={"surface_tier": "low"}).shape == (128, 256, 3)
    assert mirror.view().camera_pose is None
    with raises("invalid_argument", "one camera"):
        mirror.picture()


@pytest.mark.parametrize("control", CONTROLS)
def test_a_control_changes_the_picture_on_the_glass_and_no_label(world, control):
    load(world, glass(), BEHIND, BACKDROP)
    plain, mirror = world.capture(FINE, ["rgb", *LABELS]), world.surface("glass")
    changes = []
    for amount in (0.4, 1):
        mirror.update(**{control: 1 - amount if control == "reflectivity" else amount})
        frame = world.capture(FINE, ["rgb", *LABELS])
        assert_same_pixels(frame, plain, LABELS)
        change = np.abs(frame["rgb"].astype(int) - plain["rgb"])
        assert not change[~plain.mask("glass")].any()
        changes.append(change.sum())
    assert 0 < changes[0] < changes[1]
    world.configure(time=0.37)
    moved = not np.array_equal(picture(world, FINE), frame["rgb"])
    assert moved == (control in ("ripple", "static"))
    mirror.update(**{control: None})
    assert_same_pixels(world.capture(FINE, "rgb"), plain)


@pytest.mark.parametrize(
    ("keys", "light"),
    [
        ({"reflectivity": 0.25}, 0.25 + 0.75 * to_linear(GREY)),
        ({"darkness": 0.75}, [0.25] * 3),
        ({"tint": 0.5, "tint_color": (1, 0.5, 0)}, 0.5 + 0.5 * to_linear((1, 0.5, 0))),
    ],
)
def test_the_plain_controls_mix_linear_light(world, keys, light):
    load(world, glass(**keys), BEHIND | {"color": (1, 1, 1)})
    assert np.abs(picture(world, EYE)[24, 36] - to_bytes(light)).max() <= 1


def test_a_picture_is_no_finer_than_its_profile(world):
    stripes = np.tile(np.uint8([0, 255]).repeat(4), (4, 12))  # Two pixels each.
    wall = card("wall", (0, 0, -1), (4.8, 4), (1, 1, 1), texture=stripes)
    load(world, glass(profiles={"low": {"longest_side": 8}}), wall)
    rows = [picture(world, EYE, quality={"surface_tier": t})[24, 14:50, 0] for t in ("high", "low")]
    edges = [np.count_nonzero(np.diff(row > 127)) for row in rows]
    assert edges[0] == 17 and edges[1] < 8


SHADED = {
    "objects": [glass(), BACKDROP | {"color": (1, 1, 1)}, BEHIND],
    "lights": [{"type": "sun", "direction": (-0.8, 0, -1), "dynamic": True}, {"type": "ambient"}],
}


@pytest.mark.parametrize(
    ("effect", "off", "on"),
    [
        ("shadows", {}, {"shadows": True}),
        ("dynamic_lights", {"dynamic_lights": False}, {}),
        ("fog", {}, {"fog": True}),
        ("ambient_occlusion", {}, {"ambient_occlusion": {"radius": 3}}),
    ],
)
def test_a_profile_permits_an_effect_and_never_turns_it_on(world, effect, off, on):
    world.load(SHADED)
    mirror = world.surface("glass")
    mirror.update(tier="medium")

    def shown(effects, quality):
        mirror.update(profiles=None)
        if effects is not None:
            mirror.update(profiles={"medium": {"effects": effects}})
        return mirror.picture(EYE, quality=quality).tobytes()

    others = [name for name in ("dynamic_lights",) if name != effect]
    without, permitted = shown(others, off), shown([effect, *others], on)
    assert shown([effect, *others], off) == without == shown(others, on) != permitted
    assert shown(None, on) == (permitted if effect in ("shadows", "dynamic_lights") else without)


def test_a_profile_without_the_clip_plane_lets_in_what_is_behind_the_glass(world):
    lurker = card("lurker", (0, 0, 2.5), (0.3, 0.3), GREEN)
    load(world, glass(tier="low", profiles={"low": {"clip_plane": False}}), lurker)
    frame = world.capture(EYE, ["rgb", *LABELS])
    assert np.array_equal(painted(frame["rgb"], GREEN), area(27, 36, 19, 28))
    assert np.array_equal(frame.mask("lurker", seen=True), area(27, 36, 19, 28))
