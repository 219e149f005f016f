"""Models on their way from the client's disk into a picture."""

import json
import os
import struct

import numpy as np
import pytest
from PIL import Image

import lenscast
from lenscast._assets.options import DEFAULTS
from oracle.raycast import assert_agrees, rigid
from support import (
    ASSETS,
    CAMERA,
    DEMO,
    FLAT_LIGHT,
    QUAD,
    SQUARE,
    TABLETOP,
    bulky_mesh,
    eventually,
    needs_assets,
    raises,
    rectangle,
    write_card,
    write_halves,
)

CORNERS = np.float32(QUAD["vertices"]) * 0.4


def square_as_stl():
    records = (bytes(12) + CORNERS[list(face)].tobytes() + bytes(2) for face in QUAD["faces"])
    return bytes(80) + struct.pack("<I", 2) + b"".join(records)


def square_as_ply():
    header = (
        "ply\nformat binary_little_endian 1.0\nelement vertex 4\n"
        "property float x\nproperty float y\nproperty float z\n"
        "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    )
    return header.encode() + CORNERS.tobytes() + struct.pack("<B4i", 4, 0, 1, 2, 3)


def square_as_glb():
    """Single-sided, as glTF is by default, and facing CAMERA."""
    points = (CORNERS[[0, 2, 1, 0, 3, 2]][:, [0, 2, 1]] * np.float32([1, 1, -1])).tobytes()
    accessor = {"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3"}
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{**accessor, "min": [-0.2, 0, -0.2], "max": [0.2, 0, 0.2]}],
        "bufferViews": [{"buffer": 0, "byteLength": 72}],
        "buffers": [{"byteLength": 72}],
    }
    text = json.dumps(document).encode().ljust(512)
    body = struct.pack("<I4s", 512, b"JSON") + text + struct.pack("<I4s", 72, b"BIN") + points
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def square_as_collada():
    return b"""<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.01"/><up_axis>Z_UP</up_axis></asset>
<library_geometries><geometry id="g"><mesh><source id="p">
<float_array id="a" count="12">-20 -20 0 20 -20 0 20 20 0 -20 20 0</float_array>
<technique_common><accessor source="#a" count="4" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<triangles count="2"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2 0 2 3</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s"><node><instance_geometry url="#g"/></node>
</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


SQUARES = {
    "stl": square_as_stl(),
    "ply": square_as_ply(),
    "glb": square_as_glb(),
    "dae": square_as_collada(),
}


@pytest.mark.parametrize("suffix", SQUARES)
def test_each_format_gives_the_square(world, tmp_path, suffix):
    (path := tmp_path / f"sq uäre.{suffix}").write_bytes(SQUARES[suffix])
    world.spawn("square", model=path, position=(0, 0, 2))
    np.testing.assert_allclose(world.capture(CAMERA)["depth"], 2 * rectangle(), rtol=1e-6)
    world.update({"square": {"rpy_deg": (180, 0, 0)}})
    assert world.capture(CAMERA).mask("square").any() == (suffix != "glb")


@pytest.mark.threads
@pytest.mark.parametrize("suffix", [*SQUARES, "obj", "xyz"])
def test_a_damaged_model_is_refused_and_the_world_carries_on(world, tmp_path, suffix):
    world.spawn("square", **SQUARE)
    whole = SQUARES.get(suffix, b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    for content in (b"", whole[: len(whole) // 2], np.random.default_rng(0).bytes(500)):
        (path := tmp_path / f"damaged.{suffix}").write_bytes(content)
        with raises("bad_model", f"damaged.{suffix}"):
            world.spawn("damaged", model=path)
    assert np.array_equal(world.capture(CAMERA)["instance"], rectangle())


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"faces": [(0, 1, 4)]}, "4"),
        ({"faces": [(0, 1, -1)]}, "-1|face"),
        ({"faces": [(0, 1, 2**40)]}, "face"),
        ({"faces": [(0, 1, 2.5)]}, "faces"),
        ({"faces": [(0, 1, 2, 3)]}, "faces"),
        ({"faces": np.zeros((0, 3), int)}, "face|triangle"),
        ({"faces": None}, "faces"),
        ({"vertices": np.full((4, 3), np.nan)}, "vertices.*NaN"),
        ({"vertices": np.full((4, 3), 1e300)}, "vert"),
        ({"normals": np.ones((3, 3))}, "normals"),
        ({"uvs": np.ones((4, 2))}, "'uv'"),
    ],
)
def test_a_wrong_mesh_is_refused(world, change, named):
    with pytest.raises(lenscast.Error, match=named) as caught:
        world.spawn("mesh", mesh={**QUAD, **change})
    assert caught.value.code in ("invalid_argument", "bad_model")


def test_a_pre_transform_comes_after_unit_and_axis_and_before_scale(client, world, tmp_path):
    matrix = np.eye(4)
    matrix[:3] = np.random.default_rng(1).uniform(-1, 1, (3, 4))
    corners = np.array([(0, 0, 0), (90, 0, 10), (0, 70, 30)])
    keys = {"unit": "cm", "up_axis": "y", "scale": (1, 2, 3), "position": (0, 0, 20)}
    world.spawn(
        "it", mesh={"vertices": corners, "faces": [(0, 1, 2)]}, pre_transform=matrix, **keys
    )
    upright = corners[:, [0, 2, 1]] * (0.01, -0.01, 0.01)
    placed = (upright @ matrix[:3, :3].T + matrix[:3, 3]) * (1, 2, 3)
    world.save(tmp_path / "it.lenscast")
    (copy := client.world()).load(tmp_path / "it.lenscast")
    for each in (world, copy):
        truth = each.capture(lenscast.Camera(), [], object_info="visible").objects["it"]
        assert np.allclose(truth.bounds, [placed.min(axis=0), placed.max(axis=0)], atol=1e-6)
    with raises("invalid_argument", "must have an inverse"):
        world.spawn(
            "flat", mesh={"vertices": corners, "faces": [(0, 1, 2)]}, pre_transform=0 * matrix
        )


def test_a_mesh_may_have_any_number_type_and_layout(world):
    vertices = np.asfortranarray(np.array(QUAD["vertices"]) * 2, ">i2")
    for index_type in (np.uint8, np.int32, np.uint64, float):
        mesh = {"vertices": vertices, "faces": np.array(QUAD["faces"], index_type)[::-1]}
        world.load({"objects": [{"name": "m", "mesh": mesh, "scale": 0.2, "position": (0, 0, 2)}]})
        assert np.array_equal(world.capture(CAMERA).mask("m"), rectangle())


def test_a_model_is_uploaded_once_in_a_session(client, uploads, tmp_path):
    first, copy = (tmp_path / name / "card.obj" for name in "ab")
    for path in (first, copy):
        path.parent.mkdir()
        write_card(path)
    world = client.world()
    world.load({"objects": [{"name": str(i), "model": first} for i in range(50)]})
    world.spawn("again", model=str(first))
    client.world().spawn("copy", model=copy)
    assert len(uploads) == 1


def test_a_changed_model_or_texture_is_noticed(world, tmp_path):
    def load(path):
        card = {"name": "card", "model": path, "position": (0, 0, 2)}
        world.load({"lights": FLAT_LIGHT, "objects": [card]})
        return world.capture(CAMERA)

    card = write_card(tmp_path / "card.obj")
    written = card.stat()
    assert np.array_equal(load(card).mask("card"), rectangle())
    os.utime(write_card(card, width=0.8), ns=(written.st_atime_ns, written.st_mtime_ns))
    assert np.array_equal(load(card).mask("card"), rectangle(220, 419))

    # Files that have rested for a while are trusted by their timestamps.
    halves = write_halves(tmp_path)
    eventually(lambda: load(halves) and (halves, DEFAULTS) in world._client._models._by_path)
    Image.new("RGB", (4, 4), (0, 255, 0)).save(tmp_path / "red.png")
    assert load(halves)["rgb"][240, 300].tolist() == [0, 255, 0]


def test_a_missing_texture_is_a_warning_at_the_callers_line(world, tmp_path):
    halves = write_halves(tmp_path)
    (tmp_path / "red.png").unlink()
    with pytest.warns(lenscast.ModelWarning, match=r"halves\.obj.*red\.png") as caught:
        world.spawn("halves", model=halves, position=(0, 0, 2))
    assert caught[0].filename == __file__
    assert np.array_equal(world.capture(CAMERA).mask("halves"), rectangle())


def test_an_evicted_model_is_uploaded_again(launch, tmp_path):
    client = launch(model_cache_mb=1)
    world = client.world()
    for seed in (1, 2, 3, 1):
        world.load({"objects": [{"name": "soup", "mesh": bulky_mesh(seed)}]})
        assert world.stats()["triangles"] == 40_000
        world.load({})
        eventually(lambda: client.stats()["models"] == 0)


def test_the_demo_shows_nearly_all_its_objects(world):
    world.load(DEMO)
    frame = world.capture("front", "instance")
    assert len(np.unique(frame["instance"])) >= len(frame.ids) - 2


@needs_assets
def test_the_tabletop_shows_eleven_textured_scans(world):
    world.load(TABLETOP)
    frame = world.capture(lenscast.Camera(eye=(0, -0.3, 1), target=(0, 0, 0)))
    scans = [name for name in frame.ids if name != "table"]
    assert len(scans) == 11
    assert all(frame.mask(name).sum() > 200 for name in scans)
    red, green, blue = frame["rgb"][frame.mask("banana")].mean(axis=0)
    assert min(red, green) > 1.5 * blue
    red, green, blue = frame["rgb"][frame.mask("mug")].mean(axis=0)
    assert red > 1.5 * max(green, blue)


@needs_assets
@pytest.mark.once
def test_a_real_scan_matches_the_ray_caster(world):
    path = ASSETS / "ycb" / "025_mug" / "textured.obj"
    rows = [line.split() for line in path.read_text().splitlines()]
    mesh = {
        "vertices": np.array([row[1:4] for row in rows if row[:1] == ["v"]], float),
        "faces": [[int(c.split("/")[0]) - 1 for c in row[1:]] for row in rows if row[:1] == ["f"]],
    }
    world.spawn("mug", model=path)
    camera = lenscast.Camera(
        80, 60, fov_x_deg=8, eye=(0.05, -0.15, 0.17), target=(0.035, 0.02, 0.06)
    )
    assert assert_agrees(world.capture(camera), [{"mesh": mesh, "pose": rigid()}], camera) > 100
