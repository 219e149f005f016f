"""A Gazebo folder's object has the size, the pose and the colours that its SDF file gives it."""

import numpy as np
import pytest
import trimesh
from PIL import Image
from trimesh.transformations import compose_matrix, quaternion_from_matrix, transform_points

from lenscast import dataset
from lenscast.dataset import Recipe, Sampler
from support import FLAT_LIGHT, raises, write_halves
from support.sets import read_json, write_boxes

pytest_plugins = ["support.sets"]
pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error::UserWarning")]

SCRIPT = """<material><script><uri>model://toy/materials/scripts</uri>
<uri>model://toy/materials/textures</uri><name>Toy/{}</name></script></material>"""
MATERIALS = """// material Toy/Skin
material Toy/Paint
{ technique { pass {
  diffuse 0.2 0.4 0.8
} } }
material Toy/Skin { technique { pass { texture_unit { texture green.png } } } }
material Toy/Lost { technique { pass { texture_unit { texture ../../../far.png } } } }
material Toy/Holed { technique { pass { texture_unit { texture holed.png } } } }
material Toy/Glass { technique { pass { scene_blend alpha_blend } } }
material Toy/Child : Toy/Skin { }
"""
ALBEDO = "<pbr><metal><albedo_map>materials/textures/green.png</albedo_map></metal></pbr>"


@pytest.fixture
def toy(tmp_path):
    folder = tmp_path / "toy"
    for name in ("scripts", "textures"):
        (folder / "materials" / name).mkdir(parents=True)
    (folder / "materials/scripts/toy.material").write_text(MATERIALS)
    for file in (folder / "materials/textures/green.png", tmp_path / "far.png"):
        Image.new("RGB", (4, 4), (0, 200, 0)).save(file)
    Image.new("RGBA", (4, 4)).save(folder / "materials/textures/holed.png")
    return folder


def describe(folder, mesh, in_mesh="", in_visual=""):
    (folder / "model.sdf").write_text(
        f"<sdf><model><link><visual><geometry><mesh><uri>model://toy/{mesh}</uri>{in_mesh}</mesh>"
        f"</geometry>{in_visual}</visual><collision><geometry><mesh><uri>{mesh}</uri>"
        "<scale>7 7 7</scale></mesh></geometry></collision></link></model></sdf>"
    )


def surface_points(out):
    """For each object of a BOP set's first image, its pixels in its own frame."""
    (scene,) = out.glob("bop/*/000000")
    camera = read_json(scene / "scene_camera.json")["0"]
    depth = np.array(Image.open(scene / "depth/000000.png")) * camera["depth_scale"]
    for place, pose in enumerate(read_json(scene / "scene_gt.json")["0"]):
        v, u = np.nonzero(Image.open(scene / f"mask_visib/000000_{place:06d}.png"))
        rays = np.c_[u, v, np.ones(len(u))] @ np.linalg.inv(np.reshape(camera["cam_K"], (3, 3))).T
        points = rays * depth[v, u, None] - pose["cam_t_m2c"]
        yield points @ np.reshape(pose["cam_R_m2c"], (3, 3))


@pytest.mark.parametrize(
    ("mesh", "up_axis", "sides"),
    [("a.obj", None, (1, 4, 9)), ("a.glb", None, (1, 4, 9)), ("a.obj", "y", (1, 9, 4))],
)
def test_bop_models_poses_and_depth_have_the_scale(make, toy, tmp_path, mesh, up_axis, sides):
    trimesh.creation.box((10, 20, 30)).export(toy / mesh)
    describe(toy, mesh, "<scale>0.001 0.002 0.003</scale>")
    changes = {"empty_share": 0, "up_axis": up_axis}
    out = make(tmp_path / "set", 1, changes, models=toy, format="bop")
    info, size = read_json(out / "bop/models/models_info.json")["1"], np.multiply(sides, 10)
    assert [info[f"size_{axis}"] for axis in "xyz"] == pytest.approx(size)
    assert trimesh.load_mesh(out / "bop/models/obj_000001.ply").extents == pytest.approx(size)
    for points in surface_points(out):
        assert (np.abs(points) - size / 2).max(axis=1) == pytest.approx(0, abs=1)
    assert not list(dataset.check(out))


POSED = """<sdf version="1.9"><model name="toy"><pose>{}</pose>
<frame name="shelf"><pose degrees="true">0 0 0.05 0 0 90</pose></frame>
<link name="body"><inertial><pose>9 9 9 1 1 1</pose></inertial><pose {}</pose>
<visual name="skin"><pose {}</pose><geometry><mesh><uri>{}</uri>
<scale>0.001 0.002 0.003</scale></mesh></geometry></visual></link></model></sdf>"""


@pytest.mark.parametrize("mesh", ["a.obj", "a.glb"])
@pytest.mark.parametrize("seed", range(2))
def test_bop_models_poses_and_depth_have_the_pose(make, toy, tmp_path, mesh, seed):
    (box := trimesh.creation.box((10, 20, 30))).export(toy / mesh)
    own, link, visual = np.random.default_rng(seed).uniform(-1, 1, (3, 6)) * ([0.03] * 3 + [3] * 3)
    poses = [compose_matrix(angles=one[3:], translate=one[:3]) for one in (own, link, visual)]
    texts = [" ".join(map(str, one)) for one in (own, link, visual)]
    if seed:
        turn = np.roll(quaternion_from_matrix(poses[2]), -1)
        texts[2] = 'rotation_format="quat_xyzw">' + " ".join(map(str, [*visual[:3], *turn]))
        texts[1] = 'relative_to="shelf">' + texts[1]
        poses.insert(1, compose_matrix(angles=(0, 0, np.pi / 2), translate=(0, 0, 0.05)))
    else:
        texts[1:] = [">" + text for text in texts[1:]]
    (toy / "model.sdf").write_text(POSED.format(*texts, mesh))
    to_mm = np.diag([1000, 1000, 1000, 1]) @ np.linalg.multi_dot(poses)
    corners = transform_points(box.vertices * (0.001, 0.002, 0.003), to_mm)

    out = make(tmp_path / "set", 1, {"empty_share": 0}, models=toy, format="bop")
    exported = trimesh.load_mesh(out / "bop/models/obj_000001.ply").vertices
    assert np.linalg.norm(exported[:, None] - corners, axis=-1).min(axis=0).max() < 1e-3
    for points in surface_points(out):
        outside = np.abs(1000 * transform_points(points, np.linalg.inv(to_mm))) - (5, 20, 45)
        assert outside.max(axis=1) == pytest.approx(0, abs=1)


def test_a_set_that_was_begun_without_the_pose_carries_on_without_it(
    make, toy, tmp_path, monkeypatch
):
    describe(toy, write_halves(toy).name, "", "<pose>1 2 3 1 0 0</pose>")
    with monkeypatch.context() as earlier:
        earlier.setattr("lenscast.dataset._recipes.finding.packages.pose_of", lambda visual: None)
        sets = [make(tmp_path / f"{n}", n, models=toy, format="bop") for n in (1, 3)]
    make(sets[0], 3, models=toy, format="bop")
    assert read_json(sets[0] / "manifest.json") == read_json(sets[1] / "manifest.json")


def test_a_recipes_scale_multiplies_it_and_distractors_keep_their_shape(client, recipe, toy):
    write_boxes(toy / "a.obj", [((0, 0, 0), (1, 1, 1))])
    describe(toy, "a.obj", "<scale>0.1 0.2 0.3</scale>")
    loaded = Recipe.load({**recipe, "models": toy, "objects": {"scale": 2}, "empty_share": 0})
    (sample,) = Sampler(loaded, 0, client).samples([0], "instance")
    assert sample.objects["object_1"]["scale"] == pytest.approx((0.2, 0.4, 0.6))
    assert sample.instances["object_1"].scale == 2
    loaded = Recipe.load({**recipe, "distractors": {"models": toy, "count": 1}})
    x, y, z = Sampler(loaded, 0, client).arrangement(0).objects["distractor_1"]["scale"]
    assert (y / x, z / x) == pytest.approx((2, 3))


@pytest.mark.parametrize(
    ("material", "color"),
    [
        (SCRIPT.format("Skin"), (0, 200, 0)),
        (SCRIPT.format("Paint"), (51, 102, 204)),
        ("<material><diffuse>1 0.2 0 1</diffuse></material>", (255, 51, 0)),
        (f"<material>{ALBEDO}</material>", (0, 200, 0)),
    ],
)
def test_the_material_is_in_pictures_and_in_the_bop_model(
    client, make, recipe, toy, tmp_path, material, color
):
    describe(toy, write_halves(toy).name, "", material)
    with (toy / "halves.mtl").open("a") as library:
        library.write("Ke 0.4 0.4 0.4\n")

    def flatten(arrangement, _):
        arrangement.settings["lights"] = FLAT_LIGHT

    loaded = Recipe.load({**recipe, "models": toy, "empty_share": 0}, customise=flatten)
    (sample,) = Sampler(loaded, 0, client).samples([0], ["rgb", "instance"])
    seen = np.any([sample.frame.mask(name) for name in sample.instances], axis=0)
    assert np.quantile(sample.frame["rgb"][seen], 0.7, axis=0) == pytest.approx(color, abs=1)
    models = make(tmp_path / "set", 1, models=toy, format="bop") / "bop/models"
    if (png := models / "obj_000001.png").exists():
        colors = np.array(Image.open(png))
    else:
        colors = trimesh.load_mesh(models / "obj_000001.ply").visual.vertex_colors
    assert (colors[..., :3] == color).all()


def test_an_edited_texture_makes_it_another_set(make, toy, tmp_path):
    describe(toy, write_halves(toy).name, "", SCRIPT.format("Skin"))
    make(tmp_path / "set", 1, models=toy, format="coco")
    Image.new("RGB", (4, 4)).save(toy / "materials/textures/green.png")
    with raises("invalid_argument", "different set.*green.png"):
        make(tmp_path / "set", 2, models=toy, format="coco")


@pytest.mark.parametrize(
    ("in_mesh", "in_visual", "cause"),
    [
        ("<scale>1 1</scale>", "", "scale has the wrong form"),
        ("<scale>1 0 1</scale>", "", "scale has a 0"),
        ("<submesh><name>left</name></submesh>", "", "submesh"),
        ("", "<pose>1 2 3</pose>", "pose has the wrong form"),
        ("", "<pose relative_to='hook'/>", "relative to 'hook'"),
        ("", "<transparency>0.5</transparency>", "transparent"),
        ("", SCRIPT.format("Grey"), "defines the material 'Toy/Grey'"),
        ("", SCRIPT.format("Lost"), "far.png' is not in its folders"),
        ("", SCRIPT.format("Holed"), "would cut holes"),
        ("", SCRIPT.format("Glass"), "has scene_blend"),
        ("", SCRIPT.format("Child"), "has a parent"),
    ],
)
def test_what_cannot_be_applied_is_named(toy, in_mesh, in_visual, cause):
    describe(toy, write_halves(toy).name, in_mesh, in_visual)
    with raises("invalid_argument", f"toy/model.sdf .*{cause}"):
        Recipe.load(models=toy)
    assert Recipe.load(models=toy / "halves.obj").classes == ["halves"]


def test_two_looks_of_one_mesh_are_refused(toy, tmp_path):
    describe(toy, write_halves(toy).name)
    (tmp_path / "giant").mkdir()
    describe(tmp_path / "giant", "halves.obj", "<scale>2 2 2</scale>")
    with raises("invalid_argument", "giant/model.sdf gives the same mesh another look"):
        Recipe.load(models=tmp_path)
