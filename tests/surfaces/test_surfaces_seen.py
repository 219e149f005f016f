"""The seen passes and reflections' masks, against a ray caster that follows bounces."""

import io
import json

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from lenscast import Camera
from oracle.bounces import (
    BEHIND,
    BLUE,
    CARD_AREA,
    EYE,
    GLASS_AREA,
    GREEN,
    GREY,
    LABELS,
    RED,
    SEEN,
    area,
    assert_picture_agrees,
    assert_seen,
    card,
    facing,
    front_of,
    glass,
    hall,
    inside,
    load,
    painted,
)
from oracle.lenses import camera_with, to_camera
from oracle.raycast import random_rotation, rigid, triangles_of
from support import assert_same_pixels, raises, run_command
from support.stage import enlarged

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")  # pycocotools's.

MAP = (512_345.678, 5_412_345.678, 321.5)
MIXED = ("portal", "fake_window", "mirror")


def checked(world, *objects, camera=EYE, max_bounces=3, drawn_as=None):
    """A frame whose labels and picture agree with the ray caster."""
    load(world, *(drawn_as or objects), surfaces={"max_bounces": max_bounces})
    frame = world.capture(camera, ["rgb", *LABELS])
    assert_seen(frame, objects, max_bounces)
    assert_picture_agrees(frame, objects)
    return frame


def in_hall(seed, lens="plain", place=(1, -2, 3), modes=("mirror",) * 3):
    random = np.random.default_rng(seed)
    pose = rigid(random_rotation(random), place)
    return hall(random, pose, modes), camera_with(lens, pose=pose)


@pytest.mark.parametrize("modes", [("mirror",) * 3, MIXED, ("mirror", "portal", "portal")])
@pytest.mark.parametrize("seed", range(3))
def test_random_halls(world, seed, modes):
    objects, camera = in_hall(seed, modes=modes)
    assert checked(world, *objects, camera=camera)["bounces"].max() >= 2


@pytest.mark.parametrize("lens", ["barrel", "wide fisheye", "orthographic", "panorama"])
def test_each_kind_of_lens(world, lens):
    objects, camera = in_hall(5, lens, modes=MIXED if lens == "barrel" else ("mirror",) * 3)
    assert checked(world, *objects, camera=camera)["bounces"].max() >= 2


def test_a_lidar_sees_through_mirrors(world):
    objects, camera = in_hall(6, "lidar")
    load(world, *objects)
    assert assert_seen(world.capture(camera, LABELS), objects).bounces.max() >= 2


@pytest.mark.parametrize("lens", ["plain", "barrel"])
def test_map_coordinates(world, lens):
    objects, camera = in_hall(7, lens, MAP, MIXED)
    assert checked(world, *objects, camera=camera)["bounces"].max() >= 2


def test_without_surfaces_they_equal_the_plain_passes(world):
    frame = checked(world, card("card", (0, 0, 2.5)))
    assert [frame[name].dtype for name in SEEN] == [np.uint32, np.float32, np.uint8]
    assert not frame["bounces"].any() and frame.surfaces == {} and frame.reflector is None


@pytest.mark.parametrize("limit", [0, 1, 2, 5, 8])
def test_the_bounce_limit(world, limit):
    back = glass("back", facing(0, 0, -1, 180), (30, 30))
    frame = checked(world, glass(size=(30, 30)), back, card("card", (0.5, 0, 1)), max_bounces=limit)
    assert frame["bounces"].max() == frame["bounces"][24, 20] == limit
    assert frame["seen_depth"][24, 20] == pytest.approx(2 + 3 * limit)
    assert frame["seen_instance"][24, 20] == 1 + limit % 2


@pytest.mark.parametrize("distance", [101, 900])
def test_a_far_mirror_shows_what_is_labelled_in_it(world, distance):
    mirror = glass(pose=facing(z=distance), size=(distance, distance))
    thing = card("card", (distance / 5, 0, distance - 20), (distance / 10,) * 2)
    frame = checked(world, mirror, thing, camera=camera_with("plain", far=2000))
    assert (frame.mask("card", seen=True) & (frame["bounces"] == 1)).any()


def tiled(name, count, z, random, tilt_deg):
    """A wall of mirrors, 4 m across, that faces the origin."""
    places = (np.arange(count) + 0.5) * 4 / count - 2
    turns = iter(180 * (z < 0) + random.uniform(-tilt_deg, tilt_deg, count**2))
    return [
        glass(f"{name} {x} {y}", facing(x + 0.013, y + 0.007, z, next(turns)), (3.7 / count,) * 2)
        for x in places
        for y in places
    ]


@pytest.mark.parametrize(("count", "tilt_deg", "bounces"), [(4, 3, 3), (11, 0, 4)])
def test_every_mirror_that_is_seen_in_another_shows_its_picture(world, count, tilt_deg, bounces):
    random = np.random.default_rng(count)
    walls = tiled("ahead", count, 1.5, random, tilt_deg) + tiled(
        "back", count, -1, random, tilt_deg
    )
    room = card("room", (0, 0, 0), (20, 20, 20), shape="box")
    frame = checked(world, room, *walls, max_bounces=bounces)
    assert frame["bounces"].max() == bounces


@pytest.mark.parametrize("keys", [{"hidden": ["card"]}, {"view_distance": 1}, {"tier": "off"}])
def test_mirrors_in_one_plane_keep_their_own_keys(world, keys):
    halves = [glass(f"{x}", facing(x), (0.8, 1.2), **(keys if x > 0 else {})) for x in (-0.4, 0.4)]
    load(world, *halves, card("card", (0, 0, -1), (2, 1)))
    frame = world.capture(EYE, ["rgb", *SEEN])
    assert np.array_equal(frame.mask("card", seen=True), area(22, 31, 19, 28))
    assert np.array_equal(painted(frame["rgb"], RED), area(22, 31, 19, 28))


@pytest.mark.parametrize(
    ("ahead", "behind", "of_world", "asked", "bounces"),
    [
        ("off", None, None, None, 0),
        (None, "off", None, None, 1),
        ("high", None, "off", None, 1),
        ("off", "off", None, "low", 3),
    ],
)
def test_a_tier_fixed_at_off_ends_picture_and_labels(
    world, ahead, behind, of_world, asked, bounces
):
    back = glass("back", facing(0, 0, -1, 180), (30, 30), tier=behind) | {"color": BLUE}
    objects = load(world, glass(tier=ahead), back, quality={"surface_tier": of_world})
    frame = world.capture(EYE, ["rgb", *SEEN], quality={"surface_tier": asked})
    assert frame["bounces"].max() == bounces
    assert_picture_agrees(frame, objects)


def test_a_wire_one_pixel_wide_is_in_a_large_mirror_with_a_low_score(world):
    camera = Camera(2000, 400, K=[[1000, 0, 999.5], [0, 1000, 199.5], [0, 0, 1]])
    load(world, glass(size=(3.9, 0.1)), card("wire", (0.5025, 0, -1), (0.005, 1)))
    frame = world.capture(camera, ["rgb", *SEEN])
    assert frame.surfaces["glass"].tier == "medium" and frame.mask("wire", seen=True).sum() == 50
    assert np.array_equal(painted(frame["rgb"], RED), frame.mask("wire", seen=True))


def test_a_portal_leaves_its_targets_front_unmirrored(world):
    way_out = card("exit", (10, 0, 0), color=BLUE)  # Its front looks along +Z, and its +Y is +Y.
    beyond = [card("card", (9.5, 0, 3)), card("behind the exit", (10, 0, -1), color=GREEN)]
    frame = checked(world, glass(mode="portal", target="exit"), way_out, *beyond)
    assert np.array_equal(frame.mask("card", seen=True), CARD_AREA)  # The glass is upside down.
    assert np.allclose(frame["seen_depth"][CARD_AREA], 5)


def test_a_fake_window_has_the_parallax_of_the_other_place(world):
    there = [card("near", (20.31, 0.013, 3)), card("far", (20, 0.41, 6), (3, 1), GREEN)]
    for x in (-0.5, 0.4):
        view = {"eye": (x, 0, 0), "target": (0, 0, 2), "up": (0, -1, 0)}
        camera = camera_with("plain", **view)
        frame = checked(world, glass(mode="fake_window", offset=(20, 0, 0)), *there, camera=camera)
        real = world.capture(camera_with("plain", pose=rigid(None, (20, 0, 0)) @ camera.pose))
        window = frame.mask("glass") & inside(real["instance"])
        assert np.array_equal(frame["seen_instance"][window], real["instance"][window])
        assert np.allclose(frame["seen_depth"][window], real["depth"][window], rtol=1e-5)


@pytest.mark.parametrize("clip_plane", [True, False])
def test_what_is_behind_the_glass(world, clip_plane):
    lurker = card("lurker", (-0.4, 0, 2.5), (0.3, 0.3), GREEN)
    through = card("post", facing(0.3, -0.3, 2, 30), (0.2, 0.2, 1), BLUE, shape="box")
    frame = checked(world, glass(clip_plane=clip_plane), BEHIND, lurker, through)
    assert frame.mask("lurker", seen=True).any() != clip_plane


@pytest.mark.parametrize("turn_deg", [0, 35])
@pytest.mark.parametrize("place", [(0, 0, 0), MAP])
def test_a_mirror_flush_with_a_wall(world, turn_deg, place):
    there, pose = rigid(None, place), facing(turn_deg=turn_deg)
    wall = card("wall", there @ pose @ rigid(None, (0, 0, -0.1)), (9, 9, 0.2), GREEN, shape="box")
    thing = card("thing", there @ pose @ rigid(None, (0.2, 0, 0.15)), (0.3, 0.3, 0.3), shape="box")
    camera = camera_with("plain", pose=there)
    frame = checked(world, wall, glass(pose=there @ pose), thing, camera=camera)
    assert set(np.unique(frame["seen_instance"][frame.mask("glass")])) <= {0, 3}
    assert frame.mask("glass").sum() > 1000


@pytest.mark.parametrize("side", [4, 90])
def test_a_mirror_flush_with_the_inside_of_a_room_that_is_one_mesh(world, side):
    pose = rigid(random_rotation(np.random.default_rng(side)), (1, 2, 3))
    room = card("room", pose, (side,) * 3, GREEN, shape="box")
    mirror = glass(pose=pose @ facing(z=side / 2), size=(side / 2,) * 2)
    back = card("back", pose @ facing(z=-side / 99), (side * 0.9,) * 2, BLUE)
    frame = checked(world, room, mirror, back, camera=camera_with("plain", pose=pose))
    assert frame.mask("back", seen=True).any()


@pytest.mark.parametrize(
    "keys",
    [
        {"shape": "sphere", "groom": {"count": 300, "length": 0.3, "width": 0.05, "color": RED}},
        {
            "particles": {
                "type": "snow",
                "count": 200,
                "width": 0.2,
                "length": 0.2,
                "labelled": True,
            }
        },
    ],
)
def test_hair_and_particles_are_seen_where_they_are_drawn(world, keys):
    load(world, glass(), {"name": "thing", "position": (0, 0, -3), "color": RED, **keys})
    frame = world.capture(EYE, ["rgb", *SEEN])
    seen = frame.mask("thing", seen=True)
    assert seen.sum() > 50 and np.count_nonzero(seen != frame["rgb"].any(axis=-1)) <= 2


def test_the_back_shows_its_own_material(world):
    frame = checked(world, glass(pose=facing(turn_deg=180)), BEHIND)
    assert np.array_equal(frame.mask("glass", seen=True), GLASS_AREA)


ANGLES = np.linspace(0, 2 * np.pi, 10, endpoint=False)
STAR = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES]) * np.tile(
    [[0.9], [0.4]], (5, 1)
)
FAN = np.array([(10, corner, (corner + 1) % 10) for corner in range(10)])


@pytest.mark.parametrize("scale", [1, (-1, 1.3, 1), (1, 1, -2)])
@pytest.mark.parametrize("wound", [1, -1])
def test_a_star_that_lies_off_its_objects_plane(world, scale, wound):
    slope = facing(0.1, 0, 0.2, 200)
    mesh = {"vertices": np.vstack([STAR, [0, 0, 0]]) @ slope[:3, :3].T + slope[:3, 3]}
    mirror = {"name": "glass", "pose": facing(), "scale": scale, "color": GREY, "surface": {}}
    mirror["mesh"] = mesh | {"faces": FAN[:, ::wound]}
    ring = [card(f"card{x}", (x, 0, -1), (1.9, 2), (0.5, x / 20 + 0.5, 0)) for x in range(-8, 9, 2)]
    frame = checked(world, mirror, *ring)
    assert np.array_equal(frame["bounces"] == 1, frame.mask("glass")) and frame["bounces"].any()


@pytest.mark.parametrize(("wound", "bounces"), [(1, 0), (-1, 1)])
def test_a_mesh_that_lies_along_z_goes_by_its_winding(world, wound, bounces):
    vertices = np.vstack([STAR, [0, 0, 0]])[:, [2, 0, 1]]  # Wound about +X.
    pose = rigid([[0, 1, 0], [0, 0, 1], [1, 0, 0]], (0, 0, 2))  # Its +X is the world's +Z.
    mesh = {"vertices": vertices, "faces": FAN[:, ::wound]}
    mirror = {"name": "glass", "mesh": mesh, "pose": pose, "color": GREY, "surface": {}}
    assert checked(world, mirror, BEHIND)["bounces"].max() == bounces


def test_cut_outs_are_holes_in_a_mirror_and_in_what_it_shows(world):
    holed = {"texture": enlarged([[(255, 255, 255, 0), (255, 255, 255, 255)]], 64)}
    wall = card("wall", (0, 0, 4), (9, 9), GREEN)
    halves = [glass(pose=facing(0.4), size=(0.8, 1.2)), card("card", (0.75, 0, -1), (0.5, 1)), wall]
    frame = checked(world, *halves, drawn_as=[glass() | holed, BEHIND | holed, wall])
    assert np.array_equal(frame.mask("card", seen=True), area(37, 41, 19, 28))


@pytest.mark.parametrize(("keys", "depth"), [({}, 4.5), ({"glass": "through"}, 5)])
def test_a_blended_pane_is_labelled_in_a_mirror_as_it_is_directly(world, keys, depth):
    load(world, glass(), BEHIND, card("pane", (0, 0, -0.5), (9, 9), opacity=0.3, **keys))
    assert np.allclose(world.capture(EYE, SEEN)["seen_depth"][CARD_AREA], depth)


def test_faces_that_coincide_go_to_the_later_object_in_a_mirror_too(world):
    pose = facing(0, 0, -1, 160)
    cards = [card(f"card{n}", pose, (3 - n, 3 - n), (n / 2, 1, 0)) for n in range(3)]
    assert checked(world, glass(), *cards).mask("card2", seen=True).any()
    assert not checked(world, glass(), *cards[::-1]).mask("card2", seen=True).any()


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        ({}, {2, 3, 4}),
        ({"show_only": ["card", "wall"]}, {2, 4}),
        ({"hidden": ["card"]}, {3, 4}),
        ({"show_only": ["card", "wall"], "hidden": ["card"]}, {4}),
        ({"view_distance": 3.5}, {0, 2, 3}),
        ({"running": False}, {1}),
    ],
)
def test_lists_and_the_view_distance(world, keys, shown):
    slanted = card("slanted", facing(-1, 0, -1.5, 130), (2, 2), GREEN)  # It crosses 3.5 m.
    frame = checked(world, glass(**keys), BEHIND, slanted, card("wall", (0, 0, -3), (20, 20), BLUE))
    assert set(np.unique(frame["seen_instance"][GLASS_AREA])) == shown


@pytest.mark.parametrize("lens", ["plain", "fisheye"])
def test_far_bounds_the_unfolded_path(world, lens):
    ramp = card("ramp", facing(0, 0, -1, 140), (6, 6))
    frame = checked(world, glass(), ramp, camera=camera_with(lens, far=5))
    assert {0, 2} == set(np.unique(frame["seen_instance"][frame.mask("glass")]))


def test_a_camera_that_nearly_touches_the_mirror_at_a_grazing_angle(world):
    floor = glass(pose=rigid([[1, 0, 0], [0, 0, -1], [0, 1, 0]], (0, 0.02, 0)), size=(80, 80))
    frame = checked(world, floor, card("card", facing(0.2, -0.6, 3, 20)))
    assert frame.mask("card", seen=True).sum() > 1.8 * frame.mask("card").sum()


def test_they_depend_on_no_other_pass_quality_or_tier(world):
    objects, camera = in_hall(8, modes=MIXED)
    load(world, *objects)
    first = world.capture(camera, LABELS)
    for name in SEEN:
        assert_same_pixels(world.capture(camera, name), first)
    for quality in ({"surface_tier": "hero"}, {"surface_tier": "low", "antialias": "msaa"}):
        assert_same_pixels(first, world.capture(camera, ["rgb", *LABELS], quality=quality))
    world.set_annotation_mode("proxy")
    assert_same_pixels(first, world.capture(camera, ["instance_color", *LABELS]))


def test_the_other_passes_report_the_surface_itself(world):
    objects, camera = in_hall(9)
    passes = ["instance", "depth", "instance_color", "normal", "object_coords", "part", "distance"]
    load(world, *objects)
    frame = world.capture(camera, ["rgb", *passes, *SEEN])
    load(world, *({**entry, "surface": None} for entry in objects))
    assert_same_pixels(world.capture(camera, passes), frame)


@pytest.mark.parametrize("lens", ["plain", "barrel"])
def test_reflections_are_the_seen_pixels_of_each_surface(world, lens):
    objects, camera = in_hall(1, lens, modes=MIXED)
    load(world, *(entry | {"label": entry["name"][:-1]} for entry in objects))
    frame = world.capture(camera, LABELS, object_info="amodal", object_masks=["png", "polygon"])
    count = 0
    for entry in objects:
        truth = frame.objects.get(entry["name"])
        if truth is None or "surface" not in entry:
            assert truth is None or (truth.plane, truth.reflections) == (None, None)
            continue
        corners = to_camera(camera, triangles_of(entry).reshape(-1, 3))
        assert np.allclose(corners @ truth.plane[:3] + truth.plane[3], 0, atol=1e-6)
        assert np.allclose(truth.plane[:3], front_of(entry) @ camera.pose[:3, :3])
        seen = frame["seen_instance"] * (truth.mask & (frame["bounces"] > 0))
        assert [each.id for each in truth.reflections.values()] == np.unique(
            seen[seen > 0]
        ).tolist()
        for name, each in truth.reflections.items():
            count, expected = count + 1, seen == frame.ids[name]
            rle = coco.encode(np.asfortranarray(expected, np.uint8))
            assert each.rle == {"size": [72, 96], "counts": rle["counts"].decode()}
            assert (each.pixels, each.box) == (coco.area(rle), tuple(coco.toBbox(rle)))
            assert each.label == name[:-1] and np.array_equal(each.mask, expected)
            assert np.array_equal(Image.open(io.BytesIO(each.png)), 255 * expected)
            ring = coco.frPyObjects([each.polygon.ravel().tolist()], 72, 96)
            assert np.array_equal(coco.decode(ring)[..., 0], expected)
    assert count >= 4
    alone = world.capture(camera, [], object_info="amodal", object_masks="polygon").objects
    assert [each.to_dict() for each in alone.values()] == [
        each.to_dict() for each in frame.objects.values()
    ]


def test_only_labelled_keeps_the_mirror_and_drops_unlabelled_reflections(world):
    load(world, glass(), BEHIND | {"label": "card"}, card("wall", (0, 0, -3), (20, 20)))
    objects = world.capture(EYE, [], object_info="visible", only_labelled=True).objects
    assert list(objects) == ["glass"] and list(objects["glass"].reflections) == ["card"]
    assert objects["glass"].plane.tolist() == [0, 0, -1, 2]


def test_encodings(world):
    load(world, glass(), BEHIND)
    raw = world.capture(EYE, SEEN)
    assert_same_pixels(raw, world.capture(EYE, SEEN, compression="zstd"))
    encoded = world.capture(EYE, SEEN, encoding="png", depth_unit=0.5)
    assert_same_pixels(raw, encoded)
    for name, kind, value in zip(SEEN, (np.uint16, np.uint16, np.uint8), (2, 10, 1)):
        image = cv2.imdecode(np.frombuffer(encoded.encoded(name), np.uint8), cv2.IMREAD_UNCHANGED)
        assert (image.dtype, image[24, 36]) == (kind, value)


def test_seen_instance_alone_brings_the_names(world):
    load(world, glass(), BEHIND)
    with world.stream(EYE, "seen_instance") as frames:
        for frame in (world.capture(EYE, "seen_instance"), next(frames)):
            assert frame.ids == {"glass": 1, "card": 2}
            assert np.array_equal(frame.mask("card", seen=True), CARD_AREA)
    with raises("not_found", "no pass 'instance'"):
        frame.mask("card")


@pytest.mark.once
def test_the_capture_command_saves_them(server, tmp_path):
    scene = {"objects": [glass(), BEHIND], "cameras": {"eye": EYE.to_dict()}}
    (tmp_path / "scene.json").write_text(json.dumps(scene, default=np.ndarray.tolist))
    words = ["--passes", ",".join(SEEN), "--object-info", "visible", "--out", tmp_path]
    address = "{}:{}".format(*server.address)
    done = run_command("capture", tmp_path / "scene.json", *words, "--server", address)
    assert done.returncode == 0, done.stderr
    files = {name: cv2.imread(str(tmp_path / "eye" / f"{name}.png"), -1) for name in SEEN}
    assert np.array_equal(files["seen_instance"], 2 * CARD_AREA)
    assert np.array_equal(files["seen_depth"], 5000 * CARD_AREA)
    assert np.array_equal(files["bounces"], GLASS_AREA)
    record = json.loads((tmp_path / "eye" / "frame.json").read_text())
    assert record["ids"] == {"card": 2} and record["surfaces"][0]["tier"] == "high"
    assert record["objects"][0]["reflections"]["card"]["box"] == [32, 19, 10, 10]
    assert Image.open(tmp_path / "eye" / "preview.png").size == (1280, 1016)
