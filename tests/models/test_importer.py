"""lenscast-import: the formats other than glTF, textures, damage, limits and the cache."""

import io
import os
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from support import ASSETS, baked, needs_assets
from support import model_files as files
from support.baked import RefusedError, bake
from support.model_files import BLUE, GREEN, OBJ, RED, TRIANGLES, VERTICES, picture, textured

SAMPLES = {
    "a.obj": OBJ.encode(),
    "text.ply": files.ply(),
    "little.ply": files.ply("binary_little_endian"),
    "big.ply": files.ply("binary_big_endian"),
    "text.stl": files.text_stl(),
    "binary.stl": files.binary_stl(),
    "a.dae": files.collada(),
    "a.fbx": files.fbx(),
    "a.gltf": files.Gltf().text().encode(),
    "a.glb": files.Gltf().glb(),
}
TEXT_SAMPLES = ["a.obj", "text.ply", "text.stl", "a.dae", "a.fbx", "a.gltf"]


def top_colour(model, part=0):
    return tuple(model.levels(part)[0][0, 0, :3])


def obj_of(corners, faces):
    lines = [f"v {x} {y} {z}" for x, y, z in corners]
    return "\n".join(lines + ["f " + " ".join(str(i + 1) for i in face) for face in faces]) + "\n"


@pytest.mark.parametrize("name", SAMPLES)
def test_geometry_stays_as_the_file_has_it(name):
    model = bake({f"Tasse à thé {name.upper()}": SAMPLES[name]})
    assert_array_equal(model.triangles(), TRIANGLES)
    assert_array_equal(model.attribute("normals"), [[0, 0, 1]] * 4)
    assert model.material()["double_sided"] == (".gl" not in name)


@pytest.mark.parametrize("name", TEXT_SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_as_windows_saves_it(name, encoding):
    data = SAMPLES[name].decode().replace("\n", "\r\n").encode(encoding)
    assert_array_equal(bake({name: data}).triangles(), TRIANGLES)


@pytest.mark.parametrize(
    ("name", "data", "unit", "up_axis"),
    [
        ("a.obj", OBJ, 1, baked.Z),
        ("a.dae", files.collada(), 1, baked.Y),
        ("a.dae", files.collada('<unit meter="0.01"/><up_axis>Z_UP</up_axis>'), 0.01, baked.Z),
        ("a.dae", files.collada('<unit meter="0.0254"/><up_axis>X_UP</up_axis>'), 0.0254, baked.X),
        ("a.fbx", files.fbx(), 0.01, baked.Y),
        ("a.fbx", files.fbx(up_axis=2, centimetres=0.1), 0.001, baked.Z),
        ("a.glb", SAMPLES["a.glb"], 1, baked.Y),
    ],
    ids=lambda value: "file" if isinstance(value, bytes) or value is OBJ else None,
)
def test_unit_and_axis_are_declared_not_applied(name, data, unit, up_axis):
    model = bake({name: data})
    assert (model.unit, model.up_axis) == (unit, up_axis)
    assert_array_equal(model.triangles(), TRIANGLES)


def test_fbx_whose_axis_points_down_is_turned_over():
    assert_array_equal(bake({"a.fbx": files.fbx(sign=-1)}).triangles(), TRIANGLES * (1, -1, -1))


@pytest.mark.parametrize(
    "text",
    [
        "".join(f" \t{line}  # note\n" for line in OBJ.splitlines()),
        OBJ.replace("\n", "\r"),
        OBJ.replace(".", ","),
        OBJ.replace("1.0", ".1e+1").replace("2.0", "+2."),
        OBJ.replace("f 1 2 3", "f 1 \\\n 02 3").rstrip(),
        VERTICES + "f -4 -3 -2 -1\nl 1 2\np 3\n",
        VERTICES.replace("\n", " 1\n") + "f 1 2 3 4\n",
        VERTICES + "vn nan nan nan\nf 1/1/1 2/1/1 3/1/1\nf 1 3 4\n",
        VERTICES + "vt 0.5\nf 1 2 3\nf 1/1 3/1 4/1\n",
    ],
    ids=range(9),
)
def test_obj_spellings(text):
    model = bake({"a.obj": text})
    assert_array_equal(model.triangles(), TRIANGLES)
    assert_array_equal(model.corners("normals"), np.tile([0, 0, 1], (2, 3, 1)))


@pytest.mark.parametrize(
    ("outline", "area"),
    [
        ([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)], 3),
        ([(0, 0), (2, 1), (0, 2), (1, 1)], 1),
        ([(0, 0), (1, 0), (2, 0), (2, 2), (2, 2), (0, 2)], 4),
        ([(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)], 8),
    ],
    ids=["L", "dart", "repeated corner", "hole"],
)
def test_polygons_keep_their_outline_from_any_start(outline, area):
    count = len(outline)
    faces = [np.roll(range(count), start)[::way] for start in range(count) for way in (1, -1)]
    triangles = bake({"a.obj": obj_of([(x, 7, y) for x, y in outline], faces)}).triangles()
    assert baked.area(triangles) == area * len(faces)


def test_made_normals_are_smooth_between_creases():
    angles = np.arange(32) * np.pi / 16
    corners = [(np.cos(angle), np.sin(angle), z) for z in (-1, 1) for angle in angles]
    sides = [(i, (i + 1) % 32, 32 + (i + 1) % 32, 32 + i) for i in range(32)]
    model = bake({"a.obj": obj_of(corners, [*sides, range(31, -1, -1), range(32, 64)])})
    normals, triangles = model.corners("normals"), model.triangles()
    assert_allclose(normals[:64], triangles[:64] * (1, 1, 0), atol=1e-5)
    assert_allclose(normals[64:], triangles[64:] * (0, 0, 1), atol=1e-5)


def test_each_face_keeps_its_group_and_material():
    rng = np.random.default_rng(0)
    text, group, material, expected = "mtllib a.mtl\n", "", None, []
    for x in range(80):
        for keyword in rng.choice(["o", "g", "usemtl", "#"], 2):
            name = f"mug {rng.integers(3)}"
            text += f"{keyword} {name}\n"
            group = name if keyword in ("o", "g") else group
            material = int(name[-1]) if keyword == "usemtl" else material
        text += f"v {x} 0 0\nv {x} 1 0\nv {x} 0 1\nf -3 -2 -1\n"
        expected.append((x, group, [0.5] * 3 if material is None else list(np.eye(3)[material])))
    library = "newmtl mug 0\nKd 1 0 0\nnewmtl mug 1\nKd 0 1 0\nnewmtl mug 2\nKd 0 0 1\n"
    model = bake({"a.obj": text, "a.mtl": library})
    found = [
        (triangle[0, 0], name, list(model.material(part)["color"][:3]))
        for part, name in enumerate(model.names())
        for triangle in model.corners("positions", part)
    ]
    assert sorted(found) == expected


def test_each_library_has_its_own_textures():
    text = files.TEXTURED_OBJ.replace("a.mtl", "x/a.mtl y/a.mtl").replace(
        "\nf 1/1 3", "\nusemtl b\nf 1/1 3"
    )
    model = bake(
        {
            "a.obj": text,
            "x/a.mtl": "newmtl skin\nmap_Kd a.png\n",
            "y/a.mtl": "newmtl b\nmap_Kd a.png\n",
            "x/a.png": picture(RED),
            "y/a.png": picture(BLUE),
        }
    )
    assert [top_colour(model, part) for part in range(2)] == [RED, BLUE]


@pytest.mark.parametrize(
    ("library", "color"),
    [
        ("map_Kd a.png ", [1, 1, 1, 1]),
        ("Kd 0 0 0\nmap_Kd a.png", [1, 1, 1, 1]),
        ("Kd 1 0.5 0\nmap_Kd a.png", [1, 0.21404, 0, 1]),
        ("Kd 1\nd 0.25\nTr 0", [1, 1, 1, 0.25]),
        ("Kd 1 1 1\nTr 1", [1, 1, 1, 1]),
        ("", [0.5, 0.5, 0.5, 1]),
    ],
)
def test_material_colours(library, color):
    material = bake(textured(library)).material()
    assert_allclose(material["color"], color, atol=1e-5)
    assert material["alpha"] == (baked.BLEND if color[3] < 1 else baked.OPAQUE)


@pytest.mark.parametrize(
    ("library", "roughness"),
    [
        ("map_Kd a.png", 1),
        ("Ns 30\nKs 0.5 0.5 0.5\nillum 2", 0.5),
        ("Ns 30\nKs 0 0 0", 1),
        ("illum 1\nNs 30", 1),
        ("Ns 323.999994\nKs 0.5 0.5 0.5\nillum 2", 1),
        ("Pr 0.25\nNs 250\nKs 0.5 0.5 0.5", 0.25),
    ],
)
def test_only_a_shine_that_was_meant_is_kept(library, roughness):
    material = bake(textured(library)).material()
    assert (material["roughness"], material["metalness"]) == (roughness, 0)


def test_map_options_and_the_way_up():
    model = bake(textured("map_Kd -clamp on -s 2 3 1 -o 0.25 0.5 a.png"))
    texture = model.material()["textures"][baked.COLOR]
    assert_array_equal(model.corners("uv")[0], [[0, 1], [1, 1], [1, 0]])
    assert_allclose(texture["transform"] @ (1, 0, 1), (2.25, 1 - 3.5))
    assert texture["wrap_u"] == texture["wrap_v"] == baked.CLAMP


def test_an_opacity_map_cuts_out():
    library = "map_Kd a.png\nmap_d a.bmp"
    model = bake(textured(library, png=picture(RED), bmp=picture([[0, 255]], "BMP")))
    assert model.material()["alpha"] == baked.MASK
    assert_array_equal(model.levels()[0][0, :, 3], [0] * 4 + [255] * 4)


def test_vertex_colours_become_linear():
    obj = VERTICES.replace("\n", " 255 128 0\n", 3) + "f 1 2 3\n"
    for model in bake({"a.ply": files.ply()}), bake({"a.obj": obj}):
        assert_allclose(model.attribute("colors")[:3], [[1, 0.21586, 0, 1]] * 3, atol=1e-5)
        assert_array_equal(model.material()["color"], 1)


def ply_with_faces(header, rows):
    corners = "".join(f"{x} {y} {z}\n" for x, y, z in files.CORNERS)
    properties = "".join(f"property double {axis}\n" for axis in "xyz")
    start = "ply\nformat ascii 1.0\nelement vertex 4\n"
    return f"{start}{properties}{header}\nend_header\n{corners}{rows}"


PLY_FACES = "element face 2\nproperty list uchar uint vertex_index\n"


def test_ply_textures_by_corner():
    header = (
        f"{PLY_FACES}property list uchar float texcoord\nproperty int texnumber\n"
        "comment TextureFile a b.png\ncomment TextureFile c.png"
    )
    text = ply_with_faces(header, "3 0 1 2 6 0 0 1 0 1 1 0\n3 0 2 3 6 .5 .5 .5 .5 .5 .5 1\n")
    model = bake({"a.ply": text, "a b.png": picture(RED), "c.png": picture(BLUE)})
    assert_array_equal(model.triangles(), TRIANGLES)
    assert_array_equal(model.corners("uv", 0), [[[0, 1], [1, 1], [1, 0]]])
    assert_array_equal(model.corners("uv", 1), 0.5)
    assert [top_colour(model, part) for part in range(2)] == [RED, BLUE]


def test_ply_face_colours_and_strips():
    header = PLY_FACES + "property float red\nproperty float green\nproperty float blue"
    model = bake({"a.ply": ply_with_faces(header, "3 0 1 2 1 0 0\n\n3 0 2 3 0 1 0\n")})
    assert_array_equal(model.corners("colors"), [[[1, 0, 0, 1]] * 3, [[0, 1, 0, 1]] * 3])

    header = "element tristrips 1\nproperty list int int vertex_indices"
    model = bake({"a.ply": ply_with_faces(header, "8 0 1 3 2 -1 0 1 2\n")})
    assert_array_equal(model.triangles(), files.CORNERS[[[0, 1, 3], [3, 1, 2], [0, 1, 2]]])


def test_binary_ply_may_start_with_a_line_feed():
    corners = files.CORNERS.copy()
    corners.view("u1")[0, 0] = ord("\n")
    model = bake({"a.ply": files.ply("binary_little_endian", corners)})
    assert_array_equal(model.triangles(), corners[files.FACES])


@pytest.mark.parametrize(
    "reference", ["maps/é b.png", ".\\maps\\é b.png", '"MAPS/é B.PNG"', "C:\\me\\maps\\é b.png"]
)
def test_texture_names_are_forgiven(reference):
    bundle = textured() | {"maps/é b.png": picture(GREEN)}
    bundle["a.mtl"] = f"newmtl skin\nmap_Kd {reference}\n".encode("latin-1")
    assert top_colour(bake(bundle)) == GREEN


def test_collada_and_fbx_materials():
    texture = {"maps/a b.png": picture(GREEN)}
    for source in (
        {"a.dae": files.collada(image="maps/a%20b.png")},
        {"a.fbx": files.fbx(image="maps\\a b.png")},
    ):
        model = bake(source | texture)
        assert (top_colour(model), model.names()) == (GREEN, ["lid"])
        assert_array_equal(model.material()["color"], 1)
        assert_array_equal(model.corners("uv")[0], [[0, 1], [1, 1], [1, 0]])
    assert_array_equal(bake({"a.dae": files.collada()}).material()["color"], [1, 0, 0, 1])


def test_nothing_outside_the_bundle_is_read(tmp_path):
    (tmp_path / "a.mtl").write_text("newmtl skin\nKd 1 0 0\n")
    (tmp_path / "a.png").write_bytes(picture(RED))
    model = bake({"a.obj": files.TEXTURED_OBJ}, cwd=tmp_path)
    assert model.warnings == ["material library 'a.mtl' is missing"]
    model = bake({"a.dae": files.collada(image=tmp_path / "a.png")}, cwd=tmp_path)
    assert model.warnings[0].startswith(f"texture '{tmp_path}/a.png' is missing, or lies outside")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "TGA"])
def test_images_match_an_independent_decoder(kind):
    data = picture(np.random.default_rng(0).integers(0, 256, (13, 22, 3)), kind)
    levels = bake(textured(png=data)).levels()
    assert [level.shape[:2] for level in levels] == [(13, 22), (6, 11), (3, 5), (1, 2), (1, 1)]
    assert_allclose(levels[0].astype(int), Image.open(io.BytesIO(data)).convert("RGBA"), atol=3)


def test_levels_are_averaged_in_linear_light():
    assert bake(textured(png=picture([[0, 255], [255, 0]]))).levels()[1][0, 0, 0] == 188
    ramp = np.arange(256).repeat(2)[None]
    assert_array_equal(bake(textured(png=picture(ramp))).levels()[1][0, :, 0], range(256))


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        (b"", "is damaged"),
        (picture(RED)[:-30], "is damaged"),
        (picture(np.arange(4096).reshape(64, 64) % 251, "JPEG")[:-200], "is damaged"),
        (picture(np.zeros((1, 16385))), "is 16385x1 pixels"),
    ],
    ids=["empty", "png", "jpeg", "wide"],
)
def test_a_bad_texture_is_a_warning(data, warning):
    model = bake(textured(png=data))
    assert model.warnings[0].startswith(f"texture 'a.png' {warning}")
    assert model.material()["textures"][baked.COLOR]["image"] == baked.NONE


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.step", "ISO-10303-21;", "only the Python client reads STEP.*OBJ, glTF"),
        ("a.IGS", "x", "only the Python client"),
        ("a.blend", "x", "a.blend: unknown format.*OBJ, glTF"),
        ("a.obj", "", "empty"),
        ("a.glb", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.obj", "<html>Not found</html>", "no faces"),
        ("a.obj", OBJ.replace("3.0 2.0", "3x 2.0"), "line 2: '3x'"),
        ("a.obj", OBJ.replace("3.0 2.0", "3.0"), "line 2: a vertex needs"),
        ("a.obj", OBJ + "f 1 2 5\n", "vertex 5, but there are only 4"),
        ("a.obj", OBJ + "f 1 2", "cut short.*line 7"),
        ("a.obj", OBJ + "\0" * 9 + OBJ, "damaged"),
        ("a.obj", "# Faces: 3\n" + OBJ.rstrip(), "cut short after 2 of 3"),
        ("a.ply", files.ply().replace(b"face 2", b"face 0"), "point cloud"),
        ("a.ply", files.ply().replace(b"vertex 4", b"vertex 4000000000"), "vertex 5 of"),
        ("a.ply", files.ply().replace(b"3 0 2 3", b"3 0 2 4"), "face 2 of 2: it names vertex 4"),
        ("a.ply", files.ply().replace(b"property uchar", b"?"), "header is cut short or damaged"),
        ("a.stl", files.binary_stl(TRIANGLES * np.nan), "not finite"),
        ("a.dae", files.collada().replace(b"0 2 3</p>", b"0 2 9</p>"), "damaged"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) and value.isprintable() else "",
)
def test_refusals_say_why(name, data, message):
    with pytest.raises(RefusedError, match=message):
        bake({name: data})


def test_an_obj_that_may_be_cut_short_says_so():
    for text in "# Faces: 3\n" + OBJ, VERTICES + "f 1 2 3", OBJ + "\0" * 9:
        assert "may be cut short" in bake({"a.obj": text}).warnings[0]


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "a.obj"])
def test_a_cut_file_is_never_a_partial_mesh(name):
    data = SAMPLES[name]
    for size in np.linspace(1, len(data) - 16, 9, dtype=int):
        with pytest.raises(RefusedError):
            bake({name: data[:size]})


@pytest.mark.parametrize("name", ["a.obj", "a.mtl", "a.png", "text.ply", "big.ply", "text.stl"])
def test_random_damage_is_survived(name):
    rng = np.random.default_rng(1)
    bundle = textured("Kd 1 1 1\nmap_Kd -s 1 1 a.png")
    bundle = bundle if name in bundle else {name: SAMPLES[name]}
    whole = bundle[name].encode() if isinstance(bundle[name], str) else bundle[name]
    for _ in range(10):
        data = np.frombuffer(whole, "u1").copy()
        data[rng.integers(len(data), size=2)] = rng.choice(list(b"\0\xff\n -/9"), 2)
        baked.bake_or_refuse(bundle | {name: data.tobytes()})


def test_bad_bundles_and_flags():
    bundle = baked.pack({"a.obj": OBJ})
    for block in b"", bundle[:-1], bundle + b"x":
        with pytest.raises(RefusedError, match="bundle"):
            baked.run(block)
    with pytest.raises(RefusedError, match="--seconds takes a whole number"):
        baked.run(bundle, "--seconds", "soon")
    with pytest.raises(RefusedError, match="usage"):
        baked.run(bundle, "--colour")


def test_time_limit():
    # Finding the triangles of a tangle takes time of the third power.
    corners = np.random.default_rng(0).random((30000, 3))
    with pytest.raises(RefusedError, match="longer than its limit of 1 s"):
        bake({"a.obj": obj_of(corners, [range(len(corners))])}, "--seconds", 1)


def test_memory_limit():
    if b"__asan_init" in baked.program().read_bytes():
        pytest.skip("memory is not limited under a sanitizer")
    bundle = textured(png=picture(np.zeros((5000, 5000), "u1")))
    with pytest.raises(RefusedError, match="out of memory"):
        bake(bundle, "--memory-mb", 100)


def test_a_cache_hit_leaves_the_entry_and_gives_the_same_bytes(tmp_path):
    cache = tmp_path / "new" / "cache"
    first = bake(textured(), "--cache", cache)
    (entry,) = cache.iterdir()
    inode = entry.stat().st_ino
    assert bake(textured(), "--cache", cache).data == first.data == bake(textured()).data
    assert entry.stat().st_ino == inode
    assert top_colour(bake(textured(png=picture(BLUE)), "--cache", cache)) == BLUE


def test_a_damaged_cache_entry_is_replaced(tmp_path):
    good = bake(textured(), "--cache", tmp_path).data
    (entry,) = tmp_path.iterdir()
    whole = entry.read_bytes()
    bake({"a.obj": OBJ}, "--cache", tmp_path)
    (other,) = set(tmp_path.iterdir()) - {entry}
    for data in b"", whole[:-99], whole.replace(b"\xff\0\0\xff", b"\0\0\0\xff"), other.read_bytes():
        entry.write_bytes(data)
        assert bake(textured(), "--cache", tmp_path).data == good
        assert entry.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_harmless(tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert top_colour(bake(textured(), "--cache", tmp_path, preexec_fn=fill_disk)) == RED
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    assert top_colour(bake(textured(), "--cache", tmp_path / "file")) == RED


def test_the_cache_drops_what_was_used_longest_ago(tmp_path):
    def use(colour):
        before = set(tmp_path.iterdir())
        image = picture(np.tile(colour, (280, 280, 1)))
        bake(textured(png=image), "--cache", tmp_path, "--cache-mb", 1)
        return set(tmp_path.iterdir()) - before

    notes = tmp_path / "notes.txt"
    notes.write_bytes(bytes(1 << 20))
    (red,), (green,) = use(RED), use(GREEN)
    for age, path in enumerate([notes, red, green]):
        os.utime(path, (age, age))
    assert not use(RED)
    (blue,) = use(BLUE)
    assert set(tmp_path.iterdir()) == {notes, red, blue}


def test_importers_can_share_a_cache(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        results = set(pool.map(lambda _: bake(textured(), "--cache", tmp_path).data, range(6)))
    assert len(results) == len(list(tmp_path.iterdir())) == 1


def assert_same_in_any_order(actual, expected):
    """Compares the triangles along random directions, where sorting is not upset by rounding."""
    directions = np.random.default_rng(0).uniform(-1, 1, (actual[0].size, 8))
    ours, theirs = (np.sort(t.reshape(len(t), -1) @ directions, axis=0) for t in (actual, expected))
    assert_allclose(ours, theirs, atol=3e-6)


@needs_assets
@pytest.mark.parametrize(
    "name",
    [
        "ycb/025_mug/textured.obj",
        "bop_models/ycbv/obj_000001.ply",
        "bop_models/lm/obj_000006.ply",
        "robots/moveit_resources_panda_description/meshes/collision/hand.stl",
    ],
)
def test_real_meshes_match_trimesh(name):
    model, mesh = baked.load(ASSETS / name), baked.second_opinion(ASSETS / name)
    assert model.warnings == []
    assert_same_in_any_order(model.triangles() / mesh.scale, mesh.triangles / mesh.scale)
    if mesh.visual.kind == "texture":
        uv = mesh.visual.uv[mesh.faces] * (1, -1) + (0, 1)
        assert_same_in_any_order(
            np.dstack([model.triangles(), model.corners("uv")]), np.dstack([mesh.triangles, uv])
        )
        assert_array_equal(model.levels()[0], mesh.visual.material.image.convert("RGBA"))


@needs_assets
def test_real_collada_files():
    meshes = ASSETS / "robots/moveit_resources_panda_description/meshes"
    visual = baked.load(meshes / "visual/link3.dae")
    corners = visual.triangles().reshape(-1, 3)
    hull = baked.second_opinion(meshes / "collision/link3.stl")
    assert (visual.unit, visual.up_axis) == (1, baked.Z)
    assert_allclose([corners.min(0), corners.max(0)], hull.bounds, atol=0.002)

    floor = baked.load(ASSETS / "scenes/small_house/meshes/aws_FloorB_01_visual.DAE")
    size = np.ptp(floor.triangles().reshape(-1, 3), axis=0) * floor.unit
    assert_allclose(size, (19, 11.4, 0), atol=0.001)
    assert (len(floor.images), floor.warnings) == (1, [])
