"""USD stages, against geometry and against USD's own bounds."""

import random
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

import lenscast
from lenscast._assets.conversion import Conversions
from lenscast._assets.converters.glb import Glb
from lenscast._assets.options import DEFAULTS
from lenscast.dataset import Recipe
from support import FLAT_LIGHT, baked, raises
from support.image_files import encode
from support.stage import (
    ABOVE,
    QUARTERS,
    assert_outline,
    at,
    enlarged,
    outside,
    picture,
    quarters_of,
    to_bytes,
    to_linear,
)
from support.urdfs import with_mesh, write

pytest.importorskip("pxr")
from pxr import Sdf, Usd, UsdGeom, UsdUtils

pytestmark = pytest.mark.filterwarnings("error::lenscast.ModelWarning")

METRES = 'metersPerUnit = 1\nupAxis = "Z"'
MATT = "float inputs:roughness = 1"
SQUARE = """point3f[] points = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]
int[] faceVertexCounts = [4]
int[] faceVertexIndices = [0, 1, 2, 3]
texCoord2f[] primvars:map = [(0, 1), (1, 1), (1, 0), (0, 0)] (interpolation = "faceVarying")
int[] primvars:map:indices = [3, 2, 1, 0]"""


def prim(kind, name, *lines, meta=""):
    return f'def {kind} "{name}" ({meta}) {{\n' + "\n".join(lines) + "\n}\n"


def stage(path, *prims, header=METRES):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#usda 1.0\n(\n{header}\n)\n" + "".join(prims))
    return path


def moved(x=0, y=0, z=0):
    order = 'uniform token[] xformOpOrder = ["xformOp:translate"]'
    return f"double3 xformOp:translate = ({x}, {y}, {z})\n{order}"


def shader(name, kind, *lines):
    return prim("Shader", name, f'uniform token info:id = "{kind}"', *lines)


def material(name, inputs, *others):
    surface = shader("s", "UsdPreviewSurface", inputs, MATT, "token outputs:surface")
    output = f"token outputs:surface.connect = </{name}/s.outputs:surface>"
    return prim("Material", name, output, surface, *others)


def texture(name, file, *lines, st="uv"):
    outputs = ("float3 outputs:rgb", *(f"float outputs:{channel}" for channel in "rgba"))
    source = f"float2 inputs:st.connect = </m/{st}.outputs:result>"
    return shader(name, "UsdUVTexture", f"asset inputs:file = @{file}@", source, *outputs, *lines)


UV = shader(
    "uv", "UsdPrimvarReader_float2", 'string inputs:varname = "map"', "float2 outputs:result"
)
MAPPED = "color3f inputs:diffuseColor.connect = </m/t.outputs:rgb>"
CARD = prim("Mesh", "card", SQUARE, "rel material:binding = </m>")


def show(world, path):
    world.load({"lights": FLAT_LIGHT, "objects": [{"name": "a", "model": path}]})
    return picture(world)


@pytest.mark.parametrize(
    ("header", "keys", "far_corner"),
    [
        (METRES, {}, (11, 21, 31)),
        ("", {}, (0.11, -0.29, 0.21)),
        ('metersPerUnit = 0.0254\nupAxis = "Z"', {}, (0.2794, 0.5334, 0.7874)),
        ("", {"unit": "mm", "up_axis": "z"}, (0.011, 0.021, 0.031)),
        (METRES, {"up_axis": "y"}, (11, -29, 21)),
    ],
)
def test_unit_and_axis_are_declared_or_overridden(world, tmp_path, header, keys, far_corner):
    path = stage(tmp_path / "a.usda", prim("Cube", "c", moved(10, 20, 30)), header=header)
    np.testing.assert_allclose(world.spawn("a", model=path, **keys).bounds[1], far_corner, 1e-6)


@pytest.mark.parametrize("kind", ["Sphere", "Cylinder", "Cone", "Capsule", "Plane", "Cylinder_1"])
def test_shapes_fill_usds_own_bounds(world, tmp_path, kind):
    sizes = "double radius = 0.3\ndouble height = 1.4\ndouble width = 3\ndouble length = 5"
    for axis in "XYZ":
        path = stage(
            tmp_path / f"{axis}.usda", prim(kind, "c", sizes, f'uniform token axis = "{axis}"')
        )
        opened = Usd.Stage.Open(str(path))
        extent = UsdGeom.Boundable.ComputeExtentFromPlugins(
            UsdGeom.Boundable(opened.GetPrimAtPath("/c")), 0
        )
        np.testing.assert_allclose(world.spawn(axis, model=path).bounds, extent, atol=1e-6)


@pytest.mark.parametrize("orientation", ["rightHanded", "leftHanded"])
def test_concave_faces_subsets_and_holes(world, tmp_path, orientation):
    ell = [(1, 0), (0, 0), (0, 1), (-1, 1), (-1, -1), (1, -1)]
    points = [(x, y, 0) for x, y in [*ell, (1.2, 0), (1.8, 0), (1.8, 1), (1.2, 1), (1, 1)]]
    subset = prim(
        "GeomSubset",
        "side",
        'uniform token familyName = "materialBind"',
        "int[] indices = [1]\nrel material:binding = </m>",
    )
    mesh = f"""point3f[] points = {points}
        int[] faceVertexCounts = [6, 4, 4]
        int[] faceVertexIndices = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 0, 10, 2]
        int[] holeIndices = [2]
        uniform token orientation = "{orientation}"
        color3f[] primvars:displayColor = [(0.2, 0, 1), (0, 1, 0), (0, 0, 0)] (
            interpolation = "uniform")"""
    red = material("m", "color3f inputs:diffuseColor = (0.5, 0, 0)")
    image = show(world, stage(tmp_path / "a.usda", prim("Mesh", "a", mesh, subset), red))
    distance = np.maximum(outside((2, 2)), -outside((2, 2), (1, 1)))
    assert_outline(
        world.capture(ABOVE).mask("a"), np.minimum(distance, outside((0.6, 1), (1.5, 0.5)))
    )
    seen = [at(image, -0.5, -0.5), at(image, 1.5, 0.5)]
    np.testing.assert_allclose(seen, to_bytes([(0.2, 0, 1), (0.5, 0, 0)]), atol=1)


def test_instances_share_a_mesh_and_hidden_prims_are_left_out(world, tmp_path):
    stage(
        tmp_path / "parts/brick.usda",
        prim("Xform", "b", prim("Cube", "brick", "double size = 0.4")),
    )
    meta = "instanceable = true\nreferences = @parts/brick.usda@</b>"
    instancer = prim(
        "PointInstancer",
        "many",
        moved(y=1),
        "rel prototypes = [</many/kept/p>]",
        "int[] protoIndices = [0, 0, 0]\nint64[] invisibleIds = [1]",
        "point3f[] positions = [(-1, 0, 0), (0, 0, 0), (1, 0, 0)]",
        "quath[] orientations = [(1, 0, 0, 0), (1, 0, 0, 0), (0, 0, 0, 1)]",
        "float3[] scales = [(1, 1, 1), (1, 1, 1), (2, 1, 1)]",
        f'over "kept" {{\n{prim("Xform", "p", moved(x=0.2), meta=meta)}}}',
    )
    path = stage(
        tmp_path / "a.usda",
        *(prim("Xform", f"i{x}", moved(x - 1, -1), meta=meta) for x in range(3)),
        instancer,
        prim("Xform", "off", 'token visibility = "invisible"', prim("Cube", "c")),
        prim("Cube", "guide", 'uniform token purpose = "guide"'),
        prim("Cube", "inactive", meta="active = false"),
    )
    assert list(world.spawn("a", model=path).parts) == ["brick"] * 5
    assert len(baked.load(Conversions().convert(path, DEFAULTS).file).meshes) == 1
    boxes = [
        *(((0.4, 0.4), (x, -1)) for x in (-1, 0, 1)),
        ((0.4, 0.4), (-0.8, 1)),
        ((0.8, 0.4), (0.6, 1)),
    ]
    assert_outline(
        world.capture(ABOVE).mask("a"), np.min([outside(*box) for box in boxes], axis=0), 0.07
    )


def test_a_skin_is_posed(world, tmp_path):
    identity = "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, {}, 1))"
    skeleton = f"""uniform token[] joints = ["j"]
        uniform matrix4d[] bindTransforms = [{identity.format(0)}]
        uniform matrix4d[] restTransforms = [{identity.format(2)}]"""
    skin = """rel skel:skeleton = </r/s>
        int[] primvars:skel:jointIndices = [0, 0, 0, 0] (interpolation = "vertex")
        float[] primvars:skel:jointWeights = [1, 1, 1, 1] (interpolation = "vertex")"""
    mesh = prim("Mesh", "m", SQUARE, skin, meta='apiSchemas = ["SkelBindingAPI"]')
    path = stage(tmp_path / "a.usda", prim("SkelRoot", "r", prim("Skeleton", "s", skeleton), mesh))
    before = path.read_bytes()
    np.testing.assert_allclose(world.spawn("a", model=path).bounds, [(-1, -1, 2), (1, 1, 2)])
    assert path.read_bytes() == before
    for name, target in ("b", "@a.usda@</r>"), ("c", "@b.usda@</all>"):
        instance = f'def "i" (instanceable = true\nreferences = {target}) {{}}'
        path = stage(tmp_path / f"{name}.usda", prim("Xform", "all", instance))
        np.testing.assert_allclose(world.spawn(name, model=path).bounds, [(-1, -1, 2), (1, 1, 2)])


@pytest.mark.parametrize("binding", ["", "rel material:binding = </m>"])
def test_each_instance_has_its_own_colour(world, tmp_path, binding):
    keys = 'string inputs:varname = "displayColor"', "float3 inputs:fallback = (0, 1, 0)"
    reader = shader("p", "UsdPrimvarReader_float3", *keys, "float3 outputs:result")
    brick = prim("Cube", "c", "double size = 0.5")
    meta, colour = "instanceable = true\nreferences = </brick>", "color3f[] primvars:displayColor"
    instancer = (
        "rel prototypes = [</many/c>]\nint[] protoIndices = [0, 0]",
        "point3f[] positions = [(-1, 1, 0), (1, 1, 0)]",
        f'{colour} = [(0, 0, 1), (1, 0, 0)] (interpolation = "vertex")',
    )
    path = stage(
        tmp_path / "a.usda",
        f'class Xform "brick" {{\n{brick}}}\n',
        material("m", "color3f inputs:diffuseColor.connect = </m/p.outputs:result>", reader),
        prim("Xform", "a", moved(-1, -1), binding, f"{colour} = [(1, 0, 0)]", meta=meta),
        prim("Xform", "b", moved(1, -1), binding, f"{colour} = [(0, 0, 1)]", meta=meta),
        prim("Xform", "bare", binding, meta=meta),
        prim("PointInstancer", "many", binding, *instancer, brick),
    )
    rgb = show(world, path)
    seen = [at(rgb, *place) for place in ((-1, -1), (1, 1), (1, -1), (-1, 1), (0, 0))]
    wanted = [(1, 0, 0)] * 2 + [(0, 0, 1)] * 2 + [(0, 1, 0) if binding else (0.5,) * 3]
    np.testing.assert_allclose(seen, to_bytes(wanted), atol=1)


def test_thousands_of_instances_keep_their_colours(tmp_path):
    colours = [(n / 2000, 0, 1) for n in range(2000)]
    keys = (
        f"rel prototypes = [</many/c>]\nint[] protoIndices = {[0] * 2000}",
        f"point3f[] positions = {[(3 * n, 0, 0) for n in range(2000)]}",
        f'color3f[] primvars:displayColor = {colours} (interpolation = "vertex")',
    )
    path = stage(tmp_path / "a.usda", prim("PointInstancer", "many", *keys, prim("Cube", "c")))
    document = Glb.parse(Conversions().convert(path, DEFAULTS).file.read_bytes()).document
    faces = [document["meshes"][node["mesh"]]["primitives"][0] for node in document["nodes"]]
    looks = [document["materials"][face["material"]]["pbrMetallicRoughness"] for face in faces]
    np.testing.assert_allclose([look["baseColorFactor"][:3] for look in looks], colours, 1e-6)
    assert len({face["indices"] for face in faces}) == 1


def test_a_texture_is_upright_in_every_kind_of_file(world, tmp_path):
    (tmp_path / "own/maps").mkdir(parents=True)
    Image.fromarray(enlarged(QUARTERS)).save(tmp_path / "own/maps/a.png")
    path = stage(
        tmp_path / "own/a.usda", CARD, material("m", MAPPED, texture("t", "maps/a.png"), UV)
    )
    Sdf.Layer.OpenAsAnonymous(str(path)).Export(str(tmp_path / "own/a.usdc"))
    UsdUtils.CreateNewUsdzPackage(str(path), str(tmp_path / "a.usdz"))
    stage(tmp_path / "own/top.usd", header=f"{METRES}\nsubLayers = [@a.usdc@]")
    for name in ("own/a.usda", "own/a.usdc", "own/top.usd", "a.usdz"):
        np.testing.assert_allclose(quarters_of(show(world, tmp_path / name)), QUARTERS, atol=1)
    path.unlink()
    packed = shutil.make_archive(tmp_path / "site", "zip", tmp_path, "own")
    np.testing.assert_allclose(quarters_of(show(world, packed)), QUARTERS, atol=1)


def test_a_texture_is_placed_scaled_and_cut_out(world, tmp_path):
    Image.fromarray(enlarged(QUARTERS)).save(tmp_path / "a.png")
    Image.fromarray(enlarged([[(0, 255, 0), (255, 0, 0)], [(0, 255, 0)] * 2], 8)).save(
        tmp_path / "b.png"
    )
    # A quarter turn takes (s, t) to (-t, s), so the picture turns clockwise.
    turn = shader(
        "turn",
        "UsdTransform2d",
        "float2 inputs:in.connect = </m/uv.outputs:result>\nfloat2 outputs:result",
        "float inputs:rotation = 90\nfloat2 inputs:translation = (1, 0)",
    )
    tint = "float4 inputs:scale = (0.5, 1, 1, 1)\nfloat4 inputs:bias = (0.1, 0, 0, 0)"
    inputs = f"{MAPPED}\nfloat inputs:opacity.connect = </m/o.outputs:g>"
    inputs += "\nfloat inputs:opacityThreshold = 0.5"
    nodes = (texture("t", "a.png", tint, st="turn"), texture("o", "b.png", st="turn"), turn, UV)
    seen = quarters_of(show(world, stage(tmp_path / "a.usda", CARD, material("m", inputs, *nodes))))
    expected = to_bytes(to_linear(np.rot90(QUARTERS, -1) / 255) * (0.5, 1, 1) + (0.1, 0, 0))
    np.testing.assert_allclose(np.reshape(seen, (4, 3))[:3], expected.reshape(4, 3)[:3], atol=1.5)
    assert quarters_of(world.capture(ABOVE).mask("a")) == [[True, True], [True, False]]


def test_what_is_missing_is_a_warning_until_it_turns_up(world, tmp_path):
    more = prim("Xform", "more", meta="references = @more.usda@</c>")
    path = stage(
        tmp_path / "a/b/c/a.usda", CARD, more, material("m", MAPPED, texture("t", "a.png"), UV)
    )
    with pytest.warns(lenscast.ModelWarning) as caught:
        show(world, path)
    told = sorted(str(warning.message).removeprefix(f"{path}: ") for warning in caught)
    assert told == ["layer 'more.usda' is missing", "texture 'a.png' is missing"]
    stage(path.with_name("more.usda"), prim("Xform", "c", prim("Cube", "c", moved(9))))
    for colour in ((255, 0, 0), (0, 255, 0)):
        Image.new("RGB", (2, 2), colour).save(path.with_name("a.png"))
        assert tuple(at(show(world, path), 0, 0)) == colour
    assert world.objects()["a"].bounds.max() == 10


@pytest.mark.parametrize(
    ("written", "remedy"),
    [
        ("./tex/a.png", "a/b/c/parts/Tex/a.png"),
        ("C:/art/a.png", "a/b/c/a.png"),
        ("a.heic", "a/b/c/parts/a.heic"),
        ("../../../../far.png", "package.xml"),
    ],
)
def test_a_layers_texture_shows_once_it_can_be_had(world, tmp_path, written, remedy):
    red = np.full((16, 16, 3), (255, 0, 0), "u1")
    (tmp_path / "far.png").write_bytes(encode("png", red))
    stage(tmp_path / "a/b/c/parts/p.usda", CARD, material("m", MAPPED, texture("t", written), UV))
    path = stage(tmp_path / "a/b/c/a.usda", header=f"{METRES}\nsubLayers = [@parts/p.usda@]")
    with pytest.warns(lenscast.ModelWarning, match="is missing|is far"):
        show(world, path)
    (file := tmp_path / remedy).parent.mkdir(exist_ok=True)
    file.write_bytes(encode("heic" if file.suffix == ".heic" else "png", red))
    np.testing.assert_allclose(at(show(world, path), 0, 0), (255, 0, 0), atol=2)


def test_files_far_from_it_are_not_uploaded(world, tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "far.png")
    far = stage(tmp_path / "far.usda", prim("Cube", "c"))
    path = stage(
        tmp_path / "a/b/c/a.usda",
        CARD,
        material("m", MAPPED, texture("t", tmp_path / "far.png"), UV),
    )
    with pytest.warns(lenscast.ModelWarning, match="far.png' is left out: it is far"):
        world.spawn("a", model=path)
    with raises("bad_model", "far.usda is far from it; put an empty package.xml"):
        world.spawn("b", model=stage(path, header=f"subLayers = [@{far}@]"))
    (tmp_path / "package.xml").touch()
    assert world.spawn("b", model=path).bounds.max() == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (prim("Mesh", "m", SQUARE)[:-9], "cut short or damaged"),
        (prim("Mesh", "m", SQUARE.replace("[4]", "[5]")), "/m: faceVertexCounts does not fit"),
        (
            prim("Mesh", "m", SQUARE.replace("2, 3]", "2, 4]")),
            "/m: a face has a vertex beyond its 4",
        ),
        (prim("Points", "p"), "no visible meshes; prims of the type Points are left out"),
        (prim("Cube", "c", moved("nan")), "/c: its transform is not finite"),
        (prim("PointInstancer", "p", "int[] protoIndices = [0]"), "point instancer /p disagree"),
    ],
)
def test_what_is_wrong_is_named(world, tmp_path, body, message):
    with raises("bad_model", f"a.usda: .*{message}"):
        world.spawn("a", model=stage(tmp_path / "a.usda", body))


@pytest.mark.once
def test_a_binary_file_that_is_cut_short_is_refused(world, tmp_path):
    text = stage(tmp_path / "a.usda", prim("Mesh", "m", SQUARE))
    Sdf.Layer.OpenAsAnonymous(str(text)).Export(str(path := tmp_path / "a.usdc"))
    whole = path.read_bytes()
    for size in random.Random(0).sample(range(len(whole)), 8):
        path.write_bytes(whole[:size])
        with raises("bad_model", "a.usdc: "):
            world.spawn("a", model=path)


def test_it_may_be_a_robots_mesh(world, tmp_path):
    stage(tmp_path / "a.usda", prim("Cube", "c", moved(0, 20)), header="")
    robot = write(tmp_path / "r.urdf", with_mesh("a.usda"))
    for axis, corner in (("y", (0.01, 0.01, 0.21)), ("z", (0.01, 0.21, 0.01))):
        np.testing.assert_allclose(
            world.spawn(axis, model=robot, mesh_up_axis=axis).bounds[1], corner, 1e-6
        )


def test_without_the_extra_the_error_gives_the_command(world, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pxr", None)
    with raises("missing_extra", "reading a.usdz needs the extra 'usd'.* pip install 'usd-core"):
        world.spawn("a", model=stage(tmp_path / "a.usdz"))


@pytest.mark.once
def test_in_a_folder_its_layers_are_its_own(tmp_path):
    stage(tmp_path / "mug/geo/shape.usda", prim("Cube", "c"))
    stage(tmp_path / "mug/mug.usda", header="subLayers = [@geo/shape.usda@]")
    stage(tmp_path / "cup.usda", prim("Cube", "c"))
    recipe = Recipe.load(models=tmp_path)
    assert recipe.classes == ["cup", "mug"]
    assert "models/mug/geo/shape.usda" in recipe.assets()
