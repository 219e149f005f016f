"""Saved worlds. What is right is what the world itself showed before it was saved."""

import json
import threading
import zipfile

import numpy as np
import pytest

import lenscast
from support import ALL_PASSES, QUAD, ROOT, raises, run_command, write_halves
from support.model_files import rigged_gltf
from support.raw_client import RawClient

FIXTURE = ROOT / "tests" / "fixtures" / "world-1.lenscast"
PASSES = (*ALL_PASSES, "distance", "semantic", "part", "normal", "object_coords")
PASSES += ("seen_instance", "seen_depth", "bounces", "flow", "flow_visible")
VIEW = lenscast.Camera(80, 60, eye=(0.3, -7, 4), target=(0, 0, 1))
ASIDE = lenscast.Camera(80, 60, eye=(1, -7, 4), target=(0, 0, 1))
LAYERS = [{"name": "soil", "color": (0.4, 0.3, 0.2)}, {"name": "grass", "label": "lawn"}]
SCATTERS = {
    "follows": {"cell_size": 3, "slope_deg": (0, 40)},
    "stays": {"refresh": False, "scale_range": (0.5, 2)},
    "unpainted": {"layers": ["soil"], "on_paint": False, "cell_size": 2},
    "near": {"radius": 12, "throttle_s": 1000},
    "near_stays": {"radius": 12, "refresh": False},
    "near_unpainted": {"radius": 12, "layers": ["soil"], "on_paint": False},
}


@pytest.fixture(scope="module")
def second_server(environment):
    with lenscast.launch(workers=1, timeout=120) as owner:
        yield owner


@pytest.fixture
def other(second_server):
    """A world on a server that has never seen the source files."""
    with lenscast.connect(*second_server.address, timeout=120) as session:
        yield session.world()


def pixels(seed):
    return np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)


def add_ground(world, layers=LAYERS, samples=(70, 12)):
    noise = {"samples": samples, "height": 0.5, "scale": 4}
    world.add_terrain("ground", size=(12, 10), noise=noise, layers=layers, position=(0, 0, -0.3))
    for seed, (name, keys) in enumerate(SCATTERS.items()):
        look = {"shape": "box", "size": (0.2, 0.2, 0.5), "label": name}
        world.add_scatter(name, "ground", density=0.15, seed=seed, **look, **keys)


def fill(world, folder):
    """Something of everything, and the edits that no scene file could say."""
    halves = write_halves(folder)
    (folder / "rig.glb").write_bytes(rigged_gltf().glb())
    world.configure(
        background=pixels(0),
        lights=[
            {"type": "sun", "direction": (0.1, 0.2, -1 / 3), "color": (1, 0.9, 0.7)},
            {"type": "ambient", "intensity": 0.1},
            {"type": "environment", "image": pixels(1), "background": False},
        ],
        quality={"fog": {"density": 0.02}, "exposure": 0.3, "motion_blur": {"samples": 2}},
        labels=["unused", "cup"],
        time=0.7,
        reflectors=[{"position": (3, -3, 0.2), "active": False}],
        static_reflectors=[{"position": (-2, -3, 0.3), "polygon": [(0, 0), (1, 0), (0, 1)]}],
    )
    world.spawn("gone", shape="box", label="forgotten")
    add_ground(world, [*LAYERS, {"name": "path", "texture": pixels(2), "texture_size": 0.7}])
    upright = {"rpy_deg": (90, 0, 0)}
    world.spawn("halves", model=halves, position=(-2, -2, 1), scale=(3, -3, 3), **upright)
    world.spawn("card", mesh=QUAD, unit="cm", up_axis="y", scale=90, position=(2, -2, 1))
    world.update({"card": {"double_sided": True, "opacity": 0.4, "glass": "through"}})
    clip = {"clip": 0, "speed": 0.5, "offset_s": 0.1, "loop": False}
    world.spawn("rig", model=folder / "rig.glb", animation=clip, scale=0.3, position=(-1, 1.5, 0.3))
    world.update({"rig": {"double_sided": True}})
    hair = {"count": 30, "length": 0.3, "width": 0.05}
    world.spawn("pill", shape="capsule", size=(0.5, 0.5, 1), groom=hair, position=(0, -2, 1))
    world.update({"pill": {"size": (0.5, 0.5, 1.7), "keypoints": {"z": (0, 0, 1), "a": (0, 0, 0)}}})
    spin = {"velocity": (1, 0, 0.1), "angular_velocity_deg": (0, 10, 77.7)}
    finish = {"texture": pixels(3), "texture_repeat": (2, 0.3), "emissive": (0.1, 0, 0)}
    world.spawn('cup "é"', shape="cylinder", label="cup", position=(-3, 0, 1), **spin, **finish)
    snow = {"type": "snow", "count": 40, "width": 0.1, "length": 1e-6, "labelled": True}
    world.spawn("snow", particles=snow, position=(0, 0, 2))
    world.spawn("ghost", shape="sphere", visible=False, position=(0, 0, 2))
    world.add_camera("rider", {"width": 16, "height": 12, "parent": "pill", "axes": "ros"})
    world.add_camera("orphan", {"parent": "gone", "lens": "fisheye", "distortion": (0.01, 0, 0, 0)})
    world.add_camera("main", VIEW)
    haunted = {"mode": "horror_mirror", "stand_in": "ghost", "show_only": ["pill"], "dirt": 1 / 3}
    for x, surface in enumerate(
        [haunted, {"hidden": ["gone"]}, {"mode": "monitor", "camera": "rider"}]
    ):
        place = {"position": (3 * x - 3, 3, 2), **upright}
        world.spawn(f"glass{x}", shape="plane", size=(2, 2), surface=surface, **place)
    world.surface("glass0").activate()
    world.surface("glass0").update(show_only=["pill", "halves", "ghost"])
    world.update({"glass1": {"size": (2.3, 3.1)}})
    world.configure(surfaces={"most": 1, "max_bounces": 2})
    world.sculpt("ground", (1, 0), 4, 1.5)
    world.sculpt("ground", (1, 0), 4, 2, mode="lower")
    world.paint("ground", (-3, -1), 3, "grass")
    world.paint("ground", (4, -2), 2, "path")
    world.set_annotation_mode("proxy", batch_size=3, skinned=False)
    world.set_annotation_color("halves", (1, 2, 3), part=2)
    world.set_annotation_color("stays", (9, 8, 7))
    world.set_stand_in("card", model=halves, scale=2, **upright)
    world.spawn("last", shape="box")
    world.remove("gone", "last")


def facts(world):
    objects = world.objects()
    scatters = {name: VIEW.pose[:3, 3] if "near" in name else None for name in SCATTERS}
    instances = {n: world.instances(n, near=at) for n, at in scatters.items() if n in objects}
    return {
        "objects": [entry.to_dict() for entry in objects.values()],
        "cameras": [(name, camera.to_dict()) for name, camera in world.cameras().items()],
        "colors": (world.annotation_mode(), world.annotation_colors()),
        "surfaces": {name: surface.settings() for name, surface in world.surfaces().items()},
        "instances": {n: (i.ids.tolist(), i.positions.tolist()) for n, i in instances.items()},
    }


def assert_same_world(first, second):
    assert facts(first) == facts(second)
    options = {"object_info": "visible", "flow_camera": ASIDE}
    a, b = (world.capture(VIEW, PASSES, **options) for world in (first, second))
    for name in PASSES:
        assert a[name].tobytes() == b[name].tobytes(), name
    assert a.labels == b.labels
    assert repr([o.to_dict() for o in a.objects.values()]) == repr(
        [o.to_dict() for o in b.objects.values()]
    )
    return a


def test_a_world_with_everything_loads_the_same_elsewhere(server, client, other, tmp_path):
    (sources := tmp_path / "sources").mkdir()
    with lenscast.connect(*server.address) as filler:
        fill(filler.world("saved"), sources)
    for file in sources.iterdir():
        file.unlink()
    world, path = client.world("saved"), tmp_path / "ma ferme é.LENSCAST"
    assert world.save(path) == world.stats()["revision"]
    other.load(path)
    assert {"rig", "pill", "snow"} < set(assert_same_world(world, other).objects)
    other.save(tmp_path / "again.bin")
    assert (tmp_path / "again.bin").read_bytes() == path.read_bytes()
    other.load(tmp_path / "again.bin")
    for each in (world, other):  # They also go on alike.
        each.spawn("gone", shape="sphere", position=(0, -4, 2))
        each.surface("glass0").deactivate()
        each.sculpt("ground", (-4, 0), 1, 0.5)
    assert_same_world(world, other)
    world.delete()


def edit_at_random(world, random, step):
    def pick(*choices):
        return choices[random.integers(len(choices))]

    def look():
        return {
            "color": random.random(3) ** pick(1, 9),
            "rpy_deg": pick((0, 0, 0), (0, 180, 0), random.uniform(-180, 180, 3)),
            "position": random.integers(-2, 3, 3) * pick(1, 0.37),
            "roughness": pick(None, random.random()),
            "opacity": pick(None, None, random.random()),
            "angular_velocity_deg": random.normal(0, 99, 3),
            "label": pick(None, "a", "b", f"label{step}"),
        }

    def in_proxy_mode(edit):
        world.set_annotation_mode("proxy", batch_size=pick(1, 5))
        edit()

    shapes = [name for name in world.objects() if name.startswith("shape")]
    name, at, rgb = pick(*shapes or [None]), random.uniform(-5, 5, 2), random.integers(0, 256, 3)
    shape = pick("box", "sphere", "plane", "capsule")
    anytime = [
        *[lambda: world.spawn(f"shape{step}", shape=shape, **look())] * 4,
        lambda: world.sculpt("ground", at, 3, 0.9, mode=pick("raise", "lower", "flatten")),
        lambda: world.paint("ground", at, 3, pick("soil", "grass")),
        lambda: world.configure(labels=pick([], ["b", "c"]), background=random.random(3)),
        pick(world.annotate, world.deannotate, lambda: world.set_annotation_mode("direct")),
    ]
    of_a_shape = [
        lambda: world.update({name: look()}),
        lambda: world.remove(name),
        lambda: world.set_annotation_color(name, rgb),
        lambda: in_proxy_mode(lambda: world.set_stand_in(name, shape=shape, scale=1.3)),
        lambda: in_proxy_mode(
            lambda: (world.clear_stand_in(name), world.set_annotation_color(name, rgb, part=1))
        ),
    ]
    pick(*anytime, *(of_a_shape if shapes else []))()


@pytest.mark.parametrize("seed", range(3))
def test_any_edits_survive_saving(world, other, tmp_path, seed):
    random = np.random.default_rng(seed)
    add_ground(world)
    for step in range(60):
        edit_at_random(world, random, step)
        if step % 30 == 29:
            world.save(tmp_path / "a.lenscast")
            other.load(tmp_path / "a.lenscast")
            assert_same_world(world, other)


def test_colours_come_back_as_they_were_given(world, tmp_path):
    """They are kept linear, so saving has to find its way back."""
    random = np.random.default_rng(0)
    colors = [(0, 1, 0.04045), *(random.random((300, 3)) ** 3).astype(np.float32).tolist()]
    objects = [{"name": str(i), "shape": "box", "color": c} for i, c in enumerate(colors)]
    world.load({"objects": objects})
    world.save(tmp_path / "a.lenscast")
    saved = json.loads(members_of(tmp_path / "a.lenscast")["scene.json"])["objects"]

    def linear(values):
        srgb = np.array(values, np.float32).astype(float)
        return np.float32(np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4))

    assert np.array_equal(linear([entry["color"] for entry in saved]), linear(colors))


@pytest.mark.threads
def test_a_file_is_of_one_revision_while_another_client_edits(server, client, other, tmp_path):
    world, done = client.world("busy"), threading.Event()
    world.add_terrain("ground", np.zeros((2, 2)), size=(1, 1))
    world.add_scatter("posts", "ground", shape="box", density=4)
    first = world.spawn("card", shape="plane") and world.stats()["revision"]

    def edit():
        with lenscast.connect(*server.address) as editor:
            shared, turn = editor.world("busy"), 0
            while not done.is_set():
                turn += 1
                shared.sculpt("ground", (0, 0), 100, 1, hardness=0.5)
                shared.update({"card": {"position": (turn, 0, 0), "texture": pixels(turn)}})

    (thread := threading.Thread(target=edit)).start()
    try:
        for _ in range(5):
            edits = world.save(tmp_path / "a.lenscast") - first
            other.load(tmp_path / "a.lenscast")
            assert other.objects()["card"].pose[0, 3] == edits // 2
            assert set(other.instances("posts").positions[:, 2]) == {(edits + 1) // 2}
    finally:
        done.set()
        thread.join()
    world.delete()


def test_a_file_of_format_1_still_loads(world, other, tmp_path):
    """The fixture is `fill`, as the first release saved it. Never write it again."""
    fill(world, tmp_path)
    world.sculpt("ground", (1, 0), 4, 0)  # In the fixture, scatters have seen the paint there.
    other.load(FIXTURE)
    assert list(other.objects()) == list(world.objects())
    assert other.annotation_colors() == world.annotation_colors()
    exact = ("instance", "instance_color", "semantic", "part", "seen_instance")
    made, loaded = world.capture(VIEW, exact), other.capture("main", exact)
    # The file holds the hair that grew then, and the same seed now grows it in other places.
    pill = world.objects()["pill"].id
    hairy = [(f["instance"] == pill) | (f["seen_instance"] == pill) for f in (made, loaded)]
    assert hairy[1].sum() == pytest.approx(hairy[0].sum(), rel=0.2)
    for name in exact:
        assert np.array_equal(*(f[name][~(hairy[0] | hairy[1])] for f in (made, loaded))), name


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_bad_file_is_named_and_changes_nothing(world, tmp_path):
    world.spawn("kept", shape="box")
    path, whole, members = tmp_path / "bad.lenscast", FIXTURE.read_bytes(), members_of(FIXTURE)
    asset = next(name for name in members if name.startswith("assets/"))
    block = members[asset]

    def refused(code, cause):
        with raises(code, rf"bad\.lenscast.*{cause}") as caught:
            world.load(path)
        assert str(caught.value).count("bad.lenscast") == 1
        assert list(world.objects()) == ["kept"]

    refused("not_found", "No such file")
    for content in (b"", b"{}", whole[:-30], whole[:300] + bytes(50) + whole[350:]):
        path.write_bytes(content)
        refused("invalid_argument", "damaged")
    write_members(path, members, zipfile.ZIP_BZIP2)
    refused("invalid_argument", "neither stored nor deflated")
    odd = json.dumps({"format": 1, "arrays": 0, "assets": ["../x"]})
    for change, code, cause in [
        ({"lenscast.json": None}, "invalid_argument", "no lenscast.json"),
        ({"lenscast.json": '{"format": 2}'}, "unsupported_version", "format 2"),
        ({"lenscast.json": odd, "assets/../x": block}, "invalid_argument", "list of assets"),
        ({"scene.json": "[" * 100_000}, "invalid_argument", "damaged"),
        ({"arrays/0": b"1234"}, "invalid_argument", "do not match its shape"),
        ({asset: None}, "invalid_argument", "no assets/"),
        ({asset: b""}, "bad_model", "not a whole"),
        ({asset: block[:-16]}, "bad_model", "not a whole"),
        ({asset: block[:32] + b"\xff" * 16 + block[48:]}, "bad_model", "damaged"),
        ({asset: block[:4] + b"\xff" + block[5:]}, "unsupported_version", "later release"),
        (
            {asset: block[:16] + np.float64(3).tobytes() + block[24:]},
            "invalid_argument",
            "its name",
        ),
    ]:
        write_members(path, {n: c for n, c in {**members, **change}.items() if c is not None})
        refused(code, cause)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("lenscast.json", "{}")
        archive.filelist[0].file_size = 1 << 33
    refused("limit_exceeded", "unpacks to more than")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("stays", {"id": 3}, "ids must come after"),
        ("glass2", {"id": 1 << 31}, "end by 'last_id'"),
        ("halves", {"part_colors": [1]}, "one entry for each of its meshes"),
        ("stays", {"heights_seen": [9, 9]}, "outside 'heights_seen'"),
        ("near_stays", {"tile_layers": None}, "tile_layers"),
        ("near", {"cells": "stays"}, "each candidate of a stored scatter"),
        ("near_stays", {"heights_seen": None}, "heights_seen"),
        ("ground", {"stand_in": {"shape": "box"}}, "stand_in"),
    ],
)
def test_saved_state_must_suit_its_object(world, tmp_path, name, change, cause):
    members = members_of(FIXTURE)
    scene = json.loads(members["scene.json"])
    states = {o["name"]: s for o, s in zip(scene["objects"], scene["saved"]["objects"])}
    states[name].update({k: states[v][k] if v == "stays" else v for k, v in change.items()})
    members["scene.json"] = json.dumps(scene)
    with raises("invalid_argument", f"object '{name}'.*{cause}"):
        world.load(write_members(tmp_path / "a.lenscast", members))


def test_a_baked_model_serves_only_the_session_that_uploaded_it(second_server):
    block = next(c for name, c in members_of(FIXTURE).items() if name.startswith("assets/"))
    owner, stranger = RawClient(second_server.address), RawClient(second_server.address)
    model = owner.call("model.upload", block, baked={"attachment": 0})["model"]
    entry = {"name": "a", "model": model}
    assert stranger.refusal("world.spawn", world=stranger.open_world(), object=entry) == (
        "unknown_model"
    )
    assert owner.call("world.spawn", world=owner.open_world(), object=entry)["object"]["id"] == 1
    for raw in (owner, stranger):
        raw.file.close()
        raw.socket.close()


@pytest.mark.once
def test_a_failed_save_leaves_the_old_file(world, tmp_path, monkeypatch):
    with raises("invalid_argument", "cannot write.*No such file"):
        world.save(tmp_path / "absent" / "a.lenscast")
    with raises("invalid_argument", "folder"):
        world.save(tmp_path)

    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a.lenscast").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with raises("invalid_argument", "No space"):
        world.save(path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.once
def test_the_capture_command_takes_a_saved_world(server, tmp_path):
    address = "{}:{}".format(*server.address)
    done = run_command(
        "capture", FIXTURE, "--camera", "main", "--server", address, "--out", tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "main" / "preview.png").is_file()


def test_stats_count_a_terrain_and_a_history(world):
    world.add_terrain("ground", np.zeros((3, 5)), size=(1, 1))
    assert world.stats()["triangles"] == 2 * 4 * 2
    world.spawn("glass", shape="plane", surface={"mode": "horror_mirror", "delay_frames": 64})
    before = world.stats()["memory_mb"]
    for step in range(1, 11):
        world.configure(time=step / 100)
        world.update({"glass": {"position": (step, 0, 0)}})
    assert world.stats()["memory_mb"] > 3 * before
