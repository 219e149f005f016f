"""Models look as they do in the tools that they come from, whatever their exporters' habits."""

import io
import itertools
import re
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

import lenscast
from support import FLAT_LIGHT, baked
from support import model_files as files
from support.baked import bake
from support.model_files import BLUE, GREEN, RED, Gltf, picture, textured

ORANGE = (240, 120, 40)


def linear(srgb):
    srgb = np.divide(srgb, 255)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def spawn(world, folder, contents, **keys):
    for name, content in contents.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    world.configure(lights=FLAT_LIGHT)
    return world.spawn("it", model=folder / next(iter(contents)), **keys)


def colours_from(world, eye, target=(2, 2.5, 3), up=(0, 1, 0)):
    """All the colours that the model shows, and how many pixels it has."""
    camera = lenscast.Camera(
        40, 40, lens="orthographic", view_width=4, eye=eye, target=target, up=up
    )
    frame = world.capture(camera)
    shown = frame["rgb"][frame.mask("it")]
    return {tuple(colour) for colour in shown.tolist()}, len(shown)


TWO_LOOKS = "newmtl top\nKd 1 0 0\nnewmtl under\nKd 0 0 1\n"
ABOVE, BELOW = (2, 2.5, 9), (2, 2.5, -9)


@pytest.mark.parametrize("first", ["top", "under"])
@pytest.mark.parametrize(
    ("top", "under"),
    [
        ("f 1 2 3\nf 1 3 4", "f 3 2 1\nf 4 3 1"),
        ("f 1 2 3 4", "f 4 3 2 1"),  # These are cut along different diagonals.
        ("f 1 2 3\nf 1 3 4", "f 6 5 7\nf 7 5 8"),  # With vertices of their own.
    ],
)
def test_back_to_back_faces_each_show_their_own_side(world, tmp_path, first, top, under):
    groups = [f"usemtl top\n{top}\n", f"usemtl under\n{under}\n"][:: 1 if first == "top" else -1]
    obj = "mtllib a.mtl\n" + 2 * files.VERTICES + "".join(groups)
    spawn(world, tmp_path, {"a.obj": obj, "a.mtl": TWO_LOOKS})
    assert colours_from(world, ABOVE) == ({RED}, 200)
    assert colours_from(world, BELOW) == ({BLUE}, 200)


FRONTS = [(0, 1, 2), (0, 2, 3)]
BACKS = {"alike": [(2, 1, 0), (3, 2, 0)], "cut otherwise": [(3, 1, 0), (3, 2, 1)]}


@pytest.mark.parametrize("others", [0, 20])
@pytest.mark.parametrize("cut", BACKS)
def test_twins_in_a_ply_file_each_show_their_own_colours(world, tmp_path, cut, others):
    """The `others` are triangles without a twin, which lie out of sight."""
    rows = [(*corner, *colour) for colour in (RED, BLUE) for corner in files.CORNERS.tolist()]
    rows += [(*corner, *GREEN) for n in range(others) for corner in (np.eye(3) + 30 + n).tolist()]
    faces = [*FRONTS, *np.add(BACKS[cut], 4), *np.arange(8, len(rows)).reshape(-1, 3)]
    header = files.ply().decode().partition("end_header")[0]
    header = header.replace("vertex 4", f"vertex {len(rows)}").replace("e 2", f"e {len(faces)}")
    lines = [" ".join(map(str, row)) for row in (*rows, *((3, *face) for face in faces))]
    spawn(world, tmp_path, {"a.ply": header + "\n".join(["end_header", *lines])})
    assert colours_from(world, ABOVE) == ({RED}, 200)
    assert colours_from(world, BELOW) == ({BLUE}, 200)
    for eye in (60, 20) if others else ():
        assert GREEN in colours_from(world, (eye,) * 3, (30, 30, 30))[0]


@pytest.mark.parametrize("back", [*BACKS, "turned", "mirrored"])
def test_twins_in_a_gltf_file_each_show_their_own_material(world, tmp_path, back):
    gltf = Gltf()
    gltf["materials"] = [
        {
            "doubleSided": True,
            "pbrMetallicRoughness": {"baseColorFactor": factor, "metallicFactor": 0},
        }
        for factor in ((1, 0, 0, 1), (0, 0, 1, 1))
    ]
    under = {**gltf.primitive, "material": 1}
    gltf.primitive["material"] = 0
    if back in BACKS:
        under["indices"] = gltf.accessor(np.ravel(BACKS[back]), "u2")
        gltf["meshes"][0]["primitives"].append(under)
    else:  # The same triangles, which a node of their own lays face down.
        turned = {"rotation": (0, 1, 0, 0), "translation": (4, 0, 6)}
        mirrored = {"scale": (1, 1, -1), "translation": (0, 0, 6)}
        gltf["meshes"].append({"primitives": [under]})
        gltf["nodes"].append({"mesh": 1, **(turned if back == "turned" else mirrored)})
        gltf["scenes"][0]["nodes"].append(1)
    spawn(world, tmp_path, {"a.glb": gltf.glb()}, up_axis="z")
    assert colours_from(world, ABOVE) == ({RED}, 200)
    assert colours_from(world, BELOW) == ({BLUE}, 200)


def test_twins_that_are_not_flat_are_cut_alike(world, tmp_path):
    corners = "v 1 2 3\nv 3 2 3.3\nv 3 3 3\nv 1 3 3.3\n"
    for top, under in (("1 2 3 4", "4 3 2 1"), ("2 3 4 1", "1 4 3 2")):
        obj = f"mtllib a.mtl\n{corners}usemtl top\nf {top}\nusemtl under\nf {under}\n"
        spawn(world, tmp_path, {"a.obj": obj, "a.mtl": TWO_LOOKS})
        assert (colours_from(world, ABOVE)[0], colours_from(world, BELOW)[0]) == ({RED}, {BLUE})
        world.remove("it")


def test_a_face_without_a_twin_stays_two_sided_among_twins(world, tmp_path):
    faces = "usemtl top\nf 1 2 3\nf 1 3 4\nusemtl under\nf 3 2 1\n"
    model = spawn(
        world, tmp_path, {"a.obj": f"mtllib a.mtl\n{files.VERTICES}{faces}", "a.mtl": TWO_LOOKS}
    )
    assert len(model.parts) == 2
    assert colours_from(world, ABOVE) == ({RED}, 200)
    assert colours_from(world, BELOW) == ({RED, BLUE}, 200)


def test_twins_may_differ_only_in_their_texture_coordinates(world, tmp_path):
    faces = "vt .25 .5\nvt .75 .5\nusemtl skin\nf 1/1 2/1 3/1 4/1\nf 4/2 3/2 2/2 1/2\n"
    contents = textured(png=picture([[RED, BLUE]]))
    spawn(world, tmp_path, contents | {"a.obj": f"mtllib a.mtl\n{files.VERTICES}{faces}"})
    assert (colours_from(world, ABOVE)[0], colours_from(world, BELOW)[0]) == ({RED}, {BLUE})


def test_solids_that_touch_and_copies_elsewhere_are_no_twins():
    corners = "".join(
        f"v {x} {y} {z}\n" for z in range(3) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    sides = [(4, 3, 2, 1), (5, 6, 7, 8), (1, 2, 6, 5), (2, 3, 7, 6), (3, 4, 8, 7), (4, 1, 5, 8)]
    cubes = (
        f"o {k}\n" + "".join(f"f {' '.join(str(i + k) for i in f)}\n" for f in sides)
        for k in (0, 4)
    )
    model = bake({"a.obj": corners + "".join(cubes)})
    assert len(model.triangles()) == 24 and model.materials["double_sided"].all()

    text = files.collada().decode()
    geometry, node = (
        re.search(f"<{tag} .*</{tag}>", text, re.S)[0] for tag in ("geometry", "node")
    )
    back = geometry.replace("plate", "back").replace("0 1 2 0 2 3", "2 1 0 3 2 0")
    for place, two_sided in (("1 2 3", False), ("1 2 4", True)):
        other = node.replace("#plate", "#back").replace("n1", "n2").replace("1 2 3", place)
        model = bake({"a.dae": text.replace(geometry, geometry + back).replace(node, node + other)})
        assert [model.material(part)["double_sided"] for part in range(2)] == [two_sided] * 2


@pytest.mark.parametrize(
    "library",
    [
        *(f"newmtl skin\nKd {grey} {grey} {grey}\nmap_Kd a.png" for grey in (0, 0.4, 0.588, 0.8)),
        "map_Kd a.png",
        "# A scanner\nKa 1 1 1\nKd .6 .6 .6\nmap_Ka a.png",
        "newmtl skin\nmap_Ka a.png",
        "newmtl skin\nmap_Ka -s 2 2 shade.png\nmap_Kd a.png",
        "newmtl skin\nmap_Kd a.png\nmap_Ka shade.png",
    ],
)
@pytest.mark.parametrize("selected", [True, False])
def test_a_photograph_keeps_its_colours(world, tmp_path, library, selected):
    obj = files.TEXTURED_OBJ if selected else files.TEXTURED_OBJ.replace("usemtl skin\n", "")
    contents = {
        "a.obj": obj,
        "a.mtl": library,
        "a.png": picture(ORANGE),
        "shade.png": picture(GREEN),
    }
    spawn(world, tmp_path, contents)
    assert colours_from(world, ABOVE)[0] == {ORANGE}


def stl(title, *attributes):
    faces = (
        bytes(12) + f.tobytes() + struct.pack("<H", a) for f, a in zip(files.TRIANGLES, attributes)
    )
    return title.ljust(80) + struct.pack("<I", 2) + b"".join(faces)


GREY = (188, 188, 188)
GREEN_TITLE, MESHLAB = b"part COLOR=\0\xff\0\xff", b"COLOR=\x7f\x7f\x7f MATERIAL=\x7f\x7f\x7f"


@pytest.mark.parametrize(
    ("data", "colours"),
    [
        (stl(b"VisCAM", 0x801F, 0xFC00), {BLUE, RED}),
        (stl(b"VisCAM", 0x801F, 0x7C00), {BLUE, GREY}),
        (stl(b"spaces", 0x2020, 0x2020), {GREY}),
        (stl(b"flags alone", 0x8000, 0x8000), {GREY}),
        (stl(GREEN_TITLE, 0x001F, 0x7C00), {RED, BLUE}),
        (stl(GREEN_TITLE, 0x001F, 0xFFFF), {RED, GREEN}),
        (stl(GREEN_TITLE, 0x8000, 0x8000), {GREEN}),
        (stl(GREEN_TITLE, 0, 0), {GREEN}),
        (stl(b"COLOR=\0\0\0\0", 0, 0), {GREY}),
        (stl(MESHLAB, 0, 0), {GREY}),
        (stl(MESHLAB, 0x801F, 0xFC00), {RED, BLUE}),
    ],
    ids=itertools.count(),
)
def test_both_conventions_of_stl_colour(world, tmp_path, data, colours):
    spawn(world, tmp_path, {"a.stl": data})
    shown = sorted(colours_from(world, ABOVE)[0])
    np.testing.assert_allclose(shown, sorted(colours), atol=1)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_as_its_exif_says_but_not_as_a_models_texture(kind, orientation):
    pixels = np.random.default_rng(0).integers(256, size=(3, 5, 1), dtype="u1").repeat(3, 2)
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(file, kind, exif=exif, quality=100)
    upright = ImageOps.exif_transpose(Image.open(file))
    np.testing.assert_allclose(
        bake({"a.jpg": file.getvalue()}).levels()[0][..., :3], upright, atol=2
    )
    np.testing.assert_allclose(
        bake(textured(png=file.getvalue())).levels()[0][..., :3], pixels, atol=2
    )


def with_material(make):
    gltf = Gltf()
    gltf.attributes["TEXCOORD_0"] = gltf.accessor([[0, 0], [1, 0], [1, 1], [0, 1]])
    gltf.primitive["material"] = 0
    gltf["materials"] = [make(gltf)]
    return gltf


def glossy(**keys):
    return {"extensions": {"KHR_materials_pbrSpecularGlossiness": keys}}


@pytest.mark.parametrize("seed", range(8))
def test_specular_glossiness_gives_back_the_metal_or_plastic_that_it_was_made_from(seed):
    random = np.random.default_rng(seed)
    colour, roughness, metal = random.uniform(0.3, 1, 3), random.random(), seed % 2
    diffuse, specular = ([0] * 3, colour.tolist()) if metal else (colour.tolist(), [0.04] * 3)
    keys = glossy(
        diffuseFactor=[*diffuse, 1], specularFactor=specular, glossinessFactor=1 - roughness
    )
    material = bake({"a.glb": with_material(lambda _: keys).glb()}).material()
    found = [*material["color"][:3], material["roughness"], material["metalness"]]
    np.testing.assert_allclose(found, [*colour, roughness, metal], atol=0.01)


def test_specular_glossiness_maps_are_converted_once_and_texel_by_texel():
    gold, plastic = (255, 227, 158), (56, 56, 56)  # The second is 4% in sRGB.
    gltf = with_material(
        lambda gltf: glossy(
            diffuseTexture=gltf.texture([[(0, 0, 0), ORANGE]]),
            specularGlossinessTexture=gltf.texture([[(*gold, 200)] * 2 + [(*plastic, 55)] * 2]),
        )
    )
    gltf["materials"] *= 2
    gltf["meshes"][0]["primitives"].append(gltf.primitive | {"material": 1})
    model = bake({"a.glb": gltf.glb()})
    assert len(model.images) == 2
    np.testing.assert_allclose(model.levels(1)[0][0, ::2, :3], [gold, ORANGE], atol=2)
    finish = model.levels(1, baked.METAL_ROUGH)[0][0, ::2, 1:3]
    np.testing.assert_allclose(finish, [(55, 255), (200, 0)], atol=2)


def glass(surface=(), **keys):
    return {
        "pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0, **dict(surface)},
        "extensions": {"KHR_materials_transmission": {"transmissionFactor": 1, **keys}},
    }


@pytest.mark.parametrize(
    ("make", "clear"),
    [
        (lambda gltf: glass(), True),
        (lambda gltf: glass({"baseColorFactor": [1, 1, 1, 0]}), True),  # Opaque mode ignores alpha.
        (lambda gltf: glass({"baseColorTexture": gltf.texture((255, 255, 255, 0))}), True),
        (lambda gltf: glass(transmissionTexture=gltf.texture(RED)), True),
        (lambda gltf: glass(transmissionTexture=gltf.texture(GREEN)), False),
        (lambda gltf: glass({"metallicFactor": 1}), False),
        (lambda gltf: glass(transmissionFactor=0), False),
    ],
)
def test_transmissive_glass_shows_what_is_behind_it_and_keeps_its_label(
    world, tmp_path, make, clear
):
    gltf = with_material(make)
    gltf.attributes["COLOR_0"] = gltf.accessor([[1, 1, 1, 0]] * 4)
    gltf["extensionsUsed"] = gltf["extensionsRequired"] = ["KHR_materials_transmission"]
    world.spawn("floor", shape="plane", size=(20, 20), color=(1, 0, 0))
    spawn(world, tmp_path, {"a.glb": gltf.glb()}, up_axis="z")
    colours, pixels = colours_from(world, ABOVE)
    assert pixels == 200
    assert all(linear(green) < 0.2 if clear else linear(green) > 0.9 for _, green, _ in colours)


def test_hidden_nodes_hide_their_children_too():
    gltf = Gltf()
    shown, hidden = ({"KHR_node_visibility": {"visible": flag}} for flag in (True, False))
    gltf["nodes"] = [
        {"mesh": 0, "name": "shown", "children": [1], "extensions": shown},
        {"mesh": 0, "name": "hidden", "children": [2], "extensions": hidden},
        {"mesh": 0, "name": "child", "extensions": shown},
    ]
    gltf["extensionsUsed"] = gltf["extensionsRequired"] = ["KHR_node_visibility"]
    model = bake({"a.glb": gltf.glb()})
    assert (model.names(), model.warnings) == (["shown"], [])


def test_each_ignored_extension_is_named():
    gltf = Gltf()
    gltf["extensionsUsed"] = ["KHR_materials_sheen", "KHR_texture_transform", "ACME_sparkle"]
    assert [w.split()[-1] for w in bake({"a.glb": gltf.glb()}).warnings] == gltf["extensionsUsed"][
        ::2
    ]


@pytest.mark.parametrize(
    "damage",
    [
        lambda gltf: gltf["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"].update(
            index=7
        ),
        lambda gltf: gltf["textures"][0].update(source=7),
        lambda gltf: gltf["textures"][0].update(source=-1),
        lambda gltf: gltf["textures"][0].update(sampler=7),
        lambda gltf: gltf["images"][0].update(bufferView=99),
        lambda gltf: gltf["images"][0].clear(),
        lambda gltf: gltf["bufferViews"][-1].update(byteLength=10**6),
        lambda gltf: gltf["bufferViews"][-1].update(buffer=3),
        lambda gltf: gltf.pop("images"),
    ],
)
def test_a_broken_image_reference_in_gltf_costs_only_the_texture(damage):
    gltf = with_material(
        lambda gltf: {"pbrMetallicRoughness": {"baseColorTexture": gltf.texture(RED)}}
    )
    damage(gltf)
    model = bake({"a.glb": gltf.glb()})
    assert (len(model.triangles()), len(model.images)) == (2, 0)
    assert ["texture" in warning for warning in model.warnings] == [True]


def test_an_image_with_a_tools_extras_is_kept():
    extras = "<extra><technique><image_sizeX>8</image_sizeX><imagery/></technique></extra></image>"
    text = files.collada(image="a.png").decode().replace("</image>", extras)
    assert len(bake({"a.dae": text, "a.png": picture(RED)}).images) == 1


@pytest.mark.parametrize("version", ["1.4.1", "1.5.0"])
@pytest.mark.parametrize(
    "image",
    [
        '<image id="picture"/>',
        '<image id="picture">\n<!--<init_from>a.png</init_from>-->\n</image>',
        '<image id="picture"><init_from/></image>',
        '<image id="picture"><init_from><ref> </ref></init_from></image>',
        '<image id="picture"><data>00ff</data></image>',
        "",
    ],
)
def test_a_broken_image_reference_in_collada_costs_only_the_texture(version, image):
    text = re.sub("<image .*</image>", image, files.collada(image="a.png").decode())
    model = bake({"a.dae": text.replace("1.4.1", version)})
    assert (len(model.triangles()), model.warnings) == (2, ["texture 'picture.jpg' is missing"])
