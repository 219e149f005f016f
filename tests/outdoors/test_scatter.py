"""Scatters: where instances stand, their ids, and that each is drawn as an object would be."""

import json

import numpy as np
import pytest
from PIL import Image

from lenscast import Camera, palette_color
from oracle import lenses
from oracle.heightfield import MAP, Field, field_of, hills
from oracle.lenses import camera_with, each_lens, moved
from oracle.raycast import random_rotation, rigid
from support import assert_same_pixels, raises, run_command, write_halves

KINDS = {"whole": {}, "partitioned": {"cell_size": 5}, "runtime": {"radius": 500}}
POST = {"shape": "box", "size": (0.5, 0.3, 2), "position": (0.1, 0, 0.9)}
POSTS = {**POST, "density": 0.05, "scale_range": (0.6, 1.5), "label": "post"}
VIEW = {"eye": (2, -16, 5), "target": (0, 0, 0)}
CAMERA = camera_with("plain", **VIEW)
LOW_SUN = [{"type": "sun", "direction": (1, 0.1, -0.4), "shadows": True}]

each_kind = pytest.mark.parametrize("kind", KINDS)


def listed(world, name="posts", kind="whole", near=(0, 0, 0)):
    return world.instances(name, near=near if kind == "runtime" else None)


def as_objects(instances, first_id, body=POST):
    """The same, as entries of a scene."""
    objects = []
    for number, position, yaw, scale in zip(
        instances.ids, instances.positions, np.radians(instances.yaw_deg), instances.scale
    ):
        turn = [[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]]
        pose = rigid(turn, position) @ rigid(None, np.multiply(body["position"], scale))
        keys = {key: value for key, value in body.items() if key != "position"}
        objects.append(
            {**keys, "name": f"posts[{number - first_id}]", "pose": pose, "scale": scale}
        )
    return objects


def twin_of(world, client, kind="whole", body=POST, **settings):
    """A world with the same ground, and an object for each instance. Also its ids in the first."""
    instances, first_id = listed(world, kind=kind), world.objects()["posts"].id
    twin = client.world()
    twin.configure(**settings)
    field_of(world).add_to(twin)
    for entry in as_objects(instances, first_id, body):
        twin.spawn(**entry)
    return twin, np.array([0, 1, *instances.ids])


def assert_nearly_equal(first, second, tolerance=0):
    """Two ways to one matrix round differently, which may move a pixel on an edge."""
    assert np.count_nonzero(~np.isclose(first, second, rtol=0, atol=tolerance)) <= 6


def assert_same_places(first, second):
    for key in ("positions", "yaw_deg", "scale"):
        assert np.array_equal(getattr(first, key), getattr(second, key)), key


def test_each_square_of_the_lattice_has_one_candidate(world):
    field = hills(position=MAP)
    field.add_to(world)
    rule = {"density": 4, "scale_range": (0.5, 2), "yaw_deg": (10, 50)}
    posts = world.add_scatter("posts", "ground", shape="box", **rule)
    found = world.instances("posts")
    squares, within = np.divmod((found.positions - field.corner)[:, :2], 0.5)
    assert len(found) == len(np.unique(squares, axis=0)) == len(set(found.ids)) == 4 * 35 * 40
    np.testing.assert_allclose(found.positions[:, 2], field.height(found.positions), 0, 1e-6)
    shares = np.array([*within.T * 2, (found.scale - 0.5) / 1.5, (found.yaw_deg - 10) / 40])
    assert np.abs(np.sort(shares) - np.linspace(0, 1, len(found))).max() < 0.03
    assert np.abs(np.corrcoef(shares) - np.eye(4)).max() < 0.05
    after = world.spawn("crate", shape="box")
    assert posts.id < found.ids.min() <= found.ids.max() < after.id
    assert after.id == posts.id + posts.to_dict()["reserved"] + 1
    for seed, same in [(0, True), (1, False)]:
        world.add_scatter(f"seed{seed}", "ground", shape="sphere", seed=seed, **rule)
        assert (world.instances(f"seed{seed}").positions == found.positions).any() == same


@pytest.mark.parametrize(("density", "spacing"), [(0.5, 1), (0.5, 1.41), (9, 2)])
def test_no_two_are_nearer_than_the_spacing(world, density, spacing):
    hills().add_to(world)
    world.add_scatter("posts", "ground", shape="box", density=density, spacing=spacing, cell_size=3)
    places = world.instances("posts").positions[:, :2]
    apart = np.linalg.norm(places[:, None] - places, axis=-1) + 99 * np.eye(len(places))
    assert apart.min() >= spacing - 1e-9
    assert len(places) == pytest.approx(35 * 40 * min(density, spacing**-2), rel=0.06)


def test_rows_in_a_region_that_may_reach_past_the_terrain(world):
    hills().add_to(world)
    rule = {"shape": "box", "grid": (3, 2), "region": (8, -4, 26, 2)}
    world.add_scatter("rows", "ground", **rule)
    world.add_scatter("loose", "ground", jitter=0.2, **rule)
    expected = [(x, y) for y in (-3, -1, 1) for x in (9.5, 12.5, 15.5)]
    np.testing.assert_allclose(world.instances("rows").positions[:, :2], expected)
    strayed = np.abs(world.instances("loose").positions[:, :2] - expected) / (3, 2)
    assert 0.05 < strayed.max() <= 0.1
    world.add_scatter("none", "ground", shape="box", density=1, region=(50, 50, 60, 60))
    assert world.instances("none").positions.shape == (0, 3)
    assert not world.capture(CAMERA).mask("none").any()


@each_kind
def test_slope_height_and_layers_choose_among_the_same_candidates(world, kind):
    field = hills(position=(0, 0, 10))
    field.add_to(world)
    world.add_scatter("posts", "ground", shape="box", density=2)
    places = listed(world).positions
    slopes = np.degrees(np.arccos(field.normal(places)[:, 2]))
    for key, value, grows in [
        ("slope_deg", (5, 9), (slopes >= 5) & (slopes <= 9)),
        ("height", (9.8, 10.5), (places[:, 2] >= 9.8) & (places[:, 2] <= 10.5)),
        ("layers", ["rock", "soil"], field.layer(places) != 1),
    ]:
        world.add_scatter(key, "ground", shape="box", density=2, **{key: value}, **KINDS[kind])
        assert 0.1 < grows.mean() < 0.9
        assert np.array_equal(listed(world, key, kind).positions, places[grows])


@each_kind
def test_an_instance_keeps_its_id_through_edits_and_in_every_view(world, kind):
    hills().add_to(world)
    world.add_scatter("posts", "ground", height=(-5, 3), **POSTS, **KINDS[kind])
    before = listed(world, kind=kind)
    places = dict(zip(before.ids.tolist(), before.positions[:, :2]))
    world.sculpt("ground", (0, 0), 9, 8)
    assert set(listed(world, kind=kind).ids) < set(before.ids)
    for eye in [(2, -26, 9), (-20, 9, 7), (5, 5, 40)]:
        camera = camera_with("plain", eye=eye, target=(0, 0, 0))
        frame = world.capture(camera, "instance", object_info="visible", only_labelled=True)
        assert len(frame.objects) > 10
        for truth in frame.objects.values():
            centre = (camera.pose @ truth.pose_in_camera)[:2, 3]
            assert np.linalg.norm(centre - places[truth.id]) <= 0.15
    world.sculpt("ground", (0, 0), 9, 8, "lower")
    assert np.array_equal(listed(world, kind=kind).ids, before.ids)


@each_lens("plain", *lenses.KINDS, "lidar")
def test_instances_are_where_a_ray_caster_puts_them(world, lens):
    hills(position=MAP).add_to(world, visible=False)
    region = np.tile(MAP[:2], 2) + np.array([-6, -6, 6, 6])
    posts = world.add_scatter("posts", "ground", **{**POSTS, "density": 0.1}, region=region)
    found = listed(world)
    camera = camera_with(lens, eye=np.add(MAP, (1, -3, 1.5)), target=MAP)
    frame = world.capture(camera, ("instance", "distance", "normal"))
    objects = as_objects(found, posts.id)
    places = np.zeros(found.ids.max() + 1, np.uint32)
    places[found.ids] = np.arange(len(found)) + 1
    frame["instance"][:] = places[frame["instance"]]
    assert lenses.assert_matches(frame, objects, lenses.cast(objects, camera)).sum() > 30


@each_kind
def test_nothing_floats_in_a_capture_whatever_the_throttle(world, kind):
    hills().add_to(world)
    rule = {"throttle_s": 1000, "after_stroke": True, "density": 0.2, "label": "ball"}
    world.add_scatter("balls", "ground", shape="sphere", **rule, **KINDS[kind])

    def cameras():
        for step in range(4):
            world.sculpt("ground", (step, 0), 6, 0.5)
            fields.append(field_of(world))
            yield CAMERA

    fields = []
    with world.stroke("ground"):
        frames = list(world.capture_many(cameras(), [], object_info="amodal", only_labelled=True))
    for frame, field in zip(frames, fields):
        feet = np.array([(CAMERA.pose @ o.pose_in_camera)[:3, 3] for o in frame.objects.values()])
        assert (np.linalg.norm(feet[:, :2], axis=1) < 4).sum() > 5
        np.testing.assert_allclose(feet[:, 2], field.height(feet), atol=1e-6)


def test_one_that_has_not_opted_in_stays_as_it_was_made(world):
    hills().add_to(world)
    for kind, keys in KINDS.items():
        world.add_scatter(kind, "ground", refresh=False, **POSTS, **keys)
    before = listed(world, "whole")
    world.sculpt("ground", (0, 0), 30, -40)
    world.feed({"changed": ["height"], "cause": "load"})
    for kind in KINDS:
        assert_same_places(listed(world, kind, kind), before)
    assert world.capture(CAMERA).mask("runtime").any()


def test_a_runtime_scatter_exists_only_near_the_camera(world):
    hills().add_to(world)
    world.add_scatter("everywhere", "ground", visible=False, **POSTS)
    posts = world.add_scatter("posts", "ground", radius=15, **POSTS)
    places = listed(world, "everywhere").positions
    eyes = [(2, -16, 5), (-9, 9, 4)]
    cameras = [
        camera_with("panorama", width=400, height=200, eye=e, target=(0, 0, 0)) for e in eyes
    ]
    frames = world.capture(cameras, "instance", object_info="amodal", only_labelled=True)
    for eye, frame in zip(eyes, frames):
        near = world.instances("posts", near=eye)
        assert np.array_equal(near.positions, places[np.linalg.norm(places - eye, axis=1) <= 15])
        assert set(frame.objects) == {f"posts[{number - posts.id}]" for number in near.ids}


@each_lens("plain", "barrel")
def test_per_object_truth_is_that_of_objects(world, client, tmp_path, lens):
    body = {"model": write_halves(tmp_path), "position": (0, 0, 0.5), "label": "card"}
    hills().add_to(world)
    world.add_scatter("posts", "ground", density=0.1, scale_range=(4, 12), **body)
    twin, ids = twin_of(world, client, body=body)
    passes = ("rgb", "instance", "semantic", "part", "depth", "normal", "object_coords")
    ours, theirs = (
        each.capture(
            camera_with(lens, eye=(2, -9, 14), target=(0, 0, 0)), passes, object_info="amodal"
        )
        for each in (world, twin)
    )
    assert_nearly_equal(ours["instance"], ids[theirs["instance"]])
    for name in set(passes) - {"instance"}:
        assert_nearly_equal(ours[name], theirs[name], 1 if name == "rgb" else 1e-4)
    assert set(ours.objects) == set(theirs.objects)
    assert any(0 < truth.truncation < 1 for truth in list(ours.objects.values())[1:])
    for name, truth in list(ours.objects.items())[1:]:
        other = theirs.objects[name]
        assert truth.label == "card"
        assert np.array_equal(truth.mask, ours.mask(name))
        assert_nearly_equal(truth.amodal_mask, other.amodal_mask)
        assert truth.truncation == pytest.approx(other.truncation, abs=0.02)
        for key in ("pose_in_camera", "bounds", "box_3d_pixels"):
            np.testing.assert_allclose(getattr(truth, key), getattr(other, key), atol=1e-4)
    assert np.array_equal(ours.mask("posts"), ours["instance"] > 1)


def test_no_lens_loses_an_instance_or_a_tile_at_the_edge_of_its_view(world, client):
    random = np.random.default_rng(0)
    beam = {"shape": "box", "size": (3, 0.3, 2), "position": (2, 0, 1)}
    hills((200, 70), (90, 50), height=4).add_to(world)
    world.add_scatter("posts", "ground", density=0.02, scale_range=(0.5, 2), **beam)
    twin, ids = twin_of(world, client, body=beam)
    twin.remove("ground")
    twin.spawn("ground", mesh=field_of(world).mesh(), double_sided=False)
    ids = np.append(ids, 1)
    for lens in lenses.LENSES:
        pose = rigid(random_rotation(random), (*random.uniform(-20, 20, 2), 5))
        camera = camera_with(lens, pose=pose, far=random.uniform(8, 40))
        ours, theirs = (each.capture(camera, "instance")["instance"] for each in (world, twin))
        assert_nearly_equal(ours, ids[theirs])


@each_kind
@pytest.mark.parametrize("light", ["sun", "point"])
def test_instances_out_of_view_cast_shadows_into_it(world, kind, light):
    lamp = [{"type": "point", "position": (-16, 0, 8), "intensity": 3000, "shadows": True}]
    world.configure(lights=LOW_SUN if light == "sun" else lamp)
    world.add_terrain("ground", np.zeros((130, 130)), (60, 60), color=(1, 1, 1))
    wall = {"shape": "box", "size": (1, 30, 6), "position": (0, 0, 3), "yaw_deg": 0}
    world.add_scatter("walls", "ground", grid=2, region=(-9, -1, -7, 1), **wall, **KINDS[kind])
    camera = Camera(32, 24, eye=(0, 0, 4), target=(0, 0, 0))
    shaded = world.capture(camera)
    world.update({"walls": {"visible": False}})
    assert not shaded.mask("walls").any()
    assert shaded["rgb"].max() < 10 < 100 < world.capture(camera)["rgb"].min()


@each_lens("plain", "barrel")
def test_a_mirror_shows_the_ground_and_instances_behind_the_camera(world, client, lens):
    hills().add_to(world)
    world.add_scatter("posts", "ground", **POSTS)
    twin, ids = twin_of(world, client)
    twin.remove("ground")
    twin.spawn("ground", mesh=field_of(world).mesh())
    glass = {"shape": "plane", "size": (3, 2), "position": (0, 12, 4), "rpy_deg": (100, 0, 0)}
    mirrors = [each.spawn("glass", surface={}, **glass).id for each in (world, twin)]
    ids = np.append(ids, [1, mirrors[0]])
    camera = camera_with(lens, eye=(0, 9, 4), target=(0, 12, 4))
    passes = ("rgb", "instance", "seen_instance", "seen_depth")
    ours, theirs = (w.capture(camera, passes, object_info="visible") for w in (world, twin))
    assert_nearly_equal(ours["seen_instance"], ids[theirs["seen_instance"]])
    assert_nearly_equal(ours["seen_depth"], theirs["seen_depth"], 1e-3)
    reflections = ours.objects["glass"].reflections
    assert set(reflections) == set(theirs.objects["glass"].reflections) > {"ground"}
    for name in set(reflections) - set(ours.objects) - {"ground"}:
        assert np.array_equal(reflections[name].mask, ours.mask(name, seen=True))
        assert reflections[name].label == "post"
    assert np.mean(np.ptp(ours["rgb"][reflections["ground"].mask], axis=-1) > 60) > 0.8
    world.update({"glass": {"surface": {"hidden": ["posts"]}}})
    frame = world.capture(camera, passes, object_info="visible")
    assert set(frame.objects["glass"].reflections) == {"ground"}
    world.update({"glass": {"surface": {"hidden": None, "show_only": ["posts"]}}})
    frame = world.capture(camera, passes, object_info="visible")
    assert set(frame.objects["glass"].reflections) >= set(reflections) - {"ground"}
    assert "ground" not in frame.objects["glass"].reflections


@each_kind
def test_flow_follows_the_ground_and_its_instances_across_a_sculpt(world, kind):
    field = hills()
    field.add_to(world)
    world.add_scatter("posts", "ground", height=(-9, 2), **{**POSTS, "density": 0.1}, **KINDS[kind])
    before = listed(world, kind=kind)
    other = camera_with("plain", eye=(3, -16, 6), target=(0, 0, 0))
    with world.hold() as state:
        world.sculpt("ground", (0, -3), 9, 3)
        passes = ("instance", "distance", "flow", "flow_visible")
        frame = world.capture(CAMERA, passes, at=state, flow_camera=other)
    after, sculpted, hit = listed(world, kind=kind), field_of(world), frame["instance"] > 0
    points = moved(CAMERA.pose, lenses.rays(CAMERA)[1] * frame["distance"][..., None])[hit]
    ids, feet = frame["instance"][hit], dict(zip(before.ids, before.positions))
    under = np.array([feet.get(number, point) for number, point in zip(ids, points)])
    gone = (ids > 1) & ~np.isin(ids, after.ids)
    points[:, 2] += np.where(gone, 0, sculpted.height(under) - field.height(under))
    pixels = lenses.project(other, lenses.to_camera(other, points))
    np.testing.assert_allclose(frame["flow"][hit], pixels - lenses.grid(CAMERA)[hit], atol=0.01)
    assert gone.any()
    assert not frame["flow_visible"][hit][gone].any()
    towards = points - other.pose[:3, 3]
    lengths = np.linalg.norm(towards, axis=1)[::9]
    reached = sculpted.cast(
        np.tile(other.pose[:3, 3], (len(lengths), 1)), towards[::9] / lengths[:, None]
    )
    covered = (reached > 0) & (reached < lengths - 0.1)
    assert covered.sum() > 10
    assert not frame["flow_visible"][hit][::9][covered].any()
    assert frame["flow_visible"][hit][::9][~covered].mean() > 0.5


def test_flow_knows_which_runtime_instances_the_other_camera_has(world):
    hills().add_to(world)
    world.add_scatter("posts", "ground", radius=14, **{**POSTS, "density": 0.2})
    other = camera_with("plain", eye=(2, -20, 5), target=(0, 0, 0))
    frame = world.capture(CAMERA, ("instance", "flow_visible"), flow_camera=other)
    kept = np.isin(frame["instance"], world.instances("posts", near=(2, -20, 5)).ids)
    gone = frame.mask("posts") & ~kept
    assert gone.sum() > 100
    assert not frame["flow_visible"][gone].any()
    assert frame["flow_visible"][kept].mean() > 0.5


@pytest.mark.parametrize("mode", ["direct", "proxy"])
def test_each_instance_has_its_own_annotation_colour(world, mode):
    world.set_annotation_mode(mode)
    hills().add_to(world)
    world.add_scatter("posts", "ground", **POSTS)

    def colors(**options):
        frame = world.capture(CAMERA, ("rgb", "instance", "instance_color"), **options)
        rows = np.dstack([frame["instance"], frame["instance_color"]]).reshape(-1, 4)
        return {(number, tuple(color)) for number, *color in np.unique(rows, axis=0).tolist()}

    ids = {number for number, _ in colors()}
    assert len(ids) > 20
    assert colors() == colors(quality={"antialias": "msaa"}) == {(n, palette_color(n)) for n in ids}
    world.set_annotation_color("posts", (1, 2, 3))
    world.set_annotation_color("ground", (4, 5, 6))
    assert colors() == {(0, (0, 0, 0)), (1, (4, 5, 6))} | {(n, (1, 2, 3)) for n in ids - {0, 1}}
    for name in ("posts", "ground") if mode == "proxy" else ():
        with raises("invalid_argument", "scatter"):
            world.set_annotation_color(name, (7, 8, 9), part=1)
    world.deannotate()
    assert colors() == {(n, (0, 0, 0)) for n in ids}
    world.annotate()
    assert colors() == {(n, palette_color(n)) for n in ids}


def test_update_and_remove_take_both(world, client):
    hills().add_to(world)
    empty = client.world().stats()["memory_mb"]
    world.add_scatter("posts", "ground", **POSTS)
    world.spawn("crate", shape="box", position=(0, 0, 3))
    first = world.capture(CAMERA, ("instance", "depth"))
    world.update({"posts": {"label": "pole", "position": (0, 0, 4)}, "ground": {"label": "x"}})
    frame = world.capture(CAMERA, ("instance", "semantic"))
    assert set(frame["semantic"][frame.mask("posts")]) == {frame.labels.index("pole") + 1}
    assert (
        np.argwhere(frame.mask("posts"))[:, 0].mean()
        < np.argwhere(first.mask("posts"))[:, 0].mean() - 5
    )
    world.update({"posts": {"position": POST["position"]}})
    with world.hold() as state:
        world.remove("ground")
        assert list(world.objects()) == ["crate"]
        assert_same_pixels(first, old := world.capture(CAMERA, list(first), at=state))
    assert old.mask("posts").any()
    with raises("not_found", "posts"):
        world.capture(CAMERA).mask("posts[1]")
    hills().add_to(world)
    world.add_scatter("posts", "ground", **POSTS)
    world.remove("ground", "posts", "crate")
    assert world.stats()["memory_mb"] < empty + 0.1


@pytest.mark.once
def test_an_object_that_is_named_like_an_instance_hides_none(world):
    world.add_terrain("ground", np.zeros((2, 2)), (4, 2))
    world.add_scatter("posts", "ground", grid=2, **POST)
    crate = world.spawn("posts[2]", shape="box", position=(4, 0, 1))
    frame = world.capture(CAMERA, object_info="visible")
    ids = {name: truth.id for name, truth in frame.objects.items()}
    assert ids == {"ground": 1, "posts[1]": 3, "#4": 4, "posts[2]": crate.id}
    assert np.array_equal(frame.mask("posts[2]"), frame["instance"] == crate.id)
    for name in ("posts[0]", "posts[3]", "ground[1]", "trees[1]"):
        with raises("not_found", "no object"):
            frame.mask(name)


@pytest.mark.once
def test_thousands_of_instances_are_saved_and_previewed(server, world, tmp_path):
    objects = [
        {"name": "ground", "terrain": {"size": 50, "noise": {"samples": 9, "height": 1}}},
        {"name": "rocks", "shape": "box", "scatter": {"terrain": "ground", "grid": 1}},
    ]
    (tmp_path / "scene.json").write_text(json.dumps({"objects": objects}))
    options = ["--out", tmp_path, "--server", "{}:{}".format(*server.address)]
    done = run_command("capture", tmp_path / "scene.json", "--object-info=visible", *options)
    assert done.returncode == 0, done.stderr
    saved = json.loads((tmp_path / "view" / "frame.json").read_text())
    assert len(saved["ids"]) > 2000
    assert saved["ids"] == {entry["name"]: entry["id"] for entry in saved["objects"]}
    assert set(saved["ids"].values()) == set(np.load(tmp_path / "view/instance.npy").flat) - {0}
    assert Image.open(tmp_path / "view" / "preview.png").width > 640
    world.load(tmp_path / "scene.json")
    with_pass, without = (
        world.capture(CAMERA, passes, object_info="visible").preview()
        for passes in (["rgb", "instance"], ["rgb"])
    )
    assert with_pass == without


def test_bad_rules_are_refused_and_change_nothing(world):
    Field(np.zeros((2, 2)), (1000, 1000)).add_to(world)
    world.add_scatter("near", "ground", shape="box", density=4000, radius=1)
    revision = world.stats()["revision"]
    for code, match, keys in [
        ("not_found", "hill", {"terrain": "hill"}),
        ("not_found", "not a terrain", {"terrain": "near"}),
        ("not_found", "mud", {"layers": ["mud"]}),
        ("invalid_argument", "'density' and 'grid'", {"density": None}),
        ("invalid_argument", "grid", {"grid": 2}),
        ("invalid_argument", "density", {"density": -1}),
        ("invalid_argument", "jitter", {"jitter": 0.5}),
        ("invalid_argument", "'spacing'", {"spaceing": 1}),
        ("invalid_argument", "region", {"region": (1, 0, 0, 1)}),
        ("invalid_argument", "slope_deg", {"slope_deg": (20, 10)}),
        ("invalid_argument", "scale_range", {"scale_range": (0, 1)}),
        ("invalid_argument", "seed", {"seed": 2**32}),
        ("invalid_argument", "throttle_s", {"throttle_s": -1}),
        ("invalid_argument", "shape", {"shape": None}),
        ("invalid_argument", "surface", {"shape": "plane", "surface": {}}),
        ("limit_exceeded", "67108864", {"density": 100}),
        ("limit_exceeded", "candidates", {"density": 1e9, "region": (-1e7, -1e7, 1e7, 1e7)}),
        ("limit_exceeded", "4194304", {"density": 100, "radius": 200}),
        ("limit_exceeded", "ids", {"density": 400, "radius": 1}),
    ]:
        with raises(code, match):
            world.add_scatter(
                "new", **{"terrain": "ground", "shape": "box", "density": 0.01, **keys}
            )
    with raises("invalid_argument", "near"):
        world.instances("near")
    with raises("not_found", "not a scatter"):
        world.instances("ground")
    with raises("not_found", "before"):
        world.load(
            {
                "objects": [
                    {"name": "a", "shape": "box", "scatter": {"terrain": "ground", "grid": 1}}
                ]
            }
        )
    assert world.stats()["revision"] == revision
    # Ids above 2^31 are as good as any.
    camera = Camera(48, 36, eye=(499, 499, 0.5), target=(499, 499, 0))
    world.update({"near": {"size": (0.01, 0.01, 0.01)}})
    frame = world.capture(camera, object_info="visible")
    assert set(frame["instance"].flat) - {1} <= set(
        world.instances("near", near=(499, 499, 0.5)).ids
    )
    assert frame.objects[f"near[{frame['instance'].max() - 2}]"].id > 3.9e9
    for index in range(255):
        world.add_scatter(f"few{index}", "ground", shape="box", grid=1000)
    with raises("limit_exceeded", "256 scatters"):
        world.add_scatter("more", "ground", shape="box", grid=1000)
