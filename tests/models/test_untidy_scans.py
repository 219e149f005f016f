"""What scanners leave in their files, and models in map coordinates."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lenscast
from support import model_files as files
from support import three_mf
from support.baked import RefusedError, bake
from support.model_files import CORNERS, FACES, OBJ, TRIANGLES

UTM = np.array([512345.678, 5412345.678, 321.5])


def rows(pattern, array):
    return "".join(pattern.format(*row) for row in np.asarray(array).tolist())


def ply_header(encoding, vertices, faces):
    return (
        f"ply\nformat {encoding} 1.0\nelement vertex {len(vertices)}\n"
        + "".join(f"property double {axis}\n" for axis in "xyz")
        + f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )


def obj(vertices, faces):
    lines = ["f " + " ".join(str(i + 1) for i in face) + "\n" for face in faces]
    return (rows("v {} {} {}\n", vertices) + "".join(lines)).encode()


def text_ply(vertices, faces):
    lines = [" ".join(map(str, [len(face), *face])) + "\n" for face in faces]
    text = rows("{} {} {}\n", vertices) + "".join(lines)
    return (ply_header("ascii", vertices, faces) + text).encode()


def binary_ply(vertices, faces):
    lists = b"".join(struct.pack(f">B{len(face)}i", len(face), *face) for face in faces)
    header = ply_header("binary_big_endian", vertices, faces).encode()
    return header + vertices.astype(">f8").tobytes() + lists


def text_stl(vertices, faces):
    loops = [rows("vertex {} {} {}\n", vertices[list(face)]) for face in faces]
    facets = [f"facet normal nan nan nan\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops]
    return f"solid\n{''.join(facets)}endsolid\n".encode()


def binary_stl(vertices, faces):
    return files.binary_stl(vertices[np.array(faces)])


def glb(vertices, faces):
    gltf = files.Gltf()
    gltf.attributes["POSITION"] = gltf.accessor(vertices)
    gltf.primitive["indices"] = gltf.accessor(np.ravel(faces), "u4")
    return gltf.glb()


def collada(vertices, faces):
    numbers, corners = rows("{} {} {} ", vertices), rows("{} {} {} ", faces)
    return (
        files.collada()
        .decode()
        .replace('"12">0 0 0 2 0 0 2 1 0 0 1 0', f'"{vertices.size}">{numbers}')
        .replace('count="4" stride="3"', f'count="{len(vertices)}" stride="3"')
        .replace('triangles count="2"', f'triangles count="{len(faces)}"')
        .replace('<input semantic="TEXCOORD" source="#uv" offset="0" set="0"/>', "")
        .replace("0 1 2 0 2 3</p>", f"{corners}</p>")
        .replace("<translate>1 2 3</translate>", "")
        .replace("<asset>", "<asset><up_axis>Z_UP</up_axis>")
        .encode()
    )


def fbx(vertices, faces):
    corners = ",".join(f"{a},{b},{-1 - c}" for a, b, c in faces)
    return (
        files.fbx()
        .decode()
        .replace("0,0,0,2,0,0,2,1,0,0,1,0", ",".join(map(str, vertices.ravel())))
        .replace("0,1,2,-4", corners)
        .replace('Type: "LayerElementUV"', 'Type: "LayerElementMaterial"')
        .replace('"A",1,2,3', '"A",0,0,0')
        .encode()
    )


def archive(vertices, faces):
    return three_mf.zipped(three_mf.members(three_mf.solid(1, vertices, faces), unit="meter"))


WITH_POLYGONS = {"a.obj": obj, "text.ply": text_ply, "binary.ply": binary_ply, "a.stl": text_stl}
WITH_DOUBLES = WITH_POLYGONS | {"a.3mf": archive}
WRITERS = WITH_DOUBLES | {"b.stl": binary_stl, "a.glb": glb, "a.dae": collada, "a.fbx": fbx}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_vertices_that_are_not_finite_cost_only_their_faces(name, bad):
    vertices = np.vstack([CORNERS, [(0, bad, 0), (9e9, 0, 0)]])
    unused = bake({name: WRITERS[name](vertices, FACES)})
    used = bake({name: WRITERS[name](vertices, [(0, 4, 1), *FACES, (4, 4, 4)])})
    for model in unused, used:
        assert_array_equal(model.triangles(), TRIANGLES)
        assert_array_equal(model.attribute("normals"), [[0, 0, 1]] * 4)
        assert_array_equal(model.meshes[0]["high"], CORNERS.max(0))
    assert not any("finite" in warning for warning in unused.warnings)
    assert "faces with a vertex that is not finite are left out" in used.warnings
    with pytest.raises(RefusedError, match="every face has a vertex that is not finite"):
        bake({name: WRITERS[name](vertices, [(0, 4, 1)])})


def test_a_part_with_no_finite_face_is_left_out():
    model = bake({"a.obj": f"o plate\n{OBJ}o lost\nv 1e99 0 1.#QNAN\nf 1 2 5\no thin\nf 1 2\n"})
    assert model.names() == ["plate"]


def test_other_numbers_that_are_not_finite_are_replaced():
    gltf = files.Gltf()
    gltf.attributes["COLOR_0"] = gltf.accessor([(0.5, np.nan, 0)] * 4)
    model = bake({"a.glb": gltf.glb()})
    assert_array_equal(model.attribute("colors"), [(0.5, 1, 0, 1)] * 4)
    assert model.warnings == ["colours that are not finite are taken as 1"]


@pytest.mark.parametrize("name", WRITERS)
def test_faces_without_area_change_nothing(name):
    thin = [(), (1,), (1, 2)] if name in WITH_POLYGONS else []
    model = bake({name: WRITERS[name](CORNERS, [(0, 0, 0), *thin, (0, 2, 2), *FACES])})
    assert_array_equal(model.triangles()[-2:], TRIANGLES)
    assert_array_equal(model.corners("normals")[-2:], np.tile([0, 0, 1], (2, 3, 1)))
    assert any("fewer than three corners" in line for line in model.warnings) == bool(thin)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("spare", [b"\n", b"\x1a", bytes(3), bytes(500)], ids=len)
def test_spare_bytes_at_the_end_change_nothing(name, spare):
    assert_array_equal(bake({name: WRITERS[name](CORNERS, FACES) + spare}).triangles(), TRIANGLES)


def test_a_binary_stl_that_was_never_counted():
    data = files.binary_stl()
    assert_array_equal(bake({"a.stl": data[:80] + bytes(4) + data[84:]}).triangles(), TRIANGLES)


@pytest.mark.once
def test_numbers_are_read_as_python_reads_them():
    rng = np.random.default_rng(0)
    values = rng.uniform(-1, 1, 900) * 10.0 ** rng.integers(-30, 30, 900)
    words = [f"{value:.{rng.integers(22)}{rng.choice(list('efgE'))}}" for value in values]
    words[::3] = [f"{value:.{rng.integers(22)}f}" for value in rng.uniform(-1, 1, 300)]
    faces = np.arange(300).reshape(-1, 3)
    found = bake({"a.obj": obj(np.reshape(words, (-1, 3)), faces)}).corners("positions")
    assert_array_equal(found.ravel(), np.float32([float(word) for word in words]))


@pytest.mark.parametrize("name", WITH_DOUBLES)
@pytest.mark.parametrize("collapsed", [[], [(0, 0, 0)]])
def test_map_coordinates_keep_their_precision(world, tmp_path, name, collapsed):
    """A slope with a stray vertex or a collapsed face at zero, seen from 1 m above."""
    slope = np.array([(0, 0, 0), (0.4, 0, 0.1), (0.4, 0.3, 0.13), (0, 0.3, 0.03)])
    path = tmp_path / name
    faces = np.vstack([FACES + 1, *collapsed])
    path.write_bytes(WITH_DOUBLES[name](np.vstack([np.zeros(3), UTM + slope]), faces))
    bounds = world.spawn("site", model=path).bounds
    assert_allclose(bounds - UTM, [slope.min(0), slope.max(0)], atol=1e-6)
    above = UTM + np.array([0.2, 0.15, 1])
    camera = lenscast.Camera(
        50, 50, lens="orthographic", view_width=0.5, eye=above, target=above - (0, 0, 1)
    )
    frame = world.capture(camera)
    steps = (np.arange(50) - 24.5) / 100
    x, y = np.meshgrid(0.2 + steps, 0.15 - steps)
    inside = (x > 0) & (x < 0.4) & (y > 0) & (y < 0.3)
    assert_array_equal(frame.mask("site"), inside)
    assert_allclose(frame["depth"][inside], (1 - x / 4 - y / 10)[inside], atol=1e-6)
