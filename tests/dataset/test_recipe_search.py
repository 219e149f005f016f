"""Every model and photograph in a folder is used or named, and a packaged object is one class."""

import os
import random

import numpy as np
import pytest
import trimesh
import yaml
from PIL import Image

from lenscast import dataset
from lenscast.dataset import Recipe, Sampler
from support import raises, write_halves
from support.image_files import SWAPPED, encode
from support.sets import PARTS, make_models, read_json, write_boxes
from support.web_gltf import with_variants

pytest_plugins = ["support.sets"]
pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error::UserWarning")]

URDF = """<robot name="r"><link name="base"><!-- <mesh filename="saw.obj"/> -->
<visual><geometry><mesh filename="{}" scale="2 2 2"/></geometry></visual>
<collision><geometry><mesh filename="{}"/></geometry></collision></link></robot>"""
SHAPE = "<{0}><geometry><mesh><uri>\n{1}\n</uri></mesh></geometry></{0}>"


def write(file, text=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def sdf(*visuals, collision):
    shapes = [SHAPE.format("visual", one) for one in visuals] + [
        SHAPE.format("collision", collision)
    ]
    return f"<sdf><model><link>{''.join(shapes)}</link></model></sdf>"


@pytest.mark.parametrize(
    "name",
    ["can.blend", "deep/nut.3DS", "bolt.SLDPRT", "scan.ply.gz", "toy.7z", "a.tar.gz", "ant.xml"],
)
def test_a_model_that_cannot_be_read_is_named(tmp_path, name):
    make_models(tmp_path, "mug.obj")
    for litter in ("README.md", "Thumbs.db", "mug.mtl", "mug.step", "wood.png", "._can.usdz"):
        write(tmp_path / litter)
    for litter in ("package.xml", "mug.zip", "Docs.zip", "Docs/a.txt"):
        write(tmp_path / litter, "<package><name>robot</name></package>")
    assert Recipe.load(models=tmp_path).classes == ["mug"]
    write(tmp_path / name, '<?xml version="1.0"?><mujoco model="ant"/>')
    with raises("invalid_argument", f"cannot read [^,]*{name};"):
        Recipe.load(models=tmp_path)
    assert Recipe.load(models=tmp_path / "*.obj").classes == ["mug"]


@pytest.mark.parametrize(
    "name",
    [
        "a.webp",
        "a.TIF",
        "a.gif",
        "a.jfif",
        "a.j2k",
        "a.dib",
        "a.pcx",
        "deep.tiff",
        "\udce9.png",
        "bare",
        "a.jpg_large",
    ],
)
def test_a_photograph_is_used_or_named(client, recipe, tmp_path, name):
    grey = (
        np.full((8, 8), 100 * 257, np.uint16) if "deep" in name else np.full((8, 8, 3), 100, "u1")
    )
    kind = "JPEG" if name in ("bare", "a.jpg_large") else None
    Image.fromarray(grey).save(tmp_path / name, kind, lossless=True)
    write(tmp_path / "LICENSE", "BMW's photographs")
    loaded = Recipe.load({**recipe, "ground": {"share": 0}}, backgrounds=tmp_path)
    (sample,) = Sampler(loaded, 0, client).samples([0], ["rgb", "instance"])
    assert np.median(sample.frame["rgb"][sample.frame["instance"] == 0]) == pytest.approx(
        100, abs=1
    )
    write(tmp_path / "IMG_1.DNG")
    with raises("invalid_argument", "cannot read .*IMG_1.DNG"):
        Recipe.load(backgrounds=tmp_path)


@pytest.mark.parametrize("side", [16, 600], ids=["whole", "halved"])
@pytest.mark.parametrize("kind", ["jpeg", "webp", "tiff", "avif", "heic", "exr"])
def test_a_photograph_keeps_its_colours(client, recipe, tmp_path, kind, side):
    pixels = np.tile(np.uint8([200, 90, 40]), (side, side, 1))
    (tmp_path / f"a.{kind}").write_bytes(encode(kind, pixels, icc_profile=SWAPPED))
    loaded = Recipe.load({**recipe, "ground": {"share": 0}}, backgrounds=tmp_path)
    (sample,) = Sampler(loaded, 0, client).samples([0], ["rgb", "instance"])
    seen = np.median(sample.frame["rgb"][sample.frame["instance"] == 0], axis=0)
    assert seen == pytest.approx([200, 90, 40] if kind == "exr" else [90, 200, 40], abs=4)


def test_an_original_gives_way_to_its_copy(tmp_path):
    for name in ("IMG_1.HEIC", "IMG_1.jpg", "IMG_2.HEIC"):
        write(tmp_path / name)
    assert [*Recipe.load(backgrounds=tmp_path).files["backgrounds"]] == ["IMG_1.jpg", "IMG_2.HEIC"]


def test_a_model_is_shown_in_the_variant_that_its_entry_names(client, recipe, tmp_path):
    (path := tmp_path / "card.glb").write_bytes(with_variants().glb())
    models = [{"path": path, "variant": "blue", "unit": "cm"}]
    loaded = Recipe.load({**recipe, "models": models, "empty_share": 0})
    assert loaded.to_dict()["models"][0]["variant"] == "blue"
    (sample,) = Sampler(loaded, 0, client).samples([0], ["rgb", "semantic"])
    assert sample.frame["rgb"][sample.frame["semantic"] == 1].mean(0).argmax() == 2


def test_names_that_are_not_utf8_or_that_collide_lose_no_model(make, tmp_path):
    names = [os.fsdecode(word.encode("cp1251")) + ".obj" for word in ("болт", "винт")]
    folder = make_models(tmp_path / "old", *names)
    with raises("invalid_argument", r"\\xe1\\xee\\xeb\\xf2.obj would be a name that is not UTF-8"):
        Recipe.load(models=folder)
    out = make(tmp_path / "set", 1, {"models": [{"path": folder, "label": "screw"}]}, format="bop")
    assert len(read_json(out / "bop/objects.json")) == 2
    with raises("invalid_argument", "how its accents are stored"):
        Recipe.load(models=make_models(tmp_path / "twins", "caf\u00e9.obj", "cafe\u0301.obj"))


def test_any_character_may_be_in_a_class(make, tmp_path):
    draw = random.Random(0)
    odd = [
        *map(chr, (*range(1, 47), 92, 127, 0x85, 0x9F, 0xA0, 0xAD, 0x301, 0x200B, 0x202E, 0x2028))
    ]
    odd += "\ufeff\ufffe\uffff\U0001f600\U0010ffff\ue000杯ß\u0e33\ufdfa"
    odd.remove(".")
    stems = {*odd, *("".join(draw.choices(odd, k=5)) for _ in range(20)), "é\n" * 60}
    (tmp_path / "models").mkdir()
    for stem in stems:
        write_boxes(tmp_path / "models" / f"{stem}.obj", PARTS["ledge.obj"])
    changes = {
        "models": tmp_path / "models",
        "objects": {"count": 15},
        "views": 1,
        "empty_share": 0,
    }
    out = make(tmp_path / "set", 12, changes, format="coco,yolo,webdataset")
    categories = read_json(out / "coco/annotations/instances_train.json")["categories"]
    names = [category["name"] for category in categories]
    assert len(set(names)) == len(stems) and {"\\n", "\\x7f", "\u2028"} <= set(names)
    assert list(yaml.safe_load((out / "yolo/data.yaml").read_text())["names"].values()) == names
    assert not list(dataset.check(out))


def test_a_urdf_with_its_meshes_is_one_object(make, tmp_path):
    folder = make_models(tmp_path / "all", "Banana/textured.obj", "Banana/hull.obj", "saw.obj")
    write(folder / "Banana/model.urdf", URDF.format("textured.obj", "hull.obj"))
    make_models(folder, "arm/meshes/visual/a.obj", "arm/meshes/collision/A.obj")
    meshes = (f"package://arm/meshes/{kind}/a.obj" for kind in ("visual", "collision"))
    write(folder / "arm/urdf/robot.urdf", URDF.format(*meshes))
    write(folder / "arm/urdf/robot.urdf.xacro")
    recipe = Recipe.load(models=folder)
    assert [m.name for m in recipe.models] == [
        "Banana/model.urdf",
        "arm/urdf/robot.urdf",
        "saw.obj",
    ]
    assert recipe.classes == ["Banana", "arm", "saw"]
    assert "models/Banana/textured.obj" in recipe.assets()
    assert Recipe.load(models=folder / "Banana").classes == ["Banana"]
    out = make(
        tmp_path / "set", 1, {"models": [{"path": folder, "mesh_up_axis": "z"}]}, format="bop"
    )
    infos = read_json(out / "bop/models/models_info.json")
    assert infos["1"]["diameter"] == pytest.approx(2 * infos["3"]["diameter"])
    make_models(folder, "arm/meshes/visual/gripper.obj")
    with raises("invalid_argument", "gripper.obj may be objects or spare parts"):
        Recipe.load(models=folder)
    with raises("invalid_argument", "'mesh_up_axis' needs a URDF"):
        Recipe.load({"models": {"path": folder / "saw.obj", "mesh_up_axis": "y"}})


def test_a_scan_in_a_folder_of_its_own_is_not_lost_to_a_urdf_above_it(tmp_path):
    own = ("textured.obj", "hull.obj", "nontextured.stl", "meshes/collision/model.stl")
    scans = ("mug/textured.obj", "bowl/meshes/model.obj")
    make_models(tmp_path, *(f"table/{name}" for name in (*own, *scans)))
    write(tmp_path / "table/model.urdf", URDF.format("textured.obj", "hull.obj"))
    assert Recipe.load(models=tmp_path).classes == ["bowl", "mug", "table"]


def test_a_namesake_of_a_robots_part_in_another_folder_is_named(tmp_path):
    make_models(tmp_path, "set/meshes/handle.obj", "set/meshes/stl/handle.stl", "set/tools/saw.obj")
    write(tmp_path / "set/door.urdf", URDF.format(*["meshes/handle.obj"] * 2))
    assert Recipe.load(models=tmp_path).classes == ["set", "tools"]
    make_models(tmp_path, "set/tools/handle.obj")
    with raises("invalid_argument", "tools/handle.obj may be objects or spare parts"):
        Recipe.load(models=tmp_path)


def test_collision_meshes_are_no_classes_without_a_urdf_either(tmp_path):
    names = ["toy/model.obj", "toy/model_collision_0.obj", "cup/textured.obj", "cup/collision.obj"]
    make_models(tmp_path, *names, "pan.obj", "pan_vhacd.obj", "collision_sensor.obj")
    assert Recipe.load(models=tmp_path).classes == ["collision_sensor", "cup", "pan", "toy"]


def test_gazebos_folders_are_named_after_themselves(tmp_path):
    make_models(tmp_path, "Toy/meshes/model.obj", "can/assets/tin.obj", "can/assets/rough.obj")
    write(tmp_path / "Toy/model.sdf", sdf("meshes/model.obj", collision="meshes/model.obj"))
    write(tmp_path / "Toy/thumbnails/0.jpg")
    tin, rough = (f"model://can/assets/{name}.obj" for name in ("tin", "rough"))
    write(tmp_path / "can/model.sdf", sdf(tin, collision=rough))
    models = Recipe.load(models=tmp_path).models
    assert [(m.label, m.path.name) for m in models] == [("Toy", "model.obj"), ("can", "tin.obj")]
    write(tmp_path / "can/model.sdf", sdf(tin, tin, collision=rough))
    with raises("invalid_argument", "cannot read .*can/model.sdf"):
        Recipe.load(models=tmp_path)


def test_a_huge_model_needs_a_unit(make, tmp_path):
    for name in ("hall.stl", "hall.glb"):
        trimesh.creation.box((20, 4, 2)).export(tmp_path / name)
    with raises("invalid_argument", "hall.stl declares no unit, and would be 20.5 m across"):
        make(tmp_path / "set", 1, models=tmp_path / "hall.stl")
    assert not (tmp_path / "set").exists()
    make(tmp_path / "set", 1, models=tmp_path / "hall.stl", unit="m", format="coco")
    with pytest.warns(UserWarning, match="20.5 m across"):
        make(tmp_path / "declared", 1, models=tmp_path / "hall.glb", format="coco")


def test_a_library_may_be_larger_than_the_servers_memory(make, launch, tmp_path):
    """Each model takes 5.6 MB, so 24 are more than twice what the session may hold."""
    for number in range(24):
        (folder := tmp_path / "models" / str(number)).mkdir(parents=True)
        write_halves(folder)
        Image.new("RGB", (1024, 1024), (number, 0, 0)).save(folder / "red.png")
    client = launch(session_memory_mb=60, model_cache_mb=0)
    changes = {"models": tmp_path / "models", "objects": {"count": 2}, "views": 1}
    out = make(tmp_path / "set", 12, changes, format="bop", servers=[client.address])
    assert len(list(out.glob("bop/models/*.png"))) == 24
