"""Which files the client uploads with a model."""

import json
import os
import struct

import pytest

from support import baked
from support import model_files as files
from support.baked import collect

pytestmark = pytest.mark.once


def write(folder, contents):
    """Write {path: text or bytes} and return the first path."""
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(contents))


def side_files(folder, contents):
    model = write(folder, contents)
    first, *others = collect(model)
    assert first == (model.name, model)
    return {name: os.path.relpath(path, folder) for name, path in others}


def test_an_obj_takes_only_what_it_names(tmp_path):
    contents = files.textured("map_Kd a.png \nmap_d gone.png\n# map_Kd b.png") | {"b.png": ""}
    assert side_files(tmp_path, contents) == {"a.mtl": "a.mtl", "a.png": "a.png"}


@pytest.mark.parametrize(
    ("reference", "on_disk"),
    [
        (b"maps\\a b.png", "maps/a b.png"),
        (b"-s 2 2 1 -clamp on ./1 2.png # tiled", "1 2.png"),
        (b'"MAPS/A.PNG"', "Maps/a.png"),
        ("thé.png".encode("cp1252"), "thé.png"),
        ("thé.png".encode(), "the\u0301.png"),
        (b"C:\\Users\\me\\mug\\maps\\a.png", "maps/a.png"),
        (b"/home/someone/a.png", "a.png"),
        (b"a.png", "textures/a.png"),
        (b"../materials/a.png", "../materials/a.png"),
    ],
)
def test_textures_are_found_and_reach_the_importer(tmp_path, reference, on_disk):
    contents = {
        "Ma tasse.OBJ": "\ufeff" + files.TEXTURED_OBJ.replace("a.mtl", "ma tasse.mtl"),
        "Ma tasse.MTL": b"newmtl skin\r\n\tmap_Kd " + reference + b"\r\n",
        on_disk: files.picture(files.RED),
    }
    model = baked.load(write(tmp_path / "meshes", contents))
    assert (len(model.images), model.warnings) == (1, [])


def test_textures_are_relative_to_their_library(tmp_path):
    contents = {"a.obj": "mtllib x/a.mtl y/a.mtl\n# mtllib b.mtl\n".encode("utf-16"), "b.mtl": ""}
    contents |= {"x/a.mtl": "map_Kd a.png", "y/a.mtl": "map_Kd a.png", "x/a.png": "", "y/a.png": ""}
    names = ["x/a.mtl", "y/a.mtl", "x/a.png", "y/a.png"]
    assert side_files(tmp_path, contents) == {name: name for name in names}


def gltf_naming(buffer, image):
    return json.dumps({"buffers": [{"uri": buffer}], "images": [{"uri": image}, {"bufferView": 0}]})


def glb_naming(image):
    text = gltf_naming("data:,a.bin", image).encode()
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.gltf", gltf_naming("gone.bin", "maps/a%20&b.png")),
        ("a.glb", glb_naming("maps/a &b.png")),
        ("a.ply", "ply\r\ncomment TextureFile maps/a &b.png\r\nend_header\r\n"),
        ("a.dae", files.collada(image="\n maps/a%20&amp;b.png ")),
        ("a.fbx", files.fbx(image="maps\\a &b.png")),
        ("a.fbx", b"Kaydara FBX Binary\0\x10RelativeFilenameS\x0d\0\0\0maps\\a &b.png\0"),
    ],
    ids=["gltf", "glb", "ply", "dae", "text fbx", "binary fbx"],
)
def test_other_formats(tmp_path, name, data):
    found = side_files(tmp_path, {name: data, "maps/a &b.png": "", "a.bin": ""})
    assert found == {"maps/a &b.png": "maps/a &b.png"}


def test_a_file_must_suit_its_role(tmp_path):
    others = dict.fromkeys(["notes.txt", "a.png", "a.bin"], "")
    library = {"a.obj": "mtllib notes.txt\nmtllib a.png\nmtllib a.mtl", "a.mtl": "map_Kd notes.txt"}
    assert side_files(tmp_path, library | others) == {"a.mtl": "a.mtl"}
    assert side_files(tmp_path, {"a.gltf": gltf_naming("a.png", "a.bin")}) == {}
    assert len(side_files(tmp_path, {"a.gltf": gltf_naming("a.bin", "a.png")})) == 2


def test_links_pipes_and_folders_do_not_pass_for_textures(tmp_path):
    write(tmp_path, {"notes": "private"})
    (tmp_path / "link.png").symlink_to("notes")
    (tmp_path / "loop.png").symlink_to("loop.png")
    (tmp_path / "folder.png").mkdir()
    os.mkfifo(tmp_path / "pipe.png")
    for name in "link", "loop", "folder", "pipe", "x" * 300, "\0":
        assert side_files(tmp_path, {"a.gltf": gltf_naming("", f"{name}.png")}) == {}


def test_distant_files_stay_at_home(tmp_path, monkeypatch):
    photo = write(tmp_path, {"photos/me.png": ""})
    for reference in str(photo), f"file://{photo}", "../../../photos/me.png":
        assert side_files(tmp_path, {"a/b/c/a.gltf": gltf_naming("", reference)}) == {}

    nearby = {"downloads/a.gltf": gltf_naming("", "../images/me.png"), "images/me.png": ""}
    assert side_files(tmp_path, nearby)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert not side_files(tmp_path, nearby)


@pytest.mark.parametrize(
    ("reference", "on_disk", "taken"),
    [
        ("a.png", "toy/materials/textures/a.png", True),
        ("a.png", "toy/Textures/a.png", True),
        ("../images/a.png", "toy/images/a.png", True),
        ("../../materials/x/a.png", "materials/x/a.png", True),
        ("model://car/materials/textures/a.png", "car/materials/textures/a.png", True),
        ("../a.png", "toy/a.png", False),
        ("../papers/a.png", "toy/papers/a.png", False),
        ("../../images/a.png", "images/a.png", False),
        ("../textures/../papers/a.png", "toy/papers/a.png", False),
        ("model://papers/a.png", "papers/a.png", False),
    ],
)
def test_beyond_its_folder_a_model_reaches_only_texture_folders_or_its_package(
    tmp_path, reference, on_disk, taken
):
    contents = {"toy/meshes/a.gltf": gltf_naming("", reference), on_disk: ""}
    contents |= {"toy/textures/b.png": ""} if "textures/.." in reference else {}
    assert list(side_files(tmp_path, contents).values()) == [on_disk] * taken
    assert list(side_files(tmp_path, contents | {"model.config": ""}).values()) == [on_disk]


def test_a_link_in_an_archive_leads_no_further_than_a_reference(tmp_path):
    write(tmp_path, {"papers/me.png": "", "toy/real.png": ""})
    (tmp_path / "toy/far.png").symlink_to("../papers/me.png")
    (tmp_path / "toy/near.png").symlink_to("real.png")
    (tmp_path / "toy/textures").symlink_to("../papers")
    for name, taken in (("far.png", False), ("me.png", False), ("near.png", True)):
        assert bool(side_files(tmp_path, {"toy/a.gltf": gltf_naming("", name)})) == taken


def test_a_folder_is_listed_once_however_many_files_are_missing_from_it(tmp_path, monkeypatch):
    models = {f"parts/{n}.obj": f"mtllib {n}.mtl\n" for n in range(20)}
    write(tmp_path, models)
    listed, list_folder = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: listed.append(folder) or list_folder(folder))
    assert [len(collect(tmp_path / name)) for name in models] == [1] * 20
    assert len(listed) == len(set(listed))


@pytest.mark.parametrize("encoding", ["cp1251", "gbk", "shift_jis"])
def test_names_in_a_legacy_code_page_are_matched_byte_for_byte(tmp_path, encoding):
    name = "дуб.png".encode(encoding)
    library = b"newmtl skin\nmap_Kd " + name
    contents = {
        "a.obj": files.TEXTURED_OBJ,
        "a.mtl": library,
        os.fsdecode(name): files.picture(files.RED),
    }
    model = baked.load(write(tmp_path, contents))
    assert (len(model.images), model.warnings) == (1, [])


def test_a_download_cache_of_links(tmp_path):
    (tmp_path / "snapshot").mkdir()
    for number, (name, content) in enumerate(files.textured().items()):
        (tmp_path / "snapshot" / name).symlink_to(write(tmp_path, {f"blobs/{number}": content}))
    assert [name for name, _ in collect(tmp_path / "snapshot/a.obj")] == ["a.obj", "a.mtl", "a.png"]


@pytest.mark.parametrize(
    "data", ["", "{", "[]", '{"images": [1, {"uri": 2}]}', "glTF", "[" * 9999], ids=range(6)
)
def test_a_damaged_model_is_left_to_the_importer(tmp_path, data):
    assert side_files(tmp_path, {"a.glb": data}) == {}


@pytest.mark.parametrize("name", ["a.obj", "a.glb", "a.ply"])
def test_an_unreadable_model_raises(tmp_path, name):
    with pytest.raises(FileNotFoundError):
        collect(tmp_path / name)
    (tmp_path / name).mkdir()
    with pytest.raises(IsADirectoryError):
        collect(tmp_path / name)


def test_a_library_may_be_named_at_the_end_of_a_large_obj(tmp_path):
    model = write(tmp_path, {"a.obj": b"v 1 2 3\n" * 400_000 + b"mtllib a.mtl", "a.mtl": ""})
    assert len(collect(model)) == 2
