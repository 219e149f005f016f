"""Archives that hold one model, and the cache that conversions share."""

import random
import shutil
import struct
import zipfile

import numpy as np
import pytest

import lenscast
from lenscast._assets import conversion
from lenscast._assets.converters import archive, cache
from lenscast.dataset import Recipe, Sampler
from support import FLAT_LIGHT, raises, run_command, write_card, write_halves
from support.model_files import Gltf
from support.stage import at, picture
from support.urdfs import with_mesh, write, write_cube

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error::lenscast.ModelWarning")]

LITTER = {"__MACOSX/toy/._halves.obj": b"\0\5\x16\7", "toy/._halves.obj": b"\0", ".DS_Store": b""}


def pack(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return path


@pytest.fixture
def toy(tmp_path):
    (folder := tmp_path / "toy").mkdir()
    write_halves(folder)
    members = {f"toy/{file.name}": file.read_bytes() for file in sorted(folder.iterdir())}
    shutil.rmtree(folder)
    return members


def assert_halves(world, path):
    world.load({"lights": FLAT_LIGHT, "objects": [{"name": "toy", "model": path}]})
    image = picture(world)
    assert [at(image, x, 0).tolist() for x in (-0.1, 0.1)] == [[255, 0, 0], [0, 0, 255]]


def test_a_model_comes_with_its_side_files_and_without_the_litter(world, tmp_path, toy):
    others = {"toy/": b"", "license.txt": b"", "toy/halves_vhacd.obj": b"?", "stl/halves.stl": b"?"}
    assert_halves(world, pack(tmp_path / "toy.ZIP", {**LITTER, **others, **toy}))
    from_windows = {name.replace("/", "\\"): content for name, content in toy.items()}
    assert_halves(world, pack(tmp_path / "windows.zip", from_windows))


def test_sketchfab_wraps_the_authors_archive(world, tmp_path, toy):
    own = {name[4:]: content for name, content in toy.items() if not name.endswith(".png")}
    members = {f"textures/{name}": toy[f"toy/{name}"] for name in ("red.png", "blue.png")}
    members["source/toy.zip"] = pack(tmp_path / "inner.zip", own).read_bytes()
    assert_halves(world, pack(tmp_path / "toy.zip", members))


def test_macos_does_not_say_that_its_names_are_utf8(world, tmp_path, toy):
    toy["toy/rXXd.png"] = toy.pop("toy/red.png")
    toy["toy/halves.mtl"] = toy["toy/halves.mtl"].replace(b"red.png", "réd.png".encode())
    path = pack(tmp_path / "toy.zip", toy)
    path.write_bytes(path.read_bytes().replace(b"rXXd", "réd".encode()))
    assert_halves(world, path)


def test_a_robot_is_preferred_to_its_meshes_and_takes_its_keys(world, tmp_path, toy):
    write_cube(tmp_path / "arm/meshes/a.stl", 2)
    write(tmp_path / "arm/urdf/r.urdf", with_mesh("package://arm/meshes/a.stl"))
    path = shutil.make_archive(tmp_path / "robot", "zip", tmp_path, "arm")
    assert world.spawn("r", model=path, mesh_up_axis="z").bounds.max() == 1
    with raises("invalid_argument", "mesh_up_axis needs a model that is a URDF"):
        world.spawn("toy", model=pack(tmp_path / "toy.zip", toy), mesh_up_axis="z")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a/cup.obj": "v", "b/cup.obj": "v"}, "2 models; unpack it and name one: a/cup.obj, b/"),
        ({"cup.obj": "v", "mug.stl": "v"}, "2 models"),
        ({"cup.blend": "v", **LITTER}, "no model in a format that can be read: cup.blend$"),
        ({"../cup.obj": "v"}, "leads out of the archive"),
        ({"a": "v", "a/cup.obj": "v"}, "cannot unpack 'a/cup.obj'"),
        ({"cup.glb": Gltf().glb()[:-8]}, r"toy.zip: cup.glb: the file is cut short"),
    ],
)
def test_what_is_wrong_is_named(world, tmp_path, members, message):
    with raises("bad_model", message):
        world.spawn("a", model=pack(tmp_path / "toy.zip", members))


def test_links_passwords_and_other_methods_are_not_followed(world, tmp_path):
    link = zipfile.ZipInfo("cup.obj")
    link.external_attr = 0o120777 << 16
    with raises("bad_model", "no model"):
        world.spawn(
            "a", model=pack(tmp_path / "a.zip", {link: str(write_card(tmp_path / "c.obj"))})
        )
    with raises("bad_model", "other than by Deflate"):
        world.spawn("a", model=pack(tmp_path / "a.zip", {"a.obj": "v"}, zipfile.ZIP_BZIP2))
    content = bytearray(pack(tmp_path / "a.zip", {"a.obj": "v"}).read_bytes())
    content[content.index(b"PK\1\2") + 8] |= 1
    (tmp_path / "a.zip").write_bytes(content)
    with raises("bad_model", "password"):
        world.spawn("a", model=tmp_path / "a.zip")


def test_size_and_count_are_checked_before_unpacking(world, tmp_path, monkeypatch):
    path = pack(tmp_path / "a.zip", {"a.obj": "v", "a.png": "v"})
    content = bytearray(path.read_bytes())
    for start in (content.index(b"PK\1\2"), content.rindex(b"PK\1\2")):
        struct.pack_into("<I", content, start + 24, (2 << 30) + 1)
    path.write_bytes(content)
    with raises("limit_exceeded", "may unpack to 4294967296 bytes"):
        world.spawn("a", model=path)
    monkeypatch.setattr(archive, "MOST_FILES", 3)
    inner = pack(tmp_path / "inner.zip", dict.fromkeys("abc", "v")).read_bytes()
    with raises("limit_exceeded", "may hold 3 files"):
        world.spawn("a", model=pack(path, {"inner.zip": inner}))


@pytest.mark.filterwarnings("ignore::lenscast.ModelWarning")
def test_a_damaged_archive_is_refused_or_whole(world, tmp_path, toy):
    whole, rng, refused = pack(tmp_path / "a.zip", toy).read_bytes(), random.Random(1), 0
    for number in range(200):
        content = bytearray(whole[: rng.randrange(len(whole))] if number < 20 else whole)
        for _ in range(3 * (number >= 20)):
            content[rng.randrange(len(content))] = rng.randrange(256)
        (tmp_path / "a.zip").write_bytes(content)
        try:
            bounds = world.spawn(str(number), model=tmp_path / "a.zip").bounds
            np.testing.assert_allclose(bounds, [(-0.2, -0.2, 0), (0.2, 0.2, 0)], atol=1e-6)
        except (lenscast.BadModelError, lenscast.LimitExceededError) as error:
            assert "its converted form" not in str(error)
            refused += 1
    assert 100 < refused < 200


def test_it_is_unpacked_once_unless_the_cache_is_damaged(world, tmp_path, toy, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    path, runs, run = pack(tmp_path / "toy.zip", toy), [], conversion.run_here
    monkeypatch.setattr(conversion, "run_here", lambda *given: runs.append(1) or run(*given))
    assert_halves(world, path), assert_halves(world, path)
    assert len(runs) == 1
    next((tmp_path / "cache").rglob("red.png")).unlink()
    assert_halves(world, path)
    assert len(runs) == 2


def test_the_cache_drops_its_oldest_entries(world, tmp_path, toy, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name, value in {"_IN_USE_SECONDS": -9, "_TRIM_SECONDS": 0, "_next_trim": 0}.items():
        monkeypatch.setattr(cache, name, value)
    monkeypatch.setattr(cache, "MOST_BYTES", 25_000)
    for name in "abc":
        assert_halves(world, pack(tmp_path / f"{name}.zip", {**toy, f"{name}.txt": bytes(10_000)}))
    assert sorted(file.stem for file in (tmp_path / "cache").rglob("*.txt")) == ["b", "c"]


def test_a_cache_that_cannot_be_made_is_done_without(tmp_path, toy, server, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(path := pack(tmp_path / "toy.zip", toy)))
    done = run_command(
        "capture", path, "--out", tmp_path / "out", "--server", "{}:{}".format(*server.address)
    )
    assert done.returncode == 0, done.stderr
    assert '"left"' in (tmp_path / "out/objects.json").read_text()


def test_an_archive_in_a_folder_is_one_object_with_no_unit(client, tmp_path, toy):
    (folder := tmp_path / "models").mkdir()
    pack(folder / "toy.zip", toy)
    write_cube(tmp_path / "bolt.stl", 80)
    pack(folder / "bolt.zip", {"a.stl": (tmp_path / "bolt.stl").read_bytes()})
    recipe = Recipe.load(models=folder)
    assert recipe.classes == ["bolt", "toy"]
    assert [name for name in recipe.assets() if "models/" in name] == [
        "models/bolt.zip",
        "models/toy.zip",
    ]
    with raises("invalid_argument", "bolt.zip declares no unit"):
        Sampler(recipe, 0, client).refuse_unknown_units()
