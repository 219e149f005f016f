"""Terrains: what a camera and a query find of them, brushes, residency, and their files."""

import json

import numpy as np
import pytest
from PIL import Image

import lenscast._world.outdoors
from lenscast import Camera
from oracle.heightfield import (
    LAYERS,
    MAP,
    Field,
    assert_shows,
    field_of,
    hills,
    points_of,
    world_rays,
)
from oracle.lenses import camera_with, each_lens, moved, on_plane
from oracle.raycast import EDGE_PIXELS, random_rotation, rigid
from support import FLAT_LIGHT, assert_same_pixels, raises
from support.raw_client import RawClient
from support.stage import QUARTERS, enlarged

PASSES = ("distance", "depth", "instance", "semantic", "part", "normal", "object_coords")
FLAT = np.zeros((3, 3))


def looking(eye, target, origin=(0, 0, 0), lens="plain", **keys):
    return camera_with(lens, eye=np.add(origin, eye), target=np.add(origin, target), **keys)


def from_above(view_width, pixels=40):
    keys = {"lens": "orthographic", "view_width": view_width}
    return Camera(pixels, pixels, eye=(0, 0, 50), target=(0, 0, 0), **keys)


@each_lens()
def test_every_label_belongs_to_the_pixels_own_ray(world, lens):
    place = MAP if len(lens) % 2 else (3, -2, 1)
    field = hills(position=place)
    ground = field.add_to(world, label="land")
    camera = looking((11, 14, 4), (14, 19, 0), place, lens)
    frame = world.capture(camera, PASSES, object_info="visible")
    assert assert_shows(frame, field) > 0.1
    hit = frame.mask("ground")
    for name in PASSES:
        assert not frame[name][~hit].any(), name
    points = points_of(frame)[hit]
    np.testing.assert_allclose(points[:, 2], field.height(points), rtol=0, atol=1e-4)
    np.testing.assert_allclose(frame["object_coords"][hit] + place, points, rtol=0, atol=1e-4)
    normals = frame["normal"][hit] @ camera.pose[:3, :3].T
    np.testing.assert_allclose(normals, field.smooth_normal(points), atol=2e-3)
    classes = [frame.labels.index(name) + 1 for name in ("land", "grass", "rock")]
    assert np.array_equal(frame["semantic"], np.array([0, *classes])[frame["part"]])
    assert ground.parts == ["soil", "grass", "rock"]
    assert np.array_equal(frame.objects["ground"].mask, hit)
    placed = moved(camera.pose @ frame.objects["ground"].pose_in_camera, np.zeros(3))
    np.testing.assert_allclose(placed, place, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("samples", "size", "place"),
    [((130, 67), (13, 9), (0, 0, 0)), ((129, 193), (300, 250), MAP), ((66, 2), (20, 5), MAP)],
)
def test_no_ray_slips_between_tiles_or_layers(world, samples, size, place):
    random = np.random.default_rng(samples)
    field = hills(samples, size, place, height=0.02)
    field.add_to(world)
    seam = field.corner[:2] + np.minimum(64, field.squares / 2 + [40, 0]) * field.step
    world.sculpt("ground", seam, 3 * field.step[0], 0.003)
    field, checked = field_of(world, position=place), 0
    lenses = ("plain", "barrel", "plain", "wide fisheye", "plain", "orthographic", "panorama")
    for index in range(14):
        eye = (*seam + random.normal(size=2) * (index % 3), place[2] + random.uniform(0.05, 0.5))
        pose = {"pose": rigid(random_rotation(random), eye)}
        if index % 2:  # Along a seam, and nearly level.
            pose = {"eye": eye, "target": np.add(eye, (0, -1, -0.01))}
        frame = world.capture(camera_with(lenses[index // 2], **pose), ("instance", "distance"))
        must_hit = world_rays(frame.camera)[0][..., 2] > place[2] + 0.05
        for level in (-0.03, 0.03):  # It is between these, and a ray crosses both over it.
            x, y, _ = on_plane(frame.camera, place[2] + level)
            must_hit &= (abs(x - place[0]) < size[0] / 2) & (abs(y - place[1]) < size[1] / 2)
        assert frame["instance"][must_hit].all(), index
        points = points_of(frame)[must_hit]
        slack = 1e-5 + frame["distance"][must_hit] * EDGE_PIXELS / 80
        assert (np.abs(points[:, 2] - field.height(points)) < slack).all(), index
        checked += must_hit.sum()
    assert checked > 15_000


@pytest.mark.parametrize("lens", ["plain", "fisheye"])
def test_four_heights_over_a_kilometre(world, lens):
    field = Field([[0, 5], [-8, 20]], (1000, 1000), MAP, np.uint8([[0, 1], [2, 1]]))
    field.add_to(world)
    for x, y in [(0.2, 0.1), (-480, 470), (499, 499)]:
        eye = np.array([x, y, field.height(np.add(MAP[:2], (x, y))) - MAP[2] + 0.3])
        frame = world.capture(looking(eye, eye - (1, 0.9, 0.3), MAP, lens), PASSES)
        assert assert_shows(frame, field, 7000) > 0.4


@pytest.mark.parametrize("lens", ["plain", "barrel"])
def test_the_far_end_of_the_longest_terrain_is_as_exact_as_the_near_one(world, lens):
    random = np.random.default_rng(3)
    shape = (6, 16385)
    layers = random.integers(3, size=shape)
    field = Field(random.normal(0, 0.02, shape), (8192, 2.5), layer_map=layers)
    field.add_to(world)
    end = Field(field.heights[:, -9:], (4, 2.5), (4094, 0, 0), field.layer_map[:, -9:])
    camera = looking((4093.3, 0.13, 0.4), (4093.8, 0.2, 0), lens=lens)
    assert assert_shows(world.capture(camera, PASSES), end, 7000) > 0.5


def test_it_is_seen_from_below_only_if_it_is_double_sided(world):
    world.add_terrain("ground", FLAT, (50, 50))
    for lens in ("plain", "fisheye"):
        camera = looking((0, 0, -2), (0.1, 0, 0), lens=lens)
        world.update({"ground": {"double_sided": False}})
        assert not world.capture(camera)["instance"].any()
        world.update({"ground": {"double_sided": True}})
        frame = world.capture(camera, PASSES)
        assert frame["instance"].all()
        np.testing.assert_allclose(frame["normal"][9, 9], -camera.pose[2, :3], atol=1e-5)


@pytest.mark.parametrize("lens", ["plain", "barrel"])
def test_the_ground_loses_a_tie_with_a_plane_that_lies_on_it(world, lens):
    world.spawn("earlier", shape="plane", size=(4, 50), position=(-5, 0, 1.5))
    world.add_terrain("ground", np.full((130, 130), 1.5), (60, 60))
    world.spawn("buried", shape="plane", size=(4, 9), position=(5, 0, 1.49))
    world.spawn("road", shape="plane", size=(4, 50), position=(0, 0, 1.5))
    frame = world.capture(looking((3, -9, 4), (0, 0, 1.5), lens=lens))
    x, y, _ = on_plane(frame.camera, 1.5)
    assert frame.mask("road")[(abs(x) < 1.99) & (abs(y) < 24.9)].all()
    assert frame.mask("earlier")[(abs(x + 5) < 1.99) & (abs(y) < 24.9)].all()
    assert not frame.mask("buried").any()


def test_amodal_truth_has_the_ground_under_an_object(world):
    hills().add_to(world)
    camera = looking((0, -12, 5), (0, 0, 0))
    bare = world.capture(camera).mask("ground")
    world.spawn("crate", shape="box", size=(3, 3, 6))
    frame = world.capture(camera, object_info="amodal")
    ground = frame.objects["ground"]
    assert np.array_equal(ground.amodal_mask, bare)
    assert ground.pixels == frame.mask("ground").sum() < bare.sum()
    assert (ground.truncation, ground.canvas_pixels) == (None, None)


def test_layers_have_their_own_look_or_the_terrains(world, tmp_path):
    Image.fromarray(enlarged(QUARTERS)).save(tmp_path / "quarters.png")
    world.configure(lights=FLAT_LIGHT)
    layers = [
        {"name": "plain"},
        {"name": "blue", "color": (0, 0, 1)},
        {"name": "file", "texture": tmp_path / "quarters.png", "texture_size": 2},
        {"name": "array", "texture": enlarged(QUARTERS[::-1]), "texture_size": 2},
    ]
    world.add_terrain("ground", np.zeros((9, 9)), (4, 4), layers=layers, color=(1, 1, 0))
    expected = {
        "plain": np.full((2, 2, 3), (255, 255, 0)),
        "blue": np.full((2, 2, 3), (0, 0, 255)),
        "file": QUARTERS,
        "array": QUARTERS[::-1],
    }
    for layer, quarters in expected.items():
        world.paint("ground", (0, 0), 9, layer)
        rgb = world.capture(from_above(4), "rgb")["rgb"]
        np.testing.assert_allclose(rgb[5::10, 5::10], np.tile(quarters, (2, 2, 1)), atol=1)


def test_ground_answers_for_many_points(world, monkeypatch):
    random = np.random.default_rng(0)
    field = hills((131, 66), position=MAP)
    field.layer_map = random.integers(3, size=field.heights.shape)
    field.add_to(world)
    points = MAP[:2] + random.uniform(-22, 22, (5000, 2))
    on = (np.abs(points - MAP[:2]) < (17.5, 20)).all(axis=1)
    monkeypatch.setattr(lenscast._world.outdoors, "_MOST_POINTS", 2000)
    height, normal, layer = world.ground("ground", points)
    np.testing.assert_allclose(height[on], field.height(points[on]), rtol=0, atol=1e-8)
    np.testing.assert_allclose(normal[on], field.normal(points[on]), atol=1e-6)
    assert np.array_equal(layer, np.where(on, field.layer(points).astype(int), -1))
    assert np.isnan(height[~on]).all()
    assert np.isnan(normal[~on]).all()
    at_samples = world.ground("ground", field.samples().reshape(-1, 2)).height
    np.testing.assert_allclose(at_samples, field.heights.ravel() + MAP[2], rtol=0, atol=1e-8)
    assert world.ground("ground", []).normal.shape == (0, 3)


def test_more_points_than_one_request_takes(world):
    world.add_terrain("ground", [[0, 2], [0, 2]], (2, 2))
    x = np.linspace(-1, 1, 2**20 + 5)
    assert np.abs(world.ground("ground", np.column_stack([x, x])).height - 1 - x).max() < 1e-12


def brushed(field, center, radius, amount, mode, hardness, height):
    distance = np.linalg.norm(field.samples() - center, axis=-1) / radius
    inwards = np.clip((1 - distance) / max(1 - hardness, 1e-300), 0, 1)
    padded = np.pad(field.heights, 1, constant_values=np.nan)
    mean = np.nanmean(np.lib.stride_tricks.sliding_window_view(padded, (3, 3)), axis=(2, 3))
    level = (field.height(center) if height is None else height) - field.position[2]
    pulls = {"raise": 1, "lower": -1, "smooth": mean - field.heights}
    pull = pulls.get(mode, level - field.heights)
    return field.heights + amount * inwards**2 * (3 - 2 * inwards) * pull


@pytest.mark.parametrize("mode", ["raise", "lower", "smooth", "flatten"])
def test_each_brush_and_the_tiles_that_it_leaves(world, client, mode):
    random = np.random.default_rng(len(mode))
    field = Field(random.normal(0, 0.1, (131, 130)), (43, 39), (5, -3, 2))
    field.add_to(world)
    camera = looking((0, -3, 30), (0, 0, 0), field.position)
    world.capture(camera)
    for index in range(12):
        samples = random.choice([1, 62, 63, 64, 65, 66, 127], 2) + random.uniform(-1, 1, 2)
        center = field.corner[:2] + samples * field.step
        height = 3 if mode == "flatten" and index % 2 else None
        brush = (center, random.uniform(0.3, 1 + index), 0.7, mode, index % 3 / 2, height)
        world.sculpt("ground", *brush)
        expected, field = brushed(field, *brush), field_of(world, position=field.position)
        np.testing.assert_allclose(field.heights, expected, atol=1e-6)
        world.paint("ground", center, brush[1], LAYERS[index % 3]["name"])
        field.layer_map[np.linalg.norm(field.samples() - center, axis=-1) <= brush[1]] = index % 3
        assert np.array_equal(world.terrain("ground", arrays=True).layer_map, field.layer_map)
    field.add_to(afresh := client.world())
    assert afresh.terrain("ground").crc == world.terrain("ground").crc
    assert_same_pixels(*(w.capture(camera, ("rgb", *PASSES)) for w in (world, afresh)))


def test_the_crc_depends_on_heights_and_layers_alone(world):
    field = hills()
    field.add_to(world)
    Field(field.heights, (9, 9), MAP, field.layer_map).add_to(world, "other", label="x")
    crcs = [world.terrain("ground").crc]
    assert world.terrain("other").crc == crcs[0]
    world.sculpt("ground", (17.5, 20), 0.1, 1e-3)
    crcs.append(world.terrain("ground").crc)
    world.paint("ground", (-17.5, -20), 0.1, LAYERS[(field.layer_map[0, 0] + 1) % 3]["name"])
    assert len({*crcs, world.terrain("ground").crc}) == 3


def test_noise_is_seeded_and_within_its_height(world):
    def heights(name, **noise):
        world.add_terrain(name, size=(400, 300), noise=noise)
        return world.terrain(name, arrays=True).heights

    first = heights("a", seed=4, samples=(101, 70), height=6)
    assert first.shape == (70, 101)
    assert world.terrain("a").samples == (101, 70)
    assert 1.5 < np.ptp(first) <= 6
    assert np.array_equal(heights("b", seed=4, samples=(101, 70), height=6), first)
    assert np.abs(heights("c", seed=5, samples=(101, 70), height=6) - first).mean() > 0.2
    smooth, rough = heights("d", octaves=1), heights("e", octaves=1, scale=10)
    assert smooth.shape == (257, 257)
    assert np.abs(np.diff(rough)).mean() > 5 * np.abs(np.diff(smooth)).mean()


def test_eviction_leaves_captures_identical_and_too_large_a_view_is_refused(launch, world):
    small = launch(terrain_mb=12)
    tight = small.world()
    field = hills((513, 385), (256, 192))
    for each in (world, tight):
        field.add_to(each)
        each.add_scatter("rocks", "ground", shape="box", density=0.05)
    spots = [(-96, -64, 0), (0, 0, 0), (96, 64, 0), (-96, 64, 0), (96, -64, 0), (-96, -64, 0)]
    cameras = [looking((1, -6, 8), (0, 0, 0), spot, far=20) for spot in spots]
    streamed = []
    for camera in cameras:
        assert_same_pixels(*(w.capture(camera, ("rgb", *PASSES)) for w in (world, tight)))
        assert 0 < max(worker["terrain_mb"] for worker in small.stats()["workers"]) <= 12
        streamed.append(tight.stats()["tiles_streamed"])
    assert streamed[-1] > streamed[-2]  # The first view's tiles had gone.
    with raises("limit_exceeded", "terrain-mb"):
        tight.capture(looking((0, -1, 300), (0, 0, 0)))
    tight.add_scatter("weeds", "ground", shape="box", density=400, radius=30)
    with raises("limit_exceeded", "far"):
        tight.capture(cameras[1])
    tight.remove("weeds")
    assert_same_pixels(world.capture(cameras[1]), tight.capture(cameras[1]))


@pytest.mark.once
@pytest.mark.parametrize("kind", ["list", "npy", "png", "png range"])
def test_scene_files_give_heights_in_each_form(world, tmp_path, kind):
    steps, layers = np.uint16([[0, 1000, 65535], [7, 30000, 2]]), np.uint8([[0, 1, 2], [1, 1, 0]])
    (folder := tmp_path / "my hügel").mkdir()
    np.save(folder / "h.npy", np.asfortranarray(steps / 1000).astype(">f8"))
    np.save(folder / "l.npy", layers.astype(int))
    Image.fromarray(steps[::-1]).save(folder / "H.PNG")
    Image.fromarray(layers[::-1]).save(folder / "l.png")
    keys = {
        "list": {"heights": (steps / 1000).tolist(), "layer_map": layers.tolist()},
        "npy": {"heights": "my hügel/h.npy", "layer_map": "my hügel\\l.npy"},
        "png": {"heights": "my hügel/H.PNG", "layer_map": "my hügel/l.png"},
        "png range": {"heights": "my hügel/H.PNG", "layer_map": "my hügel/l.png"},
    }[kind]
    expected = steps / 1000
    if kind == "png range":
        keys["height_range"], expected = (-5, 15), steps / 65535 * 20 - 5
    textured = [*LAYERS[:2], {"name": "rock", "texture": "my hügel/l.png"}]
    objects = [
        {"name": "other", "terrain": {"size": 1, "heights": [[1, 1], [1, 1]]}},
        {"name": "ground", "terrain": {"size": [4, 2], "layers": textured, **keys}},
        {"name": "posts", "shape": "box", "scatter": {"terrain": "ground", "grid": 1}},
    ]
    (tmp_path / "scene.json").write_text(json.dumps({"objects": objects}))
    world.load(tmp_path / "scene.json")
    terrain = world.terrain("ground", arrays=True)
    np.testing.assert_allclose(terrain.heights, expected, rtol=1e-7)
    assert np.array_equal(terrain.layer_map, layers)
    assert (terrain.size, terrain.layers) == ((4, 2), ["soil", "grass", "rock"])
    assert len(world.instances("posts")) == 8


@pytest.mark.once
def test_bad_height_files_are_named(world, tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "eight.png")
    Image.fromarray(np.uint16(hills().heights * 1e4 + 2e4)).save(tmp_path / "cut.png")
    np.save(tmp_path / "cut.npy", np.zeros((40, 40)))
    np.save(tmp_path / "objects.npy", np.array([[None] * 2] * 2))
    (tmp_path / "text.png").write_text("1 2 3")
    for name in ("cut.png", "cut.npy"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:300])
    for path in list(tmp_path.iterdir()):
        with raises("invalid_argument", f"object 'ground': heights .*{path.name}"):
            world.add_terrain("ground", path, (1, 1))
    with raises("not_found", "absent.png"):
        world.add_terrain("ground", tmp_path / "absent.png", (1, 1))


def test_bad_input_is_refused_and_changes_nothing(world):
    field = hills()
    field.add_to(world)
    world.spawn("crate", shape="box")
    before = (world.stats(), world.terrain("ground").crc)
    many = [{"name": str(n)} for n in range(17)]
    for code, match, keys in [
        ("invalid_argument", "2x2", {"heights": [[1, 2]]}),
        ("invalid_argument", "2x2", {"heights": [[1, 2], [3]]}),
        ("invalid_argument", "finite", {"heights": [[1, 2], [3, np.nan]]}),
        ("invalid_argument", r"heights\[1, 0\]", {"heights": [[1, 2], [1e300, 0]]}),
        ("invalid_argument", "one of 'heights' and 'noise'", {"noise": {}}),
        ("invalid_argument", "one of 'heights' and 'noise'", {"heights": None}),
        ("invalid_argument", "size", {"size": None}),
        ("invalid_argument", "size", {"size": (0, 1)}),
        ("invalid_argument", "height_range", {"height_range": (0, 1)}),
        ("invalid_argument", "layer_map", {"layer_map": np.zeros((3, 4))}),
        ("invalid_argument", "layer_map", {"layer_map": FLAT + 1}),
        ("invalid_argument", "layer_map", {"layer_map": FLAT + 256}),
        ("invalid_argument", "taken", {"layers": [{"name": "a"}] * 2}),
        ("invalid_argument", "'layers'", {"layer": LAYERS}),
        ("invalid_argument", "turned", {"rpy_deg": (0, 0, 9)}),
        ("invalid_argument", "scaled", {"scale": 2}),
        ("invalid_argument", "shape", {"shape": "box"}),
        ("limit_exceeded", "16", {"layers": many}),
        ("limit_exceeded", "16385", {"heights": np.zeros((2, 16386))}),
        ("limit_exceeded", "16385", {"heights": None, "noise": {"samples": 1e9}}),
        ("name_taken", "crate", {"name": "crate"}),
    ]:
        with raises(code, match):
            world.add_terrain(**{"name": "new", "heights": FLAT, "size": (1, 1), **keys})
    for code, match, call in [
        ("not_found", "not a terrain", lambda: world.sculpt("crate", (0, 0), 1, 1)),
        ("not_found", "no layer 'mud'", lambda: world.paint("ground", (0, 0), 1, "mud")),
        ("invalid_argument", "radius", lambda: world.sculpt("ground", (0, 0), 0, 1)),
        ("invalid_argument", "center", lambda: world.sculpt("ground", (0, 0, 0), 1, 1)),
        ("invalid_argument", "mode", lambda: world.sculpt("ground", (0, 0), 1, 1, "dig")),
        ("invalid_argument", "amount", lambda: world.sculpt("ground", (0, 0), 1, 2, "smooth")),
        ("invalid_argument", "flatten", lambda: world.sculpt("ground", (0, 0), 1, 1, height=2)),
        ("invalid_argument", "x and y", lambda: world.ground("ground", [(0, 0, 0)])),
        ("invalid_argument", "move", lambda: world.update({"ground": {"position": (1, 0, 0)}})),
        ("invalid_argument", "resized", lambda: world.update({"ground": {"size": (1, 1)}})),
    ]:
        with raises(code, match):
            call()
    world.sculpt("ground", (100, 0), 5, 1)  # Off the terrain.
    assert (world.stats()["revision"], world.terrain("ground").crc) == (
        before[0]["revision"],
        before[1],
    )
    assert world.stats()["memory_mb"] == before[0]["memory_mb"]


def test_limits_of_a_world_and_a_brush(world):
    for index in range(15):
        world.add_terrain(f"small{index}", FLAT, (1, 1))
    world.add_terrain("ground", np.zeros((2080, 2080), np.float32), (1, 1))
    with raises("limit_exceeded", "16 terrains"):
        world.add_terrain("more", FLAT, (1, 1))
    with raises("limit_exceeded", "4300000"):
        world.sculpt("ground", (0, 0), 1, 1)


def test_arrays_on_the_wire_must_match_their_description(server):
    with RawClient(server.address) as raw:
        world, good = raw.open_world(), {"attachment": 0, "dtype": "float32", "shape": [2, 3]}

        def spawning(heights):
            entry = {"name": "ground", "terrain": {"size": 1, "heights": heights}}
            return {"world": world, "object": entry}

        for change in ({"shape": [3, 3]}, {"dtype": "float64"}, {"attachment": 1}, {"shape": [6]}):
            refusal = raw.refusal("world.spawn", bytes(24), **spawning({**good, **change}))
            assert refusal == "invalid_argument"
        assert raw.refusal("world.spawn", b"\xff" * 24, **spawning(good)) == "invalid_argument"
        raw.call("world.spawn", bytes(24), **spawning(good))
        points = {"attachment": 0, "dtype": "float64", "shape": [2, 2]}
        query = {"world": world, "name": "ground", "points": points}
        assert raw.refusal("terrain.sample", bytes(24), **query) == "invalid_argument"
        wild = np.array([np.nan, 0, np.inf, 1e300]).tobytes()
        assert raw.ask("terrain.sample", wild, **query)["attachments"][2] == b"\xff\xff"
